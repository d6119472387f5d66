"""`python -m textremoval INPUT... -o OUT`"""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated

import tyro

from common import images, runtime
from common import regions as shapes
from common.batch import Batch, Input, Scale
from common.cli import Inputs, Out, console, run
from common.errors import InputError, UsageError
from common.files import find
from common.region_files import parse_box, read_regions
from common.synth.scenes import grow
from textremoval.predictor import TextRemover


class _Companions:
    """The mask or regions of each input: one file for all, or a folder's file with the input's name."""

    def __init__(self, path: Path | None, suffixes: Collection[str]) -> None:
        if path and not path.exists():
            raise InputError(f"{path}: no such file or folder")
        self.path = path
        self.files = [] if path is None else find(path, suffixes) if path.is_dir() else [path]
        self.by_name: dict[str, list[Path]] = {}
        for file in self.files if path and path.is_dir() else []:
            name = file.relative_to(path or "").with_suffix("")
            for stem in {name.name, name.name.removeprefix("gt_"), name.name.removesuffix("_mask")}:
                self.by_name.setdefault(str(name.with_name(stem or name.name)).casefold(), []).append(file)

    def of(self, item: Input) -> Path | None:
        if self.path is None or not self.path.is_dir():
            return self.path
        names = (str(name).casefold() for name in (item.name, item.name.with_suffix("")))
        matches = next((self.by_name[name] for name in names if name in self.by_name), [])
        if len(matches) != 1:
            raise InputError(f"{item.path}: {self.path} holds {len(matches) or 'no'} files with its name")
        return matches[0]


def main(
    inputs: Inputs,
    out: Out,
    scale: Scale,
    mask: Path | None = None,
    regions: Path | None = None,
    box: Annotated[list[str], tyro.conf.UseAppendAction, tyro.conf.arg(metavar="X0,Y0,X1,Y1")] = [],  # noqa: B006
    model: Path | None = None,
) -> int:
    """Erase text from images. With no mask, regions or box, all text that is detected goes.

    Args:
        mask: An image that is white where text is to go, or a folder with one for each input.
        regions: A text file with a box or polygon on each line, or a folder with one for each input.
        box: Left, top, right and bottom in pixels. Repeat it for more boxes.
        model: A model folder. Default: the shipped model.
    """
    try:
        boxes = [parse_box(text) for text in box]
    except InputError as error:
        raise UsageError(str(error)) from error
    masks, region_files = _Companions(mask, images.SUFFIXES), _Companions(regions, {".txt", ".csv"})
    batch = Batch(inputs, scale, out, masks.files + region_files.files)
    batch.skip_done()
    remover = TextRemover(model)

    def erase_file(item: Input) -> int:
        listed, marked, counts = region_files.of(item), masks.of(item), []
        polygons = boxes + [region.points for region in (read_regions(listed, item.path) if listed else [])]

        def erased(page: images.Page) -> images.Page:
            result = remover.erase(page.pixels, marked, polygons if boxes or listed else None)
            counts.append(len(result.regions))
            area = None if page.deep is None else grow(shapes.draw(result.regions, page.deep.shape))
            return page.edited(result.image, area)

        images.save(item.target, map(erased, images.pages(item.path)))
        return sum(counts)

    for item, count in batch.run(erase_file, min(4, runtime.cores())):
        if not count:
            console.print(f"{item.path}: no text was {'marked' if mask or regions else 'found'}; nothing is erased")
        print(item.target)
    return batch.status


if __name__ == "__main__":
    run(main)
