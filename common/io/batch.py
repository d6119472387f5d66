"""Commands over files and folders: which files, where their results go, and carrying on past a bad one."""

import contextlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple

import tyro
from PIL import Image

from common.cli import console, describe, progress
from common.errors import InputError, UsageError
from common.io import images
from common.io.files import find
from common.models.runtime import ordered_map


@dataclass(frozen=True)
class Scale:
    """For large folders."""

    skip_existing: bool = False
    """Leave out the inputs whose results are there already, as after an interruption."""
    ray: Annotated[tuple[str, ...] | None, tyro.conf.arg(metavar="[ADDRESS]")] = None
    """Work on the Ray cluster at ADDRESS, or without one on a cluster of this machine."""

    def __post_init__(self) -> None:
        if len(self.ray or ()) > 1:
            raise UsageError("--ray takes one address at most; put the inputs before it")


class Input(NamedTuple):
    path: Path
    name: Path  # below the folder that it was found in
    target: Path = Path()  # where its result goes, if the command writes one


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for all names of one file: links, and other letter cases where the file system ignores them."""
    with contextlib.suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Whatever a bad file can cause, as an InputError. One about pixels, which have no name, gets the file's."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(f"{path}: "):
            raise
        raise InputError(f"{path}: {str(error).removeprefix('image: ')}") from error
    except OSError as error:
        raise InputError(describe(error)) from error
    except MemoryError as error:
        raise InputError(f"{path}: not enough memory") from error


def _attempt[R](function: Callable[[Input], R], item: Input) -> R | InputError:
    try:
        with _naming(item.path):
            return function(item)
    except InputError as error:
        return InputError(str(error))  # without the frames, which hold the pixels


class Batch:
    """The images among a command's arguments. `status` is the command's exit status so far."""

    def __init__(
        self,
        paths: Sequence[Path],
        scale: Scale,
        out: Path | None = None,
        also_read: Iterable[Path] = (),
        suffixes: Collection[str] = images.SUFFIXES,
        tag: str = "",
    ) -> None:
        """`tag` goes before each output's suffix."""
        if not paths:
            raise UsageError("give at least one image or folder")
        self.status, self.scale, self._suffixes, self._writes = 0, scale, suffixes, bool(out)
        found: dict[str, Input] = {}
        for path in paths:
            for item in self._expand(path, out):
                found.setdefault(os.path.abspath(item.path), item)
        self.inputs: list[Input] = list(found.values())
        self._sources = {_identity(path) for path in (*(item.path for item in self.inputs), *also_read)} - {None}
        if out:
            targets = self._targets(self.inputs, out, len(paths) == 1 and not paths[0].is_dir())
            pairs = zip(self.inputs, targets, strict=True)
            self.inputs = [item._replace(target=target.with_stem(target.stem + tag)) for item, target in pairs]
            self.protect(lambda _: ())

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

    def _targets(self, items: list[Input], out: Path, single: bool) -> list[Path]:
        suffix = out.suffix.lower()
        if not out.is_dir() and suffix and (suffix in self._suffixes or suffix in Image.registered_extensions()):
            if not single or suffix not in self._suffixes:
                raise UsageError(f"{out}: -o takes a folder, or for one image a file name such as result.png")
            return [out]
        if out.exists() and not out.is_dir():
            raise UsageError(f"{out}: is not a folder")
        wanted, given = {str(item.name).casefold() for item in items}, set()
        targets = []
        for item in items:
            first = item.name if item.name.suffix.lower() in self._suffixes else Path(f"{item.name}.png")
            name, copy = first, 1
            while (key := str(name).casefold()) in given or (name != item.name and key in wanted):
                name = first.with_stem(f"{first.stem}-{(copy := copy + 1)}")
            given.add(key)
            targets.append(out / name)
        return targets

    def protect(self, companions: Callable[[Input], Iterable[Path]]) -> None:
        """Never overwrite the files that are read beside an input either. An input whose output would, fails."""
        self._sources |= {_identity(path) for item in self.inputs for path in companions(item)} - {None}
        items, self.inputs = self.inputs, []
        for item in items:
            try:
                with _naming(item.path):
                    self.unused(item.target)
                self.inputs.append(item)
            except InputError as error:
                self.fail(error)

    def unused(self, target: Path) -> Path:
        """`target`, unless it is one of the files that the command reads."""
        if _identity(target) in self._sources:
            raise InputError(f"the output {target} is an input, which is never overwritten; choose another")
        return target

    def skip_done(self, listed: Callable[[Path], bool] | None = None) -> None:
        """With --skip-existing, drop the inputs that have their file, and are `listed` in the command's sheet."""
        if not self.scale.skip_existing:
            return
        if not self._writes and not listed:
            raise UsageError("--skip-existing needs results to look for; give --csv")
        count = len(self.inputs)
        self.inputs = [
            item
            for item in self.inputs
            if (self._writes and not item.target.is_file()) or (listed and not listed(item.path))
        ]
        if count > len(self.inputs):
            console.print(f"{count - len(self.inputs)} of {count} done already")

    def fail(self, error: Exception) -> None:
        console.print(f"error: {describe(error)}")
        self.status = 1

    def run[R](self, function: Callable[[Input], R], workers: int = 1) -> Iterator[tuple[Input, R]]:
        """Each input with its result, in order. One that fails is reported, and the rest go on.

        `function` may run on another machine: it returns what it has to say, and holds no reference to the batch.
        """
        attempt: Callable[[Input], R | InputError] = partial(_attempt, function)
        if self.scale.ray is not None and self.inputs:
            from common.io import cluster

            results = cluster.ordered_map(attempt, self.inputs, *self.scale.ray)
        else:
            results = ordered_map(attempt, self.inputs, workers)
        for item, result in progress(zip(self.inputs, results, strict=True), "Working", len(self.inputs)):
            if isinstance(result, InputError):
                self.fail(result)
            else:
                yield item, result

    def stream[R](self, function: Callable[[Input], Iterable[R]]) -> Iterator[tuple[Input, R]]:
        """As `run`, for a function that yields. On this machine, its results come one at a time."""
        if self.scale.ray is not None:
            yield from ((item, one) for item, results in self.run(lambda item: list(function(item))) for one in results)
            return
        for item in progress(self.inputs, "Working", len(self.inputs)):
            try:
                with _naming(item.path):
                    yield from ((item, one) for one in function(item))
            except InputError as error:
                self.fail(error)
