"""`common.arrays` in TensorFlow, for sizes and factors that are known only when a request comes."""

from collections.abc import Callable

import tensorflow as tf

from common import warp
from common.layers import Tensor

amax, arange, argsort, asarray, concatenate = tf.reduce_max, tf.range, tf.argsort, tf.convert_to_tensor, tf.concat
exp, log, maximum, mean, minimum = tf.exp, tf.math.log, tf.maximum, tf.reduce_mean, tf.minimum
reshape, stack, take, total, where, at = tf.reshape, tf.stack, tf.gather, tf.reduce_sum, tf.where, tf.gather_nd
amin, any_true, ceil, rint, sqrt, zeros = tf.reduce_min, tf.reduce_any, tf.math.ceil, tf.round, tf.sqrt, tf.zeros


def i32(x: Tensor) -> Tensor:
    return tf.cast(x, tf.int32)


def f32(x: Tensor) -> Tensor:
    return tf.cast(x, tf.float32)


def _in_floats(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """A function of pictures in floats, applied to a picture or a plane of either type."""
    channels = x.shape[2] if x.shape.rank == 3 else 1
    result = tf.ensure_shape(function(f32(x if x.shape.rank == 3 else x[..., None])), (None, None, channels))
    result = result if x.shape.rank == 3 else result[..., 0]
    return tf.saturate_cast(tf.round(result), tf.uint8) if x.dtype == tf.uint8 else result


def argmin(x: Tensor, axis: int) -> Tensor:
    return tf.argmin(x, axis, tf.int32)


def clip(x: Tensor, low: Tensor, high: Tensor) -> Tensor:
    return tf.minimum(tf.maximum(x, low), high)


def nonzero(plane: Tensor) -> Tensor:
    return tf.cast(tf.where(plane), tf.int32)


def size(x: Tensor) -> Tensor:
    return tf.shape(x)[:2]


def binary(condition: Tensor) -> Tensor:
    return tf.cast(condition, tf.uint8) * 255


def grey(rgb: Tensor) -> Tensor:
    luma = tf.tensordot(f32(rgb), [0.299, 0.587, 0.114], 1)
    return tf.saturate_cast(luma + 0.5, tf.uint8) if rgb.dtype == tf.uint8 else luma


def planar(x: Tensor) -> Tensor:
    return tf.transpose(x, (2, 0, 1))[None] if x.shape.rank == 3 else x[None, None]


def interleaved(planes: Tensor) -> Tensor:
    return tf.transpose(planes[0], (1, 2, 0))


def distance(a: Tensor, b: Tensor) -> Tensor:
    return tf.maximum(a, b) - tf.minimum(a, b)


def max_norm(colours: Tensor) -> Tensor:
    return tf.reduce_max(tf.abs(colours), -1)


def squared_distance(a: Tensor, b: Tensor, mask: Tensor) -> Tensor:
    return tf.reduce_sum(tf.square(f32(a) - f32(b)) * f32(mask > 0)[..., None])


def add(picture: Tensor, change: Tensor) -> Tensor:
    return _in_floats(lambda x: x + (change if change.shape.rank == 3 else change[..., None]), picture)


def spread(colours: Tensor, extent: Tensor) -> Tensor:
    return tf.broadcast_to(tf.saturate_cast(colours + 0.5, tf.uint8), [extent[0], extent[1], 3])


def blend(below: Tensor, above: Tensor, opacity: Tensor) -> Tensor:
    return _in_floats(lambda x: x + opacity[..., None] * (f32(above) - x), below)


def box_blur(x: Tensor, radius: Tensor) -> Tensor:
    def blurred(x: Tensor) -> Tensor:
        x = tf.cast(x, tf.float64)  # a running sum in float32 would lose the small values
        for axis in (0, 1):
            length = tf.shape(x)[axis]
            sums = tf.cumsum(tf.gather(x, clip(tf.range(-radius - 1, length + radius), 0, length - 1), axis=axis), axis)
            ends, starts = (tf.gather(sums, tf.range(length) + first, axis=axis) for first in (2 * radius + 1, 0))
            x = (ends - starts) / tf.cast(2 * radius + 1, tf.float64)
        return f32(x)

    return _in_floats(blurred, x)


def _max_filter(x: Tensor, radius: int) -> Tensor:
    side = 2 * radius + 1
    return tf.nn.max_pool2d(tf.nn.max_pool2d(x[None], (side, 1), 1, "SAME"), (1, side), 1, "SAME")[0]


def dilate(plane: Tensor, radius: int) -> Tensor:
    return _in_floats(lambda x: _max_filter(x, radius), plane)


def erode(plane: Tensor, radius: int) -> Tensor:
    return _in_floats(lambda x: -_max_filter(-x, radius), plane)


def inscribed_side(mask: Tensor) -> Tensor:
    sums = tf.pad(tf.cumsum(tf.cumsum(tf.cast(mask > 0, tf.int32), 0), 1), [[1, 0], [1, 0]])
    fits, too_large = tf.constant(0), tf.reduce_min(size(mask)) + 1
    while too_large - fits > 1:
        side = (fits + too_large) // 2
        held = sums[side:, side:] - sums[side:, :-side] - sums[:-side, side:] + sums[:-side, :-side]
        found = tf.reduce_any(held == side * side)
        fits, too_large = tf.where(found, side, fits), tf.where(found, too_large, side)
    return (fits + 1) // 2 * 2 - 1


def resize(x: Tensor, extent: Tensor) -> Tensor:
    def by_halves(x: Tensor) -> Tensor:
        while tf.reduce_any(size(x) >= 2 * wanted):
            tf.autograph.experimental.set_loop_options(shape_invariants=[(x, tf.TensorShape([None, None, x.shape[2]]))])
            x = tf.floor(tf.image.resize(x, tf.where(size(x) >= 2 * wanted, size(x) // 2, size(x))) + 0.5)
        return tf.image.resize(x, wanted)

    wanted = tf.convert_to_tensor(extent, tf.int32)
    return x if tf.reduce_all(size(x) == wanted) else _in_floats(by_halves, x)


def remap(x: Tensor, grid: Tensor, extent: Tensor, black_outside: bool = False) -> Tensor:
    pixels, extent = x if x.shape.rank == 3 else x[..., None], tf.convert_to_tensor(extent, tf.int32)
    points = tf.raw_ops.ResizeBilinear(images=grid[None], size=extent, align_corners=True)
    if black_outside:
        pixels, points = pad(pixels, 1), points + 1

    def band(top: Tensor) -> Tensor:  # a band at a time, or the four corners take forty times the photo's memory
        return tf.saturate_cast(warp.sample(pixels[None], points[:, top : top + 64])[0] + 0.5, tf.uint8)

    points = tf.pad(points, [[0, 0], [0, -extent[0] % 64], [0, 0], [0, 0]])
    bands = tf.map_fn(band, tf.range(0, extent[0], 64), fn_output_signature=tf.uint8)
    result = tf.reshape(bands, (-1, extent[1], pixels.shape[-1]))[: extent[0]]
    return result if x.shape.rank == 3 else result[..., 0]


def rot90(x: Tensor, turns: Tensor) -> Tensor:
    return tf.ensure_shape(tf.image.rot90(x, turns), (None, None, x.shape[2]))


def wrap(x: Tensor, extent: Tensor) -> Tensor:
    for axis in (0, 1):
        length = tf.shape(x)[axis]
        x = x if extent[axis] == length else tf.gather(x, tf.range(extent[axis]) % length, axis=axis)
    return x


def mean_filter(plane: Tensor, side: int) -> Tensor:
    return _in_floats(lambda x: tf.nn.avg_pool2d(x[None], side, 1, "SAME")[0], plane)


def grid_points(ys: Tensor, xs: Tensor) -> Tensor:
    return tf.stack(tf.meshgrid(ys, xs, indexing="ij"), 2)


def squares(x: Tensor, corners: Tensor, side: int) -> Tensor:
    x = x if x.shape.rank == 3 else x[..., None]
    spec = tf.TensorSpec((side, side, x.shape[2]), x.dtype)
    return tf.map_fn(
        lambda corner: tf.ensure_shape(crop(x, corner, corner + side), spec.shape), corners, fn_output_signature=spec
    )


def reduce(x: Tensor, factor: Tensor) -> Tensor:
    rows, columns = tf.unstack(size(x) // factor)

    def means(x: Tensor) -> Tensor:
        strips = tf.reduce_mean(tf.reshape(x, (rows, factor, -1)), 1)
        return tf.reduce_mean(tf.reshape(strips, (rows, columns, factor, x.shape[2])), 2)

    return _in_floats(means, x)


def enlarge(x: Tensor, factor: Tensor) -> Tensor:
    return _in_floats(lambda x: tf.image.resize(x, size(x) * factor), x)


def repeat(x: Tensor, factor: Tensor) -> Tensor:
    return _in_floats(lambda x: tf.image.resize(x, size(x) * factor, "nearest"), x)


def pad(x: Tensor, margin: Tensor) -> Tensor:
    return tf.ensure_shape(
        tf.pad(x, [[margin, margin]] * 2 + [[0, 0]] * (x.shape.rank - 2)), (None, None, *x.shape[2:])
    )


def crop(x: Tensor, start: Tensor, stop: Tensor) -> Tensor:
    return x[start[0] : stop[0], start[1] : stop[1]]


def with_crop(x: Tensor, start: Tensor, part: Tensor) -> Tensor:
    result = tf.raw_ops.TensorStridedSliceUpdate(
        input=x, begin=start, end=start + size(part), strides=[1, 1], value=part
    )
    return tf.ensure_shape(result, x.shape)


def mirror_crop(x: Tensor, start: Tensor, stop: Tensor) -> Tensor:
    part = crop(x, start, stop)
    for axis in (0, 1):
        length = tf.shape(part)[axis]
        index = tf.range((stop - start)[axis]) % (2 * length)
        part = tf.gather(part, tf.minimum(index, 2 * length - 1 - index), axis=axis)
    return part


def place(plane: Tensor, start: Tensor, extent: Tensor) -> Tensor:
    return tf.pad(plane, tf.stack([start, extent - start - size(plane)], 1))


def _grid(rows: Tensor, columns: Tensor) -> Tensor:
    return grid_points(tf.range(rows), tf.range(columns))


def displace(picture: Tensor, offsets: Tensor, origin: Tensor) -> Tensor:
    places = _grid(*tf.unstack(size(offsets))) + origin + tf.cast(offsets, tf.int32)
    return at(picture, clip(places, 0, size(picture) - 1))


def blocks(x: Tensor, corners: Tensor, side: Tensor) -> Tensor:
    return f32(at(x if x.shape.rank == 3 else x[..., None], corners[:, None, None] + _grid(side, side)))


def with_blocks(x: Tensor, corners: Tensor, values: Tensor) -> Tensor:
    places = corners[:, None, None] + _grid(tf.shape(values)[1], tf.shape(values)[1])
    return tf.tensor_scatter_nd_update(x, places, values if x.shape.rank == 3 else values[..., 0])


def match(areas: Tensor, templates: Tensor) -> Tensor:
    extent = tf.shape(areas)[1:3]
    ours, theirs = (tf.signal.rfft2d(tf.transpose(x, (0, 3, 1, 2)), extent) for x in (areas, templates))
    rows, columns = tf.unstack(extent - tf.shape(templates)[1:3] + 1)
    return tf.signal.irfft2d(tf.reduce_sum(ours * tf.math.conj(theirs), 1), extent)[:, :rows, :columns]


def correlate(planes: list[Tensor], pairs: list[tuple[int, int]], reach: int) -> list[Tensor]:
    extent = -(-(size(planes[0]) + reach) // 32) * 32
    spectra = [tf.signal.rfft2d(plane, extent) for plane in planes]
    places = (_grid(2 * reach + 1, 2 * reach + 1) - reach) % extent
    return [at(tf.signal.irfft2d(spectra[b] * tf.math.conj(spectra[a]), extent), places) for a, b in pairs]
