"""Flattening, turning, cleaning, scoring and reading a photographed page."""

from dataclasses import dataclass

import numpy as np

from common.io import images, regions
from common.ocr import layout, lines, paddle
from common.ocr.lines import Line
from inkwright.reading import PageReader, shared_dewarper
from inkwright.redaction import Redaction, Redactor
from inkwright.scanning import framing
from inkwright.scanning.cleaning import Look, clean
from quality import Assessment, QualityScorer

_MOST_PIXELS = 1_500_000  # of the detector's finest search
_WELL_READ = 0.95  # of a page's text; then it needs no retake, whatever it looks like


@dataclass(frozen=True, eq=False)
class Scan:
    image: np.ndarray
    changed: bool
    """Whether the page had to be flattened or cropped."""
    quality: Assessment
    lines: tuple[Line, ...]
    """The page's text in reading order, a cell at a time, if that was asked for or the page was redacted."""
    redaction: Redaction | None
    text: str
    """The same, with a line for each row and tabs between its cells."""
    retake: bool
    """Whether a better photo is needed: the page scores poorly, and some of it was not read."""


class Scanner:
    """Makes upright, flat and clean pages of photos, and with a `Redactor` redacts them."""

    def __init__(self, redactor: Redactor | None = None, look: Look = "colour") -> None:
        self._dewarper, self._scorer, self._reader = shared_dewarper(), QualityScorer(), PageReader()
        self._redactor, self._look = redactor, look

    def _framed(self, pixels: np.ndarray) -> tuple[np.ndarray, bool]:
        page = self._dewarper.flatten(pixels)
        if page.changed or (corners := framing.sheet_corners(images.to_rgb(pixels))) is None:
            return page.image, page.changed
        return regions.crop(pixels, corners), True

    def scan(self, image: images.Source, read: bool = True) -> Scan:
        """A picture that holds no page comes back as it is."""
        photo = images.load(image)
        page, changed = self._framed(photo)
        rgb = images.to_rgb(page)
        quality, quads = self._scorer.score(page), paddle.detect(rgb, _MOST_PIXELS)
        if is_page := framing.is_page(rgb, quads):
            turns = framing.quarter_turns(rgb, quads)
            quads = [framing.turned(quad, turns, page.shape) for quad in quads]
            page = np.ascontiguousarray(np.rot90(page, turns))
        elif changed:
            page, changed, quads = photo, False, paddle.detect(images.to_rgb(photo), _MOST_PIXELS) if quads else []
        redaction = self._redactor.redact(page) if self._redactor else None
        if redaction:
            page, found = redaction.image, list(redaction.lines)
        else:
            found = self._reader.lines(images.to_rgb(page), quads) if read else []
        result = clean(page, self._look) if is_page or self._look != "colour" else page
        rows = layout.Layout(line._replace(quad=line.quad * len(result) / len(page)) for line in found).rows()
        lengths = np.array([line.length / max(line.height, 1) for line in found])
        well_read = lengths[[lines.certainty(line) > lines.SURE for line in found]].sum() > _WELL_READ * lengths.sum()
        retake = quality.verdict in ("doubtful", "retake") and not well_read
        return Scan(
            result, changed, quality, tuple(x for row in rows for x in row), redaction, layout.as_text(rows), retake
        )

    def scan_pages(self, image: images.Source, read: bool = True) -> list[Scan]:
        """`scan`, but an open book gives its left and its right page."""
        photo = images.load(image)
        column = framing.spine(images.to_rgb(photo))
        return [self.scan(part, read) for part in (np.split(photo, [column], 1) if column else [photo])]
