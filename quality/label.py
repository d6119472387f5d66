"""Make a labelled set by damaging pages and really reading them: `python -m quality.label --out DIR`."""

import csv
import json
import os
import unicodedata
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from common.cli import progress, run
from common.errors import InputError, UsageError
from common.io import images
from common.io.files import read_lines, replacing
from common.metrics.fidelity import ssim
from common.metrics.text import character_accuracy
from common.ocr import paddle, tesseract
from common.synth import damage
from common.synth.assets import Assets
from quality import blocks, datasets

FORMAT = 1
_ENLARGED_EM = 12  # px; of 10 pt print on A4, at the 736 px across that RapidOCR gives a page at least
Engine = Callable[[np.ndarray], str]


def accuracy(reading: str, truth: str) -> float:
    """Character accuracy, with white space left out, and typographic forms made plain."""
    plain = str.maketrans("‘’“”—–", "''\"\"--")
    return character_accuracy(
        *("".join(unicodedata.normalize("NFKC", x).translate(plain).split()) for x in (reading, truth))
    )


def appearance(image: np.ndarray, clean: np.ndarray) -> float:
    """A full-reference score: SSIM, times a term that falls with the mean colour difference (CIE76)."""
    image, clean = images.shrink(image, 1024), images.shrink(clean, 1024)
    a, b = (cv2.cvtColor(x.astype(np.float32) / 255, cv2.COLOR_RGB2Lab) for x in (image, clean))
    return max(0.0, ssim(a[..., 0] * 2.55, b[..., 0] * 2.55)) * float(
        np.exp(-np.linalg.norm(a - b, axis=-1).mean() / 50)
    )


@dataclass(frozen=True)
class Settings:
    """Damage pages, read them with an OCR engine, and write the images with labels.csv. The same command resumes."""

    out: Path
    count: int = 1000
    """Samples to have in all. A larger count extends the set."""
    size: tuple[int, int] = (288, 160)
    """Width and height of a generated sample. A block is labelled in a hundredth of a page's time.
    A strip, such as 1100 144, also shows how OCR fails on long lines; it is cut shorter where the print is small."""
    pages: Path | None = None
    """Your own pages, each with a text file of its name, in place of generated ones."""
    flat_pages: Path | None = None
    """Sharp pages without text files. Some blocks are cut from them; their text is what OCR reads undamaged."""
    as_is: bool = False
    """Label your pages once each, without damage."""
    engine: Literal["rapidocr", "tesseract"] = "rapidocr"
    seed: int = 0
    fonts: Path | None = None
    photos: Path | None = None
    words: Path | None = None


def _text_size(page: np.ndarray) -> float:
    return blocks.em_of([quad * max(1, max(page.shape) / 1000) for quad in paddle.detect(images.shrink(page, 1000))])


def sample(
    settings: Settings, user_pages: list[datasets.Example], index: int
) -> tuple[np.ndarray, dict[str, str | float]]:
    """An image and its row of labels.csv."""
    rng, assets = np.random.default_rng([settings.seed, index]), Assets(settings.fonts, settings.photos, settings.words)
    shape, block = (settings.size[1], settings.size[0]), not user_pages and blocks.is_block(settings.size)
    row: dict[str, str | float] = {"document": f"{settings.seed}-{index}"}
    if user_pages:
        example = user_pages[np.random.default_rng(settings.seed).permutation(len(user_pages))[index % len(user_pages)]]
        assert example.text is not None
        clean, truth = images.load_rgb(example.path), " ".join(read_lines(example.text))
        image, em, row["document"] = clean, 20 if settings.as_is else _text_size(clean), example.document
    else:
        clean, truth, em, row["text_area"] = blocks.draw(rng, assets, shape, settings.flat_pages)
        image = damage.capture(rng, clean)
    if not settings.as_is:
        harmed, names, reasons = damage.damage(rng, image, em)
        row |= {"appearance": appearance(harmed, image), "damage": " ".join(names), "reasons": " ".join(reasons)}
        image = harmed
    if truth:
        # RapidOCR enlarges a small page, and a block is read as it would be in a page of usual print.
        seen = (
            cv2.resize(image, None, fx=_ENLARGED_EM / em, fy=_ENLARGED_EM / em)
            if block and em < _ENLARGED_EM
            else image
        )
        reading = tesseract.read(seen) if settings.engine == "tesseract" else paddle.read_text(seen, enlarge=not block)
        row["accuracy"] = accuracy(reading, truth)
        if "appearance" in row:
            row["score"] = 0.8 * float(row["accuracy"]) + 0.2 * float(row["appearance"])
    return image, row


def _start(settings: Settings) -> int:
    """How many samples the folder holds already. A last row that a kill cut short is dropped."""
    record, labels = settings.out / "settings.json", settings.out / datasets.LABELS
    wanted = json.dumps({"format": FORMAT, **asdict(settings), "out": None, "count": None}, default=str)
    if not record.exists() and any(settings.out.glob("[!.]*")):
        raise UsageError(f"{settings.out}: is not empty; choose another --out")
    if record.exists() and {"flat_pages": None} | json.loads(record.read_bytes()) != json.loads(wanted):
        raise UsageError(f"{settings.out}: was started with other settings (see {record.name}); choose another --out")
    with replacing(record) as temporary:
        temporary.write_text(wanted)
    content = labels.read_bytes() if labels.exists() else b""
    if b"\n" not in content:
        labels.write_text(",".join(datasets.COLUMNS) + "\n")
        return 0
    os.truncate(labels, content.rindex(b"\n") + 1)
    return content.count(b"\n") - 1


def fill(settings: Settings) -> None:
    user_pages = datasets.read(settings.pages) if settings.pages else []
    if user_pages and not user_pages[0].text:
        raise InputError(f"{settings.pages}: --pages needs images with text files")
    if settings.as_is and not user_pages:
        raise UsageError("--as-is needs --pages")
    if min(settings.size) < 100:
        raise UsageError("--size: a sample is at least 100 px a side")
    todo = range(_start(settings), min(settings.count, len(user_pages)) if settings.as_is else settings.count)
    with (settings.out / datasets.LABELS).open("a", encoding="utf-8", newline="", buffering=1) as file:
        writer = csv.DictWriter(file, datasets.COLUMNS, lineterminator="\n")
        for index in progress(todo, "Labelling", len(todo)):
            image, row = sample(settings, user_pages, index)
            images.save(settings.out / (name := f"images/{index:06d}.png"), image)
            row["document"] = f"d:{row['document']}"  # so that a spreadsheet never takes it for a formula or a date
            writer.writerow({"path": name} | {key: f"{v:.4f}" if isinstance(v, float) else v for key, v in row.items()})


if __name__ == "__main__":
    run(fill)
