"""The ground's rules, pattern and grain go on through what is erased."""

import cv2
import numpy as np
import pytest
import skimage.data
from helpers import printed
from hypothesis import given, settings
from hypothesis import strategies as st

from common import arrays, tensors
from common.io import images
from common.metrics.fidelity import psnr

Y, X = np.mgrid[:200, :420]


def lettered(ground, size=48):
    """The picture, its box, and where the letters hide the ground."""
    ink = printed("Summer 24", size, (255,) * 3, (0,) * 3, 0, "DejaVuSans-Bold")[..., :1] / 255
    coverage = np.zeros((*ground.shape[:2], 1))
    coverage[80 : 80 + len(ink), 60 : 60 + ink.shape[1]] = ink
    picture = (ground + coverage * (np.array([200, 20, 20]) - ground) + 0.5).astype(np.uint8)
    return picture, (56, 76, 64 + ink.shape[1], 84 + len(ink)), coverage[..., 0] > 0.9


def fine(picture):
    grey = picture[..., 1].astype(np.float32)
    return grey - cv2.GaussianBlur(grey, (0, 0), 2)


@pytest.mark.parametrize(
    "marks",
    [
        (Y % 24 < 3) | ((X + Y // 24 * 24) % 48 < 3),
        (Y % 33 == 0) | (X % 130 == 0),
        (X % 5 < 2) & (Y % 5 < 2),
        (X + Y) % 11 < 2,
    ],
    ids=["brick", "table", "screentone", "hatching"],
)
def test_a_pattern_goes_on_in_phase(remover, marks):
    ground = images.to_rgb(np.where(marks, 150, 225).astype(np.uint8))
    picture, box, hidden = lettered(ground)
    result = remover.erase(picture, regions=[box]).image
    assert np.corrcoef(fine(result)[hidden], fine(ground)[hidden])[0, 1] > 0.8


@pytest.mark.parametrize("kind", ["film", "gravel"])
def test_grain_goes_on_about_as_strong(remover, rng, kind):
    grey = skimage.data.gravel()[:200, :420] if kind == "gravel" else rng.normal(130, 4, Y.shape).astype(np.uint8)
    picture, box, hidden = lettered(images.to_rgb(grey))
    result = remover.erase(picture, regions=[box]).image
    assert 0.6 < fine(result)[hidden].std() / fine(images.to_rgb(grey))[hidden].std() < 1.3


def test_a_tables_other_rows_are_not_copied_into_the_erased_one(remover):
    ground = images.to_rgb(np.where((Y % 30 == 0) | (X % 105 == 0), 90, 255).astype(np.uint8))
    picture, figure = ground.copy(), printed("100.00", 20, paper=(255,) * 3, margin=0)
    for y, x in np.ndindex(6, 4):
        picture[8 + 30 * y :, 10 + 105 * x :][: len(figure), : figure.shape[1]] = figure
    result = remover.erase(picture, regions=[(100, 56, 320, 95)]).image
    assert psnr(result[56:95, 100:320], ground[56:95, 100:320]) > 36


@settings(max_examples=6)
@given(st.integers(0, 99), st.integers(1, 3))
def test_the_served_operations_are_the_predictors(seed, factor):
    rng = np.random.default_rng(seed)
    picture, plane = rng.integers(0, 256, (18, 24, 3), np.uint8), rng.random((18, 24), np.float32)
    corners, start, stop = np.int32([[0, 1], [7, 9]]), np.int32([5, 6]), np.int32([30, 26])
    mask = cv2.rectangle(np.zeros((18, 24), np.uint8), (2, 3), (20, 5 + 3 * factor), 255, -1)
    calls = {
        "box_blur": (picture, factor),
        "dilate": (plane, factor),
        "erode": (mask, factor),
        "reduce": (picture, factor),
        "enlarge": (picture, factor),
        "repeat": (plane, factor),
        "inscribed_side": (mask,),
        "mirror_crop": (picture, start, stop),
        "place": (plane, start, stop + 9),
        "blend": (picture, picture[::-1].copy(), plane),
        "add": (picture, 80 * plane - 40),
        "displace": (picture, rng.integers(-9, 9, (6, 7, 2)).astype(np.float32), start),
        "blocks": (picture, corners, 4),
        "with_blocks": (plane, corners, rng.random((2, 4, 4, 1), np.float32)),
        "match": (rng.random((2, 9, 9, 2), np.float32), rng.random((2, 4, 4, 2), np.float32)),
    }
    for name, arguments in calls.items():
        wanted = np.asarray(getattr(arrays, name)(*arguments))
        found = getattr(tensors, name)(*(tensors.asarray(x) if isinstance(x, np.ndarray) else x for x in arguments))
        tolerance = 1 if wanted.dtype == np.uint8 else 1e-4
        np.testing.assert_allclose(np.float64(found), wanted, atol=tolerance, err_msg=name)
    for xp in (arrays, tensors):
        [sums] = xp.correlate([xp.asarray(plane), xp.asarray(plane**2)], [(0, 1)], 4)
        assert float(sums[4 + 3, 4 - 2]) == pytest.approx(np.sum(plane[:-3, 2:] * plane[3:, :-2] ** 2), 1e-4)
