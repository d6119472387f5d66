"""Readers of the public layouts: Doc3D and UVDoc, which have maps; DocUNet, DIR300 and Inv3DReal, which have scans."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from common import warp
from common.errors import InputError
from common.io import images
from common.io.files import find

# The documents whose text the benchmarks read: DocUNet's Setting 2, which the paper uses, and DocGeoNet's for DIR300.
_OCR_DOCUMENTS = {
    "crop": "1 9-10 12 19-24 30-32 34-40 44-47 49",
    "dist": "5 7-8 10 12 27-29 31 36 53 55 60-74 85 94 96 103 107-108 111 115 126 128-130 133 135 139-140 148-149 151 "
    "159-167 169-170 173-174 177 201-203 205 217-218 222-223 225 227-228 237-239 264-266 271 273 277-278 285-286 288 "
    "291 294-296 298 300",
}


def _numbers(ranges: str) -> set[str]:
    ends = (part.split("-") for part in ranges.split())
    return {str(number) for pair in ends for number in range(int(pair[0]), int(pair[-1]) + 1)}


@dataclass(frozen=True)
class Example:
    photo: Path
    scan: Path | None = None
    map: Path | None = None
    words: Path | None = None  # Inv3DReal's list of the page's words

    @property
    def is_read(self) -> bool:
        """Whether ED and CER cover it."""
        ranges = _OCR_DOCUMENTS.get(self.photo.parent.name)
        return not (ranges and self.scan) or self.scan.stem in _numbers(ranges)

    def grid(self) -> np.ndarray:
        """The backward map in the photo's pixels. MATLAB stores it with every axis reversed."""
        import h5py

        try:
            with h5py.File(self.map) as file:
                return np.ascontiguousarray(np.transpose(file["bm" if "bm" in file else "grid2d"]), np.float32)
        except (OSError, KeyError) as error:
            raise InputError(f"{self.map}: not an HDF5 .mat file with a 'bm' or 'grid2d'") from error

    def load(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The photo, and the flat page if that is known."""
        photo = images.load_rgb(self.photo)
        if self.scan and self.photo.parent.name == "crop" and self.scan.stem == "64":  # upside down against its scan
            photo = np.ascontiguousarray(photo[::-1, ::-1])
        if self.map:
            return photo, warp.remap(photo, self.grid(), photo.shape)
        return photo, images.load_rgb(self.scan) if self.scan else None

    def true_words(self) -> list[str]:
        return [word["text"] for word in _json(self.words)] if self.words else []


def _json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path}: not JSON ({error})") from error


def _existing(path: Path, photo: Path) -> Path:
    if not path.is_file():
        raise InputError(f"{photo}: its {path} is missing")
    return path


def read(root: Path) -> list[Example]:
    """The examples in a data set's folder. A plain folder of photos gives examples with no truth."""
    if (root / "img").is_dir() and (root / "bm").is_dir():
        photos = find(root / "img", images.SUFFIXES)
        maps = [root / "bm" / photo.relative_to(root / "img").with_suffix(".mat") for photo in photos]
        examples = [Example(photo, map=_existing(path, photo)) for photo, path in zip(photos, maps, strict=True)]
    elif (root / "metadata_sample").is_dir():
        examples = []
        for photo in find(root / "img", images.SUFFIXES):
            name = _json(_existing(root / "metadata_sample" / f"{photo.stem}.json", photo))["geom_name"]
            examples.append(Example(photo, map=_existing(root / "grid2d" / f"{name}.mat", photo)))
    elif folders := [
        (a, b) for a, b in (("crop", "scan"), ("dist", "gt")) if (root / a).is_dir() and (root / b).is_dir()
    ]:
        photos = find(root / folders[0][0], images.SUFFIXES)
        scans = [root / folders[0][1] / re.sub(r"_\d( copy)?(?=\.\w+$)", "", photo.name) for photo in photos]
        examples = [Example(photo, _existing(path, photo)) for photo, path in zip(photos, scans, strict=True)]
    else:
        examples = []
        for photo in find(root, images.SUFFIXES):
            scan, words = photo.with_name("flat_document.png"), photo.with_name("ground_truth_words.json")
            if not scan.is_file():
                examples.append(Example(photo))
            elif photo.name.startswith("warped_document"):
                examples.append(Example(photo, scan, words=words if words.is_file() else None))
    if not examples:
        raise InputError(f"{root}: holds no photos; see docs/data.md for the layouts")
    return examples


def require_truth(root: Path | None, examples: list[Example]) -> None:
    if not all(example.scan or example.map for example in examples):
        raise InputError(f"{root}: has photos without a flat page to compare with")
