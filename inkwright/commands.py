"""`inkwright redact` and `inkwright scan`, on files and folders."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, NamedTuple

import tyro

from common.cli import Inputs, Out, console
from common.errors import InputError, UsageError
from common.io import images, regions
from common.io.batch import Batch, Input, Scale
from common.io.journal import Journal, Row
from common.ocr.matching import read_words
from inkwright import pdf
from inkwright.redaction import ReaderName, Redaction, Redactor, Style, outlined
from inkwright.scanning import Scanner
from quality.inference.predictor import advice

SUFFIXES = images.SUFFIXES | {".pdf"}


@dataclass(frozen=True)
class Privacy:
    """What to erase besides e-mail addresses, phone numbers, payment cards, IBANs and ID numbers, and how."""

    pattern: Annotated[tuple[str, ...], tyro.conf.UseAppendAction] = ()
    """A regular expression, in any letter case. Repeat it for more."""
    words: Path | None = None
    """A text file of words or names: one on each line, or between commas."""
    all: bool = False
    """Erase all text."""
    style: Style = "fill"
    """The colour around the text, or a black bar."""
    reader: ReaderName = "rapidocr"
    """RapidOCR is the more accurate and reads Chinese too; inkwright is the faster."""
    keep_poor: bool = False
    """Write pages that are too poor to be read reliably, although private text may remain on them."""
    report: Path | None = None
    """A .jsonl file to list each page's kinds and boxes in. It never holds the private text."""

    def redactor(self) -> Redactor:
        return Redactor(self.pattern, read_words(self.words) if self.words else (), self.all, self.style, self.reader)


class _Outcome(NamedTuple):
    """A page, and what there is to say of it."""

    sheet: pdf.Sheet | None  # None if it is held back, or has been written
    row: Row | None = None  # of the report
    problem: str = ""
    remark: str = ""


def _reviewed(item: Input, number: int, sheet: pdf.Sheet, result: Redaction, keep_poor: bool) -> _Outcome:
    """Hold back a page that may still show private text."""
    found = [{"kind": finding.kind, "box": finding.box.round().astype(int).tolist()} for finding in result.findings]
    row = {"path": str(item.path), "page": number, "reliable": result.reliable, "findings": found}
    if result.reliable:
        return _Outcome(sheet, row)
    cause = advice(result.quality.reasons) if result.quality.verdict == "retake" else "text still matches"
    problem = f"{item.path}: page {number} cannot be read reliably ({cause}), so private text may remain"
    return (
        _Outcome(sheet, row, problem)
        if keep_poor
        else _Outcome(None, row, f"{problem}; not written without --keep-poor")
    )


def _is_pdf(path: Path) -> bool:
    return path.suffix.lower() == ".pdf"


def _pages(path: Path) -> Iterator[tuple[int, images.Page]]:
    return enumerate(pdf.pages(path) if _is_pdf(path) else images.pages(path), 1)


class _HeldBack(Exception):
    pass


def _written(item: Input, outcomes: Iterable[_Outcome]) -> tuple[list[_Outcome], bool]:
    """Write the input's file, unless a page is held back. Returns the outcomes without their pixels."""
    seen = []

    def sheets() -> Iterator[pdf.Sheet]:
        for outcome in outcomes:
            seen.append(outcome._replace(sheet=None))
            if outcome.sheet is None:
                raise _HeldBack
            yield outcome.sheet

    try:
        if _is_pdf(item.target):
            pdf.write(item.target, sheets())
        else:
            images.save(item.target, (page for page, _ in sheets()))
    except _HeldBack:
        return seen, False
    return seen, True


def _told(batch: Batch, outcomes: Iterable[_Outcome]) -> list[Row]:
    """Print what there is to say, and return the report's rows."""
    rows = []
    for outcome in outcomes:
        if outcome.problem:
            batch.fail(InputError(outcome.problem))
        if outcome.remark:
            console.print(outcome.remark)
        rows += [outcome.row] if outcome.row else []
    return rows


def _write_each(batch: Batch, report: Journal, pages: Callable[[Input], Iterable[_Outcome]]) -> int:
    with report.writing(batch) as add:
        for item, (outcomes, written) in batch.run(lambda item: _written(item, pages(item))):
            add(_told(batch, outcomes))
            if written:
                print(item.target)
    return batch.status


def redact(inputs: Inputs, out: Out, privacy: Privacy, scale: Scale, dry_run: bool = False) -> int:
    """Erase what is private from images and PDFs, and nothing else.

    Args:
        dry_run: Erase nothing: write NAME.review.EXT with the boxes drawn on it.
    """
    batch = Batch(inputs, scale, out, [privacy.words] if privacy.words else [], SUFFIXES, ".review" * dry_run)
    report, redactor = Journal(privacy.report), privacy.redactor()

    def pages(item: Input) -> Iterator[_Outcome]:
        for number, page in _pages(item.path):
            result = redactor.redact(page.pixels)
            if dry_run:
                sheet: pdf.Sheet = images.Page(outlined(page.pixels, result.findings), dpi=page.dpi), ()
            else:
                area = regions.draw((finding.box for finding in result.findings), page.pixels.shape)
                sheet = page.edited(result.image, area), result.lines
            yield _reviewed(item, number, sheet, result, privacy.keep_poor or dry_run)

    return _write_each(batch, report, pages)


def scan(inputs: Inputs, out: Out, privacy: Privacy, scale: Scale, redact: bool = False) -> int:
    """Flatten photos of pages, say which to retake, and write images, or with -o NAME.pdf one searchable PDF.

    Args:
        redact: Also erase what is private.
    """
    if privacy != Privacy() and not redact:
        raise UsageError("the options that say what to erase need --redact")
    joined = _is_pdf(out) and not out.is_dir()
    if joined and scale.skip_existing:
        raise UsageError("--skip-existing cannot continue one PDF; give -o a folder, and join its pages afterwards")
    batch = Batch(inputs, scale, None if joined else out, [privacy.words] if privacy.words else [], SUFFIXES)
    report, scanner = Journal(privacy.report), Scanner(privacy.redactor() if redact else None)

    def pages(item: Input) -> Iterator[_Outcome]:
        for number, page in _pages(item.path):
            result = scanner.scan(page.pixels, joined or _is_pdf(item.target))
            sheet = replace(page.edited(result.image), dpi=None if result.changed else page.dpi), result.lines
            outcome = _Outcome(sheet)
            if result.redaction:
                outcome = _reviewed(item, number, sheet, result.redaction, privacy.keep_poor)
            if outcome.sheet and (verdict := result.quality.verdict) in ("doubtful", "retake"):
                outcome = outcome._replace(
                    remark=f"{item.path}: page {number}: {verdict}: {advice(result.quality.reasons)}"
                )
            yield outcome
            if not outcome.sheet:
                return

    if not joined:
        return _write_each(batch, report, pages)

    def sheets() -> Iterator[pdf.Sheet]:
        with report.writing(batch) as add:
            for _, outcome in batch.stream(pages):
                add(_told(batch, [outcome]))
                yield from [outcome.sheet] if outcome.sheet else []

    pdf.write(batch.unused(out), sheets())
    print(out)
    return batch.status
