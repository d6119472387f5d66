"""An image in, the image without its text out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import repeat

import cv2
import numpy as np
from numpy.typing import ArrayLike

from common import images, ocr, runtime, store
from common import regions as shapes
from common.errors import InputError
from textremoval import windows

_MARGIN = 0.08  # of a detected line's thickness, for the accents, outlines and shadows that its box cuts


@dataclass(frozen=True, eq=False)
class Erasure:
    image: np.ndarray
    """uint8, upright, with the input's size and channels."""
    strokes: np.ndarray
    """uint8 (H, W): 255 on the strokes that were found, and on any region that was filled whole."""
    regions: tuple[np.ndarray, ...]
    """The (N, 2) outline, x before y, of each region: given, traced from the mask, or detected."""


def _widened(quad: np.ndarray) -> np.ndarray:
    centre, size, angle = cv2.minAreaRect(quad.astype(np.float32))
    margin = 2 * _MARGIN * min(size)
    return cv2.boxPoints((centre, (size[0] + margin, size[1] + margin), angle))


class TextRemover:
    """Erases text. One instance can be shared between threads."""

    def __init__(self, model: store.Folder = None) -> None:
        self._graph = runtime.Graph("textremoval", model)

    def erase(
        self, image: images.Source, mask: images.Source | None = None, regions: Iterable[ArrayLike] | None = None
    ) -> Erasure:
        """Erase the text under a mask and in regions (boxes or polygons). With neither, text is detected."""
        pixels = images.load(image)
        polygons = [] if regions is None else [shapes.polygon(region) for region in regions]
        if mask is None and regions is None:
            polygons = [_widened(quad) for quad in ocr.detect(images.to_rgb(pixels))]
        area = shapes.draw(polygons, pixels.shape, images.name_of(image))
        if mask is not None:
            given = shapes.load_mask(mask, pixels.shape)
            polygons += shapes.outlines(given)
            area |= given
        return Erasure(*self._erase(pixels, area), tuple(polygons))

    def _erase(self, pixels: np.ndarray, area: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if pixels.ndim == 2:
            erased, strokes = self._erase(images.to_rgb(pixels), area)
            return cv2.cvtColor(erased, cv2.COLOR_RGB2GRAY), strokes
        if pixels.shape[2] == 3:
            mapper = partial(runtime.ordered_map, workers=runtime.cores())
            return windows.erase(self._graph, self._graph.config, np.ascontiguousarray(pixels), area, mapper)
        erased, strokes = self._erase(cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB), area)
        alpha = cv2.extractChannel(pixels, 3)
        if alpha.min() < 255:  # text can be drawn in the transparency alone
            alpha, more = self._erase(alpha, area)
            strokes |= more
        return cv2.merge([erased, alpha]), strokes

    def erase_many(
        self,
        images: Iterable[images.Source],
        masks: Iterable[images.Source | None] | None = None,
        regions: Iterable[Iterable[ArrayLike] | None] | None = None,
    ) -> Iterator[Erasure]:
        """`erase` for each image, with its own mask and regions; several at a time, in order."""
        jobs = zip(images, _each(masks), _each(regions), strict=False)
        return runtime.ordered_map(lambda job: self.erase(*job), jobs, runtime.cores())


def _each[T](items: Iterable[T] | None) -> Iterator[T | None]:
    yield from repeat(None) if items is None else items
    raise InputError("erase_many: there are fewer masks or regions than images")
