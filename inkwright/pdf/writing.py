"""Pages of pixels under an invisible layer of text."""

import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pikepdf
from fontTools.fontBuilder import FontBuilder
from fontTools.ttLib.tables._g_l_y_f import Glyph
from pikepdf import Dictionary, Name
from PIL import Image

from common.errors import InputError
from common.io import images
from common.io.files import replacing
from common.ocr.lines import Line
from inkwright.pdf.drawing import transformed

_A4_HEIGHT = 842  # points; the longer side of a page of unknown size
_LONGEST = 14_400  # units; a longer page needs a UserUnit


class Sheet(NamedTuple):
    page: images.Page  # its dpi, if it has one, is true
    lines: Sequence[Line] = ()


def _blank_font() -> bytes:
    """TrueType with one glyph, which draws nothing and is half an em wide."""
    builder, names = FontBuilder(1000), [".notdef", "blank"]
    builder.setupGlyphOrder(names)
    builder.setupCharacterMap({32: "blank"})
    builder.setupGlyf({name: Glyph() for name in names})
    builder.setupHorizontalMetrics(dict.fromkeys(names, (500, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Blank", "styleName": "Regular"})
    builder.setupPost()
    builder.save(buffer := io.BytesIO())
    return buffer.getvalue()


def _numbers(values: Any) -> str:
    return " ".join(f"{value:.4f}" for value in np.ravel(values))


class Writer:
    """Adds pictures and invisible text to a document's pages. `finish` completes the text's font."""

    def __init__(self, document: pikepdf.Pdf) -> None:
        self.document, self._font = document, document.make_indirect(Dictionary())
        self._codes: dict[str, int] = {}

    def _words(self, lines: Sequence[Line], to_page: np.ndarray) -> Iterator[str]:
        """Each word over its own pixels. It goes in as hexadecimal, so none of it can be taken for an operator."""
        for line in lines:
            start = 0
            for word in line.text.split(" "):
                if word:
                    a, b, _, d = transformed(line.part(start, start + len(word), 0), to_page)
                    codes = "".join(f"{self._codes.setdefault(x, len(self._codes) + 1):04X}" for x in word + " ")
                    placed = (b - a) / (0.5 * len(word) + 0.25), 0.7 * (a - d), d + 0.3 * (a - d)
                    yield f"{_numbers(placed)} Tm <{codes}> Tj"
                start += len(word) + 1

    def draw(self, page: pikepdf.Page, content: str) -> None:
        page.contents_add(b"q\n", prepend=True)
        page.contents_add(f"\nQ\n{content}".encode())

    def add_text(self, page: pikepdf.Page, lines: Sequence[Line], to_page: np.ndarray) -> None:
        if words := "\n".join(self._words(lines, to_page)):
            self.draw(page, f"BT {page.add_resource(self._font, Name.Font, Name.Blank)} 1 Tf 3 Tr\n{words}\nET")

    def add_bars(self, page: pikepdf.Page, boxes: Iterable[np.ndarray], to_page: np.ndarray) -> None:
        for first, *rest in (transformed(box, to_page) for box in boxes):
            self.draw(page, f"0 g {_numbers(first)} m {' '.join(f'{_numbers(x)} l' for x in rest)} f")

    def _picture(self, page: images.Page) -> Any:
        pixels = page.pixels if page.pixels.ndim == 2 else images.to_rgb(page.pixels)
        facts = Dictionary(Subtype=Name.Image, Width=pixels.shape[1], Height=len(pixels), BitsPerComponent=8)
        facts.ColorSpace = Name.DeviceGray if pixels.ndim == 2 else Name.DeviceRGB
        if page.bilevel and pixels.ndim == 2:
            image = Image.fromarray(pixels > 127)
            image.save(buffer := io.BytesIO(), "TIFF", compression="group4", strip_size=pixels.size)
            [start], [length] = (Image.open(buffer).tag_v2[tag] for tag in (273, 279))  # type: ignore[attr-defined]
            facts.BitsPerComponent, facts.Filter = 1, Name.CCITTFaxDecode
            facts.DecodeParms = Dictionary(K=-1, Columns=image.width, Rows=image.height, BlackIs1=True)
            return self.document.make_stream(buffer.getvalue()[start : start + length], facts)
        if page.profile and page.profile[16:20] == (b"GRAY" if pixels.ndim == 2 else b"RGB "):
            facts.ColorSpace = [Name.ICCBased, self.document.make_stream(page.profile, N=1 if pixels.ndim == 2 else 3)]
        facts.Filter = Name.DCTDecode
        return self.document.make_stream(images.jpeg(pixels), facts)

    def replace(self, page: pikepdf.Page, sheet: Sheet, to_page: np.ndarray) -> None:
        """Make the page hold the sheet and nothing else."""
        height, width = sheet.page.pixels.shape[:2]
        placed = np.array([[width, 0, 0], [0, -height, 0], [-0.5, height - 0.5, 1]]) @ to_page
        page.obj.Contents = self.document.make_stream(f"{_numbers(placed[:, :2])} cm /I Do".encode())
        page.obj.Resources = Dictionary(XObject=Dictionary(I=self._picture(sheet.page)))
        self.add_text(page, sheet.lines, to_page)

    def append(self, sheet: Sheet) -> None:
        pixels = np.array(sheet.page.pixels.shape[1::-1])
        points = pixels * (72 / np.array(sheet.page.dpi) if sheet.page.dpi else _A4_HEIGHT / pixels.max())
        unit = float(np.ceil(points.max() / _LONGEST))
        page, (across, down) = self.document.add_blank_page(), points / unit / pixels
        page.obj.MediaBox = [0, 0, *(points / unit).round(2).tolist()]
        if unit > 1:
            page.obj.UserUnit = unit
        self.replace(page, sheet, np.array([[across, 0, 0], [0, -down, 0], [across / 2, down * (pixels[1] - 0.5), 1]]))

    def finish(self) -> None:
        entries = [f"<{code:04X}> <{x.encode('utf-16-be', 'replace').hex()}>" for x, code in self._codes.items()]
        blocks = (entries[i : i + 100] for i in range(0, len(entries), 100))
        to_unicode = (
            "/CIDInit /ProcSet findresource begin 12 dict begin begincmap /CMapName /Unicode def /CMapType 2 def\n"
            "1 begincodespacerange <0000> <FFFF> endcodespacerange\n"
            + "".join(f"{len(block)} beginbfchar {' '.join(block)} endbfchar\n" for block in blocks)
            + "endcmap CMapName currentdict /CMap defineresource pop end end"
        )
        stream, metrics = self.document.make_stream, {"Ascent": 800, "Descent": -200, "CapHeight": 700, "StemV": 80}
        descriptor = Dictionary(Type=Name.FontDescriptor, FontName=Name.Blank, Flags=4, ItalicAngle=0, **metrics)
        descriptor.FontBBox, descriptor.FontFile2 = [0, -200, 500, 800], stream(_blank_font())
        glyphs = Dictionary(Type=Name.Font, Subtype=Name.CIDFontType2, BaseFont=Name.Blank, DW=500)
        glyphs.CIDSystemInfo = Dictionary(Registry="Adobe", Ordering="Identity", Supplement=0)
        glyphs.FontDescriptor = self.document.make_indirect(descriptor)
        glyphs.CIDToGIDMap = stream(b"\0\1" * (len(entries) + 1))
        font = self._font
        font.Type, font.Subtype, font.BaseFont, font.Encoding = Name.Font, Name.Type0, Name.Blank, Name("/Identity-H")
        font.DescendantFonts, font.ToUnicode = [self.document.make_indirect(glyphs)], stream(to_unicode.encode())


def save(document: pikepdf.Pdf, path: Path) -> None:
    with replacing(path) as temporary, temporary.open("wb") as file:
        document.save(file, min_version="1.6", object_stream_mode=pikepdf.ObjectStreamMode.generate)


def write(path: Path, sheets: Iterable[Sheet]) -> None:
    """A new PDF that holds these pixels and this text, and nothing else."""
    with pikepdf.new() as document:
        writer = Writer(document)
        for sheet in sheets:
            writer.append(sheet)
        if not document.pages:
            raise InputError(f"{path}: there is no page to write")
        writer.finish()
        save(document, path)
