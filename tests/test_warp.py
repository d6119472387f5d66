import cv2
import numpy as np
import tensorflow as tf
from helpers import close
from hypothesis import given
from hypothesis import strategies as st

from common import warp
from common.synth import bending


def test_sampling_agrees_with_opencv_at_sizes_unknown_when_traced(rng):
    traced = tf.function(warp.sample, input_signature=[tf.TensorSpec((None, None, None, n)) for n in (3, 2)])
    image, points = rng.random((2, 7, 9, 3), np.float32), rng.uniform(-2, 11, (2, 5, 4, 2)).astype(np.float32)
    wanted = [
        cv2.remap(a, b, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        for a, b in zip(image, points, strict=True)
    ]
    close(traced(image, points), wanted)


def test_sampling_agrees_with_tensorflow_addons(addons):
    close(warp.sample(addons["image"], addons["points"]), addons["samples"])


def test_the_gradient_of_a_sample_is_the_slope():
    ramp, point = (warp.identity(4, 4) @ np.float32([[2], [5]]))[None], tf.Variable([[[1.3, 2.6]]])
    with tf.GradientTape() as tape:
        value = warp.sample(ramp, point)
    close(tape.gradient(value, point), [[[2, 5]]])


def test_the_corner_grid_changes_nothing(rng):
    image = rng.integers(0, 256, (1300, 900, 3), np.uint8)  # more than one band
    assert (warp.remap(image, warp.identity(2, 2, (899, 1299)), image.shape) == image).all()


@given(st.integers(0, 10_000))
def test_points_come_back_through_a_bent_page(seed):
    rng = np.random.default_rng(seed)
    grid, points = bending.bent(rng, 0.7).grid * 1000, rng.uniform(0, 63, (50, 2))
    assert np.abs(warp.to_page(grid, warp.to_photo(grid, points)) - points).max() < 0.01


def test_the_forward_map_inverts_the_backward_map():
    forward = warp.forward_map(warp.identity(10, 20)[::-1] * 2 + (5, 3), (30, 50))
    close(forward[7, 9], [2, 7], 1e-3)
    assert np.isnan(forward[0, 0]).all()
