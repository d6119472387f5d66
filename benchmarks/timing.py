"""Timing a function, and a process."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from typing import Any

Item = tuple[Any, ...]


def milliseconds(function: Callable[..., Any], items: Sequence[Item], rounds: int = 3) -> float:
    """The mean over the items, after one call to warm up; the best of some rounds."""
    function(*items[0])
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        for item in items:
            function(*item)
        times.append(time.perf_counter() - started)
    return 1000 * min(times) / len(items)


def process(*arguments: object, check: bool = True) -> tuple[float, int]:
    """Seconds and peak megabytes of a new Python process. GNU time measures, since a fork would count our memory."""
    with tempfile.NamedTemporaryFile() as report:
        started = time.perf_counter()
        command = ["time", "-f", "%M", "-o", report.name, sys.executable, *map(str, arguments)]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=check)
        return time.perf_counter() - started, int(report.read().split()[-1]) // 1024
