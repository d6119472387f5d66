"""Finding a photo's map: one pass over the whole photo, then passes that correct the page as flattened so far.

`xp` is `common.arrays` for the predictor, and `common.tensors` for the SavedModel.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from common import arrays, warp
from common.io import images
from dewarp.compact.config import PATCH
from dewarp.config import ForCenNetConfig

Array = Any
Infer = Callable[..., dict[str, Array]]
PRINT_AREA = 800 * 1050  # pixels of a page when its lines are straightened, and it is found which way is up
_PRINT_SIDE = 750  # px; the photo is halved for that while its shorter side stays as long
_BLANK = np.zeros((1, PATCH, PATCH, 1), np.uint8)


class PageMap(NamedTuple):
    changed: Array  # False if the page is flat already
    grid: Array  # the backward map, in the photo's pixels
    extent: Array  # rows and columns of the flat page


def _in_pixels(xp: Any, grid: Array, picture: Array) -> Array:
    return grid[0] * xp.f32(xp.size(picture)[::-1]) - 0.5


def _halve(xp: Any, picture: Array, least: int) -> Array:
    """Halve while the shorter side stays at `least` px or more."""
    factors = 2 ** xp.arange(8)
    factor = xp.amax(xp.where(factors * least <= xp.amin(xp.size(picture)), factors, 1))
    return xp.resize(picture, xp.size(picture) // factor)


def find_map(xp: Any, infer: Infer, config: ForCenNetConfig, rgb: Array) -> PageMap:
    detailed, side = _halve(xp, rgb, _PRINT_SIDE), config.size
    small, size = _halve(xp, detailed, 3 * side // 2), xp.f32(xp.size(rgb)[::-1])
    unit = warp.identity(config.nodes, config.nodes, (1, 1))

    def run(picture: Array, page: Array, previous: Array, again: int) -> dict[str, Array]:
        view = xp.reshape(xp.resize(picture, (side, side)), (1, side, side, 3))
        return infer(view=view, page=page, previous=previous, again=np.full(1, again, np.float32), size=size)

    output = run(small, _BLANK, unit[None], 0)
    changed, grid, extent = ~output["flat"][0], (size - 1) * unit, xp.size(rgb)
    if changed:
        for number in range(2, config.passes + 1):
            page = _BLANK
            if config.checks and number == config.passes:
                width_height = output["page_size"]
                cells = xp.ceil(width_height * xp.sqrt(PRINT_AREA / (width_height[0] * width_height[1])) / PATCH)
                grey = xp.grey(detailed)
                page = xp.remap(grey, _in_pixels(xp, output["map"], grey), PATCH * xp.i32(cells)[::-1])[None, ..., None]
            view = xp.remap(small, _in_pixels(xp, output["next_view"], small), (2 * side, 2 * side), True)
            output = run(view, page, output["map"], 1)
        turns, width_height = output["turns"][0], xp.i32(xp.rint(output["page_size"]))
        grid = xp.reshape(xp.rot90(_in_pixels(xp, output["spared"], rgb), -turns), unit.shape)
        extent = xp.where(turns % 2 == 1, width_height, width_height[::-1])
    return PageMap(changed, grid, extent)


def one_pass(infer: Infer, config: ForCenNetConfig, rgb: np.ndarray) -> np.ndarray:
    """The photo through the network's first map, as the paper's tables score it."""
    view, unit = (
        images.resized(rgb, (config.size, config.size))[None],
        warp.identity(config.nodes, config.nodes, (1, 1)),
    )
    size = np.array(rgb.shape[1::-1], np.float32)
    grid = infer(view=view, page=_BLANK, previous=unit[None], again=np.zeros(1, np.float32), size=size)["map"]
    return warp.remap(rgb, _in_pixels(arrays, grid, rgb), rgb.shape)


def flatten(infer: Infer, config: ForCenNetConfig, rgb: np.ndarray) -> np.ndarray:
    found = find_map(arrays, infer, config, rgb)
    return arrays.remap(rgb, found.grid, found.extent) if found.changed else rgb
