"""Make a model folder's spelling table: `python -m recognition.learn_spelling --words FILE --model DIR`."""

import math
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from common.cli import run
from common.errors import InputError
from common.io.files import read_lines, replacing
from common.synth import strings
from common.synth.assets import Assets
from recognition.inference.spelling import BASE, EDGE, FILE, MARK, ORDER, STEP, symbol
from recognition.store import MODELS

_SIZE = 1_000_003
_SMOOTHING = 2  # Witten-Bell's is 1; a word list repeats its words, and lacks most names
_TRUST = 0.35  # the network has learnt some spelling of its own
_BONUS = 1.0  # nats for each character, or the shortest text would always win


def weights(words: Iterable[str]) -> dict[int, float]:
    """For each n-gram's key, a weight. Their sum over a word is its log probability, less a constant."""
    counts: Counter[int] = Counter()
    for word, repeats in Counter(words).items():
        key = EDGE
        for last in (*map(symbol, word), EDGE):
            key = key % BASE ** (ORDER - 1) * BASE + last
            for gram in {key % BASE**n for n in range(1, ORDER + 1)}:
                counts[gram] += repeats
    seen: Counter[int] = Counter()
    spare: Counter[int] = Counter()
    for key, count in counts.items():
        seen[key // BASE] += count
        spare[key // BASE] += _SMOOTHING
    chance: dict[int, float] = {}
    found = {}
    for key in sorted(counts):
        context, shorter = key // BASE, key % BASE ** ((key.bit_length() - 1) // 5)
        backed_off = spare[context] * chance.get(shorter, 1 / EDGE)
        chance[key] = (counts[key] + backed_off) / (seen[context] + spare[context])
        # What this n-gram adds to the shorter one, and what the next character loses unless a longer one is known.
        found[key] = math.log(1 + counts[key] / backed_off) if context else math.log(chance[key])
        found[key] += math.log(spare[key] / (seen[key] + spare[key])) if key in seen else 0
    return {key: found[key] for key, _ in counts.most_common()}


def table(words: Iterable[str]) -> np.ndarray:
    """The weights by key modulo the size. Where two n-grams want one place, the commoner has it."""
    entries = np.full(_SIZE, -1, np.int32)
    for key, weight in reversed(weights(words).items()):
        steps = round((_TRUST * weight + _BONUS * (key < EDGE)) / STEP)
        entries[key % _SIZE] = 256 * (key // _SIZE) + 128 + min(max(steps, -128), 127)
    return entries


def write(words: Path, model: Path) -> None:
    """Give a model with a CTC head a spelling table.

    Args:
        words: A text file of words in Latin letters, each about as often as it occurs.
        model: The model's folder.
    """
    folder = MODELS.resolve(model)
    config = MODELS.read_config(folder)
    if not config.ctc or any(c.isalpha() and symbol(c) == MARK and c != "µ" for c in config.alphabet):
        raise InputError(f"{folder}: a spelling table needs a CTC head and an alphabet of Latin letters")
    listed = [word for line in read_lines(words) for word in line.split()]
    rng, assets = np.random.default_rng(0), Assets(words=words)
    drawn = (word for _ in range(max(len(listed), 5000)) for word in strings.phrase(rng, assets).split())
    with replacing(folder / FILE) as temporary:  # numbers, codes and addresses are text too
        np.savez_compressed(temporary, table=table([*listed, *(word for word in drawn if not word.isalpha())]))


if __name__ == "__main__":
    run(write)
