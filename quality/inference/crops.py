"""Scoring a page of any size: crops by rule, where there is anything to see.

`xp` is `common.arrays` for the predictor, and `common.tensors` for the SavedModel.
"""

from collections.abc import Callable
from typing import Any

from quality.compact.config import REASONS

Array = Any
Infer = Callable[..., dict[str, Array]]
SIDE = 2000  # px; RapidOCR reduces a page to this too
PLAIN = 6  # grey levels within which a row, a column or a crop is blank
GRAIN = 4  # px over which noise is averaged before a crop is judged blank
BLACK, WHITE = 3, 250
UNLIT = 0.3  # if this share of the crops has no white, a white crop is glare, not paper
BORDER = 8  # px of a blank margin that are kept
SOME_TEXT = 0.04  # the weight, in its best crop, of a page that has text
GOOD, RETAKE = 0.9, 0.7  # on the predicted OCR accuracy
VERDICTS = "no_text", "retake", "doubtful", "good"


def content_box(xp: Any, rgb: Array) -> tuple[Array, Array]:
    """The first and the last corner of the page without its blank margins."""
    grey = xp.grey(rgb)
    start, stop = xp.size(grey) * 0, xp.size(grey)
    for axis in (0, 1, 0, 1):  # twice, since a frame of another colour hides the paper's own margin
        part, along = xp.crop(grey, start, stop), xp.asarray([1 - axis, axis])
        blank = xp.i32(xp.amax(part, 1 - axis) - xp.amin(part, 1 - axis) <= PLAIN)
        start, stop = start + along * xp.argmin(blank, 0), stop - along * xp.argmin(blank[::-1], 0)
    return xp.maximum(start - BORDER, 0), xp.minimum(stop + BORDER, xp.size(grey))


def score_crops(xp: Any, infer: Infer, side: int, page: Array, longest: Array) -> dict[str, Array]:
    """The graph's outputs for the page, reduced to `longest` px if it is longer. `busy` marks the crops that it saw."""
    scale = xp.minimum(xp.f32(longest) / xp.f32(xp.amax(xp.size(page))), 1.0)
    page = xp.resize(page, xp.maximum(xp.i32(xp.rint(xp.f32(xp.size(page)) * scale)), 1))
    page = xp.wrap(page, xp.maximum(xp.size(page), side))
    counts, spare = xp.i32(xp.rint(xp.f32(xp.size(page)) / side)), xp.size(page) - side
    corners = xp.grid_points(*[xp.arange(counts[i]) * spare[i] // xp.maximum(counts[i] - 1, 1) for i in (0, 1)])
    cells = xp.squares(xp.mean_filter(xp.grey(page), GRAIN), xp.reshape(corners, (-1, 2)), side)
    low, high = [xp.reshape(extreme(cells, (1, 2, 3)), counts) for extreme in (xp.amin, xp.amax)]
    spread = high - low
    has_content = xp.amax(spread) > PLAIN
    busy = (spread > PLAIN) | (xp.reshape(xp.arange(counts[0] * counts[1]) == 0, counts) & ~has_content)  # never none
    places = xp.nonzero(busy)
    unlit = xp.mean(xp.f32(xp.at(high, places) < WHITE - PLAIN)) > UNLIT
    hidden = xp.f32(((high <= BLACK) | ((low >= WHITE) & unlit)) & ~busy)
    crops = xp.squares(page, xp.at(corners, places), side)
    output = infer(crops=crops, bordering=xp.at(xp.dilate(hidden, 1), places), hidden=xp.f32(xp.total(hidden)))
    return output | {"text": output["text"] * xp.f32(has_content), "busy": busy}


def score_page(xp: Any, score: Callable[[Array, Array], dict[str, Array]], page: Array) -> dict[str, Array]:
    """`score` is `score_crops` of a page and a length. Small print is scored again larger, and large print smaller.

    The `verdict` counts in `VERDICTS`.
    """
    output, longest = score(page, SIDE), xp.amax(xp.size(page))
    if output["text"] >= SOME_TEXT and output["reasons"][REASONS.index("small")] > 0.5 and longest > SIDE:
        output = score(page, 2 * SIDE)
    elif output["text"] < SOME_TEXT or output["ocr_accuracy"] < RETAKE:  # letters may be larger than a crop
        reduced = score(page, xp.minimum(SIDE, longest) // 4 + 1)
        if reduced["text"] >= SOME_TEXT and reduced["ocr_accuracy"] >= GOOD:
            output = reduced
    has_text, accuracy = output["text"] >= SOME_TEXT, output["ocr_accuracy"]
    scores = {name: output[name] * xp.f32(has_text) for name in ("score", "ocr_accuracy", "appearance")}
    return output | scores | {"verdict": xp.i32(has_text) * (1 + xp.i32(accuracy >= RETAKE) + xp.i32(accuracy >= GOOD))}
