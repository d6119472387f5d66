"""Every table of the four papers on one page, from the data sets that are there: `make tables DATA=DIR`."""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from common.cli import console, run
from common.io.files import replacing


class DataSet(NamedTuple):
    folder: str  # below --data
    source: str
    tables: tuple[int, ...]


_SETS = {
    "textremoval": [
        DataSet("textremoval/SCUT-EnsText", "the test set of github.com/HCIILAB/SCUT-EnsText", (1,)),
        DataSet("textremoval/SCUT-Syn", "the test set of github.com/HCIILAB/Scene-Text-Removal", (2,)),
        DataSet("textremoval/pairs", "any pairs of a picture and the same without its text", (1,)),
        DataSet("textremoval/posters", "python -m benchmarks.posters, or any other 100 pairs", (3, 4, 5)),
    ],
    "recognition": [DataSet("recognition/test", "the test sets that github.com/baudm/parseq links to", (4, 2, 3))],
    "dewarp": [
        DataSet("dewarp/DocUNet", "www3.cs.stonybrook.edu/~cvl/docunet.html", (1, 2)),
        DataSet("dewarp/DIR300", "github.com/fh2019ustc/DocGeoNet", (1,)),
        DataSet("dewarp/inv3d_real", "github.com/FelixHertlein/inv3d-model", (1, 2)),
    ],
    "quality": [
        DataSet("quality/SmartDoc-QA", "navidomass.univ-lr.fr/SmartDoc-QA", (2,)),
        DataSet(
            "quality/unseen_damage",
            "python -m benchmarks.unseen_damage, on the pages of github.com/PedroBarcha/old-books-dataset",
            (3, 1),
        ),
    ],
}
_TITLES = {"textremoval": "Text removal", "recognition": "HSAT", "dewarp": "ForCenNet", "quality": "DSIQA-NET"}
_MODEL_TABLES = {("recognition", 4), ("dewarp", 1), ("quality", 2), ("quality", 3)}  # which take one model at a time
_INTRODUCTION = """# The papers' tables

`make tables DATA=DIR` writes this page. A row for a network is that network's own output, and `inkwright` is the
whole product. `shipped/paper` is a paper's own design, and `shipped` is ours. An ablation's row is `not measured`
until its variant has been trained: see [Training](training.md#the-papers-tables). [Data](data.md) has each layout.
An `ms` column is that run's, whatever else the machine was doing.
[Training](training.md#what-the-tables-rest-on) says what these runs were.
"""


def _table(paper: str, number: int, folder: Path, options: list[str]) -> str:
    line = [sys.executable, "-m", f"{paper}.evaluate", "--table", str(number), "--data", str(folder), *options]
    console.print(" ".join(line[2:]))
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    return f"Table {number} failed: {done.stderr.strip().splitlines()[-1]}\n" if done.returncode else done.stdout


def main(
    data: Path, out: Path, runs: Path = Path("runs"), size: str = "small", limit: int | None = None, ocr: bool = True
) -> None:
    """Args:
    data: The folder of the data sets.
    runs: The folder of the ablations' runs. Where a paper's own network is not shipped, PAPER-paper in it is scored.
    size: Of those runs' networks: small, reduced or paper.
    limit: Use only so many samples of each set.
    ocr: Leave out the slow columns that Tesseract reads.
    """
    parts = [_INTRODUCTION]
    for paper, sets in _SETS.items():
        options = ["--runs", str(runs), "--size", size, *(["--limit", str(limit)] if limit else [])]
        reader = "none" if not ocr else "tesseract" if shutil.which("tesseract") else "rapidocr"
        options += {"dewarp": ["--reader", reader], "quality": ["--no-peer"] * (not ocr)}.get(paper, [])
        is_shipped, trained = (Path(__file__).parent.parent / paper / "weights/paper").is_dir(), runs / f"{paper}-paper"
        own = "shipped/paper" if is_shipped else str(trained) if trained.is_dir() else None
        parts.append(f"## {_TITLES[paper]}\n")
        for folder, source, numbers in sets:
            if not (data / folder).is_dir():
                parts.append(f"Table {numbers[0]} on `DIR/{folder}` is missing. Its data: {source}.\n")
                continue
            for number in numbers:
                if own and (paper, number) in _MODEL_TABLES:
                    parts.append(_table(paper, number, data / folder, [*options, "--model", own]))
                parts.append(_table(paper, number, data / folder, options))
    with replacing(out) as temporary:
        temporary.write_text("\n".join(part.rstrip() + "\n" for part in parts), "utf-8")
    print(out)


if __name__ == "__main__":
    run(main)
