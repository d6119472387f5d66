"""Decoding pictures inside a SavedModel."""

import struct
from collections.abc import Callable

import tensorflow as tf

from common.layers import Tensor

MAX_PIXELS = 64_000_000
_PNG, _JPEG = b"\x89PNG", b"\xff\xd8"
Endpoint = Callable[..., dict[str, Tensor]]


def _orientation(encoded: Tensor) -> Tensor:
    """The value of the first EXIF orientation entry (tag 0x0112, one short or long), in either byte order."""
    value, nearest = tf.constant(1), tf.strings.length(encoded)
    for order, kind, offset in ((">", 3, 9), (">", 4, 11), ("<", 3, 8), ("<", 4, 8)):
        entry = struct.pack(f"{order}HHI", 0x0112, kind, 1)
        start = tf.strings.length(tf.strings.split(encoded, entry, maxsplit=1)[0])
        byte = tf.strings.substr(encoded, tf.minimum(start + offset, tf.strings.length(encoded) - 1), 1)
        value = tf.where(start < nearest, tf.cast(tf.io.decode_raw(byte, tf.uint8)[0], tf.int32), value)
        nearest = tf.minimum(start, nearest)
    return value


def within_limit(size: Tensor) -> Tensor:
    small_enough = tf.reduce_prod(tf.cast(size, tf.int64)) <= MAX_PIXELS
    return tf.debugging.Assert(small_enough, [f"the image is over the limit of {MAX_PIXELS // 10**6} megapixels"])


def _decode_rgba(encoded: Tensor) -> tuple[Tensor, Tensor]:
    """Upright uint8 colours and alpha. The size is checked from the header, before anything is decoded."""
    is_png = tf.strings.substr(encoded, 0, len(_PNG)) == _PNG
    known = tf.debugging.Assert(
        is_png | (tf.strings.substr(encoded, 0, len(_JPEG)) == _JPEG), ["not a JPEG or PNG image"]
    )
    with tf.control_dependencies([known]):
        if is_png:
            size = tf.io.decode_raw(tf.strings.substr(encoded, 16, 8), tf.int32, little_endian=False)
        else:
            size = tf.image.extract_jpeg_shape(encoded)[:2]
    with tf.control_dependencies([within_limit(size)]):
        image = tf.io.decode_png(encoded, 4) if is_png else tf.io.decode_jpeg(encoded, 3, dct_method="INTEGER_ACCURATE")
    orientation = _orientation(encoded)
    if orientation >= 5 and orientation <= 8:
        image = tf.transpose(image, (1, 0, 2))
    if tf.reduce_any(orientation == tf.constant([2, 3, 6, 7])):
        image = image[:, ::-1]
    if tf.reduce_any(orientation == tf.constant([3, 4, 7, 8])):
        image = image[::-1]
    colour = image[..., :3] if is_png else image
    alpha = image[..., 3:] if is_png else tf.constant([[[255]]], tf.uint8)
    depth = tf.io.decode_raw(tf.strings.substr(encoded, 24 if is_png else 0, 1), tf.uint8)[0]
    if depth < 8 and tf.reduce_min(alpha) > 0 and tf.reduce_max(alpha) < 16:  # TensorFlow's opaque is then 2^depth − 1
        alpha = tf.constant([[[255]]], tf.uint8)
    return tf.ensure_shape(colour, (None, None, 3)), alpha


def decode(encoded: Tensor) -> Tensor:
    """A JPEG or PNG as `common.io.images.load_rgb` gives it."""
    image, alpha = _decode_rgba(encoded)
    if tf.reduce_min(alpha) < 255:
        colour, weight = tf.cast(image, tf.float32), tf.cast(alpha, tf.float32) / 255
        pale = tf.reduce_min(tf.reduce_sum(colour * tf.sign(weight), (0, 1))) > 200 * tf.reduce_sum(tf.sign(weight))
        image = tf.saturate_cast(colour * weight + tf.where(pale, 0.0, 255.0) * (1 - weight) + 0.5, tf.uint8)
    return tf.ensure_shape(image, (None, None, 3))


def decode_mask(encoded: Tensor) -> Tensor:
    """A JPEG or PNG as `common.io.regions.load_mask` reads it, before its threshold."""
    colour, alpha = _decode_rgba(encoded)
    mask = alpha[..., 0] if tf.reduce_min(alpha) < 128 else tf.reduce_max(colour, -1)
    return tf.ensure_shape(mask, (None, None))
