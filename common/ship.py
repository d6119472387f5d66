"""Make a trained model the one in the package: `python -m common.ship PAPER RUN`."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import tyro

from common import store
from common.cli import run
from common.convert import write_graph
from common.files import replacing


def ship(paper: tyro.conf.Positional[str], model: tyro.conf.Positional[Path], name: str = "") -> None:
    """Copy the model, with its large weights at half precision, and make its graph.

    Args:
        paper: The package that gets it.
        model: A run's folder, or a model folder.
        name: Ship it beside the default model, as shipped/NAME.
    """
    source, target = store.resolve(paper, model), store.resolve(paper, None) / name
    store.fingerprint(paper, source)
    with (
        replacing(target / store.WEIGHTS) as temporary,
        h5py.File(source / store.WEIGHTS) as old,
        h5py.File(temporary, "w") as new,
    ):

        def copy(key: str, item: h5py.Group | h5py.Dataset) -> None:
            if isinstance(item, h5py.Group):
                new.create_group(key).attrs.update(item.attrs)
            else:
                new[key] = item[()].astype(np.float16) if item.size > 1000 else item[()]

        old.visititems(copy)
    shutil.copyfile(source / store.CONFIG, target / store.CONFIG)
    write_graph(paper, target)


if __name__ == "__main__":
    run(ship)
