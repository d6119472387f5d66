"""Other people's models, from huggingface.co or from a folder."""

from pathlib import Path

import numpy as np

from common.errors import InputError


def file(model: str, name: str, extra: str) -> Path:
    """One of the model's files. `extra` names the package's extra that installs what this needs."""
    try:
        from huggingface_hub import hf_hub_download
    except ImportError as error:
        raise InputError(f"{model}: loading it needs the '{extra}' extra: pip install '.[{extra}]'") from error
    try:
        return Path(model, name) if Path(model).is_dir() else Path(hf_hub_download(model, name))
    except (OSError, ValueError) as error:
        raise InputError(f"{model}: no {name} could be read ({str(error).splitlines()[0]})") from error


def weights(model: str, extra: str) -> dict[str, np.ndarray]:
    path = file(model, "model.safetensors", extra)
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    try:
        return dict(load_file(path))
    except (OSError, SafetensorError) as error:
        raise InputError(f"{model}: no model.safetensors could be read ({str(error).splitlines()[0]})") from error
