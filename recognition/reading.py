"""From grey crops to text: resizing, batching by width, and trying other orientations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from common.images import resized
from common.runtime import Infer
from recognition.config import MAX_WIDTH, NetworkConfig
from recognition.spelling import NO_TABLE

TALL = 1.5  # a crop this many times higher than wide may be vertical text
SURE = 0.5  # a reading that scores this much is taken without trying other turns
DOUBT, WIDER = 0.7, 1.3  # below this confidence a crop is read again, this much wider: narrow letters merge
TURNED = 0.3  # the odds of a turned crop against an upright one
_BATCH_COLUMNS = 768  # a batch's widths add up to about this; more only spills the cache


@dataclass(frozen=True)
class Character:
    text: str
    confidence: float
    position: float
    """Its centre's share of the way along the crop: from the left, or from the top if the text is vertical."""


@dataclass(frozen=True)
class Reading:
    text: str
    confidence: float
    """An estimate of the probability that the whole text is right."""
    characters: tuple[Character, ...]


def _reading(config: NetworkConfig, classes: list[int], certainty: list[float], confidence: float) -> Reading:
    characters: list[Character] = []
    length = len(classes) if config.ctc else max(1, sum(map(bool, classes)))  # slots are taken to be evenly spaced
    for column, (index, value) in enumerate(zip(classes, certainty, strict=True)):
        if 0 < index <= len(config.alphabet):
            text = config.alphabet[index - 1]
            if text != " " or (characters and characters[-1].text != " "):
                characters.append(Character(text, value, (column + 0.5) / length))
    if characters and characters[-1].text == " ":
        characters.pop()
    return Reading("".join(character.text for character in characters), confidence, tuple(characters))


def _scored(
    infer: Infer, config: NetworkConfig, crops: Sequence[np.ndarray], stretch: float = 1
) -> list[tuple[float, Reading]]:
    by_width: dict[int, list[int]] = {}
    for i, crop in enumerate(crops):
        by_width.setdefault(min(config.width_for(len(crop), stretch * crop.shape[1]), MAX_WIDTH), []).append(i)
    results = {}
    for width, members in by_width.items():
        for start in range(0, len(members), size := max(1, _BATCH_COLUMNS // width)):
            batch = members[start : start + size]
            image = np.stack([resized(crops[i], (config.height, width)) for i in batch])[..., None]
            output = infer(image=image)
            rows = (output[name].tolist() for name in ("score", "classes", "certainty", "confidence"))
            for i, score, *row in zip(batch, *rows, strict=True):
                results[i] = score, _reading(config, *row)
    return [results[i] for i in range(len(crops))]


def read(
    infer: Infer,
    config: NetworkConfig,
    crops: Sequence[np.ndarray],
    allowed: np.ndarray | None = None,
    spelling: np.ndarray = NO_TABLE,
) -> list[Reading]:
    infer = partial(infer, allowed=np.ones(config.classes, bool) if allowed is None else allowed, spelling=spelling)
    best = _scored(infer, config, crops)
    unsure = [i for i, (_, reading) in enumerate(best) if reading.confidence < DOUBT and not config.width]
    for i, wider in zip(unsure, _scored(infer, config, [crops[i] for i in unsure], WIDER), strict=True):
        if wider[1].text and wider[1].confidence > best[i][1].confidence:
            best[i] = wider
    retries = [
        (i, turn, np.ascontiguousarray(np.rot90(crop, turn)))
        for i, crop in enumerate(crops)
        for turn in (1, 2, 3)
        if config.orientation and (best[i][0] < SURE if turn == 2 else len(crop) > TALL * crop.shape[1])
    ]
    turned = _scored(infer, config, [crop for *_, crop in retries])
    for (i, turn, _), (score, reading) in zip(retries, turned, strict=True):
        if reading.text and TURNED * score > best[i][0] * bool(best[i][1].text):
            backwards = tuple(replace(one, position=1 - one.position) for one in reading.characters)
            best[i] = TURNED * score, reading if turn == 1 else replace(reading, characters=backwards)
    return [reading for _, reading in best]
