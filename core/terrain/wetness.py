"""Wetness and valley depth, which spread from a channel over the level ground beside it (Böhner and Selige 2006)."""

import math

import numpy as np

from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.terrain.multiple_flow import BY_ANGLE, MultipleFlow
from fieldwalker.core.terrain.neighbours import neighbour_steps

_SUCTION = 10.0
_MIN_SLOPE = math.radians(0.1)


def wetness_index(flow: MultipleFlow) -> Array:
    """SAGA's wetness index."""
    cells, slopes = flow.upslope_sums(BY_ANGLE, 1, flow.slope)
    area = (cells * flow.cell**2).astype(np.float32)
    mean_slope = (slopes / cells).astype(np.float32)
    del cells, slopes
    area = _spread_sideways(np.where(np.isnan(flow.heights), np.nan, area), flow.slope)
    return np.asarray(np.log(area / (np.float32(flow.cell) * np.tan(mean_slope + np.float32(_MIN_SLOPE)))))


def valley_depth(flow: MultipleFlow) -> Array:
    """Metres below the ground upslope, of which that nearest the divides weighs most."""
    weights = flow.upslope_sums(BY_ANGLE, 1)[0] ** -0.5
    weights, weighted_heights = flow.upslope_sums(BY_ANGLE, weights, weights * flow.heights)
    depth = (weighted_heights / weights - flow.heights).astype(np.float32)
    del weights, weighted_heights
    return np.sqrt(_spread_sideways(depth * depth, flow.slope))


def _spread_sideways(values: Array, slope: Array) -> Array:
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
    """Raise `values` in place. Two sweeps settle most cells, and a circular queue the rest."""
    reach, size = np.abs(steps).max(), len(values)
    for first, last, stride in ((reach, size - reach, 1), (size - reach - 1, reach - 1, -1)):
        for cell in range(first, last, stride):
            highest = np.float32(0)
            for step in steps:
                highest = values[cell + step] if values[cell + step] > highest else highest
            values[cell] = share[cell] * highest if share[cell] * highest > values[cell] else values[cell]
    is_waiting, queue = np.zeros(size, dtype=np.bool_), np.empty(size, dtype=np.int32)
    head = tail = 0
    for cell in range(reach, size - reach):
        if values[cell] == values[cell]:
            queue[tail], is_waiting[cell] = cell, True
            tail += 1
    while head != tail:
        cell = queue[head]
        head = head + 1 if head + 1 < size else 0
        is_waiting[cell] = False
        for step in steps:
            other = cell + step
            if share[other] * values[cell] > values[other]:
                values[other] = share[other] * values[cell]
                if not is_waiting[other]:
                    queue[tail], is_waiting[other] = other, True
                    tail = tail + 1 if tail + 1 < size else 0
    return values


@kernel
def _smoothed(raised: Array, values: Array, steps: Array) -> Array:
    result = values.copy()
    for cell in range(len(values)):
        if values[cell] == values[cell]:
            total, count = np.float64(raised[cell]), 1
            has_changed = raised[cell] > values[cell]
            for step in steps:
                other = raised[cell + step]
                total += other if other == other else 0
                count += other == other
                has_changed |= other > values[cell + step]
            result[cell] = total / count if has_changed else values[cell]
    return result
