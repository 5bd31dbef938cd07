"""Heights as text, with a point on each line."""

import io
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import PurePath
from typing import IO, NamedTuple

import numpy as np
from defusedxml import ElementTree
from pyproj import CRS
from pyproj.exceptions import CRSError

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.units import USUAL_FILLS
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.addresses import open_bytes, suffix_of
from fieldwalker.core.geo.crs import parse_crs

TEXT_SUFFIXES = {".xyz", ".txt", ".csv", ".asc", ".dat", ".pts"}
_SAMPLED_LINES, _MOST_COLUMNS, _PIECE = 100, 24, 2**23
_NUMBER = re.compile(r'\s*"?\s*[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*"?\s*')
_NAMES = (
    "x|e|east.*|lon.*|rechts.*|ost.*",
    "y|n|north.*|lat.*|hoch.*|nord.*",
    "z|h|height.*|elev.*|alt.*|h.{1,2}he|cota",
    "class.*",
)


class Layout(NamedTuple):
    """How a file is written. `columns` are those of x, y and the height, and of the class if a header names one."""

    header_lines: int
    delimiter: str | None
    has_decimal_commas: bool
    columns: tuple[int, ...]

    def parse(self, lines: list[str]) -> Array:
        """A row for each line with text on it. Raises ValueError."""
        # A spreadsheet writes an empty row as its delimiters.
        lines = [line for line in lines if line.strip(' \t,;"\x1a') and line[0] != "#"]
        if self.has_decimal_commas:
            lines = [line.replace(",", ".") for line in lines]
        if not lines:
            return np.empty((0, len(self.columns)))
        return np.loadtxt(lines, delimiter=self.delimiter, usecols=self.columns, quotechar='"', ndmin=2)


@contextmanager
def _open_text(address: str) -> Iterator[IO[str]]:
    with open_bytes(address) as file:
        yield io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace")


def _first_lines(address: str) -> list[str]:
    with _open_text(address) as text:
        return text.read(2**16).split("\n")[:_SAMPLED_LINES]


def is_grid_with_header(address: str) -> bool:
    """Whether a text file starts as the grids of ESRI, GRASS or Surfer do, which GDAL reads."""
    return any(re.match(r"\s*(ncols|nrows|north:|dsaa)\s", line.lower()) for line in _first_lines(address)[:6])


def holds_points(address: str) -> bool:
    """Whether a text file is a list of points. One that is named so is, and reading it will say what is wrong."""
    return not is_grid_with_header(address) and (suffix_of(address) == ".xyz" or _layout_of(address) is not None)


def _layout_of(address: str) -> Layout | None:
    """How a file's first lines hold points, or None if they do not."""
    lines = _first_lines(address)
    for start, line in enumerate(lines):
        # Spaces beside semicolons may separate thousands.
        for delimiter in (";",) if ";" in line else ("\t", None, ","):
            fields = line.split(delimiter)
            is_number = [bool(_NUMBER.fullmatch(each)) and not each.endswith(",") for each in fields]
            if 3 <= sum(is_number) <= _MOST_COLUMNS:
                rows = [each.split(delimiter) for each in lines[start:-1]]
                named = (_named_columns(each.lstrip("#/ ").split(delimiter)) for each in reversed(lines[:start]))
                columns = next(filter(None, named), None) or _usual_columns(rows)
                if max(columns) < len(fields) and all(is_number[column] for column in columns):
                    has_points = any("." in fields[column] for column in columns)
                    return Layout(start, delimiter, not has_points and "," in "".join(map("".join, rows)), columns)
    return None


def _named_columns(header: list[str]) -> tuple[int, ...]:
    words = [[*re.findall(r"[^\W\d_]+", name.lower())] for name in header]
    found = [
        next((index for index, own in enumerate(words) if any(re.fullmatch(names, word) for word in own)), None)
        for names in _NAMES
    ]
    return () if None in found[:3] else tuple(index for index in found if index is not None)


def _usual_columns(rows: list[list[str]]) -> tuple[int, ...]:
    """The first three, unless the very first numbers the lines. In a grid, y stays the same while x counts up."""
    rows = [row for row in rows if len(row) > 3][:10]
    is_counted = len(rows) > 2 and all(row[0].strip().isdecimal() for row in rows)
    is_counted = is_counted and int(rows[0][0]) <= 1 and set(np.diff([int(row[0]) for row in rows])) == {1}
    return (1, 2, 3) if is_counted else (0, 1, 2)


def text_points(address: str, classes: Collection[int] = (2,)) -> Iterator[Array]:
    """Rows of x, y and height, a few megabytes at a time. A fill value becomes NaN."""
    if (layout := _layout_of(address)) is None:
        raise FieldwalkerError(
            tr(
                "{} does not start with lines of x, y and height. Save it as UTF-8 text with these columns, and "
                "without separators of thousands."
            ).format(PurePath(address).name)
        )
    nodata = _nodata_beside(address)
    with _open_text(address) as text:
        done = len(list(islice(text, layout.header_lines)))
        while piece := text.read(_PIECE):
            lines = (piece + text.readline()).removesuffix("\n").split("\n")
            try:
                rows = layout.parse(lines)
            except ValueError as error:
                raise _bad_line(address, layout, lines, done) from error
            done += len(lines)
            rows[rows[:, 2] == nodata, 2] = np.nan
            if rows.shape[1] > 3:
                rows = rows[np.isin(rows[:, 3], list(classes)), :3]
            rows[np.isin(rows[:, 2], USUAL_FILLS) | ~(np.abs(rows[:, 2]) < 1e30), 2] = np.nan
            yield rows[np.isfinite(rows[:, 0] + rows[:, 1])]


def _bad_line(address: str, layout: Layout, lines: list[str], before: int) -> FieldwalkerError:
    """The error for the first line that cannot be parsed, which is found by halving."""
    while len(lines) > 1:
        half = len(lines) // 2
        try:
            layout.parse(lines[:half])
            lines, before = lines[half:], before + half
        except ValueError:
            lines = lines[:half]
    return FieldwalkerError(
        tr("Line {:,} of {} is {!r}, and not x, y and a height as in the lines before. Correct or delete it.").format(
            before + 1, PurePath(address).name, lines[0][:60]
        )
    )


def crs_beside(address: str) -> CRS | None:
    """The CRS in the .prj file of the same name, or in GDAL's notes on the file."""
    stem = re.sub(r"\.\w+(\.gz)?$", "", address, flags=re.IGNORECASE)
    for suffix in (".prj", ".PRJ"):
        with suppress(FieldwalkerError, KeyError, CRSError), _open_text(stem + suffix) as text:
            return CRS(text.read())
    return parse_crs(_noted(address, "SRS"))


def _nodata_beside(address: str) -> float:
    """The nodata value in GDAL's notes on the file."""
    return float(_noted(address, "PAMRasterBand/NoDataValue") or "nan")


def _noted(address: str, element: str) -> str | None:
    with suppress(OSError, ElementTree.ParseError):
        return str(ElementTree.parse(f"{address}.aux.xml").findtext(element, ""))
    return None
