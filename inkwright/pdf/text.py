"""A page's own text, as lines in the pixels of its drawing."""

import ctypes
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from pypdfium2 import raw
from rapidfuzz import fuzz

from common.ocr import lines, paddle
from common.ocr.lines import BLANK, INK, Line
from common.ocr.matching import fold
from inkwright.pdf.drawing import Drawing, transformed

_INVISIBLE = raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP
_SAMPLE = 16  # characters of each font that OCR reads, to see that the font's codes mean what they claim
_SPACE, _BREAK = 0.17, 0.8  # gaps, in line heights, that part two words and two lines


class Glyph(NamedTuple):
    character: str
    box: np.ndarray  # left, top, right, bottom: its advance, and its font's ascent and descent
    outline: np.ndarray  # the same around its ink
    direction: tuple[float, float]
    font: int
    spaced: bool  # whether a space comes before it


def glyphs(page: Any, to_pixels: np.ndarray) -> list[Glyph]:
    """Without spaces, and without what is set to be invisible."""
    text, rectangle, matrix = page.get_textpage(), raw.FS_RECTF(), raw.FS_MATRIX()
    left, right, bottom, top = (ctypes.c_double() for _ in range(4))
    found, corners, styles, spaced = list[tuple[Any, ...]](), [], dict[int, Any](), False
    for i in range(text.count_chars()):
        character = chr(min(raw.FPDFText_GetUnicode(text.raw, i), 0x10FFFF)).replace("\x02", "-")  # at a line's end
        if character.isspace() or not (run := raw.FPDFText_GetTextObject(text.raw, i)):
            spaced = True
            continue
        if (key := ctypes.addressof(run.contents)) not in styles:
            raw.FPDFText_GetMatrix(text.raw, i, matrix)
            along, font = np.array([matrix.a, matrix.b]) @ to_pixels[:2, :2], raw.FPDFTextObj_GetFont(run)
            shown = raw.FPDFTextObj_GetTextRenderMode(run) not in _INVISIBLE and along.any()
            styles[key] = shown and (tuple(np.round(along / np.linalg.norm(along), 3)), ctypes.addressof(font.contents))
        if styles[key]:
            raw.FPDFText_GetLooseCharBox(text.raw, i, rectangle)
            raw.FPDFText_GetCharBox(text.raw, i, left, right, bottom, top)
            corners += [rectangle.left, rectangle.top, rectangle.right, rectangle.bottom]
            corners += [left.value, top.value, right.value, bottom.value]
            found.append((character, *styles[key], spaced))
            spaced = False
    boxes = np.sort(transformed(np.reshape(corners, (-1, 2, 2)), to_pixels), 1).reshape(-1, 2, 4)
    return [Glyph(character, box, ink, *rest) for (character, *rest), (box, ink) in zip(found, boxes, strict=True)]


def is_shown(glyph: Glyph, rgb: np.ndarray) -> bool:
    """False if it is off the page, covered, or of its ground's colour. The edge of a bar varies one way only."""
    x0, y0, x1, y1 = (max(0, round(value)) for value in glyph.outline.tolist())
    patch = rgb[max(0, y0 - 1) : y1 + 2, max(0, x0 - 1) : x1 + 2]
    ways = (patch != patch[:1]).any(), (patch != patch[:, :1]).any()
    return bool(all(ways) if glyph.character.isalnum() else any(ways))


def _line(run: Sequence[Glyph], extents: np.ndarray, axes: np.ndarray) -> Line:
    """`extents` holds each glyph's start, end, top and bottom along the axes."""
    top, bottom = extents[:, 2].min(), extents[:, 3].max()
    height = max(bottom - top, 1.0)
    start, end = extents[:, 0].min() - 0.1 * height, extents[:, 1].max() + 0.1 * height
    profile, text, places = np.full(int(20 * (end - start) / height) + 1, BLANK), "", list[float]()
    shares = ((extents[:, :2] - start) / (end - start)).tolist()
    for i, (glyph, (low, high)) in enumerate(zip(run, shares, strict=True)):
        if i and (glyph.spaced or (low - shares[i - 1][1]) * (end - start) > _SPACE * height):
            text, places = text + " ", [*places, (low + shares[i - 1][1]) / 2]
        letters = unicodedata.normalize("NFKC", glyph.character) if "ﬀ" <= glyph.character <= "ﬆ" else glyph.character
        text += letters
        places += [(low + high) / 2] * len(letters)
        profile[round(low * len(profile)) : round(high * len(profile))] = INK
    quad = np.array([(start, top), (end, top), (end, bottom), (start, bottom)]) @ axes
    return Line(quad, text, np.array(places), 1.0, profile)


def _runs(found: Sequence[Glyph]) -> Iterator[tuple[Sequence[Glyph], Line]]:
    """Glyphs that follow one another in the file and on the page."""
    boxes, along = np.array([glyph.box for glyph in found]), np.array([glyph.direction for glyph in found])
    axes = np.stack([along, along[:, ::-1] * (-1, 1)], 1)
    middles = (axes @ (boxes[:, :2] + boxes[:, 2:])[..., None])[..., 0] / 2
    halves = (np.abs(axes) @ (boxes[:, 2:] - boxes[:, :2])[..., None])[..., 0] / 2
    extents = np.stack([middles - halves, middles + halves], -1).reshape(-1, 4)
    gaps, rises, heights = extents[1:, 0] - extents[:-1, 1], np.diff(middles[:, 1]), 2 * halves[:-1, 1]
    breaks = (
        (gaps > _BREAK * heights) | (gaps < -heights) | (np.abs(rises) > 0.4 * heights) | np.diff(along, axis=0).any(1)
    )
    cuts = [0, *(np.flatnonzero(breaks) + 1), len(found)]
    for first, last in pairwise(cuts):
        yield found[first:last], _line(found[first:last], extents[first:last], axes[first])


def trusted_lines(found: Sequence[Glyph], drawing: Drawing) -> list[Line]:
    """The lines whose characters are what they look like. Some fonts map their glyphs to wrong characters."""
    runs = list(_runs(found)) if found else []
    samples: dict[int, Line] = {}
    for run, line in runs:
        places = [i for i, character in enumerate(line.text) if character != " "]
        for font in {glyph.font for glyph in run}:
            in_font = [place for place, glyph in zip(places, run, strict=False) if glyph.font == font][:_SAMPLE]
            sample = line.excerpt(in_font[0], in_font[-1] + 1)
            if font not in samples or len(fold(sample.text)) > len(fold(samples[font].text)):
                samples[font] = sample
    read = lines.read(drawing.rgb, [sample.part(0, len(sample.text)) for sample in samples.values()], paddle.spell)
    wrong = {
        font
        for (font, sample), seen in zip(samples.items(), read, strict=True)
        if len(fold(seen.text)) >= 4
        and lines.certainty(seen) > 0.85
        and fuzz.ratio(fold(seen.text), fold(sample.text)) < 60
    }

    def is_trusted(run: Sequence[Glyph]) -> bool:
        unmapped = sum(unicodedata.category(x.character).startswith("C") or x.character == "\ufffd" for x in run)
        return unmapped <= (len(run) > 1) and not any(glyph.font in wrong for glyph in run)  # one may be a bullet

    return [line for run, line in runs if is_trusted(run)]
