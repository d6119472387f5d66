"""The network's shape and the recipes. Imports no Keras."""

from dataclasses import dataclass, replace

from common.training.config import Schedule

GRAPH_VERSION = 4  # raise it when `infer` changes, so that stored graphs are made anew

MARGIN = 0.08  # of a later pass's view, on each side of the page as the pass before saw it
TRIM = 0.01  # of the page, cut from each blank side, so that no sliver of the desk is left
PATCH = 64
PRINT_AREA = 800 * 1050  # pixels of a page when its print is looked at, to level it and find which way is up


@dataclass(frozen=True)
class NetworkConfig:
    """The defaults are the paper's ForCenNet."""

    size: int = 288
    stem_kernel: int = 7
    stem_stride: int = 2
    stem_widths: tuple[int, ...] = (64, 128, 256)  # each after the first halves the size
    stem_blocks: int = 2  # residual layers at each width
    normalize: bool = True  # batch norm in the feature extractor
    heads: int = 8
    pooling: tuple[int, int, int] = (4, 2, 1)  # of keys and values, in each encoder layer
    local: bool = False  # convolutions in place of the MLPs, pooled keys in the decoder too, and skips into it
    guidance: float = 0.005  # σ; 0 leaves the mask's guidance out
    upsampling: int = 8
    passes: int = 1  # each further pass looks at the page as the one before flattened it, and corrects that
    checks: bool = False  # say whether the page is flat already and which way is up; level its lines and trim it

    @property
    def tokens(self) -> int:
        return self.size // self.stem_stride >> (len(self.stem_widths) - 1)

    @property
    def nodes(self) -> int:
        """The side of the map and of the mask."""
        return self.tokens * self.upsampling


@dataclass(frozen=True)
class Recipe:
    """The defaults are the paper's training: 30 epochs of 100,000 samples. The weights are our choice."""

    network: NetworkConfig = NetworkConfig()
    schedule: Schedule = Schedule(94_000, 32, "adam", 1e-4, weight_decay=0.01, shape="one_cycle")
    mask_weight: float = 1.0
    curvature_weight: float = 10.0  # beside the map's L1 in pixels
    relative: bool = False  # not in the paper: log error for the map and its slopes, cross-entropy for the mask
    page_pool: int = 20_000  # distinct typeset pages


PAPER = Recipe()
SMALL = Recipe(  # the paper's design, small enough to compare its variants on a CPU
    NetworkConfig(size=96, stem_kernel=5, stem_widths=(8, 16, 32), stem_blocks=1, heads=2, pooling=(3, 2, 1)),
    Schedule(1000, 8, "muon", 4e-3, (0.9, 0.99), weight_decay=0.05, clip=2.0, shape="trapezoid", echo=2),
    page_pool=100,
)


def _variants(base: Recipe) -> dict[str, Recipe]:
    unguided = replace(base, network=replace(base.network, guidance=0.0), mask_weight=0.0)
    return {
        "paper": base,
        "neither": replace(unguided, curvature_weight=0.0),
        "curvature_only": unguided,
        "guidance_only": replace(base, curvature_weight=0.0),
        "both": base,
    }


RECIPES = {
    "compact": Recipe(
        NetworkConfig(
            size=256,
            stem_kernel=6,
            stem_stride=4,
            stem_widths=(16, 48, 96),
            stem_blocks=1,
            normalize=False,
            heads=3,
            pooling=(2, 1, 1),
            local=True,
            upsampling=4,
            passes=3,
            checks=True,
        ),
        Schedule(
            60_000, 16, "muon", 1.5e-3, (0.9, 0.99), weight_decay=0.1, clip=2.0, shape="trapezoid", mixed=True, echo=4
        ),
        relative=True,
        page_pool=1200,
    ),
    "smoke": Recipe(
        NetworkConfig(size=64, stem_widths=(4, 8, 8), stem_blocks=1, heads=2),
        replace(PAPER.schedule, steps=20, batch=2, rate=1e-3),
        page_pool=4,
    ),
    **_variants(PAPER),
    **{f"small_{name}": recipe for name, recipe in _variants(SMALL).items()},
}
