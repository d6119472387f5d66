"""Redacting pictures, with the shipped models."""

import json
from itertools import count

import cv2
import numpy as np
import pytest
import zxingcpp
from helpers import NOTE, assert_redacted, printed

from benchmarks import leaks, private_pages
from common.errors import InputError
from common.io import images, regions
from common.ocr import ink, lines, paddle
from common.synth.assets import Assets
from inkwright import Redactor
from inkwright.fill import cover
from inkwright.private import barcodes
from inkwright.reading import PageReader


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


def erased(redactor, page):
    result = redactor.redact(page.image)
    assert result.reliable
    return leaks.judge(page, regions.draw((finding.box for finding in result.findings), page.image.shape))


@pytest.mark.parametrize("kind", sorted(set(private_pages.KINDS)))
def test_a_page_of_each_kind_keeps_no_secret_and_its_other_words(kind):
    pages = (private_pages.page(np.random.default_rng([9, i]), leaks.text_fonts(None), Assets()) for i in count())
    page = next(x for x in pages if x.kind == kind and any(secret for _, secret in x.texts))
    left, harmed = erased(Redactor(words=page.listed), page)
    assert not left
    assert len(harmed) <= 1


@pytest.mark.parametrize("part", ["table", "fields", "form", "wrapped", "envelope", "barcode"])
def test_layout_decides_what_belongs_together(redactor, part, rng):
    sheet = private_pages.Sheet(rng, leaks.text_fonts(None)[0], 18, (0, 0, 0), (255, 255, 255))
    getattr(sheet, part)()
    page = private_pages.Page(np.array(sheet.image)[: sheet.y + 30], sheet.labels[: sheet.y + 30], sheet.texts, [], "")
    assert len(page.texts) > 1
    assert erased(redactor, page) == ([], [])


def test_listed_words_go_in_any_script_that_can_be_read():
    names = ["Łukasz Bjørn", "Straßer", "Ирина Волкова", "Ελένη Παπαδάκη"]
    result = Redactor(words=[*names, "Nobody"]).redact(printed("\n".join(f"Copy to {x} now" for x in names), margin=40))
    assert result.words == set(names)
    assert paddle.read_text(result.image).split() == ["Copy", "to", "now"] * 4
    with pytest.raises(InputError, match="no reader knows"):
        Redactor(words=["محمد"])


def test_a_line_that_cannot_be_read_makes_the_page_unreliable_but_all_text_can_still_go(redactor):
    page = printed(NOTE + "\n\nשלום עולם מה שלומך היום חבר יקר", margin=60)
    assert "could not be read" in redactor.redact(page).doubt
    result = Redactor(everything=True).redact(page)
    assert result.reliable
    assert np.ptp(result.image, axis=(0, 1)).max() < 8


def test_the_fill_beside_a_rule_is_paper_and_the_rule_goes_on():
    page = np.full((80, 200), 240, np.uint8)
    page[20:22], page[:, 38:40], page[30:45, 50:150] = 0, 0, 90
    filled = cover(page, [regions.polygon((41, 19, 160, 50))])
    assert (filled[22:, 40:] == 240).all()
    assert not filled[20:22].any()


def test_an_edited_report_and_marks_are_obeyed(tmp_path, command):
    images.save(tmp_path / "a.png", printed(NOTE, margin=60))
    line, report = ("inkwright", "redact", tmp_path / "a.png", "-o", tmp_path / "b.png"), tmp_path / "r.jsonl"
    (tmp_path / "words.txt").write_text("Nobody")
    done = command(*line, "--dry-run", "--report", report, "--box", "50,50,168,100", "--words", tmp_path / "words.txt")
    assert "not found on any page: Nobody" in done.stderr
    assert "running text were not looked for" in done.stderr
    row = json.loads(report.read_text())
    row["findings"] = [finding for finding in row["findings"] if finding["kind"] != "email"]
    report.write_bytes(f"\ufeff{json.dumps(row)}\r\n\r\n".encode())
    command(*line, "--apply", report)
    text = paddle.read_text(images.load_rgb(tmp_path / "b.png"))
    assert "anna@example.com" in text
    assert not any(word in text for word in ("Please", "7946"))
    report.write_text(json.dumps(row | {"page": 2}))
    assert "page 1 has no row" in command(*line, "--apply", report, status=1).stderr


def test_a_line_is_followed_beyond_a_box_that_cuts_it_short():
    line = printed("Paste af62f9ebbdfe5a093a1c41252d6 there", 14, margin=40)
    [quad] = ink.lengthened(line, [regions.polygon((100, 36, line.shape[1] - 150, len(line) - 36))], np.eye(2))
    assert regions.bounds(quad)[[0, 2]] == pytest.approx([38, line.shape[1] - 38], abs=5)


def test_a_box_does_not_grow_into_a_texture(rng):
    page = np.hstack([word := printed("Total due", 20, margin=30)[:, :-28], rng.integers(0, 256, word.shape, np.uint8)])
    [quad] = ink.lengthened(page, [regions.polygon((27, 25, word.shape[1], len(word) - 25))], np.eye(2))
    assert quad[:, 0].max() < word.shape[1] + 20


def test_two_short_lines_in_one_box_are_read_one_by_one():
    page = printed("CVV\n\n338", 18, margin=30)
    box = regions.polygon((20, 20, page.shape[1] - 20, len(page) - 20))
    assert {"CVV", "338"} <= {line.text for line in PageReader().lines(page, [box])}


def test_a_line_that_runs_off_its_coloured_band_is_read(redactor):
    band = printed("Write to callum@example.org before Friday", 20, ink=(235, 30, 0), paper=(0, 150, 0))
    band[:, -70:] = printed("Write to callum@example.org before Friday", 20, ink=(235, 30, 0))[:, -70:]
    line = lines.read_as_it_lies(band, regions.polygon((0, 0, *band.shape[1::-1])), paddle.spell)
    assert "callum@example.org" in line.text


def test_a_leaning_barcode_takes_no_text_with_it():
    bars = np.array(zxingcpp.create_barcode("0123456789012", zxingcpp.BarcodeFormat.Code128).to_image(4))[:140]
    page = np.pad(bars, 200, constant_values=255)
    words = cv2.putText(np.zeros_like(page), "Thank you for your order today", (240, 180), 0, 0.9, 255, 2)
    turn = cv2.getRotationMatrix2D((page.shape[1] / 2, len(page) / 2), 7, 1)
    code, words = (cv2.warpAffine(x, turn, page.shape[::-1]) for x in (255 - page, words))
    erased = regions.draw(barcodes.find(images.to_rgb(255 - (code | words))), page.shape) > 0
    assert erased[code > 128].all()
    assert not erased[words > 128].any()


def test_the_detector_invents_no_text_on_blank_paper(letter):
    page = np.pad(letter[:200], ((0, 1000), (0, 600), (0, 0)), "edge") * np.linspace(0.6, 1, 1200)[:, None, None]
    assert max(map(paddle.thickness, paddle.detect(page.astype(np.uint8)))) < 100


def test_tiny_print_that_is_misread_goes_whole_if_it_holds_a_long_number(redactor):
    page, quad = np.full((60, 300, 3), 255, np.uint8), regions.polygon((20, 20, 280, 31))

    def kinds(text, confidence):
        line = lines.Line(quad, text, np.linspace(0.02, 0.98, len(text)), confidence)
        return [finding.kind for finding in redactor.redact(page, text=[line]).findings]

    assert kinds("Theserver at E622251.40 is down", 0.95) == ["id"]
    assert kinds("Theserver at E622251.40 is down", 1.0) == kinds("Printed in 2O24 on recycled paper", 0.95) == []
