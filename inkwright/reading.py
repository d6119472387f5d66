"""Reading all the text in a picture, on the flattened page if it is bent, and saying what could not be read."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Literal, NamedTuple

import cv2
import numpy as np

from common.errors import InputError
from common.io import regions
from common.models import runtime
from common.ocr import ink, lines, paddle
from common.ocr.lines import Line, Speller
from dewarp import Dewarper
from dewarp.inference.predictor import MAX_SIDE, Flattening
from recognition import Recognizer
from recognition.store import MODELS

ReaderName = Literal["rapidocr", "inkwright"]
MOST_PIXELS = 3_000_000  # of the detector's finest search; smaller print is found by its ink
_READ = 0.8  # the certainty from which a line counts as read
_FLAWLESS = 0.995  # the confidence of a line that needs no second reading
_TINY, _TINY_SURE = 15, 0.985  # px of a line's box; below that, a reading of less confidence has several mistakes
_LONG = 4.5  # line heights; a shorter unread shape is more often a logo or a signature than a secret
_GAPS = 0.06  # of a line of print's length is blank, at least; a texture has ink everywhere
_CURVED = 0.15  # of the length of a page's lines; if more is curved, the page is flattened
_BENT = 1.2  # degrees by which the lines of a page differ in slope, above which it is flattened


class View(NamedTuple):
    """Lines in the pixels of the picture, or of its flattened page."""

    rgb: np.ndarray
    lines: list[Line]
    flattening: Flattening | None = None

    def in_picture(self, quad: np.ndarray) -> np.ndarray:
        """The polygon in the picture. On a bent page it has a corner at about every line height."""
        if not self.flattening:
            return quad
        a, b, c, d = quad
        count = 2 + int(np.linalg.norm(b - a) / max(1, np.linalg.norm(d - a)))
        return self.flattening.to_photo(np.concatenate([np.linspace(a, b, count), np.linspace(c, d, count)]))

    def lines_in_picture(self) -> list[Line]:
        """Those with text. On a bent page each is taken as straight."""
        found = [line for line in self.lines if line.text]
        return [x._replace(quad=self.flattening.to_photo(x.quad)) for x in found] if self.flattening else found


class PageText(NamedTuple):
    views: list[View]
    unread: list[np.ndarray]  # polygons in the picture


def speller(recognizer: Recognizer) -> Speller:
    def spell(crop: np.ndarray) -> paddle.Spelling:
        try:
            characters = recognizer.read(crop).characters
        except InputError:  # too long for it
            characters = ()
        text = "".join(one.text for one in characters)
        confidence = float(np.mean([one.confidence for one in characters])) if characters else 0.0
        return paddle.Spelling(text, confidence, np.array([one.position for one in characters]))

    return spell


def _is_bent(found: Sequence[paddle.Detection]) -> bool:
    """Whether the long lines differ in slope, or many of them are curved."""
    quads, curved = [x.quad for x in found], np.array([x.ribbon is not None for x in found], bool)
    sides = np.array([max(quad[1] - quad[0], quad[2] - quad[1], key=np.linalg.norm) for quad in quads]).reshape(-1, 2)
    lengths = np.linalg.norm(sides, axis=1) * (np.linalg.norm(sides, axis=1) > [5 * paddle.thickness(x) for x in quads])
    turns = np.exp(4j * np.arctan2(sides[:, 1], sides[:, 0]))  # level and upright lines count alike
    return bool(
        lengths[curved].sum() > _CURVED * lengths.sum()
        or (
            lengths.any()
            and np.degrees(np.abs(np.angle(turns / (turns @ lengths))) @ lengths / 4) > _BENT * lengths.sum()
        )
    )


def is_read(line: Line) -> bool:
    return lines.certainty(line) >= _READ


def is_barely_legible(line: Line) -> bool:
    return line.height < _TINY and line.confidence < _TINY_SURE


def _outside(views: Sequence[View], shape: tuple[int, ...], share: float) -> Callable[[np.ndarray], bool]:
    """A test of whether less than `share` of a polygon lies in lines that were read."""
    mask = np.zeros(shape[:2], np.uint8)
    for view in views:
        for line in view.lines:
            if is_read(line):
                cv2.fillPoly(mask, [regions.corners(view.in_picture(line.quad))], 1)

    def test(polygon: np.ndarray) -> bool:
        x0, y0, x1, y1 = np.maximum(regions.bounds(polygon), 0).astype(int)
        inside = cv2.fillPoly(np.zeros_like(mask[y0:y1, x0:x1]), [regions.corners(polygon - (x0, y0))], 1)
        return bool((inside & mask[y0:y1, x0:x1]).sum() < share * inside.sum())

    return test


@cache
def _cyrillic_greek() -> Speller:
    return speller(Recognizer(MODELS.shipped / "cyrillic-greek"))


@cache
def _latin() -> Speller:
    return speller(Recognizer())


def _spell_latin(crop: np.ndarray) -> paddle.Spelling:
    return _latin()(crop)


shared_dewarper = cache(Dewarper)


class PageReader:
    """PP-OCRv6 or our recogniser reads first. Lines that it is unsure of go to our reader of Cyrillic and Greek."""

    def __init__(self, reader: ReaderName = "rapidocr") -> None:
        self.spell, self._spell_again = (paddle.spell, _spell_latin)[:: 1 if reader == "rapidocr" else -1]
        self.alphabet = "".join(paddle.alphabet()) if reader == "rapidocr" else MODELS.read_config(None).alphabet

    def spell_cyrillic_greek(self, crop: np.ndarray) -> paddle.Spelling:
        """Its confidence is squared, since it is too ready to take other scripts for its own."""
        spelling = _cyrillic_greek()(crop)
        return spelling._replace(confidence=spelling.confidence**2)

    def second_reading(self, view: View) -> list[Line]:
        """The view's lines, with the other reader's text for each that may have a mistake. The two seldom err alike."""

        def again(line: Line) -> Line:
            if line.confidence > _FLAWLESS or len(line.text) < 3:
                return line
            other = lines.read_as_it_lies(view.rgb, line.quad, self._spell_again)
            return other if is_read(other) else line

        return list(runtime.ordered_map(again, view.lines, runtime.cores()))

    def lines(self, rgb: np.ndarray, quads: Sequence[np.ndarray], known: Sequence[np.ndarray] = ()) -> list[Line]:
        """The lines in the quadrilaterals, and those that the detector overlooked outside them and the `known`."""
        usual, spellers = lines.usual_axes(rgb, quads, self.spell), (self.spell, self.spell_cyrillic_greek)
        boxes = ink.lengthened(rgb, [*quads, *ink.overlooked(rgb, [*known, *quads])], usual)
        found = lines.read(rgb, lines.joined(boxes, usual), *spellers, usual=usual)
        stacked = [
            row for x in found if not is_read(x) or x.length < 2 * x.height for row in ink.rows(rgb, x.quad, usual)
        ]
        found += filter(is_read, lines.read(rgb, stacked, self.spell, usual=usual))
        centres = np.array([quad.mean(0) for quad in quads]).reshape(-1, 2)

        def is_text(line: Line) -> bool:
            """What shows only when it is stretched, and reads as nothing, is grain or a pattern."""
            detected = ((centres > line.quad.min(0)) & (centres < line.quad.max(0))).all(1).any()
            return bool(
                detected or (line.confidence > 0.6 and sum(map(str.isalnum, line.text)) >= (3 if is_read(line) else 9))
            )

        return list(filter(is_text, found))

    def _flattened(self, rgb: np.ndarray, known: Sequence[np.ndarray]) -> View | None:
        if max(rgb.shape) > MAX_SIDE or not (page := shared_dewarper().flatten(rgb)).changed:
            return None
        known = [page.to_page(polygon) for polygon in known]
        return View(page.image, self.lines(page.image, detect(page.image, known), known), page)

    def read(self, rgb: np.ndarray, known: Sequence[np.ndarray] = (), typeset: bool = False) -> PageText:
        """`known` are the polygons of what needs no reading. On a `typeset` page they hold most of the text."""
        if typeset and ink.is_sparse(rgb, known):
            view = View(rgb, self.lines(rgb, [], known))
            return PageText([view], _unread([view]))
        found = _detections(rgb, known)
        quads = [line.quad for line in found]
        plain = None if _is_bent(found) else View(rgb, self.lines(rgb, quads, known))
        doubted = not plain or any(lines.certainty(x) < lines.SURE and _is_print(rgb, x) for x in plain.lines)
        if doubted and (flat := self._flattened(rgb, known)):
            sheet, is_new = (
                flat.in_picture(regions.polygon((0, 0, *flat.rgb.shape[1::-1]))),
                _outside([flat], rgb.shape, 0.35),
            )
            rest = (
                [line for line in plain.lines if is_new(line.quad)]
                if plain
                else self.lines(rgb, list(filter(is_new, quads)), [*known, *quads, sheet])
            )
            views = [flat, View(rgb, rest)]
        else:
            views = [plain or View(rgb, self.lines(rgb, quads, known))]
        return PageText(views, _unread(views))


def _detections(rgb: np.ndarray, known: Sequence[np.ndarray]) -> list[paddle.Detection]:
    blank, paper = rgb.copy() if len(known) else rgb, np.median(rgb[::16, ::16], (0, 1)).tolist()
    for polygon in known:
        cv2.fillPoly(blank, [regions.corners(polygon)], paper)
    return paddle.detections(blank, MOST_PIXELS)


def detect(rgb: np.ndarray, known: Sequence[np.ndarray] = ()) -> list[np.ndarray]:
    """The lines outside the known polygons."""
    return [line.quad for line in _detections(rgb, known)]


def _is_print(rgb: np.ndarray, line: Line) -> bool:
    """Whether it is long, has gaps between its marks, and has a ground of about one colour, as a texture has not."""
    if max(line.length, line.height) < _LONG * min(line.length, line.height):
        return False
    crop = regions.crop(rgb, line.quad).astype(int)
    on_ground = np.abs(crop - np.median(crop, 0)).max(2) < 32
    return bool(np.mean(line.profile != lines.INK) > _GAPS and on_ground[[0, -1]].mean() > 0.6)


def _unread(views: Sequence[View]) -> list[np.ndarray]:
    """The long lines that are read in no view."""
    doubtful = [
        view.in_picture(x.quad) for view in views for x in view.lines if not is_read(x) and _is_print(view.rgb, x)
    ]
    return list(filter(_outside(views, views[-1].rgb.shape, 0.5), doubtful)) if doubtful else []
