"""What RapidOCR reads before and after redaction: `python -m benchmarks.redaction --data INV3D_REAL`."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw

from common.cli import run
from common.io import images
from common.ocr import paddle
from common.reports import tables
from common.synth import camera, strings, text
from common.synth.assets import Assets, Rng, pick
from dewarp import datasets
from examples.make import font
from inkwright import Redactor

# Written apart from the product's own patterns, so that the two do not share a blind spot.
SECRET = re.compile(r"[\w.+-]+@[\w.-]+|(?<![\d-])(?!\d{4}-\d\d-\d\d )\+?\(?(?:\d[-. ()]{0,2}){9,}\d(?:x\d+)?")


def generated(rng: Rng, card: bool) -> np.ndarray:
    """A chat or a business card, drawn by Pillow."""
    assets, paper = Assets(), text.colour(rng)
    digits = strings.random_string(rng, "0123456789", 10)
    phone = pick(
        rng, ("+1 {}{}{} {}{}{} {}{}{}{}", "({}{}{}) {}{}{}-{}{}{}{}", "0{}{}{}{} {}{}{}{}{}{}", "1" + "{}" * 10)
    ).format(*digits)
    secrets = phone, f"{assets.word(rng)}.{assets.word(rng)}@{assets.word(rng)}.com"
    rows = [" ".join(assets.word(rng) for _ in range(3)) for _ in range(6)]
    for i, secret in zip((2, 4), secrets, strict=True):
        rows[i] = f"{assets.word(rng)} {secret} {assets.word(rng)}"
    face = font(pick(rng, ("DejaVuSans", "DejaVuSerif", "STIXGeneral", "DejaVuSans-Bold")), int(rng.integers(13, 32)))
    picture = Image.fromarray(text.flat((600, 1000), paper))
    ink = tuple(text.contrasting(rng, paper, 100).astype(int).tolist())
    ImageDraw.Draw(picture).multiline_text(
        (130, 130), "\n".join(rows), ink, face, spacing=face.size * rng.uniform(0.3, 0.9)
    )
    if not card:
        return np.asarray(picture)
    tilted = np.asarray(picture.rotate(rng.uniform(-15, 15), Image.Resampling.BICUBIC))
    return camera.jpeg(camera.relight(cv2.GaussianBlur(tilted, (0, 0), 0.7), camera.light(rng, tilted.shape)), 80)


def sets(data: Path, every: int) -> Iterator[tuple[str, list[np.ndarray]]]:
    examples, rng = datasets.read(data), np.random.default_rng(0)
    yield "invoices, flat", [images.load_rgb(scan) for scan in sorted({e.scan for e in examples if e.scan})]
    yield "invoices, photographed", [images.load_rgb(example.photo) for example in examples[::every]]
    yield "screenshots", [generated(rng, False) for _ in range(12)]
    yield "cards", [generated(rng, True) for _ in range(12)]


def read(picture: np.ndarray) -> tuple[list[str], Counter[str]]:
    """The secrets, and the other words."""
    lines = "\n".join(line.text for line in paddle.read_page(picture))
    return SECRET.findall(lines), Counter(re.findall(r"\w+", SECRET.sub(" ", lines).lower()))


def main(data: Path, every: int = 1) -> None:
    """Args:
    every: Use only one photo in so many.
    """
    redactor, rows = Redactor(), []
    for name, pictures in sets(data, every):
        count: Counter[str] = Counter()
        for picture in pictures:
            result = redactor.redact(picture)
            (secrets, words), (leaks, kept) = read(picture), read(result.image)
            count.update({"held back": int(not result.reliable), "secrets before": len(secrets), "after": len(leaks)})
            count.update({"other words": words.total(), "kept": (words & kept).total()})
        kept_share = 100 * count.pop("kept") / count["other words"]
        rows.append({"set": name, "pictures": len(pictures), **count, "still read %": kept_share})
    tables.show("Redaction, judged by RapidOCR. Pictures that would be held back are counted too.", rows)  # type: ignore[arg-type]


if __name__ == "__main__":
    run(main)
