"""Scanning, with the shipped models."""

import json

import cv2
import numpy as np
import pypdfium2 as pdfium
import pytest
from helpers import printed
from hypothesis import given
from hypothesis import strategies as st

from common.io import images, regions
from common.ocr.layout import Layout
from common.ocr.lines import Line
from inkwright import Scanner
from inkwright.scanning import framing
from inkwright.scanning.cleaning import clean

LEFT = ["The harbour opens at six in the", "morning and closes after dark.", "Boats must wait outside the wall"] * 2
RIGHT = [
    "Tickets are sold at the old kiosk",
    "and a season pass costs $ 161.99",
    "which covers every crossing too.",
] * 2


@pytest.fixture(scope="module")
def scanner():
    return Scanner()


def column(rows):
    block = printed("\n".join(rows), 20, paper=(255,) * 3, margin=30)
    return np.pad(block, ((0, 260 - len(block)), (0, 420 - block.shape[1]), (0, 0)), "edge")


@pytest.mark.parametrize("turns", range(4))
def test_a_flat_page_comes_out_upright_and_its_columns_in_order(scanner, turns):
    page = np.pad(np.hstack([column(LEFT), column(RIGHT)]), ((30, 700), (0, 0), (0, 0)), "edge")
    result = scanner.scan(np.rot90(page, turns))
    assert result.text.splitlines() == LEFT + RIGHT
    assert result.image.shape[0] > result.image.shape[1]


@given(st.floats(-3.1, 3.1), st.permutations(range(6)))
def test_a_tables_cells_are_read_row_by_row_at_any_tilt(angle, order):
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    quads = [regions.polygon((200 * x, 40 * y, 200 * x + 120, 40 * y + 20)) @ turn for y in range(3) for x in range(2)]
    rows = Layout(Line(quads[i], str(i), np.full(1, 0.5)) for i in order).rows()
    assert [[cell.text for cell in row] for row in rows] == [["0", "1"], ["2", "3"], ["4", "5"]]


def test_a_narrow_strip_of_desk_is_cut_off(letter):
    photo = cv2.copyMakeBorder(letter, 25, 30, 22, 20, cv2.BORDER_CONSTANT, value=(110, 80, 50))
    page = Scanner(look="original").scan(photo, read=False).image
    assert min(side.min() for side in (page[0], page[-1], page[:, 0], page[:, -1])) > 200


def test_a_picture_without_a_page_comes_back_untouched(scanner, sign):
    assert np.array_equal(scanner.scan(sign, read=False).image, sign)


def test_an_open_book_becomes_two_pages(scanner):
    book = np.pad(np.hstack([column(LEFT), column(RIGHT)]), ((100, 200), (0, 0), (0, 0)), "edge")
    assert framing.spine(book) is None
    book = np.uint8(book * (1 - 0.5 * np.exp(-(((np.arange(840) - 420) / 14) ** 2)))[:, None])
    assert [page.text.splitlines() for page in scanner.scan_pages(book)] == [LEFT, RIGHT]


def test_cleaning_removes_a_shadow_and_keeps_a_stamp_and_a_picture(letter, sign):
    page = letter.copy()
    page[1050:1250, 600:900] = images.resized(sign, (200, 300))
    cv2.circle(page, (300, 1150), 70, (200, 30, 30), 12)
    light = cv2.GaussianBlur(np.where(np.indices(page.shape[:2]).sum(0) > 900, 0.9, 0.5), (0, 0), 8)
    cleaned = clean(np.uint8(page * light[..., None] * (1, 0.95, 0.85)), "colour").astype(int)
    assert np.percentile(cleaned[cv2.erode(page.min(2), np.ones((9, 9), np.uint8)) == 255], 1) > 245
    assert np.abs(cleaned[1150, 370] - (200, 30, 30)).max() < 35
    assert np.abs(cleaned - page)[1055:1245, 605:895].mean() < 20


def test_the_command_joins_photos_in_order_at_one_size_and_says_what_to_retake(tmp_path, command, examples, letter):
    images.save(tmp_path / "in/p10.png", cv2.GaussianBlur(letter[:1350], (0, 0), 7))
    images.save(tmp_path / "in/p2.jpg", images.pages(examples / "letter_photo.jpg"))
    (tmp_path / "in/p3.jpg").write_bytes(b"broken")
    options = "--json", "--look", "bw", "--paper", "a4"
    done = command("inkwright", "scan", tmp_path / "in", "-o", tmp_path / "all.pdf", *options, status=1)
    assert "p10.png: page 1: retake: blurry" in done.stderr
    assert "p3.jpg" in done.stderr
    assert [json.loads(row)["retake"] for row in done.stdout.splitlines()] == [False, True]
    pages = list(pdfium.PdfDocument(tmp_path / "all.pdf"))
    assert [page.get_size() for page in pages] == [pytest.approx((595.3, 841.9), abs=0.5)] * 2
    first, second = (page.get_textpage().get_text_bounded() for page in pages)
    assert "oak bookcases" in first
    assert first.count("Okafor") == 1
    assert "bookcases" not in second
    assert (tmp_path / "all.pdf").stat().st_size < 100_000


def test_a_scan_can_be_redacted(redactor, examples):
    text = Scanner(redactor).scan(examples / "letter_photo.jpg").text
    assert "bookcases" in text
    assert not any(secret in text for secret in ("@", "7946", "Okafor"))
