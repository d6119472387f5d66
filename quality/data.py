"""Training batches: random crops of labelled pages or blocks."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from common import images
from common.synth.assets import Assets, Rng
from common.synth.damage import REASONS
from common.synth.textless import without_text
from common.training.feed import WHOLE, Batch, Shard, shuffled
from quality.crops import SIDE
from quality.datasets import Example

_CACHED = 30_000  # small images kept in memory


def _load(path: Path, side: int) -> np.ndarray:
    page = images.shrink(images.load_rgb(path), SIDE)
    return cv2.copyMakeBorder(page, 0, max(0, side - page.shape[0]), 0, max(0, side - page.shape[1]), cv2.BORDER_WRAP)


_blocks: dict[Path, np.ndarray] = {}


@dataclass(frozen=True)
class Crops:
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
        return {"crops": crops, "reasons": reasons, **labels}

    def augment(self, batch: Batch, rng: Rng) -> Batch:
        """Turn some crops: a page is as sharp whichever way it lies."""
        crops = np.array(batch["crops"])
        for i in np.flatnonzero(rng.random(len(crops)) < 0.2):
            crops[i] = np.rot90(crops[i], int(rng.integers(1, 4)), (1, 2))
        return batch | {"crops": crops}
