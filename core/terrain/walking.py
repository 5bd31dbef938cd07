"""Least walking time over eight neighbours, by Tobler's (1993) hiking function."""

import math

import numpy as np

from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.feedback import progress
from fieldwalker.core.terrain.watershed import neighbour_steps

HOURS_PER_METRE = 0.00016666
_BUCKETS = 2048
_CELLS_BETWEEN_REPORTS = 2_000_000


def walking_hours(
    heights: Array,
    cell: float,
    targets: Array,
    towards: bool = True,
    surface_distance: bool = True,
    friction: Array | None = None,
) -> Array:
    """Hours to, or from, the nearest target cell. `heights` has a rim of NaN; NaN is a barrier, and marks what is cut off.

    >>> level = np.pad(np.zeros((1, 11), dtype=np.float32), 1, constant_values=np.nan)
    >>> round(float(walking_hours(level, 100, np.arange(39).reshape(3, 13) == 14)[1, 11]), 5)
    0.19853
    """
    passable = np.isfinite(heights) if friction is None else np.isfinite(heights) & np.isfinite(friction)
    # A cell's time lies beside its height, so that one fetch from memory brings both.
    cells = np.empty((*heights.shape, 2), dtype=np.float32)
    cells[..., 0] = np.where(passable, np.where(targets, np.float32(0), np.float32(np.inf)), np.float32(np.nan))
    cells[..., 1] = heights if towards else -heights
    frictions = np.empty(0, dtype=np.float32) if friction is None else friction.ravel()
    usual_friction = float(np.nanmedian(frictions[:: len(frictions) // 10_000 + 1])) if len(frictions) else 1.0
    width = HOURS_PER_METRE * cell * (usual_friction if usual_friction > 0 else 1.0)

    sources = np.flatnonzero(cells[..., 0] == 0)
    # Entries are a cell and the next entry. All sources start in the first bucket; the last bucket holds the far future.
    entries = np.stack([sources, np.arange(len(sources)) - 1], axis=1).astype(np.int32)
    heads = np.full(_BUCKETS + 1, -1, dtype=np.int32)
    heads[0] = len(sources) - 1
    state = np.array([0, -1, len(sources), 0], dtype=np.int64)
    start, is_settled, total = np.zeros(1), np.zeros(heights.size, dtype=bool), max(np.count_nonzero(passable), 1)
    del passable
    while not _spread(
        cells.reshape(-1, 2),
        heights.shape[1],
        cell,
        surface_distance,
        frictions,
        width,
        entries,
        heads,
        state,
        start,
        is_settled,
    ):
        if state[2] + 8 > len(entries):
            entries = np.concatenate([entries, np.empty((len(entries) + 4096, 2), dtype=np.int32)])
        progress(min(state[3] / total, 1))
    hours = np.ascontiguousarray(cells[..., 0])
    hours[np.isinf(hours)] = np.nan
    return hours


@kernel
def _spread(
    cells: Array,
    cols: int,
    cell: float,
    surface_distance: bool,
    frictions: Array,
    width: float,
    entries: Array,
    heads: Array,
    state: Array,
    start: Array,
    is_settled: Array,
) -> bool:
    """Dial's form of Dijkstra's search. A cell that improves is queued again, so the result is exact at any bucket width.

    Returns False to ask for more entries or to report progress; `state` holds the bucket, the first free entry,
    the first unused one and the cells done, and `start` the time at which the buckets begin.
    """
    steps = neighbour_steps(cols)
    bucket, free, unused, done = state
    pause, origin = done + _CELLS_BETWEEN_REPORTS, start[0]
    while unused + 8 <= len(entries) and done < pause:
        if bucket == _BUCKETS:
            origin = _refill(cells, entries, heads, is_settled, width)
            if np.isinf(origin):
                return True
            bucket = 0
        entry = heads[bucket]
        if entry < 0:
            bucket += 1
            continue
        here = entries[entry, 0]
        heads[bucket], entries[entry, 1], free = entries[entry, 1], free, entry
        if is_settled[here]:
            continue
        is_settled[here] = True
        done += 1
        time, height = cells[here, 0], cells[here, 1]
        for way in range(8):
            there = here + steps[way]
            if not cells[there, 0] > time:
                continue
            run, rise = cell * (math.sqrt(2) if way % 2 else 1.0), height - cells[there, 1]
            metres = math.sqrt(run * run + rise * rise) if surface_distance else run
            if len(frictions):
                metres *= 0.5 * (frictions[here] + frictions[there])
            arrival = np.float32(time + HOURS_PER_METRE * metres * np.exp(np.float32(3.5 * abs(rise / run + 0.05))))
            if arrival < cells[there, 0]:
                cells[there, 0], is_settled[there] = arrival, False
                if free < 0:
                    entry, unused = unused, unused + 1
                else:
                    entry, free = free, entries[free, 1]
                slot = max(bucket, int(min((arrival - origin) / width, _BUCKETS)))
                entries[entry, 0], entries[entry, 1], heads[slot] = there, heads[slot], entry
    state[0], state[1], state[2], state[3], start[0] = bucket, free, unused, done, origin
    return False


@kernel
def _refill(cells: Array, entries: Array, heads: Array, is_settled: Array, width: float) -> float:
    """Start the buckets again at the earliest waiting time, which is returned; infinity if nothing waits."""
    origin, entry = np.inf, heads[_BUCKETS]
    while entry >= 0:
        if not is_settled[entries[entry, 0]]:
            origin = min(origin, cells[entries[entry, 0], 0])
        entry = entries[entry, 1]
    entry, heads[_BUCKETS] = heads[_BUCKETS], -1
    while entry >= 0 and origin < np.inf:
        following = entries[entry, 1]
        slot = int(max(0, min((cells[entries[entry, 0], 0] - origin) / width, _BUCKETS)))
        entries[entry, 1], heads[slot] = heads[slot], entry
        entry = following
    return origin
