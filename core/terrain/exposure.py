"""How sheltered a cell is by the ground within 100 m. Where that is missing, the opposite slope continues."""

import math

import numpy as np

from fieldwalker.core.arrays import Array, Heights, kernel
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.geo.resampling import area_weights, spline_weights, weighted_means
from fieldwalker.core.terrain.angles import arctangent
from fieldwalker.core.terrain.neighbours import fill_from_opposite

REACH = 100.0
_PYRAMID_RATIO = 3
_WIND_DIRECTIONS = 24
# Each step upwind is this many times as long as the one before.
_WIND_GROWTH = 1.5
# A sample needs this share of its cells, or it would lean towards those that are there.
_MIN_COVER = 0.95


def exposure_margin(cell: float) -> int:
    """How many cells away `protection_index` and `wind_exposition` look."""
    return math.ceil(REACH / cell) + 3


def protection_index(patch: Patch) -> Array:
    """The mean angle, in radians and from 0, up to the horizon in eight directions (Yokoyama et al. 2002)."""
    margin = exposure_margin(patch.cell)
    heights = patch.heights(margin)
    total = np.float32(0)
    for down, across in ((0, 1), (1, 1), (1, 0), (1, -1)):
        step = patch.cell * math.hypot(down, across)
        steps = max(1, math.ceil(REACH / step - 1e-9) - 1)
        total = total + np.arctan(_steepest(heights, margin, down, across, steps, step)).sum(axis=0)
    return np.asarray(total / 8)


@kernel
def _rises(ahead: np.float32, behind: np.float32, scale: np.float32) -> tuple[np.float32, np.float32]:
    return scale * (ahead if ahead == ahead else -behind), scale * (behind if behind == behind else -ahead)


@kernel
def _steepest(heights: Heights, margin: int, down: int, across: int, steps: int, step: float) -> Array:
    rows, cols = heights.shape[0] - 2 * margin, heights.shape[1] - 2 * margin
    steepest = np.zeros((2, rows, cols), dtype=np.float32)
    for row in range(rows):
        here, forward, backward = heights[row + margin, margin:], steepest[0, row], steepest[1, row]
        # Two steps at once. With one, the compiler stores only the cells that rise, which is slow on many processors.
        for near in range(1, steps + 1, 2):
            far = min(near + 1, steps)
            near_ahead = heights[row + margin + near * down, margin + near * across :]
            near_behind = heights[row + margin - near * down, margin - near * across :]
            far_ahead = heights[row + margin + far * down, margin + far * across :]
            far_behind = heights[row + margin - far * down, margin - far * across :]
            near_scale, far_scale = np.float32(1 / (near * step)), np.float32(1 / (far * step))
            for col in range(cols):
                a, b = _rises(near_ahead[col] - here[col], near_behind[col] - here[col], near_scale)
                c, d = _rises(far_ahead[col] - here[col], far_behind[col] - here[col], far_scale)
                a, b = a if a > forward[col] else forward[col], b if b > backward[col] else backward[col]
                forward[col], backward[col] = c if c > a else a, d if d > b else b
    return steepest


def pyramid_negative_openness_radians(patch: Patch) -> Array:
    """The mean angle from the nadir to the steepest fall in eight directions, as SAGA samples it.

    The relief visualisation of openness differs: it follows rays over the DEM's own cells, and is in degrees.
    """
    steepest_falls = np.nan_to_num(np.fmin.reduce(pyramid_gradients(patch)))
    return np.asarray(np.float32(np.pi / 2) + np.arctan(steepest_falls).mean(axis=0))


def pyramid_gradients(patch: Patch) -> list[Array]:
    """For cells 1, 3, 9… times as wide: the rise per metre to one such cell away, clockwise from north."""
    ratios = [1]
    while ratios[-1] * _PYRAMID_RATIO * patch.cell <= REACH:
        ratios.append(ratios[-1] * _PYRAMID_RATIO)
    return [_coarse_gradients(patch, ratio) for ratio in ratios]


def _coarse_gradients(patch: Patch, ratio: int) -> Array:
    margin = 5 * ratio
    own, coarse = patch.heights(0), patch.heights(margin)
    # As in SAGA, one coarse cell is centred on the south-western cell of the extent.
    first_row = (patch.extent.bottom - 1 - patch.window.top + margin) % ratio
    first_col = (patch.extent.left - patch.window.left + margin) % ratio
    if ratio > 1:
        down = area_weights(np.arange(first_row, coarse.shape[0], ratio) - (ratio - 1) / 2, ratio)
        across = area_weights(np.arange(first_col, coarse.shape[1], ratio) - (ratio - 1) / 2, ratio)
        coarse = weighted_means(coarse, *down, *across, _MIN_COVER)
    rows = (np.arange(own.shape[0]) + margin - first_row) / ratio
    cols = (np.arange(own.shape[1]) + margin - first_col) / ratio
    rises = np.empty((8, *own.shape), dtype=np.float32)
    for way, angle in enumerate(np.arange(8) * np.pi / 4):
        down = spline_weights(rows - round(np.cos(angle), 12))
        across = spline_weights(cols + round(np.sin(angle), 12))
        rises[way] = (weighted_means(coarse, *down, *across, _MIN_COVER) - own) / np.float32(ratio * patch.cell)
    return np.where(np.isnan(rises), -np.roll(rises, 4, axis=0), rises)


def wind_exposition(patch: Patch) -> Array:
    """Above 1 where wind from all round meets the ground, and below 1 in its shadow (Böhner and Antonić 2009)."""
    margin, cell = exposure_margin(patch.cell), patch.cell
    heights = patch.heights(margin)
    total = np.zeros((patch.window.rows, patch.window.cols), dtype=np.float32)
    steps = cell * _WIND_GROWTH ** np.arange(30)
    steps = steps[: max(1, np.count_nonzero(np.cumsum(steps) <= REACH))]
    distances = np.cumsum(steps)
    near, far = steps / distances, steps / np.log1p(distances)
    weights = np.stack([2 * near / near.sum(), far / far.sum()]).astype(np.float32)
    angles = np.empty((2, len(distances), *total.shape), dtype=np.float32)
    for azimuth in np.arange(_WIND_DIRECTIONS // 2) * 2 * np.pi / _WIND_DIRECTIONS:
        way = np.array([np.cos(azimuth), np.sin(azimuth)])
        for index, distance in enumerate(distances):
            for side, sign in enumerate((1, -1)):
                shift = spline_weights((sign * distance / cell * way / np.abs(way).max()).round(12))
                _drops(heights, margin, *shift, 1 / math.sqrt(distance), angles[side, index])
            fill_from_opposite(angles[0, index], angles[1, index])
        for tangents in angles:
            effects = _weighted_angles(tangents.reshape(len(tangents), -1), weights).reshape(2, *total.shape)
            total += _wind_effect(effects, np.log(1 + np.abs(effects)))
    return total / _WIND_DIRECTIONS


@kernel
def _weighted_angles(tangents: Array, weights: Array) -> Array:
    """Two weighted sums of the angles of the rows of tangents."""
    sums = np.zeros((2, tangents.shape[1]), dtype=np.float32)
    for step in range(len(tangents)):
        line, near, far, near_weight, far_weight = tangents[step], sums[0], sums[1], weights[0, step], weights[1, step]
        for cell in range(len(line)):
            angle = arctangent(line[cell])
            near[cell] += near_weight * angle
            far[cell] += far_weight * angle
    return sums


@kernel
def _drops(heights: Heights, margin: int, firsts: Array, weights: Array, factor: float, drops: Array) -> None:
    """Each cell's height above a B-spline at one offset, times `factor`."""
    cols = drops.shape[1]
    column_means = np.empty(cols + 3, dtype=np.float32)
    down, across = weights[0].astype(np.float32), weights[1].astype(np.float32)
    for row in range(len(drops)):
        here, line = heights[row + margin, margin:], drops[row]
        top, left = row + margin + firsts[0], margin + firsts[1]
        a, b, c, d = heights[top, left:], heights[top + 1, left:], heights[top + 2, left:], heights[top + 3, left:]
        # Differences first, so that the altitude costs no digits.
        for col in range(cols + 3):
            column_means[col] = down[0] * (a[col] - b[col]) + down[2] * (c[col] - b[col]) + down[3] * (d[col] - b[col])
        for col in range(cols):
            rise = np.float32(0)
            for tap in range(4):
                rise += across[tap] * (b[col + tap] - here[col] + column_means[col + tap])
            line[col] = -rise * np.float32(factor)


@kernel
def _wind_effect(effects: Array, logs: Array) -> Array:
    result, one = np.empty(effects.shape[1:], dtype=np.float32), np.float32(1)
    for row in range(len(result)):
        for col in range(effects.shape[2]):
            near, far = one + logs[0, row, col], one + logs[1, row, col]
            near = near if effects[0, row, col] > 0 else one / near
            far = far if effects[1, row, col] > 0 else one / far
            result[row, col] = np.sqrt(np.sqrt(near * np.sqrt(far)))
    return result
