"""Whether a factor shows the sites themselves, such as a barrow's own mound, rather than where they were put."""

import numpy as np
from scipy import stats

from fieldwalker.core.arrays import Array

# In metres: how far from a site's middle its mound has ended, and the largest cell that could show one.
_RADIUS, _LARGEST_CELL = 15, 60
_MOST_SITES = 2000
_LEAST_SHARE, _TIMES_USUAL, _P = 0.25, 2.5, 0.001
_SQUARE = np.array([(0, 0), (-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)]).T
# Each site is compared with a place beside it.
_BOTH_SQUARES = np.hstack([_SQUARE, _SQUARE + 4])


def cells_round(sites: Array, cell: float) -> Array:
    """The rows and columns at which `peak_shares` needs the factors, for sites in these cells of so many metres."""
    if not 0 < cell <= _LARGEST_CELL:
        return sites[:, :0]
    offsets = max(1, round(_RADIUS / cell)) * _BOTH_SQUARES
    return np.asarray((sites[:, :_MOST_SITES, None] + offsets[:, None]).reshape(2, -1))


def peak_shares(values: Array) -> dict[int, float]:
    """By factor, the share of the sites on which it peaks, where that is far more than beside them."""
    squares = values.reshape(len(values), -1, 2, _SQUARE.shape[1])
    squares = squares[:, np.isfinite(squares[0]).all(axis=(1, 2))]
    if not (count := squares.shape[1]):
        return {}
    on_sites, beside = (squares[..., 0] > squares[..., 1:].max(axis=3)).mean(axis=1).T
    p = stats.binom.sf(np.round(on_sites * count) - 1, count, np.maximum(beside, 0.05))
    is_suspect = (on_sites >= np.maximum(_LEAST_SHARE, _TIMES_USUAL * beside)) & (p < _P)
    return {int(factor): float(on_sites[factor]) for factor in np.flatnonzero(is_suspect)}
