"""Redacting and scanning, with the shipped models."""

import json

import cv2
import numpy as np
import pypdfium2 as pdfium
import pytest
from helpers import printed

from common.errors import InputError
from common.io import images, regions
from common.ocr import paddle
from inkwright import Redactor, Scanner, pdf
from inkwright.redaction import cover

NOTE = "Please ring Anna on 020 7946 0958 before noon,\n\nor write to anna@example.com about order 4839."


@pytest.fixture(scope="module")
def redactor():
    return Redactor()


def assert_redacted(text):
    assert not any(secret in text for secret in ("020", "7946", "0958", "@", "example")), text
    assert all(word in text for word in ("Please ring Anna on", "before noon", "write to", "about order 4839")), text


@pytest.mark.parametrize(("angle", "size"), [(0, 30), (0, 12), (25, 30), (90, 30), (180, 30), (270, 30)])
def test_only_what_is_private_goes(redactor, angle, size):
    note = printed(NOTE, size, margin=10 * size)
    note = np.pad(note, (((note.shape[1] - len(note)) // 2,) * 2, (0, 0), (0, 0)), "edge")
    turn = cv2.getRotationMatrix2D((len(note) / 2,) * 2, angle, 1)
    result = redactor.redact(cv2.warpAffine(note, turn, note.shape[1::-1], borderMode=cv2.BORDER_REPLICATE))
    assert {finding.kind for finding in result.findings} == {"phone", "email"}
    assert result.reliable
    back = cv2.warpAffine(result.image, turn, note.shape[1::-1], flags=cv2.WARP_INVERSE_MAP | cv2.INTER_CUBIC)
    assert_redacted(paddle.read_text(back))


def test_our_own_reader_can_be_chosen():
    assert_redacted(paddle.read_text(Redactor(reader="inkwright").redact(printed(NOTE, margin=60)).image))


@pytest.mark.parametrize(
    "text", ["4111     1111     1111     1111", "You can always reach the office on 020\n7946 0958"]
)
def test_a_number_in_pieces_goes(redactor, text):
    assert not any(map(str.isdigit, paddle.read_text(redactor.redact(printed(text, margin=60)).image)))


@pytest.mark.parametrize("style", ["fill", "box"])
@pytest.mark.parametrize("channels", [(), (3,), (4,)])
def test_the_fill_does_not_depend_on_what_it_replaces(rng, style, channels):
    boxes = [np.array([[10, 10], [70, 16], [68, 30], [8, 24.5]]), regions.polygon((60, 20, 100, 40))]
    first = rng.integers(0, 256, (50, 90, *channels), np.uint8)
    second, inside = first.copy(), regions.draw(boxes, first.shape) > 0
    second[inside] = ~first[inside]
    assert (cover(first, boxes, style) == cover(second, boxes, style)).all()
    assert (cover(first, boxes, style) == first)[~inside].all()


def test_two_notes_with_different_numbers_come_out_identical(redactor):
    first, second = (printed(f"Ring {number} today", margin=60) for number in ("020 7946 0958", "013 1496 0371"))
    assert (redactor.redact(first).image == redactor.redact(second).image).mean() > 0.9995


def test_text_under_full_transparency_does_not_survive(redactor):
    note = printed(NOTE)
    assert not redactor.redact(np.dstack([note, np.zeros_like(note[..., 0])])).image.any()


def test_a_poor_page_is_named_and_written_only_on_request(tmp_path, command):
    images.save(tmp_path / "in/poor.png", cv2.GaussianBlur(printed(NOTE, margin=60), (0, 0), 7))
    images.save(tmp_path / "in/sharp.png", printed(NOTE, margin=60))
    line = "inkwright", "redact", tmp_path / "in", "-o", tmp_path / "out"
    assert "poor.png: page 1 cannot be read" in command(*line, "--report", tmp_path / "r.jsonl", status=1).stderr
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["sharp.png"]
    report = (tmp_path / "r.jsonl").read_text()
    assert [row["reliable"] for row in map(json.loads, report.splitlines())] == [False, True]
    assert '"email"' in report
    assert "anna" not in report
    command(*line, "--keep-poor", status=1)
    assert (tmp_path / "out/poor.png").exists()


def test_a_dry_run_cannot_be_taken_for_a_result(tmp_path, command):
    images.save(tmp_path / "a.png", note := printed(NOTE, margin=60))
    command("inkwright", "redact", tmp_path / "a.png", "-o", tmp_path / "out", "--dry-run")
    [path] = (tmp_path / "out").iterdir()
    drawn = images.load(path)
    assert path.name == "a.review.png"
    assert np.unique(drawn[(drawn != note).any(2)], axis=0).tolist() == [[230, 20, 20]]


def typeset_pdf(extra=b""):
    lines = b" 0 -30 Td ".join(b"(%b) Tj" % line.encode() for line in NOTE.split("\n\n"))
    content = b"BT /F 12 Tf 20 80 Td %b 3 Tr (HIDDEN) Tj ET" % lines
    return (
        b"%%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
        b"2 0 obj<</Type/Pages/Count 2/Kids[3 0 R 3 0 R]>>endobj\n"
        b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 360 120]/Contents 4 0 R"
        b"/Annots[<</Subtype/Link/Rect[0 0 1 1]/Contents(HIDDEN)>>]"
        b"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj\n"
        b"4 0 obj<</Length %d>>stream\n%b\nendstream endobj\ntrailer<</Root 1 0 R/Info<</Author(HIDDEN)>>%b>>"
    ) % (len(content), content, extra)


def test_a_redacted_pdf_is_rebuilt_from_pixels(tmp_path, command):
    with pdfium.PdfDocument(typeset_pdf()) as original:
        original.new_attachment("HIDDEN.txt").set_data(b"HIDDEN")
        original.save(tmp_path / "a.pdf")
    command("inkwright", "redact", tmp_path / "a.pdf", "-o", tmp_path / "b.pdf")
    document = pdfium.PdfDocument(tmp_path / "b.pdf")
    assert (len(document), document.count_attachments(), document.get_metadata_dict(skip_empty=True)) == (2, 0, {})
    assert document[0].get_size() == pytest.approx((360, 120), abs=0.5)
    text = document[1].get_textpage().get_text_bounded()
    assert_redacted(" ".join(text.split()))
    assert "HIDDEN" not in text
    assert b"Annots" not in (tmp_path / "b.pdf").read_bytes()
    assert_redacted(paddle.read_text(next(pdf.pages(tmp_path / "b.pdf")).pixels))
    assert document[0].get_textpage().get_text_bounded(18, 76, 56, 92).strip() == "Please"


def test_an_encrypted_or_broken_pdf_is_explained(tmp_path):
    lock = b"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<%b>/U<%b>>>" % (b"1" * 64, b"2" * 64)
    for content, cause in ((typeset_pdf(lock), "encrypted"), (b"%PDF-1.4 and no more", "damaged")):
        (tmp_path / "a.pdf").write_bytes(content)
        with pytest.raises(InputError, match=rf"a\.pdf: .*{cause}"):
            next(pdf.pages(tmp_path / "a.pdf"))


def test_scan_joins_photos_in_natural_order_and_says_what_to_retake(tmp_path, command, examples, letter):
    images.save(tmp_path / "in/p10.png", cv2.GaussianBlur(letter, (0, 0), 7))
    images.save(tmp_path / "in/p2.jpg", images.pages(examples / "letter_photo.jpg"))
    (tmp_path / "in/p3.jpg").write_bytes(b"broken")
    done = command("inkwright", "scan", tmp_path / "in", "-o", tmp_path / "all.pdf", status=1)
    assert "p10.png: page 1: retake: blurry" in done.stderr
    assert "p3.jpg" in done.stderr
    first, second = (page.get_textpage().get_text_bounded() for page in pdfium.PdfDocument(tmp_path / "all.pdf"))
    assert "oak bookcases" in first
    assert first.count("Okafor") == 1
    assert "bookcases" not in second


def test_a_scan_can_be_redacted(redactor, examples):
    text = " ".join(line.text for line in Scanner(redactor).scan(examples / "letter_photo.jpg").lines)
    assert "bookcases" in text
    assert "@" not in text
    assert "7946" not in text
