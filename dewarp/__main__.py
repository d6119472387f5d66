"""`python -m dewarp INPUT... -o OUT`"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from common import images, runtime
from common.batch import Batch, Input
from common.cli import Inputs, Out, print_json, run
from common.files import replacing
from dewarp.predictor import Dewarper


def main(inputs: Inputs, out: Out, save_map: bool = False, json: bool = False, model: Path | None = None) -> int:
    """Flatten photos of pages. A page that is flat already keeps its pixels.

    Args:
        save_map: Write each result's backward map beside it, as NAME.npy: float32 (height, width, 2), x before y.
        json: Print one JSON object a file, with whether it was changed.
        model: A model folder. Default: the shipped model.
    """
    batch, dewarper = Batch(inputs, out), Dewarper(model)

    def flatten_file(item: Input) -> tuple[Path, bool]:
        target, changes = batch.output(item), []

        def flat_pages() -> Iterator[images.Page]:
            for number, page in enumerate(images.pages(item.path), 1):
                result = dewarper.flatten(page.pixels)
                changes.append(result.changed)
                if save_map:
                    with replacing(Path(f"{target}{f'.{number}' * (number > 1)}.npy")) as temporary:
                        np.save(temporary, result.backward_map)
                yield replace(page.edited(result.image), dpi=None) if result.changed else page

        images.save(target, flat_pages())
        return target, any(changes)

    for item, (target, changed) in batch.run(flatten_file, min(4, runtime.cores())):
        if json:
            print_json({"path": str(item.path), "output": str(target), "changed": changed})
        else:
            print(target)
    return batch.status


if __name__ == "__main__":
    run(main)
