"""Scene text recognition with hierarchical self-attention (Chen, Chen and Lin 2022)."""

from recognition.api import build_model, dataset, load_model, save_model
from recognition.inference.predictor import Line, Recognizer
from recognition.inference.reading import Character, Reading

__all__ = ["Character", "Line", "Reading", "Recognizer", "build_model", "dataset", "load_model", "save_model"]
