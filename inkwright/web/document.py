"""The working document. Every action applies to what is shown, and can be undone."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Literal

import numpy as np

from common.errors import InputError
from common.io import images, regions
from common.ocr import layout
from common.ocr.lines import Line
from common.ocr.matching import split_words
from inkwright.commands import pages as files
from inkwright.pdf import redaction as pdf
from inkwright.pdf import writing
from inkwright.reading import PageReader, is_read, shared_dewarper
from inkwright.redaction import Finding, Redactor
from inkwright.scanning.framing import Stationery
from inkwright.scanning.scanner import Scanner
from quality import QualityScorer
from quality.inference.predictor import advice, overlay
from textremoval import TextRemover

MOST_PIXELS = 500_000_000  # of all pages, which is over 120 of A4
_STEPS = 20  # that can be undone
_VERDICTS = {"good": "It should read well.", "doubtful": "Some of it may be misread.", "retake": "Take it again."}
_remover, _scorer, _reader = cache(TextRemover), cache(QualityScorer), cache(PageReader)
_scanner, _redactor = cache(Scanner), cache(Redactor)


@dataclass(frozen=True, eq=False)
class Leaf:
    """A page as it is shown."""

    source: Path
    page: images.Page
    text: tuple[Line, ...] = ()  # a PDF's own, as far as it is left
    redacted: tuple[Finding, ...] | None = ()  # all that was done to it; None once its pixels were changed otherwise
    before: "Leaf | None" = None  # what the last action began with
    action: Literal["erase", "redact", ""] = ""
    findings: tuple[Finding, ...] = ()  # of that action
    kept: frozenset[int] = frozenset()  # those that the user wants to stay

    def after(self, page: images.Page) -> "Leaf":
        return Leaf(self.source, page, redacted=None, before=replace(self, before=None))

    def without(self, action: Literal["erase", "redact"], findings: Sequence[Finding], kept: frozenset[int]) -> "Leaf":
        """This page, less the findings that are not kept."""
        chosen = [finding for i, finding in enumerate(findings) if i not in kept]
        area = regions.draw((finding.box for finding in chosen), self.page.pixels.shape)
        if action == "erase":
            pixels = _remover().erase(self.page.pixels, regions=[x.box for x in chosen]).image if chosen else None
            leaf = self.after(self.page if pixels is None else self.page.edited(pixels, regions.grow(area)))
        else:
            result = _redactor().apply(self.page.pixels, chosen, self.text)
            redacted = None if self.redacted is None else (*self.redacted, *chosen)
            leaf = replace(self.after(self.page.edited(result.image, area)), text=result.lines, redacted=redacted)
        return replace(leaf, action=action, findings=tuple(findings), kept=kept)


@dataclass(frozen=True)
class Answer:
    message: str
    text: str | None = None
    heatmap: np.ndarray | None = None


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _leaves(path: Path) -> Iterator[Leaf]:
    if not files.is_pdf(path):
        yield from (Leaf(path, page) for page in images.pages(path))
        return
    with pdf.opened(path) as document:
        for page, result in document.pages(lambda _, rgb, text: _redactor().apply(rgb, (), text)):
            yield Leaf(path, page, result.lines)


def _lines(leaf: Leaf) -> list[Line]:
    """Read from the pixels as they are now, so that nothing that was erased comes back."""
    views = _reader().read(images.to_rgb(leaf.page.pixels)).views
    return [line for view in views for line in view.lines_in_picture()]


class Document:
    """Its methods take the number of the page that is shown, from 0, and a mask of what is brushed on it."""

    def __init__(self, folder: Path) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        self._history: list[tuple[tuple[Leaf, ...], bool]] = [((), False)]  # and whether they are scanned

    @property
    def leaves(self) -> tuple[Leaf, ...]:
        return self._history[-1][0]

    @property
    def can_undo(self) -> bool:
        return len(self._history) > 1

    def _push(self, leaves: Sequence[Leaf], scanned: bool = False) -> None:
        self._history = [*self._history[-_STEPS:], (tuple(leaves), scanned or self._history[-1][1])]

    def _change(self, number: int, leaf: Leaf) -> None:
        self._push([*self.leaves[:number], leaf, *self.leaves[number + 1 :]])

    def place_for(self, name: str) -> Path:
        """Where an upload is to be written."""
        return Path(tempfile.mkdtemp(dir=self.folder), Path(name.replace("\0", "")).name.strip(".")[-150:] or "picture")

    def add(self, path: Path) -> Answer:
        leaves = list(self.leaves)
        for leaf in _leaves(path):
            leaves.append(leaf)
            if sum(x.page.pixels.shape[0] * x.page.pixels.shape[1] for x in leaves) > MOST_PIXELS:
                raise InputError(f"{path}: too many pages for the web page; use the inkwright command")
        self._history = [(tuple(leaves), False)]
        return Answer(f"Opened {_count(len(leaves), 'page')}.")

    def undo(self) -> Answer:
        self._history = self._history[:-1] or self._history
        return Answer("Undone.")

    def erase(self, number: int, brushed: np.ndarray | None) -> Answer:
        leaf = self.leaves[number]
        result = _remover().erase(leaf.page.pixels, brushed)
        if brushed is None and not result.regions:
            return Answer("No text was found. Brush over it, and press Erase again.")
        erased = leaf.after(leaf.page.edited(result.image, regions.grow(result.mask)))
        if brushed is not None:
            self._change(number, erased)
            return Answer("Erased the text under the brush.")
        found = tuple(Finding("text", np.asarray(region)) for region in result.regions)
        self._change(number, replace(erased, action="erase", findings=found))
        return Answer(f"Erased {_count(len(found), 'line')} of text. Click a box to keep what was in it.")

    def redact(self, number: int, brushed: np.ndarray | None, words: str) -> Answer:
        """On every page."""
        redactor = Redactor(words=split_words(words)) if words.strip() else _redactor()
        results = [
            redactor.redact(leaf.page.pixels, mask=brushed if i == number else None, text=leaf.text)
            for i, leaf in enumerate(self.leaves)
        ]
        self._push([x.without("redact", y.findings, frozenset()) for x, y in zip(self.leaves, results, strict=True)])
        count = sum(len(result.findings) for result in results)
        sentences = [
            f"Redacted {_count(count, 'place')}. Click a box to keep what was in it."
            if count
            else "Nothing private was found."
        ]
        sentences += [f"Private text may remain on page {i}: {x.doubt}." for i, x in enumerate(results, 1) if x.doubt]
        missing = [word for word in redactor.words if not any(word in result.words for result in results)]
        sentences += [f"Not found: {', '.join(missing)}."] * bool(missing)
        return Answer(" ".join([*sentences, "Names in running text go only if you list or brush them."]))

    def toggle(self, number: int, index: int) -> Answer:
        leaf = self.leaves[number]
        if not leaf.before or not leaf.action or not 0 <= index < len(leaf.findings):
            raise InputError("That box is no longer there.")
        self._change(number, leaf.before.without(leaf.action, leaf.findings, leaf.kept ^ {index}))
        return Answer("Erased it again." if index in leaf.kept else "Kept it.")

    def flatten(self, number: int) -> Answer:
        leaf = self.leaves[number]
        if not (result := shared_dewarper().flatten(leaf.page.pixels)).changed:
            return Answer("This page is flat already.")
        self._change(number, leaf.after(leaf.page.edited(result.image)))
        return Answer("Flattened the page.")

    def scan(self) -> Answer:
        stationery, leaves = Stationery("auto"), []
        for leaf in self.leaves:
            for result in _scanner().scan_pages(leaf.page.pixels, read=False):
                dpi = None if result.changed else files.true_dpi(leaf.source, leaf.page, result.image.shape)
                leaves.append(leaf.after(stationery.fit(replace(leaf.page.edited(result.image), dpi=dpi), ())[0]))
        self._push(leaves, scanned=True)
        return Answer(f"Scanned {_count(len(leaves), 'page')}. The download is one searchable PDF.")

    def read(self, number: int) -> Answer:
        views = _reader().read(images.to_rgb(self.leaves[number].page.pixels)).views
        rows = [row for view in views for row in layout.Layout(filter(is_read, view.lines)).rows()]
        return Answer(f"Read {_count(len(rows), 'line')}." if rows else "No text was found.", layout.as_text(rows))

    def score(self, number: int) -> Answer:
        rgb = images.to_rgb(self.leaves[number].page.pixels)
        if (result := _scorer().score(rgb)).verdict == "no_text":
            return Answer("No text was found to score.")
        message = f"This page scores {round(100 * result.score)} of 100. {_VERDICTS[result.verdict]}"
        reasons = f" It seems {advice(result.reasons)}." * bool(result.reasons and result.verdict != "good")
        return Answer(message + reasons, heatmap=overlay(rgb, result.heatmap))

    def export(self) -> Path:
        """Each input under its own name, in a zip file if there are several; or after a scan, one PDF."""
        shutil.rmtree(folder := self.folder / "download", ignore_errors=True)
        if self._history[-1][1]:
            return _write(folder / f"{self.leaves[0].source.stem}.pdf", self.leaves)
        written: list[Path] = []
        for number, (source, leaves) in enumerate(groupby(self.leaves, lambda leaf: leaf.source), 1):
            name = source if source.suffix.lower() in files.SUFFIXES else source.with_name(f"{source.name}.png")
            name = name.with_stem(f"{name.stem}-{number}") if (folder / name.name).exists() else name
            written.append(_write(folder / name.name, list(leaves)))
        return written[0] if len(written) == 1 else Path(shutil.make_archive(str(self.folder / "pages"), "zip", folder))


def _write(target: Path, leaves: Sequence[Leaf]) -> Path:
    if not files.is_pdf(target):
        images.save(target, (leaf.page for leaf in leaves))
    elif any(leaf.redacted is None for leaf in leaves):
        writing.write(target, (writing.Sheet(leaf.page, _lines(leaf)) for leaf in leaves))
    else:
        with pdf.opened(leaves[0].source) as document:
            for _ in document.pages(lambda n, rgb, text: _redactor().apply(rgb, leaves[n - 1].redacted or (), text)):
                pass
            document.save(target)
    return target
