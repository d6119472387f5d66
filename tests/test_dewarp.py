"""The shipped dewarper, through Python and the command."""

import json

import cv2
import numpy as np
import pytest

from common.io import images
from common.metrics.geometry import ms_ssim
from common.metrics.text import character_accuracy
from common.ocr import paddle
from dewarp import Dewarper
from examples.make import LETTER


@pytest.fixture(scope="module")
def dewarper():
    return Dewarper()


@pytest.fixture
def photo(examples):
    return images.load(examples / "letter_photo.jpg")


def on_a_desk(page):
    corners = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]]) * np.float32(page.shape[1::-1])
    view = cv2.getPerspectiveTransform(corners, np.float32([[210, 150], [1090, 190], [1200, 1500], [110, 1470]]))
    return cv2.warpPerspective(page, view, (1300, 1650), borderValue=(110, 80, 50)), view


def test_the_papers_own_network_finds_a_sheets_corners(letter):
    photo, view = on_a_desk(letter)
    corners = cv2.perspectiveTransform(np.float32([[[0, 0], [999, 0], [0, 1399], [999, 1399]]]), view)[0]
    found = Dewarper("shipped/paper").flatten(photo).grid[[0, -1]][:, [0, -1]].reshape(4, 2)
    assert np.abs(found - corners).mean() < 30  # px; the photo's own corners are 150 away


def test_a_bent_page_comes_out_flat_and_readable(dewarper, photo, letter):
    result = dewarper.flatten(photo)
    assert result.changed
    assert ms_ssim(result.image, letter) > ms_ssim(photo, letter) + 0.1
    assert character_accuracy(paddle.read_text(result.image), " ".join(LETTER.split())) > 0.95
    assert result.image.shape[1] / result.image.shape[0] == pytest.approx(1000 / 1400, rel=0.1)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_the_page_comes_out_upright(dewarper, letter, turns):
    [result] = dewarper.flatten_many([np.rot90(on_a_desk(letter)[0], turns)])
    rows, columns = np.nonzero(
        cv2.resize(result.image, (1000, 1400), interpolation=cv2.INTER_AREA)[60:-60, 60:-60, 2] < 128
    )
    ink = np.nonzero(letter[60:-60, 60:-60, 2] < 128)
    assert result.image.shape[0] > result.image.shape[1]
    assert np.abs([rows.mean() - ink[0].mean(), columns.mean() - ink[1].mean()]).max() < 25


def test_a_flat_page_is_untouched(dewarper, letter):
    result = dewarper.flatten(letter[..., 0])
    assert not result.changed
    assert (result.image == letter[..., 0]).all()
    assert result.backward_map[5, 9].tolist() == [9, 5]


def test_print_at_the_very_edge_is_kept(dewarper, letter):
    x, y, width, height = cv2.boundingRect(255 - letter[..., 0])
    page = cv2.resize(letter[y - 2 : y + height + 2, x - 2 : x + width + 2], (1000, 1400))
    assert (
        character_accuracy(paddle.read_text(dewarper.flatten(on_a_desk(page)[0]).image), " ".join(LETTER.split()))
        > 0.98
    )


def test_points_map_both_ways(dewarper, letter):
    photo, view = on_a_desk(letter)
    result, box = dewarper.flatten(photo), np.float32([[100, 400], [800, 400], [800, 900], [100, 900]])
    in_photo = cv2.perspectiveTransform(box[None], view)[0]
    on_page = result.to_page(in_photo)
    assert np.abs(on_page / result.image.shape[1::-1] - box / (1000, 1400)).max() < 0.025
    assert np.abs(result.to_photo(on_page) - in_photo).max() < 0.1


def test_the_saved_map_makes_the_page(tmp_path, command, examples, photo):
    done = command("dewarp", examples / "letter_photo.jpg", "-o", tmp_path / "a.png", "--save-map", "--json")
    assert json.loads(done.stdout)["changed"]
    again = cv2.remap(photo, np.load(tmp_path / "a.png.npy"), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    assert np.abs(again - images.load(tmp_path / "a.png").astype(int)).max() <= 1


@pytest.mark.parametrize("shape", [(1, 1), (3, 700, 3), (300, 200, 4)])
def test_odd_pictures_keep_their_channels(dewarper, rng, shape):
    assert dewarper.flatten(rng.integers(0, 256, shape, np.uint8)).image.shape[2:] == shape[2:]


def test_evaluate_prints_the_untouched_photo_too(command):
    rows = [
        line.split("|")
        for line in command("dewarp.evaluate", "--limit", 3, "--reader", "none").stdout.splitlines()
        if "|" in line
    ]
    untouched, ours = (float(row[[cell.strip() for cell in rows[0]].index("MS-SSIM")]) for row in rows[2:4])
    assert ours > untouched
