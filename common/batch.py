"""Commands over files and folders: which files, where their results go, and carrying on past a bad one."""

import contextlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from PIL import Image

from common import images
from common.cli import console, describe, progress
from common.errors import InputError, UsageError
from common.files import find
from common.runtime import ordered_map

R = TypeVar("R")


class Input(NamedTuple):
    path: Path
    name: Path  # below the folder that it was found in


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for all names of one file: links, and other letter cases where the file system ignores them."""
    with contextlib.suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Make an error about a file's pixels, which have no name of their own, name the file."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(f"{path}: "):
            raise
        raise InputError(f"{path}: {str(error).removeprefix('image: ')}") from error


class Batch:
    """The images among a command's arguments. `status` is the command's exit status so far."""

    def __init__(
        self,
        paths: Sequence[Path],
        out: Path | None = None,
        also_read: Iterable[Path] = (),
        suffixes: Collection[str] = images.SUFFIXES,
    ) -> None:
        if not paths:
            raise UsageError("give at least one image or folder")
        self.status, self._suffixes = 0, suffixes
        found: dict[str, Input] = {}
        for path in paths:
            for item in self._expand(path, out):
                found.setdefault(os.path.abspath(item.path), item)
        self.inputs: list[Input] = list(found.values())
        self._sources = {_identity(path) for path in (*(item.path for item in self.inputs), *also_read)} - {None}
        self._outputs = self._name_outputs(out, len(paths) == 1 and not paths[0].is_dir()) if out else {}

    def _expand(self, path: Path, out: Path | None) -> list[Input]:
        if not path.is_dir():
            return [Input(path, Path(path.name))]
        files = find(path, self._suffixes)
        if out and path.resolve() in out.resolve().parents:  # an earlier run's results are not inputs
            results = path / out.resolve().relative_to(path.resolve())
            files = [file for file in files if results not in file.parents]
        if not files:
            self.fail(InputError(f"{path}: holds no images"))
        return [Input(file, file.relative_to(path)) for file in files]

    def _name_outputs(self, out: Path, single: bool) -> dict[Input, Path]:
        suffix = out.suffix.lower()
        if not out.is_dir() and suffix and (suffix in self._suffixes or suffix in Image.registered_extensions()):
            if not single or suffix not in self._suffixes:
                raise UsageError(f"{out}: -o takes a folder, or for one image a file name such as result.png")
            return dict.fromkeys(self.inputs, out)
        if out.exists() and not out.is_dir():
            raise UsageError(f"{out}: is not a folder")
        wanted, given = {str(item.name).casefold() for item in self.inputs}, set()
        outputs = {}
        for item in self.inputs:
            first = item.name if item.name.suffix.lower() in self._suffixes else Path(f"{item.name}.png")
            name, copy = first, 1
            while (key := str(name).casefold()) in given or (name != item.name and key in wanted):
                name = first.with_stem(f"{first.stem}-{(copy := copy + 1)}")
            given.add(key)
            outputs[item] = out / name
        return outputs

    def unused(self, target: Path) -> Path:
        """`target`, unless it is one of the files that the command reads."""
        if _identity(target) in self._sources:
            raise InputError(f"the output {target} is an input, which is never overwritten; choose another")
        return target

    def output(self, item: Input) -> Path:
        return self.unused(self._outputs[item])

    def fail(self, error: Exception) -> None:
        console.print(f"error: {describe(error)}")
        self.status = 1

    def stream(self, function: Callable[[Input], Iterable[R]]) -> Iterator[R]:
        """What each input yields, one input after another. One that fails is reported, and the rest go on."""
        for item in progress(self.inputs, "Working", len(self.inputs)):
            try:
                with _naming(item.path):
                    yield from function(item)
            except (InputError, OSError) as error:
                self.fail(error)

    def run(self, function: Callable[[Input], R], workers: int = 1) -> Iterator[tuple[Input, R]]:
        """Each input with its result, in order. One that fails is reported, and the rest go on."""

        def attempt(item: Input) -> R | Exception:
            try:
                with _naming(item.path):
                    return function(item)
            except (InputError, OSError) as error:
                return error
            except MemoryError:
                return InputError(f"{item.path}: not enough memory")

        results = ordered_map(attempt, self.inputs, workers)
        for item, result in progress(zip(self.inputs, results, strict=True), "Working", len(self.inputs)):
            if isinstance(result, Exception):
                self.fail(result)
            else:
                yield item, result
