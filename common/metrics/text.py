"""How near a reading is to the true text."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein


def standard(text: str) -> str:
    """The benchmarks' protocol: NFKD, lower case, and only 0-9a-z."""
    return re.sub("[^0-9a-z]", "", unicodedata.normalize("NFKD", text).lower())


def word_scores(readings: Sequence[str], truths: Sequence[str]) -> tuple[float, float]:
    """Word accuracy and 1 − normalised edit distance, in per cent."""
    similarity = np.array([Levenshtein.normalized_similarity(*pair) for pair in zip(readings, truths, strict=True)])
    return 100 * float(np.mean(similarity == 1)), 100 * float(similarity.mean())


def character_accuracy(reading: str, truth: str) -> float:
    """(n − edits) / n, clipped to 0..1."""
    return max(0.0, 1 - Levenshtein.distance(reading, truth) / len(truth)) if truth else float(not reading)
