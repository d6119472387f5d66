"""Words with accents, prices and codes, drawn by Pillow, beside PP-OCRv6: `python -m benchmarks.accents`."""

import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from common.cli import progress, run
from common.io.files import read_lines
from common.ocr import paddle
from common.reports import tables
from common.synth.assets import Assets, Rng, pick
from recognition import Recognizer


def _drawn(rng: Rng, font: Path, text: str) -> np.ndarray:
    """A little blurred and compressed, at 14 to 40 px."""
    face = ImageFont.truetype(font, size := int(rng.integers(14, 41)))
    left, top, right, bottom = map(int, face.getbbox(text))
    margin, (ink, paper) = size // 5, rng.permutation([rng.integers(0, 80), rng.integers(180, 256)]).tolist()
    picture = Image.new("L", (right - left + 2 * margin, bottom - top + 2 * margin), paper)
    ImageDraw.Draw(picture).text((margin - left, margin - top), text, ink, face)
    picture.filter(ImageFilter.GaussianBlur(rng.uniform(0, size / 35))).save(file := io.BytesIO(), "JPEG", quality=70)
    return np.array(Image.open(file).convert("RGB"))


def _price(rng: Rng) -> str:
    return pick(rng, ("£{:.2f}", "€{:.2f}", "{:.2f}€", "¥{:.0f}", "$ {:.2f}", "£{:,.0f}")).format(
        10 ** rng.uniform(0, 4)
    )


def _code(rng: Rng) -> str:
    marks = {"#": "0123456789", "^": "ABCDEFGHJKLMNPRSTUVWXYZ"}
    shape = pick(rng, ("##^", "^##", "^^-####", "#^#^^#", "#### ####", "### ### ###", "######"))
    return "".join(pick(rng, marks.get(mark, mark)) for mark in shape)


def main(fonts: Path, words: Path, count: int = 500, model: Path | None = None) -> None:
    """A reading is right only if it is exact, in letter case, accents and spaces.

    Args:
        fonts: A folder of fonts that the model was not trained on.
        words: A word list; those with letters beyond ASCII are drawn.
    """
    accented = [word for line in read_lines(words) for word in line.split() if not word.isascii()]
    kinds: dict[str, Callable[[Rng], str]] = {
        "words with accents": lambda rng: pick(rng, (word := pick(rng, accented), word.capitalize(), word.upper())),
        "prices": _price,
        "codes and numbers": _code,
    }
    reader, rng, rows = Recognizer(model), np.random.default_rng(0), list[tables.Row]()
    for kind, make in kinds.items():
        right = []
        for _ in progress(range(count), kind, count):
            if font := Assets(fonts).font(rng, text := make(rng)):
                crop = _drawn(rng, font.path, text)
                right.append((reader.read(crop).text == text, paddle.read_line(crop)[0] == text))
        ours, theirs = (100 * np.mean(right, 0)).tolist()
        rows.append({"kind": kind, "crops": len(right), "inkwright": ours, "PP-OCRv6": theirs})
    tables.show("Exact readings, in per cent.", rows)


if __name__ == "__main__":
    run(main)
