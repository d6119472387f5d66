"""How `scan` does on real photos of pages: `python -m benchmarks.scanning --data INV3D_REAL`."""

import time
from collections import Counter
from pathlib import Path

import numpy as np

from common.cli import progress, run
from common.io import images
from common.metrics.geometry import ms_ssim
from common.reports import tables
from dewarp import datasets
from dewarp.evaluate import READERS
from inkwright import Scanner


def main(data: Path, every: int = 1) -> None:
    """Each photo is turned a further quarter. A page is upright if it is more like its scan than when turned.

    Args:
        every: Use only one photo in so many.
    """
    scanner, examples, total = Scanner(), datasets.read(data)[::every], Counter[str]()
    for index, example in enumerate(progress(examples, "Scanning")):
        (photo, flat), words = example.load(), example.true_words()
        assert flat is not None
        started = time.perf_counter()
        page = images.to_rgb(scanner.scan(np.rot90(photo, index), read=False).image)
        total["ms"] += round(1000 * (time.perf_counter() - started))
        total["upright"] += int(len(page) > page.shape[1] and ms_ssim(page, flat) > ms_ssim(page[::-1, ::-1], flat))
        text = READERS["tesseract"](images.resized(page, flat.shape))
        total.update(words=len(words), found=(Counter(words) & Counter(text.split())).total())
    row: dict[str, tables.Cell] = {"photos": len(examples), "upright": total["upright"]}
    row |= {"words found %": 100 * total["found"] / total["words"], "ms, without OCR": total["ms"] // len(examples)}
    tables.show("Scanning, read by Tesseract.", [row])


if __name__ == "__main__":
    run(main)
