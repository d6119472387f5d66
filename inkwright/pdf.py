"""PDF pages in as pixels, and out as pixels under an invisible layer of text. Both go one page at a time."""

import threading
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from common.errors import InputError
from common.io import images
from common.io.files import replacing
from common.ocr.lines import Line

DPI = 200
_MOST_PIXELS = 64_000_000  # a poster is drawn at a lower resolution
_A4_HEIGHT = 842  # points; the longer side of a page of unknown size
_LOCK = threading.Lock()  # PDFium is not safe between threads
Sheet = tuple[images.Page, Sequence[Line]]


def pages(path: Path) -> Iterator[images.Page]:
    """Each page as a viewer shows it, with its annotations and filled forms: one may be covering a secret."""
    import pypdfium2 as pdfium

    try:
        with path.open("rb") as file:
            with _LOCK:
                count = len(pdfium.PdfDocument(file))
            for number in range(count):
                # PDFium keeps every stream that it has read, so the document is opened anew for each page.
                with _LOCK, pdfium.PdfDocument(file) as document:
                    document.init_forms()
                    page = document[number]
                    scale = min(DPI / 72, (_MOST_PIXELS / max(1, page.get_width() * page.get_height())) ** 0.5)
                    pixels = images.load_rgb(page.render(scale).to_pil())
                yield images.Page(pixels, dpi=(72 * scale, 72 * scale))
    except pdfium.PdfiumError as error:
        locked = "password" in str(error).lower() or "security" in str(error).lower()
        raise InputError(
            f"{path}: {'is encrypted; save a copy without its password' if locked else 'not a PDF, or damaged'}"
        ) from error


class _Objects:
    """A PDF file's numbered objects, written as they come. PDF libraries hold a whole document in memory."""

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.offsets = file, [0]  # object 1 is the page tree, which is written last
        file.write(b"%PDF-1.5\n%\xe2\xe3\xcf\xd3\n")

    def add(self, entries: str, stream: bytes | None = None, number: int | None = None) -> str:
        if number is None:
            self.offsets.append(0)
        number = number or len(self.offsets)
        self.offsets[number - 1] = self.file.tell()
        body = (
            f"<<{entries}>>".encode()
            if stream is None
            else f"<<{entries}/Length {len(stream)}>>stream\n".encode() + stream + b"\nendstream"
        )
        self.file.write(b"%d 0 obj\n%b\nendobj\n" % (number, body))
        return f"{number} 0 R"

    def finish(self, kids: list[str]) -> None:
        self.add(f"/Type/Pages/Count {len(kids)}/Kids[{' '.join(kids)}]", number=1)
        root, start, size = self.add("/Type/Catalog/Pages 1 0 R"), self.file.tell(), len(self.offsets) + 1
        table = "".join(f"{offset:010d} 00000 n \n" for offset in self.offsets)
        self.file.write(f"xref\n0 {size}\n0000000000 65535 f \n{table}".encode())
        self.file.write(f"trailer\n<</Size {size}/Root {root}>>\nstartxref\n{start}\n%%EOF\n".encode())


def _font(objects: _Objects) -> str:
    """A font that is never drawn: a character's code is its Unicode number, and each is half an em wide."""
    ranges = "".join(
        f"1 beginbfrange <{high:02X}00> <{high:02X}FF> <{high:02X}00> endbfrange\n"
        for high in range(256)
        if not 0xD8 <= high <= 0xDF
    )
    to_unicode = (
        "/CIDInit /ProcSet findresource begin 12 dict begin begincmap /CMapName /Unicode def /CMapType 2 def\n"
        f"1 begincodespacerange <0000> <FFFF> endcodespacerange\n{ranges}"
        "endcmap CMapName currentdict /CMap defineresource pop end end"
    )
    descriptor = objects.add(
        "/Type/FontDescriptor/FontName/Helvetica/Flags 32/FontBBox[0 -200 500 800]"
        "/ItalicAngle 0/Ascent 800/Descent -200/CapHeight 700/StemV 80"
    )
    glyphs = objects.add(
        f"/Type/Font/Subtype/CIDFontType2/BaseFont/Helvetica/DW 500/FontDescriptor {descriptor}"
        "/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>"
    )
    mapping = objects.add("/Filter/FlateDecode", zlib.compress(to_unicode.encode()))
    return objects.add(
        f"/Type/Font/Subtype/Type0/BaseFont/Helvetica/Encoding/Identity-H/DescendantFonts[{glyphs}]/ToUnicode {mapping}"
    )


def _text_layer(lines: Sequence[Line], height: int) -> Iterator[str]:
    """Each word over its own pixels. The text goes in as hexadecimal, so none of it can be taken for an operator."""
    for line in lines:
        start = 0
        for word in line.text.split(" "):
            if word:
                a, b, _, d = line.part(start, start + len(word), 0) * (1, -1) + (0, height)
                codes = "".join(f"{min(ord(character), 0xFFFD):04X}" for character in word + " ")
                matrix = (*((b - a) / (0.5 * len(word) + 0.25)), *(0.7 * (a - d)), *(d + 0.3 * (a - d)))
                yield f"{' '.join(f'{value:.2f}' for value in matrix)} Tm <{codes}> Tj"
            start += len(word) + 1


def _add_page(objects: _Objects, font: str, page: images.Page, lines: Sequence[Line]) -> str:
    height, width = page.pixels.shape[:2]
    pixels = page.pixels if page.pixels.ndim == 2 else images.to_rgb(page.pixels)
    # Cameras and screenshots claim 72 or 96 dpi whatever they show.
    across, down = 72 / np.array(page.dpi) if page.dpi and min(page.dpi) > 96 else [_A4_HEIGHT / max(height, width)] * 2
    space = "/DeviceGray" if pixels.ndim == 2 else "/DeviceRGB"
    if page.profile and page.profile[16:20] == (b"GRAY" if pixels.ndim == 2 else b"RGB "):
        space = f"[/ICCBased {objects.add(f'/N {1 if pixels.ndim == 2 else 3}', page.profile)}]"
    picture = objects.add(
        f"/Subtype/Image/Width {width}/Height {height}/ColorSpace{space}/BitsPerComponent 8/Filter/DCTDecode",
        images.jpeg(pixels),
    )
    drawing = [
        f"{across:.6f} 0 0 {down:.6f} 0 0 cm q {width} 0 0 {height} 0 0 cm /I Do Q BT /F 1 Tf 3 Tr",
        *_text_layer(lines, height),
        "ET",
    ]
    content = objects.add("/Filter/FlateDecode", zlib.compress("\n".join(drawing).encode()))
    return objects.add(
        f"/Type/Page/Parent 1 0 R/MediaBox[0 0 {width * across:.2f} {height * down:.2f}]/Contents {content}"
        f"/Resources<</XObject<</I {picture}>>/Font<</F {font}>>>>"
    )


def write(path: Path, sheets: Iterable[Sheet]) -> None:
    """A new PDF that holds these pixels and this text, and nothing else."""
    with replacing(path) as temporary, temporary.open("wb") as file:
        objects = _Objects(file)
        font = _font(objects)
        if not (kids := [_add_page(objects, font, *sheet) for sheet in sheets]):
            raise InputError(f"{path}: there is no page to write")
        objects.finish(kids)
