import cv2
import numpy as np
import pytest
from helpers import close

from common.metrics import deteval, fidelity, geometry, text
from common.metrics.agreement import agreement
from common.reports import tables

BOX = (0, 0, 100, 10)


@pytest.mark.parametrize(
    ("truths", "detections", "ignored", "wanted"),
    [
        ([BOX], [(0, 0, 80, 10)], [], (1, 1, 1, 1)),
        ([BOX], [(0, 0, 79, 10)], [], (0, 1, 0, 1)),
        ([BOX], [(0, 0, 100, 26)], [], (0, 1, 0, 1)),
        ([BOX], [(0, 0, 45, 10), (50, 0, 100, 10)], [], (0.8, 1, 1.6, 2)),
        ([(0, 0, 45, 10), (50, 0, 100, 10)], [BOX], [], (2, 2, 1, 1)),
        ([BOX], [(0, 0, 85, 10), (90, 0, 100, 10)], [], (0.8, 1, 1.6, 2)),
        ([], [(0, 0, 50, 10)], [BOX], (0, 0, 0, 0)),
        ([BOX], [], [], (0, 1, 0, 0)),
    ],
)
def test_deteval_matches(truths, detections, ignored, wanted):
    close(deteval.tally(truths, detections, ignored), wanted)


def test_deteval_sums_before_dividing():
    close(deteval.scores([deteval.Tally(1, 1, 1, 1), deteval.Tally(0, 3, 0, 1)]), (50, 25, 100 / 3))


def test_psnr_inside_a_mask():
    image, mask = np.array([[10, 200]], np.uint8), np.array([[255, 0]], np.uint8)
    close(fidelity.psnr(image, np.full_like(image, 20), mask), 20 * np.log10(255 / 10))


def test_ms_ssim_is_a_sum_of_plain_ssim():
    a, b = np.full((2, 400, 300, 3), np.reshape([100, 200], (2, 1, 1, 1)), np.uint8)
    close(geometry.ms_ssim(a, b), (2 * 100 * 200 + 2.55**2) / (100**2 + 200**2 + 2.55**2), 2e-3)


def test_matlabs_ssim_is_scikit_images_with_a_replicated_border(rng):
    a = rng.integers(0, 256, (30, 20), np.uint8)
    b = cv2.blur(a, (2, 2))
    close(geometry.matlab_ssim(a, b), fidelity.ssim(np.pad(a, 5, "edge"), np.pad(b, 5, "edge")), 1e-6)


def test_a_shift_counts_in_ld_but_not_in_ad(rng):
    scan = cv2.resize(rng.integers(0, 256, (88, 68, 3), np.uint8), (680, 880))
    local, aligned = geometry.distortion(np.roll(scan, 8, 1), scan)
    assert local == pytest.approx(4, abs=0.3)
    assert aligned < 0.1


def test_text_scores():
    assert text.standard("Café-24!") == "cafe24"
    close(text.word_scores(["exit", "exat"], ["exit", "exit"]), (50, 87.5))
    assert [text.character_accuracy(reading, "abcd") for reading in ("abxd", "x" * 20)] == [0.75, 0]


def test_agreement():
    found = agreement([1, 2, 10], [1, 2, 3])
    close([found["PLCC"], found["SROCC"], found["MAE"]], [np.corrcoef([1, 2, 10], [1, 2, 3])[0, 1], 1, 7 / 3])


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    tables.write_csv(tmp_path / "a.csv", [["=1+1.png", -0.5, "a,b"]])
    assert (tmp_path / "a.csv").read_text("utf-8-sig") == '\'=1+1.png,-0.5,"a,b"\n'
