"""What model folders and checkpoints of format 1 hold. Importing it imports no Keras."""

from typing import Any

from common.recipes import Architecture
from quality.compact.config import CompactConfig


def config(stored: dict[str, Any]) -> Architecture:
    """Every scorer of format 1 has the head for reasons, which is ours."""
    del stored["resnet_stride"]
    return CompactConfig.from_json({"imagenet_resnet": stored.pop("normalize"), **stored})


def layout(network: Any) -> dict[str, Any]:
    import keras

    from common.models.format1 import Group

    named, config = {layer.name: layer for layer in network.layers}, network.config

    def sequence(*names: str) -> Group:
        return Group("Sequential", [named[name] for name in names])

    def head(name: str) -> Group:
        return sequence(f"{name}_hidden", f"{name}_logits")

    vit = {
        "stem": [named[f"stem_{i + 1}"] for i in range(len(config.stem_widths))],
        **({"exposure": named["exposure_embedding"]} if config.stem_widths else {}),
        "patches": named["vit_patches"],
        "first": named["vit_tokens"].class_token,
        "places": named["vit_tokens"].positions,
        "blocks": [named[f"vit_block_{i}"] for i in range(max(config.taps) + 1)],
    }
    stages = [named[f"layer{i}.{count - 1}"].output for i, count in enumerate(config.resnet_blocks, 1)]
    return {
        "vit": Group("Vit", vit),
        "norm": named["F"],
        "transposed": [named["transposed_attention"]] if config.transposed else [],
        **{"to_score": head("patch_score"), "to_weight": head("patch_weight"), "to_reasons": head("reasons")},
        "resnet": keras.Model(named["resnet_input"].output, stages),
        "shallow": [sequence(f"local_{i}_conv", f"local_{i}") for i in (1, 2, 3)],
        "deep": named["deep"],
        "to_appearance": head("appearance"),
    }
