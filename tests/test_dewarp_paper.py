"""ForCenNet's equations against NumPy, and its readers."""

import json

import cv2
import h5py
import numpy as np
import pytest
import tensorflow as tf
from helpers import close, dense, layer_norm, printed, randomized, softmax

from common import warp
from common.io import images
from common.synth.assets import Assets
from dewarp import build_model, datasets, extract, losses, model
from dewarp.compact.config import MARGIN
from dewarp.config import RECIPES
from dewarp.data import Photos
from dewarp.inference import geometry, line_slopes


@pytest.mark.parametrize("radius", [20, 100, 400])
def test_a_circles_curvature_is_one_over_its_radius(radius):
    angles = np.arange(12, dtype=np.float32) * 4 / radius
    circle = radius * np.stack([np.cos(angles), np.sin(angles)], -1)
    close(losses.curvature(circle, np.ones(12, np.float32))[2:-2] * radius, 1, 0.02)


def test_curvature_is_taken_within_each_line(rng):
    points, valid = rng.normal(0, 9, (9, 2)).astype(np.float32), np.float32([0, 1, 1, 1, 1, 1, 1, 0, 0])
    first = np.gradient(points[1:7], axis=0)
    (dx, dy), (ddx, ddy) = first.T, np.gradient(first, axis=0).T
    close(losses.curvature(points, valid)[1:7], np.abs(dx * ddy - dy * ddx) / ((dx**2 + dy**2) ** 1.5 + 1e-4))
    close(losses.curvature(np.outer(np.arange(9), [4, 1]).astype(np.float32), valid), 0)


def test_curvatures_gradient_straightens_a_bent_map():
    truth = warp.identity(16, 16, (60, 60))[None]
    bent = tf.Variable(truth + np.sin(truth[..., :1] / 9) * np.float32([0, 3]))
    points, valid = warp.identity(3, 16, (1, 1))[None], np.ones((1, 3, 16), np.float32)
    with tf.GradientTape() as tape:
        before = losses.curvature_loss(bent, truth, points, valid)
    bent.assign_sub(tf.convert_to_tensor(tape.gradient(before, bent)) * 5)
    assert 0 < losses.curvature_loss(bent, truth, points, valid) < before
    assert losses.curvature_loss(truth, bent.numpy(), points, valid) > 0  # too straight is wrong too


def test_mask_guided_attention(rng):
    x, mask = rng.normal(size=(1, 2, 2, 4)).astype(np.float32), rng.random((1, 16, 16, 1), np.float32)
    (layer := model.Attention(4, 1, sigma=0.5))(x, foreground=mask)
    y = layer_norm(x.reshape(4, 4), randomized(layer, rng).norm)
    m = np.array([mask[0, i : i + 8, j : j + 8].ravel() for i in (0, 8) for j in (0, 8)])
    weights = softmax((dense(y, layer.query) @ dense(y, layer.key).T + 0.5 * m @ m.T) / 4**0.5)
    wanted = x + dense(weights @ dense(y, layer.value), layer.merge).reshape(x.shape)
    close(layer(x, foreground=mask), wanted)


def test_convex_upsampling(rng):
    coarse, logits = rng.normal(size=(3, 3, 2)).astype(np.float32), rng.normal(size=(3, 3, 2, 2, 9)).astype(np.float32)
    tent = np.array([[0.25, 0.75, 0.01], [0.01, 0.75, 0.25]])  # logits of zero interpolate linearly
    weights = softmax(logits / 4 + np.log(tent[:, None, :, None] * tent[None, :, None, :]).reshape(2, 2, 9))
    padded = np.pad(coarse, ((1, 1), (1, 1), (0, 0)), "edge")
    wanted = [
        [weights[y // 2, x // 2, y % 2, x % 2] @ padded[y // 2 :, x // 2 :][:3, :3].reshape(9, 2) for x in range(6)]
        for y in range(6)
    ]
    close(model.ConvexUpsampling(2)(coarse[None], logits.reshape(1, 3, 3, 36))[0], wanted)


def test_the_papers_network_starts_from_the_identity(rng):
    network = build_model("paper")
    output = network(255 * rng.random((1, 288, 288, 3), np.float32))
    assert [network.get_layer(f"E{i}").output.shape[1:] for i in (1, 2, 3)] == [(n, n, 256) for n in (36, 18, 9)]
    assert output["mask"].shape == (1, 288, 288, 1)
    close(output["map"][0], warp.identity(288, 288, (1, 1)))


def test_a_pass_that_finds_nothing_to_correct_keeps_the_map(rng):
    unit = warp.identity(8, 8, (1, 1))[None]
    previous = unit + rng.normal(0, 0.01, unit.shape).astype(np.float32)
    close(geometry.compose(previous, MARGIN + (1 - 2 * MARGIN) * unit, 1.0), previous)


def test_a_tilted_sheet_gets_its_own_proportions():
    sheet = np.dstack([(warp.identity(9, 9, (1, 1)) - 0.5) * (210, 297), np.zeros((9, 9))])
    seen = sheet @ cv2.Rodrigues(np.array([0.7, 0.3, 0.2]))[0].T + (0, 0, 500)
    grid = (seen[..., :2] / seen[..., 2:] * 2200 / (1500, 2000) + 0.5).astype(np.float32)
    width, height = np.asarray(geometry.page_size(grid[None], np.float32([1500, 2000])))
    assert width / height == pytest.approx(210 / 297, rel=0.01)


def test_only_the_side_that_cuts_print_moves_outwards():
    grid, mask = 0.2 + 0.6 * warp.identity(16, 16, (1, 1))[None], np.zeros((1, 16, 16, 1), np.float32)
    mask[0, 7:9, 2:5] = 1
    spared = np.asarray(geometry.trim_blank_sides(grid, mask, grid, 0))[0]
    trimmed = np.asarray(geometry.trim_blank_sides(grid, 0 * mask, grid, 0.1))[0]
    close(trimmed[-1, -1] - trimmed[0, 0], 0.8 * np.asarray(grid[0, -1, -1] - grid[0, 0, 0]))
    close(geometry.trim_blank_sides(grid, mask, 9 * grid - 4, 0), np.asarray(grid))  # the photo ends there
    close([spared[0, 0], spared[-1, -1]], [[0.2 - 0.6 * 0.025, 0.2], [0.8, 0.8]])


def test_labels_are_extracted_from_a_sharp_page(letter):
    page = letter[100:520].copy()
    cv2.line(page, (100, 400), (900, 400), (0, 0, 0), 2)
    labelled = extract.labelled(page)
    assert labelled.foreground[page[..., 0] < 60].mean() > 220
    assert labelled.foreground[page[..., 0] == 255].mean() < 3
    assert (np.abs(labelled.lines[..., 1] - 400).max(1) < 4).any()
    assert len(labelled.lines) >= 6
    assert extract.sharpness(cv2.GaussianBlur(letter, (0, 0), 4)) < extract.SHARP < extract.sharpness(letter)


@pytest.mark.parametrize(("key", "name"), [("bm", "bm/1/a.mat"), ("grid2d", "grid2d/g.mat")])
def test_maps_are_read_without_transposing_the_page(tmp_path, sign, key, name):
    images.save(tmp_path / ("img/1/a.png" if key == "bm" else "img/a.png"), sign)
    (tmp_path / name).parent.mkdir(parents=True)
    with h5py.File(tmp_path / name, "w") as file:
        file[key] = warp.identity(89, 61, (899, 599)).T
    if key == "grid2d":
        (tmp_path / "metadata_sample").mkdir()
        (tmp_path / "metadata_sample/a.json").write_text(json.dumps({"geom_name": "g"}))
    [example] = datasets.read(tmp_path)
    assert np.abs(example.load()[1] - sign.astype(int)).max() <= 1
    grid = Photos(RECIPES["smoke"].network, Assets(), 1, maps=(example,), real_share=1).sample(0, 0)["map"]
    close(grid[0, :, 1], grid[0, 0, 1])


@pytest.mark.parametrize(
    ("photo", "scan"),
    [
        ("crop/12_2 copy.png", "scan/12.png"),
        ("dist/7.png", "gt/7.png"),
        ("0/warped_document_x.jpg", "0/flat_document.png"),
    ],
)
def test_photos_find_their_scans(tmp_path, photo, scan):
    for name in (photo, scan):
        images.save(tmp_path / name, np.zeros((2, 2), np.uint8))
    assert datasets.read(tmp_path) == [datasets.Example(tmp_path / photo, tmp_path / scan)]


@pytest.mark.parametrize("sideways", [False, True])
def test_the_slope_correction_follows_bent_lines_of_print(sideways):
    flat = np.vstack([printed("the quick brown fox jumps over a lazy dog and on " * 2, 15, margin=3)[:, :704, 0]] * 40)[
        :768
    ]
    x, y = np.moveaxis(warp.identity(768, 704), -1, 0)
    page = cv2.remap(flat, x, y - 12 * np.sin(x / 130), cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    unit = warp.identity(64, 64, (1, 1))
    found = np.asarray(
        line_slopes.correction(tf.constant(unit[None]), (page.T if sideways else page)[None, ..., None])
    )[0]
    found = found.swapaxes(0, 1)[..., ::-1] if sideways else found
    wanted = 12 * np.sin(unit[..., 0] * 703 / 130)
    assert np.abs(768 * found[..., 1] - (wanted - wanted.mean()))[4:-4].mean() < 1.5
    assert not found[..., 0].any()


def test_the_slope_correction_leaves_a_blank_page_to_the_network(rng):
    grid = tf.constant(warp.identity(64, 64, (1, 1))[None] + rng.normal(0, 0.002, (1, 64, 64, 2)), "float32")
    close(line_slopes.correction(grid, np.full((1, 256, 192, 1), 200, np.uint8)), 0)
