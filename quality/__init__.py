"""Document image quality with a two-stream Transformer (Jiao and Zhang 2025)."""

from quality.crops import Assessment
from quality.predictor import QualityScorer

__all__ = ["Assessment", "QualityScorer"]
