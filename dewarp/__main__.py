"""`python -m dewarp INPUT... -o OUT`"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from common.cli import Inputs, Out, print_json, run
from common.io import images
from common.io.batch import Batch, Input, Scale
from common.io.files import replacing
from common.models import runtime
from dewarp.inference.predictor import Dewarper


def main(
    inputs: Inputs, out: Out, scale: Scale, save_map: bool = False, json: bool = False, model: Path | None = None
) -> int:
    """Flatten photos of pages. A page that is flat already keeps its pixels.

    Args:
        save_map: Write each result's backward map beside it, as NAME.npy: float32 (height, width, 2), x before y.
        json: Print one JSON object a file, with whether it was changed.
        model: A model folder. Default: the shipped model.
    """
    batch, dewarper = Batch(inputs, scale, out), Dewarper(model)
    batch.skip_done()

    def flatten_file(item: Input) -> bool:
        target, changes = item.target, []

        def flat_pages() -> Iterator[images.Page]:
            for number, page in enumerate(images.pages(item.path), 1):
                result = dewarper.flatten(page.pixels)
                changes.append(result.changed)
                if save_map:
                    with replacing(Path(f"{target}{f'.{number}' * (number > 1)}.npy")) as temporary:
                        np.save(temporary, result.backward_map)
                yield replace(page.edited(result.image), dpi=None) if result.changed else page

        images.save(target, flat_pages())
        return any(changes)

    for item, changed in batch.run(flatten_file, min(4, runtime.cores())):
        if json:
            print_json({"path": str(item.path), "output": str(item.target), "changed": changed})
        else:
            print(item.target)
    return batch.status


if __name__ == "__main__":
    run(main)
