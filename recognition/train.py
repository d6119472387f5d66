"""`python -m recognition.train`"""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from common import store
from common.cli import run
from common.errors import UsageError
from common.images import resized
from common.metrics.text import word_scores
from common.sheets import sheet
from common.synth.words import word
from common.training.config import Options
from recognition import datasets, reading
from recognition.config import RECIPES, NetworkConfig
from recognition.data import Words

VALIDATION_WORDS = 3200


@dataclass(frozen=True)
class RecognitionOptions(Options):
    """Train a recogniser. The same command resumes an interrupted run."""

    alphabet: str | None = None
    """The characters to read. Default: those of --init, else the recipe's."""


def _network(options: RecognitionOptions, config: NetworkConfig) -> NetworkConfig:
    if options.alphabet == "":
        raise UsageError("--alphabet is empty")
    start = store.read_config("recognition", store.resolve("recognition", options.init)) if options.init else config
    return replace(config, alphabet="".join(dict.fromkeys(options.alphabet or start.alphabet)))


def _initialize(network: Any, folder: Path) -> None:
    """Take every weight from the folder's model. With another alphabet, the characters in both keep theirs."""
    config, old = network.config, store.read_config("recognition", folder)
    if config.alphabet == old.alphabet or replace(old, alphabet=config.alphabet) != config:
        store.load_weights(network, folder)
        return
    shared = [(0, 0), *((i + 1, old.alphabet.index(c) + 1) for i, c in enumerate(config.alphabet) if c in old.alphabet)]
    new_classes, old_classes = map(list, zip(*shared, strict=True))
    classifier = {id(variable) for variable in network.classify.weights}
    for variable, source in zip(network.weights, store.load_network("recognition", folder).weights, strict=True):
        value = variable.numpy().copy()
        if id(variable) in classifier and value.shape[-1] == config.classes:
            value[..., new_classes] = source.numpy()[..., old_classes]
        elif value.shape == source.shape:
            value = source.numpy()
        variable.assign(value)


def train(options: RecognitionOptions) -> None:
    recipe = options.choose(RECIPES)
    config = _network(options, recipe.network)
    recipe = replace(recipe, network=config)
    source = Words(recipe, options.assets, datasets.read(options.data) if options.data else [], options.real_share)
    held_out = datasets.read(options.val) if options.val else []

    @cache
    def samples() -> list[tuple[np.ndarray, str]]:
        count = min(VALIDATION_WORDS, recipe.schedule.steps)
        sets = held_out or (source.sets if options.real_share == 1 else [])
        if sets:
            every = -(-sum(len(found.labels) for found in sets) // count)
            return [(found.grey(i), found.labels[i]) for found in sets for i in range(0, len(found.labels), every)]
        rng = np.random.default_rng(options.seed + 1)
        return [word(rng, options.assets, (32, 16 + 14 * (1 + i % 10)), 1 + i % 10) for i in range(min(count, 500))]

    def comparable(text: str) -> str:
        return "".join(filter(str.isalnum, text.casefold()))

    def validate(network: Any) -> tuple[dict[str, float], np.ndarray]:
        crops, truths = zip(*samples(), strict=True)
        texts = [found.text for found in reading.read(network.run, config, crops)]
        accuracy, similarity = word_scores([*map(comparable, texts)], [*map(comparable, truths)])
        wrong_first = sorted(range(len(crops)), key=lambda i: (comparable(texts[i]) == comparable(truths[i]), i % 31))
        shown = wrong_first[:160]
        picture = sheet([resized(crops[i], (40, 150)) for i in shown], 10, [f"{texts[i]} | {truths[i]}" for i in shown])
        return {"mean_score": (accuracy + similarity) / 2, "accuracy": accuracy, "similarity": similarity}, picture

    from common.training import loop
    from recognition.losses import RecognitionObjective

    job = loop.Job(
        "recognition", recipe.schedule, config, lambda: RecognitionObjective(config), source, validate, _initialize
    )
    print(loop.train(job, options))


if __name__ == "__main__":
    run(train)
