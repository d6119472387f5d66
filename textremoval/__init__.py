"""Scene text removal with ConvGRU stroke masks and a GAN (Wang et al. 2022)."""

from textremoval.api import build_model, dataset, load_model, save_model
from textremoval.inference.predictor import Erasure, TextRemover

__all__ = ["Erasure", "TextRemover", "build_model", "dataset", "load_model", "save_model"]
