"""What one pass over the factors tells."""

from typing import NamedTuple

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.sites.stack import Stack, few_whole, valid_values

SAMPLE_SIZE = 100_000


class Census(NamedTuple):
    """The cells valid in every factor: their number, a random sample in random order, and each factor's range.

    `distinct` holds a factor's values if they are few whole numbers. `asked` holds the values at the cells asked for.
    """

    cells: int
    sample: Array
    places: Array
    spans: list[tuple[float, float]]
    distinct: list[Array | None]
    asked: Array


class _Sample(NamedTuple):
    """Cells with a random key each. Those with the lowest keys are the sample, in whatever order they come."""

    keys: Array
    places: Array
    values: Array

    def merged(self, other: "_Sample") -> "_Sample":
        both = _Sample(*(np.concatenate(pair, axis=-1) for pair in zip(self, other, strict=True)))
        kept = np.argsort(both.keys, kind="stable")[:SAMPLE_SIZE]
        return _Sample(*(each.take(kept, axis=-1) for each in both))


def take_census(stack: Stack, seed: int, rows: Array, cols: Array) -> Census:
    """Read everything once. The sample depends on the cells' places on the map, not on tiles or margins."""
    count = len(stack.bands)
    origin = np.floor(np.negative(stack.grid.map_to_cells(np.zeros(2))) + 0.25).astype(np.int64)
    asked = np.full((count, len(rows)), np.nan, dtype=np.float32)
    sample = _Sample(np.empty(0, dtype=np.uint64), np.empty((2, 0), dtype=np.int64), asked[:, :0])

    def work(window: Window, values: Array, valid: Array) -> tuple[_Sample, Array, list[Array | None]]:
        inside = np.flatnonzero(window.holds(rows, cols))
        row, col = rows[inside] - window.top, cols[inside] - window.left
        asked[:, inside] = np.where(valid[row, col], values[:, row, col], np.nan)
        keys = _hashes(window.top + origin[0], window.left + origin[1], window.rows, window.cols, seed)
        so_far = sample.keys
        row, col = np.nonzero(valid & (keys < so_far[-1]) if len(so_far) == SAMPLE_SIZE else valid)
        drawn = _Sample(keys[row, col], np.stack([row + window.top, col + window.left]), values[:, row, col])
        counted = valid_values(values, valid)
        return drawn, counted, [few_whole(each) for each in counted]

    cells, low, high = 0, np.full(count, np.inf), np.full(count, -np.inf)
    distinct: list[Array | None] = [np.empty(0)] * count
    for drawn, counted, seen in stack.map(work):
        sample = sample.merged(drawn)
        cells += counted.shape[1]
        low = np.minimum(low, counted.min(axis=1, initial=np.inf))
        high = np.maximum(high, counted.max(axis=1, initial=-np.inf))
        distinct = [
            None if old is None or new is None else few_whole(np.concatenate([old, new]))
            for old, new in zip(distinct, seen, strict=True)
        ]
    if not cells:
        raise FieldwalkerError(
            tr("No cell has a value in every factor and lies in the mask. Check that they overlap, and their CRS.")
        )
    spans = list(zip(low.tolist(), high.tolist(), strict=True))
    return Census(cells, sample.values, sample.places, spans, distinct, asked)


@kernel
def _hashes(top: int, left: int, rows: int, cols: int, seed: int) -> Array:
    """SplitMix64 of each cell's place."""
    hashes = np.empty((rows, cols), dtype=np.uint64)
    for row in range(rows):
        for col in range(cols):
            x = (
                np.uint64(((top + row) << 32) + left + col) + np.uint64(seed) * np.uint64(0xD1B54A32D192ED03)
            ) * np.uint64(0x9E3779B97F4A7C15)
            x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            hashes[row, col] = x ^ (x >> np.uint64(31))
    return hashes
