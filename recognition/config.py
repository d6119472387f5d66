"""The paper's recipe and its ablations. Imports no Keras."""

import string
import unicodedata
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

from common import recipes
from common.recipes import Architecture, Schedule, fast_schedule

MAX_WIDTH = 4096  # of the network's input: a line of about 300 characters
LOSS_WEIGHTS = {"text": 1.0}


@dataclass(frozen=True, kw_only=True)
class ReaderConfig(Architecture):
    """What prediction and the batches need to know of any recogniser."""

    orientation: ClassVar[bool] = False  # whether an output says that the crop is upright
    alphabet: str = string.digits + string.ascii_lowercase
    height: int = 224
    width: int | None = 224  # None: it follows the crop's shape

    @property
    def label_slots(self) -> int | None:
        """The characters and the [S] that the head writes, one a slot; or None for a CTC head."""
        return None

    @property
    def ctc(self) -> bool:
        return self.label_slots is None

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
        if self.label_slots is None:
            return classes if all(classes) and 8 * len(classes) <= MAX_WIDTH else None
        return [index or len(self.alphabet) + 1 for index in classes] if len(classes) < self.label_slots else None


@dataclass(frozen=True)
class HsatConfig(ReaderConfig):
    """The defaults are the paper's."""

    design = "paper"
    stem: Literal["bottleneck", "mobilenet", "none"] = "bottleneck"  # Table 2
    stem_widths: tuple[int, ...] = (16, 24, 32, 128)
    stem_strides: tuple[int, ...] = (2, 2, 1, 1)
    stem_upsampling: int = 2
    widths: tuple[int, ...] = (128, 256, 512)  # of the stages
    depths: tuple[int, ...] = (2, 2, 2)  # their encoder blocks
    head_width: int = 64  # channels of an attention head
    mlp_ratio: int = 4
    head: Literal["parallel", "bilstm_ctc", "bilstm_attention"] = "parallel"  # Table 3
    slots: int = 36  # [GO], the characters, [S]

    @property
    def label_slots(self) -> int | None:
        return None if self.head.endswith("ctc") else self.slots - 1

    @property
    def inputs(self) -> tuple[str, ...]:
        return ("image", "previous") if self.head == "bilstm_attention" else ("image",)

    @property
    def variant(self) -> Hashable:
        return "paper", self.stem, self.head

    @staticmethod
    def network_class() -> Any:
        from recognition.model import Hsat

        return Hsat


@dataclass(frozen=True)
class Recipe(recipes.Recipe[ReaderConfig]):
    mix: tuple[float, float, float] = (0.4, 0.4, 0.2)  # of a batch from MJSynth, SynthText and SynthAdd
    widest: int = 320  # px of a rendered sample, before it is resized


# Ten epochs of about 17 million words.
PAPER = Recipe(HsatConfig(), Schedule(1_300_000, 128, "adadelta", 1.0, clip=5.0), LOSS_WEIGHTS)
REDUCED = Recipe(  # every part of the paper at half its widths, on a smaller input, with a schedule for minutes
    HsatConfig(height=64, width=160, stem_widths=(16, 24, 32, 64), widths=(64, 128, 256), head_width=32),
    fast_schedule(20_000, 256, 2e-3, weight_decay=0.05, clip=2.0, echo=2),
    LOSS_WEIGHTS,
    widest=192,
)
_SMALL_NETWORK = HsatConfig(
    height=32,
    width=96,
    stem_widths=(6, 24),
    stem_strides=(2, 2),
    widths=(32, 64, 96),
    depths=(1, 1, 1),
    head_width=32,
    mlp_ratio=2,
    slots=16,
)
SMALL = Recipe(  # the paper's design, small enough to compare its variants on a CPU
    _SMALL_NETWORK, fast_schedule(10_000, 64, 4e-3, weight_decay=0.05, clip=2.0, echo=2), LOSS_WEIGHTS, widest=96
)
SMOKE = Recipe(
    HsatConfig(height=32, width=64, stem_widths=(4, 8), stem_strides=(2, 2), widths=(8,), depths=(1,), head_width=8),
    replace(PAPER.schedule, steps=20, batch=4),
    LOSS_WEIGHTS,
)


def ablations(base: Recipe) -> dict[str, Recipe]:
    network: Any = base.network
    recurrent = replace(network, depths=(0,) * len(network.depths))
    networks = {
        "paper": network,
        "no_bottlenecks": replace(network, stem="none"),  # Table 2
        "mobilenet": replace(network, stem="mobilenet", stem_upsampling=8 * network.stem_upsampling),  # Table 2
        "bilstm_ctc": replace(recurrent, head="bilstm_ctc"),  # Table 3
        "bilstm_attention": replace(recurrent, head="bilstm_attention"),  # Table 3
    }
    return {name: replace(base, network=changed) for name, changed in networks.items()}


RECIPES = {
    **ablations(PAPER),
    "smoke": SMOKE,
    **{f"reduced_{name}": recipe for name, recipe in ablations(REDUCED).items()},
    **{f"small_{name}": recipe for name, recipe in ablations(SMALL).items()},
}
