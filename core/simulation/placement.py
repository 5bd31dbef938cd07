"""Where objects may stand: on gentle, valid and allowed ground, and apart from each other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from fieldwalker.core.arrays import Array, Booleans, Heights, kernel
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.exclusion import Exclusion
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.hashing import splitmix64
from fieldwalker.core.geo.tiling import Tile, map_tiles

_MOST_SPOTS = 2_000_000


@dataclass(frozen=True)
class SuitableGround:
    """The part of a DEM that is in a mask, outside all exclusions and no steeper than `max_slope`, a fraction."""

    terrain: Dem
    max_slope: float
    in_mask: Callable[[Window], Booleans]
    exclusions: Sequence[Exclusion] = ()
    tile_size: int | None = None

    def spots(self, radius: float, seed: int) -> Array:
        """The rows and columns, in random order, of cells with room for an object of `radius` metres.

        The slope is tested at the cell, and from there to eight points on the rim.
        """
        reach = max(1, int(np.ceil(radius / self.terrain.cell)))
        spacing = max(1, round(0.7 * reach))
        angles = np.arange(8) * np.pi / 4
        rim = np.round(reach * np.stack([np.sin(angles), np.cos(angles)], axis=1)).astype(np.int64)
        rise_per_cell = self.max_slope * self.terrain.cell

        def examine(tile: Tile) -> Array:
            rows, cols, priority = _jittered_lattice(tile.window, spacing, seed)
            heights = np.where(self.in_mask(tile.padded), tile.values, np.nan)
            fits = _has_room(heights, rows - tile.padded.top, cols - tile.padded.left, rim, rise_per_cell)
            spots = np.stack([rows, cols, priority], axis=1)[fits]
            for exclusion in self.exclusions:
                points = np.asarray(shapely.points(tile.grid.cells_to_map(spots[:, 0], spots[:, 1])))
                spots = spots[exclusion.allows(points, radius)]
            return spots

        kept: list[Array] = []
        for spots in map_tiles(self.terrain, examine, reach + 1, self.tile_size):
            kept.append(spots)
            if sum(map(len, kept)) > 2 * _MOST_SPOTS:
                kept = [_by_priority(kept)]
        return _by_priority(kept)[:, :2]


def _by_priority(parts: list[Array]) -> Array:
    spots = np.concatenate(parts)
    return np.asarray(spots[np.argsort(spots[:, 2])[:_MOST_SPOTS]])


def _jittered_lattice(window: Window, spacing: int, seed: int) -> tuple[Array, Array, Array]:
    """One random cell, with a priority, in each square of a lattice. They are hashed, so any tiling gives the same."""
    down, across = np.mgrid[
        window.top // spacing : window.bottom // spacing + 1, window.left // spacing : window.right // spacing + 1
    ].reshape(2, -1)
    keys = ((down << 32) + across).astype(np.uint64) + np.random.SeedSequence(seed).generate_state(1, np.uint64)
    priority = (splitmix64(keys) >> np.uint64(1)).astype(np.int64)
    rows, cols = down * spacing + priority % spacing, across * spacing + (priority >> 20) % spacing
    own = window.holds(rows, cols)
    return rows[own], cols[own], priority[own]


@kernel
def _has_room(heights: Heights, rows: Array, cols: Array, rim: Array, rise_per_cell: float) -> Booleans:
    reach = rim.max()
    fits = np.zeros(len(rows), dtype=np.bool_)
    for index in range(len(rows)):
        row, col = rows[index], cols[index]
        eastward = heights[row, col + 1] - heights[row, col - 1]
        southward = heights[row + 1, col] - heights[row - 1, col]
        steepest = np.hypot(eastward, southward) / 2
        for down, across in rim:
            rise = abs(heights[row + down, col + across] - heights[row, col])
            steepest = max(steepest, rise / np.hypot(down, across))
        if steepest <= rise_per_cell:
            fits[index] = not np.isnan(heights[row - reach : row + reach + 1, col - reach : col + reach + 1].sum())
    return fits


def keep_apart(spots: Array, radii: Array) -> Array:
    """Give each disc in turn the next spot where it touches no earlier one. Returns indices, fewer if spots run out.

    >>> keep_apart(np.array([[0, 0], [0, 3], [0, 5], [9, 9]]), np.array([2, 2])).tolist()
    [0, 2]
    """
    if not len(spots) or not len(radii):
        return np.empty(0, dtype=np.int64)
    return _keep_apart(spots.astype(np.float64), radii.astype(np.float64))


@kernel
def _keep_apart(spots: Array, radii: Array) -> Array:
    # A hash table of squares, each with a chain of its discs.
    side, buckets = 2 * radii.max(), 4 * len(radii) + 1
    last_in = np.full(buckets, -1)
    earlier = np.full(len(radii), -1)
    chosen = np.empty(len(radii), dtype=np.int64)
    count = 0
    for index in range(len(spots)):
        row, col = spots[index, 0], spots[index, 1]
        square = int(row // side) * 7919 + int(col // side)
        is_free = True
        for neighbour in range(9):
            disc = last_in[(square + (neighbour // 3 - 1) * 7919 + neighbour % 3 - 1) % buckets]
            while disc >= 0 and is_free:
                apart = np.hypot(spots[chosen[disc], 0] - row, spots[chosen[disc], 1] - col)
                is_free = apart > radii[disc] + radii[count]
                disc = earlier[disc]
        if is_free:
            chosen[count] = index
            earlier[count] = last_in[square % buckets]
            last_in[square % buckets] = count
            count += 1
            if count == len(radii):
                break
    return chosen[:count]
