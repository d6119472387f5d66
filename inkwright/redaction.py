"""Finding what is private in a picture, and erasing it so that nothing of it can come back."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import cv2
import numpy as np
from numpy.typing import ArrayLike

from common.errors import UsageError
from common.io import images
from common.io import regions as areas
from common.ocr import ink, lines
from common.ocr.layout import Layout
from common.ocr.lines import Line
from common.ocr.matching import fold, plain
from inkwright.fill import Style, cover
from inkwright.private import barcodes
from inkwright.private.matcher import KINDS, Matcher
from inkwright.reading import PageReader, ReaderName, View, detect, is_barely_legible
from quality import QualityScorer
from recognition.compact.config import CYRILLIC_GREEK

UNREAD = "unread"
_LONG_NUMBER = re.compile(r"(?:\d[ .-]?){6}")


@dataclass(frozen=True, eq=False)
class Finding:
    kind: str
    """One of `KINDS`; or word, pattern, text (with `everything`), marked (by the caller) or unread."""
    box: np.ndarray
    """Corners, x before y: four, or more along a line of a bent page."""


@dataclass(frozen=True, eq=False)
class Redaction:
    image: np.ndarray
    findings: tuple[Finding, ...]
    doubt: str
    """Why private text may remain; empty if the page is reliable."""
    lines: tuple[Line, ...]
    """What was read and is still in `image`."""
    words: frozenset[str]
    """The listed words that were found."""

    @property
    def reliable(self) -> bool:
        return not self.doubt


def outlined(pixels: np.ndarray, findings: Iterable[Finding]) -> np.ndarray:
    """The picture as it is, with each finding's box drawn on it."""
    picture = images.to_rgb(pixels).copy()
    corners = [np.round(finding.box).astype(np.int32) for finding in findings]
    return np.asarray(cv2.polylines(picture, corners, True, (230, 20, 20), max(2, min(picture.shape[:2]) // 500)))


def _remaining(found: Iterable[Line], mask: np.ndarray) -> Iterator[Line]:
    """The runs of characters that lie outside the mask."""
    for line in found:
        start, end = line.quad[[0, 3]].mean(0), line.quad[[1, 2]].mean(0)
        x, y = np.clip(start + line.positions[:, None] * (end - start), 0, np.array(mask.shape[::-1]) - 1).astype(int).T
        for erased, run in groupby(range(len(line.text)), (mask[y, x] > 0).__getitem__):
            if not erased and line.text[(indices := list(run))[0] : indices[-1] + 1].strip():
                yield line.excerpt(indices[0], indices[-1] + 1)


def _holds(box: np.ndarray, points: np.ndarray) -> bool:
    return all(cv2.pointPolygonTest(box.astype(np.float32), point, False) >= 0 for point in points.tolist())


def _needs_other_reader(word: str) -> bool:
    return any(unicodedata.name(letter, "").startswith(("CYRILLIC", "GREEK")) for letter in word)


class Redactor:
    """Erases contact details, numbers, secrets, names, addresses and barcodes, and whatever else is asked for."""

    def __init__(
        self,
        patterns: Iterable[str] = (),
        words: Iterable[str] = (),
        everything: bool = False,
        style: Style = "fill",
        reader: ReaderName = "rapidocr",
        kinds: Iterable[str] = KINDS,
        allow: Iterable[str] = (),
        names: str | None = None,
    ) -> None:
        """`names` is a language model that finds names in running text, such as dslim/bert-base-NER."""
        people = None
        if names:
            from inkwright.private.people import People

            people = People(names)
        self._matcher, self._reader = Matcher(patterns, words, kinds, allow, people), PageReader(reader)
        self.everything, self.style, self.words = everything, style, self._matcher.terms.words
        known = set(fold(self._reader.alphabet + CYRILLIC_GREEK))
        for word in self.words:
            if unknown := [letter for letter in word if set(fold(letter)) - known]:
                raise UsageError(f"listed word {word}: no reader knows its letter {unknown[0]}, so it would be missed")

    @cached_property
    def _scorer(self) -> QualityScorer:
        return QualityScorer()

    def _search(self, view: View) -> tuple[list[Finding], set[str]]:
        layouts, terms = [Layout(view.lines)], self._matcher.terms
        second = self._reader.second_reading(view)
        if any(a.text != b.text for a, b in zip(view.lines, second, strict=True)):
            layouts.append(Layout(second))
        spans = [(layout, span) for layout in layouts for span in self._matcher.search(layout)]
        if any(map(_needs_other_reader, self.words)):
            again = [lines.read_as_it_lies(view.rgb, x.quad, self._reader.spell_cyrillic_greek) for x in view.lines]
            layouts.append(Layout(again))
            spans += [(layouts[-1], span) for span in layouts[-1].search(terms.find)]
        words = {
            word
            for layout in layouts
            if self.words
            for word, _ in terms.listed(plain(" ".join(cell.text for row in layout.rows() for cell in row)))
        }
        found: list[Finding] = []
        for layout, span in spans:  # a later reading adds only what reaches beyond the findings so far
            core = view.in_picture(layout.core(span))
            core = core.mean(0, keepdims=True) if span.kind == "word" else core
            if layout is layouts[0] or not any(_holds(finding.box, core) for finding in found):
                found.append(Finding(span.kind, view.in_picture(layout.box(span))))
        for line in filter(is_barely_legible, view.lines):  # too many of its characters may be wrong for any shape
            kind = "email" if "@" in line.text else "id" if _LONG_NUMBER.search(line.text) else ""
            if kind in self._matcher.kinds:
                found.append(Finding(kind, view.in_picture(line.part(0, len(line.text)))))
        return found, words

    def _is_blurred_print(self, rgb: np.ndarray) -> bool:
        """For a picture in which no line was found: whether it is paper with print that is too blurred to detect."""
        sample = images.shrink(rgb, 200).astype(int)
        if np.mean(np.abs(sample - np.median(sample, (0, 1))).max(-1) < 30) < 0.5:
            return False
        quality = self._scorer.score(rgb)
        return quality.verdict == "retake" and "blurry" in quality.reasons

    def apply(self, image: images.Source, findings: Iterable[Finding], text: Iterable[Line] = ()) -> Redaction:
        """Erase exactly these findings. `text` is what is known of the picture's lines."""
        pixels, findings = _visible(image), tuple(findings)
        boxes = [finding.box for finding in findings]
        left = _remaining(text, areas.draw(boxes, pixels.shape))
        return Redaction(cover(pixels, boxes, self.style), findings, "", tuple(left), frozenset())

    def redact(
        self,
        image: images.Source,
        regions: Iterable[ArrayLike] = (),
        mask: images.Source | None = None,
        text: Sequence[Line] = (),
    ) -> Redaction:
        """`regions` and `mask` are erased too. `text` holds lines that are known without OCR, as in a PDF."""
        pixels = _visible(image)
        rgb = images.to_rgb(pixels)
        marked = [
            *map(areas.polygon, regions),
            *(() if mask is None else areas.outlines(areas.load_mask(mask, rgb.shape))),
        ]
        findings = [Finding("marked", polygon.astype(np.float64)) for polygon in marked]
        codes = barcodes.find(rgb)
        known, wants_codes = [*codes, *(line.quad for line in text)], "barcode" in self._matcher.kinds
        findings += [Finding("barcode", quad) for quad in codes if wants_codes]
        if self.everything:
            quads = detect(rgb, known)
            quads += [*ink.overlooked(rgb, known + quads), *(line.quad for line in text)]
            whole = (Line(quad, " ", np.full(1, 0.5)).part(0, 1) for quad in quads)
            return self.apply(pixels, findings + [Finding("text", box) for box in whole])
        page = self._reader.read(rgb, known, bool(text))
        page.views[-1].lines.extend(text)
        words: set[str] = set()
        for view in page.views:
            found, listed = self._search(view)
            findings, words = findings + found, words | listed
            if view.flattening and wants_codes and not codes:
                findings += [Finding("barcode", view.in_picture(quad)) for quad in barcodes.find(view.rgb)]
        hidden = areas.draw(marked, rgb.shape)
        unread = [box for box in page.unread if hidden[areas.draw([box], rgb.shape) > 0].mean() < 200]
        findings = [x for x in findings + [Finding(UNREAD, box) for box in unread] if _is_on(x.box, rgb.shape)]
        read = [line for view in page.views for line in view.lines_in_picture()]
        result, doubt = self.apply(pixels, findings, read), ""
        if unread:
            doubt = f"{len(unread)} of its lines could not be read"
        elif not read and not codes and self._is_blurred_print(rgb):
            doubt = "it is too blurry"
        elif codes and wants_codes and barcodes.find(images.to_rgb(result.image)):
            doubt = "a barcode is still there"
        return Redaction(result.image, result.findings, doubt, result.lines, frozenset(words))


def _is_on(box: np.ndarray, shape: tuple[int, ...]) -> bool:
    return bool((box.max(0) >= 0).all() and (box.min(0) < shape[1::-1]).all())


def _visible(image: images.Source) -> np.ndarray:
    """What is wholly transparent is not read, but could be made visible again, so it is cleared."""
    pixels = images.load(image)
    return pixels * (pixels[..., 3:] > 0) if pixels.shape[2:] == (4,) else pixels
