"""Contact sheets: many small pictures on one."""

from collections.abc import Sequence

import cv2
import numpy as np

from common.io.images import to_rgb


def sheet(tiles: Sequence[np.ndarray], columns: int, captions: Sequence[str] = ()) -> np.ndarray:
    """Tiles in rows, each in a cell of the largest tile's size, with its caption below."""
    height = max(tile.shape[0] for tile in tiles) + (20 if captions else 4)
    width = max(tile.shape[1] for tile in tiles) + 4
    canvas = np.full((-(-len(tiles) // columns) * height, columns * width, 3), 200, np.uint8)
    for i, tile in enumerate(tiles):
        cell = canvas[i // columns * height :, i % columns * width :][:height, :width]
        cell[2 : 2 + tile.shape[0], 2 : 2 + tile.shape[1]] = to_rgb(tile)
        if captions:
            cv2.putText(cell, captions[i], (2, height - 5), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0), 1, cv2.LINE_AA)
    return canvas
