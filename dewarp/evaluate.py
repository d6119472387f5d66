"""`python -m dewarp.evaluate`"""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from rapidfuzz.distance import Levenshtein

from common.cli import progress, run
from common.io import images
from common.metrics.geometry import distortion, ms_ssim
from common.models import runtime
from common.ocr import paddle, tesseract
from common.reports import tables
from common.reports.ablation import Columns, Study, means
from common.reports.sheets import sheet
from common.synth.assets import Assets
from common.synth.desk import photographed_page
from dewarp import ablations, datasets
from dewarp.inference import passes
from dewarp.inference.predictor import Dewarper
from dewarp.store import MODELS

Reader = Callable[[np.ndarray], str]
Sample = tuple[np.ndarray, np.ndarray | None, list[str] | None]  # the true words, or None if the text is not scored
READERS: dict[str, Reader] = {
    "rapidocr": paddle.read_text,
    "tesseract": lambda rgb: tesseract.read(rgb, "-c", "thresholding_method=2"),
}


PUBLISHED: list[tables.Row] = [
    dict(zip(("set", "method", "MS-SSIM", "LD", "AD", "CER"), row, strict=True))
    for row in (
        ("DocUNet", "untouched", 0.247, 20.5, 1.006, 0.517),
        ("DocUNet", "UVDoc", 0.544, 6.83, 0.315, 0.171),
        ("DocUNet", "ForCenNet, trained on Doc3D", 0.579, 4.91, 0.19, 0.158),
        ("DIR300", "ForCenNet, trained on Doc3D", 0.709, 4.73, 0.136, 0.153),
    )
]


def measure(
    result: np.ndarray, scan: np.ndarray, read: Reader | None, truth: str, words: list[str] | None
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


def _legible(text: str) -> dict[str, float]:
    return {"characters read": len(text), "words of 4 letters or more": len(re.findall(r"\b[^\W\d_]{4,}\b", text))}


def _scores(
    methods: dict[str, ablations.Method], samples: Iterable[Sample], reader: Reader | None
) -> tuple[dict[str, Columns], list[np.ndarray]]:
    scores: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in methods}
    truths: dict[int, str] = {}
    tiles: list[np.ndarray] = []
    for photo, scan, words in samples:
        read = None if words is None else reader
        results = []
        for name, method in methods.items():
            started = time.perf_counter()
            results.append(method(photo))
            scores[name]["ms"].append(1000 * (time.perf_counter() - started))
        tiles += [images.shrink(result, 400) for result in results if len(tiles) < 40 * len(methods)]
        if scan is None:
            rows = [_legible(read(result)) if read else {} for result in results]
        else:
            if (key := hash(scan.tobytes())) not in truths:
                truths[key] = read(scan) if read else ""
            rows = list(
                runtime.ordered_map(partial(measure, scan=scan, read=read, truth=truths[key], words=words), results, 2)
            )
        for name, row in zip(methods, rows, strict=True):
            for column, value in row.items():
                scores[name][column].append(value)
    return {name: {key: np.array(values) for key, values in scores[name].items()} for name in methods}, tiles


def compare(
    methods: dict[str, ablations.Method], samples: Iterable[Sample], reader: Reader | None
) -> tuple[list[tables.Row], list[np.ndarray]]:
    """A row for each method, and small copies of the first results."""
    scores, tiles = _scores(methods, samples, reader)
    return [{"method": name} | means(columns) for name, columns in scores.items()], tiles


def evaluate(
    study: Study,
    model: Path | None = None,
    data: Path | None = None,
    table: Literal[1, 2] = 1,
    reader: Literal["rapidocr", "tesseract", "none"] = "rapidocr",
    limit: int | None = None,
    out: Path | None = None,
) -> None:
    """Score a model beside the untouched photo.

    Args:
        model: A model folder. Default: the shipped model.
        data: DocUNet, DIR300, Inv3DReal, Doc3D, UVDoc, or plain photos. Default: 10 synthetic photos.
        table: 1 is the paper's comparison, and 2 its ablation.
        reader: The OCR engine for ED and CER.
        limit: Use only the first so many photos.
        out: A folder for table.csv and examples.jpg.
    """
    examples = datasets.read(data)[:limit] if data else []
    count, read = len(examples) or limit or 10, READERS.get(reader)
    source = f"Data: {data.resolve().name if data else 'synthetic'}, {count} photos; text read by: {reader}."

    def samples() -> Iterable[Sample]:
        drawn = ((*photographed_page(np.random.default_rng([7, i]), Assets(), 1600), list[str]()) for i in range(count))
        return progress(
            ((*e.load(), e.true_words() if e.is_read else None) for e in examples) if data else drawn,
            "Evaluating",
            count,
        )

    def score(method: ablations.Method) -> tuple[Columns, list[np.ndarray]]:
        scores, tiles = _scores({"": method}, samples(), read)
        return scores[""], tiles

    if table == 2:
        datasets.require_truth(data, examples)
        ablations.show(study, score, source, out)
        return
    dewarper = Dewarper(model)
    graph = runtime.Graph(MODELS, model, 2)
    methods: dict[str, ablations.Method] = {
        "untouched": lambda photo: photo,
        "inkwright": lambda photo: dewarper.flatten(photo).image,
        "its network alone": partial(passes.one_pass, graph, graph.config),
    }
    rows, tiles = compare(methods, samples(), read)
    tables.show(f"Table 1. {source} Model: {MODELS.origin(model)}.", rows, out and out / "table.csv")
    tables.show("The paper's. Its LD and AD use SIFT flow, ours DIS flow.", PUBLISHED, out and out / "published.csv")
    if out:
        images.save(out / "examples.jpg", sheet(tiles, 8))


if __name__ == "__main__":
    run(evaluate)
