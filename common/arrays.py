"""Operations on pictures in NumPy and OpenCV. `common.tensors` has the same in TensorFlow.

Code that takes either module as its `xp` is written once for the predictor and the SavedModel. A picture is
(rows, columns, channels) and a plane is (rows, columns), in bytes or float32. Points and sizes are (y, x).
"""

import cv2
import numpy as np

from common import warp
from common.io import images

amax, arange, argmin, argsort, asarray, clip = np.max, np.arange, np.argmin, np.argsort, np.asarray, np.clip
concatenate, exp, log, maximum, mean, minimum = np.concatenate, np.exp, np.log, np.maximum, np.mean, np.minimum
nonzero, reshape, stack, take, total, where = np.argwhere, np.reshape, np.stack, np.take, np.sum, np.where
amin, any_true, ceil, rint, sqrt, zeros = np.min, np.any, np.ceil, np.rint, np.sqrt, np.zeros


def i32(x: np.ndarray) -> np.ndarray:
    return np.asarray(x, np.int32)


def f32(x: np.ndarray) -> np.ndarray:
    return np.asarray(x, np.float32)


def size(x: np.ndarray) -> np.ndarray:
    """The lengths of the first two axes."""
    return np.array(x.shape[:2])


def binary(condition: np.ndarray) -> np.ndarray:
    """255 where it holds, else 0."""
    return condition.view(np.uint8) * np.uint8(255)


def grey(rgb: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def planar(x: np.ndarray) -> np.ndarray:
    """As a batch of one, with its channels first."""
    return np.stack(cv2.split(x))[None]


def interleaved(planes: np.ndarray) -> np.ndarray:
    """The picture that `planar` made these planes from."""
    return cv2.merge([*planes[0]])


def distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """|a − b|, also of bytes."""
    return cv2.absdiff(a, b)


def max_norm(colours: np.ndarray) -> np.ndarray:
    """Of the three colours' sizes. A reduction over that axis takes longer."""
    sizes = np.abs(colours)
    return np.asarray(np.maximum(np.maximum(sizes[..., 0], sizes[..., 1]), sizes[..., 2]))


def squared_distance(a: np.ndarray, b: np.ndarray, mask: np.ndarray) -> float:
    return float(cv2.norm(a, b, cv2.NORM_L2SQR, mask))


def add(picture: np.ndarray, change: np.ndarray) -> np.ndarray:
    """RGB bytes with a change in floats, rounded and saturated. A plane, up to ±127, changes all three."""
    if change.ndim == 3:
        return cv2.add(picture, change, dtype=cv2.CV_8U)
    raised = cv2.cvtColor(cv2.add(change, 128, dtype=cv2.CV_8U), cv2.COLOR_GRAY2RGB)  # bytes are far faster to spread
    return cv2.addWeighted(picture, 1, raised, 1, -128)


def spread(colours: np.ndarray, extent: np.ndarray) -> np.ndarray:
    """A picture in bytes, of the size `extent`, from one row or one column of colours."""
    return cv2.resize(np.round(colours).astype(np.uint8), extent[::-1].tolist(), interpolation=cv2.INTER_NEAREST)


def blend(below: np.ndarray, above: np.ndarray, opacity: np.ndarray) -> np.ndarray:
    """Of pictures in bytes, by a plane from 0 to 1."""
    return cv2.blendLinear(above, below, opacity, 1 - opacity)


def box_blur(x: np.ndarray, radius: int) -> np.ndarray:
    return cv2.blur(x, (2 * radius + 1, 2 * radius + 1), borderType=cv2.BORDER_REPLICATE)


def dilate(plane: np.ndarray, radius: int) -> np.ndarray:
    return cv2.dilate(plane, np.ones((2 * radius + 1, 2 * radius + 1), np.uint8))


def erode(plane: np.ndarray, radius: int) -> np.ndarray:
    return cv2.erode(plane, np.ones((2 * radius + 1, 2 * radius + 1), np.uint8))


def inscribed_side(mask: np.ndarray) -> int:
    """The side of the largest upright square in a mask, rounded up to an odd number; or −1."""
    return 2 * int(cv2.distanceTransform(pad(mask, 1), cv2.DIST_C, 3).max()) - 1


def resize(x: np.ndarray, extent: np.ndarray) -> np.ndarray:
    return x if (size(x) == extent).all() else images.resized(x, tuple(np.asarray(extent).tolist()))


def remap(x: np.ndarray, grid: np.ndarray, extent: np.ndarray, black_outside: bool = False) -> np.ndarray:
    """The picture of the size `extent` along a backward map, which is (x, y) in pixels at a few nodes."""
    return warp.remap(
        x, grid, tuple(np.asarray(extent).tolist()), cv2.BORDER_CONSTANT if black_outside else cv2.BORDER_REPLICATE
    )


def rot90(x: np.ndarray, turns: int) -> np.ndarray:
    return np.ascontiguousarray(np.rot90(x, turns))


def wrap(x: np.ndarray, extent: np.ndarray) -> np.ndarray:
    """Repeated below and to the right, up to the size `extent`."""
    below, right = (extent - size(x)).tolist()
    return cv2.copyMakeBorder(x, 0, below, 0, right, cv2.BORDER_WRAP) if below or right else x


def mean_filter(plane: np.ndarray, side: int) -> np.ndarray:
    return cv2.blur(plane, (side, side))


def grid_points(ys: np.ndarray, xs: np.ndarray) -> np.ndarray:
    return np.stack(np.meshgrid(ys, xs, indexing="ij"), -1)


def reduce(x: np.ndarray, factor: int) -> np.ndarray:
    """The mean of each square of `factor` px, which divides both sides."""
    return x if factor == 1 else cv2.resize(x, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)


def enlarge(x: np.ndarray, factor: int) -> np.ndarray:
    return x if factor == 1 else cv2.resize(x, None, fx=factor, fy=factor)


def repeat(x: np.ndarray, factor: int) -> np.ndarray:
    """Enlarged without blending."""
    return cv2.resize(x, None, fx=factor, fy=factor, interpolation=cv2.INTER_NEAREST)


def pad(x: np.ndarray, margin: int) -> np.ndarray:
    return cv2.copyMakeBorder(x, margin, margin, margin, margin, cv2.BORDER_CONSTANT, value=0)


def crop(x: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    return x[start[0] : stop[0], start[1] : stop[1]]


def with_crop(x: np.ndarray, start: np.ndarray, part: np.ndarray) -> np.ndarray:
    """A copy with the part put in."""
    result = x.copy()
    crop(result, start, start + size(part))[:] = part
    return result


def mirror_crop(x: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """A crop that goes on as a mirror image below and to the right of the picture."""
    part = crop(x, start, stop)
    below, right = (stop - start - part.shape[:2]).tolist()
    return cv2.copyMakeBorder(part, 0, below, 0, right, cv2.BORDER_REFLECT) if below or right else part


def place(plane: np.ndarray, start: np.ndarray, extent: np.ndarray) -> np.ndarray:
    """Zeros of the size `extent`, with the plane at `start`."""
    below, right = (extent - start - plane.shape).tolist()
    return cv2.copyMakeBorder(plane, int(start[0]), below, int(start[1]), right, cv2.BORDER_CONSTANT, value=0)


def displace(picture: np.ndarray, offsets: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """For each pixel of an area that starts at `origin`, the picture's pixel at its offset, or at the edge."""
    places = cv2.merge([offsets[..., axis] + np.float32(origin[axis]) for axis in (1, 0)])
    return cv2.remap(picture, places, None, cv2.INTER_NEAREST | cv2.WARP_RELATIVE_MAP, borderMode=cv2.BORDER_REPLICATE)


def at(x: np.ndarray, points: np.ndarray) -> np.ndarray:
    return x[points[..., 0], points[..., 1]]


def _squares(x: np.ndarray, side: int) -> np.ndarray:
    """`sliding_window_view`, whose checks take longer than most uses of it."""
    x = np.atleast_3d(x)
    shape = x.shape[0] - side + 1, x.shape[1] - side + 1, side, side, x.shape[2]
    return np.ndarray(shape, x.dtype, x, strides=(*x.strides[:2] * 2, x.itemsize))


def squares(x: np.ndarray, corners: np.ndarray, side: int) -> np.ndarray:
    """(N, side, side, channels) squares, from their top left corners."""
    return at(_squares(np.ascontiguousarray(x), side), corners)


def blocks(x: np.ndarray, corners: np.ndarray, side: int) -> np.ndarray:
    """`squares`, as floats."""
    return f32(squares(x, corners, side))


def with_blocks(x: np.ndarray, corners: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A copy with the squares put in. They do not overlap."""
    result = x.copy()
    _squares(result, values.shape[1])[corners[:, 0], corners[:, 1]] = values
    return result


def match(areas: np.ndarray, templates: np.ndarray) -> np.ndarray:
    """The sum of products of each block with its template, wherever that fits: (N, rows, columns)."""
    return np.stack([cv2.matchTemplate(*pair, cv2.TM_CCORR) for pair in zip(areas, templates, strict=True)])


def correlate(planes: list[np.ndarray], pairs: list[tuple[int, int]], reach: int) -> list[np.ndarray]:
    """For each pair (a, b) of the planes, Σ a(p) b(p + s) for every offset s up to `reach`, with 0 in the middle."""
    below, right = (cv2.getOptimalDFTSize(length + reach) - length for length in planes[0].shape)
    spectra = [cv2.dft(cv2.copyMakeBorder(plane, 0, below, 0, right, cv2.BORDER_CONSTANT)) for plane in planes]
    offsets, flags = np.arange(-reach, reach + 1), cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT
    products = (cv2.mulSpectrums(spectra[b], spectra[a], 0, conjB=True) for a, b in pairs)
    return [cv2.idft(product, flags=flags)[offsets][:, offsets] for product in products]
