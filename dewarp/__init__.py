"""Document rectification with ForCenNet (Cai et al. 2025)."""

from dewarp.api import build_model, dataset, load_model, save_model
from dewarp.inference.predictor import Dewarper, Flattening

__all__ = ["Dewarper", "Flattening", "build_model", "dataset", "load_model", "save_model"]
