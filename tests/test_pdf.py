"""Redacting PDFs, and writing them."""

import io
from dataclasses import replace

import numpy as np
import pikepdf
import pypdfium2 as pdfium
import pytest
from helpers import NOTE, assert_redacted, printed
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.patheffects import Normal
from pikepdf import Dictionary, Name

from common.errors import InputError
from common.io import images, regions
from common.ocr import paddle
from common.ocr.lines import Line
from inkwright.pdf import drawing, redaction, writing

FIRST, SECOND = (line.encode() for line in NOTE.split("\n\n"))
TYPESET = b"BT /F 12 Tf 20 80 Td (%b) Tj 0 -30 Td (%b) Tj ET " % (FIRST, SECOND)


def document(content=TYPESET, **entries):
    made = pikepdf.new()
    page, font = made.add_blank_page(page_size=(360, 120)), Dictionary(Type=Name.Font, Subtype=Name.Type1)
    font.BaseFont = Name.Helvetica
    page.obj.Contents = made.make_stream(content)
    page.obj.Resources = Dictionary(Font=Dictionary(F=made.make_indirect(font)), XObject=Dictionary())
    for key, value in entries.items():
        page.obj[f"/{key}"] = value
    return made


def stored(path):
    """Every object and stream of a file, decoded."""
    with pikepdf.open(path) as file:
        streams = [x for x in file.objects if isinstance(x, pikepdf.Stream) and x.get("/Subtype") != "/Image"]
        objects = [x.unparse(True) for x in file.objects if isinstance(x, pikepdf.Object)]
        return b"".join([*objects, *(stream.read_bytes() for stream in streams)])


@pytest.fixture
def redacted(tmp_path, redactor):
    """Returns the pages that became pixels, the first page's text, and what OCR reads in its drawing."""

    def run(source):
        source.save(tmp_path / "a.pdf")
        with redaction.opened(tmp_path / "a.pdf") as file:
            assert all(x.reliable for _, x in file.pages(lambda _, rgb, text: redactor.redact(rgb, text=text)))
            replaced = file.save(tmp_path / "b.pdf")
        text = pdfium.PdfDocument(tmp_path / "b.pdf")[0].get_textpage().get_text_bounded()
        upright = np.rot90(next(drawing.pages(tmp_path / "b.pdf")).pixels, source.pages[0].get("/Rotate", 0) // 90)
        return replaced, text, paddle.read_text(np.ascontiguousarray(upright))

    return run


@pytest.mark.parametrize("rotation", [0, 90])
def test_the_rest_stays_vector_text_and_all_that_is_hidden_goes(redacted, tmp_path, rotation):
    hidden = b"BT /F 12 Tf 20 20 Td (HIDDEN) Tj 1 g 100 0 Td (HIDDEN) Tj 0 g 900 0 Td (HIDDEN) Tj 3 Tr (HIDDEN) Tj ET"
    footer = b" BT 0 Tr /F 3 Tf 200 5 Td (bob@example.org) Tj ET 18 17 50 13 re f /P <</ActualText (HIDDEN)>> BDC EMC"
    link = Dictionary(Subtype=Name.Link, Rect=[0, 0, 1, 1], Contents="HIDDEN")
    source = document(TYPESET + hidden + footer, Annots=[link], Rotate=rotation)
    source.attachments["HIDDEN.txt"], source.docinfo["/Author"] = b"HIDDEN", "HIDDEN"
    replaced, text, seen = redacted(source)
    assert not replaced
    assert_redacted(text)
    assert_redacted(seen)
    assert not any(word in stored(tmp_path / "b.pdf") for word in (b"HID", b"DEN", b"7946", b"example", b"/Image"))
    assert (tmp_path / "b.pdf").stat().st_size < 1.2 * (tmp_path / "a.pdf").stat().st_size


@pytest.mark.parametrize("fonts", [3, 42, "outlines"])
def test_embedded_fonts_and_outlined_letters_are_edited_too(redacted, fonts):
    figure = Figure((6, 1.5))
    figure.text(0.05, 0.3, NOTE, path_effects=[Normal()] if fonts == "outlines" else None)
    with rc_context({"pdf.fonttype": 3 if fonts == "outlines" else fonts}):
        figure.savefig(buffer := io.BytesIO(), format="pdf")
    replaced, text, seen = redacted(pikepdf.open(buffer))
    assert not replaced
    assert_redacted(text)
    assert_redacted(seen)


def test_a_form_field_is_redacted(redacted, tmp_path):
    source = document()
    field = Dictionary(Subtype=Name.Widget, FT=Name.Tx, T="mail", V="bob@example.org", DA="/F 12 Tf 0 g", F=4)
    field.Rect = [20, 10, 200, 30]
    source.pages[0].Annots = [field := source.make_indirect(field)]
    source.Root.AcroForm = Dictionary(Fields=[field], NeedAppearances=True, DR=source.pages[0].Resources)
    assert_redacted(redacted(source)[2])
    assert b"bob" not in stored(tmp_path / "b.pdf")


def test_a_picture_loses_its_secrets_and_what_a_bar_covered(redacted, tmp_path):
    note = printed(NOTE + "\n\nCOVERED", margin=30)
    source = document(b"q 360 0 0 120 0 0 cm /I Do Q 5 10 120 28 re f")
    facts = Dictionary(Subtype=Name.Image, Width=note.shape[1], Height=len(note), BitsPerComponent=8)
    facts.ColorSpace, facts.Filter = Name.DeviceRGB, Name.DCTDecode
    source.pages[0].Resources.XObject.I = source.make_stream(images.jpeg(note), facts)
    replaced, text, _ = redacted(source)
    with pikepdf.open(tmp_path / "b.pdf") as file:
        [picture] = [x for x in file.objects if isinstance(x, pikepdf.Stream) and x.get("/Subtype") == "/Image"]
        inside = paddle.read_text(images.load_rgb(picture.read_raw_bytes()))
    assert not replaced
    assert_redacted(text)
    assert_redacted(inside)
    assert "COVERED" not in inside


def test_a_font_that_lies_about_its_characters_is_read_by_ocr(redacted):
    source = document()
    lie = b"1 begincodespacerange <00> <FF> endcodespacerange 1 beginbfrange <21> <7E> <4E00> endbfrange"
    source.pages[0].Resources.Font.F.ToUnicode = source.make_stream(lie)
    assert_redacted(redacted(source)[2])


def test_a_page_that_cannot_be_edited_becomes_pixels(redacted, tmp_path):
    under = b"q 300 0 0 20 20 75 cm BI /W 1 /H 1 /BPC 8 /CS /G ID \xf0 EI Q "
    replaced, text, seen = redacted(document(under + TYPESET))
    assert replaced == [1]
    assert_redacted(text)
    assert_redacted(seen)
    assert b"7946" not in stored(tmp_path / "b.pdf")


def test_the_command_keeps_a_pdf_a_pdf(tmp_path, command):
    document(UserUnit=100).save(tmp_path / "a.pdf")
    command("inkwright", "redact", tmp_path / "a.pdf", "-o", tmp_path / "b.pdf", "--style", "box")
    assert_redacted(pdfium.PdfDocument(tmp_path / "b.pdf")[0].get_textpage().get_text_bounded())
    [page] = drawing.pages(tmp_path / "b.pdf")
    assert page.dpi[0] == pytest.approx(2, rel=0.01)
    assert page.pixels[85:105, 380:480].max() == 0


def test_a_written_page_keeps_its_size_and_any_character(tmp_path):
    line = Line(regions.polygon((10, 10, 190, 40)), "𠮷(野) \\家", np.linspace(0.1, 0.9, 7))
    page = images.Page(np.where(np.arange(200) < 50, 0, np.full((100, 1), 255)).astype(np.uint8), dpi=(0.5, 0.5))
    writing.write(tmp_path / "a.pdf", [writing.Sheet(replace(page, bilevel=True), [line])])
    assert pdfium.PdfDocument(tmp_path / "a.pdf")[0].get_textpage().get_text_bounded().strip() == line.text
    with pikepdf.open(tmp_path / "a.pdf") as file:
        assert file.pages[0].MediaBox[2] * file.pages[0].UserUnit == 400 * 72
        assert np.array_equal(pikepdf.PdfImage(file.pages[0].Resources.XObject.I).as_pil_image(), page.pixels > 0)
    assert b"FontFile2" in stored(tmp_path / "a.pdf")


def test_an_encrypted_or_broken_pdf_is_explained(tmp_path):
    document().save(tmp_path / "encrypted.pdf", encryption=pikepdf.Encryption(owner="a", user="a"))
    (tmp_path / "damaged.pdf").write_bytes(b"%PDF-1.4 and no more")
    for cause in ("encrypted", "damaged"):
        with pytest.raises(InputError, match=rf"{cause}\.pdf: .*{cause}"):
            next(drawing.pages(tmp_path / f"{cause}.pdf"))
