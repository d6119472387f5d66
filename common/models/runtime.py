"""Running a model folder's graph in ONNX Runtime. Nothing here imports TensorFlow unless the graph must be made."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from common.errors import InputError
from common.models import store

Infer = Callable[..., dict[str, np.ndarray]]  # an `InferenceGraph`, with arrays in and out
# Inputs come in many shapes, and by default cuDNN would time all its algorithms for each.
_PROVIDERS = {"CUDAExecutionProvider": {"cudnn_conv_algo_search": "HEURISTIC"}, "CPUExecutionProvider": {}}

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


def session(model: Path | bytes, threads: int, weights: bytes | None = None) -> Any:
    """`weights` is the content of the file that a model folder's graph takes its initialisers from."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # it keeps a plan for every input shape that it has seen
    options.add_session_config_entry("session.force_spinning_stop", "1")  # leave the cores to the caller between runs
    if weights:
        buffer = np.frombuffer(weights, np.uint8)
        options.add_external_initializers_from_files_in_memory([store.WEIGHTS], [buffer], [len(weights)])
    available = onnxruntime.get_available_providers()
    providers = [provider for provider in _PROVIDERS.items() if provider[0] in available]
    return onnxruntime.InferenceSession(model, options, providers=providers)


def call(loaded: Any, **inputs: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip((output.name for output in loaded.get_outputs()), loaded.run(None, inputs), strict=True))


def _stored_graph(path: Path, fingerprint: str) -> bytes | None:
    """The graph, if it was made from these weights. Its metadata come last, so a file that was cut short has none."""
    graph = path.read_bytes() if path.is_file() else b""
    return graph if graph.endswith(fingerprint.encode()) else None


class Graph:
    """A model folder's `InferenceGraph`, in ONNX Runtime. Safe to share between threads, and to pickle."""

    def __init__(self, models: store.ModelStore, folder: store.Folder, threads: int = 1) -> None:
        self.folder = path = models.resolve(folder)
        self._arguments = models, folder and path.absolute(), threads
        self.config = models.read_config(path)
        weights, fingerprint = models.read_weights(path)
        graph = _stored_graph(path / store.GRAPH, fingerprint)
        if graph is None:
            try:
                from common.models.convert import write_graph
            except ImportError as error:
                raise InputError(f"{path}: making its {store.GRAPH} needs {error.name}, which is missing") from error
            graph = write_graph(models, path)
        self._session = session(graph, min(threads, cores()), weights)

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, self._arguments

    def __call__(self, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        return call(self._session, **inputs)
