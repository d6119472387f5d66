"""`python -m textremoval.evaluate`"""

import itertools
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np

from common.cli import progress, run
from common.errors import InputError, UsageError
from common.io import images, regions
from common.io.files import find
from common.io.region_files import read_regions
from common.io.regions import grow
from common.metrics import deteval
from common.metrics.fidelity import psnr, ssim
from common.metrics.text import standard
from common.ocr import paddle
from common.reports import tables
from common.reports.ablation import Study
from common.reports.sheets import sheet
from common.synth.assets import Assets
from common.synth.scenes import scene
from textremoval import ablations
from textremoval import data as datasets
from textremoval.inference.predictor import TextRemover
from textremoval.store import MODELS

HARMED_SHARE, VISIBLE = 0.002, 12  # a photo is harmed if that share of its pixels changes by over so many levels
SIDES = 600, 1000, 2000, 4000  # px; photos without text are enlarged or reduced to each in turn
NO_MASK = "inkwright, no mask"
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
    return [standard(paddle.read_line(regions.crop(image, points))[0]) == standard(text) for points, text in labelled]


def _tally(image: np.ndarray, truths: list[regions.Region]) -> deteval.Tally:
    wanted, ignored = ([regions.bounds(p) for p, text in truths if (text == "###") == skip] for skip in (False, True))
    return deteval.tally(wanted, [regions.bounds(quad) for quad in paddle.detect(image, anchored=False)], ignored)


def loose_boxes(truths: list[regions.Region]) -> list[np.ndarray]:
    """Upright boxes that are a fifth of their thickness too wide all round, as a hand draws them."""
    boxes = (regions.bounds(points) for points, _ in truths)
    return [box + min(box[2:] - box[:2]) / 5 * np.array([-1, -1, 1, 1]) for box in boxes]


def changed(result: np.ndarray, image: np.ndarray) -> np.ndarray:
    """True where a pixel changed visibly."""
    return np.asarray(cv2.split(cv2.absdiff(result, image)) > np.uint8(VISIBLE)).any(0)


def _harm(remover: TextRemover, folder: Path, limit: int | None, out: Path | None) -> None:
    """What erasing with no mask does to photos that hold no text."""
    if not (paths := find(folder, images.SUFFIXES)[:limit]):
        raise InputError(f"{folder}: holds no photos")
    results: list[tuple[float, str, list[np.ndarray]]] = []
    for path, side in progress(zip(paths, itertools.cycle(SIDES)), "Evaluating", len(paths)):
        photo = images.load_rgb(path)
        photo = images.resized(photo, tuple(max(1, round(n * side / max(photo.shape))) for n in photo.shape[:2]))
        erased = remover.erase(photo).image
        share = float(changed(erased, photo).mean())
        results.append((share, f"{path.name} {share:.2%}", [images.shrink(x, 400) for x in (photo, erased) if share]))
    shares = np.array([share for share, _, _ in results])
    row: dict[str, Any] = {"photos": len(paths), "harmed": int(np.sum(shares > HARMED_SHARE))}
    row |= {"changed at all": np.count_nonzero(shares), "most pixels changed %": 100 * float(shares.max())}
    title = f"Photos without text, at {SIDES[0]} to {SIDES[-1]} px, with no mask. "
    tables.show(
        f"{title}Harmed: over {HARMED_SHARE:.1%} of the pixels change by over {VISIBLE} levels.",
        [row],
        out and out / "harm.csv",
    )
    if out and shares.any():
        worst = [result for result in sorted(results, key=lambda result: -result[0])[:12] if result[0]]
        captions = [caption for _, name, _ in worst for caption in (name, "")]
        images.save(out / "harm.jpg", sheet([tile for _, _, pair in worst for tile in pair], 4, captions))


def evaluate(
    study: Study,
    model: Path | None = None,
    data: Path | None = None,
    table: Literal[1, 2, 3, 4, 5] | None = None,
    textless: Path | None = None,
    limit: int | None = None,
    out: Path | None = None,
) -> None:
    """Score a model beside the untouched input and Telea inpainting. Nothing is pasted in from the truth.

    Args:
        model: A model folder. Default: the shipped model.
        data: SCUT-EnsText, SCUT-Syn, ICDAR or pair folders. Default: 20 synthetic scenes.
        table: The paper's table: 1 on real pairs, 2 on synthetic ones, 3 to 5 the ablations.
        textless: A folder of photos without text. Count those that erasing with no mask harms.
        limit: Use only the first so many pictures.
        out: A folder for the tables as CSV, examples.jpg, and worst.jpg with the worst results with no mask.
    """
    if table == 1 and not data:
        raise UsageError("Table 1 is on real pictures; give --data")
    if textless:
        _harm(TextRemover(model), textless, limit, out)
        if not data and not table:
            return
    examples = datasets.read(data, pairs_only=table in (3, 4, 5)) if data else []
    count = min(len(examples), limit or len(examples)) if data else limit or 20
    source = data.resolve().name if data else "synthetic scenes"
    if table:
        pairs = [ablations.at_paper_size(a, b, mask) for a, b, mask, _ in _samples(examples, count) if b is not None]
        pairs = [pair for pair in pairs if pair[2].any()]
        if table > 2:
            ablations.show(table, study, pairs, source, out)
            return
        raw: dict[str, ablations.Method] = {"untouched": lambda image, _: image, "Telea": telea}
        for folder in [model] if model else ["shipped/paper", "shipped"]:
            raw[str(folder)] = partial(ablations.raw_output, MODELS.load(folder))
        if pairs:
            ablations.show_raw(f"Table {table}. Data: {source}.", raw, pairs, out)
    remover = TextRemover(model)
    methods: dict[str, Callable[[np.ndarray, np.ndarray, list[regions.Region]], np.ndarray]] = {
        "untouched": lambda image, *_: image,
        "Telea": lambda image, mask, _: telea(image, mask),
        "inkwright": lambda image, mask, _: remover.erase(image, mask).image,
        "inkwright, loose boxes": lambda image, _, truths: remover.erase(image, regions=loose_boxes(truths)).image,
        NO_MASK: lambda image, *_: remover.erase(image).image,
    }
    scores: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in methods}
    tallies: dict[str, list[deteval.Tally]] = {name: [] for name in methods}
    tiles: list[np.ndarray] = []
    worst: list[tuple[float, list[np.ndarray]]] = []
    for image, clean, mask, truths in progress(_samples(examples, count), "Evaluating", count):
        legible = np.array(_words(image, truths), bool)
        for name, method in methods.items():
            started = time.perf_counter()
            result = method(image, mask, truths)
            seconds, row = time.perf_counter() - started, scores[name]
            if clean is not None and mask.any():
                row["PSNR"].append(psnr(result, clean))
                row["SSIM"].append(ssim(result, clean))
                row["PSNR in mask"].append(psnr(result, clean, mask))
                if name == NO_MASK:
                    worst.append((row["PSNR in mask"][-1], [images.shrink(x, 512) for x in (image, result, clean)]))
                    worst = sorted(worst, key=lambda one: one[0])[:12]
            if legible.any():
                row["words still read %"].extend(100.0 * np.array(_words(result, truths))[legible])
            row["ms"].append(1000 * seconds)
            tallies[name].append(_tally(result, truths))
            tiles += [images.shrink(result, 512)] if len(tiles) < 40 else []
    rows: list[dict[str, Any]] = [
        {"method": name}
        | {column: float(np.mean(values)) for column, values in scores[name].items()}
        | ({"lowest PSNR in mask": float(min(scores[name]["PSNR in mask"]))} if "PSNR in mask" in scores[name] else {})
        | dict(zip("PRF", deteval.scores(tallies[name]), strict=True))
        for name in methods
    ]
    if table == 1:
        for line in rows:
            line["published PSNR on SCUT-EnsText"] = 26.0 if line["method"] == "untouched" else ""
        rows.append({"method": "EraseNet", "published PSNR on SCUT-EnsText": 32.3})
    paired, words = (len(scores["untouched"].get(column, ())) for column in ("PSNR", "words still read %"))
    title = f"{f'Table {table}. ' * bool(table)}Data: {source}, {count} pictures, {paired} with a clean truth; "
    title += f"{words} words read before erasing. Model: {MODELS.origin(model)}."
    tables.show(
        f"{title} P, R and F: DetEval of PP-OCRv6's detector; lower is better.", rows, out and out / "table.csv"
    )
    if out:
        images.save(out / "examples.jpg", sheet(tiles, len(methods)))
    if out and worst:
        images.save(out / "worst.jpg", sheet([tile for _, three in worst for tile in three], 6))


if __name__ == "__main__":
    run(evaluate)
