"""Removing the glyphs, paths and picture pixels that lie in a mask from a page's content. The rest stays in place."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np
import pikepdf
from pikepdf import Dictionary, Name

from inkwright.pdf import pictures
from inkwright.pdf.drawing import transformed
from inkwright.pdf.fonts import Metrics, Unsupported, metrics

Instruction = tuple[list[Any], str]
_PAINTING = {"S", "s", "f", "F", "f*", "B", "B*", "b", "b*", "n"}
_SETTINGS = {"Tc": "spacing", "Tw": "word_spacing", "Tz": "stretch", "TL": "leading", "Ts": "rise", "Tr": "mode"}
_INVISIBLE = 3, 7  # text rendering modes
_DEEPEST = 12  # forms within forms


def matrix(values: Any) -> np.ndarray:
    return np.column_stack([np.array([float(value) for value in values]).reshape(3, 2), [0, 0, 1]])


@dataclass(frozen=True)
class _State:
    to_pixels: np.ndarray
    font: Metrics | None = None
    size: float = 0.0
    spacing: float = 0.0
    word_spacing: float = 0.0
    stretch: float = 100.0
    leading: float = 0.0
    rise: float = 0.0
    mode: float = 0


@dataclass
class Editor:
    """Edits one page. Forms and pictures are copied before they change, since other pages may share them."""

    document: pikepdf.Pdf
    area: pictures.Area
    hidden: np.ndarray  # a mask of glyphs that do not show, and go too
    fonts: dict[Any, Metrics] = field(default_factory=dict)

    def _inside(self, points: np.ndarray, *masks: np.ndarray) -> np.ndarray:
        """Points off the page count as inside."""
        size = np.array(self.hidden.shape[::-1])
        x, y = np.clip(np.round(points), 0, size - 1).astype(int).T
        return np.asarray(np.any([mask[y, x] for mask in masks], 0) | ((points < -1) | (points > size)).any(1))

    def _shown(self, items: list[Any], state: _State, cursor: np.ndarray) -> tuple[list[Any], float]:
        """A TJ array in which each removed run has become a gap, and how far the array advances."""
        if (font := state.font) is None or not state.size:
            raise Unsupported
        pieces: list[tuple[bytes | None, float, float]] = []  # code, advance, width
        for item in items:
            if not isinstance(item, pikepdf.String):
                pieces.append((None, -float(item) / 1000 * state.size, 0))
                continue
            data = bytes(item)
            for code in (data[i : i + font.code_length] for i in range(0, len(data), font.code_length)):
                width = font.widths.get(int.from_bytes(code), font.default) * state.size
                pieces.append((code, width + state.spacing + state.word_spacing * (code == b" "), width))
        advances, widths = np.array([piece[1:] for piece in pieces]).reshape(-1, 2).T
        along = (np.cumsum(advances) - advances + widths / 2) * state.stretch / 100
        middles = np.column_stack([along, np.full_like(along, state.rise + 0.3 * state.size)])
        removed = self._inside(transformed(middles, cursor @ state.to_pixels), self.area.mask, self.hidden)
        removed |= state.mode in _INVISIBLE
        if removed.any():
            items = []
            for kept, run in groupby(zip(pieces, removed, strict=True), lambda x: x[0][0] is not None and not x[1]):
                parts = [piece for piece, _ in run]
                gap = round(-1000 * sum(part[1] for part in parts) / state.size, 2)
                items.append(pikepdf.String(b"".join(part[0] or b"" for part in parts)) if kept else gap)
        return items, float(advances.sum()) * state.stretch / 100

    def _path(self, path: list[Instruction], state: _State) -> Iterator[Instruction]:
        """Without the subpaths that lie wholly in the mask: outlined letters, and a drawn barcode's squares."""
        starts = [i for i, (_, operator) in enumerate(path) if operator in ("m", "re")]
        for subpath in (path[a:b] for a, b in zip(starts, [*starts[1:], len(path)], strict=True)):
            points = np.array([float(x) for operands, _ in subpath for x in operands]).reshape(-1, 2)
            if subpath[0][1] == "re":
                points[1] += points[0]
            placed = transformed(points, state.to_pixels)
            x, y = np.clip(np.round([*placed, placed.mean(0)]), 0, np.array(self.hidden.shape[::-1]) - 1).astype(int).T
            if not self.area.near[y, x].all():
                yield from subpath

    def _font(self, font: Any) -> Metrics:
        if (key := font.objgen if font.is_indirect else font.unparse()) not in self.fonts:
            self.fonts[key] = metrics(font)
        return self.fonts[key]

    def _object(self, stream: Any, resources: Any, state: _State, depth: int) -> Any:
        if stream.Subtype == "/Image":
            return pictures.edited(self.document, stream, state.to_pixels, self.area)
        if depth > _DEEPEST:
            raise Unsupported
        inner = replace(state, to_pixels=matrix(stream.get("/Matrix", (1, 0, 0, 1, 0, 0))) @ state.to_pixels)
        content, used = self._edited(stream, stream.get("/Resources", resources), inner, depth + 1)
        kept = {key: stream[key] for key in ("/Subtype", "/BBox", "/Matrix", "/Group") if key in stream}
        return self.document.make_stream(content, Dictionary(kept | {"/Resources": used}))

    def _edited(self, owner: Any, resources: Any, state: _State, depth: int) -> tuple[bytes, Any]:
        """The new content, and the resources that it uses."""
        written: list[Any] = []
        path: list[Instruction] = []
        stack, line, cursor, clipping = [], np.eye(3), np.eye(3), False
        shared = {
            key: resources[key] for key in ("/ColorSpace", "/Shading", "/Pattern", "/ExtGState") if key in resources
        }
        used = Dictionary(shared | {"/Font": Dictionary(), "/XObject": Dictionary()})
        for instruction in pikepdf.parse_content_stream(owner):
            operands, operator = list(instruction.operands), str(instruction.operator)
            if operator == "INLINE IMAGE":
                if pictures.placed_over(state.to_pixels, self.area.mask):
                    raise Unsupported
                written.append(instruction)
                continue
            if operator in ("m", "l", "c", "v", "y", "re", "h"):
                path.append((operands, operator))
                continue
            if operator in ("W", "W*"):
                written, path, clipping = [*written, *path], [], True
            elif operator in _PAINTING:
                kept = list(self._path(path, state)) if self.area.touched and path else path
                written += kept
                operator, path, clipping = operator if kept or clipping else "n", [], False
            elif operator in ("BDC", "BMC", "EMC", "MP", "DP"):  # marked content can repeat the text
                continue
            elif operator == "q":
                stack.append(state)
            elif operator == "Q":
                state = stack.pop() if stack else state
            elif operator == "cm":
                state = replace(state, to_pixels=matrix(operands) @ state.to_pixels)
            elif operator == "Do":
                name = Name(f"/X{len(used.XObject)}")
                used.XObject[name], operands = (
                    self._object(resources.XObject[operands[0]], resources, state, depth),
                    [name],
                )
            elif operator == "Tf":
                used.Font[operands[0]] = font = resources.Font[operands[0]]
                state = replace(state, font=self._font(font), size=float(operands[1]))
            elif operator in _SETTINGS:
                state = replace(state, **{_SETTINGS[operator]: float(operands[0])})  # type: ignore[arg-type]
            elif operator in ("BT", "Tm"):
                line = cursor = matrix(operands) if operands else np.eye(3)
            elif operator == '"':
                written += [([operands[0]], "Tw"), ([operands[1]], "Tc")]
                state = replace(state, word_spacing=float(operands[0]), spacing=float(operands[1]))
            if operator in ("Td", "TD", "T*", "'", '"'):
                state = replace(state, leading=-float(operands[1])) if operator == "TD" else state
                step = operands if operator in ("Td", "TD") else (0, -state.leading)
                line = cursor = matrix((1, 0, 0, 1, *step)) @ line
            if operator in ("Tj", "TJ", "'", '"'):
                written += [([], "T*")] * (operator in "'\"")
                items, advance = self._shown(list(operands[0]) if operator == "TJ" else operands[-1:], state, cursor)
                operands, operator, cursor = [pikepdf.Array(items)], "TJ", matrix((1, 0, 0, 1, advance, 0)) @ cursor
            written.append((operands, operator))
        return pikepdf.unparse_content_stream([*written, *[([], "Q")] * len(stack)]), used

    def edit(self, page: pikepdf.Page, to_pixels: np.ndarray) -> None:
        try:
            content, used = self._edited(page, page.obj.get("/Resources", Dictionary()), _State(to_pixels), 0)
        except (pikepdf.PdfError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise Unsupported from error  # content that breaks the format, which a viewer may still draw
        page.obj.Contents, page.obj.Resources = self.document.make_stream(content), used
