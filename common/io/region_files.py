"""Reading boxes and polygons from text: ICDAR's and SCUT-EnsText's files, and tables with a header."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count, takewhile
from pathlib import Path, PureWindowsPath
from statistics import mode
from typing import Any, NamedTuple

import numpy as np

from common.errors import InputError
from common.io.files import read_lines
from common.io.regions import Region, polygon

Line = tuple[int, str]  # with its number in the file
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_FIELD = re.compile(rf"""[\s"'(\[]*({_NUMBER})["')\]]*(?:\s*[,;|]|\s+|$)""")
_ALONE = re.compile(rf'(?<![^\s,;|"]){_NUMBER}(?![^\s,;|"])')
_COMMENT = re.compile(r"\s*#(?![A-Z/]{3})")  # but not a spreadsheet's #REF! or #N/A
_DECIMAL_COMMA = re.compile(r'[^a-zA-Z]*(\d,\d+"?[;\t] *"?\d|\d"?[;\t] *"?\d+,\d+"?[;\t]|"\d+,\d+")')
_UNCLEAR = re.compile(r"^\W*(id|index|n[or]\.?)?\"?[,;\t]\W*\w|\b(w|h|width|height)\b", re.IGNORECASE)
_MLT_SCRIPT = re.compile("(Arabic|Latin|Chinese|Japanese|Korean|Bangla|Hindi|Symbols|Mixed|None),")
_SYNONYMS = {
    "left": "x xmin minx xleft startx xstart",
    "top": "y ymin miny ytop starty ystart",
    "right": "xmax maxx xright endx xend",
    "bottom": "ymax maxy ybottom endy yend",
    "width": "w",
    "height": "h",
    "cx": "xc xcenter xcentre centerx centrex",
    "cy": "yc ycenter ycentre centery centrey",
    "text": "transcription word",
    "file": "filename image imagename img path filepath imagepath",
}
_MEANINGS = {word: name for name, words in _SYNONYMS.items() for word in words.split()}
# In order of preference: beside two corners, as in Pascal VOC, a width and a height are the picture's.
_BOXES = (
    "left top right bottom",
    "left top width height",
    "x0 y0 width height",
    "x1 y1 width height",
    "cx cy width height",
)


class _Header(NamedTuple):
    separator: str
    names: list[str]
    coordinates: list[str]  # the columns that place a region: a polygon's, or one of `_BOXES`


@contextmanager
def _naming(path: Path, number: int) -> Iterator[None]:
    try:
        yield
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}, line {number}: {error}") from error


def _table(lines: Iterable[str], separator: str) -> Any:
    stripped = (line.strip() if separator == " " else line for line in lines)
    return csv.reader(stripped, delimiter=separator, skipinitialspace=True, strict=True)


def _header(line: str) -> _Header | None:
    """What the line says of the columns, if it names those of a box or a polygon."""
    for separator in ",;\t| ":
        [cells] = _table([re.sub('^# +|"', "", line).casefold()], separator)
        names = [re.sub(r"^b?box|(px|pixels)$", "", re.sub(r"[\W_]", "", cell)) for cell in cells]
        names = [_MEANINGS.get(name, name) for name in names]
        numbers = takewhile(lambda n: {f"x{n}", f"y{n}"} <= set(names), count("x0" not in names))  # noqa: B023
        corners = [f"{axis}{n:d}" for n in numbers for axis in "xy"]
        for wanted in (corners, *map(str.split, _BOXES)):
            if len(wanted) >= 4 and set(wanted) <= set(names):
                if repeated := [name for name in wanted if names.count(name) > 1]:
                    raise InputError(f"two columns give '{repeated[0]}'; keep one")
                return _Header(separator, names, wanted)
    return None


def _coordinate(name: str, cell: str) -> float:
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cell):
        raise InputError(f"the comma in {cell} may mark decimals or thousands; write the number without it")
    if not re.fullmatch(_NUMBER, number := cell.replace(",", ".")):
        raise InputError(f"expected a number for {name}, not '{cell}'")
    return float(number)


def _by_header(path: Path, header: _Header, lines: list[Line], image: Path | None) -> list[Region]:
    regions: list[Region] = []
    files, sums = [], np.zeros(len(header.coordinates))
    table = _table((line for _, line in lines), header.separator)
    while table.line_num < len(lines):  # a quoted cell can hold several lines
        with _naming(path, lines[table.line_num][0]):
            cells = [cell.strip() for cell in next(table)]
            if any(cells[len(header.names) :]) and header.names[-1] != "text":
                raise InputError(f"it has {len(cells)} columns, but the header has {len(header.names)}")
            row = dict(zip(header.names, cells, strict=False))
            values = np.array([_coordinate(name, row.get(name, "")) for name in header.coordinates])
            if len(regions) > 1 and np.allclose(values, sums) and re.search(r"(?i)\b(total|sum)", " ".join(cells)):
                continue
            sums += values
            if "width" in header.coordinates:
                corner = values[:2] - values[2:] / 2 * ("cx" in header.coordinates)
                values = np.concatenate([corner, corner + values[2:]])
            regions.append(Region(polygon(values), row.get("text", "")))
            files.append(PureWindowsPath(row.get("file", "")).stem.casefold())  # it takes both kinds of slash
    if len(set(files)) < 2 or image is None:
        return regions
    return [region for region, file in zip(regions, files, strict=True) if file == image.stem.casefold()]


def _numbers(line: str) -> list[re.Match[str]]:
    fields: list[re.Match[str]] = []
    while field := _FIELD.match(line, fields[-1].end() if fields else 0):
        fields.append(field)
    return fields


def _by_position(path: Path, lines: list[Line]) -> list[Region]:
    rows = [(number, line, _numbers(line)) for number, line in lines]
    first = [float(fields[0][1]) if len(fields) % 2 else None for _, _, fields in rows]
    if rows and first in (list(range(len(rows))), list(range(1, len(rows) + 1))):
        raise InputError(f"{path}: its first column may number the rows; add a header such as id,x0,y0,x1,y1")
    # Text can begin with numbers too ("1,000"). Where most lines have words, those show how many are coordinates.
    worded = [len(fields) for _, line, fields in rows if fields and line[fields[-1].end() :].strip(" \t,;")]
    usual = mode(worded) if 2 * len(worded) > len(rows) else 0
    regions = []
    for number, line, fields in rows:
        length = usual if usual in (4, 8) and usual < len(fields) < usual + 4 else len(fields) // 2 * 2
        with _naming(path, number):
            if _DECIMAL_COMMA.match(line):
                raise InputError("a comma may be a decimal sign or a separator here; write decimals with a point")
            if length < 4:
                raise InputError("expected x0,y0,x1,y1 or at least three x,y points")
            points = polygon([float(field[1]) for field in fields[:length]])
        regions.append(Region(points, line[fields[length - 1].end() :].strip(' \t,;"')))
    if all(_MLT_SCRIPT.match(text) for _, text in regions):
        return [Region(points, text.partition(",")[2]) for points, text in regions]
    return regions


def read_regions(path: Path, image: Path | None = None) -> list[Region]:
    """The file's regions. Of a table whose file column names several pictures, only those of `image`."""
    lines = [(number, line) for number, line in enumerate(read_lines(path), 1) if line.strip(' \t,;"')]

    def is_heading(line: str) -> bool:
        # A first row with one bad number is not a heading: skipping it would leave its text in the picture.
        return bool(_COMMENT.match(line)) or (len(_ALONE.findall(line)) < 3 and len(_numbers(line)) < 2)

    headings, header = list(takewhile(lambda line: is_heading(line[1]), lines)), None
    rows = [line for line in lines[len(headings) :] if not _COMMENT.match(line[1])]
    for index, (number, line) in enumerate(headings):
        with _naming(path, number):
            if header := _header(line):
                hashtags = header.names[0] == "text"
                rows = [line for line in lines[index + 1 :] if hashtags or not _COMMENT.match(line[1])]
                break
    if header:
        # Under x1,y1,x2,y2 alone, a row may be a polygon of any length.
        in_order = header.names == header.coordinates and "width" not in header.names
        if not in_order or (header.separator != "," and any(_DECIMAL_COMMA.match(line) for _, line in rows)):
            return _by_header(path, header, rows, image)
        return _by_position(path, rows)
    titles = [line for _, line in headings if not _COMMENT.match(line)]
    if titles and not rows:
        raise InputError(f"{path}: no line starts with coordinates; expected x0,y0,x1,y1 or x1,y1,x2,y2,x3,y3,...")
    if titles and (_UNCLEAR.search(titles[-1]) or (titles[-1].count(",") > 3 and len(_numbers(rows[0][1])) % 2)):
        raise InputError(f"{path}: its header does not say which columns are which; name them x0,y0,x1,y1")
    return _by_position(path, rows)


def parse_box(text: str) -> np.ndarray:
    fields = _numbers(text)
    if len(fields) != 4 or text[fields[-1].end() :].strip():
        raise InputError(f"box {text}: expected four numbers, X0,Y0,X1,Y1")
    return polygon([float(field[1]) for field in fields])
