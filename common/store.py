"""Model folders: config.json, the Keras weights, and the ONNX graph derived from them."""

import hashlib
import importlib
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from common.errors import InputError
from common.files import replacing

if TYPE_CHECKING:
    import keras

FORMAT = 1
CONFIG, WEIGHTS, GRAPH = "config.json", "model.weights.h5", "model.onnx"
Folder = str | os.PathLike[str] | None


def resolve(paper: str, folder: Folder) -> Path:
    """A shipped model for None, 'shipped' or 'shipped/NAME', a run's best model for its folder, else the folder."""
    path = Path("shipped" if folder is None else folder)
    if folder is None or (path.parts[:1] == ("shipped",) and not path.exists()):
        return Path(__file__).parent.parent.joinpath(paper, "weights", *path.parts[1:])
    return path / "model" if (path / "model" / CONFIG).exists() else path


def origin(paper: str, folder: Folder) -> str:
    """For a table's title: which model it is, and where its training budget is stated."""
    path, shipped = resolve(paper, folder), resolve(paper, None)
    if not path.is_relative_to(shipped):
        return str(path)
    return f"{Path('shipped', path.relative_to(shipped))}; budget in {paper}/weights/CARD.md"


def configured(kind: type, fields: dict[str, Any]) -> Any:
    """A frozen dataclass from its JSON."""
    return kind(**{name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()})


def read_config(paper: str, folder: Path) -> Any:
    """The `NetworkConfig` of the paper's package, as the folder states it."""
    path = folder / CONFIG
    if not path.is_file():
        raise InputError(f"{folder}: not a model folder (no {CONFIG})")
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT:
            raise InputError(f"{path}: format {stored['format']} is from a newer inkwright; upgrade to use it")
        if stored["paper"] != paper:
            raise InputError(f"{folder}: holds a {stored['paper']} model, not a {paper} model")
        return configured(importlib.import_module(f"{paper}.config").NetworkConfig, stored["network"])
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: damaged ({type(error).__name__}: {error})") from error


def fingerprint(paper: str, folder: Path) -> str:
    """Identifies the config and weights, so that a graph made from others is never used."""
    read_config(paper, folder)
    if not (folder / WEIGHTS).is_file():
        raise InputError(f"{folder}: {WEIGHTS} is missing")
    config = json.dumps(json.loads((folder / CONFIG).read_bytes()), sort_keys=True)
    version = importlib.import_module(f"{paper}.config").GRAPH_VERSION
    return hashlib.sha256(f"{version}{config}".encode() + (folder / WEIGHTS).read_bytes()).hexdigest()


def save(folder: Path, paper: str, config: Any, network: "keras.Model") -> None:
    with replacing(folder / WEIGHTS) as temporary:
        # HDF5 crashes on a full disk, so a plain write first finds out whether there is room.
        temporary.write_bytes(bytes(4 * network.count_params() + 10_000 * (len(network.weights) + 10)))
        network.save_weights(temporary)
    with replacing(folder / CONFIG) as temporary:
        temporary.write_text(json.dumps({"format": FORMAT, "paper": paper, "network": asdict(config)}, indent=2) + "\n")


def load_weights(network: "keras.Model", folder: Path) -> None:
    try:
        network.load_weights(folder / WEIGHTS)
    except OSError as error:
        raise InputError(f"{folder / WEIGHTS}: missing or damaged") from error
    except ValueError as error:
        raise InputError(f"{folder / WEIGHTS}: these weights are for a network of another shape") from error


def load_network(paper: str, folder: Path) -> "keras.Model":
    """Build the paper's `Network` from our own JSON. Only numbers are read from the weights file."""
    config = read_config(paper, folder)
    network = importlib.import_module(f"{paper}.model").Network(config)
    load_weights(network, folder)
    return network
