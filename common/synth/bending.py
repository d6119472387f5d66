"""Sheets of paper bent in three dimensions, as a perspective camera sees them."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from common.synth.assets import Rng, log_uniform, pick

NODES = 64
_FINE = 2 * NODES - 1  # the nodes of the surface, so that creases are lit sharply
_KINDS = "plane", "curl", "curl", "book", "book", "fold", "fold", "folds", "folds", "fan", *["crumple"] * 4
CAREFUL_SHARE = 0.14  # of photos, taken from straight above a sheet that lies nearly flat
_STEPS = np.linspace(-1, 1, 129)


class Shape(NamedTuple):
    grid: np.ndarray  # (NODES, NODES, 2): where the page's nodes are, with the photo spanning 0..1
    shade: np.ndarray  # (rows, columns, 3): the light on the page
    spine: int = 0  # -1 or 1 if a facing page lies to the left or right


def _bend(points: np.ndarray, flat: np.ndarray, direction: float, slopes: np.ndarray) -> None:
    """Bend along one direction without stretching: the sheet rises by ∫sin and draws in by ∫(cos − 1) of its slope."""
    axis = np.array([np.cos(direction), np.sin(direction)], np.float32)
    position = (flat @ axis + 1) * 64
    index = np.clip(position, 0, 127.9).astype(int)
    for rates, towards in ((np.cos(slopes) - 1, (*axis, 0)), (np.sin(slopes), (0, 0, 1))):
        sums = (np.cumsum(rates) - rates) / 64
        moved = (sums - sums[64]).take(index) + (position - index) * rates.take(index) / 64
        for channel, share in enumerate(towards):
            if share:
                points[channel] += share * moved


@cache
def _facets(number: int) -> np.ndarray:
    """Flat triangles between random heights, 24 to a side. Such a field takes too long to make for each sample."""
    from scipy.interpolate import griddata

    rng = np.random.default_rng(number)
    corners = np.mgrid[-2:27, -2:27].reshape(2, -1).T + rng.uniform(-0.36, 0.36, (29 * 29, 2))
    heights = rng.uniform(-1.5, 1.5, len(corners))
    return np.asarray(griddata(corners, heights, tuple(np.mgrid[:24:384j, :24:384j])), np.float32)


def relief(rng: Rng, side: int, cells: float) -> np.ndarray:
    """Heights of crumpled paper whose side is 1: about `cells` long facets across, with slopes of about 1."""
    stretch = np.sqrt(rng.uniform(1, 3.5)) ** np.array([[1], [-1]])
    view = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), 16 * cells / side) * stretch
    view[:, 2] = rng.uniform(0, 384, 2)
    flags, field = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, _facets(int(rng.integers(12)))
    return cv2.warpAffine(field, view, (side, side), flags=flags, borderMode=cv2.BORDER_REFLECT) / np.float32(cells)


def ridges(rng: Rng, side: int, count: int) -> np.ndarray:
    """Heights of a sheet whose side is 1, where it has buckled: sharp crests and furrows that die out at both ends."""
    x, y = np.meshgrid(*[np.linspace(0, 1, side, dtype=np.float32)] * 2, sparse=True)
    heights = np.zeros((side, side), np.float32)
    for _ in range(count):
        (x0, y0), angle, length = rng.random(2).tolist(), rng.uniform(0, np.pi), rng.uniform(0.08, 0.5)
        cos, sin = float(np.cos(angle)), float(np.sin(angle))
        along = (x - x0) * cos + (y - y0) * sin
        across = (y - y0) * cos - (x - x0) * sin + rng.normal(0, 0.25) * np.abs(along)  # a crest has a kink
        near, far = (length * log_uniform(rng, 0.08, 0.5) for _ in range(2))
        tent = np.maximum(0, 1 - np.abs(along) / length - np.maximum(across / near, -across / far))
        heights += tent * (min(near, far) * rng.uniform(0.4, 1) * pick(rng, (1, 1, -1)))
    return heights


def _crumple(rng: Rng, points: np.ndarray, steepness: float) -> None:
    """Raise facets of three sizes, and ridges. The sheet draws in where it is steep; its mean shrinking is less."""
    sizes = (
        (rng.uniform(2, 4), 0.8),
        (rng.uniform(5, 9), rng.uniform(0.4, 1)),
        (rng.uniform(11, 20), rng.uniform(0, 0.8)),
    )
    heights = sum((steepness * share * relief(rng, _FINE, cells) for cells, share in sizes), np.zeros_like(points[2]))
    if steepness > 0.05 and rng.random() < 0.75:
        uneven = cv2.resize(rng.uniform(0.1, 1.2, (3, 3)).astype(np.float32), heights.shape)
        heights = heights * uneven + ridges(rng, _FINE, int(rng.integers(4, 22))) * rng.uniform(0.4, 1)
    points[2] += heights
    for plane, axis in ((0, 1), (1, 0)):
        slack = cv2.blur(
            1 - 1 / np.sqrt(1 + (np.gradient(heights, axis=axis) * _FINE) ** 2), (3 + 24 * plane, 27 - 24 * plane)
        )
        points[plane] -= np.cumsum(slack - slack.mean(axis, keepdims=True) * 0.7, axis) / _FINE


def _surface(rng: Rng, aspect: float, kind: str) -> tuple[np.ndarray, int]:
    """x, y and z planes of a sheet whose longer side is 1."""
    half = np.array([aspect, 1]) / max(aspect, 1) / 2
    flat = np.stack(np.meshgrid(*(np.linspace(-h, h, _FINE, dtype=np.float32) for h in half)), -1)
    points = np.stack([flat[..., 0], flat[..., 1], np.zeros_like(flat[..., 0])])
    spine = 0

    def direction(square: float) -> float:
        return np.pi / 2 * rng.integers(4) + rng.normal(0, 0.05) if rng.random() < square else rng.uniform(0, 2 * np.pi)

    _bend(points, flat, direction(0.5), rng.normal(0, 0.12) * _STEPS)
    if kind == "book":
        spine = pick(rng, (-1, 1))
        gutter = np.exp(np.minimum(0, (spine * _STEPS - half[0]) / rng.uniform(0.05, 0.2)))
        _bend(points, flat, rng.normal(0, 0.04), spine * rng.uniform(0.4, 1.15) * gutter + rng.uniform(0, 0.5) * _STEPS)
    for _ in range(rng.integers(1, 3) if kind == "curl" else 0):
        wave = np.sin(_STEPS * rng.uniform(2, 9) + rng.uniform(0, 6.3))
        _bend(points, flat, direction(0.6), rng.uniform(0.15, 0.6) * wave)
    for _ in range({"fold": int(rng.integers(1, 4)), "folds": int(rng.integers(4, 9)), "crumple": 3}.get(kind, 0)):
        crease = np.tanh((_STEPS - rng.uniform(-0.42, 0.42)) / log_uniform(rng, 0.002, 0.02))
        angle = rng.normal(0, 0.33 if kind == "fold" else 0.2)
        _bend(points, flat, direction(0.75 if kind == "fold" else 0.3), angle * (crease - crease[32:97].mean()))
    hub = half * rng.permutation([pick(rng, (-1, 1)), rng.uniform(-1, 1)])
    for _ in range(rng.integers(3, 7) if kind == "fan" else 0):  # folds that meet at one point of the edge
        angle = rng.uniform(0, np.pi)
        crease = np.tanh((_STEPS - hub @ (np.cos(angle), np.sin(angle))) / log_uniform(rng, 0.002, 0.01))
        _bend(points, flat, angle, rng.normal(0, 0.2) * (crease - crease[32:97].mean()))
    if kind == "crumple" or rng.random() < (0.4 if kind == "folds" else 0.15):
        _crumple(rng, points, rng.uniform(0.08, 0.4) if kind == "crumple" else 0.035)
    return points, spine


def cast_shadow(rng: Rng, heights: np.ndarray) -> np.ndarray:
    """In 0..1: where a surface, whose side is 1, hides a low lamp from itself."""
    turns, side = int(rng.integers(4)), len(heights)
    raised = np.rot90(heights, turns) + np.linspace(0, log_uniform(rng, 0.15, 0.8), side, dtype=np.float32)
    return np.rot90(np.clip((np.maximum.accumulate(raised, 1) - raised) * log_uniform(rng, 60, 400), 0, 1), -turns)


def _shade(rng: Rng, points: np.ndarray) -> np.ndarray:
    """The light of two lamps, which are sometimes of different colours, and the sheet's shadows on itself."""
    (ax, ay, az), (bx, by, bz) = np.gradient(points, axis=2), np.gradient(points, axis=1)
    normals = cv2.merge([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])
    normals /= np.sqrt(cv2.transform(normals * normals, np.ones((1, 3))))[..., None]
    lamps = np.c_[rng.normal(0, log_uniform(rng, 0.4, 1.4), (2, 2)), np.ones(2)]
    colours = np.exp(rng.normal(0, 0.05 if rng.random() < 0.75 else 0.7, (3, 2))) * (1, rng.uniform(0, 0.8))
    lit = cv2.transform(np.maximum(cv2.transform(normals, lamps), 0), colours / colours.sum(1, keepdims=True))
    if rng.random() < 0.5:
        lit *= 1 - cast_shadow(rng, points[2])[..., None] * (rng.uniform(0.2, 0.7) * rng.uniform(0.75, 1, 3))
    diffuse = rng.uniform(0.25, 0.85)
    return np.asarray(1 - diffuse + lit * (diffuse / max(float(lit.max()), 1e-3)), np.float32)


def is_unfolded(grid: np.ndarray) -> bool:
    """Whether no part of the sheet faces away or is seen nearly edge on."""
    across, down = np.diff(grid, axis=1)[:-1], np.diff(grid, axis=0)[:, :-1]
    area = across[..., 0] * down[..., 1] - across[..., 1] * down[..., 0]
    return bool(area.min() > 0.15 * area.mean())


def framed(rng: Rng, grid: np.ndarray, overflow: bool, square: bool = False) -> np.ndarray:
    """Place a projected sheet in a photo that spans 0..1: with a margin, or running off some sides."""
    low, high = grid.reshape(-1, 2).T.copy().min(1), grid.reshape(-1, 2).T.copy().max(1)
    margins = rng.uniform(0, 1, (2, 2)) * log_uniform(rng, 0.03, 0.2 if rng.random() < 0.8 else 0.7)
    if overflow:
        margins -= rng.uniform(0.03, 0.2, (2, 2)) * (rng.random((2, 2)) < rng.uniform(0.3, 1.3))
    low, high = low - margins[0] * (high - low), high + margins[1] * (high - low)
    if square:
        spare = ((high - low).max() - (high - low)) / 2
        low, high = low - spare, high + spare
    return np.asarray((grid - low) / (high - low), np.float32)


def bent(rng: Rng, aspect: float, square: bool = False) -> Shape:
    """A sheet of this width to height, turned by less than 45°, so that its top side is on top.

    The photo is squeezed to a square, as a network's input is. With `square` it is one, and shows the whole sheet.
    """
    careful = rng.random() < CAREFUL_SHARE
    while True:
        points, spine = _surface(rng, aspect, "plane" if careful else pick(rng, _KINDS))
        overflow = rng.random() < (0.6 if spine else 0.1) and not square
        tilt = rng.normal(0, (0.12 if overflow else 0.26), 2).clip(-0.7, 0.7)
        turn = rng.normal(0, 0.05 if overflow else 0.14) if overflow or rng.random() < 0.7 else rng.uniform(-0.8, 0.8)
        if careful:
            care = log_uniform(rng, 0.01, 0.3)
            tilt, turn, points[2] = care * tilt, care * turn, care * points[2]
        rotation = cv2.Rodrigues(np.array([0, 0, turn]))[0] @ cv2.Rodrigues(np.array([*tilt, 0.0]))[0]
        x, y, z = np.einsum("ij,jrc->irc", rotation.astype(np.float32), points[:, ::2, ::2])
        grid = framed(rng, np.stack([x, y], -1) / (z + rng.uniform(0.9, 2.0))[..., None], overflow, square)
        across, down = (grid[:, -1] - grid[:, 0]).sum(0), (grid[-1] - grid[0]).sum(0)
        if abs(across[1] - down[0]) < across[0] + down[1] and is_unfolded(grid):
            return Shape(grid, _shade(rng, points), spine)
