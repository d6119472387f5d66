"""Each SavedModel against its predictor. A model is exported and loaded once, so it has one test of several parts."""

import base64
import importlib
import io
import json
import os
import struct
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import pytest
import tensorflow as tf
from helpers import encoded, oriented, printed
from PIL import Image
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from common.io import images, regions
from common.metrics.fidelity import psnr
from common.models import export, saved_model, serving
from dewarp import Dewarper
from examples import grpc_client
from quality import QualityScorer
from recognition import Recognizer

WORD = encoded(printed("Harbour"))
BAD_FILES = {
    b"GIF89a": "not a JPEG or PNG image",
    b"": "not a JPEG or PNG image",
    WORD[:16] + struct.pack(">II", 30_000, 30_000) + WORD[24:]: "over the limit of 64 megapixels",
    WORD[:10]: "damaged or cut short",
    WORD[:200]: "damaged or cut short",
    b"\xff\xd8\xff" + WORD: "damaged or cut short",
    encoded(printed("Harbour"), "JPEG")[:900]: "damaged or cut short",
}
SLIVERS = [encoded(np.arange(3 * h * w).astype(np.uint8).reshape(h, w, 3)) for h, w in ((1, 1), (1, 90), (90, 2))]


def as_json(value):
    if isinstance(value, bytes):
        return {"b64": base64.b64encode(value).decode()}
    return value if isinstance(value, str) else value.tolist()


class Server:
    def __init__(self, process):
        self.process, self.address = process, f"127.0.0.1:{int(process.stdout.readline())}"

    def reply(self, rows, signature="serving_default"):
        instances = [{name: as_json(value) for name, value in row.items()} for row in rows]
        print(json.dumps({"signature_name": signature, "instances": instances}), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def ask(self, rows, signature="serving_default"):
        reply = self.reply([{"image_bytes": row} if isinstance(row, bytes) else row for row in rows], signature)
        assert len(reply.get("predictions", ())) == len(rows), reply
        return reply["predictions"]

    def check_bad_files(self, good, signature="serving_default"):
        """They fail, and change nothing for their neighbours. Pictures of hardly any size are not bad."""
        first, *bad, last = self.ask([good, *BAD_FILES, good], signature)
        assert [answer["error"] for answer in bad] == [f"image_bytes: {error}" for error in BAD_FILES.values()]
        assert first == last
        assert [answer["error"] for answer in (first, *self.ask(SLIVERS, signature))] == [""] * 4


@contextmanager
def served(paper, folder, optimized):
    """The model, warmed up. SERVING_PYTHON can name an interpreter with an older TensorFlow."""
    version = export.write(importlib.import_module(f"{paper}.export").EXPORTER, None, folder, "savedmodel")
    line = [os.environ.get("SERVING_PYTHON", sys.executable), "-I", Path(__file__).with_name("serve.py"), version]
    with subprocess.Popen([*line, optimized], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        server = Server(process)
        for record in tf.data.TFRecordDataset(str(version / saved_model.WARMUP)):
            request = PredictionLog.FromString(record.numpy()).predict_log.request
            row = {name: tf.make_ndarray(tensor)[0] for name, tensor in request.inputs.items()}
            assert not server.ask([row], request.model_spec.signature_name)[0].get("error")
        yield server


def content(prediction):
    return base64.b64decode(prediction.get("image_bytes", prediction)["b64"])


def picture(prediction):
    return images.load(content(prediction))


def check_masks(server, remover, sign, letter):
    boxes = (205, 322, 695, 390), (200, 135, 700, 215), (200, 242, 700, 284)
    words = printed("Hatching", 34, paper=(255,) * 3, margin=40)
    hatched = np.minimum(words, np.where(np.indices(words.shape[:2]).sum(0) % 9 < 2, 170, 240)[..., None]).astype("u1")
    cases = [
        (oriented(sign, 6), regions.draw(map(regions.polygon, boxes), sign.shape)),
        (encoded(letter[:700]), regions.draw([regions.polygon((80, 130, 950, 510))], (700, 1000))),
        (encoded(hatched), regions.draw([regions.polygon((34, 34, 200, 78))], hatched.shape)),
        (encoded(sign[:50, :70]), np.zeros((50, 70), np.uint8)),
        (SLIVERS[1], np.full((1, 90), 255, np.uint8)),
    ]
    rows = [{"image_bytes": image, "mask_bytes": encoded(mask)} for image, mask in cases]
    *good, bad = server.ask([*rows, rows[0] | {"mask_bytes": rows[1]["mask_bytes"]}])
    for prediction, (image, mask) in zip(good, cases, strict=True):
        assert list(prediction) == ["b64"]
        assert psnr(picture(prediction), remover.erase(image, mask).image, mask if mask.any() else None) > 38
    assert bad == {"b64": ""}
    plain = {"image": sign[300:410, 180:400], "mask": cases[0][1][300:410, 180:400]}
    [answer] = server.ask([plain], "tensors")
    assert psnr(np.uint8(answer["image"]), remover.erase(**plain).image, plain["mask"]) > 38
    assert "differ in size" in server.reply([plain | {"mask": plain["mask"][1:]}], "tensors")["error"]


def check_options(server, remover, sign):
    sign, boxes = sign[120:410], [(205, 202, 695, 270), (200, 15, 500, 95), (480, -5, 700, 95)]
    mask = regions.draw([regions.polygon((200, 122, 700, 164))], sign.shape)
    row = {"image_bytes": encoded(sign), "mask_bytes": encoded(mask), "boxes": json.dumps(boxes), "format": ""}
    mistakes = [
        ("boxes", "1,2,3", "left,top,right,bottom"),
        ("boxes", "1,2,three,4", "left,top,right,bottom"),
        ("boxes", "9,2,3,4", "left,top,right,bottom"),
        ("boxes", "5000,0,5010,10", "off the image"),
        ("mask_bytes", WORD, "differ in size"),
        ("mask_bytes", WORD[:200], "mask_bytes: damaged"),
        ("format", "gif", "png or jpeg"),
    ]
    only_boxes = row | {"mask_bytes": "", "boxes": "205,202,695,270", "format": "jpeg"}
    both, jpeg, *bad = server.ask([row, only_boxes, *(row | {name: value} for name, value, _ in mistakes)], "options")
    wanted = remover.erase(sign, mask, boxes)
    assert psnr(picture(both), wanted.image, wanted.mask) > 38
    assert Image.open(io.BytesIO(content(jpeg))).format == "JPEG"
    assert psnr(picture(jpeg), remover.erase(sign, regions=boxes[:1]).image) > 38
    for answer, (*_, error) in zip(bad, mistakes, strict=True):
        assert error in answer["error"]
        assert not content(answer)


def check_detection(server, remover, sign):
    tilted = np.array(Image.fromarray(printed("Tilted words", margin=50)).rotate(20, fillcolor=(240, 235, 225)))
    textless = [sign[:120], cv2.GaussianBlur(sign, (0, 0), 25)]
    answers = server.ask([{"image_bytes": encoded(x), "mask_bytes": ""} for x in (sign, tilted, *textless)])
    for answer, image in zip(answers, (sign, tilted), strict=False):
        wanted = remover.erase(image)
        # The outlines differ by a pixel or so, and then the bricks are copied from other places.
        assert psnr(image, wanted.image, wanted.mask) < 20 < 28 < psnr(picture(answer), wanted.image, wanted.mask)
    for answer, image in zip(answers[2:], textless, strict=True):
        assert (picture(answer) == image).all()


def check_grpc_client(server, folder, capsys):
    (folder / "word.png").write_bytes(WORD)
    (folder / "bad.png").write_bytes(WORD[:200])
    arguments = ["textremoval", *(str(folder / f"{name}.png") for name in ("word", "bad")), "--server", server.address]
    assert grpc_client.main([*arguments, "--signature", "detect", "--out", str(folder / "out")]) == 1
    good, bad = map(json.loads, capsys.readouterr().out.splitlines())
    assert images.load(good["written"]).min() > 200 > images.load(WORD).min()
    assert bad == {"path": arguments[2], "error": "image_bytes: damaged or cut short"}
    assert grpc_client.main(arguments) == 1
    assert "mask_bytes" in capsys.readouterr().err


def test_text_removal(tmp_path, remover, sign, letter, capsys):
    with served("textremoval", tmp_path, "serving_default") as server:
        check_masks(server, remover, sign, letter)
        check_options(server, remover, sign)
        check_detection(server, remover, sign)
        check_grpc_client(server, tmp_path, capsys)
        server.check_bad_files(WORD, "detect")


def test_recognition(tmp_path):
    (tmp_path / "6").mkdir()
    crops = [
        printed("Harbour"),
        printed("Open 9-5, daily!", 190),
        np.rot90(printed("Parking")).copy(),
        printed("Parking")[::-1, ::-1].copy(),
        cv2.GaussianBlur(printed("Haze"), (0, 0), 4),
    ]
    files = [*map(encoded, crops), oriented(printed("EXIT"), 8)]
    with served("recognition", tmp_path, "serving_default") as server:
        *answers, long = server.ask([*files, encoded(np.zeros((8, 3000), np.uint8))])
        server.check_bad_files(WORD)
        [answer] = grpc_client.predict(server.address, "recognition", "", {"image_bytes": files[:1]})
    for prediction, wanted in zip(answers, Recognizer().read_many(files), strict=True):
        leeway = 0.03 + 0.25 * (1 - wanted.confidence)  # one grey level of noise moves the blurred crop's by 0.06
        assert prediction["confidence"] == pytest.approx(wanted.confidence, abs=leeway)
        assert prediction["text"] == wanted.text or wanted.confidence < 0.1
    assert answer["text"].decode() == answers[0]["text"] == "Harbour"
    assert "too long for one line" in long["error"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["6", "7"]


def test_dewarping(tmp_path, examples):
    photo, dewarper = images.load(examples / "letter_photo.jpg"), Dewarper()
    files = [encoded(np.rot90(photo).copy()), (examples / "letter.png").read_bytes()]
    small = [images.resized(x, (330, 330)) for x in (photo, np.rot90(photo[:, 40:]).copy())]
    with served("dewarp", tmp_path, "serving_default") as server:
        answers, arrays = server.ask(files), server.ask([{"image": x} for x in small], "tensors")
        [jpeg] = server.ask([{"image_bytes": files[0], "format": "JPG"}], "options")
        server.check_bad_files(encoded(small[0]))
    for prediction, wanted in zip(arrays, dewarper.flatten_many(small), strict=True):
        width, height = prediction["size"]  # pages of other sizes are padded to the largest
        page = np.uint8(prediction["image"])[:height, :width]
        assert psnr(cv2.resize(page, wanted.image.shape[1::-1]), wanted.image) > 25
    for prediction, wanted in zip(answers, dewarper.flatten_many(files), strict=True):
        assert prediction["changed"] == wanted.changed
        assert np.abs(np.array(prediction["grid"])[[0, -1]][:, [0, -1]] - wanted.grid[[0, -1]][:, [0, -1]]).max() < 2
        assert psnr(cv2.resize(picture(prediction), wanted.image.shape[1::-1]), images.to_rgb(wanted.image)) > 28
    assert Image.open(io.BytesIO(content(jpeg))).format == "JPEG"
    assert psnr(picture(jpeg), picture(answers[0])) > 38


def test_quality(tmp_path, letter):
    blurred, large = cv2.GaussianBlur(letter, (0, 0), 4), cv2.resize(letter, None, fx=2.2, fy=2.2)
    pages = letter, blurred, large, letter[:90], letter[150:200]
    with served("quality", tmp_path, "serving_default") as server:
        answers = server.ask([encoded(page, compress_level=1) for page in pages])
        server.check_bad_files(WORD)
    for prediction, wanted in zip(answers, QualityScorer().score_many(pages), strict=True):
        assert (prediction["score"], prediction["verdict"]) == (pytest.approx(wanted.score, abs=0.02), wanted.verdict)


def test_the_graph_decodes_as_the_predictor_does():
    decode, pixels = tf.function(serving.decode, input_signature=[tf.TensorSpec((), tf.string)]), printed("Up")
    files = [oriented(pixels, orientation, kind) for orientation in range(1, 9) for kind in ("JPEG", "PNG")]
    files += [encoded(np.dstack([np.full_like(pixels, ink), 255 - pixels[..., 0]])) for ink in (0, 255)]
    files.append(encoded(pixels[..., 0] > 128))
    for options in ({}, {"transparency": 0}):
        Image.fromarray(pixels).quantize(4).save(buffer := io.BytesIO(), "PNG", bits=2, **options)
        files.append(buffer.getvalue())
    for data in files:
        assert np.abs(decode(data)[0].numpy() - images.load_rgb(data).astype(int)).mean() < 1
