"""Finding what is private in a picture, and erasing it so that nothing of it can come back."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from common.io import images, regions
from common.ocr import lines as reading
from common.ocr import paddle
from common.ocr.lines import Line, Speller
from common.ocr.matching import Match
from inkwright.private import CUE, Matcher
from quality import Assessment, QualityScorer
from recognition import Recognizer

ReaderName = Literal["rapidocr", "inkwright"]
Style = Literal["fill", "box"]
_ROUNDS = 4
_RIM = 3  # px around a box that its fill is taken from


@dataclass(frozen=True, eq=False)
class Finding:
    kind: str
    """email, phone, card, iban, id, pattern, word or text. Any other long number counts as a phone or a card."""
    box: np.ndarray
    """Four corners, x before y."""


@dataclass(frozen=True, eq=False)
class Redaction:
    image: np.ndarray
    findings: tuple[Finding, ...]
    reliable: bool
    """False if the page is too poor to be read, or something still matches: private text may remain."""
    quality: Assessment
    lines: tuple[Line, ...]
    """What can still be read in `image`."""


def cover(pixels: np.ndarray, boxes: Iterable[np.ndarray], style: Style = "fill") -> np.ndarray:
    """Paint over the boxes. The result depends on the pixels outside them alone."""
    boxes = list(boxes)
    mask, result = regions.draw(boxes, pixels.shape), np.atleast_3d(pixels).copy()
    result[mask > 0] = (0, 0, 0, 255)[: result.shape[2]]
    for box in boxes if style == "fill" else ():
        cell = max(4, round(paddle.thickness(box)))
        x0, y0, x1, y1 = np.maximum(regions.bounds(box) + np.array([-1, -1, 1, 1]) * _RIM, 0).astype(int)
        window, inside = result[y0:y1, x0:x1], mask[y0:y1, x0:x1] > 0
        own = regions.draw([box - (x0, y0)], window.shape)
        outside = (cv2.dilate(own, np.ones((2 * _RIM + 1,) * 2, np.uint8)) > 0) & ~inside
        if not outside.any():
            continue
        # Medians follow the paper's shading, and ignore the lines above and below.
        knots = np.empty((-(-len(window) // cell), -(-window.shape[1] // cell), window.shape[2]), np.uint8)
        knots[:] = np.median(window[outside], 0)
        down, across = len(window) / len(knots), window.shape[1] / knots.shape[1]
        for i, j in np.ndindex(knots.shape[:2]):
            near = np.s_[
                max(0, int((i - 0.5) * down)) : int((i + 1.5) * down),
                max(0, int((j - 0.5) * across)) : int((j + 1.5) * across),
            ]
            if outside[near].any():
                knots[i, j] = np.median(window[near][outside[near]], 0)
        inside &= own > 0
        window[inside] = np.atleast_3d(cv2.resize(knots, outside.shape[::-1]))[inside]
    return result.reshape(pixels.shape)


def outlined(pixels: np.ndarray, findings: Iterable[Finding]) -> np.ndarray:
    """The picture as it is, with each finding's box drawn on it."""
    picture = images.to_rgb(pixels).copy()
    corners = [np.round(finding.box).astype(np.int32) for finding in findings]
    return np.asarray(cv2.polylines(picture, corners, True, (230, 20, 20), max(2, min(picture.shape[:2]) // 500)))


def _runs_on(row: str, match: Match) -> bool:
    """Numbers in a column are not one number. One that runs on from a line of words, or is announced, is."""
    return match.kind in ("word", "pattern", "email") or sum(map(str.isalpha, row)) > 20 or bool(CUE.search(row))


def _speller(name: ReaderName) -> Speller:
    if name == "rapidocr":
        return paddle.spell
    recognizer = Recognizer()

    def spell(crop: np.ndarray) -> paddle.Spelling:
        reading = recognizer.read(crop)
        return paddle.Spelling(reading.text, reading.confidence, np.array([one.position for one in reading.characters]))

    return spell


class Redactor:
    """Erases e-mail addresses, phone numbers, cards, IBANs and ID numbers, and whatever else is asked for."""

    def __init__(
        self,
        patterns: Iterable[str] = (),
        words: Iterable[str] = (),
        everything: bool = False,
        style: Style = "fill",
        reader: ReaderName = "rapidocr",
    ) -> None:
        self._matcher, self._style = Matcher(patterns, words, everything), style
        self._spell, self._scorer = _speller(reader), QualityScorer()

    def _find(self, lines: list[Line]) -> Iterator[Finding]:
        if self._matcher.everything:
            yield from (Finding("text", line.part(0, len(line.text))) for line in lines)
            return
        yield from (Finding(*found) for found in reading.search(lines, self._matcher.find, _runs_on))

    def redact(self, image: images.Source) -> Redaction:
        """Read, erase, and read again until nothing matches."""
        pixels = images.load(image)
        if pixels.shape[2:] == (4,):  # what is wholly transparent is not read, but could be made visible again
            pixels = pixels * (pixels[..., 3:] > 0)
        result = pixels
        findings: list[Finding] = []
        known: dict[bytes, paddle.Spelling] = {}
        for _ in range(_ROUNDS):
            rgb = images.to_rgb(result)
            lines = reading.read(rgb, paddle.detect(rgb), self._spell, known)
            if not (new := list(self._find(lines))):
                break
            findings += new
            result = cover(pixels, (finding.box for finding in findings), self._style)
        quality = self._scorer.score(pixels)
        reliable = not new and quality.verdict != "retake"
        return Redaction(result, tuple(findings), reliable, quality, () if new else tuple(lines))
