"""The mean and spread of heights within a circle."""

import numpy as np
from scipy import fft

from fieldwalker.core.arrays import Array
from fieldwalker.core.terrain.gradient import gradient
from fieldwalker.core.terrain.window_sums import LEAST_SPREAD, carried_back


def circle_moments(heights: Array, radius: float) -> tuple[Array, Array]:
    """For the cells that lie int(`radius`) + 1 from the edge. Beside voids the mean is carried back, as for squares.

    >>> float(circle_moments(np.pad(np.float32([[10]]), 2), 1)[0][0, 0].round(6))
    2.0
    """
    reach = int(radius)
    inner = heights[1:-1, 1:-1]
    valid = np.isfinite(inner)
    level = float(np.nan_to_num(inner.flat[valid.argmax()]))
    disc = np.hypot(*np.mgrid[-reach : reach + 1, -reach : reach + 1]) <= radius
    shape = [fft.next_fast_len(side, real=True) for side in inner.shape]
    spectrum = fft.rfft2(disc.astype(np.float64), shape)

    def total(values: Array) -> Array:
        sums = fft.irfft2(fft.rfft2(np.where(valid, values, 0).astype(np.float64), shape) * spectrum, shape)
        return np.asarray(sums[2 * reach : inner.shape[0], 2 * reach : inner.shape[1]])

    relief = inner.astype(np.float64) - level
    sums, squares = total(relief), total(relief**2)
    if valid.all():
        counts = np.full(sums.shape, disc.sum())
        means = sums / counts
    else:
        counts = np.maximum(total(valid).round(), 1)
        rows, cols = np.meshgrid(*map(np.arange, inner.shape), indexing="ij")
        east, north = (rise[1:-1, 1:-1] for rise in gradient(heights, 1.0))
        centres = (index[reach : len(inner) - reach, reach : inner.shape[1] - reach] for index in (rows, cols))
        means = carried_back.py_func(sums, counts, total(rows), total(cols), total(-north), total(east), *centres)  # type: ignore[attr-defined]
    return means + level, np.sqrt(np.maximum(squares / counts - (sums / counts) ** 2, LEAST_SPREAD**2))
