"""An image in, the image without its text out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from common.errors import InputError
from common.io import images
from common.io import regions as shapes
from common.models import runtime, store
from common.ocr import lines, paddle
from common.ocr.layout import Layout
from common.ocr.matching import Terms
from textremoval.inference import windows
from textremoval.inference.finding import find_lines
from textremoval.store import MODELS

Erased = tuple[np.ndarray, np.ndarray]  # the picture and its strokes
_REVIEW_COLOUR = (230, 20, 20)


@dataclass(frozen=True, eq=False)
class Erasure:
    image: np.ndarray
    """uint8, upright, with the input's size and channels. From a dry run: the RGB input, with the mask drawn on it."""
    strokes: np.ndarray
    """uint8 (H, W): 255 on the strokes that were found."""
    regions: tuple[np.ndarray, ...]
    """The (N, 2) outline, x before y, of each region: given, traced from the mask, or detected."""
    mask: np.ndarray
    """uint8 (H, W): 255 in those regions, but not where they are kept. `erase` takes it back as its `mask`."""


def _touches(polygon: np.ndarray, mask: np.ndarray) -> bool:
    start, stop = np.clip(shapes.bounds(shapes.corners(polygon)).reshape(2, 2)[:, ::-1], 0, mask.shape)
    return bool((start < stop).all() and windows.target_mask(shapes.corners(polygon), mask, start, stop).any())


def _reviewed(rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
    tinted = cv2.addWeighted(rgb, 0.7, np.full_like(rgb, _REVIEW_COLOUR), 0.3, 0)
    edges = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    return np.asarray(
        cv2.polylines(cv2.copyTo(tinted, mask, rgb.copy()), edges, True, _REVIEW_COLOUR, max(1, min(mask.shape) // 400))
    )


def _by_channels(erase: Callable[[np.ndarray], Erased], pixels: np.ndarray) -> Erased:
    """Grey and RGBA pictures, through a function of RGB ones."""
    if pixels.ndim == 2:
        erased, strokes = erase(images.to_rgb(pixels))
        return cv2.cvtColor(erased, cv2.COLOR_RGB2GRAY), strokes
    if pixels.shape[2] == 3:
        return erase(np.ascontiguousarray(pixels))
    erased, strokes = erase(cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB))
    alpha = cv2.extractChannel(pixels, 3)
    if alpha.min() < 255:  # text can be drawn in the transparency alone
        alpha, more = _by_channels(erase, alpha)
        strokes |= more
    return cv2.merge([erased, alpha]), strokes


class TextRemover:
    """Erases text. One instance can be shared between threads."""

    def __init__(self, model: store.Folder = None) -> None:
        self._graph = runtime.Graph(MODELS, model)

    def erase(
        self,
        image: images.Source,
        mask: images.Source | None = None,
        regions: Iterable[ArrayLike] | None = None,
        *,
        keep: shapes.Area | None = None,
        words: Iterable[str] | None = None,
        patterns: Iterable[str] | None = None,
        dry_run: bool = False,
    ) -> Erasure:
        """Erase the text under a mask and in regions (boxes or polygons). With neither, text is detected.

        Args:
            keep: A mask, a box or a polygon, or a list of them, in which no pixel changes.
            words: Erase only these words or names, in any letter case.
            patterns: Erase only what these regular expressions match; with `words`, both.
            dry_run: Erase nothing, and draw what would go.
        """
        pixels, name = images.load(image), images.name_of(image)
        kept = None if keep is None else shapes.mask_of(keep, pixels.shape, name)
        polygons = [] if regions is None else [shapes.polygon(region) for region in regions]
        area = shapes.draw(polygons, pixels.shape, name)
        if mask is not None:
            given = shapes.load_mask(mask, pixels.shape)
            polygons += shapes.outlines(given)
            area |= given
        marked, matching = mask is not None or regions is not None, words is not None or patterns is not None
        if matching or not marked:
            terms = Terms(patterns or (), words or ()) if matching else None
            polygons = self._find(images.to_rgb(pixels), terms)
            found = shapes.draw(polygons, pixels.shape)
            area = found & area if marked else found
        if kept is not None:
            area &= ~kept
        polygons = [polygon for polygon in polygons if _touches(polygon, area)]
        if dry_run:
            return Erasure(_reviewed(images.to_rgb(pixels), area), np.zeros_like(area), tuple(polygons), area)
        detected = not (marked or matching or keep is not None)
        erased, strokes = _by_channels(partial(self._erase, area, polygons, detected), pixels)
        if kept is not None:  # erasing reaches a little beyond a region
            erased, strokes = cv2.copyTo(pixels, kept, erased), strokes & ~kept
        return Erasure(erased, strokes, tuple(polygons), area)

    def _find(self, rgb: np.ndarray, terms: Terms | None) -> list[np.ndarray]:
        """The outline of each line of text, or of each match in them."""
        found = find_lines(self._graph, rgb)
        if terms is None:
            return [line.outline for line in found]
        layout = Layout(lines.read(rgb, [line.quad() for line in found], paddle.spell))
        return [layout.box(span) for span in dict.fromkeys(layout.search(terms.find))]

    def _erase(self, area: np.ndarray, regions: list[np.ndarray], detected: bool, rgb: np.ndarray) -> Erased:
        mapper = partial(runtime.ordered_map, workers=runtime.cores())
        return windows.erase(self._graph, self._graph.config, rgb, area, regions, mapper, detected)

    def erase_many(
        self,
        images: Iterable[images.Source],
        masks: Iterable[images.Source | None] | None = None,
        regions: Iterable[Iterable[ArrayLike] | None] | None = None,
        **options: Any,
    ) -> Iterator[Erasure]:
        """`erase` for each image, with its own mask and regions and the same `options`; several at a time, in order."""
        options = {name: list(value) if isinstance(value, Iterator) else value for name, value in options.items()}
        jobs = zip(images, _each(masks), _each(regions), strict=False)
        return runtime.ordered_map(lambda job: self.erase(*job, **options), jobs, runtime.cores())


def _each[T](items: Iterable[T] | None) -> Iterator[T | None]:
    yield from repeat(None) if items is None else items
    raise InputError("erase_many: there are fewer masks or regions than images")
