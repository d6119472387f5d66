"""Each compact recipe's generator and training step: `python -m benchmarks.training`."""

import tempfile
from pathlib import Path

from benchmarks.timing import milliseconds
from common import tables
from common.synth.assets import Assets
from common.training.config import Schedule
from common.training.feed import Source
from common.training.loop import Objective, precision
from common.training.optimizers import optimizer
from dewarp import config as dewarping
from dewarp.data import Photos
from dewarp.losses import DewarpObjective
from quality import config as scoring
from quality import datasets, label
from quality.data import Crops
from quality.losses import QualityObjective
from recognition import config as reading
from recognition.data import Words
from recognition.losses import RecognitionObjective
from textremoval import config as erasing
from textremoval.data import Scenes
from textremoval.losses import TextRemovalObjective


def row(name: str, source: Source, objective: Objective, schedule: Schedule) -> tables.Row:
    size = schedule.batch
    batch = source.batch(0, 1, size)
    count = len(next(iter(batch.values())))
    objective({key: array[:1] for key, array in batch.items()})
    objective.compile(optimizer(schedule))
    objective.train_on_batch(batch)
    made = milliseconds(source.batch, [(0, 1, size)])
    step = milliseconds(objective.train_on_batch, [(batch,)] * 3, 2)
    return {"model": name, "batch": count, "made a second": round(1000 * count / made), "step ms": round(step)}


def main() -> None:
    erase, read, flatten, score = (paper.RECIPES["compact"] for paper in (erasing, reading, dewarping, scoring))
    with tempfile.TemporaryDirectory() as folder, precision(True):
        label.fill(label.Settings(Path(folder), 8))
        blocks = Crops(tuple(datasets.read(Path(folder))), score.network.crop, score.crops)
        rows = [
            row(
                "textremoval",
                Scenes(Assets(), erase.size, erase.text_heights, rows=erase.rows),
                TextRemovalObjective(erase),
                erase.schedule,
            ),
            row("recognition", Words(read, Assets()), RecognitionObjective(read.network), read.schedule),
            row("dewarp", Photos(flatten.network, Assets(), 8), DewarpObjective(flatten), flatten.schedule),
            row("quality", blocks, QualityObjective(score), score.schedule),
        ]
    tables.show("Training: samples from one core, and a step on all.", rows)


if __name__ == "__main__":
    main()
