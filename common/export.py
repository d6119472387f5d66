"""The `export` command of every paper."""

from collections.abc import Callable
from pathlib import Path

from common import store


def command(paper: str) -> Callable[..., None]:
    def export(out: Path, model: Path | None = None) -> None:
        """Write a SavedModel for TF Serving to OUT/<version>, one version above the highest there.

        Args:
            out: The folder that the server watches.
            model: A model folder. Default: the shipped model.
        """
        store.fingerprint(paper, store.resolve(paper, model))  # a wrong folder is refused before TensorFlow loads
        from common import serving

        print(serving.export(paper, model, out))

    return export
