"""Backward maps: sampling through one, inverting it, and carrying points both ways.

A map holds (x, y) in pixels, and (0, 0) is the centre of the top left pixel. `BM[i, j]` is where the flat page's
pixel (j, i) lies in the photo. A coarse map, a grid, runs from corner to corner: its first and last nodes are the
page's first and last pixels.
"""

from typing import Any

import cv2
import numpy as np

_BAND = 1 << 20  # pixels sampled at a time


def sample(image: Any, points: Any) -> Any:
    """Bilinear samples of (batch, H, W, C) at (batch, ..., 2), in `keras.ops`. Beyond the edge, the edge repeats.

    Both arguments have a gradient, and any size may be unknown when traced.
    """
    from keras import ops

    batch, height, width, channels = ops.shape(image)
    x, y = (ops.reshape(axis, (batch, -1)) for axis in ops.split(points, 2, -1))
    x, y = ops.clip(x, 0, ops.cast(width - 1, x.dtype)), ops.clip(y, 0, ops.cast(height - 1, y.dtype))
    left, top = (ops.cast(ops.floor(axis), "int32") for axis in (x, y))
    across, down = (x - ops.cast(left, x.dtype))[..., None], (y - ops.cast(top, y.dtype))[..., None]
    pixels, first_row = ops.reshape(image, (-1, channels)), ops.arange(batch, dtype="int32")[:, None] * height

    def along(row: Any) -> Any:
        a, b = (
            ops.cast(ops.take(pixels, (first_row + row) * width + column, 0), x.dtype)
            for column in (left, ops.minimum(left + 1, width - 1))
        )
        return a + across * (b - a)

    upper = along(top)
    mixed = upper + down * (along(ops.minimum(top + 1, height - 1)) - upper)
    return ops.reshape(mixed, (*ops.shape(points)[:-1], channels))


def identity(rows: int, columns: int, size: tuple[float, float] | None = None) -> np.ndarray:
    """The grid that changes nothing. Its last node is at `size` (x, y), by default the last pixel."""
    right, bottom = size or (columns - 1, rows - 1)
    return np.stack(np.meshgrid(np.linspace(0, right, columns), np.linspace(0, bottom, rows)), -1).astype(np.float32)


def _planes(grid: np.ndarray, shape: tuple[int, ...], rows: range) -> list[np.ndarray]:
    """Some rows of the enlarged x and y. OpenCV interpolates one channel exactly, but not two together."""
    sy, sx = ((have - 1) / max(want - 1, 1) for have, want in zip(grid.shape[:2], shape[:2], strict=True))
    first = min(int(sy * rows[0]), len(grid) - 1)
    place, flags = np.array([[sx, 0, 0], [0, sy, sy * rows[0] - first]]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    planes = cv2.split(np.ascontiguousarray(grid[first : int(sy * rows[-1]) + 2], np.float32))
    return [
        cv2.warpAffine(x, place, (shape[1], len(rows)), flags=flags, borderMode=cv2.BORDER_REPLICATE) for x in planes
    ]


def enlarge(grid: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The grid as a map of `shape`."""
    return cv2.merge(_planes(grid, shape, range(shape[0])))


def remap(
    pixels: np.ndarray, grid: np.ndarray, shape: tuple[int, ...], border: int = cv2.BORDER_REPLICATE
) -> np.ndarray:
    """The flat page of `shape` that a grid or a full map cuts from a photo."""
    page = np.empty((*shape[:2], *pixels.shape[2:]), pixels.dtype)
    for top in range(0, shape[0], step := max(1, _BAND // shape[1])):
        x, y = _planes(grid, shape, range(top, min(top + step, shape[0])))
        cv2.remap(pixels, x, y, cv2.INTER_LINEAR, page[top : top + step], border)
    return page


def _lookup(grid: np.ndarray, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Values and both derivatives at fractional nodes, with x + iy for a point. Beyond the edge, the slope goes on."""
    rows, columns = grid.shape
    left, top = np.clip(nodes.real, 0, columns - 2).astype(int), np.clip(nodes.imag, 0, rows - 2).astype(int)
    u, v, index = nodes.real - left.astype(np.float32), nodes.imag - top.astype(np.float32), top * columns + left
    a, b, c, d = (grid.ravel().take(index + step) for step in (0, 1, columns, columns + 1))
    twist, near_u, near_v = d - c - b + a, np.clip(u, 0, 1), np.clip(v, 0, 1)
    along_u, along_v = b - a + twist * near_v, c - a + twist * near_u
    return a + along_u * u + along_v * v - twist * near_u * near_v, along_u, along_v


def _packed(points: Any) -> np.ndarray:
    return np.ascontiguousarray(points, np.float32).view(np.complex64)[..., 0]


def _unpacked(points: np.ndarray) -> np.ndarray:
    return np.stack([points.real, points.imag], -1).astype(np.float32)


def to_photo(grid: np.ndarray, points: Any) -> np.ndarray:
    """Where points (..., 2), given in the map's own columns and rows, lie in the photo."""
    return _unpacked(_lookup(_packed(grid), _packed(points))[0])


def to_page(grid: np.ndarray, points: Any, iterations: int = 30) -> np.ndarray:
    """The inverse of `to_photo`, by Newton's method from the best affine guess."""
    values, wanted = _packed(grid), _packed(points)
    every = max(1, min(values.shape) // 8)
    known, nodes = grid[::every, ::every].reshape(-1, 2), np.mgrid[: len(grid) : every, : grid.shape[1] : every]
    fit = np.linalg.lstsq(np.c_[known, np.ones(len(known))], (nodes[1] + 1j * nodes[0]).ravel())[0].astype(np.complex64)
    guess = fit[0] * wanted.real + fit[1] * wanted.imag + fit[2]
    for i in range(iterations):
        value, along_u, along_v = _lookup(values, guess)
        error, area = (wanted - value).conj(), (along_u.conj() * along_v).imag
        step = ((error * along_v).imag - 1j * (error * along_u).imag) / np.where(area == 0, 1, area)
        guess = guess + step / np.maximum(1, np.abs(step) * (4 + i) / max(values.shape))
        if np.abs(step).max(initial=0) < 1e-3:
            break
    return _unpacked(guess)


def forward_map(backward: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """FM: for each pixel of a photo of `shape`, its place in the backward map; NaN where the page is not."""
    places = to_page(backward, identity(shape[0], shape[1]))
    places[((places < -0.5) | (places > np.array(backward.shape[1::-1]) - 0.5)).any(-1)] = np.nan
    return places
