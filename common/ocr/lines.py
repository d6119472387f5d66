"""A page's text as lines that know where each character is, whichever way up they lie."""

import hashlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from common.io import regions
from common.models import runtime
from common.ocr import paddle
from common.ocr.matching import Match

Speller = Callable[[np.ndarray], paddle.Spelling]
_SURE = 0.93


class Line(NamedTuple):
    quad: np.ndarray  # clockwise from the text's own top left
    text: str
    positions: np.ndarray

    @property
    def height(self) -> float:
        return float(np.linalg.norm(self.quad[3] - self.quad[0]))

    @property
    def length(self) -> float:
        return float(np.linalg.norm(self.quad[1] - self.quad[0]))

    def part(self, start: int, end: int, margin: float = 0.15) -> np.ndarray:
        """The corners around some characters: half the way to their neighbours, and `margin` line heights more."""
        places, unit = self.positions, self.height / max(self.length, 1)

        def edge(own: int, neighbour: int, limit: int, outwards: int) -> float:
            if not 0 <= neighbour < len(places):
                return limit + outwards * margin * unit
            beyond = neighbour + outwards
            if self.text[neighbour] == " " and 0 <= beyond < len(places):  # a space is margin enough
                return float(places[own] + places[beyond]) / 2 + outwards * margin * unit / 4
            return float(places[own] + places[neighbour]) / 2 + outwards * margin * unit

        low, high, (a, b, c, d) = edge(start, start - 1, 0, -1), edge(end - 1, end, 1, 1), self.quad
        return np.array([a + low * (b - a), a + high * (b - a), d + high * (c - d), d + low * (c - d)])


def read(
    rgb: np.ndarray, quads: list[np.ndarray], spell: Speller, known: dict[bytes, paddle.Spelling] | None = None
) -> list[Line]:
    """The line in each quadrilateral. `known` keeps what crops said, for a second reading of nearly the same page."""
    known = {} if known is None else known

    def line(quad: np.ndarray) -> Line:
        upright = Line(quad, "", np.zeros(0))
        best: tuple[float, Line] = (-1, upright)
        for turn in (1, 3, 0) if upright.height > 1.5 * upright.length else (0, 2):
            corners = np.roll(quad, -turn, 0)
            crop = regions.crop(rgb, corners)
            if (key := hashlib.blake2b(crop.tobytes()).digest()) not in known:
                known[key] = spell(crop)
            text, confidence, positions = known[key]
            if len(text) > 1 and positions[0] > positions[-1]:  # the reader turned the crop over by itself
                corners, positions = np.roll(corners, 2, 0), 1 - positions
            if confidence > best[0] + 0.02:
                best = confidence, Line(corners, text, positions)
            if confidence > _SURE:
                break
        return best[1]

    return list(runtime.ordered_map(line, quads, runtime.cores()))


def _offsets(line: Line, starts: np.ndarray, origin: int) -> tuple[np.ndarray, np.ndarray]:
    """How far points lie along a line and below it, from one of its top corners, in line heights."""
    along = (line.quad[1] - line.quad[0]) / max(line.length, 1e-6)
    offsets = (starts - line.quad[origin]) / max(line.height, 1)
    return offsets @ along, offsets @ (-along[1], along[0])


def _rows(lines: list[Line]) -> Iterator[list[Line]]:
    """Lines joined with those that follow closely on their right: a detector splits a card's number at its gaps."""
    starts, following = np.array([line.quad[0] for line in lines]), {}
    for i, line in enumerate(lines):
        ahead, below = _offsets(line, starts, 1)
        near = (ahead > -1) & (ahead < 1.3) & (np.abs(below) < 0.5) & (np.arange(len(lines)) != i)
        if near.any():
            following[i] = int(np.flatnonzero(near)[ahead[near].argmin()])
    seen: set[int] = set()
    for first in sorted(range(len(lines)), key=set(following.values()).__contains__):
        row, index = [], first
        while index not in seen:
            seen.add(index)
            row.append(lines[index])
            index = following.get(index, index)
        if row:
            yield row


def _wrapped(found: list[list[Line]]) -> Iterator[tuple[list[Line], list[Line]]]:
    """Each row with the one below it in the same paragraph."""
    starts = np.array([row[0].quad[0] for row in found])
    for row in found:
        ahead, below = _offsets(row[0], starts, 0)
        near = (np.abs(ahead) < 3) & (below > 0.5) & (below < 2)
        if near.any():
            yield row, found[np.flatnonzero(near)[below[near].argmin()]]


def _text(row: list[Line]) -> str:
    return " ".join(line.text for line in row)


def _located(row: list[Line], start: int, end: int) -> Iterator[np.ndarray]:
    """The corners around a span of `_text(row)`, in each line that it touches."""
    offset = 0
    for line in row:
        first, last = max(0, start - offset), min(len(line.text), end - offset)
        if first < last:
            yield line.part(first, last)
        offset += len(line.text) + 1


def search(
    lines: list[Line], find: Callable[[str], list[Match]], runs_on: Callable[[str, Match], bool] = lambda *_: True
) -> Iterator[tuple[str, np.ndarray]]:
    """The kind and the corners of what `find` matches in the rows of a page.

    A match may go on into the next row, if `runs_on` says so from the first row's text.
    """
    rows = list(_rows([line for line in lines if line.text]))
    matches = [(row, match) for row in rows for match in find(_text(row))]
    for first, second in _wrapped(rows):
        across = (match for match in find(_text(first + second)) if match.start < len(_text(first)) < match.end)
        matches += [(first + second, match) for match in across if runs_on(_text(first), match)]
    return ((kind, box) for row, (kind, start, end) in matches for box in _located(row, start, end))
