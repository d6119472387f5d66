"""`python -m textremoval.export`"""

from common import export
from common.cli import run
from common.synth.assets import Assets, Rng
from common.synth.scenes import scene
from textremoval.inference.windows import erase as predict


def sample(rng: Rng) -> export.Sample:
    drawn = scene(rng, Assets(), 256, (12, 60))
    return {"image": drawn.image, "mask": drawn.region}


if __name__ == "__main__":
    run(export.command("textremoval", predict, sample))
