"""Erasing with no mask: all text goes, and nothing else."""

import cv2
import numpy as np
import pytest
import skimage.data
from helpers import printed
from hypothesis import given
from hypothesis import strategies as st

from common.io import images, regions
from common.ocr import paddle
from common.synth.text import bend
from textremoval.evaluate import changed
from textremoval.inference import detection


def test_a_camera_sized_sign_loses_its_text_and_keeps_its_wall(remover, sign):
    large = cv2.resize(sign, (4032, 2688), interpolation=cv2.INTER_CUBIC)
    result = remover.erase(large).image
    assert paddle.read_text(images.shrink(result, 900)) == ""
    lettered = [np.multiply(box, 4.48) for box in ((165, 105, 735, 410), (205, 480, 695, 562))]
    assert not changed(result, large)[regions.mask_of(lettered, large.shape) == 0].any()


@pytest.mark.parametrize(("name", "side"), [("chelsea", 1600), ("coffee", 600), ("camera", 900), ("brick", 700)])
def test_a_photo_without_text_is_left_as_it_is(remover, name, side):
    photo = images.to_rgb(getattr(skimage.data, name)())
    photo = cv2.resize(photo, None, fx=side / photo.shape[1], fy=side / photo.shape[1])
    assert (remover.erase(photo).image == photo).all()


def test_every_line_of_a_curled_page_goes(remover, examples):
    photo = images.load(examples / "letter_photo.jpg")
    page = np.s_[190:1130, 310:930]

    def ink(picture):
        return np.mean(cv2.morphologyEx(picture[page][..., 1], cv2.MORPH_BLACKHAT, np.ones((9, 9))) > 30)

    assert ink(remover.erase(photo).image) < 0.002 * ink(photo)


@pytest.mark.parametrize("words", ["שלום עולם יפה", "ქართული ენა", "Հայերեն լեզու", "7"])
def test_scripts_that_the_reader_lacks_go_and_so_does_a_lone_digit(remover, words):
    picture = printed(words, 44, margin=70)
    assert np.abs(remover.erase(picture).image - picture[0, 0].astype(int)).max() < 12


def test_an_arch_of_letters_spares_what_stands_under_it(remover):
    ink = bend(printed("HARBOUR STREET BAKERY", 44, (255,) * 3, (0,) * 3, face="DejaVuSans-Bold"), 1.7)
    picture = 230 - cv2.copyMakeBorder(ink, 40, 90, 40, 40, cv2.BORDER_CONSTANT, value=0) // 3 * 2
    ground = np.full_like(picture, 230)
    for canvas in (picture, ground):
        cv2.circle(canvas, (canvas.shape[1] // 2, 190), 30, (200, 40, 40), -1)
    result = remover.erase(picture)
    assert changed(result.image, ground).mean() < 0.001
    assert not result.mask[190, picture.shape[1] // 2]


@pytest.mark.parametrize("loose", [False, True])
def test_a_button_stays_when_its_words_go(remover, loose):
    words = printed("Buy now", 30, (255,) * 3, (200, 30, 30), 0, "DejaVuSans-Bold")
    ground = np.full((160, 300, 3), 255, np.uint8)
    cv2.line(ground, (90, 80), (210, 80), (200, 30, 30), 52)
    picture = ground.copy()
    picture[66 : 66 + len(words), 80 : 80 + words.shape[1]] = words
    assert changed(remover.erase(picture, regions=[(52, 44, 248, 116)] if loose else None).image, ground).mean() < 0.003


def test_small_print_beside_a_headline_is_erased_at_its_own_scale(remover):
    large, small = printed("SALE", 200, margin=30, face="DejaVuSans-Bold"), printed("ends on Monday, 12 May", 14)
    picture = np.vstack([large[:-24], np.full((60, large.shape[1], 3), large[0, 0])])
    picture[-60:, 30:][: len(small), : small.shape[1]] = small
    boxes = (20, 20, large.shape[1] - 20, len(large) - 22), (30, len(large) - 24, 230, len(large) + 6)
    assert np.abs(remover.erase(picture, regions=boxes).image - large[0, 0].astype(int)).max() < 12


@given(st.integers(40, 300), st.integers(6, 30), st.floats(-85, 85))
def test_a_straight_core_is_measured_and_grown_at_any_angle(length, width, angle):
    length += 3 * width
    corners = cv2.boxPoints(((300, 300), (length, width), angle))
    [(core, mean, _)] = detection._cores(regions.draw([corners], (600, 600)) / np.float32(255))
    reach, thickness, long = detection._measured(core)
    wanted = 1.6 * length * width / (2 * (length + width))
    assert mean == 1
    assert abs(reach - wanted) < 3.5
    assert abs(long - (length + 2 * wanted)) < 8 + 0.04 * length
    top_left, top_right, _, bottom_left = detection.Candidate(core, core, thickness, long, 1, 1).quad()
    assert abs(np.degrees(np.arctan2(*(top_right - top_left)[::-1])) - angle) < 3
    assert bottom_left[1] > top_left[1]
