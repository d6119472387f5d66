"""Write a synthetic data set: `python -m common.synth scenes|words|photos --out DIR`."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np
import tyro

from common.cli import progress, run
from common.errors import UsageError
from common.io import images
from common.io.files import replacing
from common.reports.sheets import sheet
from common.synth.assets import Assets, Rng
from common.synth.desk import photographed_page
from common.synth.scenes import scene
from common.synth.words import word

Files = tuple[dict[str, np.ndarray], str]  # pictures by their names, and a label


def _scene(rng: Rng, assets: Assets, size: int | None, name: str) -> Files:
    pictures = zip(("images", "clean", "masks", "strokes"), scene(rng, assets, size or 256), strict=True)
    return {f"{folder}/{name}.png": pixels for folder, pixels in pictures}, ""


def _word(rng: Rng, assets: Assets, size: int | None, name: str) -> Files:
    length, height = int(rng.integers(1, 13)), size or 32
    image, label = word(rng, assets, (height, round(height * (0.4 + length * rng.uniform(0.35, 0.7)))), length)
    return {f"images/{name}.png": image}, label


def _photo(rng: Rng, assets: Assets, size: int | None, name: str) -> Files:
    photo, page = photographed_page(rng, assets, size or 1024)
    return {f"dist/{name}.png": photo, f"gt/{name}.png": page}, ""


_KINDS: dict[str, Callable[[Rng, Assets, int | None, str], Files]] = {
    "scenes": _scene,
    "words": _word,
    "photos": _photo,
}


def write(
    kind: tyro.conf.Positional[Literal["scenes", "words", "photos"]],
    out: Path,
    count: int = 100,
    size: int | None = None,
    seed: int = 0,
    fonts: Path | None = None,
    photos: Path | None = None,
    words: Path | None = None,
) -> None:
    """Write a seeded set with a contact sheet, in a layout that --data and --val read.

    Args:
        kind: Scenes for text removal, words for recognition, or photos of pages for dewarping.
        out: A new or empty folder.
        size: A scene's or photo's side (256, 1024), or a word's height (32).
        fonts: A folder of fonts. Default: DejaVu and STIX.
        photos: A folder of photos without text. Default: drawn textures.
        words: A text file of words. Default: a short list.
    """
    if count < 1 or seed < 0 or not 16 <= (size or 16) <= 4096:
        raise UsageError("--count must be above 0, --seed at least 0, and --size between 16 and 4096")
    if out.exists() and any(out.iterdir()):
        raise UsageError(f"{out}: is not empty; choose another --out")
    assets, rows = Assets(fonts, photos, words), []
    tiles: list[np.ndarray] = []
    with replacing(out.resolve()) as folder:

        def make(index: int) -> Files:
            pictures, label = _KINDS[kind](np.random.default_rng([seed, index]), assets, size, f"{index:07d}")
            for name, pixels in pictures.items():
                images.save(folder / name, pixels)
            return pictures, label

        for index, (pictures, label) in enumerate(progress(map(make, range(count)), "Drawing", count)):
            tiles += [images.shrink(pixels, 256) for pixels in pictures.values()] if len(tiles) < 64 else []
            rows += [f"images/{index:07d}.png\t{label}\n"] if kind == "words" else []
        if rows:
            (folder / "labels.tsv").write_text("".join(rows), "utf-8")
        images.save(folder / "sheet.jpg", sheet(tiles, 8))
    print(out)


if __name__ == "__main__":
    run(write)
