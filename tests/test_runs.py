"""Regions as runs in TensorFlow, and PP-OCR's networks there, against OpenCV and ONNX Runtime."""

import cv2
import numpy as np
import pytest
import tensorflow as tf
from helpers import printed

from common import runs
from common.io import regions
from common.ocr import paddle, served


@pytest.mark.parametrize("share", [0, 0.4, 1])
def test_components_are_those_of_opencv_and_draw_the_mask_again(rng, share):
    mask = rng.random((61, 150)) < share
    found, (count, wanted) = runs.components(mask), cv2.connectedComponents(mask.view(np.uint8))
    points, labels = (x.numpy() for x in runs.pixels(found))
    assert len(set(zip(labels, wanted[*points.T], strict=True))) == len(set(labels)) == count - 1
    assert (runs.draw(found, [3, 70], [50, 150]).numpy() == 255 * mask[3:50, 70:]).all()


def test_polygons_that_overlap_or_are_hollow_cover_what_opencv_fills():
    arch = [(10, 80), (10, 10), (90, 10), (90, 80), (70, 80), (70, 30), (30, 30), (30, 80)]
    slanted = [(60, 60), (90, 50), (120, 40), (125, 50), (130, 60), (100, 70), (70, 80), (65, 70)]
    polygons = np.float32([arch, slanted])
    found = runs.draw(runs.of_polygons(polygons[..., ::-1]), [0, 0], [100, 140]).numpy()
    wanted = regions.draw(polygons, (100, 140))
    assert (found != wanted).sum() < 0.04 * (wanted > 0).sum()
    assert not found[40:, 35:55].any()


def test_the_detector_and_the_reader_answer_as_in_onnx_runtime():
    line, reader = printed("Quay 7, left"), served.Reader()
    page = np.tile(np.pad(line, ((0, 0), (40, 40), (0, 0)), "edge"), (1, 3, 1))  # of two tiles
    assert np.abs(served.Detector().likelihood(tf.constant(page)) - paddle.likelihood(page, True)).max() < 0.01
    (classes, confidence), wanted = reader.spell(tf.constant(line)), paddle.spell(line)
    assert "".join(reader.alphabet[i] for i in classes) == wanted.text
    assert float(confidence) == pytest.approx(wanted.confidence, abs=0.01)
