"""HSAT's equations against NumPy, and its readers."""

import itertools
from pathlib import Path

import lmdb
import numpy as np
import pytest
import scipy.io
from helpers import close, convolve, dense, depthwise, encoded, layer_norm, printed, randomized, softmax
from hypothesis import given
from hypothesis import strategies as st

from common.io import images
from common.synth.assets import Assets
from recognition import build_model, data, datasets, losses, model
from recognition.api import RECIPES
from recognition.compact.config import PRINTABLE
from recognition.inference import decoding


def test_an_encoder_block(rng):
    x = rng.normal(size=(4, 4, 4)).astype(np.float32)
    (block := model.EncoderBlock(4, heads=2, mlp_ratio=4))(x[None])
    y = layer_norm(x, randomized(block, rng).norms[0])
    query, key, value = (
        (convolve(depthwise(y, deep, stride), point) + bias).reshape(-1, 2, 2)
        for (deep, point, bias), stride in zip((p.get_weights() for p in block.projections), (1, 2, 2), strict=True)
    )
    attended = np.einsum("hqk,khd->qhd", softmax(np.einsum("qhd,khd->hqk", query, key) / 2**0.5), value)
    z = x + dense(attended.reshape(4, 4, 4), block.merge)
    hidden = dense(layer_norm(z, block.norms[1]), block.expand)
    hidden *= (1 + np.tanh((2 / np.pi) ** 0.5 * (hidden + 0.044715 * hidden**3))) / 2
    close(block(x[None])[0], z + dense(hidden, block.reduce))


def test_the_papers_shapes():
    network = build_model("paper")
    assert network.get_layer("upsampling").output.shape[1:] == (112, 112, 128)
    shapes = [layer.output.shape[1:] for layer in network.layers if isinstance(layer, model.EncoderBlock)]
    assert shapes == [(56, 56, 128)] * 2 + [(28, 28, 256)] * 2 + [(14, 14, 512)] * 2
    assert (network.get_layer("to_slots").kernel.shape, network.get_layer("classifier").units) == ((196, 36), 39)
    assert sum(layer.name.startswith("stem_bottleneck") for layer in network.layers) == 4
    assert network.count_params() == pytest.approx(8.6e6, rel=0.03)
    assert network.config.encode("A1é") == [11, 2, 37]


def test_the_slot_loss_counts_the_characters_and_one_end(rng):
    logits = rng.normal(size=(1, 5, 4)).astype(np.float32)
    close(
        losses.slot_loss(logits, np.int32([[2, 1, 0, 0, 0]])),
        [-np.log(softmax(logits)[0, [0, 1, 2], [2, 1, 0]]).mean()],
    )


def collapse(path):
    return [label for label, _ in itertools.groupby(path) if label]


def test_the_ctc_loss_sums_over_every_alignment(rng):
    logits = rng.normal(size=(2, 4, 3)).astype(np.float32)
    wanted = [
        sum(p[range(4), path].prod() for path in itertools.product(range(3), repeat=4) if collapse(path) == label)
        for p, label in zip(softmax(logits), ([1, 1], []), strict=True)
    ]
    close(losses.ctc_loss(logits, np.int32([[1, 1], [0, 0]])), -np.log(wanted))


@given(st.lists(st.integers(0, 3), min_size=1, max_size=12))
def test_decoding(path):
    probabilities = np.eye(4, dtype=np.float32)[path][None] * 0.6 + 0.1
    assert [c for c in np.asarray(decoding.decode_ctc(probabilities)[0])[0] if c] == collapse(path)
    classes, _, score = decoding.decode_slots(probabilities)
    written = list(itertools.takewhile(bool, path))
    assert [c for c in np.asarray(classes)[0] if c] == written
    close(score, [np.log(0.7) * min(len(path), len(written) + 1)])


@given(st.text(PRINTABLE, min_size=1, max_size=12).filter(lambda label: label == label.strip()))
def test_any_label_reads_back_from_a_tsv(tmp_path_factory, label):
    (path := tmp_path_factory.mktemp("w") / "labels.tsv").write_bytes(f"\ufeffa b.JPG\t{label}\r\n\r\n".encode())
    [words] = datasets.read(path)
    assert (words.places, words.labels) == (["a b.JPG"], [label])


def test_public_layouts(tmp_path):
    crop = printed("Lube")
    for name in ("icdar/word_1.png", "mj/24/1/115_Lube_454.jpg", "st/8/scene.png"):
        images.save(tmp_path / name, crop)
    (tmp_path / "icdar/gt.txt").write_text('word_1.png, "Lube"\nnonsense\n')
    (tmp_path / "mj/annotation_train.txt").write_text("./24/1/115_Lube_454.jpg 454\n")
    with lmdb.open(str(tmp_path / "db")) as database, database.begin(write=True) as records:
        for key, value in {
            b"num-samples": b"2",
            b"image-000000001": encoded(crop),
            b"label-000000001": b"Lube",
        }.items():
            records.put(key, value)
    height, width = crop.shape[:2]
    cells = {name: np.empty((1, 1), object) for name in ("imnames", "wordBB", "txt")}
    cells["imnames"][0, 0], cells["txt"][0, 0] = "8/scene.png", np.array([" Lube\n"])
    cells["wordBB"][0, 0] = np.array([[0, width - 1, width - 1, 0], [0, 0, height - 1, height - 1]])
    scipy.io.savemat(tmp_path / "st/gt.mat", cells)
    sets = datasets.read(tmp_path)
    assert [words.labels for words in sets] == [["Lube"]] * 4
    assert [words.skipped.total() for words in sets] == [1, 1, 0, 0]
    assert all(np.abs(words.rgb(0) - crop.astype(int)).mean() < 2 for words in sets)


def test_the_papers_three_sets_get_their_shares():
    sizes = {"MJ/train": 30, "MJ/valid": 10, "ST": 100, "SynthAdd": 1}
    sets = [datasets.WordSet(Path(name, "data.mdb"), ["a"] * n, [1] * n) for name, n in sizes.items()]
    close(data.Words(RECIPES["paper"], Assets(), sets).weights, [0.3, 0.1, 0.4, 0.2])


def test_labels_that_cannot_be_learned_are_counted(capsys):
    data.Words(RECIPES["compact"], Assets(), [datasets.WordSet(Path("x"), ["ok", "łódź"], [1, 2])])
    assert "1 samples; 1 left out" in capsys.readouterr().err
