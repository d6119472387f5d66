"""From a phone photo to a document's page."""

from dataclasses import dataclass

import numpy as np

from common.io import images
from common.ocr import lines as reading
from common.ocr import paddle
from common.ocr.lines import Line
from dewarp import Dewarper
from inkwright.redaction import Redaction, Redactor
from quality import Assessment, QualityScorer


@dataclass(frozen=True, eq=False)
class Scan:
    image: np.ndarray
    changed: bool
    """Whether the page had to be flattened."""
    quality: Assessment
    lines: tuple[Line, ...]
    """The page's text, if that was asked for or the page was redacted."""
    redaction: Redaction | None


class Scanner:
    """Flattens and scores pages, and with a `Redactor` redacts them."""

    def __init__(self, redactor: Redactor | None = None) -> None:
        self._dewarper, self._scorer, self._redactor = Dewarper(), QualityScorer(), redactor

    def scan(self, image: images.Source, read: bool = True) -> Scan:
        page = self._dewarper.flatten(image)
        if self._redactor:
            redaction = self._redactor.redact(page.image)
            return Scan(redaction.image, page.changed, redaction.quality, redaction.lines, redaction)
        rgb = images.to_rgb(page.image)
        lines = reading.read(rgb, paddle.detect(rgb), paddle.spell) if read else []
        return Scan(page.image, page.changed, self._scorer.score(page.image), tuple(lines), None)
