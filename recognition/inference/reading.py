"""From grey crops to text: resizing, batching by width, and reading doubtful crops again."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from common import warp
from common.io.images import resized
from common.models.runtime import Infer
from recognition.config import MAX_WIDTH, ReaderConfig
from recognition.inference.spelling import NO_TABLE

TALL = 1.5  # a crop this many times higher than wide may be vertical text
SURE = 0.3  # a reading that scores this much is taken without trying other turns
DOUBT, WIDER = 0.4, 1.3  # below this confidence a crop is read again, inverted and wider: narrow letters merge
GUESS, WIDEST = 0.25, 1.6  # and below this one along each band, wider still
WORD_SHAPES = 0.8, 4  # the widths to heights of the crops that can hold a slanted or curved word
TURNED = 0.3  # the odds of a turned crop against an upright one
CONVINCING = 4  # in a tall crop they grow with each character up to so many: a sideways word can pass for one letter
_BATCH_COLUMNS = 768  # a batch's widths add up to about this; more only spills the cache


def _band(thickness: float, rise: float, arch: float) -> np.ndarray:
    x, y = np.moveaxis(warp.identity(2, 17, (1, 1)) - 0.5, -1, 0)
    return np.stack([x, thickness * y + rise * x + arch * (4 * x * x - 0.5)], -1) + np.float32(0.5)


BANDS = np.stack([_band(0.62, -0.42, 0), _band(0.62, 0.42, 0), _band(0.7, 0, 0.34), _band(0.7, 0, -0.34)])
"""Grids that span a crop from 0 to 1, along a word that rises, falls, arches or sags."""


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


def _reading(config: ReaderConfig, classes: list[int], certainty: list[float], confidence: float) -> Reading:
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


def _read_batches(
    infer: Infer, config: ReaderConfig, crops: Sequence[np.ndarray], stretch: float | None = 1
) -> list[tuple[float, Reading]]:
    """With no `stretch`, the crops have the network's size already."""
    by_width: dict[int, list[int]] = {}
    for i, crop in enumerate(crops):
        width = config.width_for(len(crop), stretch * crop.shape[1]) if stretch else crop.shape[1]
        by_width.setdefault(min(width, MAX_WIDTH), []).append(i)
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


def _bands(config: ReaderConfig, crop: np.ndarray) -> list[np.ndarray]:
    width = config.width_for(len(crop), WIDEST * crop.shape[1])
    tall = resized(crop, (3 * config.height // 2, width))
    return [warp.remap(tall, band * (np.array(tall.shape[::-1]) - 1), (config.height, width)) for band in BANDS]


def _vote(attempts: list[tuple[float, Reading]]) -> tuple[float, Reading]:
    """The surest attempt with the text that has the most confidence in all. Other texts lower its confidence."""
    votes: dict[str, float] = defaultdict(float)
    for _, reading in attempts:
        votes[reading.text] += reading.confidence
    score, best = max(attempts, key=lambda attempt: (votes[attempt[1].text], attempt[1].confidence))
    return score, replace(best, confidence=best.confidence * votes[best.text] / (sum(votes.values()) or 1))


def _read_with_retries(infer: Infer, config: ReaderConfig, crops: Sequence[np.ndarray]) -> list[tuple[float, Reading]]:
    attempts = [[first] for first in _read_batches(infer, config, crops)]

    def unsure(limit: float) -> list[int]:
        return [
            i
            for i, tries in enumerate(attempts)
            if max(attempt[1].confidence for attempt in tries) < limit and not config.width
        ]

    def retry(views: list[tuple[int, np.ndarray]], stretch: float | None) -> None:
        for (i, _), found in zip(
            views, _read_batches(infer, config, [view for _, view in views], stretch), strict=True
        ):
            attempts[i] += [found] if found[1].text else []

    retry([(i, 255 - crops[i]) for i in unsure(DOUBT)], WIDER)
    words = [i for i in unsure(GUESS) if WORD_SHAPES[0] < crops[i].shape[1] / len(crops[i]) < WORD_SHAPES[1]]
    retry([(i, band) for i in words for band in _bands(config, crops[i])], None)
    return [_vote(tries) if len(tries) > 1 else tries[0] for tries in attempts]


def read(
    infer: Infer,
    config: ReaderConfig,
    crops: Sequence[np.ndarray],
    allowed: np.ndarray | None = None,
    spelling: np.ndarray = NO_TABLE,
) -> list[Reading]:
    infer = partial(infer, allowed=np.ones(config.classes, bool) if allowed is None else allowed, spelling=spelling)
    best = _read_with_retries(infer, config, crops)
    retries = [
        (i, turn, np.ascontiguousarray(np.rot90(crop, turn)))
        for i, crop in enumerate(crops)
        for turn in (1, 2, 3)
        if config.orientation and (best[i][0] < SURE if turn == 2 else len(crop) > TALL * crop.shape[1])
    ]
    turned = _read_batches(infer, config, [crop for *_, crop in retries])
    for (i, turn, _), (score, reading) in zip(retries, turned, strict=True):
        score *= TURNED * (1 if turn == 2 else min(len(reading.text), CONVINCING))
        if reading.text and score > best[i][0] * bool(best[i][1].text):
            backwards = tuple(replace(one, position=1 - one.position) for one in reading.characters)
            best[i] = score, reading if turn == 1 else replace(reading, characters=backwards)
    return [reading for _, reading in best]


def read_once(infer: Infer, config: ReaderConfig, grey: np.ndarray) -> str:
    """The network's own answer, as the paper's tables score it: no spelling, no turning and no second reading."""
    image = resized(grey, (config.height, config.width_for(*grey.shape)))[None, ..., None]
    classes = infer(image=image, allowed=np.ones(config.classes, bool), spelling=NO_TABLE)["classes"][0]
    return "".join(config.alphabet[index - 1] for index in classes if 0 < index <= len(config.alphabet))
