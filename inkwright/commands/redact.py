"""`inkwright redact`"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import tyro

from common.cli import Inputs, Out
from common.errors import UsageError
from common.io import images, regions
from common.io.batch import Batch, Input, Scale
from common.io.companions import Companions, typed_boxes
from common.io.journal import Journal
from common.ocr.lines import Line
from inkwright.commands import pages
from inkwright.commands.privacy import Outcome, Privacy, Summary
from inkwright.commands.report import Report
from inkwright.pdf import redaction as pdf
from inkwright.pdf.writing import Sheet
from inkwright.redaction import Redaction, outlined


def redact(
    inputs: Inputs,
    out: Out,
    privacy: Privacy,
    scale: Scale,
    box: Annotated[tuple[str, ...], tyro.conf.UseAppendAction, tyro.conf.arg(metavar="X0,Y0,X1,Y1")] = (),
    mask: Path | None = None,
    dry_run: bool = False,
    apply: Path | None = None,
) -> int:
    """Erase what is private from images and PDFs, and nothing else.

    Args:
        box: Erase this box too, on every page. It is in pixels; a PDF has 200 to the inch. Repeat it for more.
        mask: Erase what this picture marks too; or a folder with a mask for each input.
        dry_run: Erase nothing: write NAME.review.EXT with the boxes drawn on it.
        apply: Erase exactly the findings in this --report of a dry run, which you may have edited.
    """
    if apply and (box or mask or privacy != Privacy(style=privacy.style)):
        raise UsageError("--apply erases what its report lists, so it takes no other option but --style")
    boxes, masks = typed_boxes(box), Companions(mask, images.SUFFIXES)
    also_read = [path for path in (privacy.words, apply) if path]
    batch = Batch(inputs, scale, out, [*also_read, *masks.files], pages.SUFFIXES, ".review" * dry_run)
    journal, redactor, report = Journal(privacy.report), privacy.redactor(), Report(apply) if apply else None

    def redacted(item: Input, number: int, pixels: np.ndarray, text: Sequence[Line] = ()) -> Redaction:
        if report:
            return redactor.apply(pixels, report.findings(item.path, number), text)
        return redactor.redact(pixels, boxes, masks.of(item), text)

    def sheet(page: images.Page, result: Redaction) -> Sheet:
        if dry_run:
            return Sheet(images.Page(outlined(page.pixels, result.findings), dpi=page.dpi))
        area = regions.draw((finding.box for finding in result.findings), page.pixels.shape)
        return Sheet(page.edited(result.image, area), result.lines)

    def from_image(item: Input) -> Iterator[tuple[Sheet, Outcome]]:
        for number, page in pages.read(item.path):
            if pages.is_pdf(item.target):
                page = replace(page, dpi=pages.true_dpi(item.path, page, page.pixels.shape))
            result = redacted(item, number, page.pixels)
            yield sheet(page, result), privacy.reviewed(item.path, number, result, dry_run)

    def write(item: Input) -> list[Outcome]:
        if not pages.is_pdf(item.path):
            return pages.write(item.target, from_image(item))
        with pdf.opened(item.path, privacy.style) as document:
            results = (
                (page, result, privacy.reviewed(item.path, number, result, dry_run))
                for number, (page, result) in enumerate(document.pages(lambda *page: redacted(item, *page)), 1)
            )
            if dry_run or not pages.is_pdf(item.target):
                return pages.write(item.target, ((sheet(page, result), outcome) for page, result, outcome in results))
            outcomes = [outcome for _, _, outcome in results]
            if any(outcome.held_back for outcome in outcomes) or not (replaced := document.save(item.target)):
                return outcomes
        listed = f"page{'s' * (len(replaced) > 1)} {', '.join(map(str, replaced))}"
        return [*outcomes, Outcome(remark=f"{item.path}: {listed} could not be edited safely, and became pixels")]

    summary = Summary(batch, privacy, None if report else redactor)
    with journal.writing(batch) as add:
        for item, outcomes in batch.run(write):
            add(summary.tell(outcomes))
            if not any(outcome.held_back for outcome in outcomes):
                print(item.target)
    summary.finish()
    return batch.status
