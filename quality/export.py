"""`python -m quality.export`"""

from common import export
from common.cli import run
from common.synth.assets import Assets, Rng
from common.synth.pages import typeset
from quality.crops import assess as predict


def sample(rng: Rng) -> export.Sample:
    return {"image": typeset(rng, Assets(), 500).image}


if __name__ == "__main__":
    run(export.command("quality", predict, sample))
