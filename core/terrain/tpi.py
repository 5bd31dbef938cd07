"""SAGA's multi-scale topographic position index: the most extreme of eight standardised scales.

Beside a void it drops cells in opposite pairs, where `circles` and `window_sums` correct the mean for the slope.
"""

import numpy as np

from fieldwalker.core.arrays import Array, Heights, kernel
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.geo.tiling import Tile, map_tiles
from fieldwalker.core.terrain.neighbours import half_disc

_WIDEST = 8
_OFFSETS = half_disc(_WIDEST)
_RADIUS_OF = np.ceil(np.hypot(*_OFFSETS.T) - 1e-9).astype(np.int64)
# Ground smoother than this, in metres, is level.
_MIN_SPREAD = 1e-4


class MultiScaleTpi:
    """Making one reads the whole DEM, for the mean and the standard deviation of each scale."""

    def __init__(self, dem: Dem, tile_size: int | None = None) -> None:
        count, total, squares = np.sum(list(map_tiles(dem, _scale_sums, _WIDEST, tile_size or 512)), axis=0)
        variances = np.maximum(squares / count - (total / count) ** 2, _MIN_SPREAD**2)
        self._means = (total / count).astype(np.float32)[:, None, None]
        self._spreads = np.sqrt(variances).astype(np.float32)[:, None, None]

    def __call__(self, patch: Patch) -> Array:
        """The index, in standard deviations."""
        scales = _above_discs(patch.heights(_WIDEST), _OFFSETS, _RADIUS_OF, is_paired=True)
        scales = (scales - self._means) / self._spreads
        highest, lowest = scales.max(axis=0), scales.min(axis=0)
        return np.asarray(np.where(highest > -lowest, highest, lowest))


def _scale_sums(tile: Tile) -> Array:
    scales = _above_discs(tile.values, _OFFSETS, _RADIUS_OF, is_paired=False).reshape(_WIDEST, -1)
    if tile.valid_cells < scales.shape[1]:
        scales = scales[:, np.isfinite(tile.values[tile.own]).ravel()]
    counts = np.full(_WIDEST, scales.shape[1])
    return np.stack([counts, scales.sum(axis=1, dtype=float), (scales**2).sum(axis=1, dtype=float)])


@kernel
def _above_discs(heights: Heights, offsets: Array, radius_of: Array, is_paired: bool) -> Array:
    """Height above the mean of each disc. Beside a void, `is_paired` also drops the cell opposite each missing one.

    Without that, as in SAGA's statistics, every slope would seem a ridge or a hollow along the border.
    """
    rows, cols = heights.shape[0] - 2 * _WIDEST, heights.shape[1] - 2 * _WIDEST
    scales = np.empty((_WIDEST, rows, cols), dtype=np.float32)
    totals, counts = np.empty(cols, dtype=np.float32), np.empty(cols, dtype=np.float32)
    zero = np.float32(0)
    for row in range(rows):
        here = heights[row + _WIDEST, _WIDEST:]
        totals[:], counts[:] = 0, 1
        for pair in range(len(offsets)):
            down, across = offsets[pair]
            ahead = heights[row + _WIDEST + down, _WIDEST + across :]
            behind = heights[row + _WIDEST - down, _WIDEST - across :]
            for col in range(cols):
                a, b = here[col] - ahead[col], here[col] - behind[col]
                has_a = (a == a) & ((b == b) | (not is_paired))
                has_b = (b == b) & ((a == a) | (not is_paired))
                totals[col] += (a if has_a else zero) + (b if has_b else zero)
                counts[col] += np.float32(has_a) + np.float32(has_b)
            if pair + 1 == len(offsets) or radius_of[pair + 1] > radius_of[pair]:
                line = scales[radius_of[pair] - 1, row]
                for col in range(cols):
                    line[col] = totals[col] / counts[col]
    return scales
