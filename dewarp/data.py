"""Training batches: a flat page with its labels, bent by a map and photographed."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from common import warp
from common.cli import console
from common.errors import InputError
from common.io import images
from common.io.files import find
from common.synth import bending, camera, desk, pages, text
from common.synth.assets import Assets, Rng, log_uniform, pick
from common.training.config import Options
from common.training.feed import WHOLE, Batch, Shard, share_of, shuffled
from dewarp import datasets, extract
from dewarp.compact.config import MARGIN, PATCH
from dewarp.config import ForCenNetConfig, Recipe
from dewarp.datasets import Example

LINES = 12  # of a page, for the curvature loss
_UNIT = warp.identity(bending.NODES, bending.NODES, (1, 1))


class _Flat(NamedTuple):
    """A page, reduced to what a sample needs."""

    image: np.ndarray
    foreground: np.ndarray
    lines: np.ndarray  # with the page spanning 0..1
    patches: np.ndarray  # grey cuts of its print, upright


@lru_cache(maxsize=2000)
def _flat(assets: Assets, source: int | Path, config: ForCenNetConfig) -> _Flat:
    rng = np.random.default_rng(source if isinstance(source, int) else 0)
    if isinstance(source, int):
        page = pages.typeset(rng, assets)
    else:
        page = extract.labelled(images.shrink(images.load_rgb(source), 1100))
    lines = page.lines / np.array(page.image.shape[1::-1], np.float32)
    level = page.lines[page.lines[:, 1, 0] > page.lines[:, 0, 0] + 20]
    grey = cv2.cvtColor(page.image, cv2.COLOR_RGB2GRAY)
    spots = [a + (b - a) * rng.random() for a, b in rng.choice(level, 20)] if len(level) else []
    # Off the midline, or the line's place in the patch would give the answer away; and one from anywhere.
    spots = [*(spot + rng.uniform(-24, 24, 2) for spot in spots), rng.random(2) * grey.shape[::-1]]
    patches = np.stack([cv2.getRectSubPix(grey, (PATCH * 3 // 2,) * 2, spot.tolist()) for spot in spots])
    foreground = images.shrink(page.foreground, config.nodes)
    if config.nodes < config.size:  # strokes are finer than such a mask: mark where they are dense
        foreground = cv2.convertScaleAbs(foreground, alpha=5)
    return _Flat(images.shrink(page.image, int(1.25 * config.size)), foreground, lines, patches)


def _turn(page: _Flat, turns: int) -> _Flat:
    lines = page.lines
    for _ in range(turns):
        lines = np.stack([lines[..., 1], 1 - lines[..., 0]], -1)
    image, foreground = (np.ascontiguousarray(np.rot90(array, turns)) for array in page[:2])
    return _Flat(image, foreground, lines, page.patches)


def _visible(grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The corners of the part of the page that the photo shows. That part is what a network should return."""
    x, y, width, height = cv2.boundingRect(cv2.inRange(grid, (0, 0), (1, 1)))
    last = bending.NODES - 1
    return np.maximum([x - 0.5, y - 0.5], 0) / last, np.minimum([x + width - 0.5, y + height - 0.5], last) / last


def _smooth(rng: Rng, knots: int) -> np.ndarray:
    return warp.enlarge(rng.standard_normal((knots, knots, 2), np.float32), _UNIT.shape)


def _earlier_pass(rng: Rng, grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An earlier pass's imperfect grid, and where the page lies in the view that is cut along it."""
    error, knots = log_uniform(rng, 0.002, 0.04), pick(rng, (2, 3, 4, 4, 8, 10))
    blurred = cv2.GaussianBlur(warp.enlarge(warp.enlarge(grid, (knots, knots)), grid.shape) - grid, (0, 0), 1)
    guess = grid + rng.uniform(0.3, 1) * blurred + error * (_smooth(rng, 2) + _smooth(rng, 3) / 2 + _smooth(rng, 6) / 5)
    found = warp.to_page(guess, grid, 2) / (bending.NODES - 1)
    return guess, MARGIN + (1 - 2 * MARGIN) * found


def _points(rng: Rng, lines: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """A point every 4 px along some of the longer lines, and which of the points are real."""
    lengths = np.linalg.norm(lines[:, 1] - lines[:, 0], axis=1) * size
    chosen = np.argsort(-lengths * rng.random(len(lengths)))[:LINES]
    points, valid = np.zeros((LINES, size // 4, 2), np.float32), np.zeros((LINES, size // 4), np.float32)
    shares = np.arange(size // 4) * 4 / np.maximum(lengths[chosen, None], 1e-3)
    along = lines[chosen, :1] + shares[..., None] * (lines[chosen, 1:] - lines[chosen, :1])
    usable = (shares <= 1) & ((along >= 0) & (along <= 1)).all(-1)
    points[: len(chosen)], valid[: len(chosen)] = along.clip(0, 1), usable & (usable.sum(1, keepdims=True) >= 3)
    return points, valid


def _patch(rng: Rng, page: _Flat) -> tuple[np.ndarray, int]:
    """A cut of print as a flattened photo shows it, and by how many quarter turns it lies anticlockwise."""
    turns, source = int(rng.integers(4)), page.patches[rng.integers(len(page.patches))]
    view = cv2.getRotationMatrix2D((PATCH * 0.75,) * 2, 90 * turns + rng.normal(0, 3), log_uniform(rng, 0.72, 1.3))
    patch = cv2.warpAffine(source, view - [[0, 0, PATCH / 4]] * 2, (PATCH, PATCH), borderMode=cv2.BORDER_REPLICATE)
    patch = cv2.GaussianBlur(patch, (0, 0), rng.uniform(0.3, 1.0))
    patch = camera.relight(patch, camera.light(rng, patch.shape)) if rng.random() < 0.3 else patch
    patch = cv2.convertScaleAbs(patch, alpha=log_uniform(rng, 0.2, 0.85), beta=rng.uniform(0, 40))
    return camera.add(patch, camera.noise(rng, patch.shape, rng.uniform(0, 3))), turns


@dataclass(frozen=True)
class Photos:
    config: ForCenNetConfig
    assets: Assets
    page_pool: int
    page_files: tuple[Path, ...] = ()
    maps: tuple[Example, ...] = ()
    real_share: float = 0.0

    def _shape(self, rng: Rng, aspect: float, example: Example | None) -> bending.Shape:
        if example is None:
            return bending.bent(rng, aspect)
        grid = bending.framed(rng, warp.enlarge(example.grid(), _UNIT.shape), overflow=False)
        return bending.Shape(grid, camera.light(rng, (*_UNIT.shape[:2], 3)))

    def sample(self, seed: int, position: int) -> Batch:
        config, rng = self.config, np.random.default_rng([seed, position])
        from_file = self.page_files and rng.random() < min(0.5, len(self.page_files) / 500)
        number = seed * self.page_pool + int(rng.integers(self.page_pool))
        page = _flat(self.assets, pick(rng, self.page_files) if from_file else number, config)
        page = _turn(page, int(rng.integers(1, 4))) if config.checks and rng.random() < 0.12 else page
        real = share_of(position, self.real_share)
        example = None if real is None else self.maps[shuffled(seed, real, len(self.maps))]
        shape = self._shape(rng, page.image.shape[1] / page.image.shape[0], example)
        if flat := config.checks and rng.random() < 0.08:
            inset = rng.uniform(0, 0.25, (2, 2)) * (rng.random() < 0.3)  # a cut of a scan is flat too
            shape = bending.Shape(
                ((_UNIT - inset[0]) / (1 - inset.sum(0))).astype(np.float32), np.ones_like(shape.shade)
            )
        low, high = _visible(shape.grid)
        target = warp.to_photo(shape.grid, (low + _UNIT * (high - low)) * (bending.NODES - 1))
        guess = None
        if config.passes > 1 and not flat and rng.random() < 0.62:
            guess, corrected = _earlier_pass(rng, target)
            guess, target = (guess, corrected) if bending.is_unfolded(corrected) else (None, target)
        centres = (warp.identity(config.size // 6, config.size // 6, (1, 1)) * (config.size - 1) + 0.5) / config.size
        places = (low + warp.to_page(target, centres, 4) / (bending.NODES - 1) * (high - low)).astype(np.float32)
        dense = warp.enlarge(places, (config.size, config.size))
        if flat and rng.random() < 0.3:  # a picture with no page in it is left as it is, too
            image = text.photo_crop(rng, self.assets, (config.size, config.size, 3), log_uniform(rng, 0.3, 1))
            page = page._replace(foreground=np.zeros_like(page.foreground))
        elif flat:
            image = cv2.convertScaleAbs(
                desk.lookup(page.image, dense, cv2.BORDER_REPLICATE), alpha=rng.uniform(0.8, 1.1)
            )
        else:
            image = desk.photograph(rng, self.assets, page.image, shape, dense)
        if rng.random() < (0.4 if flat else 0.03):  # bent pages too, or black and white alone would mean flat
            image = desk.thresholded(rng, image)
        if guess is not None:  # what lies beyond the photo is black
            source = warp.to_photo(guess, (centres - MARGIN) / (1 - 2 * MARGIN) * (bending.NODES - 1))
            if source.min() < 0 or source.max() > 1:
                image = cv2.copyTo(image, cv2.inRange(warp.enlarge(source, image.shape), (0, 0), (1, 1)))
        nodes = cv2.resize(dense, (config.nodes, config.nodes))
        marks = cv2.merge([page.foreground, np.full_like(page.foreground, 255)])
        points, valid = _points(rng, (page.lines - low) / (high - low), config.size)
        patches, turns = zip(*(_patch(rng, page) for _ in range(3)), strict=True)
        return {
            "image": image,
            "again": np.array(guess is not None, np.float32),
            "map": warp.enlarge(target, nodes.shape),
            "mask": desk.lookup(marks, nodes),
            "points": points,
            "valid": valid,
            "flat": np.array(flat, np.float32),
            "patches": np.stack(patches)[..., None],
            "turns": np.array(turns, np.int32),
        }

    def batch(self, seed: int, index: int, size: int, shard: Shard = WHOLE) -> Batch:
        samples = [self.sample(seed, index * size + i) for i in shard.rows(size)]
        return {name: np.stack([sample[name] for sample in samples]) for name in samples[0]}

    def augment(self, batch: Batch, rng: Rng) -> Batch:
        """Mirror the photos and their labels, left to right and top to bottom, and turn the patches."""
        turns, arrays = int(rng.integers(4)), batch["image"].__array_namespace__()
        batch = batch | {
            "patches": arrays.rot90(batch["patches"], turns, (2, 3)),
            "turns": (batch["turns"] + turns) % 4,
        }
        for axis in np.flatnonzero(rng.random(2) < (0.5, 0.4)).tolist():  # 0 is x
            for name in ("image", "mask", "map"):
                batch[name] = arrays.flip(batch[name], 2 - axis)
            for name in ("map", "points"):
                batch[name] = arrays.where(np.arange(2) == axis, 1 - batch[name], batch[name])
        return batch


def _sharp_pages(folder: Path) -> tuple[Path, ...]:
    paths = find(folder, images.SUFFIXES)
    sharp = tuple(path for path in paths if extract.sharpness(images.load_rgb(path)) >= extract.SHARP)
    console.print(f"{folder}: {len(sharp)} pages; {len(paths) - len(sharp)} left out as blurred")
    if not sharp:
        raise InputError(f"{folder}: holds no sharp page")
    return sharp


def source(recipe: Recipe, options: Options, page_folder: Path | None = None) -> Photos:
    maps = tuple(datasets.read(options.data)) if options.data else ()
    if maps and not maps[0].map:
        raise InputError(f"{options.data}: has no backward maps, as Doc3D and UVDoc do; for flat pages use --pages")
    files = _sharp_pages(page_folder) if page_folder else ()
    return Photos(recipe.network, options.assets, recipe.page_pool, files, maps, options.real_share)
