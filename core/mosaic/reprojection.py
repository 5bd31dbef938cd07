"""Tiles in another CRS, or whose rows run the other way, as one copy on the cells of the usual tiles."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from affine import Affine

from fieldwalker.common.contents import HEIGHTS
from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.staging import staged
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import progress
from fieldwalker.core.geo.addresses import stamp_of
from fieldwalker.core.geo.band import open_band
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.crs import convert_points
from fieldwalker.core.geo.datums import chosen_operations
from fieldwalker.core.geo.geotiff import write_geotiff
from fieldwalker.core.geo.grid import Grid, Window
from fieldwalker.core.geo.sources import RasterSource
from fieldwalker.core.geo.surfaces import Scaled, Warped
from fieldwalker.core.geo.text_grids import copy_path
from fieldwalker.core.mosaic.fitting import Mosaic, grid_over
from fieldwalker.core.mosaic.headers import TileHeader, as_heights, read_headers
from fieldwalker.core.mosaic.vrt import as_vrt
from fieldwalker.core.parallel import in_threads

_BLOCK = 1024


def reprojected(others: Mosaic, usual: TileHeader, copies: Path) -> TileHeader:
    """The header of the copy. The tiles are joined first, so that it has no seams."""
    grid, first = _grid_for(others, usual), others.tiles[0]
    stamps = [stamp_of(tile.path) for tile in others.tiles]
    copy = copy_path(copies, first.origin, stamps, grid.transform, grid.crs and grid.crs.srs, chosen_operations())
    if not copy.exists():
        with staged(copy) as draft:
            joined = draft.with_suffix(".vrt")
            joined.write_text(as_vrt(others, home=joined.parent), encoding="utf-8")
            _write(draft, joined, grid, others.usual.unit)
            joined.unlink()
    (header,) = read_headers([str(copy)], sampled=[str(copy)])
    if isinstance(header, str):
        raise FieldwalkerError(header)
    return header._replace(origin=first.origin)


def _grid_for(others: Mosaic, usual: TileHeader) -> Grid:
    """The usual cells, or a whole number of parts of them if the others are finer, so that those are averaged later."""
    parts = max(round(usual.cell / others.usual.cell), 1)
    width, _, west, _, height, top = usual.grid.transform[:6]
    lattice = Grid(usual.grid.crs, Affine(width / parts, 0, west, 0, height / parts, top), 1, 1)
    corners = np.concatenate([tile.grid.corners for tile in others.tiles])
    return grid_over(convert_points(corners, others.grid.crs, lattice.crs), lattice)


def _write(draft: Path, joined: Path, grid: Grid, unit: float) -> None:
    with open_band(RasterSource(str(joined))) as band:
        warped = Warped(Scaled(band, unit, as_heights(band)), grid)
        windows = list(filter(warped.may_have_data, grid.window.split(_BLOCK)))

        def blocks() -> Iterator[tuple[Window, Array]]:
            for done, block in enumerate(zip(windows, in_threads(warped.read, windows), strict=True), start=1):
                yield block
                progress(done / len(windows))

        write_geotiff(draft, grid, blocks(), [BandLabel(unit="metres")], content=HEIGHTS)
