import csv
from dataclasses import replace

import keras
import numpy as np
import pytest

from common.errors import UsageError
from common.models import flops
from common.reports import ablation
from textremoval import api, config, evaluate


def test_flops_match_a_count_by_hand():
    layers = keras.layers
    network = keras.Sequential(
        [
            keras.Input((8, 8, 3)),
            layers.Conv2D(4, 3, 2, "same"),
            layers.DepthwiseConv2D(3, 1, "same"),
            layers.Conv2DTranspose(5, 4, 2, "same"),
            layers.Dense(7),
        ]
    )
    assert flops.count(keras.Model(network.inputs[0], network.outputs[0])) == 2 * (
        16 * 4 * 27 + 16 * 4 * 9 + 16 * 4 * 16 * 5 + 64 * 5 * 7
    )


def test_the_erasers_inverted_residuals_save_the_papers_share_of_the_flops():
    inverted, plain = (flops.count(api.build_model(recipe)) for recipe in ("paper", "plain_convolutions"))
    assert 1 - inverted / plain == pytest.approx(0.72, abs=0.01)


@pytest.mark.parametrize(
    ("gaps", "noise", "word"),
    [([-1], 1, "worse"), ([1, 1.2], 1, "against"), ([-0.1], 10, "no clear"), ([-3, 1], 1, "no clear")],
)
def test_a_gap_counts_only_beyond_its_interval_and_the_seeds_range(gaps, noise, word, rng):
    hardness = rng.normal(0, 50, 200)  # the same for every variant, so that pairing cancels it
    runs = [{"score": hardness + gap + noise * np.resize([1, -1], 200)} for gap in gaps]
    assert word in ablation.verdict(runs, [{"score": hardness}])


def test_the_interval_is_that_of_the_mean_difference(rng):
    differences = rng.normal(2, 3, 400)
    margin = 1.96 * differences.std() / 20
    interval = ablation.gap_interval([{"score": differences}], [{"score": np.zeros(400)}])
    assert interval == pytest.approx(differences.mean() + np.array([-margin, margin]), abs=margin / 8)


def test_a_table_trains_what_it_lacks_and_marks_what_is_not_measured(tmp_path, capsys, monkeypatch, eagerly):
    for name, recipe in config.ablations(config.SMOKE.weighing(adversarial=0)).items():
        monkeypatch.setitem(api.RECIPES, f"small_{name}", recipe)
    study = ablation.Study(train=2, seeds=1, runs=tmp_path)
    evaluate.evaluate(study, table=3, limit=1, out=tmp_path / "report")
    rows = list(csv.DictReader((tmp_path / "report/table.csv").read_text("utf-8-sig").splitlines()))
    assert "2 steps of 2 samples" in capsys.readouterr().out
    assert float(rows[0]["GFLOPs"]) < float(rows[1]["GFLOPs"])
    assert rows[0]["PSNR"] != rows[1]["PSNR"]
    assert (tmp_path / "report/examples.jpg").exists()

    evaluate.evaluate(replace(study, train=None), table=5, limit=1)
    first, _, last = capsys.readouterr().out.splitlines()[4:7]
    assert "not measured" in first.split("|")[2]
    assert last.split("|")[3].strip() == f"{float(rows[1]['PSNR']):.2f}"
    with pytest.raises(UsageError, match="another steps"):
        evaluate.evaluate(replace(study, train=3), table=3, limit=1)
