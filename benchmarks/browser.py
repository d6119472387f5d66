"""Lettering drawn by Chromium, so that it shares no code with the scenes that the eraser is trained on."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

from common.io import images
from common.synth import text
from common.synth.assets import Font, Rng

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


def rgb(colour: np.ndarray) -> str:
    return f"rgb({','.join(map(str, colour.astype(int)))})"


def lettering(rng: Rng, markup: str, font: Font | None, size: float, behind: np.ndarray, style: str) -> str:
    """A span in a colour that stands out from the one `behind` it."""
    ink, family = text.contrasting(rng, behind, 70), f"f{font and id(font)}"
    colours = f"--a: {rgb(ink)}; --b: {rgb(text.contrasting(rng, ink, 70))}"
    return (
        f"<style>@font-face {{font-family: {family}; src: url('{font and font.path.resolve().as_uri()}')}}</style>"
        f'<span style="{colours}; font: {size}px {family}; color: var(--a); {STYLES[style]}">{markup}</span>'
    )


def screenshots(grounds: list[np.ndarray], contents: list[str]) -> list[np.ndarray]:
    """Each ground with its HTML centred on it. The grounds have one size."""
    (rows, columns), height = grounds[0].shape[:2], sum(map(len, grounds))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        images.save(folder / "ground.bmp", np.vstack(grounds))
        (folder / "page.html").write_text(
            "<meta charset=utf-8><style>body {margin: 0; background: url(ground.bmp)} section {display: grid;"
            f"place-content: center; position: relative; height: {rows}px; overflow: hidden; white-space: nowrap;"
            "paint-order: stroke}</style>" + "".join(f"<section>{content}</section>" for content in contents),
            "utf-8",
        )
        flags = "--headless", "--no-sandbox", "--hide-scrollbars", "--disable-background-networking"
        window = f"--window-size={columns},{height + 200}"
        command = ["chromium", *flags, window, "--screenshot=shot.png", (folder / "page.html").as_uri()]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return np.split(images.load_rgb(folder / "shot.png")[:height], len(grounds))
