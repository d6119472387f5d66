"""`python -m quality.evaluate`"""

import hashlib
import shutil
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np

from common.cli import progress, run
from common.errors import UsageError
from common.io import images
from common.io.files import replacing
from common.metrics.agreement import agreement
from common.ocr import tesseract
from common.reports import tables
from common.reports.ablation import Study
from common.reports.sheets import sheet
from quality import ablations, datasets, label
from quality.inference.crops import GOOD
from quality.inference.predictor import QualityScorer, overlay
from quality.store import MODELS

_STREAMS = {2: "document stream", 3: "document stream", 4: "both streams"}  # that each table is about
_PUBLISHED = {2: "PLCC 0.977, SROCC 0.892 on SmartDoc-QA", 4: "PLCC 0.9045, SROCC 0.8775 on its own set"}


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


def _report(
    scorer: QualityScorer, examples: list[datasets.Example], peers: bool, title: str, table: int, out: Path | None
) -> None:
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
        if table and "stream" in name and name != _STREAMS[table]:
            continue
        truth = [getattr(example, against) for example in examples]
        measured = agreement(found, truth) if found and None not in truth else {}
        series += [(name, against, found, truth)] if measured else []
        rows.append({"method": name, "against": against, **measured} | ({"MAE": None} if found is sharpness else {}))
    documents = len({example.document for example in examples})
    published = f" The paper's: {_PUBLISHED[table]}." if table in _PUBLISHED else ""
    tables.show(f"{title}, {len(examples)} pages of {documents} documents.{published}", rows, out and out / "table.csv")
    verdicts: dict[str, list[float]] = {}
    for result, example in zip(results, examples, strict=True):
        verdicts.setdefault(result.verdict, []).append(example.accuracy or 0.0)
    calibration: list[tables.Row] = [
        {
            "verdict": verdict,
            "pages": len(truths),
            "readable": sum(truth >= GOOD for truth in truths),
            "median": float(np.median(truths)),
            "lowest tenth": float(np.percentile(truths, 10)),
        }
        for verdict, truths in sorted(verdicts.items())
    ]
    tables.show(f"True OCR accuracy under each verdict. A page is readable from {GOOD}.", calibration)
    if out and series:
        _scatter(out / "scatter.png", series)
    if out:
        worst = sorted(
            zip(examples, results, strict=True), key=lambda x: -abs((x[0].accuracy or 0) - x[1].ocr_accuracy)
        )[:12]
        tiles = [images.shrink(overlay(images.load_rgb(e.path), result.heatmap), 400) for e, result in worst]
        images.save(
            out / "examples.jpg", sheet(tiles, 6, [f"{r.ocr_accuracy:.2f} | {e.accuracy:.2f}" for e, r in worst])
        )


def _labelled(data: Path | None, pages: list[datasets.Example], count: int, runs: Path) -> list[datasets.Example]:
    """The reference OCR's labels. They are kept under `runs`, by the pages' names, sizes and dates."""
    files = [(str(x), x.stat().st_size, x.stat().st_mtime_ns) for page in pages for x in (page.path, page.text) if x]
    key = hashlib.sha256(repr((data, files, version("rapidocr"))).encode()).hexdigest()[:12]
    label.fill(label.Settings(folder := runs / f"quality-labels-{key}", count, pages=data, as_is=bool(data), seed=7))
    return datasets.read(folder)[:count]


def evaluate(
    study: Study,
    model: Path | None = None,
    data: Path | None = None,
    table: Literal[1, 2, 3, 4] | None = None,
    limit: int | None = None,
    no_peer: bool = False,
    vit: str | None = None,
    resnet: str | None = None,
    out: Path | None = None,
) -> None:
    """PLCC, SROCC and MAE for each stream and both, beside the Laplacian and, if it is installed, Tesseract.

    Args:
        model: A model folder. Default: the shipped model.
        data: A labelled set, SmartDoc-QA, or pages with text files, which RapidOCR then reads. Default: 100 blocks.
        table: The paper's table: 1 is its ablation; 2 (SmartDoc-QA) and 3 the document stream; 4 both streams.
        limit: Use only so many pages.
        no_peer: Leave Tesseract out.
        vit: For --train with --size paper, an ImageNet ViT to start from.
        resnet: And an ImageNet ResNet.
        out: A folder for table.csv, scatter.png and examples.jpg.
    """
    if table == 2 and not data:
        raise UsageError("Table 2 is on SmartDoc-QA; give --data")
    scorer, examples = QualityScorer(model), datasets.read(data) if data else []
    source = data.resolve().name if data else "generated blocks"
    if not examples or examples[0].text:
        examples = _labelled(data, examples, limit or len(examples) or 100, study.runs)
    examples = [example for example in examples if example.accuracy is not None][:limit]
    if table == 1:
        ablations.show(study, examples, source, out, vit=vit, resnet=resnet)
    else:
        title = f"{f'Table {table}. ' * bool(table)}Model: {MODELS.origin(model)}. Data: {source}"
        _report(scorer, examples, not no_peer and bool(shutil.which("tesseract")), title, table or 0, out)


if __name__ == "__main__":
    run(evaluate)
