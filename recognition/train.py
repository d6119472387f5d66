"""`python -m recognition.train`"""

from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from common.cli import run
from common.errors import UsageError
from common.io.images import resized
from common.metrics.text import word_scores
from common.models.runtime import Infer
from common.reports.sheets import sheet
from common.synth.words import word
from common.training.config import Options
from recognition import data, datasets
from recognition.api import RECIPES
from recognition.inference import reading
from recognition.store import MODELS

VALIDATION_WORDS = 3200


@dataclass(frozen=True)
class RecognitionOptions(Options):
    """Train a recogniser. The same command resumes an interrupted run."""

    alphabet: str | None = None
    """The characters to read. Default: those of --init, else the recipe's."""


def _take_weights(network: Any, folder: Path) -> None:
    """Take every weight from the folder's model. With another alphabet, the characters in both keep theirs."""
    config, old = network.config, MODELS.read_config(folder)
    if config.alphabet == old.alphabet or replace(old, alphabet=config.alphabet) != config:
        MODELS.load_weights(network, folder)
        return
    shared = [(0, 0), *((i + 1, old.alphabet.index(c) + 1) for i, c in enumerate(config.alphabet) if c in old.alphabet)]
    new_classes, old_classes = map(list, zip(*shared, strict=True))
    classifier = {id(variable) for variable in network.get_layer("classifier").weights}
    for variable, source in zip(network.weights, MODELS.load(folder).weights, strict=True):
        value = variable.numpy().copy()
        if id(variable) in classifier and value.shape[-1] == config.classes:
            value[..., new_classes] = source.numpy()[..., old_classes]
        elif value.shape == source.shape:
            value = source.numpy()
        variable.assign(value)


def train(options: RecognitionOptions) -> None:
    if options.alphabet == "":
        raise UsageError("--alphabet is empty")
    recipe = options.resolve(RECIPES, MODELS)
    config = replace(recipe.network, alphabet="".join(dict.fromkeys(options.alphabet or recipe.network.alphabet)))
    recipe = replace(recipe, network=config)
    source = data.source(recipe, options)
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

    def validate(infer: Infer) -> tuple[dict[str, float], np.ndarray]:
        crops, truths = zip(*samples(), strict=True)
        texts = [found.text for found in reading.read(infer, config, crops)]
        accuracy, similarity = word_scores([*map(comparable, texts)], [*map(comparable, truths)])
        wrong_first = sorted(range(len(crops)), key=lambda i: (comparable(texts[i]) == comparable(truths[i]), i % 31))
        shown = wrong_first[:160]
        picture = sheet([resized(crops[i], (40, 150)) for i in shown], 10, [f"{texts[i]} | {truths[i]}" for i in shown])
        return {"mean_score": (accuracy + similarity) / 2, "accuracy": accuracy, "similarity": similarity}, picture

    from common.training import loop

    initialize = partial(_take_weights, folder=options.init) if options.init else None
    print(loop.train(loop.Job(MODELS, recipe, source, validate, initialize), options))


if __name__ == "__main__":
    run(train)
