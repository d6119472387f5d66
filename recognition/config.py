"""The network's shape and the recipes. Imports no Keras."""

import string
import unicodedata
from dataclasses import dataclass, replace
from typing import Literal

from common.training.config import Schedule

GRAPH_VERSION = 4  # raise it when `infer` changes, so that stored graphs are made anew

PRINTABLE = string.digits + string.ascii_letters + string.punctuation + " "
LATIN = PRINTABLE + "".join(filter(str.isalpha, map(chr, range(0xC0, 0x100)))) + "Œœ€£¥¢₹₽₩¡¿«»°§©®±×÷µ²³¼½¾"
MAX_WIDTH = 4096  # of the network's input: a line of about 300 characters


@dataclass(frozen=True)
class NetworkConfig:
    """The defaults are the paper's HSAT."""

    alphabet: str = string.digits + string.ascii_lowercase
    height: int = 224
    width: int | None = 224  # None: it follows the crop's shape
    stem: Literal["bottleneck", "mobilenet", "plain", "none"] = "bottleneck"
    stem_widths: tuple[int, ...] = (16, 24, 32, 128)
    stem_strides: tuple[int, ...] = (2, 2, 1, 1)
    stem_upsampling: int = 2
    widths: tuple[int, ...] = (128, 256, 512)
    depths: tuple[int, ...] = (2, 2, 2)
    column_stride: int = 2  # each stage halves the rows, and divides the columns by this
    separable: bool = True  # False: plain convolutions make the tokens, and dense layers Q, K and V
    head_width: int = 64
    mlp_ratio: int = 4
    local: bool = False  # attention fades with distance, so that long lines read like short ones
    head: Literal["parallel", "ctc", "bilstm_ctc", "bilstm_attention"] = "parallel"
    slots: int = 36  # of the parallel and attention heads: [GO], the characters, [S]
    orientation: bool = False  # an output that says whether the crop is upright

    @property
    def ctc(self) -> bool:
        return self.head.endswith("ctc")

    @property
    def classes(self) -> int:
        """0 is the blank or [S], and the alphabet follows. Without CTC, [UNK] and [GO] come last."""
        return len(self.alphabet) + (1 if self.ctc else 3)

    def width_for(self, rows: float, columns: float) -> int:
        """The input width for a crop. Widths come in steps, so that crops can share a batch without padding."""
        if self.width:
            return self.width
        width = 0.85 * self.height * columns / rows + 12
        step = 16 if width < 160 else 32 if width < 512 else 64
        return max(32, round(width / step) * step)

    def encode(self, text: str) -> list[int] | None:
        """The classes of a label, or None if the network cannot write it."""
        text = " ".join(unicodedata.normalize("NFC", text).split())
        text = text if any(map(str.isupper, self.alphabet)) else text.lower()
        classes = [self.alphabet.find(character) + 1 for character in text]
        if self.ctc:
            return classes if all(classes) and 8 * len(classes) <= MAX_WIDTH else None
        return [index or len(self.alphabet) + 1 for index in classes] if len(classes) <= self.slots - 2 else None


@dataclass(frozen=True)
class Recipe:
    """The defaults are the paper's training: ten epochs of about 17 million words."""

    network: NetworkConfig = NetworkConfig()
    schedule: Schedule = Schedule(steps=1_300_000, batch=128, optimizer="adadelta", rate=1.0, clip=5.0)
    mix: tuple[float, float, float] = (0.4, 0.4, 0.2)  # of a batch from MJSynth, SynthText and SynthAdd
    widest: int = 320  # px of a rendered sample, before it is resized


PAPER = Recipe()
COMPACT = Recipe(
    NetworkConfig(
        alphabet=LATIN,
        height=32,
        width=None,
        stem="plain",
        stem_widths=(32, 64, 64),
        stem_strides=(2, 2, 1),
        stem_upsampling=1,
        widths=(96, 128, 192),
        depths=(1, 1, 2),
        column_stride=1,
        separable=False,
        head_width=32,
        mlp_ratio=2,
        local=True,
        head="ctc",
        orientation=True,
    ),
    Schedule(
        100_000, 96, "muon", 1.5e-3, (0.9, 0.99), weight_decay=0.1, clip=2.0, shape="trapezoid", mixed=True, echo=2
    ),
)
SMALL = Recipe(  # for comparing the variants on a CPU. It has CTC, since parallel slots need far longer to learn
    NetworkConfig(
        height=32,
        width=64,
        stem_widths=(6, 24),
        stem_strides=(2, 2),
        stem_upsampling=1,
        widths=(48, 64, 96),
        depths=(0, 1, 1),
        column_stride=1,
        separable=False,
        head_width=32,
        mlp_ratio=2,
        head="ctc",
        slots=14,
    ),
    Schedule(1200, 64, "muon", 6e-3, (0.9, 0.99), weight_decay=0.05, clip=2.0, shape="trapezoid", mixed=True, echo=2),
    widest=96,
)


def _variants(base: Recipe) -> dict[str, Recipe]:
    network = base.network
    recurrent = replace(network, depths=(0, 0, 0), column_stride=1)
    networks = {
        "paper": network,
        "no_bottlenecks": replace(network, stem="none"),  # Table 2
        "mobilenet": replace(network, stem="mobilenet", stem_upsampling=8 * network.stem_upsampling),  # Table 2
        "bilstm_ctc": replace(recurrent, head="bilstm_ctc"),  # Table 3
        "bilstm_attention": replace(recurrent, head="bilstm_attention"),  # Table 3
    }
    return {name: replace(base, network=changed) for name, changed in networks.items()}


RECIPES = {
    "compact": COMPACT,
    "smoke": Recipe(
        NetworkConfig(
            height=32, width=64, stem_widths=(4, 8), stem_strides=(2, 2), widths=(8,), depths=(1,), head_width=8
        ),
        replace(PAPER.schedule, steps=20, batch=4),
    ),
    **_variants(PAPER),
    **{f"small_{name}": recipe for name, recipe in _variants(SMALL).items()},
}
