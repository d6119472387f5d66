"""The paper's equations against NumPy."""

import numpy as np
import tensorflow as tf
from helpers import close, convolve, depthwise, randomized, sigmoid

from common.layers import InvertedResidual
from textremoval import build_model, dataset, losses, model
from textremoval.config import RECIPES


def test_inverted_residual(rng):
    x = rng.normal(0, 4, (6, 6, 3)).astype(np.float32)
    for stride in (1, 2):
        (block := InvertedResidual(3, 6, stride))(x[None])
        expand, b0, deep, b1, project, b2 = randomized(block, rng, 1).get_weights()
        y = np.clip(depthwise(np.clip(convolve(x, expand) + b0, 0, 6), deep, stride) + b1, 0, 6)
        close(block(x[None])[0], convolve(y, project) + b2 + (x if stride == 1 else 0))


def test_conv_gru(rng):
    x, state = rng.normal(size=(2, 5, 5, 2)).astype(np.float32)
    (cell := model.ConvGRU(2, "plain"))(x[None])
    w_xu, b_xu, w_hu, b_hu, w_xr, b_xr, w_hr, b_hr, w, b = randomized(cell, rng).get_weights()
    for given, h in ((state[None], state), (None, 0 * state)):
        u = sigmoid(convolve(x, w_xu) + convolve(h, w_hu) + b_xu + b_hu)
        r = sigmoid(convolve(x, w_xr) + convolve(h, w_hr) + b_xr + b_hr)
        close(cell(x[None], given)[0], (1 - u) * h + u * np.tanh(convolve(x + r * h, w) + b))


def test_the_generator_has_the_papers_shape():
    network = build_model("paper")
    output = network({"image": np.zeros((1, 16, 32, 3)), "region": np.ones((1, 16, 32, 1))})
    assert (output["masks"].shape, output["image"].shape) == ((1, 16, 32, 5), (1, 16, 32, 3))
    widths = [layer.width for layer in network.layers if isinstance(layer, InvertedResidual)]
    assert widths == [32] * 5 + [16, 16, 32, 32, 64, 64, 128, 128, 128, 128, 128, 128, 64, 32, 16]
    assert not network.non_trainable_weights  # as batch norm would have
    critic = model.discriminator(RECIPES["paper"].network.critic_widths)
    assert critic.compute_output_shape((1, 256, 256, 5)) == (1, 4, 4, 256)


def test_losses(rng):
    output, truth = rng.random((2, 2, 4, 4, 3), np.float32)
    *masks, strokes = rng.random((4, 2, 4, 4, 1), np.float32)
    norms = [np.mean([np.linalg.norm(one) / 4 for one in mask - strokes]) for mask in masks]
    close(losses.mask_loss(masks, strokes), 0.49 * norms[0] + 0.7 * norms[1] + norms[2])
    error = output - truth
    close(
        losses.text_loss(output, truth, strokes),
        [np.abs(strokes * error).mean(), np.abs((1 - strokes) * error).mean()],
    )
    close(
        losses.luma_loss(output, truth),
        np.abs(0.299 * error[..., 0] + 0.587 * error[..., 1] + 0.114 * error[..., 2]).mean(),
    )
    assert [RECIPES["paper"].loss_weights[name] for name in ("mask", "text", "background", "luma")] == [1, 10, 1, 1]
    real, fake = np.float32([2, 0.5]), np.float32([-3, 0.5])
    close(losses.critic_loss(real, fake), 0.25 + 0.75)
    close(losses.adversarial_loss(fake), 1.25)


def test_no_gradient_reaches_the_strokes_through_the_weights_of_lt():
    strokes = tf.Variable(tf.ones((1, 2, 2, 1)))
    with tf.GradientTape() as tape:
        loss = losses.text_loss(tf.ones((1, 2, 2, 3)), tf.zeros((1, 2, 2, 3)), strokes)
    assert tape.gradient(loss, strokes) is None


def test_each_adversarial_loss_trains_its_own_network():
    network, (inputs, targets) = build_model("smoke"), dataset("smoke")[0]
    generator = network.trainable_weights
    network.compile()
    with tf.GradientTape(persistent=True) as tape:
        terms = network.loss_terms(inputs, targets, network(inputs), training=True)

    def reached(term, weights):
        return any(gradient is not None and np.any(gradient) for gradient in tape.gradient(terms[term], weights))

    assert [reached("adversarial", x) for x in (generator, network.critic.trainable_weights)] == [True, False]
    assert [reached("critic", x) for x in (generator, network.critic.trainable_weights)] == [False, True]
    assert len(network.trainable_weights) == len(generator) + len(network.critic.trainable_weights)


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
