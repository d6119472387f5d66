"""The loop around Keras's training step, for what `fit` cannot do.

That is a schedule that fits a time, resuming at the very step, a pool on the device, and several processes.
"""

import json
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

from common import cpu_has
from common.cli import console
from common.errors import InputError, UsageError
from common.io import images
from common.models import format1, store
from common.models.network import Network
from common.models.runtime import Infer, cores
from common.recipes import Recipe
from common.training import devices, record
from common.training.config import Options
from common.training.dataset import split
from common.training.feed import Batch, Feed, Source, Workers
from common.training.optimizers import optimizer
from common.training.pool import Pool

LOG_ROWS = 100
VALIDATIONS = 12
CHECKPOINT_SECONDS = 60
_PLACEMENT = "out", "workers", "pool", "devices", "coordinator", "processes", "process"  # may change on resuming


@dataclass(frozen=True)
class Job:
    """What a paper hands to the loop."""

    models: store.ModelStore
    recipe: Recipe[Any]
    source: Source
    validate: Callable[[Infer], tuple[dict[str, float], np.ndarray]]  # scores, the first decisive; a sheet
    initialize: Callable[[Network], None] | None = None  # by default, from the weights of --init


def _has_bfloat16() -> bool:
    if any(not device.startswith("cpu") for device in keras.distribution.list_devices()):
        return True
    return keras.backend.backend() == "tensorflow" and cpu_has("_bf16")


@contextmanager
def precision(mixed: bool) -> Iterator[None]:
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy("mixed_bfloat16" if mixed and _has_bfloat16() else "float32")
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)


@contextmanager
def _interruption() -> Iterator[threading.Event]:
    """Turn Ctrl-C and SIGTERM into a flag, so that the step in progress is finished and saved."""
    flag = threading.Event()
    before = {number: signal.signal(number, lambda *_: flag.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield flag
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class _Run:
    board: record.Board

    def __init__(self, job: Job, options: Options) -> None:
        self.job, self.options, self.devices = job, options, devices.connect(options)
        self.writes, self.schedule = options.process == 0, job.recipe.schedule
        if self.schedule.batch % (count := self.devices.shard.processes * self.devices.shard.devices):
            raise UsageError(f"--batch {self.schedule.batch} cannot be shared evenly among {count} devices")
        self.folder = options.folder(job.models.paper)
        self.checkpoint = self.folder / record.CHECKPOINT
        settings = json.loads(json.dumps(asdict(options) | dict.fromkeys(_PLACEMENT), default=str))
        self.state = record.State(settings, job.models.describe(job.recipe.network))
        self.reserve = 0.0  # seconds that the last validation will take

    def done(self) -> float:
        by_steps = self.state.step / self.schedule.steps
        if not self.options.minutes:
            return by_steps
        by_time = self.state.seconds / max(1e-9, 60 * self.options.minutes - self.reserve) if self.state.step else 0.0
        return max(by_time, by_steps if self.options.steps else 0.0)

    def stored(self) -> list[np.ndarray]:
        """Take up the folder's run, if it has one, and return its variables."""
        if not self.checkpoint.exists():
            if (self.folder / "model").exists():
                raise UsageError(f"{self.folder}: holds a model but no checkpoint to resume; choose another --out")
            return []
        state, values = record.load_checkpoint(self.checkpoint)
        stored: dict[str, Any] = {"set": []} | state.settings  # format 1 has no --set
        if changed := [name for name, value in stored.items() if self.state.settings.get(name) != value]:
            raise UsageError(
                f"{self.folder}: holds a run with another {', '.join(changed)}; "
                f"repeat its command, or give a new --out and --init {self.folder / 'model'}"
            )
        self.state = state
        return values

    def feed(self) -> Feed | Pool:
        options = self.options
        count = max(1, cores() - 1) if options.workers is None else options.workers
        workers = Workers(self.job.source, options.seed, self.schedule.batch, count, self.devices.shard)
        if options.pool:
            return Pool(workers, options.pool, self.devices.keep, first=self.state.step)
        return Feed(workers, self.schedule.echo)

    def optimizer(self) -> keras.Optimizer:
        """TensorFlow clips each replica's gradients before it adds them up."""
        clip = self.schedule.clip
        return optimizer(replace(self.schedule, clip=clip and clip / self.network.replicas))

    def build(self, values: list[np.ndarray]) -> None:
        keras.utils.set_random_seed(self.options.seed)
        try:
            self.network = network = self.job.recipe.build()
        except (ValueError, ArithmeticError, LookupError) as error:
            if not self.options.set:
                raise
            raise UsageError(f"--set: no network can be built so ({str(error).strip().splitlines()[0]})") from error
        network.compile(self.optimizer())
        network.optimizer.build(network.trainable_variables)
        self.variables, self.graph = [*network.weights, *network.optimizer.variables], self.job.models.graph(network)
        if values:
            if self.state.network["format"] == 1:
                layout = self.job.models.format1_layout(network)
                values = format1.checkpoint_values(network, layout, values, self.optimizer)
                self.state.network = self.job.models.describe(network.config)
            for variable, value in zip(self.variables, values, strict=True):
                variable.assign(value)
            console.print(f"Resuming {self.folder} at step {self.state.step}")
        elif self.job.initialize:
            self.job.initialize(network)
        elif self.options.init:
            self.job.models.load_weights(network, self.options.init)

    def step(self, batch: Batch) -> dict[str, float]:
        if self.schedule.augment:
            batch = self.job.source.augment(batch, np.random.default_rng([self.options.seed, self.state.step, 1]))
        losses = self.devices.step(self.network, *split(batch, self.network.config.inputs))
        return {name.removesuffix("_loss"): value for name, value in losses.items()}

    def values(self) -> list[np.ndarray]:
        values = [variable.numpy() for variable in self.variables]
        if not all(np.isfinite(value).all() for value in values):
            raise self.diverged()
        return values

    def diverged(self) -> InputError:
        return InputError(
            f"{self.folder}: the loss is not finite at step {self.state.step}; the last good checkpoint and "
            "model are kept. Try a lower --rate"
        )

    def save(self) -> None:
        if self.writes:
            record.save_checkpoint(self.checkpoint, self.state, self.values())

    def improved(self) -> bool:
        """Score the network, and say whether it is the best so far."""
        scores, sheet = self.job.validate(self.graph)
        self.state.log[-1].update({f"val_{name}": value for name, value in scores.items()})
        images.save(self.folder / "samples" / f"{self.state.step:07d}.jpg", sheet)
        self.board.scalars(self.state.step, "validation", scores)
        self.board.picture(self.state.step, sheet)
        score = next(iter(scores.values()))
        if self.state.best is not None and not score > self.state.best:
            return False
        self.state.best = score
        return True

    def validate(self) -> None:
        if not self.writes:
            return
        started = time.monotonic()
        self.save()
        if not self.options.validate or self.improved():
            self.job.models.save(self.folder / "model", self.network)
        record.write_log(self.folder, self.state.log)
        console.print("  ".join(f"{name} {value:.6g}" for name, value in self.state.log[-1].items()))
        self.reserve = time.monotonic() - started

    def steps(self, feed: Feed | Pool, origin: float) -> None:
        state, saved = self.state, time.monotonic()
        recent: list[dict[str, float]] = []
        columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
        with Progress(*columns, console=console, transient=True) as bar, _interruption() as interrupted:
            task = bar.add_task("starting", total=1)
            after = float(self.devices.gather(self.done())[0, 0])
            while (before := after) < 1:
                rate = self.schedule.rate_at(before)
                self.network.optimizer.learning_rate.assign(rate)
                losses = self.step(feed[state.step])
                if not math.isfinite(losses["loss"]):
                    raise self.diverged()
                recent.append(losses)
                state.step, state.seconds = state.step + 1, time.monotonic() - origin
                agreed = self.devices.gather(min(self.done(), 1.0), interrupted.is_set())  # clocks and signals differ
                after, stopping = float(agreed[0, 0]), agreed[:, 1].any()
                bar.update(task, completed=after, description=f"step {state.step}  loss {losses['loss']:.4f}")
                validating = int(after * self.validations) > int(before * self.validations)
                if validating or int(after * LOG_ROWS) > int(before * LOG_ROWS):
                    means = {name: float(np.mean([row[name] for row in recent])) for name in losses}
                    state.log.append({"step": state.step, "seconds": round(state.seconds, 1), "rate": rate, **means})
                    recent.clear()
                    if self.writes:
                        self.board.scalars(state.step, "training", {"rate": rate, **means})
                if validating:
                    self.validate()
                if validating or stopping or time.monotonic() - saved > CHECKPOINT_SECONDS:
                    self.save()
                    saved = time.monotonic()
                if stopping:
                    console.print(f"Stopped at step {state.step}. The same command resumes.")
                    raise KeyboardInterrupt

    @property
    def validations(self) -> int:
        """About one for every two minutes or 500 steps, up to VALIDATIONS."""
        wanted = self.options.minutes / 2 if self.options.minutes else self.schedule.steps / 500
        return min(VALIDATIONS, max(1, int(wanted)))


def train(job: Job, options: Options) -> Path:
    """Run or resume a job, and return the folder of its best model."""
    run = _Run(job, options)
    values = run.stored()
    if len(set(run.devices.gather(run.state.step)[:, 0])) > 1:
        raise UsageError(f"{run.folder}: the processes do not see the same checkpoint; share this folder among them")
    origin = time.monotonic() - run.state.seconds
    with closing(run.feed()) as feed, precision(run.schedule.mixed), ExitStack() as stack:
        with run.devices.scope():
            run.build(values)
        feed[run.state.step]  # bad data is refused before the folder is made
        if run.writes:
            run.board = stack.enter_context(closing(record.Board(run.folder, run.state.step)))
        if options.init and options.validate and not values:  # so that the run never returns worse than its start
            run.state.log.append({"step": 0, "seconds": 0.0})
            run.validate()
        run.steps(feed, origin)
        if run.writes and not record.validated(run.state):  # killed during the last validation
            run.validate()
            run.save()
    return run.folder / "model"
