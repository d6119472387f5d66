import importlib
import io

import numpy as np
from PIL import Image, ImageDraw

from examples.make import font

PAPERS = ["textremoval", "recognition", "dewarp", "quality"]
NOTE = "Please ring Anna on 020 7946 0958 before noon,\n\nor write to anna@example.com about order 4839."


def models(paper):
    return importlib.import_module(f"{paper}.store").MODELS


def printed(text, size=32, ink=(20, 20, 20), paper=(240, 235, 225), margin=8, face="DejaVuSans"):
    """Text drawn by Pillow itself, not by the generators that the models learned from."""
    left, top, right, bottom = ImageDraw.Draw(Image.new("L", (1, 1))).textbbox((0, 0), text, font(face, size))
    picture = Image.new("RGB", (right - left + 2 * margin, bottom - top + 2 * margin), paper)
    ImageDraw.Draw(picture).text((margin - left, margin - top), text, ink, font(face, size))
    return np.array(picture)


def assert_redacted(text):
    text = " ".join(text.split())
    assert not any(secret in text for secret in ("020", "7946", "0958", "@", "example")), text
    assert all(word in text for word in ("Please ring Anna on", "before noon", "write to", "about order 4839")), text


def encoded(pixels, kind="PNG", **options):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, kind, **options)
    return buffer.getvalue()


def oriented(pixels, orientation, kind="JPEG"):
    """A file that shows `pixels` only to a reader that obeys its EXIF orientation."""
    stored = {
        1: pixels,
        2: pixels[:, ::-1],
        3: pixels[::-1, ::-1],
        4: pixels[::-1],
        5: pixels.swapaxes(0, 1),
        6: np.rot90(pixels),
        7: pixels[::-1, ::-1].swapaxes(0, 1),
        8: np.rot90(pixels, -1),
    }[orientation]
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encoded(np.ascontiguousarray(stored), kind, exif=exif, **({"quality": 98} if kind == "JPEG" else {}))


def convolve(x, kernel, stride=1):
    """A 'same' convolution of (H, W, C), written out."""
    size = len(kernel)
    shape = [-(-length // stride) for length in x.shape[:2]]
    spare = [max(0, (out - 1) * stride + size - length) for out, length in zip(shape, x.shape, strict=False)]
    x = np.pad(x, [*((n // 2, n - n // 2) for n in spare), (0, 0)])
    rows = [[x[i * stride :, j * stride :][:size, :size] for j in range(shape[1])] for i in range(shape[0])]
    return np.einsum("yxijc,ijco->yxo", np.array(rows), kernel)


def depthwise(x, kernel, stride=1):
    return convolve(x, kernel * np.eye(x.shape[-1]), stride)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def layer_norm(x, layer):
    gamma, beta = layer.get_weights()
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + layer.epsilon) * gamma + beta


def dense(x, layer):
    kernel, bias = layer.get_weights()
    return x @ kernel + bias


def randomized(layer, rng, scale=0.3):
    """Zero biases and zero kernels would hide a wrong equation."""
    layer.set_weights([rng.normal(0, scale, weight.shape).astype(np.float32) for weight in layer.get_weights()])
    return layer


def close(found, wanted, tolerance=1e-4):
    np.testing.assert_allclose(np.asarray(found), wanted, atol=tolerance, rtol=tolerance)
