"""Open water, which a DEM shows at one exact height."""

import numpy as np

from fieldwalker.core.arrays import Array, Booleans, Heights, kernel

_FEWEST_CELLS = 20
_VALUES_AROUND = 10
# How many times as common as the values around it a level must be. Whole metres crowd a plain's heights too.
_TIMES_FOR_A_LAKE = 10
_TIMES_FOR_THE_SEA = 3


def water_levels(sample: Array) -> Array:
    """The values that are far commoner in a sample than any near them.

    >>> water_levels(np.append(np.linspace(0, 50, 500), [7.25] * 40)).tolist()
    [7.25]
    """
    values, counts = np.unique(sample, return_counts=True)
    if len(values) < 2:
        return values[:0]
    around = np.lib.stride_tricks.sliding_window_view(np.pad(counts, _VALUES_AROUND), 2 * _VALUES_AROUND + 1)
    common = np.flatnonzero(counts >= _FEWEST_CELLS)
    others = np.delete(around[common], _VALUES_AROUND, axis=1).max(axis=1)
    times = np.where(values[common] == 0, _TIMES_FOR_THE_SEA, _TIMES_FOR_A_LAKE)
    return np.asarray(values[common[counts[common] >= times * others]])


@kernel
def open_water(heights: Heights, levels: Array) -> Booleans:
    """The cells in a level square of three by three at one of the sorted `levels`. A contour line is too thin."""
    is_water = np.zeros(heights.shape, dtype=np.bool_)
    if not len(levels):
        return is_water
    for row in range(1, heights.shape[0] - 1):
        for col in range(1, heights.shape[1] - 1):
            height, is_level = heights[row, col], True
            for near in range(9):
                is_level = is_level and heights[row - 1 + near // 3, col - 1 + near % 3] == height
            if is_level and levels[min(np.searchsorted(levels, height), len(levels) - 1)] == height:
                is_water[row - 1 : row + 2, col - 1 : col + 2] = True
    return is_water
