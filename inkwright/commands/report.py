"""Reading a dry run's report back, after the user has edited it."""

import json
import os
from pathlib import Path

from common.errors import InputError
from common.io import regions
from common.io.files import read_lines
from inkwright.redaction import Finding


class Report:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._findings: dict[tuple[str, int], list[Finding]] = {}
        for number, line in enumerate(read_lines(path), 1):
            if not line.strip():
                continue
            try:
                row = json.loads(line)
                found = [Finding(str(x.get("kind", "marked")), regions.polygon(x["box"])) for x in row["findings"]]
                self._findings.setdefault((os.path.abspath(row["path"]), int(row["page"])), []).extend(found)
            except InputError as error:
                raise InputError(f"{path}: line {number}: {error}") from error
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                layout = 'one JSON object with "path", "page" and "findings", each with a "box"'
                raise InputError(f"{path}: line {number}: expected {layout}") from error

    def findings(self, source: Path, page: int) -> list[Finding]:
        """A page without a row is an error, since nobody has reviewed it."""
        if (key := (os.path.abspath(source), page)) not in self._findings:
            raise InputError(f"{source}: page {page} has no row in {self._path}; run it from the dry run's folder")
        return self._findings[key]
