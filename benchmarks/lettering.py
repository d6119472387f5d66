"""Marks left by erasing decorated text: `python -m benchmarks.lettering --photos DIR`. It needs `chromium`."""

import html
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks import browser
from common.cli import run
from common.io import images
from common.io.regions import grow
from common.metrics.fidelity import psnr
from common.reports import tables
from common.reports.sheets import sheet
from common.synth import strings, text
from common.synth.assets import Assets, Rng, log_uniform
from textremoval import TextRemover
from textremoval.evaluate import telea

ROWS, COLUMNS = 192, 512
VISIBLE = 8  # levels of error, after a blur that leaves grain out
GROUNDS = "graded", "bands", "patterned", "grainy", "photo"


def _pattern(rng: Rng, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Brick, table rules, screentone or hatching."""
    pitch, kind = int(rng.integers(12, 36)), rng.integers(4)
    marks = (
        (y % pitch < 3) | ((x + y // pitch * pitch) % (2 * pitch) < 3),
        (y % pitch == 0) | (x % (3 * pitch) == 0),
        np.cos(x * 28 / pitch) * np.cos(y * 28 / pitch) > 0.3,
        (x + y) % (pitch // 2) < 2,
    )[kind]
    paper = text.colour(rng)
    ink = (paper + text.contrasting(rng, paper, 50)) / 2
    return cv2.GaussianBlur(np.where(marks[..., None], ink, paper), (0, 0), 0.6).astype(np.uint8)


def _ground(rng: Rng, assets: Assets, kind: str) -> np.ndarray:
    if kind == "photo":
        return text.photo_crop(rng, assets, (ROWS, COLUMNS, 3), 1.5)
    y, x = np.mgrid[:ROWS, :COLUMNS]
    if kind == "patterned":
        return _pattern(rng, x, y)
    if kind == "grainy":
        grain = cv2.GaussianBlur(rng.normal(0, 1, (ROWS, COLUMNS)), (0, 0), rng.uniform(0.5, 1))[..., None]
        return np.clip(_ground(rng, assets, "graded") + grain * rng.uniform(4, 12) / grain.std(), 0, 255).astype("u1")
    if kind == "graded":
        first = text.colour(rng)
        share, second = x / COLUMNS, first + rng.normal(0, 25, 3)
    else:
        first, second = text.colour(rng), text.colour(rng)
        phase = (y + rng.normal(0, 0.3) * x + 15 * np.sin(x / 80)) / rng.uniform(20, 45) + rng.uniform(0, 7)
        share = np.clip(0.5 + 25 * np.sin(phase), 0, 1)
    return np.clip(first + share[..., None] * (second - first), 0, 255).astype(np.uint8)


def _line(rng: Rng, assets: Assets, ground: np.ndarray, style: str) -> str:
    size = log_uniform(rng, 24, 100)
    words = strings.phrase(rng, assets, 16)[: int(500 / size)]
    return browser.lettering(rng, html.escape(words), assets.font(rng, words), size, ground.mean((0, 1)), style)


def samples(assets: Assets, seed: int, rounds: int) -> Iterator[tuple[str, np.ndarray, np.ndarray, np.ndarray]]:
    """The kind of ground, the picture as a JPEG leaves it, its ground, and a box tight on the decoration."""
    rng, cases = np.random.default_rng(seed), list(itertools.product(browser.STYLES, GROUNDS))
    for _ in range(rounds):
        grounds = [_ground(rng, assets, kind) for _, kind in cases]
        lines = [_line(rng, assets, grounds[i], style) for i, (style, _) in enumerate(cases)]
        for (_, kind), ground, image in zip(cases, grounds, browser.screenshots(grounds, lines), strict=True):
            box = cv2.boundingRect((cv2.absdiff(image, ground).max(2) > VISIBLE).astype(np.uint8))
            mask = cv2.rectangle(np.zeros((ROWS, COLUMNS), np.uint8), box, 255, -1)
            if mask.any():
                yield kind, cv2.imdecode(cv2.imencode(".jpg", image)[1], cv2.IMREAD_COLOR), ground, mask


def marked(result: np.ndarray, ground: np.ndarray, mask: np.ndarray) -> float:
    """The percentage of the region in which a colour is visibly wrong."""
    error = cv2.GaussianBlur(result.astype(np.float32) - ground, (0, 0), 1.5)
    return float(100 * np.mean(np.abs(error).max(2)[grow(mask) > 0] > VISIBLE))


def detail_kept(result: np.ndarray, image: np.ndarray, ground: np.ndarray) -> tuple[float, float]:
    """Under the letters: the fine detail's strength as a percentage of the ground's, and its correlation with it."""
    hidden = cv2.GaussianBlur(cv2.absdiff(image, ground).max(2), (0, 0), 1) > 3 * VISIBLE
    greys = (cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32) for picture in (result, ground))
    found, wanted = ((grey - cv2.GaussianBlur(grey, (0, 0), 2))[hidden] for grey in greys)
    strengths = np.linalg.norm(found) + 1e-6, np.linalg.norm(wanted) + 1e-6
    return float(100 * strengths[0] / strengths[1]), float(found @ wanted / (strengths[0] * strengths[1]))


def main(assets: Assets, model: Path | None = None, seed: int = 0, rounds: int = 5, out: Path | None = None) -> None:
    """Score the eraser and Telea on each kind of ground. `out` gets a sheet of the worst results on each."""
    remover = TextRemover(model)
    methods: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
        "inkwright": lambda image, mask: remover.erase(image, mask).image,
        "Telea": telea,
    }
    scores, tiles = defaultdict(list), defaultdict(list)
    for kind, image, ground, mask in samples(assets, seed, rounds):
        for name, method in methods.items():
            result = method(image, mask)
            share = marked(result, ground, mask)
            decibels = min(50, psnr(result, ground, mask))
            detail = (np.nan, np.nan) if kind == "graded" else detail_kept(result, image, ground)
            scores[kind, name].append((decibels, share, 100 * (share < 0.1), *detail))
            tiles[kind, name].append((share, [image, result]))
    columns = "PSNR in mask", "marked % of a region", "regions without a mark %", "detail kept %", "its correlation"
    rows: list[tables.Row] = [
        {"ground": kind, "method": name, "regions": len(values), **dict(zip(columns, np.mean(values, 0), strict=True))}
        for (kind, name), values in scores.items()
    ]
    tables.show(f"{len(browser.STYLES)} styles of lettering, seed {seed}.", rows, out and out / "table.csv")
    if out:
        for kind in GROUNDS:
            worst = sorted(tiles[kind, "inkwright"], key=lambda tile: -tile[0])[:12]
            images.save(out / f"{kind}.png", sheet([tile for _, pair in worst for tile in pair], 4))


if __name__ == "__main__":
    run(main)
