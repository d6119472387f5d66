"""Where text is: polygons, boxes and masks."""

import os
from collections.abc import Iterable, Sequence
from functools import reduce
from numbers import Real
from typing import Any, NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from common import arrays
from common.errors import InputError
from common.io import images

Area = images.Source | ArrayLike | Iterable[images.Source | ArrayLike]
REACH = 2  # px beyond a region in which text is still erased
_FAR = 1 << 20


class Region(NamedTuple):
    points: np.ndarray  # (N, 2) x and y of the corners, at pixel centres
    text: str = ""


def polygon(region: ArrayLike) -> np.ndarray:
    """Corners from a box (x0, y0, x1, y1; x1 and y1 lie just outside it), a flat list of points, or (N, 2) points."""
    try:
        values = np.asarray(region, np.float64)
    except (ValueError, TypeError) as error:
        raise InputError(f"region {region!r}: not a list of numbers") from error
    if values.size < 4 or values.size % 2 or (values.ndim > 1 and values.shape[-1] != 2):
        raise InputError(f"region {values.tolist()}: expected x0,y0,x1,y1 or at least three x,y points")
    if not (np.abs(values) < _FAR).all():
        raise InputError(f"region {values.tolist()}: not pixel coordinates")
    if values.max() <= 1 and (values % 1).any():
        raise InputError(f"region {values.tolist()}: expected pixels, not shares of the picture's size")
    if values.size > 4:
        return values.reshape(-1, 2)
    x0, y0, x1, y1 = values.ravel()
    if x1 - x0 < 1 or y1 - y0 < 1:
        raise InputError(f"box {x0:g},{y0:g},{x1:g},{y1:g}: expected left,top,right,bottom in pixels")
    return np.array([[x0, y0], [x1 - 1, y0], [x1 - 1, y1 - 1], [x0, y1 - 1]])


def bounds(points: np.ndarray) -> np.ndarray:
    """The box (x0, y0, x1, y1) around a polygon."""
    return np.concatenate([points.min(0), points.max(0) + 1])


def draw(polygons: Iterable[np.ndarray], shape: tuple[int, ...], name: str = "image") -> np.ndarray:
    """A mask with 255 in the polygons. One that lies wholly off the picture is an error."""
    mask = np.zeros(shape[:2], np.uint8)
    for points in polygons:
        x0, y0, x1, y1 = bounds(points)
        if x1 <= 0 or y1 <= 0 or x0 >= shape[1] or y0 >= shape[0]:
            raise InputError(f"{name}: the region {x0:g},{y0:g},{x1:g},{y1:g} is off the {shape[1]}×{shape[0]} image")
        cv2.fillPoly(mask, [corners(points)], 255)
    return mask


def corners(points: np.ndarray) -> np.ndarray:
    """A polygon in whole pixels. Four corners listed row by row cross each other, and are put in order."""
    hull = cv2.convexHull(points.astype(np.float32))[:, 0]
    return np.round(hull if len(points) == len(hull) == 4 else points).astype(np.int32)


def grow(mask: np.ndarray, reach: int = REACH) -> np.ndarray:
    return arrays.dilate(mask, reach)


def outlines(mask: np.ndarray) -> list[np.ndarray]:
    return [contour[:, 0] for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]]


def load_mask(source: images.Source, shape: tuple[int, ...]) -> np.ndarray:
    """255 where a mask marks text: where it is bright, coloured, true or 1, or painted on a transparent layer."""
    name = "mask" if images.name_of(source) == "image" else images.name_of(source)
    mask = images.load(source.view(np.uint8) if isinstance(source, np.ndarray) and source.dtype == bool else source)
    if mask.shape[:2] != shape[:2]:
        raise InputError(f"{name}: the mask is {mask.shape[1]}×{mask.shape[0]}, but the image is {shape[1]}×{shape[0]}")
    if mask.ndim == 3:
        planes = cv2.split(mask)
        layer = len(planes) == 4 and planes[3].min() < 128
        mask = planes[3] if layer else cv2.max(cv2.max(planes[0], planes[1]), planes[2])
    return cv2.threshold(mask, int(mask.max()) // 2, 255, cv2.THRESH_BINARY)[1]


def mask_of(area: Area, shape: tuple[int, ...], name: str = "image") -> np.ndarray:
    """The mask of a mask, a box or a polygon, or of a list of those."""
    # An array is a mask, unless it is a list of boxes or of points.
    array = (
        isinstance(area, np.ndarray) and area.ndim > 1 and (area.shape[:2] == shape[:2] or area.shape[-1] not in (2, 4))
    )
    if array or isinstance(area, str | bytes | os.PathLike | Image.Image):
        return load_mask(cast(images.Source, area), shape)
    items = list(cast(Iterable[Any], area))
    if items and all(
        isinstance(item, Real) or (isinstance(item, Sequence | np.ndarray) and _is_point(item)) for item in items
    ):
        return draw([polygon(items)], shape, name)
    return reduce(np.bitwise_or, (mask_of(item, shape, name) for item in items), np.zeros(shape[:2], np.uint8))


def _is_point(item: Any) -> bool:
    return len(item) == 2 and isinstance(item[0], Real) and not isinstance(item, bytes)


def crop(pixels: np.ndarray, quad: np.ndarray) -> np.ndarray:
    """The quadrilateral (clockwise from its top left), straightened."""
    quad = quad.astype(np.float32)
    sides = np.linalg.norm(quad - np.roll(quad, -1, 0), axis=1)
    width, height = round(float(sides[::2].max())) + 1, round(float(sides[1::2].max())) + 1
    flat = np.array([[0, 0], [width - 1, 0], [width - 1, height - 1], [0, height - 1]], np.float32)
    view = cv2.getPerspectiveTransform(quad, flat)
    return cv2.warpPerspective(pixels, view, (width, height), borderMode=cv2.BORDER_REPLICATE)
