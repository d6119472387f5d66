"""Batches for a step, prepared ahead in other processes. A step's batch depends on the seed and the step alone."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import Future, ProcessPoolExecutor
from functools import lru_cache
from typing import NamedTuple, Protocol

import cv2
import numpy as np

Batch = dict[str, np.ndarray]
_ECHO_GAP = 64  # fresh batches between two uses of the same one


class Shard(NamedTuple):
    """One process's part of every batch."""

    process: int = 0
    processes: int = 1
    devices: int = 1  # in each process

    def rows(self, size: int) -> range:
        """Its rows of a batch, whose size is rounded up until every device gets as many."""
        each = -(-size // (self.processes * self.devices)) * self.devices
        return range(self.process * each, (self.process + 1) * each)


WHOLE = Shard()


class Source(Protocol):
    """Makes batches. It is pickled, so it lives in a module that does not import Keras."""

    def batch(self, seed: int, index: int, size: int, shard: Shard = WHOLE) -> Batch: ...

    def augment(self, batch: Batch, rng: np.random.Generator) -> Batch:
        """A cheap variation that leaves `batch` as it is. In a pool on JAX, its arrays are on the device."""
        ...


@lru_cache(maxsize=8)
def _order(seed: int, epoch: int, count: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch, count]).permutation(count)


def shuffled(seed: int, position: int, count: int) -> int:
    """Which of `count` samples stands at `position`, when each epoch has its own order."""
    return int(_order(seed, position // count, count)[position % count])


def share_of(position: int, share: float) -> int | None:
    """Deal out positions: a `share` of them, evenly spread, get 0, 1, 2, ... and the others None."""
    return int(position * share) if int((position + 1) * share) > int(position * share) else None


_source: Source


def _start(source: Source) -> None:
    global _source
    _source = source
    cv2.setNumThreads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_leave_with_parent, daemon=True).start()


def _leave_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _make(seed: int, index: int, size: int, shard: Shard) -> Batch:
    return _source.batch(seed, index, size, shard)


class Workers:
    """The processes that make a run's batches. With none, the caller makes them."""

    def __init__(self, source: Source, seed: int, size: int, count: int, shard: Shard = WHOLE) -> None:
        self.source, self.seed, self.size, self.count, self.shard = source, seed, size, count, shard
        context = multiprocessing.get_context("spawn")
        self.processes = ProcessPoolExecutor(count, context, _start, (source,)) if count else None

    def make(self, index: int) -> Future[Batch]:
        if self.processes:
            return self.processes.submit(_make, self.seed, index, self.size, self.shard)
        made: Future[Batch] = Future()
        made.set_result(self.source.batch(self.seed, index, self.size, self.shard))
        return made

    def close(self) -> None:
        if self.processes:
            self.processes.shutdown(cancel_futures=True)


class Feed:
    """Each step's batch, in a fixed order. With an `echo` above 1, each comes back that many times."""

    def __init__(self, workers: Workers, echo: int) -> None:
        self.workers, self.echo = workers, echo
        self.ahead = (2 * workers.count + 2) * echo if workers.count else 1
        self.made: dict[int, Future[Batch]] = {}

    def _index(self, step: int) -> int:
        return step // self.echo + step % self.echo * _ECHO_GAP

    def __getitem__(self, step: int) -> Batch:
        for index in map(self._index, range(step, step + self.ahead)):
            if index not in self.made:
                self.made[index] = self.workers.make(index)
        self.made.pop(step // self.echo - 1, None)
        return self.made[self._index(step)].result()

    def close(self) -> None:
        self.workers.close()
