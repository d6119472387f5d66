"""Images and PDFs as pages, in and out."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from common.io import images
from inkwright.commands.privacy import Outcome
from inkwright.pdf import drawing, writing
from inkwright.pdf.writing import Sheet

SUFFIXES = images.SUFFIXES | {".pdf"}


class HeldBack(Exception):
    pass


def is_pdf(path: Path) -> bool:
    return path.suffix.lower() == ".pdf"


def read(path: Path) -> Iterator[tuple[int, images.Page]]:
    """Numbered from 1."""
    return enumerate(drawing.pages(path) if is_pdf(path) else images.pages(path), 1)


def true_dpi(path: Path, page: images.Page, shape: tuple[int, ...]) -> tuple[float, float] | None:
    """Of the page when it is resized to `shape`. Cameras and screenshots claim 72 or 96 whatever they show."""
    if not page.dpi or (min(page.dpi) < 97 and not is_pdf(path)):
        return None
    scale = max(shape[:2]) / max(page.pixels.shape[:2])
    return page.dpi[0] * scale, page.dpi[1] * scale


def write(target: Path, pages: Iterable[tuple[Sheet, Outcome]]) -> list[Outcome]:
    """Write the file, unless a page is held back. Returns the outcomes up to that page."""
    outcomes = []

    def sheets() -> Iterator[Sheet]:
        for sheet, outcome in pages:
            outcomes.append(outcome)
            if outcome.held_back:
                raise HeldBack
            yield sheet

    with suppress(HeldBack):
        if is_pdf(target):
            writing.write(target, sheets())
        else:
            images.save(target, (sheet.page for sheet in sheets()))
    return outcomes
