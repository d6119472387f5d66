"""`build_model`, `load_model` and `dataset`, which each paper's package offers to Keras users. Imports no Keras."""

import importlib
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from common.errors import InputError
from common.models import store
from common.recipes import Recipe, choose, override

if TYPE_CHECKING:
    import keras

    from common.models.network import Network

Folder = str | os.PathLike[str]


@dataclass(frozen=True)
class KerasApi:
    recipes: Mapping[str, Recipe[Any]]
    models: store.ModelStore
    data_module: str  # its `source` gives the paper's batches, from a recipe and the options of the train command

    def __post_init__(self) -> None:
        if "keras" in sys.modules:  # it costs nothing then, and `keras.saving.load_model` needs it
            self.register()

    def build_model(self, recipe: str = "paper", *overrides: str) -> "Network":
        """A recipe's network, with new weights. An override is such as "network.steps=3"."""
        return override(choose(self.recipes, recipe), overrides).build()

    def load_model(self, folder: store.Folder = None) -> "Network":
        """The network of a model folder, a run's folder or a .keras file. Default: the shipped model."""
        if folder is None or Path(folder).suffix != ".keras":
            return self.models.load(folder)
        import keras

        self.register()
        return keras.saving.load_model(folder)  # type: ignore[no-any-return]

    def save_model(self, network: "Network", folder: Folder) -> None:
        """Write a model folder, which the commands' --model and the predictor take."""
        if type(getattr(network, "config", None)) not in self.models.designs:
            raise InputError(f"{folder}: only a network of {self.models.paper}'s build_model or load_model fits in it")
        self.models.save(Path(folder), network)

    def register(self) -> None:
        """Make the paper's layers known to `keras.saving.load_model`."""
        for design in self.models.designs:
            design.network_class()

    def dataset(
        self,
        recipe: str = "paper",
        *overrides: str,
        batches: int = 100,
        batch_size: int | None = None,
        seed: int = 0,
        repeat: bool = False,
        data: Folder | None = None,
        synthetic: float = 0.0,
        fonts: Folder | None = None,
        photos: Folder | None = None,
        words: Folder | None = None,
    ) -> "keras.utils.PyDataset":
        """Batches of (inputs, targets) for the recipe's network: new ones each epoch, or with `repeat` the same.

        The other arguments are those of the train command.
        """
        from common.training.config import Options
        from common.training.dataset import Batches

        chosen = override(choose(self.recipes, recipe), overrides)
        given = {"data": data, "fonts": fonts, "photos": photos, "words": words}
        paths: dict[str, Any] = {name: Path(path) for name, path in given.items() if path}
        size = batch_size or chosen.schedule.batch
        options = Options(recipe, synthetic=synthetic, steps=batches, batch=size, seed=seed, **paths)
        source = importlib.import_module(self.data_module).source(chosen, options)
        return Batches(source, chosen.network.inputs, batches, size, seed, repeat)
