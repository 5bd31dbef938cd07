"""The cells that a user's extent picks."""

from pathlib import PurePath

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.geo.crs import convert_points, describe_place, parse_crs
from fieldwalker.core.geo.grid import Grid, Window
from fieldwalker.core.geo.sources import RasterSource


def window_of_extent(grid: Grid, source: RasterSource) -> Window:
    """All cells if the source has no extent."""
    if source.extent is None:
        return grid.window
    west, south, east, north = source.extent
    if not (west < east and south < north):
        raise FieldwalkerError(
            tr("The extent is empty. Draw a rectangle, or leave EXTENT empty to use the whole raster.")
        )
    crs = parse_crs(source.extent_crs) or grid.crs
    points = np.stack(np.meshgrid(np.linspace(west, east, 21), np.linspace(south, north, 21)), axis=-1).reshape(-1, 2)
    placed = convert_points(points, crs, grid.crs)
    placed = placed[np.isfinite(placed).all(axis=1)]
    window = Window(0, 0, 0, 0)
    if len(placed):
        # The cells whose centres lie inside.
        top, left = np.ceil(np.min(grid.map_to_cells(placed), axis=1)).astype(int).tolist()
        bottom, right = np.floor(np.max(grid.map_to_cells(placed), axis=1)).astype(int).tolist()
        window = Window(top, left, bottom - top + 1, right - left + 1).overlap(grid.window)
    if window.is_empty:
        raise FieldwalkerError(
            tr(
                "The extent contains no cell of {}. The extent is around {} and the raster around {}. Check the "
                "extent and its CRS."
            ).format(PurePath(source.path).name, describe_place(points, crs), describe_place(grid.corners, grid.crs))
        )
    return window
