"""A batch's sheet of results, as CSV or JSON lines. It grows as NAME.part, so that an interrupted batch can go on."""

import csv
import io
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from common.errors import InputError, UsageError
from common.io.batch import Batch
from common.io.files import naming, read_lines, replacing
from common.reports import tables

Row = Mapping[str, Any]  # its "path" is its input's


def _readable(path: Path | str) -> str:
    """As it comes back from a sheet. A file's name need not be valid text."""
    return str(tables.as_text(str(path))).encode(errors="backslashreplace").decode()


class Journal:
    """With `columns` and their types, a CSV. Without a path, nothing is written."""

    def __init__(self, path: Path | None, columns: Mapping[str, type] | None = None) -> None:
        if path and path.suffix.lower() not in (suffixes := (".csv",) if columns else (".jsonl", ".json")):
            raise UsageError(f"{path}: the name must end in {suffixes[0]}")
        self._path, self._columns = path, columns or {}
        self.kept: list[Row] = []
        """An earlier run's rows that still stand."""

    def _encoded(self, rows: Sequence[Row]) -> bytes:
        if not self._columns:
            return "".join(json.dumps(row) + "\n" for row in rows).encode()
        cells = ([tables.as_text(row[column]) for column in self._columns] for row in rows)
        csv.writer(text := io.StringIO()).writerows(cells)
        return text.getvalue().encode(errors="backslashreplace")

    def _earlier(self, path: Path, part: Path) -> list[Row]:
        try:
            if cut := part.exists():
                content = part.read_bytes()
                lines = content[: content.rfind(b"\n") + 1].decode("utf-8-sig").split("\n")
            else:
                lines = read_lines(path) if path.exists() else []
            lines = [f"{line}\n" for line in lines if line.strip(", \r")]
            rows = list(csv.DictReader(lines) if self._columns else map(json.loads, lines))
            rows = [row for row in rows if row["path"] != (rows[-1]["path"] if cut else "")]  # the last may lack rows
            if any(set(self._columns or row) != set(row) or None in row.values() for row in rows):
                raise ValueError("other columns")
            return [row | {name: kind(row[name]) for name, kind in self._columns.items()} for row in rows]
        except (ValueError, KeyError, TypeError, csv.Error) as error:
            layout = f"the columns {','.join(self._columns)}" if self._columns else "one JSON object a line"
            problem = f"was edited, or written by another program, and cannot be continued; expected {layout}"
            raise InputError(f"{path}: {problem}") from error

    @contextmanager
    def writing(self, batch: Batch) -> Iterator[Callable[[Sequence[Row]], object]]:
        """Drop what is done from the batch, and yield the function that adds one input's rows."""
        if not self._path:
            batch.skip_done()
            yield lambda rows: None
            return
        path, part = batch.unused(self._path), batch.unused(self._path.with_name(f"{self._path.name}.part"))
        earlier = self._earlier(path, part) if batch.scale.skip_existing else []
        listed = {_readable(row["path"]) for row in earlier}
        batch.skip_done(lambda source: _readable(source) in listed)
        again = {_readable(item.path) for item in batch.inputs}
        self.kept = [row for row in earlier if _readable(row["path"]) not in again]
        heading = "\ufeff".encode() + self._encoded([{name: name for name in self._columns}]) if self._columns else b""
        with replacing(part) as temporary:
            temporary.write_bytes(heading + self._encoded(self.kept))

        def add(rows: Sequence[Row]) -> None:
            with naming(part), part.open("ab") as file:
                file.write(self._encoded(rows))

        yield add
        part.replace(path)
