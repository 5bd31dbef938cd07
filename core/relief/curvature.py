"""How much the ground bulges at one scale: the Laplacian of a Gaussian."""

import numpy as np

from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.relief.picture import Picture
from fieldwalker.core.terrain.smoothing import gaussian_reach, inner_gaussian


def bulge(patch: Patch, *, sigma: float, knee: float) -> Picture:
    """A mound about 4 `sigma` cells wide gives half its height, in `knee` metres and through arcsinh.

    That shows faint and bold relief in one picture. A plane gives 0, also beside nodata.

    >>> float(np.abs(bulge(Patch.of(np.tile(np.arange(9), (9, 1)), 1.0), sigma=2, knee=0.1).values).max())
    0.0
    """
    reach = gaussian_reach(sigma)
    heights = patch.heights(reach + 1)
    bends, inner = _bends(heights, np.float32(sigma**2 / knee)), heights[reach + 1 : -reach - 1, reach + 1 : -reach - 1]
    values = _arcsinh(inner_gaussian(bends, sigma))
    np.copyto(values, np.nan, where=np.isnan(inner))
    return Picture(values, -4.5, 4.5)


def _arcsinh(values: Array) -> Array:
    # Unless the processor has AVX-512, np.arcsinh takes several times as long as this.
    sizes = _exp_of_arcsinh(values)
    return np.asarray(np.copysign(np.log(sizes, out=sizes), values, out=sizes))


@kernel
def _exp_of_arcsinh(values: Array) -> Array:
    return np.asarray(np.abs(values) + np.sqrt(values * values + np.float32(1)))


@kernel
def _bends(heights: Array, factor: np.float32) -> Array:
    bends = np.empty((heights.shape[0] - 2, heights.shape[1] - 2), dtype=np.float32)
    zero = np.float32(0)
    for row in range(len(bends)):
        above, line, below, result = heights[row], heights[row + 1], heights[row + 2], bends[row]
        for col in range(len(result)):
            here = line[col + 1]
            across, down = (
                (here - line[col]) + (here - line[col + 2]),
                (here - above[col + 1]) + (here - below[col + 1]),
            )
            result[col] = factor * ((across if across == across else zero) + (down if down == down else zero))
    return bends
