import cv2
import numpy as np
import pytest

from common import warp
from common.metrics.text import character_accuracy, standard
from common.ocr import paddle
from common.synth import bending, damage, pages, scenes, words
from common.synth.assets import Assets
from dewarp import datasets as photo_sets
from dewarp.api import RECIPES
from dewarp.data import Photos
from recognition import datasets as word_sets
from textremoval import data as scene_sets


def test_the_stroke_rule_is_strictly_above_27():
    image = np.repeat(np.uint8([[[127], [128], [73], [72]]]), 3, 2)
    assert scenes.stroke_mask(image, np.full_like(image, 100)).tolist() == [[0, 255, 0, 255]]


def test_scenes_are_seeded_and_differ_only_in_their_regions():
    made = [scenes.scene(np.random.default_rng(seed), Assets(), 128, (8, 60)) for seed in [0, *range(30)]]
    assert all(np.array_equal(a, b) for a, b in zip(*made[:2], strict=True))
    for image, clean, region, _ in made:
        assert (image == clean)[scenes.grow(region) == 0].all()
    assert 15 < sum(scene.strokes.any() for scene in made) < len(made)


def test_an_independent_reader_finds_most_words_labels(rng):
    samples = [words.word(rng, Assets(), (32, 96), 5) for _ in range(30)]
    right = [standard(paddle.read_line(np.dstack([image] * 3))[0]) == standard(label) for image, label in samples]
    assert np.mean(right) > 0.6


def test_a_pages_text_is_what_it_shows(rng):
    page = pages.running_text(rng, Assets(), (200, 400), 22)
    read = [paddle.read_line(page.image[y0 : y1 + 1, x0 : x1 + 1])[0] for _, (x0, y0, x1, y1) in page.texts]
    assert character_accuracy(" ".join(read), " ".join(text for text, _ in page.texts)) > 0.9


@pytest.mark.parametrize("name", damage.HARMS)
def test_every_harm_grows_with_its_strength(name, letter):
    page, harm = letter[140:400, 90:500], damage.HARMS[name][0]
    changes = [
        np.mean([cv2.norm(harm(np.random.default_rng(i), page, 32, x), page) for i in range(4)]) for x in (0.1, 0.95)
    ]
    assert changes[0] < changes[1]


def test_a_bent_pages_map_leads_to_its_sheet_also_when_mirrored(rng):
    source = Photos(RECIPES["compact"].network, Assets(), 3)
    batch = source.batch(0, 0, 8)
    for shown in (batch, *(source.augment(batch, rng) for _ in range(4))):
        for grid, mask in zip(shown["map"], shown["mask"], strict=True):
            sheet = warp.remap(mask[..., 1].copy(), grid * 64 - 0.5, (40, 40))
            assert sheet[2:-2, 2:-2].mean() > 245


@pytest.mark.parametrize("seed", range(4))
def test_a_crumpled_sheet_draws_in_where_it_is_steep(seed):
    points = np.stack([*np.mgrid[:1:127j, :1:127j][::-1], np.zeros((127, 127))]).astype(np.float32)
    bending._crumple(np.random.default_rng(seed), points, 0.25)
    for plane, axis in ((0, 1), (1, 0)):
        run, rise = (np.diff(points[i], axis=axis) for i in (plane, 2))
        assert run.min() > 0
        assert np.corrcoef(run.ravel(), np.abs(rise).ravel())[0, 1] < -0.25


def test_written_sets_are_read_by_their_papers(tmp_path, command):
    for kind in ("scenes", "words", "photos"):
        command("common.synth", kind, "--out", tmp_path / kind, "--count", 2, "--size", 64)
        assert (tmp_path / kind / "sheet.jpg").exists()
    wanted = scenes.scene(np.random.default_rng([0, 1]), Assets(), 64)
    assert all(map(np.array_equal, scene_sets.read(tmp_path / "scenes")[1].load(), wanted))
    assert word_sets.read(tmp_path / "words")[0].grey(1).shape[0] == 64
    assert photo_sets.read(tmp_path / "photos")[1].load()[0].shape == (64, 64, 3)
    assert "not empty" in command("common.synth", "words", "--out", tmp_path / "words", status=2).stderr
