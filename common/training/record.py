"""What a run leaves in its folder: the checkpoint, the log, the curves and TensorBoard's events."""

import csv
import json
import zipfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from common.errors import InputError
from common.io.files import replacing
from common.io.images import to_rgb

FORMAT = 2
CHECKPOINT = "checkpoint.npz"


@dataclass
class State:
    """Everything beside the variables that a run needs in order to go on."""

    settings: dict[str, Any]
    network: dict[str, Any]  # as a model folder's config.json has it
    step: int = 0
    seconds: float = 0.0
    best: float | None = None
    log: list[dict[str, float]] = field(default_factory=list)


def validated(state: State) -> bool:
    """Whether the last step has been scored."""
    return any(name.startswith("val_") for name in state.log[-1])


def save_checkpoint(path: Path, state: State, values: list[np.ndarray]) -> None:
    with replacing(path) as temporary:
        np.savez(temporary, *values, state=json.dumps({"format": FORMAT, **asdict(state)}))


def load_checkpoint(path: Path) -> tuple[State, list[np.ndarray]]:
    try:
        with np.load(path) as file:
            state = json.loads(str(file["state"]))
            values = [file[f"arr_{i}"] for i in range(len(file.files) - 1)]
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: damaged checkpoint; remove it to start again") from error
    if (version := state.pop("format")) > FORMAT:
        raise InputError(f"{path}: written by a newer inkwright; upgrade to resume it")
    if version == 1:  # common/models/format1.py reorders the values
        state["network"] = {"format": 1, "network": state["settings"].pop("network")}
    return State(**state), values


def write_log(folder: Path, log: list[dict[str, float]]) -> None:
    from matplotlib.figure import Figure

    columns = list(dict.fromkeys(name for row in log for name in row))
    with replacing(folder / "log.csv") as temporary, temporary.open("w", newline="") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows({name: f"{value:.8g}" for name, value in row.items()} for row in log)
    curves = [name for name in columns if name not in ("step", "seconds")]
    figure = Figure(figsize=(12, 2.6 * -(-len(curves) // 4)), layout="tight")
    for i, name in enumerate(curves):
        axes = figure.add_subplot(-(-len(curves) // 4), 4, i + 1, title=name)
        axes.plot(*zip(*((row["step"], row[name]) for row in log if name in row), strict=True), ".-")
    with replacing(folder / "curves.png") as temporary:
        figure.savefig(temporary)


class Board:
    """TensorBoard's events, in the run's `tensorboard/`. Those after `step`, from before a kill, are dropped."""

    def __init__(self, folder: Path, step: int) -> None:
        from tensorboardX import SummaryWriter

        self.writer = SummaryWriter(str(folder / "tensorboard"), purge_step=step + 1 if step else None, flush_secs=10)

    def scalars(self, step: int, group: str, values: dict[str, float]) -> None:
        for name, value in values.items():
            self.writer.add_scalar(f"{group}/{name}", value, step)

    def picture(self, step: int, rgb: np.ndarray) -> None:
        self.writer.add_image("validation/samples", to_rgb(rgb), step, dataformats="HWC")

    def close(self) -> None:
        self.writer.close()
