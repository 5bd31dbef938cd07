"""The one way to read a DEM: metres, square north-up cells and NaN for nodata, whatever the file holds."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from affine import Affine
from pyproj import CRS
from rasterio.enums import ColorInterp

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.ranges import check_range
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.band import Band, open_all_bands, open_band
from fieldwalker.core.geo.bridging import Bridged
from fieldwalker.core.geo.crs import convert_points, keeps_distances, local_crs
from fieldwalker.core.geo.grid import Grid, Window
from fieldwalker.core.geo.height_band import HeightBand
from fieldwalker.core.geo.heights import metres_per_height_unit
from fieldwalker.core.geo.sources import RasterInput, raster_source
from fieldwalker.core.geo.suitability import not_heights_by_header, refusal
from fieldwalker.core.geo.surfaces import Coarsened, Raster, Scaled, Surface, Warped, values_under

# Cells this nearly square are used as they are: resampling would cost more accuracy than it gains.
_SQUARE_TOLERANCE = 0.005
_SAME_CELL_TOLERANCE = 0.05
_SMALLEST_CELL = 0.005


@dataclass(frozen=True)
class Dem:
    """Heights in metres on a working grid of square cells, `cell` metres wide."""

    band: Band
    surface: Surface
    cell: float
    metres_per_height_unit: float = 1.0
    checked: HeightBand | None = None

    @property
    def stored(self) -> Raster:
        """Its heights on the file's own grid and in the file's own unit."""
        return Scaled(self.band, 1, self.checked)

    @property
    def height_step(self) -> float:
        """The metres to which its heights are rounded, or 0 if they are not or it was not checked."""
        return self.checked.traits.step if self.checked and self.checked.traits else 0.0

    @property
    def name(self) -> str:
        """Its name in messages."""
        return self.band.name

    @property
    def files(self) -> list[str]:
        """Every file that it is read from."""
        return self.band.files

    @property
    def grid(self) -> Grid:
        """The working grid. Its CRS is the file's unless that one distorts distances."""
        return self.surface.grid

    @property
    def crs(self) -> CRS | None:
        """The CRS of the input, in which results are written."""
        return self.band.grid.crs

    def may_have_data(self, window: Window) -> bool:
        """False if the window is known to be empty without reading it."""
        return self.surface.may_have_data(window)

    def read(self, window: Window) -> Array:
        """Float32 heights, NaN where missing or beyond the grid."""
        return self.surface.read(window)

    def coarsened(self, cell: float) -> "Dem":
        """The DEM averaged into cells of `cell` metres; itself if its own are about that size or larger."""
        if cell < self.cell * (1 + _SAME_CELL_TOLERANCE):
            return self
        return replace(self, surface=Coarsened(self.surface, cell / self.cell), cell=cell)

    def resampled(self, cell: float) -> "Dem":
        """The DEM in cells of about `cell` metres: averaged if its own are finer, interpolated if they are coarser."""
        if cell > self.cell / (1 + _SAME_CELL_TOLERANCE):
            return self.coarsened(cell)
        grid, ratio = self.grid, cell / self.cell
        top, left = (-(index % ratio) for index in grid.anchor)
        a, _, c, _, e, f = grid.transform[:6]
        transform = Affine(a * ratio, 0, c + a * left, 0, e * ratio, f + e * top)
        finer = Grid(grid.crs, transform, math.ceil((grid.rows - top) / ratio), math.ceil((grid.cols - left) / ratio))
        return replace(self, surface=Warped(self.surface, finer), cell=cell)

    def covers(self, points: Array, crs: CRS | None) -> Array:
        """Which points lie on a cell with a height."""
        return np.isfinite(values_under(convert_points(points, crs, self.grid.crs), self))


@contextmanager
def open_dem(raster: RasterInput, *, for_earthworks: bool = False) -> Iterator[Dem]:
    """Open a DEM for as long as the block runs, and refuse a raster that is none. The log says how it is read.

    With `for_earthworks`, it must be fine enough to show them, and its small voids are bridged.
    """
    source = raster_source(raster)
    with open_band(source) as band:
        if source.check and (cause := not_heights_by_header(band.dataset, band.index, band.name)):
            raise refusal(cause)
        if band.grid.crs is None and not source.path.startswith("/vsimem/"):
            log.warning(tr("{} has no CRS, so its coordinates are taken as metres.").format(band.name))
        unit = metres_per_height_unit(band, source.height_unit)
        grid, cell = _working_cells(band)
        if grid is not band.grid:
            log.info(tr("{} is resampled to square, north-up cells of {:.3g} m on the ground.").format(band.name, cell))
        checked = HeightBand(band, unit, cell) if source.check else None
        if checked:
            checked.check(is_unit_chosen=source.height_unit != "auto", for_earthworks=for_earthworks)
        surface: Surface = Scaled(band, unit, checked)
        if for_earthworks:
            surface = Bridged(surface, cell)
        yield Dem(band, _on_grid(surface, grid), cell, unit, checked)


@contextmanager
def open_outline(raster: RasterInput) -> Iterator[Dem]:
    """A DEM or a picture of which it only matters where a search would find values."""
    with open_band(raster_source(raster)) as band:
        grid, cell = _working_cells(band)
        is_picture = band.dataset.dtypes[band.index - 1] == "uint8" or not raster_source(raster).check
        surface = Scaled(band, 1, None if is_picture else HeightBand(band, 1, cell))
        yield Dem(band, _on_grid(Bridged(surface, cell), grid), cell)


@contextmanager
def open_image(raster: RasterInput) -> Iterator[list[Dem]]:
    """The three bands of a colour picture, or else the chosen one, in their own units but on a DEM's working grid."""
    source = raster_source(raster)
    with open_all_bands(source) as bands:
        if bands[0].dataset.colorinterp[0] == ColorInterp.palette:
            raise FieldwalkerError(
                tr("{} has indexed colours. Save it as a grey or an RGB picture.").format(bands[0].name)
            )
        check_range("BAND", source.band, 1, len(bands))
        chosen = bands[:3] if source.band == 1 and len(bands) >= 3 else [bands[source.band - 1]]
        grid, cell = _working_cells(chosen[0])
        yield [Dem(band, _on_grid(Scaled(band, 1), grid), cell) for band in chosen]


def _on_grid(surface: Surface, grid: Grid) -> Surface:
    return surface if surface.grid == grid else Warped(surface, grid)


def _working_cells(band: Band) -> tuple[Grid, float]:
    """The working grid, and the width of its cells in metres."""
    grid = _working_grid(band.grid)
    cell = grid.cell
    if cell < _SMALLEST_CELL:
        raise FieldwalkerError(
            tr("The cells of {} would be {:.2g} m wide. If its coordinates are degrees, assign that CRS.").format(
                band.name, cell
            )
        )
    return grid, cell


def _working_grid(grid: Grid) -> Grid:
    a, b, _, d, e, _ = grid.transform[:6]
    is_true = keeps_distances(grid.crs, grid.corners)
    if is_true and b == d == 0 and a > 0 > e and abs(a / -e - 1) < _SQUARE_TOLERANCE:
        return grid
    crs = grid.crs if is_true or grid.crs is None else local_crs(grid.crs, grid.corners)

    def place(rows: Array, cols: Array) -> Array:
        return convert_points(grid.cells_to_map(rows, cols), grid.crs, crs)

    centre, *neighbours = place(grid.rows // 2 + np.array([0, 1, 0]), grid.cols // 2 + np.array([0, 0, 1]))
    cell = float(f"{min(math.dist(centre, neighbour) for neighbour in neighbours):.9g}")
    rows, cols = np.meshgrid(np.linspace(-0.5, grid.rows - 0.5, 21), np.linspace(-0.5, grid.cols - 0.5, 21))
    outline = place(rows.ravel(), cols.ravel())
    if not np.isfinite(outline).all():
        raise FieldwalkerError(
            tr("The DEM covers too much of the globe to be measured in metres. Clip it to your region.")
        )
    (west, south), (east, north) = outline.min(axis=0), outline.max(axis=0)
    shape = math.ceil((north - south) / cell - 1e-3), math.ceil((east - west) / cell - 1e-3)
    return Grid(crs, Affine(cell, 0, west, 0, -cell, north), *shape)
