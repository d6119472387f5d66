"""What a paper's `Endpoint` is made from: pictures' files inside a SavedModel, and failing for one picture alone."""

import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

from common.layers import Tensor

MAX_PIXELS = 64_000_000
_PNG, _JPEG = b"\x89PNG", b"\xff\xd8"
_JPEG_SIDE = 65_500
_TOO_LARGE = f"over the limit of {MAX_PIXELS // 10**6} megapixels"
_FILE = tf.TensorSpec((), tf.string)
Outputs = dict[str, Tensor]


@dataclass(frozen=True)
class Endpoint:
    """A paper's answer for one picture. Its parameters name the inputs, and an `error` output says why it has none."""

    from_arrays: Callable[..., Outputs]  # of the `image`, and for the eraser its `mask`
    from_strings: Callable[..., Outputs] | None = None  # of the `image` and more inputs, which are "" if not given
    signatures: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the inputs of each, beside `image_bytes`
    lone_output: str = ""  # the only one that `serving_default` has, so that REST leaves its name out
    variables: Sequence[tf.Variable] = ()


def first_error(*checks: tuple[Tensor, Tensor]) -> Tensor:
    """The message of the first check whose condition holds, or ""."""
    error = tf.constant("")
    for failed, message in reversed(checks):
        error = tf.where(failed, message, error)
    return error


def unless(error: Tensor, answer: Callable[[], Outputs]) -> Outputs:
    """The answer; or if there is an error, that with empty outputs."""
    outputs: Outputs = {}

    def attempt() -> Outputs:
        outputs.update({"error": tf.constant("")} | answer())
        return outputs

    def refuse() -> Outputs:  # traced second
        return {name: tf.zeros([n or 0 for n in x.shape], x.dtype) for name, x in outputs.items()} | {"error": error}

    return dict(tf.cond(error == "", attempt, refuse))


def size_error(size: Tensor) -> Tensor:
    pixels = tf.reduce_prod(tf.cast(size, tf.float64))
    return first_error((pixels > MAX_PIXELS, _TOO_LARGE), (tf.reduce_min(size) < 1, "damaged or empty"))


def _or_else(fallback: Tensor, function: Callable[[Tensor], Tensor], encoded: Tensor) -> Tensor:
    """A graph's one way to go on after an operation has failed is a data set that skips errors.

    Its `reduce` would cost over 10 ms a call, and `get_single_element` costs under 1.
    """
    results = tf.data.Dataset.from_tensors(encoded).map(function).ignore_errors()
    first = results.concatenate(tf.data.Dataset.from_tensors(fallback)).take(1).get_single_element()
    return tf.ensure_shape(first, [length or None for length in fallback.shape])


def _orientation(encoded: Tensor) -> Tensor:
    """The value of the first EXIF orientation entry (tag 0x0112, one short or long), in either byte order."""
    value, nearest = tf.constant(1), tf.strings.length(encoded)
    for order, kind, offset in ((">", 3, 9), (">", 4, 11), ("<", 3, 8), ("<", 4, 8)):
        entry = struct.pack(f"{order}HHI", 0x0112, kind, 1)
        start = tf.strings.length(tf.raw_ops.StringSplitV2(input=[encoded], sep=entry, maxsplit=1).values[0])
        value = tf.where(start < nearest, tf.cast(_bytes_at(encoded, start + offset, 1)[0], tf.int32), value)
        nearest = tf.minimum(start, nearest)
    return value


def _bytes_at(encoded: Tensor, start: Tensor, count: int) -> Tensor:
    """With zeros beyond the end."""
    part = tf.strings.substr(encoded, tf.minimum(start, tf.strings.length(encoded)), count)
    return tf.io.decode_raw(part, tf.uint8, fixed_length=count)


def _decode_png(encoded: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    size = tf.bitcast(tf.reshape(_bytes_at(encoded, 16, 8), (2, 4))[:, ::-1], tf.int32)
    wanted = tf.where(size_error(size) == "", encoded, "")
    image = _or_else(tf.zeros((0, 0, 4), tf.uint8), lambda file: tf.io.decode_png(file, 4), wanted)
    alpha = image[..., 3]
    if _bytes_at(encoded, 24, 1)[0] < 8 and tf.reduce_min(alpha) > 0 and tf.reduce_max(alpha) < 16:
        alpha = tf.constant([[255]], tf.uint8)  # at so few bits, TensorFlow's opaque is 2^depth − 1
    return image[..., :3], alpha, size


def _decode_jpeg(encoded: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    size = _or_else(tf.zeros(3, tf.int32), tf.image.extract_jpeg_shape, encoded)[:2]
    wanted = tf.where(size_error(size) == "", encoded, "")
    image = _or_else(
        tf.zeros((0, 0, 3), tf.uint8), lambda file: tf.io.decode_jpeg(file, 3, dct_method="INTEGER_ACCURATE"), wanted
    )
    return image, tf.constant([[255]], tf.uint8), size


def _upright(x: Tensor, orientation: Tensor) -> Tensor:
    if orientation >= 5 and orientation <= 8:
        x = tf.transpose(x, (1, 0, 2)[: x.shape.rank])
    flips = tf.reduce_any(orientation == tf.constant([[3, 4, 7, 8], [2, 3, 6, 7]]), 1)
    if tf.reduce_any(flips):
        x = tf.reverse(x, tf.where(flips)[:, 0])
    return x


@tf.function(input_signature=[_FILE])
def _decode_rgba(encoded: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Upright uint8 colours and alpha, and the error. The size is checked from the header, before decoding."""
    is_png, is_jpeg = (tf.strings.substr(encoded, 0, len(start)) == start for start in (_PNG, _JPEG))
    colour, alpha, size = _decode_png(encoded) if is_png else _decode_jpeg(encoded)
    error = first_error(
        (~(is_png | is_jpeg), "not a JPEG or PNG image"),
        (size_error(size) == _TOO_LARGE, _TOO_LARGE),
        (tf.size(colour) == 0, "damaged or cut short"),
    )
    orientation = _orientation(tf.where(error == "", encoded, _PNG))
    colour, alpha = tf.ensure_shape(colour, (None, None, 3)), tf.ensure_shape(alpha, (None, None))
    return _upright(colour, orientation), _upright(alpha, orientation), error


def decode(encoded: Tensor) -> tuple[Tensor, Tensor]:
    """A JPEG or PNG as `common.io.images.load_rgb` gives it, and the error."""
    image, alpha, error = _decode_rgba(encoded)
    if tf.reduce_min(alpha) < 255:
        colour, weight = tf.cast(image, tf.float32), tf.cast(alpha[..., None], tf.float32) / 255
        pale = tf.reduce_min(tf.reduce_sum(colour * tf.sign(weight), (0, 1))) > 200 * tf.reduce_sum(tf.sign(weight))
        image = tf.saturate_cast(colour * weight + tf.where(pale, 0.0, 255.0) * (1 - weight) + 0.5, tf.uint8)
    return tf.ensure_shape(image, (None, None, 3)), error


def decode_mask(encoded: Tensor) -> tuple[Tensor, Tensor]:
    """A JPEG or PNG as `common.io.regions.load_mask` reads it before its threshold, and the error."""
    colour, alpha, error = _decode_rgba(encoded)
    red, green, blue = tf.unstack(colour, axis=2)
    mask = alpha if tf.reduce_min(alpha) < 128 else tf.maximum(tf.maximum(red, green), blue)
    return tf.ensure_shape(mask, (None, None)), error


def _is_jpeg(kind: Tensor) -> Tensor:
    return tf.strings.regex_full_match(kind, "(?i)jpe?g")


def format_error(kind: Tensor) -> Tensor:
    known = _is_jpeg(kind) | tf.strings.regex_full_match(kind, "(?i)(png)?")
    return first_error((~known, "format: expected png or jpeg"))


def encode(image: Tensor, kind: Tensor) -> Outputs:
    """As `image_bytes`: a PNG, or if `kind` says so a JPEG of the quality that `common.io.images.save` writes."""

    def file() -> Any:
        if _is_jpeg(kind):
            encoded = tf.io.encode_jpeg(image, quality=95, chroma_downsampling=False)
        else:
            encoded = tf.io.encode_png(image, compression=1)
        return {"image_bytes": tf.ensure_shape(encoded, ())}

    too_long = _is_jpeg(kind) & (tf.reduce_max(tf.shape(image)) > _JPEG_SIDE)
    return unless(first_error((too_long, f"format: a JPEG has at most {_JPEG_SIDE} px a side")), file)
