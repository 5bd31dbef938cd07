"""Views of a band on other grids, computed window by window."""

import math
from collections.abc import Container
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from affine import Affine

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.band import Band
from fieldwalker.core.geo.crs import convert_points
from fieldwalker.core.geo.grid import Grid, Window
from fieldwalker.core.geo.height_band import HeightBand
from fieldwalker.core.geo.resampling import area_weights, bicubic, bilinear_at, nearest_at, weighted_means

# The side of the largest block that a view asks of the surface under it.
_BLOCK = 1536
_FILE_BLOCK = 256


class Surface(Protocol):
    """Values on a grid."""

    @property
    def grid(self) -> Grid:
        """Where its cells lie."""

    def may_have_data(self, window: Window) -> bool:
        """False if the window is known to be empty without reading it."""

    def read(self, window: Window) -> Array:
        """Float32 values, NaN where missing or beyond the grid."""


class Raster(Surface, Protocol):
    """A surface that the user gave, such as a `Band` or a `Dem`."""

    @property
    def name(self) -> str:
        """Its name in messages."""


@dataclass(frozen=True)
class Scaled:
    """A band in another unit. With `heights`, it is read through that."""

    band: Band
    factor: float
    heights: HeightBand | None = None

    @property
    def name(self) -> str:
        """The band's name in messages."""
        return self.band.name

    @property
    def grid(self) -> Grid:
        """The band's own grid."""
        return self.band.grid

    def may_have_data(self, window: Window) -> bool:
        """False if the window is known to be empty."""
        return self.band.may_have_data(window)

    def read(self, window: Window) -> Array:
        """The band's values times the factor."""
        return (self.heights or self.band).read(window, self.factor)


@dataclass(frozen=True)
class InMemory:
    """An array on a grid."""

    values: Array
    grid: Grid

    def may_have_data(self, window: Window) -> bool:
        """False beyond the grid."""
        return not window.overlap(self.grid.window).is_empty

    def read(self, window: Window) -> Array:
        """The array's values."""
        return window.cut_from(self.values)


class _View:
    """Fills a window block by block from the surface under it."""

    under: Surface
    grid: Grid
    block: int

    def needed(self, window: Window) -> Window:
        """The cells underneath that a window depends on."""
        raise NotImplementedError

    def _resample(self, window: Window, values: Array, needed: Window) -> Array:
        raise NotImplementedError

    def may_have_data(self, window: Window) -> bool:
        return self.under.may_have_data(self.needed(window))

    def read(self, window: Window) -> Array:
        values = np.full((window.rows, window.cols), np.nan, dtype=np.float32)
        for part in window.overlap(self.grid.window).split(self.block):
            needed = self.needed(part)
            if self.under.may_have_data(needed):
                values[part.inside(window)] = self._resample(part, self.under.read(needed), needed)
        return values


class Warped(_View):
    """A surface interpolated onto a grid in any CRS: bicubically, or by nearest neighbour."""

    # Positions are exact on a lattice fixed to the grid and linear between, so windows agree.
    _LATTICE = 32

    def __init__(self, under: Surface, grid: Grid, nearest: bool = False) -> None:
        self.under, self.grid, self._nearest = under, grid, nearest
        # Over a much finer surface, blocks are smaller.
        probe = self.needed(Window(grid.rows // 2, grid.cols // 2, 1, 1))
        self.block = self._LATTICE * min(max(_BLOCK // max(probe.rows, probe.cols), 1), 16)

    def _lattice(self, window: Window) -> tuple[Array, Array]:
        step = self._LATTICE
        rows = np.arange(window.top // step, (window.bottom - 1) // step + 2) * step
        cols = np.arange(window.left // step, (window.right - 1) // step + 2) * step
        points = self.grid.cells_to_map(*np.meshgrid(rows, cols, indexing="ij"))
        placed = convert_points(points, self.grid.crs, self.under.grid.crs)
        if not np.isfinite(placed).all():
            raise FieldwalkerError(
                tr("One raster lies outside the area in which another's CRS is valid. Check the CRS of each.")
            )
        return self.under.grid.map_to_cells(placed)

    def needed(self, window: Window) -> Window:
        """The cells underneath that a window depends on."""
        return Window.around(*self._lattice(window), margin=3)

    def interpolate(self, window: Window, values: Array, needed: Window, discrete: Container[int] = ()) -> Array:
        """Bring bands of `needed` to the window within their range: bilinearly, or if `discrete` by nearest cell."""
        rows, cols = self._positions(window, needed)
        bands = [
            nearest_at(band, rows, cols, True) if index in discrete else bilinear_at(band, rows, cols)
            for index, band in enumerate(values.reshape(-1, needed.rows, needed.cols))
        ]
        return np.stack(bands) if values.ndim == 3 else bands[0]

    def _resample(self, window: Window, values: Array, needed: Window) -> Array:
        positions = self._positions(window, needed)
        return nearest_at(values, *positions, False) if self._nearest else bicubic(values, *positions)

    def _positions(self, window: Window, needed: Window) -> tuple[Array, Array]:
        step = self._LATTICE
        rows, down = np.divmod(np.arange(window.rows) + window.top % step, step)
        cols, across = np.divmod(np.arange(window.cols) + window.left % step, step)

        def spread(nodes: Array) -> Array:
            lines = nodes[:, cols] + (nodes[:, cols + 1] - nodes[:, cols]) * (across / step)
            return np.ascontiguousarray(lines[rows] + np.diff(lines, axis=0)[rows] * (down / step)[:, None])

        source_rows, source_cols = self._lattice(window)
        return spread(source_rows) - needed.top, spread(source_cols) - needed.left


class Coarsened(_View):
    """A north-up surface averaged into cells `ratio` times as wide."""

    def __init__(self, under: Surface, ratio: float) -> None:
        self.under, self._ratio, self.block = under, ratio, max(1, int(_BLOCK / ratio))
        fine = under.grid
        # Anchored to map coordinates, so that a crop or a margin leaves the coarse cells where they are.
        self._top, self._left = (-(index % ratio) for index in fine.anchor)
        a, _, c, _, e, f = fine.transform[:6]
        transform = Affine(a * ratio, 0, c + a * self._left, 0, e * ratio, f + e * self._top)
        rows, cols = math.ceil((fine.rows - self._top) / ratio), math.ceil((fine.cols - self._left) / ratio)
        self.grid = Grid(fine.crs, transform, rows, cols)

    def _starts(self, window: Window) -> tuple[Array, Array]:
        rows, cols = np.arange(window.top, window.bottom), np.arange(window.left, window.right)
        return self._top + rows * self._ratio, self._left + cols * self._ratio

    def needed(self, window: Window) -> Window:
        """The cells underneath that a window depends on."""
        rows, cols = self._starts(window._replace(rows=window.rows + 1, cols=window.cols + 1))
        return Window.around(rows, cols)

    def _resample(self, window: Window, values: Array, needed: Window) -> Array:
        (rows, row_weights), (cols, col_weights) = (area_weights(side, self._ratio) for side in self._starts(window))
        return weighted_means(values, rows - needed.top, row_weights, cols - needed.left, col_weights, 0.51)


def values_under(points: Array, surface: Surface) -> Array:
    """The value of the cell on which each point lies, or NaN. Points are in the surface's CRS."""
    rows, cols = surface.grid.cells_under(points)
    values = np.full(len(points), np.nan, dtype=np.float32)
    inside = np.flatnonzero(surface.grid.window.holds(rows, cols))
    # Block by block in the file's order, so that each is unpacked once.
    blocks = rows[inside] // _FILE_BLOCK * surface.grid.cols + cols[inside] // _FILE_BLOCK
    order = np.argsort(blocks, kind="stable")
    for own in np.split(inside[order], np.unique(blocks[order], return_index=True)[1])[1:]:
        window = Window.around(rows[own], cols[own])
        values[own] = surface.read(window)[rows[own] - window.top, cols[own] - window.left]
    return values


def aligned(band: Band, grid: Grid, nearest: bool) -> Surface:
    """A band on another raster's grid."""
    surface = Scaled(band, 1)
    return surface if band.grid == grid else Warped(surface, grid, nearest)
