"""Undamaged samples for `quality.label`: blocks of typeset text, cuts of real pages, and blocks without text."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from common.errors import InputError
from common.io import images
from common.io.files import find
from common.ocr import paddle
from common.synth import pages
from common.synth.assets import Assets, Rng, log_uniform, pick
from common.synth.textless import without_text

LINE = 40  # em
_NARROWEST = 144  # px
_EM_OF_A_BOX = 0.65  # of the height of the detector's box


class Block(NamedTuple):
    image: np.ndarray
    text: str
    em: float  # px
    text_area: float  # the share of it that lines of text cover


def em_of(quads: list[np.ndarray]) -> float:
    """The size of the print in the detector's boxes."""
    return _EM_OF_A_BOX * float(np.median([paddle.thickness(quad) for quad in quads])) if quads else 20.0


def _typeset(rng: Rng, assets: Assets, shape: tuple[int, int], em: int, margin: int) -> Block:
    twice = 2 if em < 14 else 1  # small print is drawn large and reduced, as a camera would, without hinting
    page = pages.running_text(rng, assets, (twice * shape[0], twice * shape[1]), twice * em, twice * margin)
    area = sum(1.2 * em * (box[2] - box[0]) / twice for _, box in page.texts) / (shape[0] * shape[1])
    return Block(images.resized(page.image, shape), " ".join(content for content, _ in page.texts), em, min(1.0, area))


@cache
def _page_files(folder: Path) -> list[Path]:
    if paths := find(folder, images.SUFFIXES):
        return paths
    raise InputError(f"{folder}: holds no pages")


def _cut(rng: Rng, folder: Path, shape: tuple[int, int], em: int) -> Block:
    """A part of a real page, resized. Its text is what the reference OCR reads in it at the page's own size."""
    page = images.shrink(images.load_rgb(pick(rng, _page_files(folder))), 2000)
    scale = em / (max(page.shape) / 80)  # as if it were 10 pt print on A4
    rows, columns = np.minimum(np.rint(np.array(shape) / scale).astype(int), page.shape[:2])
    corners = rng.integers(np.array(page.shape[:2]) - (rows, columns) + 1, size=(2, 2))
    part = max((page[y : y + rows, x : x + columns] for y, x in corners), key=np.std).copy()
    whole = []
    for line in paddle.read_page(part, enlarge=False):
        if line.points[:, 1].min() > 1 and line.points[:, 1].max() < rows - 2:
            whole.append(line)
        else:  # the cut runs along this line
            cv2.fillPoly(part, [line.points.astype(np.int32)], np.median(part, (0, 1)).tolist())
    area = sum(cv2.contourArea(line.points.astype(np.float32)) for line in whole) / (rows * columns)
    size = em_of([line.points for line in whole]) * shape[0] / rows
    return Block(images.resized(part, shape), " ".join(line.text for line in whole), size, min(1.0, 0.8 * area))


def _with_border(rng: Rng, block: Block) -> Block:
    """Beside a scanner's black lid, a desk or a wide margin."""
    colour = pick(rng, ([0, 0, 0], [float(rng.uniform(0, 255))] * 3, np.median(block.image, (0, 1)).tolist()))
    top, bottom, left, right = rng.permutation([int(rng.integers(16, 90)), 0, 0, 0]).tolist()
    image = cv2.copyMakeBorder(block.image, top, bottom, left, right, cv2.BORDER_CONSTANT, value=colour)
    return block._replace(image=image, text_area=block.text_area * block.image.size / image.size)


def is_block(shape: tuple[int, int]) -> bool:
    """Whether a sample stands for a part of a page, and not for a whole one."""
    return min(shape) < 500


def draw(rng: Rng, assets: Assets, shape: tuple[int, int], flat_pages: Path | None = None) -> Block:
    """A sample of at most about `shape`. A block of small print is narrower, which keeps it quick to read."""
    em = round(log_uniform(rng, *pick(rng, [(11, 46)] * 6 + [(5, 13)] * 3 + [(4, 64)])))
    if not is_block(shape):
        return _typeset(rng, assets, shape, max(6, min(em, 46)), min(shape) // 10)
    if shape[1] > 500:  # a strip across a page: larger print, and lines no longer than a book's
        em = round(1.25 * em)
        shape = shape[0], int(np.clip(LINE * em, 288, shape[1]))
    else:
        shape = shape[0], min(shape[1], max(_NARROWEST, 18 * em))
    if rng.random() < 0.06:
        return Block(without_text(rng, assets, shape), "", em, 0.0)
    if flat_pages and em < 24 and rng.random() < 0.3 and (block := _cut(rng, flat_pages, shape, em)).text:
        return block
    block = _typeset(rng, assets, shape, em, 3)
    return _with_border(rng, block) if rng.random() < 0.1 else block
