"""Training batches, from the word renderer and from labelled sets."""

import re
from collections.abc import Sequence

import numpy as np

from common.cli import console
from common.errors import InputError
from common.io.images import resized
from common.synth import words
from common.synth.assets import Assets, Rng, log_uniform, pick
from common.training.config import Options
from common.training.feed import WHOLE, Batch, Shard, share_of
from recognition import datasets
from recognition.config import MAX_WIDTH, Recipe
from recognition.datasets import WordSet

_WIDTHS = (32, 48, 48, 48, 64, 64, 64, 64, 80, 80, 80, 80, 96, 96, 96, 96, 128, 128, 128, 192, 320)
_USUAL_WIDTH = 80  # a batch of wider crops holds fewer, so that all steps cost the same
_GOLDEN = (5**0.5 - 1) / 2
_PAPER_SETS = (r"mj|90k", r"synthtext|\bst\b", r"synth_?add|\bsa\b")


def _weights(sets: Sequence[WordSet], mix: tuple[float, ...]) -> np.ndarray:
    """By size; but if these are the paper's three sets, known by their folders' names, each gets its share."""
    sizes = np.array([len(found.labels) for found in sets], float)
    names = ["/".join(found.path.parts[-4:-1]).lower() for found in sets]
    member = np.array([[bool(re.search(pattern, name)) for name in names] for pattern in _PAPER_SETS])
    if member.any(1).all() and (member.sum(0) == 1).all():
        return np.asarray(mix / (member @ sizes) @ member * sizes)
    return sizes / sizes.sum()


class Words:
    def __init__(self, recipe: Recipe, assets: Assets, sets: Sequence[WordSet] = (), real_share: float = 0.0) -> None:
        self.config, self.assets, self.real_share = recipe.network, assets, real_share
        self.sets = [usable for found in sets if (usable := self._usable(found)).labels]
        if sets and not self.sets:
            raise InputError(f"{sets[0].path}: no label can be written with the alphabet; see --alphabet")
        self.weights = _weights(self.sets, recipe.mix) if self.sets else None
        self.widths = [width for width in _WIDTHS if width <= recipe.widest]
        self.unreadable: set[str] = set()

    def _usable(self, found: WordSet) -> WordSet:
        """The samples that the network can learn, shortest label first. The others are counted and reported."""
        usable = WordSet(found.path, skipped=found.skipped.copy())
        for place, label in sorted(zip(found.places, found.labels, strict=True), key=lambda sample: len(sample[1])):
            if self.config.encode(label) is None:
                usable.skipped["too long, or outside the alphabet"] += 1
            else:
                usable.add(place, label)
        console.print(usable.summary())
        return usable

    def _count(self, size: int, width: int) -> int:
        return size if self.config.width else max(1, round(size * _USUAL_WIDTH / max(width, 56)))

    def _word(self, rng: Rng, width: int) -> tuple[np.ndarray, str]:
        while True:
            pitch = log_uniform(rng, 7, 24 if width < 140 else 16)  # px a character
            length = max(1, round((width - 12) / pitch)) if rng.random() > 0.01 else 0
            image, label = words.word(rng, self.assets, (32, width), length)
            if self.config.encode(label) is not None:
                return image, label

    def _synthetic(self, rng: Rng, rank: float, size: int, shard: Shard) -> tuple[list[tuple[np.ndarray, str]], int]:
        """The shard's samples, and the most characters that any shard's can have."""
        width, shard_rng = self.widths[int(rank * len(self.widths))], rng.spawn(shard.processes)[shard.process]
        rows = shard.rows(self._count(size, width))
        samples = [self._word(shard_rng, pick(shard_rng, self.widths) if self.config.width else width) for _ in rows]
        if self.config.width or self.config.height != 32:
            shape = self.config.height, self.config.width_for(32, width)
            samples = [(resized(image, shape), label) for image, label in samples]
        return samples, (max(self.widths) if self.config.width else width) // 7

    def _draw(self, rng: Rng, rank: float) -> tuple[np.ndarray, str]:
        """A sample whose label's length has about this rank, so that a batch's crops have about one shape."""
        for _ in range(100):
            found = self.sets[rng.choice(len(self.sets), p=self.weights)]
            near = rng.random() if self.config.width else abs(rank + rng.uniform(-0.1, 0.1))
            index = int(min(near, 2 - near - 1e-9) * len(found.labels))
            try:
                return found.grey(index), found.labels[index]
            except InputError as error:
                if str(error) not in self.unreadable:
                    self.unreadable.add(str(error))
                    console.print(f"left out: {error}")
        raise InputError(f"{found.path}: its images cannot be read")

    def _real(self, rng: Rng, rank: float, size: int, shard: Shard) -> tuple[list[tuple[np.ndarray, str]], int]:
        """As `_synthetic`. Every process draws the whole batch, since they must agree on its shape."""
        samples = [self._draw(rng, rank) for _ in range(min(size, 9))]
        shapes = [image.shape for image, _ in samples]
        width = self.config.width_for(1, float(np.median([columns / rows for rows, columns in shapes])))
        count = len(shard.rows(self._count(size, width))) * shard.processes
        samples = [*samples[:count], *(self._draw(rng, rank) for _ in range(count - len(samples)))]
        # CTC needs a column of 4 px for each character, and another between two that are the same.
        longest = max(len(label) for _, label in samples)
        needed = self.config.width_for(self.config.height, 9 * longest)
        width = min(max(width, needed), MAX_WIDTH)
        if not self.config.width:  # the shapes of synthetic batches, where one is near, since JAX compiles each
            width = next((usual for usual in self.widths if width <= usual <= 1.35 * width), width)
        shape, rows = (self.config.height, width), shard.rows(self._count(size, width))
        jittered = [(words.jitter(rng, samples[i][0], shape), samples[i][1]) for i in rows]
        return jittered, max(longest, shape[1] // 7)

    def batch(self, seed: int, index: int, size: int, shard: Shard = WHOLE) -> Batch:
        rng = np.random.default_rng([seed, index])
        # Two batches in a row differ in width, which `fit` needs to see that widths vary.
        rank, draw = index * _GOLDEN % 1, self._synthetic if share_of(index, self.real_share) is None else self._real
        samples, longest = draw(rng, rank, size, shard)
        encoded = [self.config.encode(label) or [] for _, label in samples]
        slots = self.config.label_slots or longest  # few shapes, since JAX compiles each
        labels = np.array([classes + [0] * (slots - len(classes)) for classes in encoded], np.int32)
        batch = {"image": np.stack([image for image, _ in samples])[..., None], "labels": labels}
        batch["upright"] = np.ones(len(samples), np.float32)
        return batch | {"previous": labels} if "previous" in self.config.inputs else batch

    def augment(self, batch: Batch, rng: Rng) -> Batch:
        """Invert half of the crops. Turn a few over, for the output that learns to notice it."""
        count = len(batch["image"])
        image = batch["image"] ^ (rng.integers(2, size=(count, 1, 1, 1), dtype=np.uint8) * np.uint8(255))
        turned = batch["labels"].any(1) & (rng.random(count) < 0.05 * self.config.orientation)
        image = image.__array_namespace__().where(turned[:, None, None, None], image[:, ::-1, ::-1], image)
        return batch | {"image": image, "upright": 1 - turned.astype(np.float32)}


def source(recipe: Recipe, options: Options) -> Words:
    return Words(recipe, options.assets, datasets.read(options.data) if options.data else [], options.real_share)
