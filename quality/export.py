"""`python -m quality.export`"""

from pathlib import Path
from typing import Any

from common.cli import run
from common.models import export
from common.synth.assets import Assets, Rng
from common.synth.pages import typeset
from quality.inference.assessment import assess as predict
from quality.store import MODELS


def sample(rng: Rng) -> export.Sample:
    return {"image": typeset(rng, Assets(), 500).image}


def endpoint(graph: Any, folder: Path) -> Any:
    from quality.inference import serving

    return serving.endpoint(graph, folder)


EXPORTER = export.Exporter(MODELS, endpoint, predict, sample)

if __name__ == "__main__":
    run(export.command(EXPORTER))
