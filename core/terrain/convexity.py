"""Convexity and texture, which are both the share of the cells around that are flagged (Iwahashi and Pike 2007)."""

import math

import numpy as np

from fieldwalker.core.arrays import Array, Heights, kernel
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.geo.resampling import area_weights, spline_weights, weighted_means

# In cells, as Niculiță (2020) has it.
CONVEXITY_SCALE = 2
# How many cells away the resampled shares look.
_MARGIN = 8


def convexity(patch: Patch) -> Array:
    """The percentage of cells that stand above the mean of their neighbours."""
    return _share_in_patch(convex_cells(patch.heights(_MARGIN)), patch)


def texture(patch: Patch) -> Array:
    """The percentage of cells that are not the median of their neighbourhood."""
    padded = patch.heights(_MARGIN + 1)
    heights = padded[1:-1, 1:-1]
    lower, higher, known = np.zeros((3, *heights.shape), dtype=np.int8)
    for down, across in np.ndindex(3, 3):
        other = padded[down : down + len(heights), across : across + heights.shape[1]]
        lower += other < heights
        higher += other > heights
        known += np.isfinite(other)
    is_off_median = 2 * np.maximum(lower, higher) > known
    return _share_in_patch(np.where(np.isnan(heights), heights, is_off_median), patch)


def _share_in_patch(flags: Array, patch: Patch) -> Array:
    extent = patch.extent
    window = patch.window.grown(_MARGIN).moved(-extent.top, -extent.left)
    shares = share_by_resampling(flags, CONVEXITY_SCALE, window, (extent.rows, extent.cols))
    return shares[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]


@kernel
def convex_cells(heights: Heights) -> Array:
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
    return area_weights(centres - (scale - 1) / 2, scale), spline_weights((np.arange(length) - centres[0]) / scale)
