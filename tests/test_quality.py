"""The shipped scorer, through Python and the command."""

import csv

import cv2
import numpy as np
import pytest
from helpers import printed

from common.io import images
from quality import QualityScorer


@pytest.fixture(scope="module")
def scorer():
    return QualityScorer()


def test_a_clean_page_is_good_every_time(scorer, letter):
    first, second = scorer.score_many([letter, letter])
    assert (first.verdict, first.reasons, first.score) == ("good", (), second.score)
    assert 0.9 < first.score <= 1


@pytest.mark.parametrize(
    ("reason", "harm"),
    [
        ("blurry", lambda page: cv2.GaussianBlur(page, (0, 0), 7)),
        ("dark", lambda page: page // 8),
        ("faint", lambda page: page // 12 + 170),
        (
            "noisy",
            lambda page: (page + np.random.default_rng(0).normal(0, 90, page.shape)).clip(0, 255).astype(np.uint8),
        ),
        ("small", lambda page: images.shrink(page, 240)),
    ],
)
def test_damage_lowers_the_score_and_is_named(scorer, letter, reason, harm):
    result = scorer.score(harm(letter))
    assert reason in result.reasons
    assert result.score < scorer.score(letter).score - 0.05


def test_half_a_page_of_blur_shows_in_the_score_and_the_heatmap(scorer, letter):
    letter[680:] = cv2.GaussianBlur(letter, (0, 0), 7)[680:]
    result = scorer.score(letter)
    assert 0.3 < result.ocr_accuracy < 0.8
    assert np.nanmean(result.heatmap[:36]) > 0.85 > 0.2 > np.nanmean(result.heatmap[50:])
    assert np.isnan(result.heatmap[:4]).all()


@pytest.mark.parametrize("shade", [255, 0])
def test_blank_margins_do_not_move_the_score(scorer, letter, shade):
    padded = np.pad(letter, ((333, 900), (1500, 70), (0, 0)), constant_values=shade)
    assert scorer.score(padded).score == pytest.approx(scorer.score(letter).score, abs=0.005)


@pytest.mark.parametrize("shape", [(1, 1), (900, 700)])
def test_blank_paper_has_no_text(scorer, rng, shape):
    assert scorer.score(rng.normal(220, 3, shape).astype(np.uint8)).verdict == "no_text"


@pytest.mark.parametrize("size", [20, 200])
def test_one_line_is_text(scorer, size):
    assert scorer.score(printed("Total due 42.50", size, margin=200)).verdict == "good"


def test_the_command_is_a_gate(tmp_path, command, letter):
    images.save(tmp_path / "in/good.png", letter)
    command("quality", tmp_path / "in", "--min-score", 0.8)
    images.save(tmp_path / "in/poor.png", cv2.GaussianBlur(letter, (0, 0), 7))
    done = command(
        "quality",
        tmp_path / "in",
        "--min-score",
        0.8,
        "--csv",
        tmp_path / "a.csv",
        "--heatmaps",
        tmp_path / "maps",
        status=1,
    )
    assert "hold still" in done.stdout
    assert [row["verdict"] for row in csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())] == [
        "good",
        "retake",
    ]
    good, poor = (images.load(tmp_path / f"maps/{name}.png").mean((0, 1)) for name in ("good", "poor"))
    assert good[2] > good[0]
    assert poor[0] > poor[2]


def test_evaluate_agrees_with_real_ocr(tmp_path, command):
    lines = command(
        "quality.evaluate", "--limit", 120, "--no-peer", "--runs", tmp_path, "--out", tmp_path
    ).stdout.splitlines()
    plcc, srocc = next(line for line in lines if "document stream" in line).split("|")[3:5]
    assert min(float(plcc), float(srocc)) > 0.8
    assert (tmp_path / "scatter.png").exists()


def test_text_that_glare_wiped_out_counts_as_lost(scorer, letter):
    grey = cv2.convertScaleAbs(letter, alpha=0.75)
    spot = cv2.GaussianBlur(cv2.circle(np.zeros(letter.shape, np.float32), (560, 380), 300, (1.3,) * 3, -1), (0, 0), 30)
    burnt = (grey + np.minimum(spot, 1) * (255 - grey)).astype(np.uint8)
    assert scorer.score(grey).verdict == "good"
    assert scorer.score(burnt).ocr_accuracy < scorer.score(grey).ocr_accuracy - 0.15
    assert scorer.score(np.pad(grey, ((300, 300), (300, 300), (0, 0)), constant_values=255)).verdict == "good"
