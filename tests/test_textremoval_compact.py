"""Our eraser's layers and losses against NumPy."""

import keras
import numpy as np
from helpers import close, convolve, randomized, sigmoid

from textremoval.compact import layers, losses, planes


def test_the_conv_gru_with_joined_gates(rng):
    x, state = rng.normal(size=(2, 5, 5, 2)).astype(np.float32)
    (cell := layers.ConvGRU(2))(x[None])
    wu, bu, wr, br, w, b = randomized(cell, rng).get_weights()
    for given, h in ((state[None], state), (None, 0 * state)):
        u = sigmoid(convolve(x, wu[:, :, :2]) + convolve(h, wu[:, :, 2:]) + bu)
        r = sigmoid(convolve(x, wr[:, :, :2]) + convolve(h, wr[:, :, 2:]) + br)
        close(cell(x[None], given)[0], (1 - u) * h + u * np.tanh(convolve(x + r * h, w) + b))


def test_the_tint_loss_is_cauchys(rng):
    output, truth = rng.random((2, 2, 4, 4, 3), np.float32)
    close(losses.tint_loss(output, truth), np.log1p(np.mean((255 * (output - truth) / 3) ** 2, -1)).mean())


def test_covering_costs_only_where_the_paint_shows_and_trusting_only_where_a_stain_does():
    truth, on = np.full((1, 1, 1, 3), 0.5, np.float32), np.full((1, 1, 1, 1), 2, np.float32)
    off_colour, wrong, right = truth + np.float32([0, 0.1, 0]), np.log1p(np.exp(2)), np.log1p(np.exp(-2))
    close(losses.cover_loss(on, truth, truth, truth), 0)
    close(losses.cover_loss(on, off_colour, truth, truth), wrong)
    close(losses.cover_loss(-on, off_colour, off_colour, truth), 3 * wrong)
    close(losses.trust_loss([on], truth, truth, np.ones_like(on), truth), 0.5 * right)
    close(losses.trust_loss([on], truth, truth, np.ones_like(on), 0 * truth), 1.5 * right)
    close(losses.trust_loss([on, -on], off_colour, truth, np.ones_like(on), truth), 1.5 * (wrong + right))


def test_the_fill_depends_on_trusted_pixels_alone(rng):
    image, trust = np.full((1, 32, 32, 3), 0.3, np.float32), np.ones((1, 32, 32, 1), np.float32)
    image[:, 8:24, 4:28], trust[:, 8:24, 4:28] = rng.random((16, 24, 3)), 0
    close(planes.push_pull(planes.planar(image), planes.planar(trust)), 0.3)


def test_no_colour_crosses_between_surfaces(rng):
    left = np.zeros((2, 1, 32, 64), np.float32)
    left[0, ..., :24] = left[1, ..., :40] = 1
    clean = np.where(left, *rng.random((2, 2, 3, 1, 1), np.float32))
    image, trust = clean.copy(), np.ones_like(left)
    image[:, :, 8:24, 8:56] = trust[:, :, 8:24, 8:56] = 0
    fill = np.asarray(planes.fill_by_surface(image, trust, [left[..., ::2, ::2], 1 - left[..., ::2, ::2]]))
    away = np.r_[:23, 25:39, 41:64]  # enlarging the fill blends the pixel on each side of an edge
    np.testing.assert_allclose(fill[..., away], clean[..., away], atol=1e-4)
    assert np.abs(planes.push_pull(image, trust) - clean)[..., away].max() > 0.1


def test_a_kernel_of_one_repeats_each_value(rng):
    x = rng.normal(size=(1, 3, 5, 4)).astype(np.float32)
    (layer := layers.Conv2DTranspose(6, 1, 2, "same", activation="relu6"))(x)
    kernel, bias = randomized(layer, rng).get_weights()
    close(layer(x), np.clip(x @ kernel[0, 0].T + bias, 0, 6).repeat(2, 1).repeat(2, 2))


def test_the_transposed_convolution_is_kerass(rng):
    x = rng.normal(size=(2, 3, 5, 4)).astype(np.float32)
    ours, theirs = (
        kind(6, 2, 2, "same", activation="relu6") for kind in (layers.Conv2DTranspose, keras.layers.Conv2DTranspose)
    )
    ours(x), theirs(x)
    theirs.set_weights(randomized(ours, rng).get_weights())
    close(ours(x), np.asarray(theirs(x)))
