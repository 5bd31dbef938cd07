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
    weights = np.exp(-0.5 * (np.arange(gaussian_reach(sigma) + 1) / sigma) ** 2)
    return _symmetric_filter(values, (weights / (2 * weights.sum() - 1)).astype(np.float32))


@kernel
def _symmetric_filter(values: Array, weights: Array) -> Array:
    rows, cols = values.shape
    reach = len(weights) - 1
    smooth = np.empty_like(values)
    padded, zeros = np.zeros(cols + 2 * reach, dtype=np.float32), np.zeros(cols, dtype=np.float32)
    between = padded[reach : reach + cols]
    for row in range(rows):
        line, result = values[row], smooth[row]
        for col in range(cols):
            between[col] = weights[0] * line[col]
        for k in range(1, reach + 1):
            above = values[row - k] if row >= k else zeros
            below = values[row + k] if row + k < rows else zeros
            _add_pair(between, above, below, weights[k])
        for col in range(cols):
            result[col] = weights[0] * between[col]
        for k in range(1, reach + 1):
            _add_pair(result, padded[reach - k :], padded[reach + k :], weights[k])
    return smooth


@kernel
def _add_pair(totals: Array, first: Array, second: Array, weight: np.float32) -> None:
    for col in range(len(totals)):
        totals[col] += weight * (first[col] + second[col])
