"""Each command's peak memory on many pictures of mixed sizes: `python -m benchmarks.memory`."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import process
from common.cli import run
from common.io import images
from common.reports import tables


def main(count: int = 10_000) -> None:
    """The first tenth of the pictures, then all. Each is another cut of an example, 60 to 400 px a side."""
    rng, rows = np.random.default_rng(0), list[tables.Row]()
    letter = images.load_rgb(Path(__file__).parent.parent / "examples/letter.png")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for i in range(count):
            (y, x), (height, width) = rng.integers(100, 500, 2), rng.integers(60, 400, 2)
            images.save(folder / f"in/{10 * i // count}/{i}.jpg", letter[y : y + height, x : x + width])
        out, sheet = ("-o", folder / "out"), ("--csv", folder / "out.csv")
        jobs = {"textremoval": (*out, "--box", "5,5,390,40"), "recognition": sheet, "dewarp": out, "quality": sheet}
        for paper, options in jobs.items():
            few, many = (process("-m", paper, source, *options)[1] for source in (folder / "in/0", folder / "in"))
            rows.append({"command": paper, f"{count // 10} pictures": few, f"{count} pictures": many})
    tables.show("Peak megabytes.", rows)


if __name__ == "__main__":
    run(main)
