"""DSIQA-NET's equations against NumPy, its readers and its labels."""

from pathlib import Path

import keras
import numpy as np
import pytest
from helpers import close, dense, printed, randomized, softmax
from hypothesis import given
from hypothesis import strategies as st

from common.errors import InputError
from common.io import images
from quality import build_model, datasets, label, losses, model, train
from quality.compact.losses import logistic_error
from quality.config import RECIPES
from quality.inference.graph import NO_TEXT, ScorerGraph


def test_transposed_attention(rng):
    features = rng.normal(size=(9, 4)).astype(np.float32)
    (layer := model.TransposedAttention())(features[None])
    query, key, value = (dense(features, part) for part in (randomized(layer, rng).query, layer.key, layer.value))
    close(layer(features[None])[0], dense(value @ softmax(key.T @ query / 9**0.5, 0), layer.project) + features)


def test_scores_are_weighted_across_crops_and_fused(rng):
    keras.utils.set_random_seed(0)
    network = build_model("smoke")
    crops = rng.integers(0, 256, (3, 32, 32, 3), np.uint8)
    each = {name: np.asarray(x) for name, x in network(crops).items()}
    page = ScorerGraph(network)(crops=crops, bordering=np.zeros(3, np.float32), hidden=np.float32(0))
    s1, s2 = (np.average(each[name], weights=each["weight"] - NO_TEXT) for name in ("accuracy", "appearance"))
    close([page["ocr_accuracy"], page["appearance"], page["score"]], [s1, s2, 0.8 * s1 + 0.2 * s2])


def test_a_missing_label_has_no_loss():
    close(losses.squared_error(np.float32([0.5, 0.9, 0.1]), np.float32([0.2, -1, 0.2])), 0.05)


def test_the_logistic_error_is_half_the_cross_entropy_and_least_at_the_mean():
    found = logistic_error(np.float32([0.5, 0.9, 0.25]), np.float32([0.2, -1, 1]))
    assert float(found) == pytest.approx(-(np.log(0.5) + np.log(0.25)) / 4, abs=0.002)
    guesses, truths = np.float32([0.8, 0.85, 0.9, 0.95, 1]), np.float32([1, 1, 0.7])
    assert np.argmin([logistic_error(np.full(3, guess), truths) for guess in guesses]) == 2


def test_the_natural_stream_is_a_resnet_50():
    crops = keras.Input((224, 224, 3))
    backbone = keras.Model(crops, model.resnet(RECIPES["paper"].network, crops))
    assert sum(int(np.prod(weight.shape)) for weight in backbone.trainable_weights) == 25_557_032 - 2_049_000
    assert [shape[1:] for shape in backbone.output_shape] == [
        (56, 56, 256),
        (28, 28, 512),
        (14, 14, 1024),
        (7, 7, 2048),
    ]


@given(st.lists(st.integers(0, 100), min_size=1, max_size=4), st.sampled_from(",;\t"), st.booleans(), st.booleans())
def test_scores_read_back_from_a_csv(tmp_path_factory, scores, separator, heading, percent):
    cells = [f"{n}%" if percent else str(n / 100).replace(".", "," if separator == ";" else ".") for n in scores]
    rows = (
        [("Scores",), ("Path", "Score")] * heading + [(f"p{i}.PNG", cell) for i, cell in enumerate(cells)] + [("", "")]
    )
    (path := tmp_path_factory.mktemp("q") / "a.csv").write_bytes(
        "\r\n".join(map(separator.join, rows)).encode("utf-8-sig")
    )
    assert [(e.path.name, e.accuracy) for e in datasets.read(path)] == [
        (f"p{i}.PNG", n / 100) for i, n in enumerate(scores)
    ]


@pytest.mark.parametrize("row", ["a.png,87", "a.png,high", "a.png,0,5", "a.png,"])
def test_a_doubtful_score_is_refused(tmp_path, row):
    (tmp_path / "a.csv").write_text(f"path,score\n{row}\n")
    with pytest.raises(InputError, match="line 2"):
        datasets.read(tmp_path / "a.csv")


def test_smartdoc_is_read_and_split_by_document(tmp_path):
    phone = tmp_path / "Captured_Images/Nokia"
    (phone / "OCR_accuracy_Finereader").mkdir(parents=True)
    for i, figure in enumerate(("98.50", "-12.00", "50.00", "1.00")):
        images.save(phone / f"images/M_D{i // 2}_L{i}.jpg", np.zeros((2, 2), np.uint8))
        report = f"  99.99%  Accuracy After Correction\n  {figure}%  Accuracy\n"
        (phone / f"OCR_accuracy_Finereader/M_D{i // 2}_L{i}.cacc.txt").write_text(report)
    examples = datasets.read(tmp_path)
    assert [(e.document, e.accuracy) for e in examples] == [("0", 0.985), ("0", 0), ("1", 0.5), ("1", 0.01)]
    assert sorted([e.document for e in part] for part in train.split(examples)) == [["0", "0"], ["1", "1"]]


def test_labelling_resumes_after_a_cut_row(tmp_path):
    label.fill(label.Settings(tmp_path, 6))
    whole = (tmp_path / "labels.csv").read_bytes()
    (tmp_path / "labels.csv").write_bytes(whole[: len(whole) * 2 // 3])
    label.fill(label.Settings(tmp_path, 6))
    assert (tmp_path / "labels.csv").read_bytes() == whole
    with pytest.raises(InputError, match="other settings"):
        label.fill(label.Settings(tmp_path, 6, seed=1))


def test_a_strip_is_as_long_as_its_print_allows():
    settings = label.Settings(Path(), size=(1100, 144), as_is=True)
    strips, rows = zip(*(label.sample(settings, [], index) for index in range(4)), strict=True)
    widths = {strip.shape[1] for strip in strips}
    assert len(widths) > 1
    assert 288 <= min(widths) < max(widths) <= 1100
    assert np.median([row["accuracy"] for row in rows if "accuracy" in row]) > 0.9


def test_own_pages_are_labelled_against_their_text(tmp_path):
    images.save(tmp_path / "in/a_scan.png", printed("ten letters", margin=150))
    (tmp_path / "in/a.txt").write_text("ten\nlatters")
    label.fill(label.Settings(tmp_path / "out", pages=tmp_path / "in", as_is=True))
    assert [example.accuracy for example in datasets.read(tmp_path / "out")] == [0.9]
