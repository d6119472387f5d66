"""What is private on a page: in each phrase, and across its cells and lines."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

import numpy as np
from stdnum import luhn

from common.errors import UsageError
from common.ocr.layout import Layout, Span
from common.ocr.matching import Match, Terms, fold, plain
from inkwright.private import labels, shapes

KINDS = "email", "phone", "card", "iban", "id", "account", "code", "secret", "ip", "name", "address", "birth", "barcode"
_ASKED_FOR = "word", "pattern"
_RUN_ON = "iban", "email", *_ASKED_FOR  # these may go on in the next line, wherever they stand
_GROUP = re.compile(r"[+(]?[A-Z0-9]{1,6}\)?-?|-")  # of a number that is spread over a form's fields
_ADDRESS_LINES = 4
_BLOCK_LEADING = 1.9  # line heights from one line of an address to the next, at most


def _joined[M: (Match, Span)](matches: Iterable[M]) -> list[M]:
    """In order. Those that overlap become one, under the kind of the first."""
    joined: list[M] = []
    for match in sorted(matches, key=lambda match: match.start):
        if joined and match.start < joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(match.end, joined[-1].end))
        else:
            joined.append(match)
    return joined


def _is_scale(text: str) -> bool:
    """Whether numbers rise in equal steps, as along a chart's axis."""
    numbers = text.split()
    steps = set(np.diff([int(number) for number in numbers])) if all(map(str.isdecimal, numbers)) else set()
    return len(steps) == 1 and steps != {0} and len(numbers) > 2


class Matcher:
    def __init__(
        self,
        patterns: Iterable[str] = (),
        words: Iterable[str] = (),
        kinds: Iterable[str] = KINDS,
        allow: Iterable[str] = (),
        people: Callable[[str], Iterable[Match]] | None = None,
    ) -> None:
        """`people` finds names in running text."""
        self.terms, self._people = Terms(patterns, words), people
        self.kinds = {kind.lower() for kind in ([kinds] if isinstance(kinds, str) else kinds)}
        if unknown := self.kinds - set(KINDS):
            raise UsageError(f"no kind named {unknown.pop()!r}; choose from {', '.join(KINDS)}")
        self._allowed = {fold(text) for text in ([allow] if isinstance(allow, str) else allow)}

    def _wanted(self, match: Match, text: str) -> bool:
        allowed = fold(text[match.start : match.end]) in self._allowed
        return match.kind in _ASKED_FOR or (match.kind in self.kinds and not allowed)

    def find(self, text: str) -> list[Match]:
        """The private spans of one phrase, in order."""
        simple = plain(text)
        found = [match for match in (*shapes.find(simple), *labels.find(simple)) if self._wanted(match, text)]
        return _joined([*found, *self.terms.find(text)])

    def search(self, layout: Layout) -> list[Span]:
        """The private spans of a page, in order within each cell."""
        phrases = layout.chains(layout.in_phrase)
        found = [span for x in phrases for match in self.find(layout.text(x)) for span in layout.spans(x, match)]
        for cells, match in (*self._wrapped(layout, phrases), *_fields(layout), *_labelled(layout, phrases)):
            found += layout.spans(cells, match) if self._wanted(match, layout.text(cells)) else ()
        for cells, match in (*_address_blocks(layout, found), *self._in_prose(layout)):
            found += layout.spans(cells, match) if self._wanted(match, layout.text(cells)) else ()
        by_cell = groupby(sorted(found, key=lambda span: span.cell), lambda span: span.cell)
        return [span for _, spans in by_cell for span in _joined(spans)]

    def _wrapped(self, layout: Layout, phrases: list[list[int]]) -> Iterator[tuple[list[int], Match]]:
        """Matches that run on into the next line, at a space or in the middle of a token."""
        for first, second in layout.wraps(phrases):
            upper, lower = plain(layout.text(first)), plain(layout.text(second))
            cut, (*_, last), (following, *_) = len(upper), upper.split(" "), lower.split(" ")
            # Numbers in a column are not one number. One that runs on from a line of words, or is announced, is.
            prose = sum(map(str.isalpha, upper + lower)) > 14 or shapes.CUE.search(upper)
            whole = {match.end for match in shapes.find(upper) if match.kind != "iban"}
            for match in (*shapes.find(f"{upper} {lower}"), *self.terms.find(f"{upper} {lower}")):
                open_ended = match.kind not in ("address", "secret") or cut not in whole
                if match.start < cut < match.end and open_ended and (prose or match.kind in _RUN_ON):
                    yield first + second, match
            for match in labels.find(f"{upper} {lower}"):
                if match.start <= cut + 1 < match.end and len(upper.split()) > 4 and match.kind in ("name", "birth"):
                    yield first + second, match
            for match in shapes.find(upper + lower):
                ended = cut in whole and re.search(r"\.[a-z]{2,4}\.?$", last) and not following.startswith(".")
                if match.start < cut < match.end and (
                    (
                        match.kind == "email"
                        and not ended
                        and re.search(r"[@_-]|\.[a-z]|^[a-z]+\.$", last)
                        and not following[0].isupper()
                    )
                    or (
                        match.kind == "secret"
                        and not last.isalpha()
                        and not re.fullmatch("(?:[A-Z]?[a-z]+|[A-Z]{2,5})[:.,]?", following)
                    )
                ):
                    yield first + second, match._replace(end=match.end + 1)

    def _in_prose(self, layout: Layout) -> Iterator[tuple[list[int], Match]]:
        if self._people and "name" in self.kinds:
            cells = [i for row in layout.order() for i in row]
            yield from ((cells, match) for match in self._people(layout.text(cells)))


def _groups_join(layout: Layout, i: int) -> bool:
    return bool(
        _GROUP.fullmatch(layout.cells[i].text.split()[-1]) and _GROUP.fullmatch(layout.cells[layout.right[i]].text)
    )


def _fields(layout: Layout) -> Iterator[tuple[list[int], Match]]:
    """A number that is spread over a row of fields. In a table's row, only a valid card or IBAN counts."""
    for cells in layout.chains(lambda i: _groups_join(layout, i)):
        text = plain(layout.text(cells))
        tabular = any(map(layout.in_table, cells[:-1]))
        for match in shapes.find(text) if len(cells) > 1 and not _is_scale(text) else ():
            digits = re.sub(r"\D", "", text[match.start : match.end])
            card = re.fullmatch(r"(4\d|5[1-5]|3[47]|6[025])\d{13,14}", digits) and luhn.is_valid(digits)
            if not tabular or match.kind == "iban" or card:
                yield cells, match


def _labelled(layout: Layout, phrases: list[list[int]]) -> Iterator[tuple[list[int], Match]]:
    """The value beside a label or under it, and the column under a table's heading."""

    def value(kind: str, first: int, marked: bool) -> tuple[list[int], Match] | None:
        cells = layout.chain(first, lambda i: layout.in_phrase(i) or _groups_join(layout, i))
        text = plain(layout.text(cells))
        length = 0 if labels.alone(text) or text.endswith(":") else labels.value_length(kind, text, marked)
        return (cells, Match(kind, 0, length)) if length else None

    starts = {phrase[0]: phrase for phrase in phrases}
    ends = set(layout.right.values())
    for phrase in phrases:
        text, last = plain(layout.text(phrase)), phrase[-1]
        if labels.SIGN_OFF.fullmatch(text) and last in layout.below:
            yield from filter(None, [value("name", layout.below[last], False)])
        if not (label := labels.alone(text)):
            continue
        # In a row of headings, the values are below. So they are if nothing on the right fits.
        row = layout.chain(last, lambda _: True)[1:]
        headings = (
            not label.marked
            and layout.in_table(last)
            and not labels.alone(layout.cells[layout.below.get(last, last)].text)
        )
        headings = headings and (len(row) > 1 or last in ends or bool(labels.alone(layout.cells[row[0]].text)))
        sure = label.marked or label.kind in ("secret", "address")
        if row and not headings and (beside := value(label.kind, row[0], sure)):
            yield beside
            if label.kind != "address" or labels.alone(layout.cells[layout.below.get(last, last)].text):
                continue
            sure = False  # "Bill to" often heads a block, with another block beside it
        cell = last
        if label.kind == "address" and cell in layout.below and labels.is_person(layout.cells[layout.below[cell]].text):
            sure = True
        while cell in layout.below and (under := value(label.kind, layout.below[cell], sure and cell == last)):
            yield (starts.get(under[0][0], under[0][:1]), under[1]) if headings else under
            cell = layout.below[cell]
            if not (layout.in_table(cell) or cell in ends):
                break


def _address_blocks(layout: Layout, found: list[Span]) -> Iterator[tuple[list[int], Match]]:
    """The lines above and under an address that belong to it, and the name above those."""
    for span in [x for x in found if x.kind == "address" and x.end >= len(layout.cells[x.cell].text) - 1]:
        cell = span.cell
        if span.start and labels.is_street(layout.cells[cell].text):
            yield [cell], Match("address", 0, span.end)
        while cell in layout.above and layout.offset(layout.above[cell], cell)[1] < _BLOCK_LEADING:
            text = plain(layout.cells[cell := layout.above[cell]].text)
            if labels.is_street(text):
                yield [cell], Match("address", 0, len(text))
                continue
            if labels.is_person(text):
                yield [cell], Match("name", 0, len(text))
            break
        cell = span.cell
        for _ in range(_ADDRESS_LINES):
            along, down = layout.offset(cell, layout.below[cell]) if cell in layout.below else (0, np.inf)
            if down > _BLOCK_LEADING or (abs(along) > 1 and not span.start and layout.in_table(layout.below[cell])):
                break
            if not labels.is_address_line(text := plain(layout.cells[cell := layout.below[cell]].text)):
                break
            yield [cell], Match("address", 0, len(text))
