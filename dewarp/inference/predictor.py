"""A photo of a page in, the flat page out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from common import arrays, warp
from common.errors import InputError
from common.io import images
from common.models import runtime, store
from dewarp.inference import passes
from dewarp.store import MODELS

MAX_SIDE = 16_000  # the page can be twice as long, and OpenCV samples no more than 32,767 px


@dataclass(frozen=True, eq=False)
class Flattening:
    image: np.ndarray
    """uint8, with the photo's channels."""
    changed: bool
    """False if the page was flat already; `image` then has the photo's own pixels."""
    grid: np.ndarray
    """The backward map at a few nodes, from the page's first pixel to its last."""

    @cached_property
    def backward_map(self) -> np.ndarray:
        """float32 (H, W, 2): the x and y in the photo of each of the page's pixels."""
        return warp.enlarge(self.grid, self.image.shape) if self.changed else warp.identity(*self.image.shape[:2])

    @property
    def _nodes_per_pixel(self) -> np.ndarray:
        return np.asarray((np.array(self.grid.shape[1::-1]) - 1) / np.maximum(np.array(self.image.shape[1::-1]) - 1, 1))

    def to_photo(self, points: ArrayLike) -> np.ndarray:
        """Points (..., 2) on the flat page, such as a box's corners, in the photo."""
        return warp.to_photo(self.grid, np.asarray(points) * self._nodes_per_pixel)

    def to_page(self, points: ArrayLike) -> np.ndarray:
        """Points (..., 2) in the photo, on the flat page."""
        return np.asarray(warp.to_page(self.grid, points) / self._nodes_per_pixel)


class Dewarper:
    """Flattens pages. One instance can be shared between threads."""

    def __init__(self, model: store.Folder = None) -> None:
        self._graph = runtime.Graph(MODELS, model, 2)

    def flatten(self, image: images.Source) -> Flattening:
        pixels = images.load(image)
        height, width = pixels.shape[:2]
        if max(height, width) > MAX_SIDE:
            raise InputError(f"{images.name_of(image)}: {width}×{height} is over the limit of {MAX_SIDE} px a side")
        found = passes.find_map(arrays, self._graph, self._graph.config, np.ascontiguousarray(images.to_rgb(pixels)))
        if not found.changed:
            return Flattening(pixels.copy(), False, warp.identity(2, 2, (width - 1, height - 1)))
        return Flattening(arrays.remap(np.ascontiguousarray(pixels), found.grid, found.extent), True, found.grid)

    def flatten_many(self, images: Iterable[images.Source]) -> Iterator[Flattening]:
        """`flatten` for each photo; several at a time, in order."""
        return runtime.ordered_map(self.flatten, images, runtime.cores())
