"""Finding a photo's map: a first look at the whole photo, then corrections on the page as flattened so far."""

from typing import NamedTuple

import cv2
import numpy as np

from common import images, warp
from common.runtime import Infer
from dewarp.config import PATCH, PRINT_AREA, NetworkConfig

_BLANK = np.zeros((1, PATCH, PATCH, 1), np.uint8)


class Found(NamedTuple):
    grid: np.ndarray  # in the photo's pixels
    shape: tuple[int, int]  # of the flat page


def _in_pixels(grid: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    return np.asarray(grid[0] * np.array(pixels.shape[1::-1], np.float32) - 0.5)


def _halved(pixels: np.ndarray, least: int) -> np.ndarray:
    """Halve while the shorter side stays at `least` px or more."""
    while min(pixels.shape[:2]) >= 2 * least:
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return pixels


def find_map(infer: Infer, config: NetworkConfig, rgb: np.ndarray) -> Found | None:
    """None if the page is flat already."""
    detailed = _halved(rgb, 750)
    small, side = _halved(detailed, 3 * config.size // 2), config.size
    size, unit = np.array(rgb.shape[1::-1], np.float32), warp.identity(config.nodes, config.nodes, (1, 1))[None]
    view = images.resized(small, (side, side))
    output = infer(view=view[None], page=_BLANK, previous=unit, again=np.zeros(1, np.float32), size=size)
    if output["flat"][0]:
        return None
    for number in range(2, config.passes + 1):
        grid, page = _in_pixels(output["next_view"], small), _BLANK
        view = images.resized(warp.remap(small, grid, (2 * side, 2 * side), cv2.BORDER_CONSTANT), (side, side))
        if config.checks and number == config.passes:
            cells = np.ceil(output["page_size"] * np.sqrt(PRINT_AREA / output["page_size"].prod()) / PATCH).astype(int)
            grey = cv2.cvtColor(detailed, cv2.COLOR_RGB2GRAY)
            page = warp.remap(grey, _in_pixels(output["map"], grey), tuple(PATCH * cells[::-1]))[None, ..., None]
        output = infer(view=view[None], page=page, previous=output["map"], again=np.ones(1, np.float32), size=size)
    turns, (width, height) = int(output["turns"][0]), np.round(output["page_size"]).astype(int).tolist()
    grid = np.ascontiguousarray(np.rot90(_in_pixels(output["spared"], rgb), -turns))
    return Found(grid, (width, height) if turns % 2 else (height, width))
