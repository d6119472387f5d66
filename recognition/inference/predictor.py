"""A crop or a photo in, its text out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice

import cv2
import numpy as np

from common.errors import InputError
from common.io import images
from common.models import runtime, store
from common.ocr import lines, paddle
from common.ocr.layout import Layout
from recognition.config import MAX_WIDTH
from recognition.inference import reading
from recognition.inference.reading import Reading
from recognition.inference.spelling import NO_TABLE, load
from recognition.store import MODELS

_CHUNK = 64  # crops that one thread takes at a time
SHORT_SIDE = 128  # a larger crop is reduced as it is loaded, so that a chunk stays small


@dataclass(frozen=True)
class Line(Reading):
    box: tuple[tuple[int, int], ...]
    """Four corners, x before y, clockwise from the top left."""


class Recognizer:
    """Reads text. One instance can be shared between threads."""

    def __init__(self, model: store.Folder = None, spelling: bool = True) -> None:
        """Without `spelling`, doubtful letters are not weighed with the model folder's spelling table."""
        self._graph = runtime.Graph(MODELS, model, 2)
        self._spelling = load(self._graph.folder) if spelling else NO_TABLE

    @cached_property
    def _one_thread(self) -> runtime.Graph:
        """For many crops, which keep the cores busier side by side."""
        return runtime.Graph(MODELS, self._graph.folder)

    def _read(self, graph: runtime.Graph, crops: list[np.ndarray], allowed: np.ndarray) -> list[Reading]:
        return reading.read(graph, graph.config, crops, allowed, self._spelling)

    def _allowed(self, allow: str | None) -> np.ndarray:
        config = self._graph.config
        allowed = np.full(config.classes, allow is None)
        if allow is not None:
            allow = allow if any(map(str.isupper, config.alphabet)) else allow.lower()
            if unknown := "".join(sorted(set(allow) - set(config.alphabet))):
                raise InputError(f"allow: this model cannot read {unknown!r}")
            allowed[[0, *(config.alphabet.index(character) + 1 for character in allow)]] = True
        return allowed

    def _grey(self, image: images.Source) -> np.ndarray:
        pixels = images.load(image)
        grey = pixels if pixels.ndim == 2 else cv2.cvtColor(images.to_rgb(pixels), cv2.COLOR_RGB2GRAY)
        short, long = sorted(grey.shape)
        if self._graph.config.width_for(short, long) > MAX_WIDTH:
            raise InputError(f"{images.name_of(image)}: {grey.shape[1]}×{grey.shape[0]} is too long for one line")
        return images.shrink(grey, long * max(SHORT_SIDE, self._graph.config.height) // short)

    def read(self, image: images.Source, allow: str | None = None) -> Reading:
        """Read a crop of one word or line. With `allow`, only those characters can come out."""
        return self._read(self._graph, [self._grey(image)], self._allowed(allow))[0]

    def read_many(self, images: Iterable[images.Source], allow: str | None = None) -> Iterator[Reading]:
        """`read` for each crop; in batches on all cores, in order."""
        allowed, crops = self._allowed(allow), map(self._grey, images)
        chunks = iter(lambda: list(islice(crops, _CHUNK)), [])
        results = runtime.ordered_map(partial(self._read, self._one_thread, allowed=allowed), chunks, runtime.cores())
        return (result for chunk in results for result in chunk)

    def read_lines(self, image: images.Source, allow: str | None = None) -> list[Line]:
        """Find the lines of text in a photo or page, and read them in reading order."""
        rgb = images.load_rgb(image)
        detected = paddle.detections(rgb)
        readings = self.read_many((line.crop(rgb) for line in detected), allow)
        found = [(line.quad, one) for line, one in zip(detected, readings, strict=True) if one.text]
        layout = Layout(
            lines.Line(quad, "-" * len(one.text), np.linspace(0.1, 0.9, len(one.text))) for quad, one in found
        )
        return [
            Line(one.text, one.confidence, one.characters, tuple((round(x), round(y)) for x, y in quad.tolist()))
            for quad, one in (found[i] for row in layout.order() for i in row)
        ]
