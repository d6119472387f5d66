"""Each compact recipe's generator and training step: `python -m benchmarks.training`."""

import tempfile
from pathlib import Path
from typing import Any

import dewarp.api
import quality.api
import recognition.api
import textremoval.api
from benchmarks.timing import milliseconds
from common.reports import tables
from common.training.loop import precision
from common.training.optimizers import optimizer
from quality import label


def row(api: Any, *overrides: str, **options: Any) -> tables.Row:
    batches = api.dataset("compact", *overrides, **options)
    inputs, targets = batches[1]
    count = len(set(targets["page"])) if "page" in targets else len(next(iter(targets.values())))
    network = api.build_model("compact")
    network.compile(optimizer(api.RECIPES["compact"].schedule))
    network.train_on_batch(inputs, targets)
    made = milliseconds(batches.__getitem__, [(1,)])
    step = milliseconds(network.train_on_batch, [(inputs, targets)] * 3, 2)
    name = api.MODELS.paper
    return {"model": name, "batch": count, "made a second": round(1000 * count / made), "step ms": round(step)}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, precision(True):
        label.fill(label.Settings(Path(folder), 8))
        rows = [
            row(textremoval.api),
            row(recognition.api),
            row(dewarp.api, "page_pool=8"),
            row(quality.api, data=folder),
        ]
    tables.show("Training: samples from one core, and a step on all.", rows)


if __name__ == "__main__":
    main()
