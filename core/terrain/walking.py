"""Least walking time over eight neighbours, by Tobler's (1993) hiking function."""

import math

import numpy as np

from fieldwalker.core.arrays import Array, Booleans, Heights, kernel
from fieldwalker.core.feedback import progress
from fieldwalker.core.parallel import in_threads, thread_count
from fieldwalker.core.terrain.neighbours import neighbour_steps

_HOURS_PER_METRE = 0.00016666
_BLOCK = 256


def walking_hours(
    heights: Heights,
    cell: float,
    targets: Booleans,
    *,
    towards: bool = True,
    surface_distance: bool = True,
    friction: Array | None = None,
) -> Array:
    """Hours to, or from, the nearest target cell.

    `heights` has a rim of NaN. NaN is a barrier, and in the result marks what is cut off.

    >>> level = np.pad(np.zeros((1, 11), dtype=np.float32), 1, constant_values=np.nan)
    >>> round(float(walking_hours(level, 100, np.arange(39).reshape(3, 13) == 14)[1, 11]), 5)
    0.19853
    """
    hours = np.where(targets, np.float32(0), np.float32(np.inf))
    hours[np.isnan(heights if friction is None else heights + friction)] = np.nan
    is_pending = hours == 0
    frictions = np.empty(0, dtype=np.float32) if friction is None else friction.ravel()

    # Each block is searched on its own, so that threads can share the work, and again whenever a neighbour finds a
    # faster way into it. The result is that of one search over the whole grid.
    starts = [np.arange(0, side, _BLOCK) for side in heights.shape]
    has_targets = np.logical_or.reduceat(np.logical_or.reduceat(is_pending, starts[1], axis=1), starts[0], axis=0)
    earliest = np.where(has_targets, 0, np.inf)
    is_seen = np.zeros(has_targets.shape, dtype=bool)
    sign = 1.0 if towards else -1.0

    def search(block: tuple[int, int]) -> Array:
        top, left = block[0] * _BLOCK, block[1] * _BLOCK
        return _search(heights, frictions, hours, is_pending, top, left, cell, sign, surface_distance)

    while blocks := _earliest_apart(earliest, 4 * thread_count()):
        for (row, col), arrivals in zip(blocks, in_threads(search, blocks), strict=True):
            earliest[row, col], is_seen[row, col] = np.inf, True
            for down, across in np.argwhere(arrivals < np.inf):
                beside = row + down - 1, col + across - 1
                earliest[beside] = min(earliest[beside], arrivals[down, across])
        progress(float(np.mean(is_seen & np.isinf(earliest))))
    hours[np.isinf(hours)] = np.nan
    return hours


def _earliest_apart(earliest: Array, most: int) -> list[tuple[int, int]]:
    """The waiting blocks that come first, no two of which touch, so that they can be searched at once."""
    waiting = earliest.copy()
    blocks: list[tuple[int, int]] = []
    while len(blocks) < most and waiting.min() < np.inf:
        row, col = divmod(int(waiting.argmin()), waiting.shape[1])
        blocks.append((row, col))
        waiting[max(row - 1, 0) : row + 2, max(col - 1, 0) : col + 2] = np.inf
    return blocks


@kernel
def _search(
    heights: Heights,
    frictions: Array,
    hours: Array,
    is_pending: Booleans,
    top: int,
    left: int,
    cell: float,
    sign: float,
    surface_distance: bool,
) -> Array:
    """Dijkstra's search from a block's pending cells. Returns the earliest new arrival in each block around it."""
    cols, steps = heights.shape[1], neighbour_steps(heights.shape[1])
    z, times, pending = heights.ravel(), hours.ravel(), is_pending.ravel()
    # A positive float sorts as its bits do, so time and cell pack into one integer.
    bits = times.view(np.int32)
    heap, size = np.empty(9 * _BLOCK**2, dtype=np.int64), 0
    for row in range(top, min(top + _BLOCK, heights.shape[0])):
        for here in range(row * cols + left, row * cols + min(left + _BLOCK, cols)):
            if pending[here]:
                _push(heap, size, (np.int64(bits[here]) << 32) + here)
                size += 1
    arrivals = np.full((3, 3), np.inf)
    while size:
        here = heap[0] & 0xFFFFFFFF
        size -= 1
        _pop(heap, size)
        if not pending[here]:
            continue
        pending[here] = False
        row, col = divmod(here, cols)
        is_inner = top < row < top + _BLOCK - 1 and left < col < left + _BLOCK - 1
        for way in range(8):
            there = here + steps[way]
            if not times[there] > times[here]:
                continue
            run = cell * (math.sqrt(2) if way % 2 else 1.0)
            rise = sign * (z[here] - z[there])
            metres = math.sqrt(run * run + rise * rise) if surface_distance else run
            if len(frictions):
                metres *= 0.5 * (frictions[here] + frictions[there])
            slowing = np.exp(np.float32(3.5 * abs(rise / run + 0.05)))
            arrival = np.float32(times[here] + _HOURS_PER_METRE * metres * slowing)
            if arrival < times[there]:
                times[there], pending[there] = arrival, True
                down = 0 if is_inner else (there // cols - top) // _BLOCK
                across = 0 if is_inner else (there % cols - left) // _BLOCK
                if down or across:
                    arrivals[down + 1, across + 1] = min(arrivals[down + 1, across + 1], arrival)
                else:
                    _push(heap, size, (np.int64(bits[there]) << 32) + there)
                    size += 1
    return arrivals


@kernel
def _push(heap: Array, size: int, key: int | np.int64) -> None:
    while size and heap[(size - 1) >> 1] > key:
        heap[size] = heap[(size - 1) >> 1]
        size = (size - 1) >> 1
    heap[size] = key


@kernel
def _pop(heap: Array, size: int) -> None:
    """Remove the least key, which leaves `size`. The gap moves down to a leaf, and the last key rises from there."""
    gap = 0
    while 2 * gap + 1 < size:
        child = 2 * gap + 1
        child += heap[child + 1] < heap[child]
        heap[gap] = heap[child]
        gap = child
    _push(heap, gap, heap[size])
