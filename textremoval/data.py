"""Readers of the public layouts, and training batches."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from common.errors import InputError
from common.io import images, regions
from common.io.files import find
from common.io.region_files import read_regions
from common.io.regions import grow
from common.synth.assets import Assets, log_uniform
from common.synth.scenes import Scene, scene, stroke_mask
from common.training.config import Options
from common.training.feed import WHOLE, Batch, Shard, share_of, shuffled
from textremoval.config import Recipe

# Folder names, in any case: SCUT-EnsText, SCUT-Syn, ICDAR and plain pairs.
_IMAGES = ("all_images", "img", "images", "image", "input", "text")
_CLEAN = ("all_labels", "label", "labels", "clean", "target", "gt")
_REGIONS = ("all_gts", "gts", "regions", "gt")
_MASKS = ("masks", "mask")


@dataclass(frozen=True)
class Example:
    """A picture's files. ICDAR has no clean picture, and SCUT-Syn has no regions."""

    image: Path
    clean: Path | None
    regions: Path | None
    mask: Path | None

    def load(self) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
        """The picture, the clean picture if there is one, and the region mask."""
        image = images.load_rgb(self.image)
        clean = images.load_rgb(self.clean) if self.clean else None
        if clean is not None and clean.shape != image.shape:
            raise InputError(f"{self.clean}: differs in size from {self.image}")
        strokes = None if clean is None else stroke_mask(image, clean)
        if self.mask:
            mask = regions.load_mask(self.mask, image.shape)
            if strokes is not None and cv2.countNonZero(strokes & mask) < cv2.countNonZero(strokes) / 4 < mask.sum():
                mask = 255 - mask if np.mean(mask) > 127 else mask  # EraseNet's masks have black as text
        elif self.regions:
            polygons = [region.points for region in read_regions(self.regions)]
            mask = regions.draw(polygons, image.shape, str(self.regions))
        else:
            assert strokes is not None
            mask = grow(cv2.morphologyEx(strokes, cv2.MORPH_CLOSE, np.ones((15, 15), np.uint8)))
        return image, clean, mask


def _by_name(root: Path, names: tuple[str, ...], suffixes: Collection[str]) -> dict[str, Path]:
    return {
        str(path.parent.relative_to(folder) / path.stem.removeprefix("gt_")).casefold(): path
        for folder in root.iterdir()
        if folder.is_dir() and folder.name.lower() in names
        for path in find(folder, suffixes)
    }


def _examples(root: Path) -> list[Example]:
    pictures = _by_name(root, _IMAGES, images.SUFFIXES)
    if not pictures:
        return [example for folder in sorted(root.iterdir()) if folder.is_dir() for example in _examples(folder)]
    clean, masks = _by_name(root, _CLEAN, images.SUFFIXES), _by_name(root, _MASKS, images.SUFFIXES)
    polygons = _by_name(root, _REGIONS, {".txt"})
    for name, path in pictures.items():
        if (clean and name not in clean) or not (name in clean or name in polygons or name in masks):
            raise InputError(f"{path}: has no {'clean picture' if clean else 'clean picture, regions or mask'}")
    return [Example(path, clean.get(name), polygons.get(name), masks.get(name)) for name, path in pictures.items()]


def read(root: Path, pairs_only: bool = False) -> list[Example]:
    """Every example in a data set's folder, or in the data sets below it."""
    examples = [example for example in _examples(root) if example.clean or not pairs_only]
    if not examples:
        raise InputError(f"{root}: holds no {'pairs' if pairs_only else 'examples'}; see docs/data.md for the layouts")
    return examples


def _band(sample: Scene, rows: int) -> Scene:
    """The rows that hold most of the regions, if possible with ground above and below them."""
    top = int(np.convolve(sample.region.sum(1), np.hanning(rows) ** 0.5 - 0.45, "valid").argmax())
    return Scene(*(pixels[top : top + rows] for pixels in sample))


@dataclass(frozen=True)
class Scenes:
    """Training batches: synthetic scenes, crops of pairs on disk, or a mix."""

    assets: Assets
    size: int
    heights: tuple[float, float]
    examples: tuple[Example, ...] = ()
    real_share: float = 0.0
    rows: int | None = None

    def _crop(self, example: Example, rng: np.random.Generator) -> Scene:
        """A square around a random marked pixel, from the picture's short side down to the training size."""
        image, clean, mask = example.load()
        assert clean is not None
        side = round(log_uniform(rng, min(self.size, *mask.shape), min(4 * self.size, *mask.shape)))
        marked = np.argwhere(mask[::4, ::4]) * 4
        centre = marked[rng.integers(len(marked))] if len(marked) else np.array(mask.shape) // 2
        y, x = np.clip(centre - rng.integers(side, size=2), 0, np.array(mask.shape) - side)
        image, clean, mask = (
            cv2.resize(pixels[y : y + side, x : x + side], (self.size, self.size), interpolation=cv2.INTER_AREA)
            for pixels in (image, clean, mask)
        )
        mask = np.where(mask > 0, 255, 0).astype(np.uint8)
        clean = np.where(grow(mask)[..., None], clean, image)
        return Scene(image, clean, mask, stroke_mask(image, clean))

    def sample(self, seed: int, position: int) -> Scene:
        rng = np.random.default_rng([seed, position])
        real = share_of(position, self.real_share)
        if real is None:
            return scene(rng, self.assets, self.size, self.heights)
        return self._crop(self.examples[shuffled(seed, real, len(self.examples))], rng)

    def batch(self, seed: int, index: int, size: int, shard: Shard = WHOLE) -> Batch:
        samples = [_band(self.sample(seed, index * size + i), self.rows or self.size) for i in shard.rows(size)]
        return {name: np.stack([np.atleast_3d(getattr(sample, name)) for sample in samples]) for name in Scene._fields}

    def augment(self, batch: Batch, rng: np.random.Generator) -> Batch:
        """Mirror, turn over or invert, none of which changes the δ rule's answer."""
        mirror, turn, invert = rng.random(3) < (0.5, 0.25, 0.25)
        moved = {name: array[:, :: -1 if turn else 1, :: -1 if mirror else 1] for name, array in batch.items()}
        return {name: 255 - a if invert and a.shape[-1] == 3 else a.copy() for name, a in moved.items()}


def source(recipe: Recipe, options: Options) -> Scenes:
    examples = tuple(read(options.data, pairs_only=True)) if options.data else ()
    return Scenes(options.assets, recipe.size, recipe.text_heights, examples, options.real_share, recipe.rows)
