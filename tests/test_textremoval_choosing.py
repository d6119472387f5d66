"""Choosing what goes: keep, words, patterns, a dry run, and a saved mask."""

import numpy as np
import pytest
from helpers import printed
from PIL import Image

from common.errors import InputError
from common.io import images, regions
from common.ocr import paddle

TITLE = (190, 135, 710, 215)


@pytest.mark.parametrize("form", ["box", "boxes", "polygon", "mask", "mixed"])
def test_no_kept_pixel_changes(remover, sign, form):
    box = (190, 135, 400, 215)  # through a word
    mask = regions.draw([regions.polygon(box)], sign.shape)
    forms = {"box": box, "boxes": np.array([box]), "polygon": regions.polygon(box), "mask": mask > 0}
    result = remover.erase(sign, regions=[TITLE], keep=forms.get(form, [mask, box]))
    assert (result.image == sign)[mask > 0].all()
    assert not (result.mask & mask).any()
    assert result.image[150:200, 430:690].std((0, 1)).max() < 10 < sign[150:200, 430:690].std((0, 1)).max()


def test_kept_pixels_of_a_16_bit_scan_keep_their_depth(tmp_path, command):
    deep = printed("Keep this", margin=20)[..., 0].astype(np.uint16) * 256 + 77
    Image.fromarray(deep).save(tmp_path / "a.png")
    command("textremoval", tmp_path / "a.png", "-o", tmp_path / "b.png", "--keep", "0,0,70,60")
    result = np.asarray(Image.open(tmp_path / "b.png"))
    assert (result == deep)[:60, :70].all()
    assert result[:, 76:].min() > 200 * 256


def test_a_kept_mask_of_another_size_is_refused(remover, sign):
    with pytest.raises(InputError, match="mask is 50×40"):
        remover.erase(sign, keep=np.zeros((40, 50), np.uint8))


def test_only_matching_words_and_patterns_go(remover, sign):
    text = paddle.read_text(remover.erase(sign, words=["GARDEN", "harbour"], patterns=r"\d{4} ?\d{4}").image).lower()
    assert all(word in text for word in ("flat to let", "two rooms", "no fees", "020", "street"))
    assert not any(word in text for word in ("gard", "harb", "79", "58"))


def test_words_are_looked_for_in_the_given_region_alone(remover):
    picture = np.vstack([printed("Open today", margin=30)] * 2)
    half = len(picture) // 2
    result = remover.erase(picture, regions=[(0, 0, picture.shape[1], half)], words="open").image
    assert paddle.read_text(result).lower().split() == ["today", "open", "today"]
    assert (remover.erase(picture, words=[]).image == picture).all()


def test_a_dry_run_saves_a_mask_that_can_be_edited_and_given_back(tmp_path, command, examples, sign):
    photo, out = examples / "sign.jpg", tmp_path / "out"
    command("textremoval", photo, "-o", out, "--dry-run", "--keep", ",".join(map(str, TITLE)), "--save-mask")
    assert sorted(path.name for path in out.iterdir()) == ["sign.review.jpg", "sign_mask.png"]
    review, mask = images.load(out / "sign.review.jpg"), images.load(out / "sign_mask.png")
    assert "7946" in paddle.read_text(review)
    assert (review[..., 0] - sign[..., 0].astype(int))[340:370, 230:670].mean() > 20
    assert [bool(mask[y, 450]) for y in (175, 262, 355)] == [False, True, True]
    mask[470:] = 0
    images.save(out / "sign_mask.png", mask)
    for _ in range(2):  # the second time, the folder holds the result too
        command("textremoval", photo, "-o", out, "--mask", out)
        assert paddle.read_text(images.load(out / "sign.jpg")) == "FLAT TO LET Harbour Street"
    assert (
        "never overwritten" in command("textremoval", photo, "-o", out, "--mask", out, "--save-mask", status=1).stderr
    )


def test_the_command_takes_words_typed_or_in_a_file(tmp_path, command):
    images.save(photo := tmp_path / "a.png", printed("Anna and Björn", margin=30))
    (tmp_path / "names.txt").write_text("\ufeffanna\r\nBJÖRN\r\n", "utf-8")
    for words in ("Anna, Björn", tmp_path / "names.txt"):
        command("textremoval", photo, "-o", tmp_path / "b.png", "--words", words)
        assert paddle.read_text(images.load(tmp_path / "b.png")) == "and"
    assert "nmes.txt" in command("textremoval", photo, "-o", tmp_path / "c", "--words", "nmes.txt", status=1).stderr
    command("textremoval", photo, "-o", tmp_path / "c", "--pattern", "(", status=2)
