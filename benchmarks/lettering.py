"""Marks left by erasing decorated text: `python -m benchmarks.lettering --photos DIR`. It needs `chromium`.

The browser draws the effects, so that they share no code with the scenes that the eraser is trained on.
"""

import html
import itertools
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from common import images, tables
from common.cli import run
from common.metrics.fidelity import psnr
from common.sheets import sheet
from common.synth import strings, text
from common.synth.assets import Assets, Rng, log_uniform
from common.synth.scenes import grow
from textremoval import TextRemover
from textremoval.evaluate import telea

ROWS, COLUMNS = 192, 512
VISIBLE = 8  # levels of error, after a blur that leaves grain out
STYLES = {  # --a is the letters' colour, and --b the decoration's
    "plain": "",
    "thin outline": "-webkit-text-stroke: .06em var(--b)",
    "thick outline": "-webkit-text-stroke: .25em var(--b)",
    "hollow": "color: transparent; -webkit-text-stroke: .035em var(--a)",
    "soft shadow": "text-shadow: .06em .07em .08em #0009",
    "hard shadow": "text-shadow: -.09em .08em #0007",
    "outline and shadow": "-webkit-text-stroke: .12em var(--b); filter: drop-shadow(.05em .06em .04em #000a)",
    "raised": "text-shadow: " + ",".join(f"{step / 60}em {step / 60}em var(--b)" for step in range(1, 9)),
    "glow": "text-shadow: 0 0 .06em var(--b), 0 0 .15em var(--b)",
    "gradient": "color: transparent; background: linear-gradient(var(--a) 30%, var(--b)) text",
}
GROUNDS = "graded", "bands", "photo"


def _ground(rng: Rng, assets: Assets, kind: str) -> np.ndarray:
    if kind == "photo":
        return text.photo_crop(rng, assets, (ROWS, COLUMNS, 3), 1.5)
    y, x = np.mgrid[:ROWS, :COLUMNS]
    if kind == "graded":
        first = text.colour(rng)
        share, second = x / COLUMNS, first + rng.normal(0, 25, 3)
    else:
        first, second = text.colour(rng), text.colour(rng)
        phase = (y + rng.normal(0, 0.3) * x + 15 * np.sin(x / 80)) / rng.uniform(20, 45) + rng.uniform(0, 7)
        share = np.clip(0.5 + 25 * np.sin(phase), 0, 1)
    return np.clip(first + share[..., None] * (second - first), 0, 255).astype(np.uint8)


def _line(rng: Rng, assets: Assets, ground: np.ndarray, index: int, style: str) -> str:
    size = log_uniform(rng, 24, 100)
    words = strings.phrase(rng, assets, 16)[: int(500 / size)]
    font, ink = assets.font(rng, words), text.contrasting(rng, ground.mean((0, 1)), 70)
    a, b = (",".join(map(str, colour.astype(int))) for colour in (ink, text.contrasting(rng, ink, 70)))
    return (
        f"<style>@font-face {{font-family: f{index}; src: url('{font and font.path.resolve().as_uri()}')}}</style>"
        f'<p><span style="--a: rgb({a}); --b: rgb({b}); font: {size}px f{index}; color: var(--a); {style}">'
        f"{html.escape(words)}</span></p>"
    )


def _drawn(grounds: list[np.ndarray], lines: list[str]) -> list[np.ndarray]:
    with tempfile.TemporaryDirectory() as name:
        folder, height = Path(name), ROWS * len(lines)
        images.save(folder / "ground.png", np.vstack(grounds))
        (folder / "page.html").write_text(
            f"<meta charset=utf-8><style>body {{margin: 0; background: url(ground.png)}} p {{margin: 0; display: grid;"
            f"place-content: center; height: {ROWS}px; white-space: nowrap; paint-order: stroke}}</style>"
            + "".join(lines),
            "utf-8",
        )
        flags = "--headless", "--no-sandbox", "--hide-scrollbars", f"--window-size={COLUMNS},{height + 200}"
        command = ["chromium", *flags, "--screenshot=shot.png", (folder / "page.html").as_uri()]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return np.split(images.load_rgb(folder / "shot.png")[:height], len(lines))


def samples(assets: Assets, seed: int, rounds: int) -> Iterator[tuple[str, np.ndarray, np.ndarray, np.ndarray]]:
    """The kind of ground, the picture as a JPEG leaves it, its ground, and a box tight on the decoration."""
    rng, cases = np.random.default_rng(seed), list(itertools.product(STYLES, GROUNDS))
    for _ in range(rounds):
        grounds = [_ground(rng, assets, kind) for _, kind in cases]
        lines = [_line(rng, assets, grounds[i], i, STYLES[style]) for i, (style, _) in enumerate(cases)]
        for (_, kind), ground, image in zip(cases, grounds, _drawn(grounds, lines), strict=True):
            box = cv2.boundingRect((cv2.absdiff(image, ground).max(2) > VISIBLE).astype(np.uint8))
            mask = cv2.rectangle(np.zeros((ROWS, COLUMNS), np.uint8), box, 255, -1)
            if mask.any():
                yield kind, cv2.imdecode(cv2.imencode(".jpg", image)[1], cv2.IMREAD_COLOR), ground, mask


def marked(result: np.ndarray, ground: np.ndarray, mask: np.ndarray) -> float:
    """The percentage of the region in which a colour is visibly wrong."""
    error = cv2.GaussianBlur(result.astype(np.float32) - ground, (0, 0), 1.5)
    return float(100 * np.mean(np.abs(error).max(2)[grow(mask) > 0] > VISIBLE))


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
            scores[kind, name].append((min(50, psnr(result, ground, mask)), share, 100 * (share < 0.1)))
            tiles[kind, name].append((share, [image, result]))
    columns = "PSNR in mask", "marked % of a region", "regions without a mark %"
    rows: list[tables.Row] = [
        {"ground": kind, "method": name, "regions": len(values), **dict(zip(columns, np.mean(values, 0), strict=True))}
        for (kind, name), values in scores.items()
    ]
    tables.show(f"{len(STYLES)} styles of lettering, seed {seed}.", rows, out and out / "table.csv")
    if out:
        for kind in GROUNDS:
            worst = sorted(tiles[kind, "inkwright"], key=lambda tile: -tile[0])[:12]
            images.save(out / f"{kind}.png", sheet([tile for _, pair in worst for tile in pair], 4))


if __name__ == "__main__":
    run(main)
