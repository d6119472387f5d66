"""ImageNet weights from huggingface.co or a folder: a ViT of timm or Transformers, and a ResNet of timm."""

import re
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from common.errors import InputError
from common.models import hub
from quality.compact.config import CompactConfig
from quality.config import DsiqaConfig

Weights = dict[str, np.ndarray]
_TO_TIMM = {
    "vit.": "",
    "embeddings.patch_embeddings.projection": "patch_embed.proj",
    "embeddings.position_embeddings": "pos_embed",
    "embeddings.": "",
    "encoder.layer": "blocks",
    "layernorm_before": "norm1",
    "layernorm_after": "norm2",
    "attention.output.dense": "attn.proj",
    "attention.attention": "attn",
    "intermediate.dense": "mlp.fc1",
    "output.dense": "mlp.fc2",
}


@cache
def fetch(name: str) -> Weights:
    weights = hub.weights(name, "imagenet")
    for old, new in _TO_TIMM.items():
        weights = {key.replace(old, new): value for key, value in weights.items()}
    for key in [key for key in weights if ".attn.query." in key]:
        parts = [weights[key.replace("query", part)] for part in ("query", "key", "value")]
        weights[key.replace("query", "qkv")] = np.concatenate(parts)
    return weights


def fitted(config: DsiqaConfig, vit: str | None, resnet: str | None) -> DsiqaConfig:
    """The config with the shapes of the named backbones."""
    for name, key in ((vit, "pos_embed"), (resnet, "layer4.0.conv1.weight")):
        if name and key not in fetch(name):
            raise InputError(f"{name}: is not a {'ViT' if key == 'pos_embed' else 'timm ResNet'}")
    if vit:
        width, _, patch, _ = fetch(vit)["patch_embed.proj.weight"].shape
        crop = patch * round((fetch(vit)["pos_embed"].shape[1] - 1) ** 0.5)
        config = replace(config, crop=crop, patch=patch, width=width, heads=width // 64, mlp_ratio=4)
        config = replace(config, stem_widths=()) if isinstance(config, CompactConfig) else config
    if resnet:
        names, plain = fetch(resnet), DsiqaConfig()
        blocks = tuple(
            sum(bool(re.fullmatch(rf"layer{i}\.\d+\.conv1\.weight", key)) for key in names) for i in (1, 2, 3, 4)
        )
        config = replace(config, resnet_widths=plain.resnet_widths, resnet_blocks=blocks)
        config = replace(config, imagenet_resnet=True) if isinstance(config, CompactConfig) else config
        config = replace(config, bottleneck="layer1.0.conv3.weight" in names)
    return config


def _assign(layer: Any, weights: Weights, name: str) -> None:
    """PyTorch keeps a kernel's output axis first, and Keras last."""
    values = [
        weights[key]
        for part in ("weight", "bias", "running_mean", "running_var")
        if (key := f"{name}.{part}") in weights
    ]
    layer.set_weights([value.transpose(2, 3, 1, 0) if value.ndim == 4 else value.T for value in values])


def load(network: Any, vit: str | None, resnet: str | None) -> None:
    if vit:
        weights = fetch(vit)
        network.get_layer("vit_tokens").class_token.assign(weights["cls_token"])
        network.get_layer("vit_tokens").positions.assign(weights["pos_embed"])
        _assign(network.get_layer("vit_patches"), weights, "patch_embed.proj")
        names = {
            "norm1": "norm1",
            "qkv": "attn.qkv",
            "merge": "attn.proj",
            "norm2": "norm2",
            "expand": "mlp.fc1",
            "reduce": "mlp.fc2",
        }
        for i in range(max(network.config.taps) + 1):
            for ours, theirs in names.items():
                _assign(getattr(network.get_layer(f"vit_block_{i}"), ours), weights, f"blocks.{i}.{theirs}")
    for layer in network.layers if resnet else ():
        if f"{layer.name}.weight" in fetch(resnet):
            _assign(layer, fetch(resnet), layer.name)
