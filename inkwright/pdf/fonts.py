"""How far each code of a PDF font advances."""

import ctypes
from collections.abc import Mapping
from typing import Any, NamedTuple

import pikepdf
import pypdfium2 as pdfium
from fontTools import agl

from inkwright.pdf.drawing import LOCK


class Unsupported(Exception):
    """A page holds something that cannot be edited, so it is replaced by its pixels."""


class Metrics(NamedTuple):
    code_length: int  # bytes
    widths: Mapping[int, float]  # in em
    default: float


def _composite(font: Any) -> Metrics:
    if font.Encoding != pikepdf.Name("/Identity-H"):
        raise Unsupported
    entries, widths = list(font.DescendantFonts[0].get("/W", [])), dict[int, float]()
    while entries:
        first, second, *entries = entries
        listed = (
            second
            if isinstance(second, pikepdf.Array)
            else [entries.pop(0)] * (min(int(second), 0xFFFF) - int(first) + 1)
        )
        widths |= {int(first) + i: float(width) / 1000 for i, width in enumerate(listed)}
    return Metrics(2, widths, float(font.DescendantFonts[0].get("/DW", 1000)) / 1000)


def _standard(font: Any) -> Metrics:
    """The 14 standard fonts need not list their widths. PDFium has them, by character."""
    encoding = font.get("/Encoding")
    base = encoding.get("/BaseEncoding") if isinstance(encoding, pikepdf.Dictionary) else encoding
    characters = list(bytes(range(256)).decode("mac_roman" if base == "/MacRomanEncoding" else "cp1252", "replace"))
    code = 0
    for entry in encoding.get("/Differences", []) if isinstance(encoding, pikepdf.Dictionary) else []:
        if isinstance(entry, pikepdf.Name):
            characters[code % 256] = agl.toUnicode(str(entry)[1:])[:1] or " "
        code = code + 1 if isinstance(entry, pikepdf.Name) else int(entry)
    widths, width = {}, ctypes.c_float()
    with LOCK, pdfium.PdfDocument.new() as document:
        if not (face := pdfium.raw.FPDFText_LoadStandardFont(document, str(font.BaseFont)[1:].encode())):
            raise Unsupported
        for code, character in enumerate(characters):
            pdfium.raw.FPDFFont_GetGlyphWidth(face, ord(character), 1, width)
            widths[code] = width.value
        pdfium.raw.FPDFFont_Close(face)
    return Metrics(1, widths, 0.0)


def metrics(font: Any) -> Metrics:
    if font.Subtype == "/Type0":
        return _composite(font)
    if "/Widths" not in font:
        return _standard(font)
    unit = float(font.FontMatrix[0]) if font.Subtype == "/Type3" else 0.001
    widths = {int(font.get("/FirstChar", 0)) + i: unit * float(width) for i, width in enumerate(font.Widths)}
    return Metrics(1, widths, unit * float(font.get("/FontDescriptor", {}).get("/MissingWidth", 0)))
