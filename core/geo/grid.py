"""Where a raster's cells lie, and every conversion between the three frames of coordinates.

- Cells are separate rows and columns. (0, 0) is the centre of the first cell.
- Pixels are x and y along the last axis, as networks and pictures have them. (0, 0) is the first cell's outer corner.
- The map has x and y along the last axis, in the grid's CRS.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from affine import Affine
from pyproj import CRS

from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.crs import metres_per_unit

_FAR_AWAY = 1e9


def cells_to_pixels(rows: Array, cols: Array) -> Array:
    """Positions in cells as pixels.

    >>> cells_to_pixels(np.array(0), np.array(2)).tolist()
    [2.5, 0.5]
    """
    return np.stack([cols, rows], axis=-1) + 0.5


def pixels_to_cells(pixels: Array) -> tuple[Array, Array]:
    """The fractional rows and columns of positions in pixels."""
    return pixels[..., 1] - 0.5, pixels[..., 0] - 0.5


class Window(NamedTuple):
    """A block of cells. It may reach beyond its raster."""

    top: int
    left: int
    rows: int
    cols: int

    @classmethod
    def around(cls, rows: Array, cols: Array, margin: int = 0) -> Self:
        """The smallest window that holds the cells at these positions, plus a margin."""
        top, left = math.floor(rows.min()) - margin, math.floor(cols.min()) - margin
        return cls(top, left, math.ceil(rows.max()) + margin + 1 - top, math.ceil(cols.max()) + margin + 1 - left)

    @property
    def bottom(self) -> int:
        """The first row below the window."""
        return self.top + self.rows

    @property
    def right(self) -> int:
        """The first column past the window."""
        return self.left + self.cols

    @property
    def origin(self) -> tuple[int, int]:
        """Its top left corner in pixels."""
        return self.left, self.top

    @property
    def is_empty(self) -> bool:
        """Whether it holds no cell."""
        return self.rows <= 0 or self.cols <= 0

    def grown(self, margin: int) -> "Window":
        """The window with `margin` more cells on every side."""
        return Window(self.top - margin, self.left - margin, self.rows + 2 * margin, self.cols + 2 * margin)

    def moved(self, down: int, across: int) -> "Window":
        """The same block elsewhere."""
        return self._replace(top=self.top + down, left=self.left + across)

    def contains(self, other: "Window") -> bool:
        """Whether it holds every cell of the other."""
        return self.overlap(other) == other

    def overlap(self, other: "Window") -> "Window":
        """The cells in both windows."""
        top, left = max(self.top, other.top), max(self.left, other.left)
        return Window(top, left, min(self.bottom, other.bottom) - top, min(self.right, other.right) - left)

    def inside(self, outer: "Window") -> tuple[slice, slice]:
        """The index of this window in an array that holds `outer`."""
        top, left = self.top - outer.top, self.left - outer.left
        return slice(top, top + self.rows), slice(left, left + self.cols)

    def cut_from(self, array: Array) -> Array:
        """These cells of an array as float32, NaN beyond it and where it is masked."""
        extent = Window(0, 0, *array.shape)
        values, part = np.full((self.rows, self.cols), np.nan, dtype=np.float32), self.overlap(extent)
        if not part.is_empty:
            cells = array[part.inside(extent)]
            values[part.inside(self)] = cells.astype(np.float32).filled(np.nan) if np.ma.isMaskedArray(cells) else cells  # type: ignore[attr-defined]
        return values

    def holds(self, rows: Array, cols: Array) -> Array:
        """Which of these cells are in the window."""
        return (rows >= self.top) & (rows < self.bottom) & (cols >= self.left) & (cols < self.right)

    def holds_pixels(self, pixels: Array) -> Array:
        """Which of these positions in pixels are in the window."""
        return self.holds(pixels[..., 1], pixels[..., 0])

    def split(self, size: int) -> list["Window"]:
        """Square parts, row by row.

        >>> Window(0, 0, 2, 3).split(2)
        [Window(top=0, left=0, rows=2, cols=2), Window(top=0, left=2, rows=2, cols=1)]
        """
        return [
            Window(top, left, size, size).overlap(self)
            for top in range(self.top, self.bottom, size)
            for left in range(self.left, self.right, size)
        ]


@dataclass(frozen=True)
class Grid:
    """A raster's shape and place."""

    crs: CRS | None
    transform: Affine
    rows: int
    cols: int

    @property
    def window(self) -> Window:
        """All of its cells."""
        return Window(0, 0, self.rows, self.cols)

    @property
    def corners(self) -> Array:
        """The x and y of its four corners, in order round the edge."""
        return self.pixels_to_map(np.array([(0, 0), (self.cols, 0), (self.cols, self.rows), (0, self.rows)]))

    @property
    def cell(self) -> float:
        """The width in metres of a square with a cell's area. It means nothing in degrees."""
        return math.sqrt(abs(self.transform.determinant)) * metres_per_unit(self.crs)

    @property
    def anchor(self) -> tuple[int, int]:
        """The first cell's row and column on a north-up lattice fixed to the map, which a crop or a margin leaves."""
        a, _, c, _, e, f = self.transform[:6]
        return math.floor(f / e + 0.25), math.floor(c / a + 0.25)

    def clipped(self, window: Window) -> "Grid":
        """The grid of some of its cells."""
        a, b, _, d, e, _ = self.transform[:6]
        x, y = self.pixels_to_map(np.array(window.origin))
        return Grid(self.crs, Affine(a, b, x, d, e, y), window.rows, window.cols)

    def cells_to_map(self, rows: Array, cols: Array) -> Array:
        """The x and y of fractional rows and columns, along a new last axis."""
        return _transformed(self.transform, cols + 0.5, rows + 0.5)

    def pixels_to_map(self, pixels: Array) -> Array:
        """The x and y of positions in pixels."""
        return _transformed(self.transform, pixels[..., 0], pixels[..., 1])

    def map_to_cells(self, points: Array) -> tuple[Array, Array]:
        """The fractional rows and columns of points."""
        return pixels_to_cells(self.map_to_pixels(points))

    def map_to_pixels(self, points: Array) -> Array:
        """The positions of points in pixels."""
        return _transformed(~self.transform, points[..., 0], points[..., 1])

    def cells_under(self, points: Array) -> tuple[Array, Array]:
        """The whole row and column on which each point lies. A point that has no place is put far off the grid."""
        with np.errstate(invalid="ignore"):
            pixels = np.nan_to_num(self.map_to_pixels(points), nan=_FAR_AWAY).clip(-_FAR_AWAY, _FAR_AWAY)
        whole = np.floor(pixels).astype(np.int64)
        return whole[..., 1], whole[..., 0]


def _transformed(transform: Affine, x: Array, y: Array) -> Array:
    a, b, c, d, e, f = transform[:6]
    return np.stack([a * x + b * y + c, d * x + e * y + f], axis=-1)
