"""Readers of labelled pages: a CSV of scores, SmartDoc-QA, and images with their true text."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from common.errors import InputError
from common.io import images
from common.io.files import find, read_lines

LABELS = "labels.csv"
COLUMNS = ("path", "document", "accuracy", "appearance", "score", "text_area", "damage", "reasons")
_ALIASES = {"file": "path", "filename": "path", "image": "path", "ocr_accuracy": "accuracy", "mos": "appearance"}


@dataclass(frozen=True)
class Example:
    """A page and what is known of it. All scores are in 0..1."""

    path: Path
    document: str
    accuracy: float | None = None
    appearance: float | None = None
    text_area: float | None = None  # the share of it that lines of text cover, or covered before the damage
    reasons: tuple[str, ...] | None = None
    text: Path | None = None

    @property
    def score(self) -> float | None:
        if self.accuracy is None or self.appearance is None:
            return None
        return 0.8 * self.accuracy + 0.2 * self.appearance


def _fraction(cell: str, where: str) -> float | None:
    try:
        value = float(cell.replace(",", ".").removesuffix("%")) / (100 if cell.endswith("%") else 1) if cell else None
    except ValueError as error:
        raise InputError(f"{where}: {cell!r} is not a number") from error
    if value is not None and not 0 <= value <= 1:
        raise InputError(f"{where}: {cell} is not between 0 and 1; write a percentage as {cell}%")
    return value


def read_csv(path: Path) -> list[Example]:
    """Columns `path` and `score` (or `accuracy`); without a heading, those two in that order."""
    lines = read_lines(path)
    separator = max(",;\t|", key=lambda mark: (sum(mark in line for line in lines), mark != ","))
    try:
        rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)]
    except csv.Error as error:
        raise InputError(f"{path}: not a CSV file ({error})") from error
    columns = ["path", "score"]
    examples: list[Example] = []
    for number, row in enumerate(rows, 1):
        names = [_ALIASES.get(name, name) for name in (cell.lower().replace(" ", "_") for cell in row)]
        if "path" in names:
            columns = names
            continue
        cells, where = dict(zip(columns, row, strict=False)), f"{path}, line {number}"
        name = cells.get("path", "").replace("\\", "/")
        if Path(name).suffix.lower() not in images.SUFFIXES:
            if examples and any(row) and not row[0].startswith("#"):
                raise InputError(f"{where}: {name!r} is not an image's name")
            continue
        accuracy = _fraction(cells.get("accuracy", cells.get("score", "")), where)
        appearance, area = (_fraction(cells.get(column, ""), where) for column in ("appearance", "text_area"))
        if (accuracy is None and area != 0) or any(row[len(columns) :]):
            raise InputError(f"{where}: expected the columns {', '.join(columns)}, with a score")
        reasons = tuple(cells["reasons"].split()) if "reasons" in cells else None
        examples.append(Example(path.parent / name, cells.get("document") or name, accuracy, appearance, area, reasons))
    return examples


def _smartdoc(root: Path, reports: list[Path]) -> list[Example]:
    """FineReader's accuracy, or Tesseract's for a photo that has only that."""
    by_photo = {
        (report.parent.parent, report.name.lower().removesuffix(".cacc.txt")): report
        for report in sorted(reports, key=lambda report: "finereader" in report.parent.name.lower())
    }
    examples = []
    for photo in find(root, images.SUFFIXES):
        if photo.parent.name.lower() == "images":
            report = by_photo.get((photo.parent.parent, photo.stem.lower()))
            figure = report and re.search(r"(-?[\d.]+|-+) *% +Accuracy\s*$", report.read_text("latin-1"), re.MULTILINE)
            if not figure:
                raise InputError(f"{photo}: has no OCR report with an accuracy")
            accuracy = max(0.0, float(figure[1]) / 100) if figure[1].strip("-") else 0.0
            document = re.search(r"_D(\d+)_", photo.stem)
            examples.append(Example(photo, document[1] if document else photo.stem, accuracy))
    return examples


def _with_texts(root: Path, texts: list[Path]) -> list[Example]:
    """`name.png` or `name_anything.png` belongs to `name.txt`, beside it or in another folder."""
    by_name: dict[str, list[Path]] = {}
    for text in texts:
        by_name.setdefault(text.stem.lower(), []).append(text)
    examples = []
    for path in find(root, images.SUFFIXES):
        found = by_name.get(path.stem.lower()) or by_name.get(path.stem.lower().rpartition("_")[0], [])
        found = [text for text in found if text.parent == path.parent] or found
        if len(found) != 1:
            raise InputError(f"{path}: {len(found) or 'no'} text files have its name")
        examples.append(Example(path, str(found[0].relative_to(root).with_suffix("")), text=found[0]))
    return examples


def read(root: Path) -> list[Example]:
    if not root.is_dir() or (root / LABELS).is_file():
        examples = read_csv(root / LABELS if root.is_dir() else root)
    else:
        texts = find(root, {".txt"})
        reports = [path for path in texts if path.name.lower().endswith(".cacc.txt")]
        examples = _smartdoc(root, reports) if reports else _with_texts(root, texts)
    if not examples:
        raise InputError(f"{root}: holds no labelled pages; see docs/data.md for the layouts")
    return examples
