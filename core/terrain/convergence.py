"""The convergence index (Köthe and Lehmeier 1996)."""

import math

import numpy as np

from fieldwalker.core.arrays import Array, Heights, kernel
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.terrain.gradient import gradient

# In cells, as Niculiță (2020) has it.
CONVERGENCE_RADIUS = 5


def convergence(patch: Patch) -> Array:
    """The `convergence_index` within CONVERGENCE_RADIUS. It is 0 on flats, where nothing faces any way."""
    margin = CONVERGENCE_RADIUS + 1
    index = convergence_index(patch.heights(margin), patch.cell, CONVERGENCE_RADIUS)
    return np.nan_to_num(index[margin:-margin, margin:-margin])


def convergence_index(heights: Heights, cell: float, radius: int) -> Array:
    """How far the ground within `radius` cells faces away from each cell: 100 on a summit, -100 in a pit.

    Cells weigh by their slope. The result is NaN on flats and within `radius` of the array's edge.

    >>> cone = -np.hypot(*np.mgrid[-20:21, -20:21]).astype(np.float32)
    >>> round(float(convergence_index(cone, 1.0, 5)[20, 20]))
    100
    """
    east, north = gradient(heights, cell)
    missing = np.isnan(east)
    east[missing] = north[missing] = 0
    index = _mean_angle(np.arctan2(east, north), np.sqrt(east * east + north * north), radius)
    index[missing] = np.nan
    return index


@kernel
def _mean_angle(uphill: Array, slopes: Array, radius: int) -> Array:
    index = np.full(uphill.shape, np.nan, dtype=np.float32)
    cols = uphill.shape[1] - 2 * radius
    angles, weights = np.empty(cols, dtype=np.float32), np.empty(cols, dtype=np.float32)
    half_turn = np.float32(math.pi)
    for row in range(radius, uphill.shape[0] - radius):
        angles[:] = 0
        weights[:] = 0
        for down in range(-radius, radius + 1):
            for across in range(-radius, radius + 1):
                if 0 < down**2 + across**2 <= radius**2:
                    inward = np.float32(math.atan2(-across, down))
                    facing, slope = uphill[row + down, radius + across :], slopes[row + down, radius + across :]
                    for col in range(cols):
                        angles[col] += slope[col] * abs(half_turn - abs(facing[col] - inward))
                        weights[col] += slope[col]
        line = index[row, radius:]
        for col in range(cols):
            line[col] = angles[col] / weights[col] * np.float32(200 / math.pi) - np.float32(100)
    return index
