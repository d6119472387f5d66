"""`python -m textremoval INPUT... -o OUT`"""

import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import tyro

from common.cli import Inputs, Out, console, run
from common.errors import InputError, UsageError
from common.io import images
from common.io.batch import Batch, Input, Scale
from common.io.companions import Companions, typed_boxes
from common.io.region_files import read_regions
from common.io.regions import grow, mask_of
from common.models import runtime
from common.ocr.matching import Terms, read_words, split_words
from textremoval import TextRemover

_TABLES = {".txt", ".csv", ".tsv"}


def _words(given: str) -> list[str]:
    if Path(given).suffix.lower() in _TABLES or (len(given) < 200 and Path(given).is_file()):
        return read_words(Path(given))
    if words := split_words(given):
        return words
    raise UsageError("--words takes words between commas, or a text file of them")


def _mask_targets(batch: Batch, out: Path, given: tuple[Path, ...]) -> dict[Path, Path]:
    """Where each input's mask is saved: under a name by which `--mask FOLDER` finds it."""
    if len(given) > 1 or (given and given[0].suffix.lower() in images.SUFFIXES - {".png"}):
        raise UsageError("--save-mask takes one folder or one .png; put the inputs before it")
    if given and given[0].suffix.lower() == ".png" and len(batch.inputs) > 1:
        raise UsageError(f"{given[0]}: --save-mask takes a folder for several inputs")
    results, targets = {item.target.absolute() for item in batch.inputs}, {}
    stems = Counter(item.name.with_suffix("") for item in batch.inputs)
    for item in batch.inputs:
        name = item.target.relative_to(out) if item.target != out else Path(item.name.name)
        name = name.with_stem(name.stem.removesuffix(".review"))
        target = folder = given[0] if given else out.parent if item.target == out else out
        if folder.suffix.lower() != ".png":  # with the whole name where a.jpg lies beside a.png
            target = folder / name.with_name(
                f"{name.stem if stems[item.name.with_suffix('')] == 1 else name.name}_mask.png"
            )
        if target.absolute() in results:
            raise UsageError(f"{target}: a mask and a result would have this name; give --save-mask another place")
        targets[item.path] = batch.unused(target)
    return targets


def main(
    inputs: Inputs,
    out: Out,
    scale: Scale,
    mask: Path | None = None,
    regions: Path | None = None,
    box: Annotated[list[str], tyro.conf.UseAppendAction, tyro.conf.arg(metavar="X0,Y0,X1,Y1")] = [],  # noqa: B006
    keep: Annotated[list[str], tyro.conf.UseAppendAction, tyro.conf.arg(metavar="BOX|MASK")] = [],  # noqa: B006
    words: Annotated[str | None, tyro.conf.arg(metavar="WORDS|FILE")] = None,
    pattern: Annotated[list[str], tyro.conf.UseAppendAction, tyro.conf.arg(metavar="REGEX")] = [],  # noqa: B006
    dry_run: bool = False,
    save_mask: Annotated[tuple[Path, ...] | None, tyro.conf.arg(metavar="[PNG|DIR]")] = None,
    model: Path | None = None,
) -> int:
    """Erase text from images. With no mask, regions or box, all text that is detected goes.

    Args:
        mask: An image that is white where text is to go, or a folder with one for each input.
        regions: A text file with a box or polygon on each line, or a folder with one for each input.
        box: Left, top, right and bottom in pixels. Repeat it for more boxes.
        keep: A box, a mask, a regions file or a folder of either, in which nothing changes. Repeat it for more.
        words: Erase only these words or names: between commas, or in a text file.
        pattern: Erase only what this regular expression matches, in any letter case. Repeat it for more.
        dry_run: Erase nothing, and write NAME.review.EXT with what would go drawn on it.
        save_mask: Also write the mask, for editing and --mask. Default: NAME_mask.png beside the result.
        model: A model folder. Default: the shipped model.
    """
    typed = [text for text in keep if re.fullmatch(r"[-+\d\s.,;()\[\]]+", text) and not Path(text).exists()]
    boxes, kept_boxes = typed_boxes(box), typed_boxes(typed)
    masks, region_files = Companions(mask, images.SUFFIXES), Companions(regions, _TABLES)
    keeps = [Companions(Path(text), images.SUFFIXES | _TABLES) for text in keep if text not in typed]
    options: dict[str, Any] = {"words": None if words is None else _words(words), "patterns": pattern or None}
    Terms(pattern)  # a wrong pattern is refused once, and not for each input
    batch = Batch(inputs, scale, out, tag=".review" * dry_run)
    batch.protect(lambda item: [file for group in (masks, region_files, *keeps) for file in group.matches(item)])
    mask_targets = {} if save_mask is None else _mask_targets(batch, out, save_mask)
    batch.skip_done()
    remover = TextRemover(model)

    def erase_file(item: Input) -> int:
        listed, marked, counts = region_files.of(item), masks.of(item), []
        areas: list[np.ndarray] = []
        polygons = boxes + [region.points for region in (read_regions(listed, item.path) if listed else [])]
        kept: list[Any] = list(kept_boxes)
        for file in filter(None, (companions.of(item) for companions in keeps)):
            kept += (
                [points for points, _ in read_regions(file, item.path)] if file.suffix.lower() in _TABLES else [file]
            )

        def erased(page: images.Page) -> images.Page:
            if areas:
                raise InputError(f"{item.path}: has several pages, and --save-mask writes the mask of one")
            given = polygons if boxes or listed else None
            result = remover.erase(page.pixels, marked, given, keep=kept or None, dry_run=dry_run, **options)
            counts.append(len(result.regions))
            areas.extend([result.mask] if mask_targets else [])
            if dry_run:
                return images.Page(result.image, dpi=page.dpi)
            changed = None if page.deep is None else grow(result.mask) & ~mask_of(kept, page.deep.shape)
            return page.edited(result.image, changed)

        images.save(item.target, map(erased, images.pages(item.path)))
        if mask_targets:
            images.save(mask_targets[item.path], areas[0])
        return sum(counts)

    for item, count in batch.run(erase_file, min(4, runtime.cores())):
        if not count:
            reason = "matched" if words or pattern else "was marked" if mask or regions or box else "was found"
            console.print(f"{item.path}: no text {reason}{' outside --keep' * bool(keep)}; nothing is erased")
        print(item.target)
    return batch.status


if __name__ == "__main__":
    run(main)
