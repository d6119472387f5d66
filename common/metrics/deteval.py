"""DetEval (Wolf and Jolion 2006) on axis-aligned boxes, each x0, y0, x1, y1."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

RECALL, PRECISION, SPLIT = 0.8, 0.4, 0.8


class Tally(NamedTuple):
    recalled: float
    truths: int
    precise: float
    detections: int


def _overlaps(truths: np.ndarray, detections: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """r and p, with a row for each truth."""
    low = np.maximum(truths[:, None, :2], detections[None, :, :2])
    common = np.maximum(np.minimum(truths[:, None, 2:], detections[None, :, 2:]) - low, 0).prod(2)
    truth_areas, areas = (np.maximum((boxes[:, 2:] - boxes[:, :2]).prod(1), 1e-9) for boxes in (truths, detections))
    return common / truth_areas[:, None], common / areas


def tally(truths: ArrayLike, detections: ArrayLike, ignored: ArrayLike = ()) -> Tally:
    """Match one picture's boxes. `ignored` are the truths marked ###."""
    wanted, found, unread = (np.asarray(boxes, float).reshape(-1, 4) for boxes in (truths, detections, ignored))
    found = found[~(_overlaps(unread, found)[1] > PRECISION).any(0)]
    r, p = _overlaps(wanted, found)
    good = (r >= RECALL) & (p >= PRECISION)
    single = good & ((r > 0).sum(0) == 1) & ((r > 0).sum(1, keepdims=True) == 1)  # neither overlaps another
    free_truths, free = ~single.any(1), ~single.any(0)
    recalled = precise = float(single.sum())
    for i in np.flatnonzero(free_truths):
        parts = free & (p[i] >= PRECISION)
        if (r[i] > 0).sum() > 1 and r[i, parts].sum() >= RECALL:
            credit = SPLIT if parts.sum() > 1 else 1.0
            recalled, precise = recalled + credit, precise + credit * parts.sum()
            free_truths[i], free = False, free & ~parts
    for j in np.flatnonzero(free):
        merged = free_truths & (r[:, j] >= RECALL)
        if merged.any() and p[merged, j].sum() >= PRECISION:
            recalled, precise = recalled + merged.sum(), precise + 1
            free_truths &= ~merged
    return Tally(float(recalled), len(wanted), float(precise), len(found))


def scores(tallies: Iterable[Tally]) -> tuple[float, float, float]:
    """Precision, recall and F in per cent, summed over the set before dividing."""
    recalled, truths, precise, detections = np.array(list(tallies), float).reshape(-1, 4).sum(0)
    precision, recall = 100 * precise / max(detections, 1), 100 * recalled / max(truths, 1)
    return precision, recall, 2 * precision * recall / max(precision + recall, 1e-9)
