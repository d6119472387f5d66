"""`python -m recognition INPUT...`"""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from common.cli import Inputs, print_json, run
from common.errors import InputError, UsageError
from common.io import images
from common.io.batch import Batch, Input, Scale
from common.io.journal import Journal
from common.models import runtime
from recognition.inference.predictor import Line, Recognizer
from recognition.inference.reading import Reading


def main(
    inputs: Inputs,
    scale: Scale,
    detect: bool = False,
    allow: str | None = None,
    no_spelling: bool = False,
    json: bool = False,
    csv: Path | None = None,
    model: Path | None = None,
) -> int:
    """Read crops of a word or a line. Prints path, text and confidence, separated by tabs.

    Args:
        detect: The inputs are whole photos or pages: find their lines, and print each one's corners too.
        allow: The only characters that can come out, such as 0123456789.
        no_spelling: Do not favour English spelling where a letter is in doubt.
        json: Print one JSON object a line, with each character's confidence.
        csv: Also write the texts to this .csv file.
        model: A model folder. Default: the shipped model.
    """
    sheet = Journal(csv, {"path": str, "page": int, "text": str, "confidence": float, "box": str})
    batch, recognizer = Batch(inputs, scale), Recognizer(model, not no_spelling)
    try:
        recognizer.read(np.zeros((32, 32), np.uint8), allow)
    except InputError as error:
        raise UsageError(f"--{error}") from error

    def read_file(item: Input) -> list[list[Line] | list[Reading]]:
        return [
            recognizer.read_lines(page.pixels, allow) if detect else [recognizer.read(page.pixels, allow)]
            for page in images.pages(item.path)
        ]

    with sheet.writing(batch) as add:
        for item, pages in batch.run(read_file, 1 if detect else runtime.cores()):
            rows = []
            for number, found in ((number, found) for number, page in enumerate(pages, 1) for found in page):
                place = {"path": str(item.path), "page": number}
                box = [",".join(str(n) for corner in found.box for n in corner)] if isinstance(found, Line) else []
                rows.append(place | {"text": found.text, "confidence": found.confidence, "box": "".join(box)})
                if json:
                    print_json(place | asdict(found))
                else:
                    print(item.path, found.text, f"{found.confidence:.3f}", *box, sep="\t")
            add(rows)
    return batch.status


if __name__ == "__main__":
    run(main)
