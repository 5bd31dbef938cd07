"""How sheltered a cell is by the ground within 100 m. Where that is missing, the opposite slope continues."""

import math
from functools import reduce

import numpy as np

from fieldwalker.core.arrays import Array, Heights, kernel
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.geo.resampling import area_weights, spline_means, spline_weights, weighted_means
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
    steepest_falls = reduce(np.fmin, pyramid_gradients(patch))
    steepest_falls[np.isnan(steepest_falls)] = 0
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
    for way in range(4):
        down, across = round(np.cos(way * np.pi / 4), 12), round(np.sin(way * np.pi / 4), 12)
        ahead, behind = (
            spline_means(coarse, *spline_weights(rows - side * down), *spline_weights(cols + side * across), _MIN_COVER)
            for side in (1, -1)
        )
        _fill_rises(ahead, behind, own, np.float32(1 / (ratio * patch.cell)), rises[way], rises[way + 4])
    return rises


@kernel
def _fill_rises(ahead: Array, behind: Array, own: Heights, scale: np.float32, forward: Array, backward: Array) -> None:
    for row in range(len(own)):
        for col in range(own.shape[1]):
            here = own[row, col]
            forward[row, col], backward[row, col] = _rises(ahead[row, col] - here, behind[row, col] - here, scale)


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
    factors, has_gaps = (1 / np.sqrt(distances)).astype(np.float32), bool(np.isnan(heights).any())
    for azimuth in np.arange(_WIND_DIRECTIONS // 2) * 2 * np.pi / _WIND_DIRECTIONS:
        way = np.array([np.cos(azimuth), np.sin(azimuth)])
        # By step, side and axis.
        offsets = (distances[:, None, None] / cell * [way, -way] / np.abs(way).max()).round(12)
        firsts, taps = spline_weights(offsets.ravel())
        firsts, taps = firsts.reshape(offsets.shape), taps.reshape(*offsets.shape, 4).astype(np.float32)
        for effects in _weighted_angles(heights, margin, firsts, taps, factors, weights, has_gaps):
            total += _wind_effect(effects, np.log(1 + np.abs(effects)))
    return total / _WIND_DIRECTIONS


@kernel
def _weighted_angles(
    heights: Heights, margin: int, firsts: Array, taps: Array, factors: Array, weights: Array, has_gaps: bool
) -> Array:
    """For two opposite winds, two weighted sums of the angles down to the ground at each step upwind."""
    rows, cols = heights.shape[0] - 2 * margin, heights.shape[1] - 2 * margin
    sums = np.zeros((2, 2, rows, cols), dtype=np.float32)
    tangents, column_means = np.empty((2, 1, cols), dtype=np.float32), np.empty(cols + 3, dtype=np.float32)
    # Row by row, so that all stays in the processor's cache.
    for row in range(rows):
        for step, factor in enumerate(factors):
            for side in range(2):
                spline = firsts[step, side], taps[step, side]
                _drops(heights, row + margin, margin, *spline, factor, column_means, tangents[side, 0])
            if has_gaps:
                fill_from_opposite(tangents[0], tangents[1])
            near_weight, far_weight = weights[0, step], weights[1, step]
            for side in range(2):
                line, near, far = tangents[side, 0], sums[side, 0, row], sums[side, 1, row]
                for col in range(cols):
                    angle = arctangent(line[col])
                    near[col] += near_weight * angle
                    far[col] += far_weight * angle
    return sums


@kernel
def _drops(
    heights: Heights,
    row: int,
    start: int,
    firsts: Array,
    taps: Array,
    factor: np.float32,
    column_means: Array,
    drops: Array,
) -> None:
    """Along a row from `start`, each cell's height above a B-spline at one offset, times `factor`."""
    here, top, left = heights[row, start:], row + firsts[0], start + firsts[1]
    a, b, c, d = heights[top, left:], heights[top + 1, left:], heights[top + 2, left:], heights[top + 3, left:]
    first, _, third, fourth = taps[0]
    # Differences first, so that the altitude costs no digits.
    for col in range(len(column_means)):
        column_means[col] = first * (a[col] - b[col]) + third * (c[col] - b[col]) + fourth * (d[col] - b[col])
    across = taps[1, 0], taps[1, 1], taps[1, 2], taps[1, 3]
    for col in range(len(drops)):
        rise = across[0] * (b[col] - here[col] + column_means[col])
        rise += across[1] * (b[col + 1] - here[col] + column_means[col + 1])
        rise += across[2] * (b[col + 2] - here[col] + column_means[col + 2])
        rise += across[3] * (b[col + 3] - here[col] + column_means[col + 3])
        drops[col] = -rise * factor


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
