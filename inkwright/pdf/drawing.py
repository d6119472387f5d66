"""A PDF's pages as a viewer shows them, one at a time."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pikepdf
import pypdfium2 as pdfium

from common.errors import InputError
from common.io import images

DPI = 200
_MOST_PIXELS = 64_000_000  # a poster is drawn at a lower resolution
LOCK = threading.RLock()  # PDFium is not safe between threads


class Drawing(NamedTuple):
    rgb: np.ndarray
    to_pixels: np.ndarray  # 3×3, from the page's user space, with row vectors (x, y, 1)

    def page(self, source: pikepdf.Page) -> images.Page:
        """With its true dpi. PDFium does not know UserUnit, by which very large pages are scaled."""
        dpi = 72 * float(np.linalg.norm(self.to_pixels[0, :2])) / (float(source.obj.get("/UserUnit", 1)) or 1)
        return images.Page(self.rgb, dpi=(dpi, dpi))


@contextmanager
def opened(path: Path, number: int) -> Iterator[Any]:
    """PDFium keeps every stream that it has read, so the document is opened anew for each page."""
    with LOCK, path.open("rb") as file, pdfium.PdfDocument(file) as source:
        source.init_forms()
        if source.formenv:
            pdfium.raw.FPDF_SetFormFieldHighlightAlpha(source.formenv, 0)
        yield source[number]


def draw(page: Any) -> Drawing:
    """With its annotations and filled forms: one may be covering a secret."""
    scale = min(DPI / 72, (_MOST_PIXELS / max(1, page.get_width() * page.get_height())) ** 0.5)
    rgb = np.array(page.render(scale, rev_byteorder=True, force_bitmap_format=pdfium.raw.FPDFBitmap_BGR).to_numpy())
    corners, places = np.array([[0, 0, 1], [rgb.shape[1], 0, 1], [0, rgb.shape[0], 1]]), []
    for column, row, _ in corners.tolist():
        x, y = ctypes.c_double(), ctypes.c_double()
        pdfium.raw.FPDF_DeviceToPage(page, 0, 0, *rgb.shape[1::-1], 0, column, row, x, y)
        places.append([x.value, y.value, 1])
    return Drawing(rgb, np.linalg.solve(places, corners - (0.5, 0.5, 0)))


def transformed(points: Any, matrix: np.ndarray) -> np.ndarray:
    return np.asarray(np.asarray(points) @ matrix[:2, :2] + matrix[2, :2])


@contextmanager
def document(path: Path) -> Iterator[pikepdf.Pdf]:
    """The file in pikepdf. Errors of either library become one line."""
    try:
        with opened(path, 0):  # PDFium says better why a file cannot be opened
            pass
        with pikepdf.open(path) as source:
            yield source
    except (pdfium.PdfiumError, pikepdf.PdfError, pikepdf.PasswordError) as error:
        locked = "password" in str(error).lower() or "security" in str(error).lower()
        cause = "is encrypted; save a copy without its password" if locked else "not a PDF, or damaged"
        raise InputError(f"{path}: {cause}") from error


def pages(path: Path) -> Iterator[images.Page]:
    with document(path) as source:
        for number, page in enumerate(source.pages):
            with opened(path, number) as loaded:
                drawn = draw(loaded)
            yield drawn.page(page)
