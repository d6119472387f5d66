"""`python -m dewarp.export`"""

from pathlib import Path
from typing import Any

from common.cli import run
from common.models import export
from common.synth.assets import Assets, Rng
from common.synth.desk import photographed_page
from dewarp.inference.passes import flatten as predict
from dewarp.store import MODELS


def sample(rng: Rng) -> export.Sample:
    return {"image": photographed_page(rng, Assets(), 512)[0]}


def endpoint(graph: Any, folder: Path) -> Any:
    from dewarp.inference import serving

    return serving.endpoint(graph, folder)


EXPORTER = export.Exporter(MODELS, endpoint, predict, sample)

if __name__ == "__main__":
    run(export.command(EXPORTER))
