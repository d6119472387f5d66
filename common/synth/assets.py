"""The raw material of synthetic data: fonts, photos and words, from folders or built in."""

import importlib.util
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from fontTools.ttLib import TTFont, TTLibError
from PIL import Image, ImageDraw, ImageFont

from common.errors import InputError
from common.io import images
from common.io.files import find, read_lines

Rng = np.random.Generator
FONT_SUFFIXES = {".ttf", ".otf", ".ttc", ".woff"}
# The 3,755 common characters of GB 2312.
CHINESE = "".join(bytes([a, b]).decode("gb2312", "ignore") for a in range(176, 216) for b in range(161, 255))
_WORDS = """the of and to in for is on that by this with you it not or be are from at as your all have new more open
sale exit street road hotel coffee market price total phone mail name date number free only please welcome parking
station office shop city bank school museum garden private north south east west quick jump zero box view""".split()


def pick[T](rng: Rng, items: Sequence[T]) -> T:
    return items[int(rng.random() * len(items))]


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


class Glyph(NamedTuple):
    coverage: np.ndarray
    left: int
    top: int  # from the baseline, downwards
    advance: float


@dataclass(frozen=True, eq=False)
class Font:
    path: Path
    characters: frozenset[str]

    def glyph(self, character: str, size: int) -> Glyph:
        return _glyph(self.path, character, size)

    @cached_property
    def capitals_only(self) -> bool:
        """Whether small letters are drawn as (small) capitals, which have no ascenders."""
        return self.characters >= {"h", "n"} and self.glyph("h", 40).top >= self.glyph("n", 40).top - 1


@lru_cache(maxsize=2048)
def _face(path: Path, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


@lru_cache(maxsize=150_000)
def _glyph(path: Path, character: str, size: int) -> Glyph:
    face = _face(path, size)
    left, top, right, bottom = map(int, face.getbbox(character, anchor="ls"))
    canvas = Image.new("L", (max(right - left, 1), max(bottom - top, 1)))
    ImageDraw.Draw(canvas).text((-left, -top), character, 255, face, anchor="ls")
    return Glyph(np.asarray(canvas), left, top, face.getlength(character))


@cache
def _shared(characters: frozenset[str]) -> frozenset[str]:
    return characters


def _open_font(path: Path) -> Font | None:
    logging.getLogger("fontTools").setLevel(logging.ERROR)
    try:
        with TTFont(path, fontNumber=0, lazy=True) as font:
            names = font.getBestCmap() or {}
    except (TTLibError, OSError) as error:
        raise InputError(f"{path}: not a readable font ({error})") from error
    # Symbol fonts put pictures or Greek at the codes of Latin letters; their glyph names give them away.
    if not re.fullmatch(r"[aA](\..*)?|uni0061|(cid|glyph)\d+", names.get(ord("a"), "a")):
        return None
    return Font(path, _shared(frozenset(map(chr, names))))


@dataclass(frozen=True)
class Assets:
    """Where the generators take their material from."""

    fonts: Path | None = None
    """A folder of fonts. Each subfolder is drawn from about equally. Default: DejaVu and STIX."""
    photos: Path | None = None
    """A folder of photos without text. Default: drawn textures."""
    words: Path | None = None
    """A text file of words, each as often as it should be drawn. Default: a short list."""

    def font(self, rng: Rng, text: str) -> Font | None:
        """A random font that has every character of `text`."""
        needed = frozenset(text)
        fonts = _fonts_with(self.fonts, max(text))
        for _ in range(20 if fonts else 0):
            if needed <= (font := pick(rng, fonts)).characters:
                return font
        return next((font for font in fonts if needed <= font.characters), None)

    def photo(self, rng: Rng) -> np.ndarray:
        return _photo(pick(rng, _photos(self.photos))) if self.photos else _texture(int(rng.integers(64)))

    def word(self, rng: Rng) -> str:
        return pick(rng, _words(self.words))


def bundled_fonts() -> Path:
    """The folder of the fonts that come with Matplotlib."""
    spec = importlib.util.find_spec("matplotlib")
    return Path(str(spec and spec.origin)).parent / "mpl-data/fonts/ttf"


@cache
def _fonts(folder: Path | None) -> list[Font]:
    if folder is None:
        paths = sorted(p for p in bundled_fonts().glob("*.ttf") if re.match("DejaVu(?!.*Display)|STIXGeneral", p.name))
    else:
        paths = find(folder, FONT_SUFFIXES)
    fonts = [font for font in map(_open_font, paths) if font]
    if not fonts:
        raise InputError(f"{folder}: holds no text fonts ({', '.join(sorted(FONT_SUFFIXES))})")
    return fonts


@cache
def _fonts_with(folder: Path | None, character: str) -> list[Font]:
    families: dict[Path, list[Font]] = {}
    for font in _fonts(folder):
        if character in font.characters:
            families.setdefault(font.path.parent, []).append(font)
    # A family's share grows with the root of its size, and signs prefer upright and bold faces.
    return [
        font
        for family in families.values()
        for font in family
        for _ in range(max(1, round(8 * _popularity(font.path.name) / len(family) ** 0.5)))
    ]


def _popularity(name: str) -> float:
    slanted = re.search("italic|oblique|thin|hairline|light", name, re.IGNORECASE)
    return (0.4 if slanted else 1.0) * (1.5 if re.search("bold|black|heavy|[79]00", name, re.IGNORECASE) else 1.0)


@cache
def _photos(folder: Path) -> list[Path]:
    if paths := find(folder, images.SUFFIXES):
        return paths
    raise InputError(f"{folder}: holds no photos")


@lru_cache(maxsize=1024)
def _photo(path: Path) -> np.ndarray:
    return images.shrink(images.load_rgb(path), 1024)


@cache
def _texture(seed: int) -> np.ndarray:
    """Overlapping discs of every size, which have about the statistics of a photo."""
    rng = np.random.default_rng(seed)
    canvas = np.full((384, 384, 3), 128, np.uint8)
    palette = rng.uniform(0, 255, (4, 1)) + rng.normal(0, 35, (4, 3))
    for radius in sorted((log_uniform(rng, 2, 160) for _ in range(int(log_uniform(rng, 30, 900)))), reverse=True):
        colour = palette[rng.integers(4)] + rng.normal(0, 15)
        cv2.circle(canvas, rng.integers(0, 384, 2).tolist(), int(radius), colour.tolist(), -1, cv2.LINE_AA)
    return cv2.GaussianBlur(canvas, (0, 0), log_uniform(rng, 0.5, 4))


@cache
def _words(path: Path | None) -> list[str]:
    if path is None:
        return _WORDS
    if words := [word for line in read_lines(path) for word in line.split()]:
        return words
    raise InputError(f"{path}: holds no words")
