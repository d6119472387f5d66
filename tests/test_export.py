"""Each SavedModel against its predictor."""

import base64
import importlib
import io
import json
import os
import struct
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import tensorflow as tf
from helpers import PAPERS, encoded, oriented, printed
from PIL import Image
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from common.errors import InputError
from common.io import images, regions
from common.metrics.fidelity import psnr
from common.models import convert, export, serving
from dewarp import Dewarper
from quality import QualityScorer
from recognition import Recognizer
from textremoval import TextRemover


def as_json(value):
    return {"b64": base64.b64encode(value).decode()} if isinstance(value, bytes) else value.tolist()


def warm_up_requests(version):
    for record in tf.data.TFRecordDataset(str(version / "assets.extra/tf_serving_warmup_requests")):
        request = PredictionLog.FromString(record.numpy()).predict_log.request
        row = {name: as_json(tf.make_ndarray(tensor)[0]) for name, tensor in request.inputs.items()}
        yield {"signature_name": request.model_spec.signature_name, "instances": [row]}


def exported(paper, folder, kind, model=None):
    return export.write(importlib.import_module(f"{paper}.export").EXPORTER, model, folder, kind)


def served(paper, folder, *requests):
    """The answers to requests, each a list of instances, from a process that cannot import the project.

    SERVING_PYTHON can name an interpreter with an older TensorFlow.
    """
    version = exported(paper, folder, "savedmodel")
    body = [
        {
            "signature_name": "tensors" if "image" in rows[0] else "serving_default",
            "instances": [{name: as_json(value) for name, value in row.items()} for row in rows],
        }
        for rows in requests
    ]
    line = [os.environ.get("SERVING_PYTHON", sys.executable), "-I", Path(__file__).with_name("serve.py"), version]
    body += warm_up_requests(version)
    done = subprocess.run(line, input=json.dumps(body), capture_output=True, text=True, cwd=folder)
    assert done.returncode == 0, done.stderr
    *answers, first, second = json.loads(done.stdout)
    assert len(first["predictions"]) == len(second["predictions"]) == 1
    return answers


def picture(prediction):
    return images.load(base64.b64decode(prediction.get("image_bytes", prediction)["b64"]))


def test_text_removal(tmp_path, sign, letter):
    boxes = (205, 322, 695, 390), (200, 135, 700, 215), (200, 242, 700, 284)
    words = printed("Hatching", 34, paper=(255,) * 3, margin=40)
    hatched = np.minimum(words, np.where(np.indices(words.shape[:2]).sum(0) % 9 < 2, 170, 240)[..., None]).astype("u1")
    cases = [
        (oriented(sign, 6), regions.draw(map(regions.polygon, boxes), sign.shape)),
        (encoded(letter[:700]), regions.draw([regions.polygon((80, 130, 950, 510))], (700, 1000))),
        (encoded(hatched), regions.draw([regions.polygon((34, 34, 200, 78))], hatched.shape)),
        (encoded(sign[:50, :70]), np.zeros((50, 70), np.uint8)),
    ]
    rows = [{"image_bytes": image, "mask_bytes": encoded(mask)} for image, mask in cases]
    plain = {"image": sign[300:410, 180:400], "mask": cases[0][1][300:410, 180:400]}
    good, bad, tensors = served(
        "textremoval", tmp_path, rows, [rows[0] | {"mask_bytes": rows[1]["mask_bytes"]}], [plain]
    )
    assert psnr(np.uint8(tensors["predictions"][0]["image"]), TextRemover().erase(**plain).image, plain["mask"]) > 38
    for prediction, (image, mask) in zip(good["predictions"], cases, strict=True):
        assert psnr(picture(prediction), TextRemover().erase(image, mask).image, mask if mask.any() else None) > 38
    assert "differ in size" in bad["error"]


def test_recognition(tmp_path):
    (tmp_path / "6").mkdir()
    crops = [
        printed("Harbour"),
        printed("Open 9-5, daily!", 90),
        np.rot90(printed("Parking")).copy(),
        printed("Parking")[::-1, ::-1].copy(),
    ]
    files = [*map(encoded, crops), oriented(printed("EXIT"), 8)]
    huge = files[0][:16] + struct.pack(">II", 30_000, 30_000) + files[0][24:]
    good, *bad = served(
        "recognition", tmp_path, *([{"image_bytes": x} for x in xs] for xs in (files, [b"GIF89a"], [huge]))
    )
    for prediction, wanted in zip(good["predictions"], Recognizer().read_many(files), strict=True):
        assert prediction == {"text": wanted.text, "confidence": pytest.approx(wanted.confidence, abs=0.03)}
    assert "not a JPEG or PNG" in bad[0]["error"]
    assert "over the limit" in bad[1]["error"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["6", "7"]


def test_dewarping(tmp_path, examples):
    photo = images.load(examples / "letter_photo.jpg")
    files = [encoded(photo), encoded(np.rot90(photo).copy()), (examples / "letter.png").read_bytes()]
    small = [images.resized(x, (330, 330)) for x in (photo, np.rot90(photo[:, 40:]).copy())]
    answer, tensors = served(
        "dewarp", tmp_path, [{"image_bytes": data} for data in files], [{"image": x} for x in small]
    )
    for prediction, wanted in zip(tensors["predictions"], Dewarper().flatten_many(small), strict=True):
        width, height = prediction["size"]  # pages of other sizes are padded to the largest
        page = np.uint8(prediction["image"])[:height, :width]
        assert psnr(cv2.resize(page, wanted.image.shape[1::-1]), wanted.image) > 25
    for prediction, wanted in zip(answer["predictions"], Dewarper().flatten_many(files), strict=True):
        assert prediction["changed"] == wanted.changed
        assert np.abs(np.array(prediction["grid"])[[0, -1]][:, [0, -1]] - wanted.grid[[0, -1]][:, [0, -1]]).max() < 2
        assert psnr(cv2.resize(picture(prediction), wanted.image.shape[1::-1]), images.to_rgb(wanted.image)) > 28


def test_quality(tmp_path, letter):
    pages = (
        letter,
        cv2.GaussianBlur(letter, (0, 0), 4),
        cv2.resize(letter, None, fx=2.2, fy=2.2),
        letter[:90],
        letter[150:200],
    )
    [answer] = served("quality", tmp_path, [{"image_bytes": encoded(page)} for page in pages])
    for prediction, wanted in zip(answer["predictions"], QualityScorer().score_many(pages), strict=True):
        assert (prediction["score"], prediction["verdict"]) == (pytest.approx(wanted.score, abs=0.02), wanted.verdict)


@pytest.mark.parametrize("paper", PAPERS)
def test_litert_files_match_keras(paper, tmp_path):
    assert exported(paper, tmp_path, "litert").read_bytes()[4:8] == b"TFL3"


def test_a_graph_that_differs_from_keras_is_not_written(tmp_path, monkeypatch):
    assert exported("quality", tmp_path / "good", "onnx").name == "quality.onnx"
    good = convert.onnx_runner((tmp_path / "good/quality.onnx").read_bytes())
    monkeypatch.setattr(convert, "to_litert", lambda network: b"")
    monkeypatch.setattr(
        convert, "litert_runner", lambda graph: lambda **inputs: good(**inputs) | {"score": np.zeros(())}
    )
    with pytest.raises(InputError, match="differs from Keras"):
        exported("quality", tmp_path / "bad", "litert")
    assert not (tmp_path / "bad").exists()


def test_the_graph_decodes_as_the_predictor_does():
    decode, pixels = tf.function(serving.decode, input_signature=[tf.TensorSpec((), tf.string)]), printed("Up")
    files = [oriented(pixels, orientation, kind) for orientation in range(1, 9) for kind in ("JPEG", "PNG")]
    files += [encoded(np.dstack([np.full_like(pixels, ink), 255 - pixels[..., 0]])) for ink in (0, 255)]
    files.append(encoded(pixels[..., 0] > 128))
    for options in ({}, {"transparency": 0}):
        Image.fromarray(pixels).quantize(4).save(buffer := io.BytesIO(), "PNG", bits=2, **options)
        files.append(buffer.getvalue())
    for data in files:
        assert np.abs(decode(data).numpy() - images.load_rgb(data).astype(int)).mean() < 1


def test_the_command_names_a_missing_model(tmp_path, command):
    assert "not a model folder" in command("dewarp.export", "--model", tmp_path, "--out", tmp_path, status=1).stderr
