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


def inner_gaussian(values: Array, sigma: float) -> Array:
    """Smoothed values without a margin of the `gaussian_reach`."""
    weights = np.exp(-0.5 * (np.arange(gaussian_reach(sigma) + 1) / sigma) ** 2)
    weights /= 2 * weights.sum() - 1
    return _symmetric_filter(np.ascontiguousarray(values), weights.astype(np.float32))


@kernel
def _symmetric_filter(values: Array, weights: Array) -> Array:
    reach, width = len(weights) - 1, values.shape[1]
    smooth = np.empty((len(values) - 2 * reach, width - 2 * reach), dtype=np.float32)
    between, taps = np.empty(width, dtype=np.float32), np.arange(2 * reach + 1)
    row_starts = taps * width
    for row in range(len(smooth)):
        _weighted_sum(values[row:].ravel(), row_starts, weights, between)
        _weighted_sum(between, taps, weights, smooth[row])
    return smooth


@kernel
def _weighted_sum(values: Array, starts: Array, weights: Array, totals: Array) -> None:
    """Sum the lines that begin at `starts`. The middle one has the first weight, and each pair round it the next."""
    reach = len(weights) - 1
    middle = values[starts[reach] :]
    for col in range(len(totals)):
        totals[col] = weights[0] * middle[col]
    # Two pairs in one pass halve the loads and stores of the totals.
    for k in range(1, reach, 2):
        near_before, near_after = values[starts[reach - k] :], values[starts[reach + k] :]
        far_before, far_after = values[starts[reach - k - 1] :], values[starts[reach + k + 1] :]
        near, far = weights[k], weights[k + 1]
        for col in range(len(totals)):
            total = totals[col] + near * (near_before[col] + near_after[col])
            totals[col] = total + far * (far_before[col] + far_after[col])
    if reach % 2:
        before, after, last = values[starts[0] :], values[starts[-1] :], weights[reach]
        for col in range(len(totals)):
            totals[col] += last * (before[col] + after[col])
