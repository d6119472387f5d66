"""The options that say what is private, and what both commands say about a redaction."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple

import tyro

from common.cli import console
from common.errors import InputError
from common.io.batch import Batch
from common.io.journal import Row
from common.ocr.matching import read_words, split_words
from inkwright.fill import Style
from inkwright.private.matcher import KINDS
from inkwright.reading import ReaderName
from inkwright.redaction import Redaction, Redactor


class Outcome(NamedTuple):
    """What there is to say of a page."""

    row: Row | None = None  # of the report
    problem: str = ""
    remark: str = ""
    words: frozenset[str] = frozenset()
    held_back: bool = False
    content: Row | None = None  # a scanned page's text


@dataclass(frozen=True)
class Privacy:
    """What to erase, and how. By default: contact details, numbers, secrets, names, addresses and barcodes."""

    pattern: Annotated[tuple[str, ...], tyro.conf.UseAppendAction] = ()
    """A regular expression to erase too, in any letter case. Repeat it for more."""
    words: Path | None = None
    """A text file of words or names to erase too: one on each line, or between commas."""
    names: str | None = None
    """A language model that finds names in running text: dslim/bert-base-NER, or a folder. It needs '.[names]'."""
    all: bool = False
    """Erase all text."""
    kinds: str = ",".join(KINDS)
    """Erase only these kinds, besides the words and patterns; or none."""
    allow: Annotated[tuple[str, ...], tyro.conf.UseAppendAction] = ()
    """An address, number or name that stays, such as your own. Repeat it for more."""
    style: Style = "fill"
    """The colour around the text, or a black bar."""
    reader: ReaderName = "rapidocr"
    """RapidOCR is the more accurate and reads Chinese too; inkwright is the faster."""
    keep_poor: bool = False
    """Write pages that could not be read reliably, although private text may remain on them."""
    report: Path | None = None
    """A .jsonl file to list each page's kinds and boxes in. It never holds the private text."""

    def redactor(self) -> Redactor:
        words = read_words(self.words) if self.words else ()
        kinds = [kind for kind in split_words(self.kinds.replace(" ", ",")) if kind.lower() != "none"]
        return Redactor(self.pattern, words, self.all, self.style, self.reader, kinds, self.allow, self.names)

    def reviewed(self, path: Path, number: int, result: Redaction, dry_run: bool = False) -> Outcome:
        """Hold back a page that may still show private text."""
        found = [{"kind": finding.kind, "box": finding.box.round().astype(int).tolist()} for finding in result.findings]
        row = {"path": str(path), "page": number, "reliable": result.reliable, "findings": found}
        if result.reliable:
            return Outcome(row, words=result.words)
        problem = f"{path}: page {number} cannot be read reliably ({result.doubt}), so private text may remain"
        held_back = not (self.keep_poor or dry_run)
        return Outcome(row, problem + "; not written without --keep-poor" * held_back, "", result.words, held_back)


class Summary:
    """Prints each page's outcome, and at the end what was not looked for or not found."""

    def __init__(self, batch: Batch, privacy: Privacy, redactor: Redactor | None) -> None:
        self._batch, self._missing, self._pages = batch, list(redactor.words if redactor else ()), 0
        self._searched = redactor is not None and not privacy.all
        self._prose_unsearched = not privacy.names and "name" in privacy.kinds.lower()

    def tell(self, outcomes: Iterable[Outcome]) -> list[Row]:
        """Returns the report's rows."""
        rows = []
        for outcome in outcomes:
            if outcome.problem:
                self._batch.fail(InputError(outcome.problem))
            if outcome.remark:
                console.print(outcome.remark)
            self._missing = [word for word in self._missing if word not in outcome.words]
            rows += [outcome.row] if outcome.row else []
        self._pages += len(rows)
        return rows

    def finish(self) -> None:
        if self._searched and self._pages and self._missing:
            console.print(f"These listed words were not found on any page: {', '.join(self._missing)}")
        if self._searched and self._pages and self._prose_unsearched:
            console.print("Names in running text were not looked for. List them in --words, or give --names.")
