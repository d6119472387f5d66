"""`python -m textremoval.evaluate`"""

import itertools
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np

from common import images, ocr, regions, store, tables
from common.ablation import Study
from common.cli import progress, run
from common.errors import UsageError
from common.metrics import deteval
from common.metrics.fidelity import psnr, ssim
from common.metrics.text import standard
from common.region_files import read_regions
from common.sheets import sheet
from common.synth.assets import Assets
from common.synth.scenes import grow, scene
from textremoval import ablations
from textremoval import data as datasets
from textremoval.predictor import TextRemover

Sample = tuple[np.ndarray, np.ndarray | None, np.ndarray, list[regions.Region]]


def telea(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """OpenCV's inpainting, at radius 3, of the mask grown by 2 px."""
    return cv2.inpaint(image, grow(mask), 3, cv2.INPAINT_TELEA)


def _samples(examples: list[datasets.Example], count: int) -> Iterator[Sample]:
    rng = np.random.default_rng(7)
    drawn = (one[:3] for one in (scene(rng, Assets(), 512) for _ in itertools.count()) if one.strokes.any())
    for i in range(count):
        image, clean, mask = examples[i].load() if examples else next(drawn)
        listed = examples[i].regions if examples else None
        traced = [regions.Region(outline) for outline in regions.outlines(mask)]
        yield image, clean, mask, read_regions(listed) if listed else traced


def _words(image: np.ndarray, truths: list[regions.Region]) -> list[bool]:
    """Whether the reference reader, shown each labelled word's box, reads that word."""
    labelled = [truth for truth in truths if standard(truth.text) and len(truth.points) == 4]
    return [standard(ocr.read_line(regions.crop(image, points))[0]) == standard(text) for points, text in labelled]


def _tally(image: np.ndarray, truths: list[regions.Region]) -> deteval.Tally:
    wanted, ignored = ([regions.bounds(p) for p, text in truths if (text == "###") == skip] for skip in (False, True))
    return deteval.tally(wanted, [regions.bounds(quad) for quad in ocr.detect(image)], ignored)


def evaluate(
    study: Study,
    model: Path | None = None,
    data: Path | None = None,
    table: Literal[1, 2, 3, 4, 5] | None = None,
    limit: int | None = None,
    out: Path | None = None,
) -> None:
    """Score a model beside the untouched input and Telea inpainting. Nothing is pasted in from the truth.

    Args:
        model: A model folder. Default: the shipped model.
        data: SCUT-EnsText, SCUT-Syn, ICDAR or pair folders. Default: 20 synthetic scenes.
        table: The paper's table: 1 on real pairs, 2 on synthetic ones, 3 to 5 the ablations.
        limit: Use only the first so many pictures.
        out: A folder for table.csv and examples.jpg.
    """
    if table == 1 and not data:
        raise UsageError("Table 1 is on real pictures; give --data")
    examples = datasets.read(data, pairs_only=table in (3, 4, 5)) if data else []
    count = min(len(examples), limit or len(examples)) if data else limit or 20
    source = data.resolve().name if data else "synthetic scenes"
    if table in (3, 4, 5):
        pairs = [(a, b, mask) for a, b, mask, _ in _samples(examples, count) if b is not None and mask.any()]
        ablations.show(table, study, pairs, source, out)
        return
    remover = TextRemover(model)
    methods: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
        "untouched": lambda image, _: image,
        "Telea": telea,
        "inkwright": lambda image, mask: remover.erase(image, mask).image,
    }
    scores: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in methods}
    tallies: dict[str, list[deteval.Tally]] = {name: [] for name in methods}
    tiles: list[np.ndarray] = []
    for image, clean, mask, truths in progress(_samples(examples, count), "Evaluating", count):
        legible = np.array(_words(image, truths), bool)
        for name, method in methods.items():
            started = time.perf_counter()
            result = method(image, mask)
            seconds, row = time.perf_counter() - started, scores[name]
            if clean is not None and mask.any():
                row["PSNR"].append(psnr(result, clean))
                row["SSIM"].append(ssim(result, clean))
                row["PSNR in mask"].append(psnr(result, clean, mask))
            if legible.any():
                row["words still read %"].extend(100.0 * np.array(_words(result, truths))[legible])
            row["ms"].append(1000 * seconds)
            tallies[name].append(_tally(result, truths))
            tiles += [images.shrink(result, 512)] if len(tiles) < 36 else []
    rows: list[dict[str, Any]] = [
        {"method": name}
        | {column: float(np.mean(values)) for column, values in scores[name].items()}
        | dict(zip("PRF", deteval.scores(tallies[name]), strict=True))
        for name in methods
    ]
    if table == 1:
        for line in rows:
            line["published PSNR on SCUT-EnsText"] = 26.0 if line["method"] == "untouched" else ""
        rows.append({"method": "EraseNet", "published PSNR on SCUT-EnsText": 32.3})
    paired, words = (len(scores["untouched"].get(column, ())) for column in ("PSNR", "words still read %"))
    title = f"{f'Table {table}. ' * bool(table)}Data: {source}, {count} pictures, {paired} with a clean truth; "
    title += f"{words} words read before erasing. Model: {store.origin('textremoval', model)}."
    tables.show(
        f"{title} P, R and F: DetEval of PP-OCRv6's detector; lower is better.", rows, out and out / "table.csv"
    )
    if out:
        images.save(out / "examples.jpg", sheet(tiles, 6))


if __name__ == "__main__":
    run(evaluate)
