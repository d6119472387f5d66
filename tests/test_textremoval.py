"""The shipped eraser, through Python and the command."""

import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from helpers import encoded, oriented, printed
from PIL import Image

from common.errors import InputError
from common.io import images, regions
from common.io.regions import grow
from common.metrics.fidelity import psnr
from common.ocr import paddle
from common.reports.ablation import Study
from common.synth.assets import Assets
from common.synth.scenes import scene
from textremoval import TextRemover, data
from textremoval.evaluate import evaluate, telea

PHONE = (205, 322, 695, 390)


def test_only_the_boxed_text_goes(remover, sign):
    result = remover.erase(sign, regions=[PHONE])
    text = paddle.read_text(result.image)
    assert "7946" in paddle.read_text(sign)
    assert "FLAT TO LET" in text
    assert not any(map(str.isdigit, text))
    area = regions.draw(result.regions, sign.shape)
    assert (result.image == sign)[grow(area) == 0].all()
    assert 0.15 < result.strokes[area > 0].mean() / 255 < 0.7
    assert (remover.erase(sign, mask=area).image == result.image).all()


def test_with_no_regions_all_text_is_found_and_goes(remover, sign):
    result = remover.erase(sign)
    assert len(result.regions) >= 4
    assert paddle.read_text(result.image) == ""
    assert (remover.erase(sign, regions=[]).image == sign).all()


@pytest.mark.parametrize("model", ["shipped", "shipped/paper"])
def test_it_beats_telea_on_unseen_scenes(model):
    remover = TextRemover(model)
    made = [scene(np.random.default_rng([99, i]), Assets(), 256, (10, 90)) for i in range(16)]
    made = [one for one in made if one.strokes.any()]
    ours = remover.erase_many([one.image for one in made], [one.region for one in made])
    gains = [
        min(45, psnr(result.image, clean, mask)) - min(45, psnr(telea(image, mask), clean, mask))
        for result, (image, clean, mask, _) in zip(ours, made, strict=True)
    ]
    assert np.mean(gains) > 2


@pytest.mark.parametrize("size", [10, 40, 300])
def test_no_trace_is_left_on_a_screenshot(remover, size):
    picture = printed("Pay 4111", size, margin=size)
    box = (size * 3 // 4, size * 3 // 4, picture.shape[1] - size * 3 // 4, picture.shape[0] - size * 3 // 4)
    assert (remover.erase(picture, regions=[box]).image == picture[0, 0]).all()


def test_a_loose_box_over_small_print_spares_the_picture_in_it(remover, letter):
    page = letter.copy()
    cv2.circle(page, (750, 1230), 90, (40, 90, 200), -1)
    result = remover.erase(page, regions=[(0, 0, 1000, 1400)]).image
    assert paddle.read_text(result[:1100]) == ""
    assert np.abs(result[1200:1260, 720:780] - np.array([40, 90, 200])).mean() < 10


def test_small_text_in_a_large_photo_is_found(remover):
    photo, text = np.full((2400, 3600, 3), (240, 235, 225), np.uint8), printed("tiny 0123456", 14)
    photo[1500 : 1500 + len(text), 1170 : 1170 + text.shape[1]] = text
    assert remover.erase(photo).image.min() > 200


def test_no_text_survives_in_the_alpha_channel(remover):
    alpha = printed("SECRET", ink=(255,) * 3, paper=(0,) * 3, margin=30)[..., 0]
    result = remover.erase(np.dstack([np.zeros_like(alpha)] * 3 + [alpha])).image
    assert result.shape == (*alpha.shape, 4)
    assert not result.any()


def test_a_pale_button_on_a_white_page_keeps_its_colour(remover):
    page = cv2.copyMakeBorder(printed("Submit", 24, paper=(235, 238, 242), margin=12), *[40] * 4, 0, value=(255,) * 3)
    result = remover.erase(page, regions=[(25, 25, page.shape[1] - 25, len(page) - 25)]).image
    assert np.abs(result[44:-44, 44:-44] - np.array([235, 238, 242])).max() <= 3
    assert (result[:36] == 255).all()


def test_a_soft_shadow_leaves_no_ghost(remover):
    ink = 1 - printed("Shadow", 60, (0, 0, 0), (255, 255, 255), 40, "DejaVuSans-Bold") / 255
    ground = np.linspace((90, 160, 200), (120, 180, 220), ink.shape[1]) + 0 * ink
    shaded = ground * (1 - 0.4 * cv2.GaussianBlur(np.roll(ink, (4, 4), (0, 1)), (0, 0), 3))
    box = (32, 32, ink.shape[1] - 28, len(ink) - 28)
    assert (
        np.abs(remover.erase((shaded + ink * (255 - shaded)).astype(np.uint8), regions=[box]).image - ground).max() < 6
    )


@pytest.mark.parametrize("shape", [(1, 1), (3, 700), (700, 3, 3), (17, 33, 4)])
def test_odd_shapes_keep_their_shape(remover, rng, shape):
    pixels = rng.integers(0, 256, shape, np.uint8)
    assert remover.erase(pixels, np.ones(shape[:2], bool)).image.shape == shape
    assert remover.erase(pixels).image.shape == shape


def test_wrong_regions_are_explained(remover, sign):
    with pytest.raises(InputError, match="mask is 5×4, but the image is 900×600"):
        remover.erase(sign, np.zeros((4, 5), np.uint8))
    with pytest.raises(InputError, match="off the 900×600 image"):
        remover.erase(sign, regions=[(900, 0, 950, 50)])
    with pytest.raises(InputError, match="fewer masks"):
        list(remover.erase_many([sign, sign], regions=[[PHONE]]))


def test_a_batch_carries_on_and_no_two_inputs_share_an_output(tmp_path, command):
    for folder, shade in (("a b", 200), ("c", 90)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "x.PNG").write_bytes(oriented(printed("Hello", paper=(shade,) * 3), 6, "PNG"))
    (tmp_path / "a b/broken.jpg").write_bytes(encoded(printed("Hello"), "JPEG")[:700])
    done = command(
        "textremoval", tmp_path / "a b", tmp_path / "c", "-o", tmp_path / "out", "--box", "4,4,200,38", status=1
    )
    assert done.stderr.count("\n") == 1
    assert "broken.jpg" in done.stderr
    written = {path.name: np.unique(Image.open(path)).tolist() for path in (tmp_path / "out").iterdir()}
    assert written == {"x.PNG": [200], "x-2.PNG": [90]}


def test_inputs_are_never_overwritten(tmp_path, command):
    (path := tmp_path / "a.png").write_bytes(original := encoded(printed("Hello")))
    os.link(path, tmp_path / "link.png")
    for out in (tmp_path, path, tmp_path / "link.png"):
        assert "never overwritten" in command("textremoval", path, "-o", out, "--box", "0,0,9,9", status=1).stderr
    assert path.read_bytes() == original
    command("textremoval", path, "-o", tmp_path / "out", "--box", "1,2,3", status=2)


def test_each_input_gets_its_own_regions(tmp_path, command):
    picture = printed("Hello")
    for name in ("one", "two"):
        images.save(tmp_path / f"in/{name}.png", picture)
    (tmp_path / "in/gt_ONE.txt").write_text("4,4,200,38\n")
    done = command("textremoval", tmp_path / "in", "-o", tmp_path / "in/out", "--regions", tmp_path / "in", status=1)
    assert "two.png" in done.stderr
    assert (images.load(tmp_path / "in/out/one.png") == picture[0, 0]).all()
    assert not (tmp_path / "in/out/two.png").exists()


def test_prediction_imports_no_tensorflow_and_turns_telemetry_off(examples):
    script = """if True:
        import os, sys, dewarp, quality, recognition, textremoval
        textremoval.TextRemover().erase("sign.jpg"), recognition.Recognizer().read("word.png")
        dewarp.Dewarper().flatten("letter_photo.jpg"), quality.QualityScorer().score("letter.png")
        assert not {"tensorflow", "keras"} & set(sys.modules) and os.environ["ORT_DISABLE_TELEMETRY"] == "1"
    """
    environment = {"PYTHONPATH": str(examples.parent)}
    assert subprocess.run([sys.executable, "-c", script], cwd=examples, env=environment).returncode == 0


@pytest.mark.parametrize(
    ("folders", "extra"),
    [
        (("all_images", "all_labels"), "all_gts/1.txt"),
        (("all_images", "all_labels"), "mask/1.png"),
        (("img", "label"), ""),
    ],
)
def test_public_layouts_give_a_mask_over_the_text(tmp_path, folders, extra):
    image = printed("Hello", margin=40)
    for folder, pixels in zip(folders, (image, np.zeros_like(image) + image[0, 0]), strict=True):
        images.save(tmp_path / "train" / folder / "1.png", pixels)
    if extra.endswith("png"):  # EraseNet's masks have black as text
        images.save(tmp_path / "train" / extra, 255 - regions.draw([regions.polygon((38, 38, 125, 68))], image.shape))
    elif extra:
        (tmp_path / "train" / extra).parent.mkdir()
        (tmp_path / "train" / extra).write_text("38,38,125,38,125,68,38,68\n")
    [example] = data.read(tmp_path)
    mask = example.load()[2]
    assert mask[image[..., 0] < 128].all()
    assert mask.mean() < 128
    assert data.Scenes(Assets(), 32, (8, 20), (example,), 1.0).batch(0, 0, 4)["strokes"].any()


def test_a_training_band_is_cut_around_the_regions():
    whole, band = (data.Scenes(Assets(), 96, (6, 20), rows=rows).batch(0, 0, 8) for rows in (None, 48))
    assert band["image"].shape == (8, 48, 96, 3)
    rows = whole["region"].sum((2, 3))
    most = np.lib.stride_tricks.sliding_window_view(rows, 48, 1).sum(2).max(1)
    assert band["region"].sum() > 0.9 * most.sum() > 0.5 * rows.sum()


def test_evaluate_prints_the_peers(command):
    rows = [
        line.split("|") for line in command("textremoval.evaluate", "--limit", 2).stdout.splitlines() if "|" in line
    ]
    scores = {row[1].strip(): row[[cell.strip() for cell in rows[0]].index("PSNR in mask")] for row in rows}
    assert float(scores["inkwright"]) > max(float(scores["untouched"]), float(scores["Telea"]))
    assert min(float(scores[f"inkwright, {row}"]) for row in ("loose boxes", "no mask")) > float(scores["untouched"])


def test_evaluate_counts_the_photos_that_are_harmed(tmp_path, capsys, sign):
    images.save(tmp_path / "sign.png", sign)
    images.save(tmp_path / "wall.png", sign[:80])
    evaluate(Study(), textless=tmp_path)
    assert [cell.strip() for cell in capsys.readouterr().out.splitlines()[4].split("|")[1:4]] == ["2", "1", "1"]
