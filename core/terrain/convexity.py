"""Local convexity: the share of cells that stand above their neighbours (Iwahashi and Pike 2007)."""

import math

import numpy as np

from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.resampling import area_weights, spline_weights, weighted_means

# In cells, as Niculiță (2020) has it.
CONVEXITY_SCALE = 2


@kernel
def convex_cells(heights: Array) -> Array:
    """1 where a cell is above the mean of its valid neighbours, else 0. The outermost cells are NaN."""
    flags = np.full(heights.shape, np.nan, dtype=np.float32)
    cols = heights.shape[1] - 2
    totals = np.empty(cols)
    for row in range(1, heights.shape[0] - 1):
        centres = heights[row, 1:]
        totals[:] = 0
        for down in range(-1, 2):
            for across in range(3):
                neighbours = heights[row + down, across:]
                for col in range(cols):
                    rise = np.float64(centres[col]) - neighbours[col]
                    totals[col] += rise if rise == rise else 0.0
        line = flags[row, 1:]
        for col in range(cols):
            line[col] = (1 if totals[col] > 0 else 0) if centres[col] == centres[col] else np.nan
    return flags


@kernel
def share_by_counting(flags: Array, radius: int) -> Array:
    """The percentage of flagged cells in a disc. The outermost `radius` cells are NaN."""
    shares = np.full(flags.shape, np.nan, dtype=np.float32)
    cols = flags.shape[1] - 2 * radius
    flagged, valid = np.empty(cols, dtype=np.float32), np.empty(cols, dtype=np.float32)
    for row in range(radius, flags.shape[0] - radius):
        flagged[:] = 0
        valid[:] = 0
        for down in range(-radius, radius + 1):
            for across in range(-radius, radius + 1):
                if down**2 + across**2 <= radius**2:
                    line = flags[row + down, radius + across :]
                    for col in range(cols):
                        flagged[col] += np.float32(line[col] > 0)
                        valid[col] += np.float32(line[col] >= 0)
        centres, line = flags[row, radius:], shares[row, radius:]
        for col in range(cols):
            line[col] = np.float32(100) * flagged[col] / valid[col] if centres[col] >= 0 else np.nan
    return shares


def share_by_resampling(flags: Array, scale: int, window: Window, shape: tuple[int, int]) -> Array:
    """The percentage of flagged cells, averaged into cells `scale` times as wide and smoothly brought back.

    `flags` holds `window` of a raster of this `shape`. The coarse cells are centred on the whole raster,
    as in SAGA, so the result depends on the raster's extent but not on the window.
    """
    row_down, row_up = _axis_weights(window.top, window.rows, shape[0], scale)
    col_down, col_up = _axis_weights(window.left, window.cols, shape[1], scale)
    coarse = weighted_means(flags, *row_down, *col_down, 0.0)
    shares = weighted_means(coarse * np.float32(100), *row_up, *col_up, 0.0)
    shares[np.isnan(flags)] = np.nan
    return shares


def _axis_weights(start: int, length: int, total: int, scale: int) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    coarse_count = 1 + math.floor(0.5 + (total - 1) / scale)
    first_centre = ((total - 1) - scale * (coarse_count - 1)) / 2 - start
    centres = np.arange(first_centre % scale - scale, length + scale, scale)
    return area_weights(centres + 0.5 - scale / 2, scale), spline_weights((np.arange(length) - centres[0]) / scale)
