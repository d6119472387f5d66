"""The paper's equations against NumPy."""

from dataclasses import replace

import keras
import numpy as np
import tensorflow as tf
from helpers import close, convolve, depthwise, randomized, sigmoid

from common.layers import InvertedResidual
from common.synth.assets import Assets
from textremoval import losses, model
from textremoval.config import RECIPES
from textremoval.data import Scenes
from textremoval.inference import planes


def test_inverted_residual(rng):
    x = rng.normal(0, 4, (6, 6, 3)).astype(np.float32)
    for stride in (1, 2):
        (block := InvertedResidual(3, stride, 2))(x[None])
        expand, b0, deep, b1, project, b2 = randomized(block, rng, 1).get_weights()
        y = np.clip(depthwise(np.clip(convolve(x, expand) + b0, 0, 6), deep, stride) + b1, 0, 6)
        close(block(x[None])[0], convolve(y, project) + b2 + (x if stride == 1 else 0))


def test_conv_gru(rng):
    x, state = rng.normal(size=(2, 5, 5, 2)).astype(np.float32)
    (cell := model.ConvGRU(2))(x[None])
    wu, bu, wr, br, w, b = randomized(cell, rng).get_weights()
    for given, h in ((state[None], state), (None, 0 * state)):
        u = sigmoid(convolve(x, wu[:, :, :2]) + convolve(h, wu[:, :, 2:]) + bu)
        r = sigmoid(convolve(x, wr[:, :, :2]) + convolve(h, wr[:, :, 2:]) + br)
        close(cell(x[None], given)[0], (1 - u) * h + u * np.tanh(convolve(x + r * h, w) + b))


def test_the_generator_has_the_papers_shape():
    network = model.Network(RECIPES["paper"].network)
    output = network(np.zeros((1, 16, 32, 3), np.float32), np.ones((1, 16, 32, 1), np.float32))
    assert [mask.shape for mask in output["masks"]] == [(1, 16, 32, 1)] * 5
    assert output["image"].shape == (1, 16, 32, 3)

    def widths(stage):
        return [layer.width for layer in stage.layers if isinstance(layer, InvertedResidual)]

    assert widths(network.features) == [32] * 5
    assert widths(network.eraser) == [16, 16, 32, 32, 64, 64, 128, 128, 128, 128, 128, 128, 64, 32, 16]
    assert not network.non_trainable_weights  # as batch norm would have
    assert model.critic(RECIPES["paper"].critic_widths).compute_output_shape((1, 256, 256, 5)) == (1, 4, 4, 256)


def test_losses(rng):
    output, truth = rng.random((2, 2, 4, 4, 3), np.float32)
    *masks, strokes = rng.random((4, 2, 4, 4, 1), np.float32)
    norms = [np.mean([np.linalg.norm(one) / 4 for one in mask - strokes]) for mask in masks]
    close(losses.mask_loss(masks, strokes), 0.49 * norms[0] + 0.7 * norms[1] + norms[2])
    error = output - truth
    close(
        losses.text_loss(output, truth, strokes),
        10 * np.abs(strokes * error).mean() + np.abs((1 - strokes) * error).mean(),
    )
    close(
        losses.luma_loss(output, truth),
        np.abs(0.299 * error[..., 0] + 0.587 * error[..., 1] + 0.114 * error[..., 2]).mean(),
    )
    close(losses.tint_loss(output, truth), np.log1p(np.mean((255 * error / 3) ** 2, -1)).mean())
    real, fake = np.float32([2, 0.5]), np.float32([-3, 0.5])
    close(losses.critic_loss(real, fake), 0.25 + 0.75)
    close(losses.adversarial_loss(fake), 1.25)


def test_covering_costs_only_where_the_paint_shows_and_trusting_only_where_a_stain_does():
    truth, on = np.full((1, 1, 1, 3), 0.5, np.float32), np.full((1, 1, 1, 1), 2, np.float32)
    off_colour, wrong, right = truth + np.float32([0, 0.1, 0]), np.log1p(np.exp(2)), np.log1p(np.exp(-2))
    close(losses.cover_loss(on, truth, truth, truth), 0)
    close(losses.cover_loss(on, off_colour, truth, truth), wrong)
    close(losses.cover_loss(-on, off_colour, off_colour, truth), 3 * wrong)
    close(losses.trust_loss([on], truth, truth, np.ones_like(on), truth), 0.5 * right)
    close(losses.trust_loss([on], truth, truth, np.ones_like(on), 0 * truth), 1.5 * right)
    close(losses.trust_loss([on, -on], off_colour, truth, np.ones_like(on), truth), 1.5 * (wrong + right))


def test_no_gradient_reaches_the_strokes_through_the_weights_of_lt():
    strokes = tf.Variable(tf.ones((1, 2, 2, 1)))
    with tf.GradientTape() as tape:
        loss = losses.text_loss(tf.ones((1, 2, 2, 3)), tf.zeros((1, 2, 2, 3)), strokes)
    assert tape.gradient(loss, strokes) is None


def test_each_adversarial_loss_trains_its_own_network():
    objective = losses.TextRemovalObjective(replace(RECIPES["smoke"], adversarial_weight=1.0))
    batch = Scenes(Assets(), 32, (8, 20)).batch(0, 0, 2)
    with tf.GradientTape(persistent=True) as tape:
        terms = objective(batch, training=True)

    def reached(term, network):
        gradients = tape.gradient(terms[term], network.trainable_weights)
        return any(gradient is not None and np.any(gradient) for gradient in gradients)

    assert [reached("adversarial", n) for n in (objective.network, objective.critic)] == [True, False]
    assert [reached("critic", n) for n in (objective.network, objective.critic)] == [False, True]


def test_spectral_norm_agrees_with_tensorflow_addons(addons):
    (layer := model.SpectralConv(3)).build((1, 8, 8, 1))
    layer.set_weights([addons["kernel"], np.zeros(3), addons["u"]])
    close(layer.normalized_kernel(), addons["normalized"])
    close(layer.u, addons["u"])
    layer.normalized_kernel(training=True)
    close(layer.u, addons["next_u"])
    close(layer.kernel, addons["kernel"])


def test_spectral_norm_and_its_gradient_agree_with_the_svd(rng):
    x = rng.normal(size=(6, 6, 2)).astype(np.float32)
    (layer := model.SpectralConv(3))(x[None])
    kernel, bias, _ = randomized(layer, rng).get_weights()
    left, values, right = np.linalg.svd(kernel.reshape(-1, 3), full_matrices=False)
    layer.u.assign(right[:1])
    close(layer(x[None])[0], convolve(x, kernel / values[0], 2) + bias)
    upstream = rng.normal(size=kernel.shape).astype(np.float32)
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(layer.normalized_kernel() * upstream)
    through_sigma = (upstream * kernel).sum() / values[0] ** 2 * np.outer(left[:, 0], right[0]).reshape(kernel.shape)
    close(tape.gradient(loss, layer.kernel), upstream / values[0] - through_sigma)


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
    fill = np.asarray(planes.by_surface(image, trust, [left[..., ::2, ::2], 1 - left[..., ::2, ::2]]))
    away = np.r_[:23, 25:39, 41:64]  # enlarging the fill blends the pixel on each side of an edge
    np.testing.assert_allclose(fill[..., away], clean[..., away], atol=1e-4)
    assert np.abs(planes.push_pull(image, trust) - clean)[..., away].max() > 0.1


def test_a_kernel_of_one_repeats_each_value(rng):
    x = rng.normal(size=(1, 3, 5, 4)).astype(np.float32)
    (layer := model.Conv2DTranspose(6, 1, 2, "same", activation="relu6"))(x)
    kernel, bias = randomized(layer, rng).get_weights()
    close(layer(x), np.clip(x @ kernel[0, 0].T + bias, 0, 6).repeat(2, 1).repeat(2, 2))


def test_the_transposed_convolution_is_kerass(rng):
    x = rng.normal(size=(2, 3, 5, 4)).astype(np.float32)
    ours, theirs = (
        kind(6, 2, 2, "same", activation="relu6") for kind in (model.Conv2DTranspose, keras.layers.Conv2DTranspose)
    )
    ours(x), theirs(x)
    theirs.set_weights(randomized(ours, rng).get_weights())
    close(ours(x), np.asarray(theirs(x)))
