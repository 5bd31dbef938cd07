"""Single flow directions (D8), found by a least-cost search up from the outlets (Metz et al. 2011).

Depressions are neither filled nor left as sinks: water crosses their lowest cells and leaves by the lowest pass.
"""

import math

import numpy as np
from scipy import ndimage

from fieldwalker.core.arrays import Array, Booleans, Heights, kernel
from fieldwalker.core.terrain.neighbours import neighbour_steps

# These follow the eight directions.
OUTLET, VOID, _UNSEEN = 8, 9, 10
# Added to a direction while its cell waits in the queue.
_WAITING = 16
_LEVELS = 64**3
_BIT_OF_REMAINDER = np.zeros(67, dtype=np.int64)
_BIT_OF_REMAINDER[[2**bit % 67 for bit in range(64)]] = range(64)


def flow_directions(heights: Heights, largest_hole: int) -> Array:
    """Each cell's receiver, 0 to 7 clockwise from north, or OUTLET or VOID. `heights` has a rim of NaN.

    Water leaves at edges and voids, but crosses holes of up to `largest_hole` cells.

    >>> valley = np.pad(np.float32([[9] * 4, [1, 5, 2, 9], [9] * 4]), 1, constant_values=np.nan)
    >>> flow_directions(valley, 0)[2, 1:4].tolist()
    [8, 6, 6]
    """
    low, high = float(np.nanmin(heights)), float(np.nanmax(heights))
    missing = np.isnan(heights)
    if missing[2:-2, 2:-2].any():
        voids = ndimage.label(missing, np.ones((3, 3)))[0]
        is_hole = np.bincount(voids[missing]) <= largest_hole
        is_hole[[0, voids[0, 0]]] = False
        heights = np.where(is_hole[voids], np.float32(low), heights)
        del voids
    levels_per_metre = (_LEVELS - 1) / max(high - low, 1e-3)
    return _search(heights.ravel(), heights.shape[1], low, levels_per_metre).reshape(heights.shape)


@kernel
def _lowest_bit(word: int) -> int:
    # Each power of two leaves another remainder when divided by 67.
    return int(_BIT_OF_REMAINDER[np.uint64(word & -word) % np.uint64(67)])


@kernel
def _search(heights: Heights, cols: int, low: float, levels_per_metre: float) -> Array:
    # A bucket queue: a linked list for each level of height, and three tiers of bits that mark the levels in use.
    first, last = np.full(_LEVELS, -1, dtype=np.int32), np.empty(_LEVELS, dtype=np.int32)
    following = np.empty(len(heights), dtype=np.int32)
    fine, coarse, top = np.zeros(64**2, dtype=np.int64), np.zeros(64, dtype=np.int64), np.zeros(1, dtype=np.int64)

    def push(cell: int) -> None:
        level = int((heights[cell] - low) * levels_per_metre)
        following[cell] = -1
        if first[level] < 0:
            first[level] = cell
            fine[level >> 6] |= 1 << (level & 63)
            coarse[level >> 12] |= 1 << ((level >> 6) & 63)
            top[0] |= 1 << (level >> 12)
        else:
            following[last[level]] = cell
        last[level] = cell

    steps = neighbour_steps(cols)
    ways = np.empty(len(heights), dtype=np.uint8)
    for cell in range(len(heights)):
        ways[cell] = VOID if np.isnan(heights[cell]) else _UNSEEN
    for cell in range(len(heights)):
        if ways[cell] == VOID:
            for step in steps:
                if 0 <= cell + step < len(heights) and ways[cell + step] == _UNSEEN:
                    ways[cell + step] = OUTLET + _WAITING
                    push(cell + step)

    while top[0]:
        group = _lowest_bit(top[0])
        word = 64 * group + _lowest_bit(coarse[group])
        level = 64 * word + _lowest_bit(fine[word])
        cell = first[level]
        first[level] = following[cell]
        if first[level] < 0:
            fine[word] &= fine[word] - 1
            if not fine[word]:
                coarse[group] &= coarse[group] - 1
                if not coarse[group]:
                    top[0] &= top[0] - 1
        # A cell drains to its steepest neighbour that already has a way out, or else the way it was reached.
        way, steepest = ways[cell] - _WAITING, 0.0
        for k in range(8):
            neighbour = cell + steps[k]
            if ways[neighbour] == _UNSEEN:
                ways[neighbour] = (k + 4) % 8 + _WAITING
                push(neighbour)
            elif ways[neighbour] <= OUTLET:
                drop = (heights[cell] - heights[neighbour]) * (math.sqrt(0.5) if k % 2 else 1.0)
                if drop > steepest:
                    way, steepest = k, drop
        ways[cell] = way
    return ways


@kernel
def _donor_counts(ways: Array, steps: Array, counted: Booleans) -> Array:
    donors = np.zeros(len(ways), dtype=np.uint8)
    for cell in range(len(ways)):
        if ways[cell] < OUTLET and counted[cell]:
            donors[cell + steps[ways[cell]]] += 1
    return donors


@kernel
def accumulation(directions: Array) -> Array:
    """How many cells drain through each cell, itself included."""
    ways, steps = directions.ravel(), neighbour_steps(directions.shape[1])
    is_ground = ways != VOID
    cells: Array = is_ground.astype(np.int32)
    waiting = _donor_counts(ways, steps, is_ground)
    done = 255
    for start in range(len(ways)):
        cell = start
        while waiting[cell] == 0 and ways[cell] < OUTLET:
            waiting[cell] = done
            receiver = cell + steps[ways[cell]]
            cells[receiver] += cells[cell]
            waiting[receiver] -= 1
            cell = receiver
    return cells.reshape(directions.shape)


@kernel
def stream_links(directions: Array, is_stream: Booleans) -> tuple[Array, Array]:
    """The flat indices along each link, from a head or junction down to the next, and where each link starts."""
    ways, steps, streams = directions.ravel(), neighbour_steps(directions.shape[1]), is_stream.ravel()
    donors = _donor_counts(ways, steps, streams)
    cells = np.empty(2 * streams.sum(), dtype=np.int64)
    starts = np.zeros(streams.sum() + 1, dtype=np.int64)
    links = end = 0
    for start in range(len(ways)):
        if streams[start] and donors[start] != 1 and ways[start] < OUTLET:
            cell = cells[end] = start
            end += 1
            while cell == start or (donors[cell] == 1 and ways[cell] < OUTLET):
                cell += steps[ways[cell]]
                cells[end] = cell
                end += 1
            links += 1
            starts[links] = end
    return cells[:end], starts[: links + 1]
