"""`python -m recognition.export`"""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from common.cli import run
from common.io.images import to_rgb
from common.models import export
from common.models.runtime import Infer
from common.synth.assets import Assets, Rng
from common.synth.words import word
from recognition.config import ReaderConfig
from recognition.inference import spelling
from recognition.inference.reading import read
from recognition.store import MODELS


def sample(rng: Rng) -> export.Sample:
    return {"image": to_rgb(word(rng, Assets(), (32, 100), 6)[0])}


def predict(infer: Infer, config: ReaderConfig, rgb: np.ndarray) -> object:
    table = spelling.load(MODELS.resolve(None))
    return read(infer, config, [cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)], spelling=table)


def endpoint(graph: Any, folder: Path) -> Any:
    from recognition.inference import serving

    return serving.endpoint(graph, folder)


EXPORTER = export.Exporter(MODELS, endpoint, predict, sample)

if __name__ == "__main__":
    run(export.command(EXPORTER))
