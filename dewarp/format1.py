"""What model folders and checkpoints of format 1 hold. Importing it imports no Keras."""

from dataclasses import fields
from typing import Any

from common.recipes import Architecture
from dewarp.compact.config import CompactConfig
from dewarp.config import ForCenNetConfig


def config(stored: dict[str, Any]) -> Architecture:
    kind = CompactConfig if stored["local"] else ForCenNetConfig
    return kind.from_json({field.name: stored[field.name] for field in fields(kind)})


def layout(network: Any) -> dict[str, Any]:
    from keras import layers

    from common.models.format1 import Group

    named = {layer.name: layer for layer in network.layers}

    def three(pattern: str) -> list[Any]:
        return [named[pattern.format(i)] for i in (1, 2, 3)]

    def mlps(pattern: str) -> list[Group]:
        return [Group("Functional", list(mlp.stack)) for mlp in three(pattern)]

    unused = layers.Dense(network.config.stem_widths[-1], use_bias=False)  # the paper's network stored this too
    unused.build((None, 1))
    parts = {
        "features": Group("Functional", [layer for name, layer in named.items() if name.startswith("features_")]),
        "embeddings": three("encoder_{}_embedding"),
        "place": named["positions"].mix,
        "mode": named.get("pass_embedding", unused),
        "encoder": three("encoder_{}_attention"),
        "encoder_mlps": mlps("encoder_{}_mlp"),
        "encoder_norms": three("E{}"),
        "equalizers": three("segmentation_E{}"),
        "to_mask": named["segmentation"],
        "queries": named["queries"].queries,
        "guided": three("decoder_{}_guided"),
        "crossing": three("decoder_{}_cross"),
        "decoder_mlps": mlps("decoder_{}_mlp"),
        "to_offsets": named["offsets"],
        "to_weights": named["upsampling_weights"],
    }
    if network.config.checks:
        parts |= {"to_flat": named["flatness"], "print_reader": Group("Functional", list(named["orientation"].stack))}
    return parts
