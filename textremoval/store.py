"""This paper's model folders. Imports no Keras."""

from pathlib import Path
from typing import Any

from common.models.store import ModelStore
from textremoval import format1
from textremoval.compact.config import CompactConfig
from textremoval.config import GeneratorConfig


def _graph(network: Any) -> Any:
    from textremoval.inference.graph import EraserGraph

    return EraserGraph(network)


MODELS = ModelStore(
    "textremoval",
    shipped=Path(__file__).parent / "weights",
    designs=(GeneratorConfig, CompactConfig, format1.WideGeneratorConfig),
    graph=_graph,
    graph_version=6,
    format1_config=format1.config,
    format1_layout=format1.layout,
)
