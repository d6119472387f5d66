"""`common.arrays` in TensorFlow, for sizes and factors that are known only when a request comes.

TensorFlow's CPU kernels are fast along long rows, and ten times slower along a last axis of one or three channels,
in running sums, and in gathering single values. So filters run down the columns, twice, with a transpose between.
"""

from collections.abc import Callable
from functools import cache, partial, wraps
from typing import Any

import tensorflow as tf

from common.layers import Tensor

arange, argsort, asarray, concatenate = tf.range, tf.argsort, tf.convert_to_tensor, tf.concat
exp, log, maximum, mean, minimum = tf.exp, tf.math.log, tf.maximum, tf.reduce_mean, tf.minimum
reshape, stack, take, total, where, at = tf.reshape, tf.stack, tf.gather, tf.reduce_sum, tf.where, tf.gather_nd
any_true, ceil, rint, sqrt, zeros = tf.reduce_any, tf.math.ceil, tf.round, tf.sqrt, tf.zeros

_BAND = 1 << 16  # pixels worked on at a time, so that what is computed from them stays in the cache


def _traced(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Traced once for each type of picture, of any size, and not at every call."""

    @cache
    def version(*specs: tf.TensorSpec) -> Any:
        return tf.function(function, input_signature=specs)

    @wraps(function)
    @tf.autograph.experimental.do_not_convert
    def call(picture: Tensor, *more: Any) -> Tensor:
        picture, others = tf.convert_to_tensor(picture), [tf.convert_to_tensor(x) for x in more]
        spec = tf.TensorSpec((None, None, *picture.shape[2:]), picture.dtype)
        return version(spec, *(tf.TensorSpec(x.shape, x.dtype) for x in others))(picture, *others)

    return call


def i32(x: Tensor) -> Tensor:
    return tf.cast(x, tf.int32)


def f32(x: Tensor) -> Tensor:
    return tf.cast(x, tf.float32)


def _bytes(x: Tensor) -> Tensor:
    return tf.cast(clip(x + 0.5, 0.0, 255.0), tf.uint8)


def _in_floats(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """A function from a picture to floats, applied to a picture or a plane, whose type the result gets."""
    channels = x.shape[2] if x.shape.rank == 3 else 1
    result = tf.ensure_shape(function(x if x.shape.rank == 3 else tf.expand_dims(x, 2)), (None, None, channels))
    result = result if x.shape.rank == 3 else tf.squeeze(result, 2)
    return _bytes(result) if x.dtype == tf.uint8 else result


def _in_bands(function: Callable[[Tensor, Tensor], Tensor], extent: Tensor) -> Tensor:
    """The rows of bytes that the function gives from each top to each bottom, joined."""
    step = tf.maximum(_BAND // extent[1], 1)
    count = -(-extent[0] // step)
    _, bands = tf.while_loop(
        lambda i, _: i < count,
        lambda i, bands: (i + 1, bands.write(i, function(i * step, tf.minimum(i * step + step, extent[0])))),
        (0, tf.TensorArray(tf.uint8, count, infer_shape=False)),
        parallel_iterations=2,  # more would push each other out of the cache
    )
    return bands.concat()


def _both_ways(down: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """A function that works down a plane's columns, applied to the columns and the rows of a plane or a picture."""
    if x.shape.rank == 2:
        return tf.ensure_shape(down(tf.transpose(down(tf.transpose(x)))), (None, None))
    for _ in range(2):
        rows, columns, channels = tf.shape(x)[0], tf.shape(x)[1], x.shape[2]
        x = down(tf.reshape(tf.transpose(x, (1, 0, 2)), (columns, rows * channels)))
        x = tf.reshape(x, (-1, rows, channels))
    return x


def _max_down(plane: Tensor, side: Tensor, padding: str) -> Tensor:
    pooled = tf.raw_ops.MaxPoolV2(input=plane[None, :, None], ksize=[1, side, 1, 1], strides=[1] * 4, padding=padding)
    return tf.squeeze(pooled, (0, 2))


def _negative(x: Tensor) -> Tensor:
    return tf.bitwise.invert(x) if x.dtype == tf.uint8 else -x


def amax(x: Tensor, axis: Any = None, keepdims: bool = False) -> Tensor:
    if axis == 0 and x.dtype == tf.uint8 and x.shape.rank == 2 and not keepdims:
        return _max_down(x, tf.shape(x)[0], "VALID")[0]
    return tf.reduce_max(x, axis, keepdims)


def amin(x: Tensor, axis: Any = None) -> Tensor:
    return _negative(amax(_negative(x), 0)) if axis == 0 else tf.reduce_min(x, axis)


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


def _luma(rgb: Tensor) -> Tensor:
    red, green, blue = map(f32, tf.unstack(rgb, axis=2))
    return 0.299 * red + 0.587 * green + 0.114 * blue


@_traced
def grey(rgb: Tensor) -> Tensor:
    if rgb.dtype != tf.uint8:
        return _luma(rgb)
    plane = _in_bands(lambda top, bottom: tf.cast(_luma(rgb[top:bottom]) + 0.5, tf.uint8), size(rgb))
    return tf.ensure_shape(plane, (None, None))


def planar(x: Tensor) -> Tensor:
    return tf.transpose(x, (2, 0, 1))[None] if x.shape.rank == 3 else x[None, None]


def interleaved(planes: Tensor) -> Tensor:
    return tf.transpose(planes[0], (1, 2, 0))


def distance(a: Tensor, b: Tensor) -> Tensor:
    return tf.maximum(a, b) - tf.minimum(a, b)


def max_norm(colours: Tensor) -> Tensor:
    red, green, blue = tf.unstack(tf.abs(colours), 3, -1)
    return tf.maximum(tf.maximum(red, green), blue)


def squared_distance(a: Tensor, b: Tensor, mask: Tensor) -> Tensor:
    errors = tf.reshape(tf.square(f32(distance(a, b))), (-1, 3))
    return tf.reduce_sum(tf.reshape(f32(mask > 0), (1, -1)) @ errors)


def add(picture: Tensor, change: Tensor) -> Tensor:
    return _in_floats(lambda x: f32(x) + (change if change.shape.rank == 3 else change[..., None]), picture)


def spread(colours: Tensor, extent: Tensor) -> Tensor:
    return tf.broadcast_to(_bytes(colours), [extent[0], extent[1], 3])


def blend(below: Tensor, above: Tensor, opacity: Tensor) -> Tensor:
    floats = f32(below)
    return _bytes(floats + opacity[..., None] * (f32(above) - floats))


@_traced
def mean_filter(x: Tensor, side: Tensor) -> Tensor:
    def down(plane: Tensor) -> Tensor:
        rows, columns = tf.unstack(tf.shape(plane))
        padded = f32(tf.gather(plane, clip(tf.range(rows + side - 1) - side // 2, 0, rows - 1)))
        kernel = tf.fill((side, 1, columns, 1), 1 / f32(side))
        return tf.squeeze(tf.nn.depthwise_conv2d(padded[None, :, None], kernel, [1] * 4, "VALID"), (0, 2))

    means = _both_ways(down, x)
    return tf.cast(means + 0.5, tf.uint8) if x.dtype == tf.uint8 else means


def box_blur(x: Tensor, radius: Tensor) -> Tensor:
    return mean_filter(x, 2 * radius + 1)


def dilate(plane: Tensor, radius: int) -> Tensor:
    return _both_ways(lambda x: _max_down(x, 2 * radius + 1, "SAME"), plane)


def erode(plane: Tensor, radius: int) -> Tensor:
    return _negative(dilate(_negative(plane), radius))


def inscribed_side(mask: Tensor) -> Tensor:
    """The corners of squares of a side are found from those of smaller ones, in steps that grow and then shrink."""
    corners, side, step = tf.ensure_shape(mask > 0, (None, None)), tf.constant(1), tf.constant(1)
    growing = tf.reduce_any(corners)
    is_empty = ~growing
    while step > 0:
        tf.autograph.experimental.set_loop_options(shape_invariants=[(corners, tf.TensorShape([None, None]))])
        tall = corners[step:] & corners[:-step]
        larger = tall[:, step:] & tall[:, :-step]
        fits = tf.reduce_any(larger)
        if fits:
            corners, side = larger, side + step
        growing &= fits
        step = tf.where(growing, 2 * step, step // 2)
    return tf.where(is_empty, -1, (side + 1) // 2 * 2 - 1)


def _bilinear(picture: Tensor, extent: Tensor) -> Tensor:
    return tf.squeeze(tf.raw_ops.ResizeBilinear(images=picture[None], size=extent, half_pixel_centers=True), 0)


@_traced
def resize(x: Tensor, extent: Tensor) -> Tensor:
    shape = tf.TensorShape([None, None, *x.shape[2:]])
    while tf.reduce_any(size(x) != extent):
        tf.autograph.experimental.set_loop_options(shape_invariants=[(x, shape)])
        halving = size(x) >= 2 * extent
        step = tf.where(tf.reduce_any(halving), tf.where(halving, size(x) // 2, size(x)), extent)
        x = _in_floats(partial(_bilinear, extent=step), x)
    return x


def _weights(nodes: Tensor, length: Tensor) -> Tensor:
    """(length, nodes): linear interpolation from the first node to the last."""
    places = f32(tf.range(length)) * f32(nodes - 1) / f32(tf.maximum(length - 1, 1))
    return tf.nn.relu(1 - tf.abs(places[:, None] - f32(tf.range(nodes))))


@_traced
def _remap(x: Tensor, grid: Tensor, extent: Tensor) -> Tensor:
    """Each pixel is a crop of no size: that is TensorFlow's one kernel that samples a picture at any points."""
    batch = x[None] if x.shape.rank == 3 else x[None, ..., None]
    boxes = tf.tile(grid[..., ::-1] / f32(tf.maximum(size(x) - 1, 1)), (1, 1, 2))
    rows = tf.reshape(_weights(tf.shape(grid)[1], extent[1]) @ boxes, (tf.shape(grid)[0], -1))
    downwards = _weights(tf.shape(grid)[0], extent[0])

    def band(top: Tensor, bottom: Tensor) -> Tensor:
        nodes = tf.where(tf.reduce_any(downwards[top:bottom] > 0, 0))[:, 0]
        places = tf.gather(downwards[top:bottom], nodes, axis=1) @ tf.gather(rows, nodes)
        places = tf.reshape(tf.raw_ops.ClipByValue(t=places, clip_value_min=0.0, clip_value_max=1.0), (-1, 4))
        samples = tf.raw_ops.CropAndResize(
            image=batch, boxes=places, box_ind=tf.zeros(tf.shape(places)[:1], tf.int32), crop_size=[1, 1]
        )
        return tf.reshape(tf.cast(samples + 0.5, tf.uint8), (bottom - top, extent[1], *x.shape[2:]))

    return tf.ensure_shape(_in_bands(band, extent), (None, None, *x.shape[2:]))


def remap(x: Tensor, grid: Tensor, extent: Tensor, black_outside: bool = False) -> Tensor:
    x, grid = (pad(x, 1), grid + 1) if black_outside else (x, grid)
    return _remap(x, grid, extent)


def rot90(x: Tensor, turns: Tensor) -> Tensor:
    return tf.ensure_shape(tf.image.rot90(x, turns), (None, None, x.shape[2]))


def wrap(x: Tensor, extent: Tensor) -> Tensor:
    for axis in (0, 1):
        length = tf.shape(x)[axis]
        x = x if extent[axis] == length else tf.gather(x, tf.range(extent[axis]) % length, axis=axis)
    return x


def grid_points(ys: Tensor, xs: Tensor) -> Tensor:
    return tf.stack(tf.meshgrid(ys, xs, indexing="ij"), 2)


def squares(x: Tensor, corners: Tensor, side: int) -> Tensor:
    channels = x.shape[2] if x.shape.rank == 3 else 1
    rows = tf.reshape(x, (tf.shape(x)[0], -1))
    parts = tf.map_fn(
        lambda corner: tf.slice(rows, corner, (side, side * channels)),
        corners * [1, channels],
        fn_output_signature=tf.TensorSpec((side, side * channels), x.dtype),
    )
    return tf.reshape(parts, (-1, side, side, channels))


@_traced
def reduce(x: Tensor, factor: Tensor) -> Tensor:
    rows, columns = tf.unstack(size(x) // factor)

    def means(x: Tensor) -> Tensor:
        strips = tf.reduce_sum(tf.reshape(f32(x), (rows, factor, tf.shape(x)[1] * x.shape[2])), 1)
        return tf.reduce_sum(tf.reshape(strips, (rows, columns, factor, x.shape[2])), 2) / f32(factor * factor)

    return x if factor == 1 else _in_floats(means, x)


@_traced
def enlarge(x: Tensor, factor: Tensor) -> Tensor:
    return x if factor == 1 else _in_floats(partial(_bilinear, extent=size(x) * factor), x)


@_traced
def repeat(x: Tensor, factor: Tensor) -> Tensor:
    return _both_ways(lambda plane: tf.gather(plane, tf.range(tf.shape(plane)[0] * factor) // factor), x)


def pad(x: Tensor, margin: Tensor) -> Tensor:
    return tf.ensure_shape(
        tf.pad(x, [[margin, margin]] * 2 + [[0, 0]] * (x.shape.rank - 2)), (None, None, *x.shape[2:])
    )


def crop(x: Tensor, start: Tensor, stop: Tensor) -> Tensor:
    return tf.ensure_shape(tf.strided_slice(x, start, stop, [1, 1]), (None, None, *x.shape[2:]))


def with_crop(x: Tensor, start: Tensor, part: Tensor) -> Tensor:
    (top, left), (bottom, right) = tf.unstack(start), tf.unstack(start + size(part))
    band = tf.concat([x[top:bottom, :left], part, x[top:bottom, right:]], 1)
    return tf.concat([x[:top], band, x[bottom:]], 0)


@_traced
def mirror_crop(x: Tensor, start: Tensor, stop: Tensor) -> Tensor:
    part = crop(x, start, stop)
    for axis in (0, 1):
        length = tf.shape(part)[axis]
        index = tf.range(length, (stop - start)[axis]) % (2 * length)
        part = tf.concat([part, tf.gather(part, tf.minimum(index, 2 * length - 1 - index), axis=axis)], axis)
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
