"""Finding files, reading text files, and writing so that a file is whole or absent."""

import os
import re
import secrets
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from common.errors import InputError


def natural_key(path: Path) -> list[str | int]:
    """Sorts page2 before page10."""
    parts = re.split(r"([0-9]+)", path.as_posix().casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)]


def find(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """The files below `folder` with one of the suffixes in any case, in natural order. Hidden ones are left out."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths = (Path(parent, name) for name in names if not name.startswith("."))
        found += [path for path in paths if path.suffix.lower() in suffixes]
    return sorted(found, key=lambda path: (natural_key(path), path))


def read_lines(path: Path) -> list[str]:
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    return text.split("\n")


@contextmanager
def naming(path: Path, alias: Path | None = None) -> Iterator[None]:
    """Make an OSError that names no file, as when the disk is full, or that names `alias`, name `path`."""
    try:
        yield
    except OSError as error:
        if error.filename and not str(error.filename).startswith(str(alias or path)):
            raise  # about another file, which was read meanwhile
        raise OSError(error.errno, os.strerror(error.errno) if error.errno else str(error), str(path)) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden name beside `path`. What is written there, a file or a new folder, then becomes `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{secrets.token_hex(6)}{''.join(path.suffixes[-2:])[-16:]}")
    try:
        with naming(path, temporary):
            yield temporary
            temporary.replace(path)
    finally:
        if temporary.is_dir():
            shutil.rmtree(temporary)
        temporary.unlink(missing_ok=True)
