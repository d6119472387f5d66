"""The joined jobs on one file and on many, and a long PDF's memory: `python -m benchmarks.jobs`."""

import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.redaction import generated
from benchmarks.timing import process
from common.cli import run
from common.io import images
from common.ocr import lines, paddle
from common.reports import tables
from inkwright.pdf import writing


def main(files: int = 50, pages: int = 50) -> None:
    rng, rows = np.random.default_rng(0), list[tables.Row]()
    notes = [generated(rng, False)[110:410, 110:710] for _ in range(files)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for i, note in enumerate(notes):
            images.save(folder / f"in/{i}.png", note)
        for count, source in ((1, folder / "in/0.png"), (files, folder / "in")):
            for job, *options in (("redact", "-o", folder / "out", "--keep-poor"), ("scan", "-o", folder / "out.pdf")):
                seconds, megabytes = process("-m", "inkwright", job, source, *options, check=False)
                rows.append({"job": job, "files or pages": count, "seconds": seconds, "peak MB": megabytes})
        for count in (5, pages):
            sheets = (writing.Sheet(images.Page(notes[i % files], dpi=(100, 100))) for i in range(count))
            writing.write(folder / "long.pdf", sheets)
            line = "redact", folder / "long.pdf", "-o", folder / "copy.pdf", "--keep-poor"
            seconds, megabytes = process("-m", "inkwright", *line, check=False)
            rows.append(
                {"job": "redact a scanned PDF", "files or pages": count, "seconds": seconds, "peak MB": megabytes}
            )
    started, sample = time.perf_counter(), notes[:20]
    for note in sample:
        lines.read(note, paddle.detect(note), paddle.spell)
    tables.show(f"One round of detection and OCR: {(time.perf_counter() - started) / len(sample):.3f} s a file", rows)


if __name__ == "__main__":
    run(main)
