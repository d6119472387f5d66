"""A line of text that knows where each character is, and reading one whichever way it lies."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from common.io import regions
from common.models import runtime
from common.ocr import paddle

Speller = Callable[[np.ndarray], paddle.Spelling]
BLANK, INK, RULE = 0, 1, 2
SURE = 0.93  # a reading of this confidence is not tried another way
_CELL_GAP = 0.8  # line heights of blank that part two cells; a wide space between words is about 0.5
_COMB = 1.6  # line heights; rules that stand closer part a form's letters, not a table's cells
UPRIGHT = np.eye(2)  # the directions along and down a line
_SHORT = 2.5  # line heights; a shorter shape is read only two ways, since it is often no text
_VOTERS, _VOTE_LENGTH, _VOTE_LEAD = 9, 9, 12  # pieces that may be read, their line heights, and the letters that decide
_LOW_CONTRAST = 110  # grey levels between ink and ground, below which a crop is stretched


class Line(NamedTuple):
    quad: np.ndarray  # the text's own top left, top right, bottom right and bottom left
    text: str
    positions: np.ndarray  # each character's share of the way along the line
    confidence: float = 1.0
    profile: np.ndarray = np.full(1, INK)  # BLANK, INK or RULE, at even steps along the line

    @property
    def height(self) -> float:
        return math.dist(self.quad[3], self.quad[0])

    @property
    def length(self) -> float:
        return math.dist(self.quad[1], self.quad[0])

    def between(self, low: float, high: float) -> np.ndarray:
        a, b, c, d = self.quad
        return np.array([a + low * (b - a), a + high * (b - a), d + high * (c - d), d + low * (c - d)])

    def gaps(self) -> np.ndarray:
        """Where each run without ink starts and ends, as shares of the way along."""
        edges = np.flatnonzero(np.diff(np.r_[False, self.profile != INK, False]))
        return np.asarray(edges.reshape(-1, 2) / len(self.profile))

    def part(self, start: int, end: int, margin: float = 0.15) -> np.ndarray:
        """The corners around some characters: half the way to their neighbours, and `margin` line heights more.

        Beside a space, the edge lies in the widest blank, so that it cuts neither word.
        """
        places, unit, gaps = self.positions, self.height / max(self.length, 1), self.gaps()

        def edge(inner: int, outwards: int) -> float:
            neighbour = inner + outwards
            while 0 <= neighbour < len(places) and self.text[neighbour] == " ":
                neighbour += outwards
            if not 0 <= neighbour < len(places):
                return (outwards > 0) + outwards * margin * unit
            low, high = sorted((places[inner], places[neighbour]))
            spaced, inside = abs(neighbour - inner) > 1, gaps[(gaps[:, 1] > low) & (gaps[:, 0] < high)]
            if spaced and len(inside):
                gap = inside[np.diff(inside).argmax()]
                return float(gap[int(outwards < 0)] + outwards * min((gap[1] - gap[0]) / 2, 2 * margin * unit))
            return float(low + high) / 2 + outwards * margin * unit / (4 if spaced else 1)

        return self.between(edge(start, -1), edge(end - 1, 1))

    def _slice(self, low: float, high: float, start: int, end: int) -> "Line":
        steps, places = len(self.profile), (self.positions[start:end] - low) / (high - low)
        profile = self.profile[max(0, int(low * steps)) : max(1, int(np.ceil(high * steps)))]
        return Line(self.between(low, high), self.text[start:end], places, self.confidence, profile)

    def excerpt(self, start: int, end: int) -> "Line":
        """Some characters, as a line of their own."""
        a, b = (self.part(start, end, 0)[:2] - self.quad[0]) @ (self.quad[1] - self.quad[0]) / max(self.length, 1) ** 2
        return self._slice(min(a, 0.999), max(b, a + 1e-3), start, end)

    def cells(self) -> Iterator["Line"]:
        """The line, cut at each upright rule and wide blank: a detector takes a table's row for one line."""
        unit, steps = self.height / max(self.length, 1), len(self.profile)
        pitch = float(np.median(np.diff(self.positions))) if len(self.positions) > 3 else 0.0
        low, wide = 0.0, max(_CELL_GAP * unit, min(1.8 * pitch, 1.3 * unit))  # a typewriter's space is wider
        gaps = self.gaps()
        ruled = np.array([RULE in self.profile[round(start * steps) : round(end * steps)] for start, end in gaps], bool)
        if ruled.sum() > 2 and np.median(np.diff(gaps[ruled, 0])) < _COMB * unit:
            ruled[:] = False
        cuts = gaps[ruled | (gaps[:, 1] - gaps[:, 0] > wide)]
        for start, end in [*cuts, (1.0, 1.0)]:
            spare = min(0.25 * unit, (end - start) / 3)
            high, following = start + spare, end - spare
            inside = [i for i, place in enumerate(self.positions) if low <= place < high or (high == 1 <= place)]
            if marks := [i for i in inside if self.text[i] not in " |"]:
                yield self._slice(low, high, marks[0], marks[-1] + 1)
            low = following


def _from_ground(crop: np.ndarray) -> np.ndarray:
    """By how much each pixel differs from the ground, which may change along the line."""
    ground = cv2.medianBlur(np.median(crop, 0)[None].astype(np.uint8), min(255, 2 * len(crop) + 1))
    return np.asarray(cv2.absdiff(crop, np.broadcast_to(ground, crop.shape).copy()))


def _legible(crop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The crop, stretched along the colour of its ink if that is faint or as bright as its ground; and its ink."""
    grey = cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY)
    if np.ptp(np.percentile(grey[len(grey) // 5 : len(grey) - len(grey) // 5], (1, 99))) < _LOW_CONTRAST:
        colours = crop.reshape(-1, 3).astype(np.float32)
        along = (colours @ cv2.PCACompute(colours, None, maxComponents=1)[1][0]).reshape(grey.shape)
        grey = cv2.normalize(along, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        grey = grey if np.median(grey) > grey.mean() else 255 - grey
        crop = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    elif np.ptp(crop[len(crop) // 2].astype(int) - grey[len(crop) // 2, :, None]) > _LOW_CONTRAST:  # it has colours
        distance = _from_ground(crop).max(2)
        marked = distance > _LOW_CONTRAST
        if marked.any() and np.mean(_from_ground(grey)[marked] < 0.3 * distance[marked]) > 0.3:
            grey = 255 - distance
            crop = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    contrast = _from_ground(grey)
    return crop, contrast > 0.3 * np.percentile(contrast, 99)


def _profile(rgb: np.ndarray, quad: np.ndarray, ink: np.ndarray) -> np.ndarray:
    """Rows that are inked from end to end are level rules or underlines. An upright rule goes on beyond the line."""
    middle = ink[round(0.2 * len(ink)) : max(1, round(0.85 * len(ink)))]
    profile = np.where(middle[middle.mean(1) < 0.9].any(0), INK, BLANK)
    if (rules := ink.mean(0) > 0.85).any():
        down = (quad[3] - quad[0]) * np.array([-0.12, -0.12, 0.12, 0.12])[:, None]
        taller = cv2.resize(_legible(regions.crop(rgb, quad + down))[1].astype(np.uint8), ink.shape[::-1])
        profile[rules & (regions.grow(taller, 1).mean(0) > 0.97)] = RULE
    return profile


def _without_false_spaces(line: Line) -> Line:
    """In small print the reader puts spaces into words, where the gap is far narrower than at its other spaces."""
    gaps, places = line.gaps(), line.positions
    widths = {
        i: float(np.diff(gaps[(gaps[:, 1] > places[i - 1]) & (gaps[:, 0] < places[i + 1])]).max(initial=0))
        for i in range(1, len(places) - 1)
        if line.text[i] == " "
    }
    usual = min(np.median([*widths.values(), *[np.inf] * (len(widths) < 3)]), 0.3 * line.height / line.length)
    kept = [i for i in range(len(places)) if not (0 < widths.get(i, 0) < 0.4 * usual and line.text[i + 1].islower())]
    return line._replace(text="".join(line.text[i] for i in kept), positions=places[kept])


def read_as_it_lies(rgb: np.ndarray, quad: np.ndarray, spell: Speller) -> Line:
    crop, ink = _legible(regions.crop(rgb, quad))
    text, confidence, positions = spell(crop)
    profile = _profile(rgb, quad, ink)
    if len(text) > 1 and positions[0] > positions[-1]:  # the reader turned the crop over by itself
        quad, positions, profile = np.roll(quad, 2, 0), 1 - positions, profile[::-1]
    return _without_false_spaces(Line(quad, text, positions, confidence, profile))


def _axes(quad: np.ndarray) -> np.ndarray:
    sides = quad[[1, 3]] - quad[0]
    return np.asarray(sides / (np.linalg.norm(sides, axis=1, keepdims=True) + 1e-9))


def ways(quad: np.ndarray, usual: np.ndarray) -> list[np.ndarray]:
    """The corners in each order in which the line may run: the page's way first, and mirrored ones last."""
    turns = [np.roll(quad, -turn, 0) for turn in range(4)]
    orders = [*turns, *(corners[[1, 0, 3, 2]] for corners in turns)]
    orders = [x for x in orders if math.dist(x[3], x[0]) <= 1.5 * math.dist(x[1], x[0])]
    return sorted(orders, key=lambda x: (np.linalg.det(_axes(x) @ usual.T) < 0, -np.sum(_axes(x) * usual)))


def usual_axes(rgb: np.ndarray, quads: Sequence[np.ndarray], spell: Speller) -> np.ndarray:
    """The directions along and down most of a page's lines, found by reading pieces of the longest."""
    votes = {((1.0, 0.0), (0.0, 1.0)): 1.0}
    for quad in sorted(quads, key=lambda x: -math.dist(x[0], x[2]) / max(paddle.thickness(x), 8))[:_VOTERS]:
        line = Line(ways(quad, np.eye(2))[0], "", np.zeros(0))
        half = min(0.5, _VOTE_LENGTH * line.height / max(line.length, 1) / 2)
        for corners in ways(line.between(0.5 - half, 0.5 + half), np.array(max(votes, key=votes.__getitem__)))[:4]:
            piece = read_as_it_lies(rgb, corners, spell)
            if piece.quad is not corners:  # read from right to left: it may be turned over, or mirrored
                continue
            along, down = _axes(corners)
            x, y = (np.round(along * 0.708) + 0.0).tolist()  # to the nearest quarter turn
            way = (x, y), ((-y, x) if np.linalg.det([along, down]) > 0 else (y, -x))
            votes[way] = votes.get(way, 0) + sum(map(str.isalnum, piece.text)) * piece.confidence**8
            if piece.confidence > 0.97 and len(piece.text) > 8:
                break
        *_, second, first = sorted([0, *votes.values()])
        if first - second > _VOTE_LEAD:
            break
    return np.array(max(votes, key=votes.__getitem__))


def joined(quads: Sequence[np.ndarray], usual: np.ndarray) -> list[np.ndarray]:
    """With those that touch in a row made one: the detector takes each word of a typewriter's line for a line."""
    rows = sorted((ways(quad, usual)[0] for quad in quads), key=lambda quad: quad[0] @ usual[0])
    result: list[np.ndarray] = []
    for quad in rows:
        height, ends = math.dist(quad[0], quad[3]), np.array([x[1] + x[2] for x in result]).reshape(-1, 2) / 2
        ahead, aside = (((quad[0] + quad[3]) / 2 - ends) @ _axes(quad).T / max(height, 1)).T
        lengths = np.array([math.dist(x[0], x[1]) for x in result]) / max(height, 1)
        for i in np.flatnonzero((ahead > -lengths - 0.5) & (ahead < 0.25) & (np.abs(aside) < 0.25)):
            whole = cv2.boxPoints(cv2.minAreaRect(np.array([*result[i], *quad], np.float32)))
            if (
                paddle.thickness(whole)
                < 1.2 * max(height, before := math.dist(*result[i][[0, 3]]))
                < 3 * min(height, before)
            ):
                result[i] = ways(paddle.clockwise(whole), _axes(quad))[0]
                break
        else:
            result.append(quad)
    return [paddle.clockwise(quad) for quad in result]


def coverage(line: Line) -> float:
    """The share of the line's ink that lies near a character. A reader skips what it does not know."""
    inked = (np.flatnonzero(line.profile == INK) + 0.5) / len(line.profile)
    places = line.positions[[character != " " for character in line.text]]
    if not len(places) or not len(inked):
        return 0.0
    return float(np.mean(np.abs(inked[:, None] - places).min(1) * line.length < 0.6 * line.height))


def certainty(line: Line) -> float:
    return line.confidence * min(1.0, coverage(line) / 0.95)


def read(rgb: np.ndarray, quads: Sequence[np.ndarray], *spellers: Speller, usual: np.ndarray = UPRIGHT) -> list[Line]:
    """The line in each quadrilateral. Where the first reader is unsure, the others and the other ways are tried."""

    def best(quad: np.ndarray) -> Line:
        first, *others = ways(quad, usual)
        long = math.dist(first[0], first[1]) > _SHORT * math.dist(first[0], first[3])
        chosen, lead = Line(quad, "", np.zeros(0), 0.0), -1.0
        attempts = [(first, spell) for spell in spellers[: None if long else 1]]
        for corners, spell in attempts + [(corners, spellers[0]) for corners in others[: 3 if long else 1]]:
            line = read_as_it_lies(rgb, corners, spell)
            if (score := certainty(line)) > lead + (0.02 if corners is first else 0.08):
                chosen, lead = line, score
            if lead > SURE:
                break
        return chosen

    return list(runtime.ordered_map(best, quads, runtime.cores()))
