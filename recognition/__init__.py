"""Scene text recognition with hierarchical self-attention (Chen, Chen and Lin 2022)."""

from recognition.predictor import Line, Recognizer
from recognition.reading import Character, Reading

__all__ = ["Character", "Line", "Reading", "Recognizer"]
