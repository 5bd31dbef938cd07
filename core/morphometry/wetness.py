"""How a channel's value spreads over the level ground beside it (Böhner and Selige 2006)."""

import numpy as np

from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.terrain.peaks import neighbour_steps

_SUCTION = 10.0


def spread_sideways(values: Array, slope: Array) -> Array:
    """Raise each cell to a share of its highest neighbour, less of it the steeper the cell, and smooth what changed.

    Both arrays are float32 with a rim of NaN; `slope` is in radians.
    """
    suction = np.exp(slope * np.float32(np.log(_SUCTION)))
    # Beyond this the share is below any float32.
    share = np.exp(-np.minimum(np.exp(suction) * np.log(suction), 80))
    steps = neighbour_steps(values.shape[1])
    raised = _raised(values.flatten(), share.ravel(), steps)
    return _smoothed(raised, values.ravel(), steps).reshape(values.shape)


@kernel
def _raised(values: Array, share: Array, steps: Array) -> Array:
    """Two sweeps settle most cells, and a queue the rest."""
    reach, size = np.abs(steps).max(), len(values)
    for first, last, stride in ((reach, size - reach, 1), (size - reach - 1, reach - 1, -1)):
        for cell in range(first, last, stride):
            highest = np.float32(0)
            for step in steps:
                highest = values[cell + step] if values[cell + step] > highest else highest
            values[cell] = share[cell] * highest if share[cell] * highest > values[cell] else values[cell]
    is_waiting, queue, head, tail = np.zeros(size, dtype=np.bool_), np.empty(size, dtype=np.int32), 0, 0
    for cell in range(reach, size - reach):
        if values[cell] == values[cell]:
            queue[tail], is_waiting[cell], tail = cell, True, tail + 1
    while head != tail:
        cell, head = queue[head], head + 1 if head + 1 < size else 0
        is_waiting[cell] = False
        for step in steps:
            other = cell + step
            if share[other] * values[cell] > values[other]:
                values[other] = share[other] * values[cell]
                if not is_waiting[other]:
                    queue[tail], is_waiting[other], tail = other, True, tail + 1 if tail + 1 < size else 0
    return values


@kernel
def _smoothed(raised: Array, values: Array, steps: Array) -> Array:
    result = values.copy()
    for cell in range(len(values)):
        if values[cell] == values[cell]:
            total, count, has_changed = np.float64(raised[cell]), 1, raised[cell] > values[cell]
            for step in steps:
                other = raised[cell + step]
                total, count = total + (other if other == other else 0), count + (other == other)
                has_changed |= other > values[cell + step]
            result[cell] = total / count if has_changed else values[cell]
    return result
