"""Model folders: config.json, the Keras weights, and the ONNX graph derived from them."""

import hashlib
import json
import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from common.errors import InputError
from common.io.files import replacing
from common.recipes import Architecture

if TYPE_CHECKING:
    from common.models.graph import InferenceGraph
    from common.models.network import Network

FORMAT = 2
CONFIG, WEIGHTS, GRAPH = "config.json", "model.weights.h5", "model.onnx"
Folder = str | os.PathLike[str] | None


@dataclass(frozen=True)
class ModelStore:
    """Reads and writes one paper's model folders."""

    paper: str
    shipped: Path
    designs: tuple[type[Architecture], ...]
    graph: Callable[["Network"], "InferenceGraph"]
    graph_version: int  # raised when that graph changes, so that stored ones are made anew
    format1_config: Callable[[dict[str, Any]], Architecture]
    format1_layout: Callable[["Network"], dict[str, Any]]  # see common/models/format1.py

    def resolve(self, folder: Folder) -> Path:
        """A shipped model for None, 'shipped' or 'shipped/NAME', a run's best model for its folder, else the folder."""
        path = Path("shipped" if folder is None else folder)
        if folder is None or (path.parts[:1] == ("shipped",) and not path.exists()):
            return self.shipped.joinpath(*path.parts[1:])
        return path / "model" if (path / "model" / CONFIG).exists() else path

    def origin(self, folder: Folder) -> str:
        """For a table's title: which model it is, and where its training budget is stated."""
        if not (path := self.resolve(folder)).is_relative_to(self.shipped):
            return str(path)
        return f"{Path('shipped', path.relative_to(self.shipped))}; budget in {self.paper}/weights/CARD.md"

    def describe(self, config: Architecture) -> dict[str, Any]:
        return {"format": FORMAT, "paper": self.paper, "design": config.design, "network": asdict(config)}

    def parse(self, stored: Mapping[str, Any]) -> Any:
        """The architecture that `describe` gave, in this release or an earlier one."""
        if stored["format"] == 1:
            return self.format1_config(dict(stored["network"]))
        return {design.design: design for design in self.designs}[stored["design"]].from_json(stored["network"])

    def read_config(self, folder: Folder) -> Any:
        path = self.resolve(folder) / CONFIG
        if not path.is_file():
            raise InputError(f"{path.parent}: not a model folder (no {CONFIG})")
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] > FORMAT:
                raise InputError(f"{path}: format {stored['format']} is from a newer inkwright; upgrade to use it")
            if stored["paper"] != self.paper:
                raise InputError(f"{path.parent}: holds a {stored['paper']} model, not a {self.paper} model")
            return self.parse(stored)
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path}: damaged ({type(error).__name__}: {error})") from error

    def read_weights(self, folder: Path) -> tuple[bytes, str]:
        """The weights file, and a fingerprint of it and the config, so that a graph made from others is never used."""
        self.read_config(folder)
        if not (folder / WEIGHTS).is_file():
            raise InputError(f"{folder}: {WEIGHTS} is missing")
        config = json.dumps(json.loads((folder / CONFIG).read_bytes()), sort_keys=True)
        weights = (folder / WEIGHTS).read_bytes()
        return weights, hashlib.sha256(f"{self.graph_version}{config}".encode() + weights).hexdigest()

    def save(self, folder: Path, network: "Network") -> None:
        with replacing(folder / WEIGHTS) as temporary:
            # HDF5 crashes on a full disk, so a plain write first finds out whether there is room.
            temporary.write_bytes(bytes(4 * network.count_params() + 10_000 * (len(network.weights) + 10)))
            network.without_training_state().save_weights(temporary)
        with replacing(folder / CONFIG) as temporary:
            temporary.write_text(json.dumps(self.describe(network.config), indent=2) + "\n")

    def load_weights(self, network: "Network", folder: Folder) -> None:
        """Only numbers are read from the weights file."""
        from common.models import format1

        path = self.resolve(folder)
        is_format1 = json.loads((path / CONFIG).read_bytes())["format"] == 1
        layers = format1.skeleton(self.format1_layout(network)) if is_format1 else network.without_training_state()
        try:
            layers.load_weights(path / WEIGHTS)
        except OSError as error:
            raise InputError(f"{path / WEIGHTS}: missing or damaged") from error
        except ValueError as error:
            raise InputError(f"{path / WEIGHTS}: these weights are for a network of another shape") from error

    def load(self, folder: Folder = None) -> "Network":
        network: Network = self.read_config(folder).build()
        self.load_weights(network, folder)
        return network
