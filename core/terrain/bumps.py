"""Round rises of the ground at several scales, whatever slope they stand on.

A bump is a peak of the scale-normalised determinant of the Hessian (Lindeberg 1998) of detrended relief:
the ground smoothed at one scale, less the ground smoothed at twice that scale. Altitude, tilt and the even
curve of a hilltop all drop out, and the determinant is blind to banks and ridges.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fieldwalker.core.arrays import Array, Heights, kernel
from fieldwalker.core.terrain.gradient import gradient
from fieldwalker.core.terrain.smoothing import gaussian, gaussian_reach

_SCALE_STEP = math.sqrt(2)
_STEPS_TO_TREND = 2


class Bumps(NamedTuple):
    """Fractional positions and Gaussian widths, in cells, and strengths, about the height in metres."""

    rows: Array
    cols: Array
    sigmas: Array
    strengths: Array


def _scales(narrowest: float, widest: float) -> list[float]:
    # One step finer than asked, to tell a small bump from a smaller speck, and wider ones for the trend.
    steps = max(0, round(math.log(widest / narrowest, _SCALE_STEP))) + _STEPS_TO_TREND
    return [narrowest * _SCALE_STEP**step for step in range(-1, steps + 1)]


def _increments(sigmas: Sequence[float]) -> list[float]:
    return [math.sqrt(wider**2 - narrower**2) for narrower, wider in pairwise([0, *sigmas])]


def bump_reach(narrowest: float, widest: float) -> int:
    """How many cells away `find_bumps` looks."""
    return sum(map(gaussian_reach, _increments(_scales(narrowest, widest)))) + 4


def find_bumps(heights: Heights, narrowest: float, widest: float, least_strength: float) -> Bumps:
    """Peaks in place and scale, for Gaussian widths from about `narrowest` to `widest` cells.

    >>> rows, cols = np.mgrid[:81, :81]
    >>> hill = 0.3 * cols + 2 * np.exp(-((rows - 40) ** 2 + (cols - 40) ** 2) / (2 * 4.0**2))
    >>> np.round(find_bumps(hill.astype(np.float32), 2, 8, 0.1)).ravel().tolist()
    [40.0, 40.0, 4.0, 2.0]
    """
    sigmas = _scales(narrowest, widest)
    responses = _responses(heights, sigmas)
    finer, here = next(responses), next(responses)
    maxima = []
    for sigma in sigmas[1:-_STEPS_TO_TREND]:
        coarser = next(responses, np.zeros_like(here))
        maxima.append(_maxima(finer, here, coarser, sigma, least_strength))
        finer, here = here, coarser
    return Bumps(*np.concatenate(maxima).T)


def _responses(heights: Heights, sigmas: Sequence[float]) -> Iterator[Array]:
    # Slopes are smoothed, not heights: a mean of the valid slopes stays true beside a void.
    east, north = gradient(heights, 1.0)
    missing = np.isnan(east)
    east[missing] = north[missing] = 0
    weights = (~missing).astype(np.float32)
    levels: deque[tuple[Array, Array, Array, float]] = deque()
    for sigma, increment in zip(sigmas, _increments(sigmas), strict=True):
        east, north, weights = (gaussian(layer, increment) for layer in (east, north, weights))
        with np.errstate(invalid="ignore", divide="ignore"):
            trend_east, trend_north = east / weights, north / weights
        levels.append((trend_east, trend_north, weights, sigma))
        if len(levels) > _STEPS_TO_TREND:
            fine_east, fine_north, support, fine_sigma = levels.popleft()
            response = _dome_response(fine_east - trend_east, fine_north - trend_north, support, fine_sigma)
            yield _only_where_convex(response, fine_east, fine_north)


@kernel
def _only_where_convex(response: Array, east: Array, north: Array) -> Array:
    # A pond is less hollow than its basin, and so stands above the trend; but it is no rise.
    for row in range(1, east.shape[0] - 1):
        line, east_line, above, below = response[row], east[row], north[row - 1], north[row + 1]
        for col in range(east.shape[1] - 2):
            bend = east_line[col + 2] - east_line[col] + above[col + 1] - below[col + 1]
            line[col + 1] = line[col + 1] if bend < 0 else 0
    return response


@kernel
def _dome_response(east: Array, north: Array, weights: Array, sigma: float) -> Array:
    response = np.zeros_like(east)
    # A Gaussian hill of width sigma then scores its height: the trend takes 16%, and differences are not halved.
    scale = np.float32(2 * sigma**2 / 0.84)
    for row in range(1, east.shape[0] - 1):
        east_above, east_line, east_below = east[row - 1], east[row], east[row + 1]
        north_above, north_line, north_below = north[row - 1], north[row], north[row + 1]
        line, support = response[row], weights[row]
        for col in range(east.shape[1] - 2):
            xx = east_line[col + 2] - east_line[col]
            yy = north_above[col + 1] - north_below[col + 1]
            xy = (east_above[col + 1] - east_below[col + 1] + north_line[col + 2] - north_line[col]) * np.float32(0.5)
            determinant = xx * yy - xy * xy
            is_dome = (xx < 0) & (determinant > 0) & (support[col + 1] > 0.3)
            line[col + 1] = scale * np.sqrt(determinant if is_dome else np.float32(0))
    return response


@kernel
def _vertex(before: float, here: float, after: float) -> float:
    """How far from `here` the parabola through three values has its top."""
    bend = before - 2 * here + after
    return 0.5 * (before - after) / bend if bend < 0 else 0.0


@kernel
def _maxima(finer: Array, here: Array, coarser: Array, sigma: float, least: float) -> Array:
    maxima = np.empty((here.size // 3, 4))
    count = 0
    for row in range(1, here.shape[0] - 1):
        above, line, below = here[row - 1], here[row], here[row + 1]
        for col in range(1, here.shape[1] - 1):
            value = line[col]
            # Of tied neighbours, only the first in reading order counts.
            if value < least or value <= line[col - 1] or value < line[col + 1]:
                continue
            if value <= max(above[col - 1], above[col], above[col + 1]):
                continue
            if value < max(below[col - 1], below[col], below[col + 1], finer[row, col], coarser[row, col]):
                continue
            has_both = finer[row, col] > 0 and coarser[row, col] > 0
            steps = _vertex(finer[row, col], value, coarser[row, col]) if has_both else 0.0
            maxima[count, 0] = row + _vertex(above[col], value, below[col])
            maxima[count, 1] = col + _vertex(line[col - 1], value, line[col + 1])
            maxima[count, 2] = sigma * _SCALE_STEP**steps
            maxima[count, 3] = value
            count += 1
    return maxima[:count].copy()
