"""`inkwright scan`"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from common.cli import Inputs, Out, print_json
from common.errors import UsageError
from common.io.batch import Batch, Input, Scale
from common.io.journal import Journal, Row
from inkwright.commands import pages
from inkwright.commands.privacy import Outcome, Privacy, Summary
from inkwright.pdf import writing
from inkwright.pdf.writing import Sheet
from inkwright.scanning.cleaning import Look
from inkwright.scanning.framing import Paper, Stationery
from inkwright.scanning.scanner import Scan, Scanner
from quality.inference.predictor import advice


def _content(path: Path, number: int, scan: Scan) -> Row:
    cells = [{"text": line.text, "box": line.quad.round().astype(int).tolist()} for line in scan.lines]
    size = scan.image.shape[1::-1]
    return {"path": str(path), "page": number, "size": size, "retake": scan.retake, "text": scan.text, "lines": cells}


def scan(
    inputs: Inputs,
    out: Out,
    privacy: Privacy,
    scale: Scale,
    look: Look = "colour",
    paper: Paper = "auto",
    text: bool = False,
    json: bool = False,
    redact: bool = False,
) -> int:
    """Make upright, flat and clean pages of photos, and write images, or with -o NAME.pdf one searchable PDF.

    Args:
        look: All but original remove shadows and uneven light.
        paper: The size of the pages. With auto, the first page decides between A4 and Letter.
        text: Print each page's text, with a form feed after it, in place of the files' names.
        json: Print one JSON object a page: its text, and each line with its corners.
        redact: Also erase what is private.
    """
    if privacy != Privacy() and not redact:
        raise UsageError("the options that say what to erase need --redact")
    joined = pages.is_pdf(out) and not out.is_dir()
    if joined and scale.skip_existing:
        raise UsageError("--skip-existing cannot continue one PDF; give -o a folder, and join its pages afterwards")
    batch = Batch(inputs, scale, None if joined else out, [privacy.words] if privacy.words else [], pages.SUFFIXES)
    journal, redactor = Journal(privacy.report), privacy.redactor() if redact else None
    scanner, summary = Scanner(redactor, look), Summary(batch, privacy, redactor)

    def scanned(item: Input) -> Iterator[tuple[Sheet, Outcome]]:
        to_pdf = joined or pages.is_pdf(item.target)
        read, takes_two = to_pdf or text or json, to_pdf or item.target.suffix.lower() in (".tif", ".tiff")
        for number, page in pages.read(item.path):
            for result in scanner.scan_pages(page.pixels, read) if takes_two else [scanner.scan(page.pixels, read)]:
                outcome = privacy.reviewed(item.path, number, result.redaction) if result.redaction else Outcome()
                if outcome.held_back:
                    yield Sheet(page), outcome
                    return
                if result.retake:
                    remark = f"{item.path}: page {number}: {result.quality.verdict}: {advice(result.quality.reasons)}"
                    outcome = outcome._replace(remark=remark)
                dpi = None if result.changed else pages.true_dpi(item.path, page, result.image.shape)
                edited = replace(page.edited(result.image), dpi=dpi, bilevel=page.bilevel or look == "bw")
                yield Sheet(edited, result.lines), outcome._replace(content=_content(item.path, number, result))

    def sized(sheet: Sheet, stationery: Stationery) -> Sheet:
        return Sheet(*stationery.fit(*sheet))

    def tell(outcomes: list[Outcome]) -> list[Row]:
        for content in (outcome.content for outcome in outcomes if outcome.content):
            if json:
                print_json(dict(content))
            elif text:
                print(content["text"], end="\n\f")
        return summary.tell(outcomes)

    def write(item: Input) -> list[Outcome]:
        stationery = Stationery(paper)
        return pages.write(item.target, ((sized(sheet, stationery), outcome) for sheet, outcome in scanned(item)))

    def sheets() -> Iterator[Sheet]:
        stationery = Stationery(paper)
        with journal.writing(batch) as add:
            for _, (sheet, outcome) in batch.stream(scanned):
                add(tell([outcome]))
                yield from () if outcome.held_back else [sized(sheet, stationery)]

    def written() -> Iterator[Path]:
        if joined:
            writing.write(batch.unused(out), sheets())
            yield out
            return
        with journal.writing(batch) as add:
            for item, outcomes in batch.run(write):
                add(tell(outcomes))
                yield from () if any(outcome.held_back for outcome in outcomes) else [item.target]

    for path in written():
        if not (text or json):
            print(path)
    summary.finish()
    return batch.status
