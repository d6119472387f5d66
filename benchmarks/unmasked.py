"""The time to erase with no mask: `python -m benchmarks.unmasked FOLDER...`, a row for each folder of pictures.

The peer is RapidOCR's pipeline without its reader, then Telea on what it detects.
"""

from pathlib import Path

import cv2
import numpy as np
import tyro

from benchmarks.timing import milliseconds, process
from common.cli import run
from common.io import images, regions
from common.io.files import find
from common.ocr import paddle
from common.reports import tables
from textremoval import TextRemover
from textremoval.evaluate import telea


def detected(image: np.ndarray) -> np.ndarray:
    engine = paddle.engine(**{"Global.use_rec": False, "Global.use_cls": False})
    boxes = engine(cv2.cvtColor(image, cv2.COLOR_RGB2BGR)).boxes
    return regions.draw(() if boxes is None else boxes, image.shape)


def main(folders: tyro.conf.Positional[list[Path]], out: Path = Path("out"), limit: int = 8) -> None:
    """Time the first `limit` pictures of each folder, warm; and the command on the first one, which writes to `out`."""
    remover, rows = TextRemover(), list[tables.Row]()
    for folder in folders:
        paths = find(folder, images.SUFFIXES)[:limit]
        pictures = [(images.load_rgb(path),) for path in paths]
        seconds, megabytes = process("-m", "textremoval", paths[0], "-o", out)
        rows.append(
            {
                "pictures": f"{len(paths)} of {folder}",
                "megapixels": float(np.mean([picture[..., 0].size / 1e6 for (picture,) in pictures])),
                "inkwright": milliseconds(remover.erase, pictures, 2),
                "PP-OCR's detector": milliseconds(detected, pictures, 1),
                "then Telea": milliseconds(lambda image: telea(image, detected(image)), pictures, 1),
                "command s": seconds,
                "command MB": megabytes,
            }
        )
    tables.show("Erasing with no mask: ms a picture, warm, from an array.", rows)


if __name__ == "__main__":
    run(main)
