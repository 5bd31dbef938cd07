"""Gaussian smoothing that gives a cell the same value in any tile."""

import math

import numpy as np

from fieldwalker.core.arrays import Array, kernel


def gaussian_reach(sigma: float) -> int:
    """How many cells away `gaussian` looks."""
    return math.ceil(3 * sigma)


def gaussian(values: Array, sigma: float) -> Array:
    """Smooth finite float32 values, taking all beyond the array as 0."""
    # This is 6 to 9 times as fast as scipy.ndimage.gaussian_filter, for sigmas of 1 to 9.
    return inner_gaussian(np.pad(values, gaussian_reach(sigma)), sigma)


def inner_gaussian(values: Array, sigma: float, step: int = 1) -> Array:
    """Smoothed values without a margin of the `gaussian_reach`, at one row and one column in every `step`."""
    weights = np.exp(-0.5 * (np.arange(gaussian_reach(sigma) + 1) / sigma) ** 2)
    return _symmetric_filter(values, (weights / (2 * weights.sum() - 1)).astype(np.float32), step)


@kernel
def _symmetric_filter(values: Array, weights: Array, step: int) -> Array:
    reach, width = len(weights) - 1, values.shape[1]
    rows, cols = -((2 * reach - len(values)) // step), -((2 * reach - width) // step)
    smooth, between = np.empty((rows, cols), dtype=np.float32), np.empty(width, dtype=np.float32)
    # Columns are dealt into `step` lines, so that the second pass too reads neighbouring values.
    dealt = np.empty((step, width // step + 1), dtype=np.float32)
    for row in range(rows):
        middle, result = reach + row * step, smooth[row]
        line = values[middle]
        for col in range(width):
            between[col] = weights[0] * line[col]
        for k in range(1, reach + 1):
            _add_pair(between, values[middle - k], values[middle + k], weights[k])
        for first in range(step):
            source, target = between[first::step], dealt[first]
            for col in range(len(source)):
                target[col] = source[col]
        centre = dealt[reach % step, reach // step :]
        for col in range(cols):
            result[col] = weights[0] * centre[col]
        for k in range(1, reach + 1):
            left, right = reach - k, reach + k
            _add_pair(result, dealt[left % step, left // step :], dealt[right % step, right // step :], weights[k])
    return smooth


@kernel
def _add_pair(totals: Array, first: Array, second: Array, weight: np.float32) -> None:
    for col in range(len(totals)):
        totals[col] += weight * (first[col] + second[col])
