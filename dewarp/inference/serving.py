"""The SavedModel's graph: a photo in, the page and its map out."""

from pathlib import Path
from typing import Any

from common import tensors
from common.layers import Tensor
from common.models import serving
from dewarp.inference.passes import find_map


def endpoint(graph: Any, folder: Path) -> serving.Endpoint:
    infer = graph.frozen()

    def flatten(image: Tensor) -> dict[str, Tensor]:
        changed, grid, extent = find_map(tensors, infer, graph.config, image)
        return {"image": tensors.remap(image, grid, extent) if changed else image, "grid": grid, "changed": changed}

    return serving.Endpoint(flatten, signatures={"options": ["format"]})
