"""`python -m quality.evaluate`"""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from common import images, tables, tesseract
from common.cli import progress, run
from common.files import replacing
from common.metrics.agreement import agreement
from quality import datasets, label
from quality.predictor import QualityScorer


def _scatter(path: Path, series: list[tuple[str, str, list[float], list[float]]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(3.6 * len(series), 3.6), layout="tight")
    for axes, (name, against, found, truth) in zip(
        figure.subplots(1, len(series), squeeze=False)[0], series, strict=True
    ):
        axes.scatter(truth, found, s=8)
        axes.set(xlabel=f"true {against}", ylabel=name)
    with replacing(path) as temporary:
        figure.savefig(temporary)


def _report(scorer: QualityScorer, examples: list[datasets.Example], peers: bool, out: Path | None) -> None:
    results, sharpness, confidence = [], [], []
    for example in progress(examples, "Scoring", len(examples)):
        rgb = images.load_rgb(example.path)
        results.append(scorer.score(rgb))
        sharpness.append(float(cv2.Laplacian(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.CV_32F).var()))
        if peers:
            confidence.append(float(np.mean([value for _, value in tesseract.words(rgb)] or [0])))
    candidates = (
        ("document stream", "accuracy", [result.ocr_accuracy for result in results]),
        ("natural stream", "appearance", [result.appearance for result in results]),
        ("both streams", "score", [result.score for result in results]),
        ("variance of the Laplacian", "accuracy", sharpness),
        ("Tesseract's mean confidence", "accuracy", confidence),
    )
    rows: list[dict[str, Any]] = []
    series = []
    for name, against, found in candidates:
        truth = [getattr(example, against) for example in examples]
        measured = agreement(found, truth) if found and None not in truth else {}
        series += [(name, against, found, truth)] if measured else []
        rows.append({"method": name, "against": against, **measured} | ({"MAE": None} if found is sharpness else {}))
    documents = len({example.document for example in examples})
    tables.show(f"{len(examples)} pages of {documents} documents.", rows, out and out / "table.csv")
    verdicts: dict[str, list[float]] = {}
    for result, example in zip(results, examples, strict=True):
        verdicts.setdefault(result.verdict, []).append(example.accuracy or 0.0)
    calibration: list[tables.Row] = [
        {
            "verdict": verdict,
            "pages": len(truths),
            "median": float(np.median(truths)),
            "lowest tenth": float(np.percentile(truths, 10)),
        }
        for verdict, truths in sorted(verdicts.items())
    ]
    tables.show("True OCR accuracy under each verdict.", calibration)
    if out:
        _scatter(out / "scatter.png", series)


def evaluate(
    model: Path | None = None,
    data: Path | None = None,
    limit: int | None = None,
    no_peer: bool = False,
    out: Path | None = None,
) -> None:
    """PLCC, SROCC and MAE for each stream and both, beside the Laplacian and, if it is installed, Tesseract.

    Args:
        model: A model folder. Default: the shipped model.
        data: A labelled set, SmartDoc-QA, or pages with text files, which RapidOCR then reads. Default: 100 blocks.
        limit: Use only so many pages.
        no_peer: Leave Tesseract out.
        out: A folder for table.csv and scatter.png.
    """
    scorer, examples = QualityScorer(model), datasets.read(data) if data else []
    with tempfile.TemporaryDirectory() as folder:
        if not examples or examples[0].text:
            label.fill(
                label.Settings(Path(folder), limit or len(examples) or 100, pages=data, as_is=bool(data), seed=7)
            )
            examples = datasets.read(Path(folder))
        examples = [example for example in examples if example.accuracy is not None][:limit]
        _report(scorer, examples, not no_peer and bool(shutil.which("tesseract")), out)


if __name__ == "__main__":
    run(evaluate)
