"""How `scan` does on real photos of pages: `python -m benchmarks.scanning --data INV3D_REAL`."""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks import peers, timing
from common.cli import progress, run
from common.io import images
from common.metrics.geometry import ms_ssim
from common.ocr import paddle
from common.reports import tables
from dewarp import datasets
from dewarp.evaluate import READERS
from inkwright import Scanner
from inkwright.pdf import writing


def _quality(scanner: Scanner, examples: list[datasets.Example]) -> None:
    """Each photo is turned a further quarter. A page is upright if it is more like its scan than when turned."""
    total = Counter[str]()
    for index, example in enumerate(progress(examples, "Scanning")):
        (photo, flat), words = example.load(), example.true_words()
        assert flat is not None
        page = images.to_rgb(scanner.scan(np.rot90(photo, index), read=False).image)
        total["upright"] += int(len(page) > page.shape[1] and ms_ssim(page, flat) > ms_ssim(page[::-1, ::-1], flat))
        text = READERS["tesseract"](images.resized(page, flat.shape))
        total.update(words=len(words), found=(Counter(words) & Counter(text.split())).total())
    row: dict[str, tables.Cell] = {"photos": len(examples), "upright": total["upright"]}
    tables.show("Scanning, read by Tesseract.", [row | {"words found %": 100 * total["found"] / total["words"]}])


def _speed(scanner: Scanner, examples: list[datasets.Example]) -> None:
    """The peer only flattens and reads: it neither cleans the page nor writes a file."""
    photos, uvdoc = [(example.load()[0],) for example in examples], peers.load("dewarp")
    with tempfile.TemporaryDirectory() as folder:

        def to_pdf(photo: np.ndarray) -> str:
            scan = scanner.scan(photo)
            writing.write(Path(folder, "scan.pdf"), [writing.Sheet(images.Page(scan.image), scan.lines)])
            return scan.text

        rows: list[tables.Row] = []
        for name, method in {"inkwright": to_pdf, "UVDoc, then RapidOCR": lambda x: paddle.read_text(uvdoc(x))}.items():
            texts: list[str] = []
            ms = timing.milliseconds(lambda x, read=method, kept=texts: kept.append(read(x)), photos, 1)
            truths = [Counter(example.true_words()) for example in examples]
            found = sum((truth & Counter(text.split())).total() for truth, text in zip(truths, texts[1:], strict=True))
            rows.append({"method": name, "ms": ms, "words found %": 100 * found / sum(x.total() for x in truths)})
    tables.show(f"From a photo to its text, {len(examples)} photos.", rows)


def main(data: Path, every: int = 1, speed: bool = False) -> None:
    """Args:
    every: Use only one photo in so many.
    speed: Time photo to searchable PDF beside the peer, and count the words in each one's own text.
    """
    (_speed if speed else _quality)(Scanner(), datasets.read(data)[::every])


if __name__ == "__main__":
    run(main)
