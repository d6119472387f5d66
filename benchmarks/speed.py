"""Every model through every interface, beside its peer in the same run: `python -m benchmarks.speed --data DIR`.

DIR holds the folders that docs/benchmarks.md lists.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2

from benchmarks import peers
from benchmarks.timing import Item, milliseconds, process
from common.cli import run
from common.io import images
from common.io.files import find
from common.reports import tables
from dewarp import Dewarper
from dewarp import datasets as photo_sets
from quality import QualityScorer
from recognition import Recognizer
from recognition import datasets as word_sets
from textremoval import TextRemover
from textremoval import data as pair_sets

Row = dict[str, Any]
_PREDICTORS = {
    "textremoval": (TextRemover, "erase"),
    "recognition": (Recognizer, "read"),
    "dewarp": (Dewarper, "flatten"),
    "quality": (QualityScorer, "score"),
}


def _sizes(items: Sequence[Item], large: int) -> dict[str, Sequence[Item]]:
    """The items at a tenth of their pixels, as they are, and the first few at ten times."""

    def scaled(item: Item, factor: float) -> Item:
        return tuple(cv2.resize(x, None, fx=factor, fy=factor) for x in item)

    return {"÷10": [scaled(x, 0.316) for x in items], "usual": items, "×10": [scaled(x, 3.16) for x in items[:large]]}


def workloads(data: Path) -> dict[str, dict[str, Sequence[Item]]]:
    pairs = [example.load()[::2] for example in pair_sets.read(data / "textremoval", pairs_only=True)]
    streets = [example.load()[::2] for example in pair_sets.read(data / "textremoval/icdar2015")[12:]]
    crops = [(found.rgb(i),) for found in word_sets.read(data / "recognition/test") for i in range(60, 140)]
    photos = [example.load()[:1] for example in photo_sets.read(data / "dewarp/inv3d_real")[5::10]]
    books = find(data / "quality/old_books", images.SUFFIXES)[21::37]
    return {
        "textremoval": _sizes(pairs, 8) | {"streets": streets},
        "recognition": _sizes(crops, 400),
        "dewarp": _sizes(photos, 1),
        "quality": _sizes([(images.shrink(images.load_rgb(path), 1800),) for path in books], 1),
    }


def in_python(paper: str, items: Sequence[Item], predictor: Any, peer: Any) -> Row:
    one, many = (getattr(predictor, _PREDICTORS[paper][1] + suffix) for suffix in ("", "_many"))
    ours, theirs = milliseconds(one, items), milliseconds(peer, items, 3 if paper == "textremoval" else 1)
    columns = list(zip(*[*items] * 2, strict=True))
    together = milliseconds(lambda: deque(many(*columns), 0), [()], 2) / len(columns[0])
    return {"one": ours, "many": together, peers.NAMES[paper]: theirs, "times as fast": theirs / ours}


def by_command(paper: str, items: Sequence[Item], folder: Path) -> Row:
    for i, item in enumerate(items):
        for pixels, name in zip(item, (f"images/{i}.jpg", f"masks/{i}.png"), strict=False):
            images.save(folder / name, pixels)
    out = "-o", folder / "out"
    options = {"textremoval": (*out, "--mask", folder / "masks"), "dewarp": out}.get(paper, ())
    seconds, megabytes = min(process("-m", paper, folder / "images/0.jpg", *options) for _ in range(2))
    theirs = process("-m", "benchmarks.peers", paper, *sorted(folder.glob("[im]*/0.*")))
    total, most = process("-m", paper, folder / "images", *options) if len(items) > 1 else (seconds, megabytes)
    row = {"one s": seconds, "MB": megabytes, "peer s": theirs[0], "peer MB": theirs[1]}
    return row | {"files": len(items), "all s": total, "all MB": most}


def saved_model(paper: str, folder: Path, names: Sequence[str]) -> list[Row]:
    process("-m", f"{paper}.export", "--out", folder / "served")
    process("-m", "benchmarks.served", folder / "served/1", folder / "report", *(folder / name for name in names))
    return [{"input": name} | row for name, row in zip(names, json.loads((folder / "report").read_text()), strict=True)]


def main(data: Path, only: str | None = None) -> None:
    """Time all four models, the generators and a training step; or with --only, one paper's model."""
    for paper, inputs in workloads(data).items():
        if only not in (None, paper):
            continue
        predictor, peer = _PREDICTORS[paper][0](), peers.load(paper)
        rows = [{"input": name} | in_python(paper, items, predictor, peer) for name, items in inputs.items()]
        tables.show(f"{paper} in Python: ms an image, warm, from an array.", rows)
        direct = {row["input"]: row["one"] for row in rows}
        with tempfile.TemporaryDirectory() as folder:
            rows = [{"input": name} | by_command(paper, items, Path(folder, name)) for name, items in inputs.items()]
            tables.show(f"{paper} as a command, from cold, file to file.", rows)
            rows = saved_model(paper, Path(folder), list(inputs)[:3])
            rows = [row | {"tensors ÷ predictor": row["tensors"] / direct[row["input"]]} for row in rows]
            setting = f"TF_ENABLE_ONEDNN_OPTS is {os.environ.get('TF_ENABLE_ONEDNN_OPTS', 'not set')}"
            tables.show(
                f"{paper} as a SavedModel: ms an image, warm; `tensors` leaves out the codecs. {setting}.", rows
            )
    if not only:
        subprocess.run([sys.executable, "-m", "benchmarks.training"], check=True)


if __name__ == "__main__":
    run(main)
