"""Variables of the ground within 100 m. Where it is missing one way, the opposite way's slope continues."""

import math

import numpy as np

from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.geo.resampling import area_weights, spline_weights, weighted_means
from fieldwalker.core.morphometry.local import mirrored

REACH = 100.0
_LEVEL_RATIO, _WIND_GROWTH, _WIND_DIRECTIONS = 3, 1.5, 24
# A sample needs this share of its cells, or it would lean towards those that are there.
_ENOUGH = 0.95


def margin_of(cell: float) -> int:
    """The cells that protection and wind look at."""
    return math.ceil(REACH / cell) + 3


def protection(patch: Patch) -> list[Array]:
    """The mean angle, in radians and from 0, up to the horizon in eight directions (Yokoyama et al. 2002)."""
    margin, total = margin_of(patch.cell), np.float32(0)
    heights = patch.heights(margin)
    for down, across in ((0, 1), (1, 1), (1, 0), (1, -1)):
        step = patch.cell * math.hypot(down, across)
        steps = max(1, math.ceil(REACH / step - 1e-9) - 1)
        total = total + np.arctan(_steepest(heights, margin, down, across, steps, step)).sum(axis=0)
    return [np.asarray(total / 8)]


@kernel
def _steepest(heights: Array, margin: int, down: int, across: int, steps: int, step: float) -> Array:
    rows, cols = heights.shape[0] - 2 * margin, heights.shape[1] - 2 * margin
    steepest = np.zeros((2, rows, cols), dtype=np.float32)
    for row in range(rows):
        here, forward, backward = heights[row + margin, margin:], steepest[0, row], steepest[1, row]
        for k in range(1, steps + 1):
            ahead = heights[row + margin + k * down, margin + k * across :]
            behind, per_metre = heights[row + margin - k * down, margin - k * across :], np.float32(1 / (k * step))
            for col in range(cols):
                a, b = (ahead[col] - here[col]) * per_metre, (behind[col] - here[col]) * per_metre
                a, b = a if a == a else -b, b if b == b else -a
                forward[col] = a if a > forward[col] else forward[col]
                backward[col] = b if b > backward[col] else backward[col]
    return steepest


def level_gradients(patch: Patch) -> list[Array]:
    """For cells 1, 3, 9… times as wide: the rise per metre to one such cell away, clockwise from north.

    The coarse cells share the extent's south-western centre, as in SAGA.
    """
    window, own, levels, ratio = patch.window, patch.heights(0), [], 1
    while ratio == 1 or ratio * patch.cell <= REACH:
        margin = 5 * ratio
        heights = patch.heights(margin)
        firsts = (
            np.array([patch.extent.bottom - 1 - window.top + margin, patch.extent.left - window.left + margin]) % ratio
        )
        down, across = (
            area_weights(np.arange(first, side, ratio) + 0.5 - ratio / 2, ratio)
            for first, side in zip(firsts, heights.shape, strict=True)
        )
        coarse = weighted_means(heights, *down, *across, _ENOUGH) if ratio > 1 else heights
        rises = np.empty((8, *own.shape), dtype=np.float32)
        for way, angle in enumerate(np.arange(8) * np.pi / 4):
            rows, cols = (
                spline_weights((np.arange(side) + margin - first) / ratio + round(shift, 12))
                for side, first, shift in zip(own.shape, firsts, (-np.cos(angle), np.sin(angle)), strict=True)
            )
            rises[way] = (weighted_means(coarse, *rows, *cols, _ENOUGH) - own) / np.float32(ratio * patch.cell)
        levels.append(np.where(np.isnan(rises), -np.roll(rises, 4, axis=0), rises))
        ratio *= _LEVEL_RATIO
    return levels


def negative_openness(patch: Patch) -> list[Array]:
    """The mean angle, in radians, from the nadir to the steepest fall in eight directions."""
    return [np.float32(np.pi / 2) + np.arctan(np.nan_to_num(np.fmin.reduce(level_gradients(patch)))).mean(axis=0)]


def wind_exposition(patch: Patch) -> list[Array]:
    """Above 1 where wind from all round meets the ground, and below 1 in its shadow (Böhner and Antonić 2009)."""
    margin, cell = margin_of(patch.cell), patch.cell
    heights, total = patch.heights(margin), np.zeros(patch.window[2:], dtype=np.float32)
    steps = cell * _WIND_GROWTH ** np.arange(30)
    distances = np.cumsum(steps)[: max(1, int(np.sum(np.cumsum(steps) <= REACH)))]
    near, far = (steps[: len(distances)] / each for each in (distances, np.log1p(distances)))
    weights = np.stack([2 * near / near.sum(), far / far.sum()]).astype(np.float32)
    angles = np.empty((2, len(distances), patch.window.rows, patch.window.cols), dtype=np.float32)
    for azimuth in np.arange(_WIND_DIRECTIONS // 2) * 2 * np.pi / _WIND_DIRECTIONS:
        way = np.array([np.cos(azimuth), np.sin(azimuth)])
        for index, distance in enumerate(distances):
            for side, sign in enumerate((1, -1)):
                shift = spline_weights((sign * distance / cell * way / np.abs(way).max()).round(12))
                _drops(heights, margin, *shift, 1 / math.sqrt(distance), angles[side, index])
            mirrored(angles[0, index], angles[1, index])
        for side in np.arctan(angles, out=angles):
            effects = np.tensordot(weights, side, 1)
            total += _wind_effect(effects, np.log(1 + np.abs(effects)))
    return [np.asarray(total / _WIND_DIRECTIONS)]


@kernel
def _drops(heights: Array, margin: int, firsts: Array, weights: Array, factor: float, drops: Array) -> None:
    """Each cell's height above a B-spline at one offset, times `factor`."""
    cols = drops.shape[1]
    column_means, down, across = (
        np.empty(cols + 3, dtype=np.float32),
        weights[0].astype(np.float32),
        weights[1].astype(np.float32),
    )
    for row in range(len(drops)):
        here, line, top, left = heights[row + margin, margin:], drops[row], row + margin + firsts[0], margin + firsts[1]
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
            near, far = near if effects[0, row, col] > 0 else one / near, far if effects[1, row, col] > 0 else one / far
            result[row, col] = np.sqrt(np.sqrt(near * np.sqrt(far)))
    return result
