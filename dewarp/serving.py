"""The SavedModel's graph: a photo in, the page and its map out, by the steps of `passes.py`."""

from pathlib import Path
from typing import Any

import tensorflow as tf

from common import serving, warp
from common.layers import Tensor
from dewarp.config import PATCH, PRINT_AREA


def _cut(pixels: Tensor, grid: Tensor, shape: Tensor, black_beyond: bool = False) -> Tensor:
    """The picture of `shape` along a grid that spans `pixels` from 0 to 1."""
    dense = tf.raw_ops.ResizeBilinear(images=grid, size=shape, align_corners=True)
    points = dense * tf.cast(tf.shape(pixels)[1::-1], tf.float32) - 0.5
    if black_beyond:
        pixels, points = tf.pad(pixels, [[1, 1], [1, 1], [0, 0]]), points + 1

    def band(top: Tensor) -> Tensor:  # a band at a time, or the four corners take forty times the photo's memory
        return tf.saturate_cast(warp.sample(pixels[None], points[:, top : top + 64])[0] + 0.5, tf.uint8)

    points = tf.pad(points, [[0, 0], [0, -shape[0] % 64], [0, 0], [0, 0]])
    bands = tf.map_fn(band, tf.range(0, shape[0], 64), fn_output_signature=tf.uint8)
    return tf.reshape(bands, (-1, shape[1], pixels.shape[-1]))[: shape[0]]


def _halved(pixels: Tensor, least: int) -> Tensor:
    size = tf.shape(pixels)[:2]
    factor = tf.reduce_max(tf.where(2 ** tf.range(8) * least <= tf.reduce_min(size), 2 ** tf.range(8), 1))
    return serving.resized(pixels, size[0] // factor, size[1] // factor)


def endpoint(network: Any, folder: Path) -> serving.Endpoint:
    config, blank = network.config, tf.zeros((1, PATCH, PATCH, 1), tf.uint8)
    side, unit = config.size, tf.constant(warp.identity(config.nodes, config.nodes, (1, 1))[None])

    def flatten(image: Tensor) -> dict[str, Tensor]:
        detailed, size = _halved(image, 750), tf.cast(tf.shape(image)[1::-1], tf.float32)
        small = _halved(detailed, 3 * side // 2)

        def look(picture: Tensor, page: Tensor, previous: Tensor, again: float) -> Any:
            view = tf.ensure_shape(serving.resized(picture, side, side), (side, side, 3))
            return network.infer(view[None], page, previous, tf.constant([again]), size)

        output = look(small, blank, unit, 0.0)
        changed, result, grid = ~output["flat"][0], image, unit[0] * (size - 1)
        if changed:
            for number in range(2, config.passes + 1):
                page = blank
                if config.checks and number == config.passes:
                    cells = tf.math.ceil(
                        output["page_size"] * tf.sqrt(PRINT_AREA / tf.reduce_prod(output["page_size"])) / PATCH
                    )
                    page = _cut(serving.grey(detailed), output["map"], PATCH * tf.cast(cells, tf.int32)[::-1])[None]
                view = _cut(small, output["next_view"], tf.constant([2 * side] * 2), black_beyond=True)
                output = look(view, page, output["map"], 1.0)
            shape, turns = tf.cast(tf.round(output["page_size"]), tf.int32), output["turns"][0]
            turned = tf.ensure_shape(tf.image.rot90(output["spared"], -turns), unit.shape)
            result, grid = _cut(image, turned, tf.where(turns % 2 == 1, shape, shape[::-1])), turned[0] * size - 0.5
        return {"image": result, "grid": grid, "changed": changed}

    return flatten
