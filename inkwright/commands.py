"""`inkwright redact` and `inkwright scan`, on files and folders."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import tyro

from common import images, regions
from common.batch import Batch, Input
from common.cli import Inputs, Out, console
from common.errors import InputError, UsageError
from common.files import read_lines, replacing
from inkwright import pdf
from inkwright.lines import ReaderName
from inkwright.redaction import Redaction, Redactor, Style, outlined
from inkwright.scanning import Scanner
from quality.predictor import advice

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
        if self.report and self.report.suffix.lower() not in (".jsonl", ".json"):
            raise UsageError(f"{self.report}: --report takes a name that ends in .jsonl")
        words = (
            [word for line in read_lines(self.words) for word in re.split("[\t,;，；、]", line)] if self.words else []
        )
        if self.words and not any(map(str.strip, words)):
            raise InputError(f"{self.words}: holds no words")
        return Redactor(self.pattern, words, self.all, self.style, self.reader)


class _Review:
    """Keeps the report, and holds back pages that may still show private text."""

    def __init__(self, privacy: Privacy, batch: Batch) -> None:
        self.privacy, self.batch = privacy, batch
        self.rows: list[dict[str, Any]] = []

    def check(self, item: Input, number: int, result: Redaction) -> None:
        found = [{"kind": finding.kind, "box": finding.box.round().astype(int).tolist()} for finding in result.findings]
        self.rows.append({"path": str(item.path), "page": number, "reliable": result.reliable, "findings": found})
        if not result.reliable:
            cause = advice(result.quality.reasons) if result.quality.verdict == "retake" else "text still matches"
            problem = f"{item.path}: page {number} cannot be read reliably ({cause}), so private text may remain"
            if not self.privacy.keep_poor:
                raise InputError(f"{problem}; not written without --keep-poor")
            self.batch.fail(InputError(problem))

    def finish(self) -> int:
        if self.privacy.report:
            with replacing(self.batch.unused(self.privacy.report)) as temporary:
                temporary.write_text("".join(json.dumps(row) + "\n" for row in self.rows))
        return self.batch.status


def _is_pdf(path: Path) -> bool:
    return path.suffix.lower() == ".pdf"


def _pages(path: Path) -> Iterator[tuple[int, images.Page]]:
    return enumerate(pdf.pages(path) if _is_pdf(path) else images.pages(path), 1)


def _write(target: Path, sheets: Iterable[pdf.Sheet]) -> Path:
    if _is_pdf(target):
        pdf.write(target, sheets)
    else:
        images.save(target, (page for page, _ in sheets))
    return target


def redact(inputs: Inputs, out: Out, privacy: Privacy, dry_run: bool = False) -> int:
    """Erase what is private from images and PDFs, and nothing else.

    Args:
        dry_run: Erase nothing: write NAME.review.EXT with the boxes drawn on it.
    """
    batch = Batch(inputs, out, [privacy.words] if privacy.words else [], SUFFIXES)
    redactor, review = privacy.redactor(), _Review(replace(privacy, keep_poor=True) if dry_run else privacy, batch)

    def sheets(item: Input) -> Iterator[pdf.Sheet]:
        for number, page in _pages(item.path):
            review.check(item, number, result := redactor.redact(page.pixels))
            if dry_run:
                yield images.Page(outlined(page.pixels, result.findings), dpi=page.dpi), ()
            else:
                area = regions.draw((finding.box for finding in result.findings), page.pixels.shape)
                yield page.edited(result.image, area), result.lines

    def redact_file(item: Input) -> Path:
        target = batch.output(item)
        return _write(batch.unused(target.with_stem(f"{target.stem}.review")) if dry_run else target, sheets(item))

    for _, target in batch.run(redact_file):
        print(target)
    return review.finish()


def scan(inputs: Inputs, out: Out, privacy: Privacy, redact: bool = False) -> int:
    """Flatten photos of pages, say which to retake, and write images, or with -o NAME.pdf one searchable PDF.

    Args:
        redact: Also erase what is private.
    """
    if privacy != Privacy() and not redact:
        raise UsageError("the options that say what to erase need --redact")
    joined = _is_pdf(out) and not out.is_dir()
    batch = Batch(inputs, None if joined else out, [privacy.words] if privacy.words else [], SUFFIXES)
    scanner, review = Scanner(privacy.redactor() if redact else None), _Review(privacy, batch)

    def sheets(item: Input, searchable: bool) -> Iterator[pdf.Sheet]:
        for number, page in _pages(item.path):
            result = scanner.scan(page.pixels, searchable)
            if result.redaction:
                review.check(item, number, result.redaction)
            if result.quality.verdict in ("doubtful", "retake"):
                console.print(f"{item.path}: page {number}: {result.quality.verdict}: {advice(result.quality.reasons)}")
            yield replace(page.edited(result.image), dpi=None if result.changed else page.dpi), result.lines

    if joined:
        print(_write(batch.unused(out), batch.stream(lambda item: sheets(item, True))))
    else:
        for _, target in batch.run(lambda item: _write(batch.output(item), sheets(item, _is_pdf(batch.output(item))))):
            print(target)
    return review.finish()
