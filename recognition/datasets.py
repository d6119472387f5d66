"""Readers of labelled word crops: LMDB, tab-separated labels, ICDAR, MJSynth and SynthText."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from common.errors import InputError
from common.io import images
from common.io.files import read_lines
from common.io.regions import crop

_LABEL_FILE = re.compile(r"(.*label.*|.*gt.*)\.(txt|tsv)|.*\.tsv|annotation_.*\.txt", re.IGNORECASE)
_IMAGE = "|".join(suffix[1:] for suffix in sorted(images.SUFFIXES))
_ROW = re.compile(rf'\s*"?(?P<path>.+?\.(?:{_IMAGE}))"?(?: *\t| *[,;] ?| )(?P<label>.*)', re.IGNORECASE)


@dataclass
class WordSet:
    """Labels, and where each one's crop is: a file, an LMDB record, or a quadrilateral of a file."""

    path: Path
    labels: list[str] = field(default_factory=list)
    places: list[str | int | tuple[str, np.ndarray]] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)  # cause -> samples

    def rgb(self, index: int) -> np.ndarray:
        place = self.places[index]
        if isinstance(place, int):
            with _database(self.path.parent).begin() as records:
                try:
                    pixels = images.load_rgb(records.get(b"image-%09d" % place, b""))
                except InputError as error:
                    raise InputError(f"{self.path}: record {place}: {error}") from error
        elif isinstance(place, str):
            pixels = images.load_rgb(self.path.parent / place)
        else:
            pixels = crop(images.load_rgb(self.path.parent / place[0]), place[1])
        return pixels

    def grey(self, index: int) -> np.ndarray:
        return cv2.cvtColor(self.rgb(index), cv2.COLOR_RGB2GRAY)

    def add(self, place: str | int | tuple[str, np.ndarray], label: str) -> None:
        self.places.append(place)
        self.labels.append(label)

    def summary(self) -> str:
        causes = "".join(f"; {count} left out: {cause}" for cause, count in self.skipped.items())
        return f"{self.path}: {len(self.labels)} samples{causes}"


@cache
def _database(folder: Path) -> Any:
    import lmdb

    try:
        return lmdb.open(str(folder), readonly=True, lock=False, readahead=False)
    except lmdb.Error as error:
        raise InputError(f"{folder}: not a readable LMDB ({error})") from error


def _read_lmdb(words: WordSet) -> None:
    with _database(words.path.parent).begin() as records:
        for number in range(1, int(records.get(b"num-samples", b"0")) + 1):
            if (label := records.get(b"label-%09d" % number)) is None:
                words.skipped["no label"] += 1
            else:
                words.add(number, label.decode("utf-8", "replace"))


def _read_synthtext(words: WordSet) -> None:
    from scipy.io import loadmat

    try:
        truth = loadmat(words.path, variable_names=["imnames", "wordBB", "txt"])
        rows = zip(truth["imnames"][0], truth["wordBB"][0], truth["txt"][0], strict=True)
    except (ValueError, KeyError) as error:
        raise InputError(f"{words.path}: not SynthText's gt.mat ({error})") from error
    for name, corners, lines in rows:
        quads, labels = corners.reshape(2, 4, -1).T, " ".join(lines).split()
        if len(quads) != len(labels):
            words.skipped["boxes and words differ in number"] += len(labels)
            continue
        for quad, label in zip(quads, labels, strict=True):
            words.add((str(name[0]), quad), label)


def _read_list(words: WordSet) -> None:
    """`path<TAB>label`, ICDAR's `path, "label"`, or MJSynth's `path index`, whose label is in the file's name."""
    for line in read_lines(words.path):
        if not line.strip(' \t,;"'):
            continue
        if not (row := _ROW.fullmatch(line)):
            words.skipped["not an image's name and a label"] += 1
            continue
        path, label = row["path"].replace("\\", "/"), row["label"].split("\t")[0].strip()
        if words.path.name.lower().startswith("annotation_") and path.count("_") >= 2:
            label = Path(path).name.split("_")[1]
        elif ("\t" not in line or line.startswith('"')) and len(label) > 1 and label[0] == label[-1] == '"':
            label = label[1:-1].replace('\\"', '"').replace('""', '"')
        words.add(path, label)


def _label_files(root: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(root):
        found = sorted(name for name in names if name in ("data.mdb", "gt.mat") or _LABEL_FILE.fullmatch(name))
        found = ["annotation_train.txt"] if "annotation_train.txt" in found else found
        folders[:] = [] if found else sorted(folders)  # below a label file lie only its millions of images
        yield from (Path(parent, name) for name in found if not name.startswith("."))


def read(root: Path) -> list[WordSet]:
    """The set in a label file, or every set below a folder."""
    if not root.exists():
        raise InputError(f"{root}: no such file or folder")
    sets = [WordSet(path) for path in ([root] if root.is_file() else _label_files(root))]
    for words in sets:
        {".mdb": _read_lmdb, ".mat": _read_synthtext}.get(words.path.suffix, _read_list)(words)
        if not words.labels:
            raise InputError(
                f"{words.path}: holds no samples; expected an image's name, a tab and its text on each line"
            )
    if not sets:
        raise InputError(f"{root}: holds no labels; see docs/data.md for the layouts")
    return sets
