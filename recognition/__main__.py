"""`python -m recognition INPUT...`"""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from common import images, runtime
from common.batch import Batch, Input
from common.cli import Inputs, print_json, run
from common.errors import InputError, UsageError
from recognition.predictor import Line, Recognizer
from recognition.reading import Reading


def main(
    inputs: Inputs, detect: bool = False, allow: str | None = None, json: bool = False, model: Path | None = None
) -> int:
    """Read crops of a word or a line. Prints path, text and confidence, separated by tabs.

    Args:
        detect: The inputs are whole photos or pages: find their lines, and print each one's corners too.
        allow: The only characters that can come out, such as 0123456789.
        json: Print one JSON object a line, with each character's confidence.
        model: A model folder. Default: the shipped model.
    """
    batch, recognizer = Batch(inputs), Recognizer(model)
    try:
        recognizer.read(np.zeros((32, 32), np.uint8), allow)
    except InputError as error:
        raise UsageError(f"--{error}") from error

    def read_file(item: Input) -> list[list[Line] | list[Reading]]:
        return [
            recognizer.read_lines(page.pixels, allow) if detect else [recognizer.read(page.pixels, allow)]
            for page in images.pages(item.path)
        ]

    for item, pages in batch.run(read_file, 1 if detect else runtime.cores()):
        for number, readings in enumerate(pages, 1):
            for found in readings:
                if json:
                    print_json({"path": str(item.path), "page": number, **asdict(found)})
                else:
                    box = [",".join(str(n) for corner in found.box for n in corner)] if isinstance(found, Line) else []
                    print(item.path, found.text, f"{found.confidence:.3f}", *box, sep="\t")
    return batch.status


if __name__ == "__main__":
    run(main)
