"""For the few methods that need all cells at once."""

import numpy as np
import psutil

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.tiling import map_tiles

_SHARE_OF_FREE_MEMORY = 0.8


def room_for_cells(bytes_per_cell: float) -> float:
    """How many cells fit in the memory that is free now."""
    return float(min(_SHARE_OF_FREE_MEMORY * psutil.virtual_memory().available / bytes_per_cell, 2**31 - 1))


def read_whole(dem: Dem, bytes_per_cell: float) -> Array:
    """All heights, with a rim of one NaN cell. Refuse at once if the method's `bytes_per_cell` will not fit."""
    whole = dem.grid.window.grown(1)
    cells = whole.rows * whole.cols
    most = room_for_cells(bytes_per_cell)
    if cells > most:
        raise FieldwalkerError(
            tr(
                "This tool needs all of {} in memory. That is {:,.0f} million cells at {:g} bytes each, and there "
                "is room for {:,.0f} million. Set EXTENT to a part of it, or resample it to cells of {:.2g} m or "
                "more."
            ).format(dem.name, cells / 1e6, bytes_per_cell, most / 1e6, 1.05 * dem.cell * (cells / most) ** 0.5)
        )
    heights = np.full((whole.rows, whole.cols), np.nan, dtype=np.float32)
    for tile in map_tiles(dem, lambda tile: tile, halo=0):
        heights[tile.window.inside(whole)] = tile.values
    return heights


def part_of(whole: Array, window: Window) -> Array:
    """A window of the grid, as float32, from an array that has the rim of `read_whole`'s."""
    return window.moved(1, 1).cut_from(whole)
