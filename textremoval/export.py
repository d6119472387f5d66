"""`python -m textremoval.export`"""

from pathlib import Path
from typing import Any

from common.cli import run
from common.models import export
from common.synth.assets import Assets, Rng
from common.synth.scenes import scene
from textremoval.inference.windows import erase as predict
from textremoval.store import MODELS


def sample(rng: Rng) -> export.Sample:
    drawn = scene(rng, Assets(), 256, (12, 60))
    return {"image": drawn.image, "mask": drawn.region}


def endpoint(graph: Any, folder: Path) -> Any:
    from textremoval.inference import serving

    return serving.endpoint(graph, folder)


EXPORTER = export.Exporter(MODELS, endpoint, predict, sample)

if __name__ == "__main__":
    run(export.command(EXPORTER))
