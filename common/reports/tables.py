"""Result tables, as Markdown on stdout and as CSV."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

from common.io.files import replacing

Cell = str | int | float | None
Row = Mapping[str, Cell]
_FINE = ("SSIM", "CER", "PLCC", "SROCC", "MAE", "AD", "(M)", "GFLOPs")  # columns that need a third decimal


def _cell(column: str, value: Cell) -> str:
    if value is None:
        return "not measured"
    return f"{value:.{3 if any(name in column for name in _FINE) else 2}f}" if isinstance(value, float) else str(value)


def show(title: str, rows: Sequence[Row], csv_path: Path | None = None) -> None:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    cells = [columns, *([_cell(column, row.get(column)) for column in columns] for row in rows)]
    widths = [max(len(line[i]) for line in cells) for i in range(len(columns))]
    print(f"{title}\n")
    for line in (columns, ["-" * width for width in widths], *cells[1:]):
        padded = (cell.replace("|", "\\|").ljust(width) for cell, width in zip(line, widths, strict=True))
        print(f"| {' | '.join(padded)} |")
    print()
    if csv_path:
        write_csv(csv_path, [columns, *([row.get(column) for column in columns] for row in rows)])


def as_text(cell: Cell) -> Cell:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def write_csv(path: Path, lines: Sequence[Sequence[Cell]]) -> None:
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        csv.writer(file).writerows([as_text(cell) for cell in line] for line in lines)
