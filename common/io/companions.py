"""What a command is given beside each input: its mask or regions, and typed boxes."""

from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np

from common.errors import InputError, UsageError
from common.io.batch import Input
from common.io.files import find
from common.io.region_files import parse_box


class Companions:
    """The mask or regions of each input: one file for all, or a folder's file with the input's name."""

    def __init__(self, path: Path | None, suffixes: Collection[str]) -> None:
        if path and not path.exists():
            raise InputError(f"{path}: no such file or folder")
        self.path = path
        self.files = [] if path is None else find(path, suffixes) if path.is_dir() else [path]
        self.by_name: dict[str, list[Path]] = {}
        for file in self.files if path and path.is_dir() else []:
            name = file.relative_to(path or "").with_suffix("")
            for stem in {name.name, name.name.removeprefix("gt_")}:
                self.by_name.setdefault(str(name.with_name(stem or name.name)).casefold(), []).append(file)

    def matches(self, item: Input) -> list[Path]:
        if self.path is None or not self.path.is_dir():
            return self.files
        whole, stem = (str(name).casefold() for name in (item.name, item.name.with_suffix("")))
        names = f"{whole}_mask", f"{stem}_mask", whole, stem
        return next((self.by_name[name] for name in names if name in self.by_name), [])

    def of(self, item: Input) -> Path | None:
        if self.path is None:
            return None
        matches = self.matches(item)
        if len(matches) != 1:
            raise InputError(f"{item.path}: {self.path} holds {len(matches) or 'no'} files with its name")
        return matches[0]


def typed_boxes(texts: Iterable[str]) -> list[np.ndarray]:
    try:
        return [parse_box(text) for text in texts]
    except InputError as error:
        raise UsageError(str(error)) from error
