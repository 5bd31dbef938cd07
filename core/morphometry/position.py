"""The multi-scale topographic position index: the boldest of eight standardised scales."""

import numpy as np

from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.geo.tiling import Tile, map_tiles
from fieldwalker.core.morphometry.local import half_disc

_WIDEST = 8
_OFFSETS = half_disc(_WIDEST)
_RADIUS_OF = np.ceil(np.hypot(*_OFFSETS.T) - 1e-9).astype(np.int64)
# Ground smoother than this, in metres, is level.
_LEAST_SPREAD = 1e-4


def position_statistics(dem: Dem, tile_size: int | None) -> Array:
    """The mean and the deviation of each scale over the whole DEM, in a pass of its own."""

    def moments(tile: Tile) -> Array:
        scales = _above_discs(tile.values, _OFFSETS, _RADIUS_OF, False).reshape(_WIDEST, -1)
        scales = (
            scales if tile.valid_cells == scales.shape[1] else scales[:, np.isfinite(tile.values[tile.own]).ravel()]
        )
        return np.stack(
            [np.full(_WIDEST, tile.valid_cells), *(each.sum(axis=1, dtype=float) for each in (scales, scales**2))]
        )

    count, total, squares = np.sum(list(map_tiles(dem, moments, _WIDEST, tile_size or 512)), axis=0)
    return np.stack([total / count, np.sqrt(np.maximum(squares / count - (total / count) ** 2, _LEAST_SPREAD**2))])


def position(patch: Patch) -> list[Array]:
    """`patch.shared` holds the statistics, under this function."""
    mean, spread = patch.shared[position].astype(np.float32)[..., None, None]
    scales = (_above_discs(patch.heights(_WIDEST), _OFFSETS, _RADIUS_OF, True) - mean) / spread
    highest, lowest = scales.max(axis=0), scales.min(axis=0)
    return [np.where(highest > -lowest, highest, lowest)]


@kernel
def _above_discs(heights: Array, offsets: Array, radius_of: Array, is_paired: bool) -> Array:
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
            ahead, behind = (
                heights[row + _WIDEST + down, _WIDEST + across :],
                heights[row + _WIDEST - down, _WIDEST - across :],
            )
            for col in range(cols):
                a, b = here[col] - ahead[col], here[col] - behind[col]
                has_a, has_b = (a == a) & ((b == b) | (not is_paired)), (b == b) & ((a == a) | (not is_paired))
                totals[col] += (a if has_a else zero) + (b if has_b else zero)
                counts[col] += np.float32(has_a) + np.float32(has_b)
            if pair + 1 == len(offsets) or radius_of[pair + 1] > radius_of[pair]:
                line = scales[radius_of[pair] - 1, row]
                for col in range(cols):
                    line[col] = totals[col] / counts[col]
    return scales
