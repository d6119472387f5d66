"""The loop: steps, schedule, validation, checkpoints and resuming."""

import json
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

from common import cpu_has, images, store
from common.cli import console
from common.errors import InputError, UsageError
from common.layers import Tensor
from common.runtime import cores
from common.training import record, team
from common.training.config import Options, Schedule
from common.training.feed import Batch, Feed, Source, Workers
from common.training.optimizers import optimizer
from common.training.pool import Pool

LOG_ROWS = 100
VALIDATIONS = 12
CHECKPOINT_SECONDS = 60
_PLACEMENT = "out", "workers", "pool", "devices", "coordinator", "processes", "process"  # may change on resuming


class Objective(keras.Model):
    """A network with its losses. The weighted sum of `terms` is minimised; a term of weight 0 is left out."""

    replicas = 1

    def __init__(self, network: keras.Model, weights: dict[str, float]) -> None:
        super().__init__(autocast=False)
        self.network, self.term_weights = network, {name: weight for name, weight in weights.items() if weight}
        self.trackers = [keras.metrics.Mean(name=name) for name in self.term_weights]

    def terms(self, batch: dict[str, Tensor], training: bool) -> dict[str, Tensor]:
        raise NotImplementedError

    def call(self, batch: dict[str, Tensor], training: bool = False) -> dict[str, Tensor]:
        terms = self.terms(batch, training)
        return {name: weight * terms[name] for name, weight in self.term_weights.items()}

    def compute_loss(self, x: Any, y: Any, y_pred: dict[str, Tensor], sample_weight: Any, training: bool) -> Tensor:
        for tracker in self.trackers:
            tracker.update_state(y_pred[tracker.name])
        return sum(y_pred.values()) / self.replicas


@dataclass(frozen=True)
class Job:
    """What a paper hands to the loop."""

    paper: str
    schedule: Schedule
    config: Any  # the network's frozen dataclass
    build: Callable[[], Objective]
    source: Source
    validate: Callable[[keras.Model], tuple[dict[str, float], np.ndarray]]  # scores, the first decisive; a sheet
    initialize: Callable[[keras.Model, Path], None] = store.load_weights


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
    def __init__(self, job: Job, options: Options) -> None:
        self.job, self.options, self.team = job, options, team.assemble(options)
        self.writes = options.process == 0
        given = {name: value for name in ("steps", "batch", "rate") if (value := getattr(options, name))}
        self.schedule = replace(job.schedule, **given)
        if self.schedule.batch % (devices := self.team.shard.processes * self.team.shard.devices):
            raise UsageError(f"--batch {self.schedule.batch} cannot be shared evenly among {devices} devices")
        self.folder = options.folder(job.paper)
        self.checkpoint = self.folder / record.CHECKPOINT
        settings = asdict(options) | dict.fromkeys(_PLACEMENT) | {"network": asdict(job.config)}
        self.state = record.State(json.loads(json.dumps(settings, default=str)))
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
        state.settings["network"] = self.state.settings["network"] | state.settings["network"]  # fields added since
        if changed := [name for name, value in state.settings.items() if self.state.settings.get(name) != value]:
            raise UsageError(
                f"{self.folder}: holds a run with another {', '.join(changed)}; "
                f"repeat its command, or give a new --out and --init {self.folder / 'model'}"
            )
        self.state = state
        return values

    def feed(self) -> Feed | Pool:
        options = self.options
        count = max(1, cores() - 1) if options.workers is None else options.workers
        workers = Workers(self.job.source, options.seed, self.schedule.batch, count, self.team.shard)
        if options.pool:
            return Pool(workers, options.pool, self.team.keep, first=self.state.step)
        return Feed(workers, self.schedule.echo)

    def build(self, batch: Batch, values: list[np.ndarray]) -> None:
        keras.utils.set_random_seed(self.options.seed)
        self.objective = self.job.build()
        self.objective({name: array[:1] for name, array in batch.items()})
        self.objective.replicas, clip = self.team.replicas, self.schedule.clip
        self.objective.compile(optimizer(replace(self.schedule, clip=clip and clip / self.team.replicas)))
        self.objective.optimizer.build(self.objective.trainable_variables)
        self.variables = [*self.objective.weights, *self.objective.optimizer.variables]
        if values:
            for variable, value in zip(self.variables, values, strict=True):
                variable.assign(value)
            console.print(f"Resuming {self.folder} at step {self.state.step}")
        elif init := self.options.init:
            self.job.initialize(self.objective.network, store.resolve(self.job.paper, init))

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
        scores, sheet = self.job.validate(self.objective.network)
        self.state.log[-1].update({f"val_{name}": value for name, value in scores.items()})
        images.save(self.folder / "samples" / f"{self.state.step:07d}.jpg", sheet)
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
            store.save(self.folder / "model", self.job.paper, self.job.config, self.objective.network)
        record.write_log(self.folder, self.state.log)
        console.print("  ".join(f"{name} {value:.6g}" for name, value in self.state.log[-1].items()))
        self.reserve = time.monotonic() - started

    def steps(self, feed: Feed | Pool, origin: float) -> None:
        state, saved = self.state, time.monotonic()
        recent: list[dict[str, float]] = []
        columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
        with Progress(*columns, console=console, transient=True) as bar, _interruption() as interrupted:
            task = bar.add_task("starting", total=1)
            after = float(self.team.gather(self.done())[0, 0])
            while (before := after) < 1:
                rate = self.schedule.rate_at(before)
                self.objective.optimizer.learning_rate.assign(rate)
                losses = self.team.step(self.objective, feed[state.step])
                if not math.isfinite(losses["loss"]):
                    raise self.diverged()
                recent.append(losses)
                state.step, state.seconds = state.step + 1, time.monotonic() - origin
                agreed = self.team.gather(min(self.done(), 1.0), interrupted.is_set())  # clocks and signals differ
                after, stopping = float(agreed[0, 0]), agreed[:, 1].any()
                bar.update(task, completed=after, description=f"step {state.step}  loss {losses['loss']:.4f}")
                validating = int(after * self.validations) > int(before * self.validations)
                if validating or int(after * LOG_ROWS) > int(before * LOG_ROWS):
                    means = {name: float(np.mean([row[name] for row in recent])) for name in losses}
                    state.log.append({"step": state.step, "seconds": round(state.seconds, 1), "rate": rate, **means})
                    recent.clear()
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
    if len(set(run.team.gather(run.state.step)[:, 0])) > 1:
        raise UsageError(f"{run.folder}: the processes do not see the same checkpoint; share this folder among them")
    origin = time.monotonic() - run.state.seconds
    with closing(run.feed()) as feed, precision(run.schedule.mixed):
        with run.team.scope():
            run.build(feed[run.state.step], values)
        if options.init and options.validate and not values:  # so that the run never returns worse than its start
            run.state.log.append({"step": 0, "seconds": 0.0})
            run.validate()
        run.steps(feed, origin)
        if run.writes and not record.validated(run.state):  # killed during the last validation
            run.validate()
            run.save()
    return run.folder / "model"
