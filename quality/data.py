"""Training batches: random crops of labelled pages or blocks."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from common.errors import InputError, UsageError
from common.io import images
from common.synth.assets import Assets, Rng
from common.synth.textless import without_text
from common.training.config import Options
from common.training.feed import WHOLE, Batch, Shard, shuffled
from quality import datasets, label
from quality.compact.config import REASONS
from quality.config import Recipe
from quality.datasets import Example
from quality.inference.crops import SIDE

_TEXTLESS_SHARE = 0.15  # of the samples, where the weights learn how much text there is
_CACHED = 30_000  # small images kept in memory


def _load(path: Path, side: int) -> np.ndarray:
    page = images.shrink(images.load_rgb(path), SIDE)
    return cv2.copyMakeBorder(page, 0, max(0, side - page.shape[0]), 0, max(0, side - page.shape[1]), cv2.BORDER_WRAP)


_blocks: dict[Path, np.ndarray] = {}


@dataclass(frozen=True)
class Crops:
    """A batch has `count` rows for each page. `page` numbers them, and each holds its page's labels."""

    examples: tuple[Example, ...]
    side: int
    count: int
    assets: Assets = Assets()
    textless: float = 0.0  # the share of samples that are drawn anew, without text

    def _cut(self, rng: Rng, example: Example) -> np.ndarray:
        """One crop from each of `count` upright strips, so that together they stand for the whole."""
        page = _blocks.get(example.path)
        if page is None:
            page = _load(example.path, self.side)
            if page.size < 200_000 and len(_blocks) < _CACHED:
                _blocks[example.path] = page
        spare = page.shape[1] - self.side
        starts = np.linspace(0, spare, self.count) + rng.uniform(-0.5, 0.5, self.count) * page.shape[1] / self.count / 2
        places = zip(
            rng.integers(page.shape[0] - self.side + 1, size=self.count), starts.clip(0, spare).astype(int), strict=True
        )
        return np.stack([page[y : y + self.side, x : x + self.side] for y, x in places])

    def batch(self, seed: int, index: int, size: int, shard: Shard = WHOLE) -> Batch:
        rng = np.random.default_rng([seed, index, shard.process])
        chosen = [self.examples[shuffled(seed, index * size + i, len(self.examples))] for i in shard.rows(size)]
        labels = {
            name: np.array(
                [-1 if (value := getattr(example, name)) is None else value for example in chosen], np.float32
            )
            for name in ("accuracy", "appearance", "text_area")
        }
        unknown = [example.reasons is None or example.text_area == 0 for example in chosen]
        reasons = np.array([[name in (example.reasons or ()) for name in REASONS] for example in chosen], np.float32)
        reasons[unknown] = -1
        crops = np.stack([self._cut(rng, example) for example in chosen])
        for i in np.flatnonzero(rng.random(len(chosen)) < self.textless):
            crops[i] = [without_text(rng, self.assets, (self.side, self.side)) for _ in range(self.count)]
            reasons[i], labels["accuracy"][i], labels["appearance"][i], labels["text_area"][i] = -1, -1, -1, 0
        labels |= {"reasons": reasons, "page": np.array(shard.rows(size), np.int32)}
        rows = {name: values.repeat(self.count, 0) for name, values in labels.items()}
        return {"crops": crops.reshape(-1, *crops.shape[2:]), **rows}

    def augment(self, batch: Batch, rng: Rng) -> Batch:
        """Turn some crops: a page is as sharp whichever way it lies."""
        crops = np.array(batch["crops"])
        for i in np.flatnonzero(rng.random(len(crops)) < 0.2):
            crops[i] = np.rot90(crops[i], int(rng.integers(1, 4)))
        return batch | {"crops": crops}


def labelled(folder: Path) -> list[Example]:
    examples = datasets.read(folder)
    if examples[0].text:
        raise InputError(f"{folder}: has texts but no scores; label it with python -m quality.label --pages")
    return examples


def generated(options: Options, recipe: Recipe) -> Path:
    if options.coordinator:
        raise UsageError("a run across machines needs --data; make a set with python -m quality.label")
    folder = options.folder("quality") / "labelled"
    count = min(12_000, (options.steps or recipe.schedule.steps) * (options.batch or recipe.schedule.batch) // 4 + 2)
    if options.minutes:
        count = min(count, round(600 * options.minutes) + 2)
    side = max(128, recipe.network.crop)
    size = 2 * side + 32, side + 32
    label.fill(
        label.Settings(
            folder, count, size, seed=options.seed, fonts=options.fonts, photos=options.photos, words=options.words
        )
    )
    return folder


def source(recipe: Recipe, options: Options, examples: list[Example] | None = None) -> Crops:
    """Of the examples; by default of --data, or of a set that is labelled first, in the run's folder."""
    examples = examples or labelled(options.data or generated(options, recipe))
    textless = _TEXTLESS_SHARE if recipe.loss_weights.get("area") else 0.0
    return Crops(tuple(examples), recipe.network.crop, recipe.crops, options.assets, textless)
