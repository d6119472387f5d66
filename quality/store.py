"""This paper's model folders. Imports no Keras."""

from pathlib import Path
from typing import Any

from common.models.store import ModelStore
from quality import format1
from quality.compact.config import CompactConfig
from quality.config import DsiqaConfig


def _graph(network: Any) -> Any:
    from quality.inference.graph import ScorerGraph

    return ScorerGraph(network)


MODELS = ModelStore(
    "quality",
    shipped=Path(__file__).parent / "weights",
    designs=(DsiqaConfig, CompactConfig),
    graph=_graph,
    graph_version=4,
    format1_config=format1.config,
    format1_layout=format1.layout,
)
