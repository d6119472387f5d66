"""Typeset pages with exact labels: prose, tables, invoices, receipts and figures."""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from common.synth import strings, text
from common.synth.assets import Assets, Font, Rng, log_uniform, pick


class Page(NamedTuple):
    image: np.ndarray
    foreground: np.ndarray  # 255 on strokes and rules
    lines: np.ndarray  # (N, 2, 2): the ends of each text line's midline, and of each rule
    texts: tuple[tuple[str, tuple[int, int, int, int]], ...] = ()  # each piece of text with its box, in order


def _plain_font(rng: Rng, assets: Assets, characters: str) -> Font | None:
    """Of a few fonts, the one most like a book's: upright, light and not wide."""

    def oddness(font: Font) -> float:
        stem = font.glyph("l", 40).coverage
        return float(stem.sum() / 255 / len(stem) + abs(font.glyph("n", 40).advance - 22) + 9 * font.capitals_only)

    fonts = [font for _ in range(4) if (font := assets.font(rng, characters))]
    return min(fonts, key=lambda font: oddness(font) + 5 * ("ital" in font.path.name.lower()), default=None)


class _Setter:
    def __init__(self, rng: Rng, assets: Assets, shape: tuple[int, int], em: int, capitals: bool = False) -> None:
        self.rng, self.assets, self.em, self.capitals = rng, assets, em, capitals
        kind = rng.random()
        paper = np.full(3, 255.0) if kind < 0.5 else 255 - rng.uniform(0, 45) * rng.uniform((0, 0.3, 0.5), 1)
        paper = paper if kind < 0.88 else text.colour(rng)
        self.ink = np.full(3, 130 * rng.random() ** 2) if paper.mean() > 130 else np.full(3, rng.uniform(215, 255))
        self.ink = self.ink * min(1.0, paper.mean() / 230) if paper.mean() > 130 else self.ink
        self.accent = text.contrasting(rng, paper, 70) if rng.random() < 0.7 else self.ink
        self.paper, self.image, self.foreground = paper, text.flat(shape, paper), np.zeros(shape, np.uint8)
        self.lines: list[tuple[tuple[float, float], tuple[float, float]]] = []
        self.texts: list[tuple[str, tuple[int, int, int, int]]] = []
        chinese = _plain_font(rng, assets, "az汉。") if rng.random() < 0.15 else None
        latin = (
            assets.font(rng, strings.PRINTABLE) if rng.random() < 0.2 else _plain_font(rng, assets, strings.PRINTABLE)
        )
        self.chinese, self.font = bool(chinese), chinese or latin
        self.pitch = round(em * rng.uniform(1.2, 1.9))

    def finished(self) -> Page:
        return Page(self.image, self.foreground, np.array(self.lines, np.float32).reshape(-1, 2, 2), tuple(self.texts))

    def words(self, width: float, em: int | None = None) -> str:
        """As much text as fits."""
        em, font = em or self.em, self.font
        if font is None:
            return ""
        count = int(width / em) + 1
        content = (
            strings.chinese(self.rng, count) if self.chinese else strings.sentence(self.rng, self.assets, 3 * count)
        )
        content = "".join(filter(font.characters.__contains__, content.upper() if self.capitals else content))
        fits = int(np.searchsorted(np.cumsum([font.glyph(character, em).advance for character in content]), width))
        return content[:fits].rsplit(" ", 1)[0].strip()

    def write(
        self, content: str, x: float, y: int, em: int | None = None, colour: np.ndarray | None = None, align: float = 0
    ) -> None:
        """`y` is the baseline. `align` is 0 for text that starts at `x`, and 1 for text that ends there."""
        if not content or self.font is None or not set(content) <= self.font.characters:
            return
        em = em or self.em
        coverage = text.draw_line(self.font, content, em)[0]
        rows, columns = coverage.shape
        left, top = int(x - align * columns), y + min(self.font.glyph(character, em).top for character in content)
        if min(left, top) < 0 or top + rows > len(self.image) or left + columns > self.image.shape[1]:
            return
        area = np.s_[top : top + rows, left : left + columns]
        self.image[area] = text.over(
            self.image[area], text.flat(coverage.shape, self.ink if colour is None else colour), coverage
        )
        self.foreground[area] |= coverage
        self.lines.append(((left, y - 0.3 * em), (left + columns - 1, y - 0.3 * em)))
        self.texts.append((content, (left, top, left + columns, top + rows)))

    def rule(self, x0: int, y0: int, x1: int, y1: int) -> None:
        for canvas, colour in ((self.image, ((self.accent * 2 + self.paper) / 3).tolist()), (self.foreground, 255)):
            cv2.line(canvas, (x0, y0), (x1, y1), colour, max(1, self.em // 14))
        self.lines.append(((x0, y0), (x1, y1)))

    def bar(self, x0: int, y0: int, x1: int, y1: int, colour: np.ndarray) -> None:
        cv2.rectangle(self.image, (x0, y0), (x1, y1), colour.tolist(), -1)

    def heading(self, x0: int, x1: int, y: int, bottom: int) -> int:
        em, align = round(self.em * log_uniform(self.rng, 1.2, 3.2)), pick(self.rng, (0, 0, 0.5, 1))
        if y + 1.3 * em < bottom:
            content = self.words((x1 - x0) * self.rng.uniform(0.25, 0.8), em)
            self.write(content.title(), x0 + align * (x1 - x0), y + em, em, self.accent, align)
        return y + 2 * em

    def prose(self, x0: int, x1: int, y: int, bottom: int) -> int:
        count = int(self.rng.integers(3, 16))
        for i in range(min(count, (bottom - y) // self.pitch)):
            start = x0 + 2 * self.em * (i == 0)
            self.write(
                self.words((x1 - start) * (self.rng.uniform(0.2, 1) if i == count - 1 else 1)), start, y + self.em
            )
            y += self.pitch
        return y + self.pitch // 2

    def addresses(self, x0: int, x1: int, y: int, bottom: int) -> int:
        count = min(int(self.rng.integers(2, 7)), (bottom - y) // self.pitch)
        sides = [(x0, 0), pick(self.rng, ((x1, 1), ((x0 + x1) // 2, 0)))]
        for x, align in sides if self.rng.random() < 0.6 else [pick(self.rng, sides)]:
            for i in range(count):
                self.write(
                    self.words((x1 - x0) * self.rng.uniform(0.12, 0.4)), x, y + self.em + i * self.pitch, align=align
                )
        return y + round((count + self.rng.uniform(1, 4)) * self.pitch)

    def table(self, x0: int, x1: int, y: int, bottom: int) -> int:
        rng, pitch = self.rng, round(self.em * self.rng.uniform(1.6, 3.2))
        columns = int(np.clip(rng.integers(2, 8), 2, max(2, (x1 - x0) // (8 * self.em))))
        edges = np.r_[x0, np.linspace(x0 + (x1 - x0) * rng.uniform(1, 1.5) / columns, x1, columns)].astype(int).tolist()
        rows = min(int(rng.integers(3, 16)), (bottom - y) // pitch)
        banner, stripes, across, down = rng.random(4) < (0.55, 0.2, 0.55, 0.3)
        filled = rows if rng.random() < 0.7 else rows // 2
        for row in range(rows):
            top, colour = y + row * pitch, self.paper if banner and row == 0 else None
            if colour is not None or (stripes and row % 2):
                self.bar(x0, top, x1, top + pitch, self.accent if row == 0 else 0.87 * self.paper + 0.13 * self.accent)
            for left, right in pairwise(edges if row <= filled else []):
                worded, baseline = left == x0 or row == 0, top + (pitch + self.em * 2 // 3) // 2
                content = self.words((right - left - self.em) * rng.uniform(0.5, 1)) if worded else strings.amount(rng)
                self.write(
                    content, left + self.em / 2 if worded else right - self.em / 2, baseline, None, colour, not worded
                )
            if across or row == 0:
                self.rule(x0, top + pitch, x1, top + pitch)
        for x in edges if down and rows > 0 else []:
            self.rule(x, y, x, y + rows * pitch)
        return y + (max(rows, 0) + 1) * pitch

    def total(self, x0: int, x1: int, y: int, bottom: int) -> int:
        left = int(x1 - (x1 - x0) * self.rng.uniform(0.25, 0.45))
        if y + 2 * self.pitch < bottom:
            self.bar(left, y, x1, y + 2 * self.pitch, self.accent)
            self.write(
                strings.amount(self.rng), x1 - self.em, y + self.pitch + self.em // 2, self.em * 3 // 2, self.paper, 1
            )
        return y + 3 * self.pitch

    def figure(self, x0: int, x1: int, y: int, bottom: int) -> int:
        height, x1 = (
            min(int((x1 - x0) * self.rng.uniform(0.25, 0.9)), bottom - y),
            x1 - int((x1 - x0) * pick(self.rng, (0, 0, 0.4))),
        )
        if height > 4 * self.em and self.rng.random() < 0.7:
            self.image[y : y + height, x0:x1] = text.photo_crop(self.rng, self.assets, (height, x1 - x0, 3), 0.5)
        elif height > 4 * self.em:
            for left, right in pairwise(np.linspace(x0, x1, self.rng.integers(4, 12)).astype(int).tolist()):
                self.bar(left + self.em, y + int(height * self.rng.random()), right, y + height, self.accent)
            self.rule(x0, y + height, x1, y + height)
        return y + max(height, 0) + self.pitch


def typeset(rng: Rng, assets: Assets, width: int = 800) -> Page:
    """A page whose short side is about `width` px."""
    kind = pick(rng, ("prose", "prose", "report", "report", "magazine", "invoice", "invoice", "invoice", "receipt"))
    shape = round(width * rng.uniform(1.25, 1.55)), width
    shape = (shape[0], width // 2) if kind == "receipt" else shape[::-1] if rng.random() < 0.07 else shape
    em = max(6, round(width * log_uniform(rng, 0.013, 0.028)))
    page = _Setter(rng, assets, shape, em, capitals=rng.random() < (0.75 if kind == "receipt" else 0.04))
    if rng.random() < 0.12:  # a band of colour that runs off the sheet
        y = pick(rng, (0, shape[0]))
        page.bar(0, y, shape[1], abs(y - int(shape[0] * rng.uniform(0.02, 0.06))), page.accent)
    left, right, top, bottom = (
        (np.repeat(shape[::-1], 2) * rng.uniform(0.03, 0.14) * rng.uniform(0.6, 1.3, 4)).astype(int).tolist()
    )
    right, bottom = shape[1] - right, shape[0] - bottom
    end = bottom if rng.random() < 0.75 else int(shape[0] * rng.uniform(0.3, 0.8))
    if kind != "prose" or rng.random() < 0.3:
        top = page.heading(left, right, top, bottom)
    if kind in ("invoice", "receipt"):
        for block in (
            page.addresses,
            pick(rng, (page.addresses, page.heading)),
            page.table,
            page.total,
            page.addresses,
        ):
            top = block(left, right, top, bottom) if top < bottom else top
    else:
        extras = {"prose": [], "report": [page.table, page.table, page.figure], "magazine": [page.figure] * 3}[kind]
        columns = pick(rng, (2, 3) if kind == "magazine" else (1, 1, 1, 2))
        for x0, x1 in pairwise(np.linspace(left, right + 2 * page.em, columns + 1).astype(int).tolist()):
            y = top
            while y + page.pitch < end:
                y = pick(rng, [page.prose] * 5 + [page.heading, *extras])(x0, x1 - 2 * page.em, y, end)
    if rng.random() < 0.5:
        page.write(page.words(shape[1] * rng.uniform(0.05, 0.5)), shape[1] / 2, bottom + 2 * page.em, align=0.5)
    return page.finished()


def _fixed_pitch_font(rng: Rng, assets: Assets) -> Font | None:
    fonts = (assets.font(rng, strings.PRINTABLE) for _ in range(150))
    return next((font for font in fonts if font and font.glyph("i", 40).advance == font.glyph("m", 40).advance), None)


def running_text(rng: Rng, assets: Assets, shape: tuple[int, int], em: int, margin: int = 3) -> Page:
    """One column of lines, so that their order is beyond doubt: as in a book, on a form, or on a till receipt."""
    kind = pick(rng, ("book",) * 5 + ("form",) * 3 + ("receipt",) * 2)
    page = _Setter(rng, assets, shape, em, capitals=kind == "receipt" and rng.random() < 0.7)
    if kind == "receipt":
        page.chinese, page.font = False, _fixed_pitch_font(rng, assets) or _plain_font(rng, assets, strings.PRINTABLE)
    if rng.random() < 0.4:
        page.pitch = round(em * rng.uniform(1.08, 1.3))
    width, first = shape[1] - 2 * margin, margin + em + int(rng.integers(em // 2 + 1))
    for y in range(first, shape[0] - margin - em // 4, page.pitch):
        if kind == "book":
            page.write(page.words(width), margin, y)
        elif kind == "receipt" and rng.random() < 0.5 and width > 12 * em:
            page.write(page.words((width - 7 * em) * rng.uniform(0.5, 1)), margin, y)
            page.write(strings.amount(rng), margin + width, y, align=1)
        elif rng.random() < 0.6 or not page.texts:
            content, align = page.words(width * rng.uniform(0.3, 0.9)), pick(rng, (0, 0, 0.5, 1))
            if banner := kind == "form" and rng.random() < 0.15:
                page.bar(0, y - em, shape[1], y - em + page.pitch, page.accent)
            content = content if rng.random() < 0.6 else strings.amount(rng)
            page.write(content, margin + align * width, y, colour=page.paper if banner else None, align=align)
        elif rng.random() < 0.5:
            page.rule(0, y - em // 3, shape[1], y - em // 3)
    return page.finished()
