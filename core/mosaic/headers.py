"""What a DEM tile says of itself, and whether it can lie in a mosaic at all."""

import math
import os
import warnings
from collections.abc import Container, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import rasterio
from pyproj import CRS
from rasterio.enums import MaskFlags
from rasterio.io import DatasetReader

from fieldwalker.common.contents import HEIGHTS
from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.band import Band, open_band
from fieldwalker.core.geo.crs import metres_per_unit
from fieldwalker.core.geo.datasets import open_dataset
from fieldwalker.core.geo.grid import Grid, Window
from fieldwalker.core.geo.height_band import HeightBand
from fieldwalker.core.geo.heights import stated_unit
from fieldwalker.core.geo.sources import RasterSource
from fieldwalker.core.geo.suitability import not_heights_by_header, stated_content
from fieldwalker.core.geo.traits import Traits

_METRES_PER_DEGREE, _PATCHES = 111_000, 16


class Encoding(NamedTuple):
    """How stored values become heights. `unit` is in metres, or None if the tile states none."""

    scale: float
    offset: float
    unit: float | None
    is_bytes: bool


class TileHeader(NamedTuple):
    """One file of a mosaic. `system` is the same for two spellings of a CRS, and `fill` is its stored nodata.

    `content` is as Fieldwalker states it, and heights for any other tile. `sample` has the traits of one patch.
    `origin` is the delivered file, of which `path` may be a copy. Where tiles overlap, the higher `rank` counts.
    """

    path: str
    grid: Grid
    system: str
    encoding: Encoding
    fill: float | None
    has_mask: bool
    content: str
    sample: Traits | None
    origin: str = ""
    has_zero_fill: bool = False
    rank: tuple[tuple[str, ...], bool] = ((), True)

    @property
    def unit(self) -> float:
        """The metres in one unit of its heights."""
        return self.encoding.unit or metres_per_unit(self.grid.crs)

    @property
    def cell(self) -> float:
        """The side of a cell from north to south, in metres."""
        return _cell_of(self.grid)

    @property
    def steps(self) -> tuple[float, float]:
        """The signed width and height of a cell, without the noise of text headers."""
        return float(f"{self.grid.transform.a:.6g}"), float(f"{self.grid.transform.e:.6g}")


def read_headers(paths: Sequence[str], sampled: Container[str]) -> list[TileHeader | str]:
    """For each tile its header, or why it cannot be used. Only the `sampled` ones get a `sample`."""
    headers: list[TileHeader | str] = []
    # GDAL would list the whole folder for each tile.
    with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="TRUE"):
        for path in paths:
            try:
                with open_dataset(path) as dataset:
                    headers.append(_header_of(Band(dataset, RasterSource(path)), path, path in sampled))
            except FieldwalkerError as error:
                headers.append(str(error))
    return headers


def _header_of(band: Band, path: str, is_sampled: bool) -> TileHeader:
    dataset, grid = band.dataset, band.grid
    if not stated_content(dataset) and (cause := not_heights_by_header(dataset, 1, band.name)):
        raise FieldwalkerError(cause)
    if stated_content(dataset) and dataset.count > 1:
        raise FieldwalkerError(tr("It is a result of Fieldwalker, not a downloaded tile."))
    if dataset.transform.is_identity or grid.transform.b or grid.transform.d or grid.transform.a <= 0:
        raise FieldwalkerError(tr("It has no coordinates, or is rotated."))
    fill, last = dataset.nodata, Window(grid.rows - 1, grid.cols - 1, 1, 1)
    # The last cell shows a broken download, and the fill of a collar that the file does not declare.
    if _needs_last_cell(dataset) and np.isnan(band.read(last)).all() and fill is None:
        fill = float(dataset.read(1, window=((last.top, last.bottom), (last.left, last.right)))[0, 0])
    if fill is None and dataset.dtypes[0].startswith("float"):
        fill = math.nan
    unit = stated_unit(band)
    encoding = Encoding(dataset.scales[0], dataset.offsets[0], unit, dataset.dtypes[0] == "uint8")
    has_mask = MaskFlags.per_dataset in dataset.mask_flag_enums[0]
    system = _system_of(grid.crs.srs) if grid.crs else ""
    content = stated_content(dataset) or HEIGHTS
    sample = as_heights(band).sample([grid.window], 1) if is_sampled else None
    return TileHeader(path, grid, system, encoding, fill, has_mask, content, sample)


def _cell_of(grid: Grid) -> float:
    is_in_degrees = grid.crs and grid.crs.is_geographic
    return float(abs(grid.transform.e) * (_METRES_PER_DEGREE if is_in_degrees else metres_per_unit(grid.crs)))


def as_heights(band: Band) -> HeightBand:
    """The band without its collar of zeros."""
    unit = stated_unit(band) or metres_per_unit(band.grid.crs)
    return HeightBand(band, unit, _cell_of(band.grid))


def traits_of(tile: TileHeader) -> Traits | None:
    """The traits of patches all over the tile."""
    with open_band(RasterSource(tile.path)) as band:
        return as_heights(band).sample([band.grid.window], _PATCHES)


def has_zero_collar(tile: TileHeader) -> bool:
    """Whether zeros that are fill reach the tile's first or last row, as those of a collar or of stripes do."""
    with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="TRUE"), open_dataset(tile.path) as dataset:
        band = Band(dataset, RasterSource(tile.path))
        rows, heights = [Window(row, 0, 1, tile.grid.cols) for row in (0, tile.grid.rows - 1)], as_heights(band)
        return any(np.any((band.read(row) == 0) & np.isnan(heights.read(row))) for row in rows)


def _needs_last_cell(dataset: DatasetReader) -> bool:
    """Whether the last cell must be read: not if the file is plainly whole, or must be unpacked up to that cell."""
    path = dataset.name
    if path.startswith("/vsi"):
        return False
    if dataset.driver == "GTiff" and dataset.nodata is not None:
        row, col = (np.array(dataset.shape) - 1) // dataset.block_shapes[0]
        span = [dataset.get_tag_item(f"BLOCK_{key}_{col}_{row}", "TIFF", bidx=1) for key in ("OFFSET", "SIZE")]
        return not all(span) or sum(map(int, span)) > os.path.getsize(path)
    return True


@lru_cache(maxsize=64)
def _system_of(text: str) -> str:
    flat = CRS(text).to_2d()
    if flat.is_projected and flat.to_authority():
        # Two codes may differ only in the order of their axes, which rasters ignore.
        with warnings.catch_warnings(action="ignore"):
            known = CRS(":".join(flat.to_authority()))
            return f"{known.geodetic_crs} {known.to_proj4()}"
    return ":".join(flat.to_authority() or [flat.to_wkt()])


def heights_in(tile: TileHeader, box: Sequence[float]) -> Array:
    """The heights at a lattice of points in a box, which is the same for tiles of any cell size."""
    points = np.stack(np.meshgrid(*(np.linspace(box[axis], box[axis + 2], 34)[1:-1] for axis in (0, 1))), axis=-1)
    rows, cols = np.round(tile.grid.map_to_cells(points)).astype(int)
    with open_band(RasterSource(tile.path)) as band:
        heights = as_heights(band)
        lines = (heights.read(Window(int(row), 0, 1, tile.grid.cols))[0] for row in rows[:, 0])
        return np.array([line[cols[0].clip(0, len(line) - 1)] for line in lines])
