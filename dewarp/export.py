"""`python -m dewarp.export`"""

from common import export
from common.cli import run
from common.synth.assets import Assets, Rng
from common.synth.desk import photographed_page
from dewarp.passes import find_map as predict


def sample(rng: Rng) -> export.Sample:
    return {"image": photographed_page(rng, Assets(), 512)[0]}


if __name__ == "__main__":
    run(export.command("dewarp", predict, sample))
