"""Redacting a PDF so that the rest stays vector text. Each page is checked, and replaced by pixels if it fails."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import pikepdf

from common.io import images, regions
from common.ocr import ink
from common.ocr.lines import Line
from inkwright.fill import Style, cover
from inkwright.pdf import drawing, text, writing
from inkwright.pdf.content import Editor
from inkwright.pdf.fonts import Metrics, Unsupported
from inkwright.pdf.pictures import Area
from inkwright.redaction import Redaction

Redact = Callable[[int, np.ndarray, Sequence[Line]], Redaction]  # from a page's number, its drawing and its own text
_PAGE_KEYS = "/Type", "/MediaBox", "/CropBox", "/Rotate", "/UserUnit", "/Group", "/Resources", "/Contents", "/Parent"
_VISIBLE = 48  # levels by which two drawings must differ to count


class _Page(NamedTuple):
    boxes: list[np.ndarray]
    lines: tuple[Line, ...]  # that stay
    hidden: list[np.ndarray]  # the boxes of glyphs that did not show
    edited: bool


def _keep_only_what_is_drawn(document: pikepdf.Pdf) -> None:
    """Forms and annotations become part of their pages. Attachments, metadata, links, scripts and the like go."""
    with suppress(pikepdf.PdfError):  # a page that then looks different is replaced by its pixels
        document.generate_appearance_streams()
        document.flatten_annotations("screen")
    kept = [(page.obj, _PAGE_KEYS) for page in document.pages]
    for holder, keys in (*kept, (document.Root, ("/Type", "/Pages")), (document.trailer, ("/Root", "/Size"))):
        for key in set(holder.keys()) - set(keys):
            del holder[key]


def _middles(boxes: Sequence[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """A mask of the middle of each glyph's box."""
    mask = np.zeros(shape[:2], np.uint8)
    for box in boxes:
        x0, y0, x1, y1 = np.maximum(box + np.tile(box[2:] - box[:2], 2) * (0.2, 0.2, -0.2, -0.2), 0).round().astype(int)
        mask[y0 : y1 + 1, x0 : x1 + 1] = 255
    return mask


def _changed(before: np.ndarray, after: np.ndarray, mask: np.ndarray) -> int:
    """Pixels outside the mask that differ, even from their neighbours: a glyph may be drawn a pixel aside."""
    differs = 255 - cv2.inRange(cv2.absdiff(before, after), (0, 0, 0), (_VISIBLE,) * 3)
    x, y, width, height = cv2.boundingRect(differs := cv2.subtract(differs, mask))
    if not width:
        return 0
    window = np.s_[max(0, y - 1) : y + height + 1, max(0, x - 1) : x + width + 1]
    pairs = (before[window], after[window]), (after[window], before[window])
    darker = [cv2.subtract(cv2.erode(a, np.ones((3, 3), np.uint8)), b).max(2) > _VISIBLE for a, b in pairs]
    return int(np.count_nonzero((darker[0] | darker[1]) & (differs[window] > 0)))


def _is_sound(page: _Page, before: np.ndarray, after: drawing.Drawing, left: Sequence[text.Glyph]) -> bool:
    """Nothing is left in the boxes, as a character or as ink, and nothing else looks different."""
    if after.rgb.shape != before.shape:
        return False
    mask = regions.draw(page.boxes, before.shape)
    gone = mask | _middles(page.hidden, before.shape)
    for x, y in ((glyph.box[:2] + glyph.box[2:]) / 2 for glyph in left):
        if (
            not (-1 <= x <= mask.shape[1] and -1 <= y <= len(mask))
            or gone[min(round(y), len(mask) - 1), min(round(x), mask.shape[1] - 1)]
        ):
            return False
    if _changed(before, after.rgb, regions.grow(mask, 8)) > 10:
        return False
    for box in page.boxes:
        x0, y0, x1, y1 = np.maximum(regions.bounds(box) + np.array([-48, -48, 48, 48]), 0).astype(int)
        window, middle = after.rgb[y0:y1, x0:x1], regions.draw([box - (x0, y0)], mask[y0:y1, x0:x1].shape)
        marks = ink.without_rules(cv2.compare(ink.steps(window), _VISIBLE // 3, cv2.CMP_GT))
        inset = max(1, round(0.2 * min(cv2.minAreaRect(box.astype(np.float32))[1])))
        if cv2.countNonZero(marks & cv2.erode(middle, np.ones((2 * min(inset, 8) + 1,) * 2, np.uint8))) > 8:
            return False
    return True


class RedactedPdf:
    """Call `pages`, and then `save` unless a page must be held back."""

    def __init__(self, path: Path, document: pikepdf.Pdf, scratch: Path, style: Style) -> None:
        self._path, self._document, self._scratch, self._style = path, document, scratch, style
        self._pages: list[_Page] = []

    def _drawn(self, number: int) -> drawing.Drawing:
        with drawing.opened(self._path, number) as page:
            return drawing.draw(page)

    def pages(self, redact: Redact) -> Iterator[tuple[images.Page, Redaction]]:
        """Each page's drawing, and what `redact` made of it."""
        _keep_only_what_is_drawn(self._document)
        self._document.save(self._scratch)
        fonts: dict[Any, Metrics] = {}
        for number, page in enumerate(self._document.pages):
            drawn = self._drawn(number)
            with drawing.opened(self._scratch, number) as flattened:
                glyphs = text.glyphs(flattened, drawn.to_pixels)
            shown = [text.is_shown(glyph, drawn.rgb) for glyph in glyphs]
            hidden = [glyph.box for glyph, shows in zip(glyphs, shown, strict=True) if not shows]
            lines = text.trusted_lines([glyph for glyph, shows in zip(glyphs, shown, strict=True) if shows], drawn)
            result = redact(number + 1, drawn.rgb, lines)
            boxes, edited = [finding.box for finding in result.findings], True
            try:
                editor = Editor(self._document, Area(drawn.rgb, boxes), _middles(hidden, drawn.rgb.shape), fonts)
                editor.edit(page, drawn.to_pixels)
            except Unsupported:
                edited = False
            self._pages.append(_Page(boxes, result.lines, hidden, edited))
            yield drawn.page(page), result

    def save(self, target: Path) -> list[int]:
        """Returns the numbers of the pages that became pixels."""
        self._document.save(self._scratch)
        writer, replaced = writing.Writer(self._document), []
        for number, (page, facts) in enumerate(zip(self._document.pages, self._pages, strict=True)):
            before = self._drawn(number)
            with drawing.opened(self._scratch, number) as edited:
                after, left = drawing.draw(edited), text.glyphs(edited, before.to_pixels)
            to_page = np.linalg.inv(before.to_pixels)
            if facts.edited and _is_sound(facts, before.rgb, after, left):
                by_ocr = [line for line in facts.lines if line.confidence < 1]
                writer.add_bars(page, facts.boxes if self._style == "box" else (), to_page)
                writer.add_text(page, by_ocr, to_page)
            else:
                pixels = images.Page(cover(before.rgb, facts.boxes, self._style))
                writer.replace(page, writing.Sheet(pixels, facts.lines), to_page)
                replaced.append(number + 1)
        writer.finish()
        writing.save(self._document, target)
        return replaced


@contextmanager
def opened(path: Path, style: Style = "fill") -> Iterator[RedactedPdf]:
    """The copies that are checked lie in a temporary folder that only the user can read, until this ends."""
    with drawing.document(path) as document, tempfile.TemporaryDirectory() as folder:
        yield RedactedPdf(path, document, Path(folder, "copy.pdf"), style)
