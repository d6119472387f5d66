"""Running a model folder's graph in ONNX Runtime. Nothing here imports TensorFlow unless the graph must be made."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from common import store
from common.errors import InputError

Infer = Callable[..., dict[str, np.ndarray]]  # a network's `infer`, with arrays in and out


core_limit: int | None = None  # set by a worker that shares its machine with others


def cores() -> int:
    return core_limit or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def ordered_map[T, R](function: Callable[[T], R], items: Iterable[T], workers: int) -> Iterator[R]:
    """`map` on threads. It reads only a few items ahead, so memory stays flat over an endless iterable."""
    with ThreadPoolExecutor(workers) as pool:
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def session(model: Path | bytes, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # it keeps a plan for every input shape that it has seen
    options.add_session_config_entry("session.force_spinning_stop", "1")  # leave the cores to the caller between runs
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def call(loaded: Any, **inputs: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip((output.name for output in loaded.get_outputs()), loaded.run(None, inputs), strict=True))


def _stored_session(path: Path, fingerprint: str, threads: int) -> Any:
    from onnxruntime.capi import onnxruntime_pybind11_state as errors

    try:
        loaded = session(path, threads)
    except (errors.NoSuchFile, errors.InvalidProtobuf, errors.InvalidArgument, errors.InvalidGraph, errors.Fail):
        return None
    return loaded if loaded.get_modelmeta().custom_metadata_map.get("source") == fingerprint else None


class Graph:
    """A network's `infer` method, from its model folder. Safe to share between threads, and to pickle."""

    def __init__(self, paper: str, folder: store.Folder, threads: int = 1) -> None:
        self.folder = path = store.resolve(paper, folder)
        self._arguments, threads = (paper, folder and path.absolute(), threads), min(threads, cores())
        self.config = store.read_config(paper, path)
        self._session = _stored_session(path / store.GRAPH, store.fingerprint(paper, path), threads)
        if self._session is None:
            try:
                from common.convert import write_graph
            except ImportError as error:
                raise InputError(f"{path}: making its {store.GRAPH} needs {error.name}, which is missing") from error
            self._session = session(write_graph(paper, path), threads)

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, self._arguments

    def __call__(self, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        return call(self._session, **inputs)
