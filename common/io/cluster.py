"""A batch's function on Ray Data."""

import logging
import os
import pickle
import secrets
import site
import socket
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from common.errors import InputError
from common.models import runtime

_BLOCK = 16  # the most files that a worker takes at a time


class _Worker:
    """Unpickling the function loads its models, once."""

    def __init__(self, function: bytes, folder: str) -> None:
        runtime.core_limit = 1
        os.chdir(folder)
        self.function = pickle.loads(function)

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        return {"result": pickle.dumps(self.function(pickle.loads(row["item"])))}


@contextmanager
def _private_cluster() -> Iterator[None]:
    """The environment for a cluster that listens on loopback alone, asks for a token, and calls no one."""
    with tempfile.TemporaryDirectory() as home:
        # Without this file, Ray asks the cloud providers' metadata addresses where it is, even with reporting off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        settings = {
            "HOME": home,
            "PYTHONUSERBASE": site.getuserbase(),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name, this keeps Linux on loopback too
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_worker_niceness": "0",  # else any other busy program starves the workers
        }
        with patch.dict(os.environ, settings):
            yield


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    local = address == "local"
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
    with _private_cluster() if local else nullcontext():
        try:
            import ray.data
        except ImportError as error:
            raise InputError("--ray needs Ray: pip install '.[ray]'") from error
        options = {"num_cpus": runtime.cores(), "include_dashboard": False} if local else {}
        try:
            if (place := urlsplit(address if "//" in address else f"//{address}")).port:  # Ray would try for minutes
                socket.create_connection((place.hostname, place.port), 10).close()
            with redirect_stdout(sys.stderr):
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
        except (OSError, ValueError, ray.exceptions.AuthenticationError) as error:
            raise InputError(f"--ray {address}: cannot join this cluster ({error})") from error
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        try:
            yield ray
        except ray.exceptions.RayError as error:
            raise InputError(f"--ray {address}: a worker failed ({str(error).strip().splitlines()[-1]})") from error
        finally:
            ray.shutdown()


def ordered_map[T, R](function: Callable[[T], R], items: Sequence[T], address: str = "local") -> Iterator[R]:
    """`map` on a worker for each core of a cluster. Ray starts a dead worker anew, and repeats its block."""
    with _connected(address) as ray:
        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order, context.enable_progress_bars = True, False
        workers = max(1, min(len(items), int(ray.cluster_resources().get("CPU", 1))))
        blocks = min(len(items), max(4 * workers, len(items) // _BLOCK))
        rows = ray.data.from_items([{"item": pickle.dumps(item)} for item in items], override_num_blocks=blocks).map(
            _Worker,
            fn_constructor_args=(ray.cloudpickle.dumps(function), os.getcwd()),
            compute=ray.data.ActorPoolStrategy(min_size=1, max_size=workers, initial_size=workers),
            num_cpus=1,
        )
        for block in rows.iter_batches(batch_size=None, batch_format="pyarrow"):
            yield from map(pickle.loads, block["result"].to_pylist())
