"""What model folders and checkpoints of format 1 hold. Imports no Keras."""

from collections.abc import Hashable
from dataclasses import dataclass, fields
from typing import Any

from common.recipes import Architecture
from recognition.compact.config import CompactConfig
from recognition.config import HsatConfig


@dataclass(frozen=True)
class DenseHsatConfig(HsatConfig):
    """The `small_*` recipes of format 1: the paper's stems and Table 3's heads, or CTC, around our dense blocks."""

    design = "dense"

    @property
    def variant(self) -> Hashable:
        return "paper", self.stem, "parallel" if str(self.head) == "ctc" else self.head

    @staticmethod
    def network_class() -> Any:
        from recognition.format1_model import DenseHsat

        return DenseHsat


def config(stored: dict[str, Any]) -> Architecture:
    kind = HsatConfig if stored["separable"] else CompactConfig if stored["stem"] == "plain" else DenseHsatConfig
    return kind.from_json({field.name: stored[field.name] for field in fields(kind)})


def layout(network: Any) -> dict[str, Any]:
    def named(prefix: str) -> list[Any]:
        return [layer for layer in network.layers if layer.name.startswith(prefix)]

    return {
        "stem": named("stem_"),
        "stages": named("stage_"),
        "norm": (named("norm") or [network.get_layer("columns").norm])[0],
        "to_slots": named("to_slots"),
        "lstms": named("bilstm_"),
        "classify": network.get_layer("classifier"),
        "to_upright": named("orientation"),
    }
