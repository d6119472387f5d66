"""Document rectification with ForCenNet (Cai et al. 2025)."""

from dewarp.predictor import Dewarper, Flattening

__all__ = ["Dewarper", "Flattening"]
