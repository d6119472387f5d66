"""Document image quality with a two-stream Transformer (Jiao and Zhang 2025)."""

from quality.api import build_model, dataset, load_model, save_model
from quality.inference.assessment import Assessment
from quality.inference.predictor import QualityScorer

__all__ = ["Assessment", "QualityScorer", "build_model", "dataset", "load_model", "save_model"]
