"""Scene text removal with ConvGRU stroke masks and a GAN (Wang et al. 2022)."""

from textremoval.inference.predictor import Erasure, TextRemover

__all__ = ["Erasure", "TextRemover"]
