"""Batches for a device that is faster than the workers: it keeps the newest, and never waits for more."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count

import numpy as np

from common.training.feed import Batch, Workers


class Pool:
    """Each step takes one of the kept batches at random, so a run depends on timing as well as on its seed."""

    def __init__(self, workers: Workers, size: int, keep: Callable[[Batch], Batch], first: int) -> None:
        self.workers, self.keep = workers, keep
        self.kept: deque[Batch] = deque(maxlen=size)
        self.ready, self.thread = threading.Event(), ThreadPoolExecutor(1)
        self.filling = self.thread.submit(self._fill, first)
        self.filling.add_done_callback(lambda _: self.ready.set())

    def _fill(self, first: int) -> None:
        making: deque[Future[Batch]] = deque()
        for index in count(first):
            making.append(self.workers.make(index))
            if len(making) > 2 * self.workers.count:
                self.kept.append(self.keep(making.popleft().result()))
                self.ready.set()

    def __getitem__(self, step: int) -> Batch:
        self.ready.wait()
        if self.filling.done():
            self.filling.result()  # raises what a worker raised
        return self.kept[int(np.random.default_rng([self.workers.seed, step, 2]).integers(len(self.kept)))]

    def close(self) -> None:
        self.workers.close()
        self.thread.shutdown()
