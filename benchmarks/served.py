"""Time a SavedModel in a process of its own: `python -m benchmarks.served VERSION REPORT FOLDER...`.

Each folder holds `images/`, and for the eraser `masks/`. Give the smallest first, since peak memory only grows.
"""

import json
import re
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.timing import milliseconds
from common.io import images


def measure(version: str, folders: list[Path]) -> Iterator[dict[str, float]]:
    started = time.perf_counter()
    import tensorflow as tf

    model, cold = tf.saved_model.load(version), 0.0

    def ask(signature: str, suffix: str, *inputs: object) -> object:
        return model.signatures[signature](**dict(zip((f"image{suffix}", f"mask{suffix}"), inputs, strict=False)))

    from_files, from_arrays = partial(ask, "serving_default", "_bytes"), partial(ask, "tensors", "")
    for folder in folders:
        columns = [paths for name in ("images", "masks") if (paths := sorted(folder.glob(f"{name}/*")))]
        files = [tuple(tf.constant([path.read_bytes()]) for path in row) for row in zip(*columns, strict=True)]
        from_files(*files[0])
        cold = cold or time.perf_counter() - started
        batch = tuple(tf.concat(column, 0) for column in zip(*files, strict=True))
        row = {"cold s": cold, "one": milliseconds(from_files, files, 1)}
        row["many"] = milliseconds(from_files, [batch], 1) / len(files)
        pixels = [tuple(tf.constant(images.load(path)[None]) for path in row) for row in zip(*columns, strict=True)]
        row["tensors"] = milliseconds(from_arrays, pixels)
        yield row | {"peak MB": int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) // 1024}


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(json.dumps(list(measure(sys.argv[1], [*map(Path, sys.argv[3:])]))))
