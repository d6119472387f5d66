"""`python -m dewarp.evaluate`"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from rapidfuzz.distance import Levenshtein

from common import images, ocr, runtime, tables, tesseract
from common.cli import progress, run
from common.metrics.geometry import distortion, ms_ssim
from common.sheets import sheet
from common.synth.assets import Assets
from common.synth.desk import photographed_page
from dewarp import datasets
from dewarp.predictor import Dewarper

Reader = Callable[[np.ndarray], str]
Sample = tuple[np.ndarray, np.ndarray | None, list[str]]
READERS: dict[str, Reader] = {
    "rapidocr": ocr.read_text,
    "tesseract": lambda rgb: tesseract.read(rgb, "-c", "thresholding_method=2"),
}


def measure(
    result: np.ndarray, scan: np.ndarray, read: Reader | None, truth: str, words: list[str]
) -> dict[str, float]:
    """One result's columns. `truth` is what `read` makes of the scan."""
    row = {
        "MS-SSIM": ms_ssim(result, scan),
        **dict(zip(("LD (DIS)", "AD (DIS)"), distortion(result, scan), strict=True)),
    }
    if read:
        text = read(cv2.resize(result, scan.shape[1::-1], interpolation=cv2.INTER_AREA))
        row |= {"ED": (edits := Levenshtein.distance(text, truth)), "CER": edits / max(len(truth), 1)}
        if words:
            row["words found %"] = 100 * (Counter(words) & Counter(text.split())).total() / len(words)
    return row


def compare(
    methods: dict[str, Callable[[np.ndarray], np.ndarray]], samples: Iterable[Sample], read: Reader | None
) -> tuple[list[tables.Row], list[np.ndarray]]:
    """A row for each method, and small copies of the first results."""
    scores: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in methods}
    truths: dict[int, str] = {}
    tiles: list[np.ndarray] = []
    for photo, scan, words in samples:
        results = []
        for name, method in methods.items():
            started = time.perf_counter()
            results.append(method(photo))
            scores[name]["ms"].append(1000 * (time.perf_counter() - started))
        tiles += [images.shrink(result, 400) for result in results if len(tiles) < 40 * len(methods)]
        if scan is None:
            rows = [{"characters read": float(len(read(result)))} if read else {} for result in results]
        else:
            if (key := hash(scan.tobytes())) not in truths:
                truths[key] = read(scan) if read else ""
            rows = list(
                runtime.ordered_map(partial(measure, scan=scan, read=read, truth=truths[key], words=words), results, 2)
            )
        for name, row in zip(methods, rows, strict=True):
            for column, value in row.items():
                scores[name][column].append(value)
    return [{"method": name} | {key: float(np.mean(v)) for key, v in scores[name].items()} for name in methods], tiles


def evaluate(
    model: Path | None = None,
    data: Path | None = None,
    reader: Literal["rapidocr", "tesseract", "none"] = "rapidocr",
    limit: int | None = None,
    out: Path | None = None,
) -> None:
    """Score a model beside the untouched photo.

    Args:
        model: A model folder. Default: the shipped model.
        data: DocUNet, DIR300, Inv3DReal, Doc3D, UVDoc, or plain photos. Default: 10 synthetic photos.
        reader: The OCR engine for ED and CER.
        limit: Use only the first so many photos.
        out: A folder for table.csv and examples.jpg.
    """
    dewarper, examples = Dewarper(model), datasets.read(data)[:limit] if data else []
    count = len(examples) or limit or 10
    samples: Iterable[Sample] = (
        ((*example.load(), example.true_words()) for example in examples)
        if data
        else ((*photographed_page(np.random.default_rng([7, i]), Assets(), 1600), []) for i in range(count))
    )
    methods = {"untouched": lambda photo: photo, "inkwright": lambda photo: dewarper.flatten(photo).image}
    rows, tiles = compare(methods, progress(samples, "Evaluating", count), READERS.get(reader))
    tables.show(
        f"{count} photos; text read by: {reader}. LD and AD use DIS flow, not SIFT flow.",
        rows,
        out and out / "table.csv",
    )
    if out:
        images.save(out / "examples.jpg", sheet(tiles, 8))


if __name__ == "__main__":
    run(evaluate)
