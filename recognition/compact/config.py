"""The shape and the recipe of our recogniser. Imports no Keras."""

import string
from dataclasses import dataclass
from typing import Any

from common.recipes import fast_schedule
from recognition.config import ReaderConfig, Recipe

PRINTABLE = string.digits + string.ascii_letters + string.punctuation + " "
_LATIN_1_LETTERS = "".join(filter(str.isalpha, map(chr, range(0xC0, 0x100))))
LATIN = PRINTABLE + _LATIN_1_LETTERS + "Œœ€£¥¢₹₽₩¡¿«»°§©®±×÷µ²³¼½¾"
_CYRILLIC, _GREEK = "абвгдеёжзийклмнопрстуфхцчшщъыьэюяґєіїўђјљњћџѓќѕ", "αβγδεζηθικλμνξοπρστυφχψωάέήίόύώϊϋ"
CYRILLIC_GREEK = PRINTABLE + _CYRILLIC + _CYRILLIC.upper() + _GREEK + _GREEK.upper() + "ς€"
LOSS_WEIGHTS = {"text": 1.0, "upright": 3.0}


@dataclass(frozen=True)
class CompactConfig(ReaderConfig):
    design = "compact"
    orientation = True
    stem_widths: tuple[int, ...] = (32, 64, 64)
    stem_strides: tuple[int, ...] = (2, 2, 1)
    widths: tuple[int, ...] = (96, 128, 192)  # of the stages, each of which halves the rows
    depths: tuple[int, ...] = (1, 1, 2)
    head_width: int = 32
    mlp_ratio: int = 2

    @staticmethod
    def network_class() -> Any:
        from recognition.compact.model import CompactReader

        return CompactReader


COMPACT = Recipe(
    CompactConfig(alphabet=LATIN, height=32, width=None),
    fast_schedule(100_000, 96, 1.5e-3, weight_decay=0.1, clip=2.0, echo=2),
    LOSS_WEIGHTS,
)
