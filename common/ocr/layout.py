"""A page's cells: each one's neighbours, which of them form tables, and the order in which they are read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from common.ocr.lines import Line
from common.ocr.matching import Match

_NEAR = 1.3  # line heights; cells of a row that are no further apart read as one phrase
_LEADING = 2.0  # line heights from one line's top to the next in a paragraph, at most
_ROW_PITCH = 3.2  # the same for a table's rows, and for a value under its label
_PROSE = 22  # characters in a column's usual line; shorter ones make a table


class Span(NamedTuple):
    """Some characters of a cell."""

    kind: str
    cell: int
    start: int
    end: int


class Layout:
    """Cells are named by their index. Each is measured along its own direction, so a page may lie any way."""

    def __init__(self, lines: Iterable[Line]) -> None:
        self.cells = [cell for line in lines if line.text for cell in line.cells()]
        self.right: dict[int, int] = {}
        self.below: dict[int, int] = {}
        self._quads = np.array([cell.quad for cell in self.cells]).reshape(-1, 4, 2)
        heights = np.array([cell.height for cell in self.cells])
        for i in range(len(self.cells)):
            (x0, y0), (x1, _), length = *self._seen_from(i), self.cells[i].length / max(self.cells[i].height, 1)
            ahead = (np.abs(y0) < 0.5) & (x0 > length - 1) & (x0 > length / 2) & (x1 > x0)
            under = (y0 > 0.5) & (y0 < _ROW_PITCH) & (x0 < length) & (x1 > 0) & (x1 > x0)
            alike = (heights < 3 * heights[i]) & (heights[i] < 3 * heights)
            ahead, under = ahead & alike, under & alike
            if ahead.any():
                self.right[i] = int(np.where(ahead, x0, np.inf).argmin())
            if under.any():
                self.below[i] = int(np.where(under & (y0 < y0[under].min() + 0.5), x0, np.inf).argmin())
        self.above = {lower: upper for upper, lower in reversed(self.below.items())}

    def _seen_from(self, i: int, others: int | slice = slice(None)) -> np.ndarray:
        """The cells' top left and top right corners, along and below cell i, in its heights: (corner, axis, cell)."""
        quad, unit = self._quads[i], max(self.cells[i].height, 1)
        axes = np.array([quad[1] - quad[0], quad[3] - quad[0]])
        axes /= np.linalg.norm(axes, axis=1, keepdims=True) + 1e-9
        corners = (self._quads[others].reshape(-1, 4, 2)[:, :2] - quad[0]) @ axes.T / unit
        return np.asarray(corners.transpose(1, 2, 0))

    def offset(self, i: int, j: int) -> tuple[float, float]:
        """How far cell j starts to the right of cell i's start and below it, in i's heights."""
        along, down = self._seen_from(i, j)[0, :, 0]
        return float(along), float(down)

    def gap(self, i: int) -> float:
        """To the cell on its right, in its heights."""
        return self.offset(i, self.right[i])[0] - self.cells[i].length / max(self.cells[i].height, 1)

    def in_table(self, i: int) -> bool:
        """Whether the gap on the cell's right goes on through the row above or below, as between columns."""
        return i in self.right and any(
            i in step and step[i] in self.right and self.right[step[i]] == step.get(self.right[i])
            for step in (self.above, self.below)
        )

    def chain(self, first: int, joins: Callable[[int], bool]) -> list[int]:
        """The cell and those on its right, as far as each one `joins` the next."""
        cells = [first]
        while (last := cells[-1]) in self.right and self.right[last] not in cells and joins(last):
            cells.append(self.right[last])
        return cells

    def chains(self, joins: Callable[[int], bool]) -> list[list[int]]:
        """Every cell, in one chain."""
        continued = {self.right[i] for i in self.right if joins(i)}
        return [self.chain(i, joins) for i in range(len(self.cells)) if i not in continued]

    def in_phrase(self, i: int) -> bool:
        return self.gap(i) < _NEAR and not self.in_table(i)

    def wraps(self, phrases: list[list[int]]) -> Iterator[tuple[list[int], list[int]]]:
        """Each phrase with the one that it may run on into, in the next line of its paragraph."""
        starts = [phrase[0] for phrase in phrases]
        for phrase in phrases:
            along, down = self._seen_from(phrase[0])[0][:, starts]
            near = (down > 0.5) & (down < _LEADING) & (np.abs(along) < 4)
            if (under := self.below.get(phrase[0])) in starts and down[starts.index(under)] < _LEADING:
                near[starts.index(under)] = True
            if near.any():
                yield phrase, phrases[int(np.where(near, down + np.abs(along) / 20, np.inf).argmin())]

    def text(self, cells: Sequence[int]) -> str:
        return " ".join(self.cells[i].text for i in cells)

    def spans(self, cells: Sequence[int], match: Match) -> Iterator[Span]:
        """A match in `text(cells)`, in each cell that it touches."""
        offset = 0
        for i in cells:
            start, end = max(0, match.start - offset), min(len(self.cells[i].text), match.end - offset)
            if start < end:
                yield Span(match.kind, i, start, end)
            offset += len(self.cells[i].text) + 1

    def box(self, span: Span) -> np.ndarray:
        return self.cells[span.cell].part(span.start, span.end)

    def core(self, span: Span) -> np.ndarray:
        """A thin box from the middle of the span's first character to the middle of its last."""
        cell = self.cells[span.cell]
        a, b, c, d = cell.between(cell.positions[span.start], cell.positions[span.end - 1])
        return np.array([3 * a + 2 * d, 3 * b + 2 * c, 2 * b + 3 * c, 2 * a + 3 * d]) / 5

    def search(self, find: Callable[[str], list[Match]]) -> Iterator[Span]:
        """What `find` matches in each phrase, also where that runs on into the next line."""
        phrases = self.chains(self.in_phrase)
        for phrase in phrases:
            yield from (span for match in find(self.text(phrase)) for span in self.spans(phrase, match))
        for first, second in self.wraps(phrases):
            across = (x for x in find(self.text(first + second)) if x.start < len(self.text(first)) < x.end)
            yield from (span for match in across for span in self.spans(first + second, match))

    def rows(self) -> list[list[Line]]:
        return [[self.cells[i] for i in row] for row in self.order()]

    def order(self) -> list[list[int]]:
        """The rows of cells in reading order: prose column by column, and tables row by row."""
        if not self.cells:
            return []
        along = (self._quads[:, 1] - self._quads[:, 0]).sum(0) + np.array([1e-6, 0])
        x, y = along / np.linalg.norm(along)
        level = self._quads @ np.array([[x, -y], [y, x]])
        boxes = np.column_stack([level[..., 0].min(1), level[..., 0].max(1), level[..., 1].mean(1)])
        return list(self._ordered(list(range(len(self.cells))), boxes))

    def _ordered(self, cells: list[int], boxes: np.ndarray) -> Iterator[list[int]]:
        """`boxes` holds each cell's left, right and middle height. Rows that share a gutter form a block."""
        rows: list[list[int]] = []
        for i in sorted(cells, key=lambda i: boxes[i, 2]):
            if (
                rows
                and boxes[i, 2] - boxes[top := rows[-1][0], 2] < min(self.cells[i].height, self.cells[top].height) / 2
            ):
                rows[-1].append(i)
            else:
                rows.append([i])
        while rows:
            count, gutter = max(
                ((self._rows_beside(x, rows, boxes), x) for x in self._gutters(rows[:3], boxes)), default=(1, 0.0)
            )
            block, rows = rows[: max(count, 1)], rows[max(count, 1) :]
            sides = [[i for row in block for i in row if (boxes[i, 0] > gutter) == side] for side in (False, True)]
            if all(len(x) > 2 and np.median([len(self.cells[i].text) for i in x]) >= _PROSE for x in sides):
                yield from (row for side in sides for row in self._ordered(side, boxes))
            else:
                yield from (sorted(row, key=lambda i: boxes[i, 0]) for row in block)

    def _gutters(self, rows: list[list[int]], boxes: np.ndarray) -> list[float]:
        """The places just left of each cell that nothing in these rows reaches."""
        ordered = sorted((i for row in rows for i in row), key=lambda i: boxes[i, 0])
        reached = np.maximum.accumulate(boxes[ordered, 1])
        starts = [(end, boxes[i, 0]) for end, (_, i) in zip(reached, pairwise(ordered), strict=False)]
        return [
            max((end + start) / 2, start - self.cells[ordered[0]].height / 2) for end, start in starts if start > end
        ]

    @staticmethod
    def _rows_beside(gutter: float, rows: list[list[int]], boxes: np.ndarray) -> int:
        crossed = (n for n, row in enumerate(rows) if any(boxes[i, 0] < gutter < boxes[i, 1] for i in row))
        return next(crossed, len(rows))


def as_text(rows: Iterable[Sequence[Line]]) -> str:
    """A line for each row, with tabs between its cells."""
    return "\n".join("\t".join(cell.text for cell in row) for row in rows)
