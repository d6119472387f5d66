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
        """A cheap variation that leaves `batch` as it is."""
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


class Feed:
    def __init__(self, source: Source, seed: int, size: int, echo: int, workers: int, shard: Shard = WHOLE) -> None:
        self.source, self.seed, self.size, self.echo, self.shard = source, seed, size, echo, shard
        self.ahead = (2 * workers + 2) * echo
        self.made: dict[int, Future[Batch]] = {}
        context = multiprocessing.get_context("spawn")
        self.pool = ProcessPoolExecutor(workers, context, _start, (source,)) if workers else None

    def _index(self, step: int) -> int:
        return step // self.echo + step % self.echo * _ECHO_GAP

    def __getitem__(self, step: int) -> Batch:
        for index in map(self._index, range(step, step + (self.ahead if self.pool else 1))):
            if index in self.made:
                continue
            if self.pool:
                self.made[index] = self.pool.submit(_make, self.seed, index, self.size, self.shard)
            else:
                self.made[index] = Future()
                self.made[index].set_result(self.source.batch(self.seed, index, self.size, self.shard))
        self.made.pop(step // self.echo - 1, None)
        batch = self.made[self._index(step)].result()
        return self.source.augment(batch, np.random.default_rng([self.seed, step, 1]))

    def close(self) -> None:
        if self.pool:
            self.pool.shutdown(cancel_futures=True)
