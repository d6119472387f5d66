"""Make a trained model the one in the package: `python -m common.ship PAPER RUN`."""

import importlib
import shutil
import tempfile
from pathlib import Path

import h5py
import numpy as np
import tyro

from common.cli import run
from common.io.files import replacing
from common.models import store
from common.models.convert import write_graph


def ship(paper: tyro.conf.Positional[str], model: tyro.conf.Positional[Path], name: str = "") -> None:
    """Copy the model, with its large weights at half precision, and make its graph.

    Args:
        paper: The package that gets it.
        model: A run's folder, or a model folder.
        name: Ship it beside the default model, as shipped/NAME.
    """
    models: store.ModelStore = importlib.import_module(f"{paper}.store").MODELS
    network, target = models.load(model), models.shipped / name
    with tempfile.TemporaryDirectory() as folder:
        models.save(Path(folder), network)
        _copy_halved(Path(folder), target)
    write_graph(models, target)


def _copy_halved(source: Path, target: Path) -> None:
    with (
        replacing(target / store.WEIGHTS) as temporary,
        h5py.File(source / store.WEIGHTS) as old,
        h5py.File(temporary, "w", libver="v110") as new,
    ):

        def copy(key: str, item: h5py.Group | h5py.Dataset) -> None:
            if isinstance(item, h5py.Group):
                new.create_group(key).attrs.update(item.attrs)
            else:
                new[key] = item[()].astype(np.float16) if item.size > 1000 else item[()]

        old.visititems(copy)
    shutil.copyfile(source / store.CONFIG, target / store.CONFIG)


if __name__ == "__main__":
    run(ship)
