"""The network's shape and the recipes. Imports no Keras."""

from dataclasses import dataclass, replace

from common.training.config import Schedule

GRAPH_VERSION = 4  # raise it when `infer` changes, so that stored graphs are made anew

DOCUMENT_SHARE = 0.8  # S = 0.8·S1 + 0.2·S2


@dataclass(frozen=True)
class NetworkConfig:
    """The defaults are the paper's DSIQA-NET, on ViT-B/16 and ResNet-50."""

    crop: int = 224
    stem_widths: tuple[int, ...] = ()  # convolutions on the crop's grey, at unit contrast, before the ViT's patches
    patch: int = 16
    width: int = 768
    heads: int = 12
    mlp_ratio: int = 4
    taps: tuple[int, ...] = (6, 7, 8, 9)  # the ViT blocks whose outputs are joined; later ones are not built
    transposed: bool = True
    weighting: bool = True
    resnet_stride: int = 2
    resnet_widths: tuple[int, ...] = (64, 128, 256, 512)
    resnet_blocks: tuple[int, ...] = (3, 4, 6, 3)
    bottleneck: bool = True
    normalize: bool = True  # the ResNet has batch norm, and ImageNet's input statistics


@dataclass(frozen=True)
class Recipe:
    """The paper states no optimiser; this is MANIQA's."""

    network: NetworkConfig = NetworkConfig()
    schedule: Schedule = Schedule(30_000, 8, "adam", 1e-5, weight_decay=1e-5, shape="one_cycle")
    crops: int = 4  # of each sample in a step
    logistic: bool = False  # not in the paper: cross-entropy for the accuracy, so that 0.95 and 0.99 are far apart
    area_weight: float = 0.0  # not in the paper: the patches' weights learn how much text there is
    reason_weight: float = 0.1  # not in the paper: the reasons


PAPER = Recipe()
COMPACT = Recipe(
    NetworkConfig(
        crop=128,
        stem_widths=(24, 48, 48),
        patch=2,
        width=64,
        heads=2,
        mlp_ratio=2,
        taps=(0, 1),
        resnet_stride=4,
        resnet_widths=(16, 16, 32, 32),
        resnet_blocks=(1, 1, 1, 1),
        bottleneck=False,
        normalize=False,
    ),
    Schedule(15_000, 32, "muon", 1.5e-3, (0.9, 0.99), weight_decay=0.15, clip=1.0, shape="trapezoid", mixed=True),
    logistic=True,
    area_weight=1.0,
)
SMALL = Recipe(COMPACT.network, replace(COMPACT.schedule, steps=1000, batch=16, rate=3e-3), crops=2)


def _variants(base: Recipe) -> dict[str, Recipe]:
    parts = {"vit": (False, False), "weighting": (False, True), "transposed": (True, False), "both": (True, True)}
    return {"paper": base} | {  # Table 1
        name: replace(base, network=replace(base.network, transposed=transposed, weighting=weighting))
        for name, (transposed, weighting) in parts.items()
    }


RECIPES = {
    "compact": COMPACT,
    "smoke": Recipe(
        NetworkConfig(32, width=8, heads=2, taps=(0, 1), resnet_widths=(4, 4, 4, 4), resnet_blocks=(1, 1, 1, 1)),
        Schedule(20, 2, "adam", 1e-3),
        crops=2,
    ),
    **_variants(PAPER),
    **{f"small_{name}": recipe for name, recipe in _variants(SMALL).items()},
}
