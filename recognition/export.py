"""`python -m recognition.export`"""

import cv2
import numpy as np

from common import export, store
from common.cli import run
from common.images import to_rgb
from common.runtime import Infer
from common.synth.assets import Assets, Rng
from common.synth.words import word
from recognition import spelling
from recognition.config import NetworkConfig
from recognition.reading import read


def sample(rng: Rng) -> export.Sample:
    return {"image": to_rgb(word(rng, Assets(), (32, 100), 6)[0])}


def predict(infer: Infer, config: NetworkConfig, rgb: np.ndarray) -> object:
    table = spelling.load(store.resolve("recognition", None))
    return read(infer, config, [cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)], spelling=table)


if __name__ == "__main__":
    run(export.command("recognition", predict, sample))
