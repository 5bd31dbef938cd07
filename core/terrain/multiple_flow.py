"""Multiple flow directions: water spreads to all lower neighbours, and stays in sinks (Freeman 1991)."""

import math
from functools import cached_property

import numpy as np

from fieldwalker.core.arrays import Array, Heights, kernel
from fieldwalker.core.terrain.gradient import gradient
from fieldwalker.core.terrain.neighbours import neighbour_steps

# A neighbour's share goes by its gradient, by that to the power 1.1, or by its angle to that power.
BY_GRADIENT, BY_FREEMAN, BY_ANGLE = range(3)


class MultipleFlow:
    """The flow over a whole grid of square cells, `cell` metres wide. Heights and results have a rim of one cell."""

    def __init__(self, heights: Heights, cell: float) -> None:
        self.heights, self.cell = heights, cell
        lengths = cell * np.array([1, math.sqrt(2)] * 4)
        steps = neighbour_steps(heights.shape[1])
        self._graph = heights.ravel(), steps, lengths, _downhill_order(heights.ravel(), steps)

    @cached_property
    def slope(self) -> Array:
        """Each cell's slope in radians."""
        return np.asarray(np.arctan(np.hypot(*gradient(self.heights, self.cell))))

    def upslope_sums(self, rule: int, *values: Array | float) -> Array:
        """For each of `values`: a cell's own, plus its share by the `rule` of all that lie upslope."""
        totals = np.empty((*self.heights.shape, len(values)))
        for index, each in enumerate(values):
            totals[..., index] = each
        _accumulate(*self._graph, rule, totals.reshape(-1, len(values)))
        return np.moveaxis(totals, -1, 0)

    def accumulation(self) -> Array:
        """How many cells drain through each."""
        return np.asarray(self.upslope_sums(BY_FREEMAN, 1)[0], dtype=np.float32)

    def path_length_and_balance(self) -> Array:
        """Two bands: the mean length of the flow paths that reach each cell, and its inflow minus its outflow."""
        return _paths(*self._graph).reshape(-1, *self.heights.shape)

    def slope_length(self) -> Array:
        """The metres of steepest descent since the slope last fell to half."""
        return _slope_lengths(*self._graph, self.slope.ravel()).reshape(self.heights.shape)

    def curvatures(self) -> Array:
        """Five bands: local, upslope, local upslope, downslope and local downslope curvature."""
        return _curvatures(*self._graph).reshape(-1, *self.heights.shape)


@kernel
def _downhill_order(heights: Heights, steps: Array) -> Array:
    """The valid cells, each after all its higher neighbours."""
    higher = np.zeros(len(heights), dtype=np.int8)
    reach = np.abs(steps).max()
    for step in steps:
        here, there, counts = heights[reach:-reach], heights[reach + step :], higher[reach:]
        for cell in range(len(here)):
            counts[cell] += np.int8(there[cell] > here[cell])
    order = np.empty(len(heights) + 1, dtype=np.int32)
    done = count = 0
    for first in range(len(heights)):
        if higher[first] == 0 and heights[first] == heights[first]:
            order[count] = first
            count += 1
            while done < count:
                cell = order[done]
                done += 1
                higher[cell] = -1
                for step in steps:
                    is_lower = heights[cell + step] < heights[cell]
                    higher[cell + step] -= np.int8(is_lower)
                    order[count] = cell + step
                    # Cells that the scan has yet to reach are left to it.
                    count += is_lower & (higher[cell + step] == 0) & (cell + step < first)
    return order[:count]


@kernel
def _flow_shares(
    heights: Heights, steps: Array, lengths: Array, cell: int, rule: int, ways: Array, shares: Array
) -> int:
    """Fill `ways` and `shares` for the lower neighbours, and return how many there are."""
    count, total = 0, 0.0
    for way in range(8):
        fall = np.float64(heights[cell]) - heights[cell + steps[way]]
        ways[count], shares[count] = way, fall / lengths[way]
        count += fall > 0
    for index in range(count):
        if rule != BY_GRADIENT and count > 1:
            slope = np.float32(shares[index])
            shares[index] = (np.arctan(slope) if rule == BY_ANGLE else slope) ** np.float32(1.1) + 1e-40
        total += shares[index]
    for index in range(count):
        shares[index] /= total
    return count


@kernel
def _accumulate(heights: Heights, steps: Array, lengths: Array, order: Array, rule: int, totals: Array) -> None:
    ways, shares = np.empty(9, dtype=np.int64), np.empty(9)
    for cell in order:
        for index in range(_flow_shares(heights, steps, lengths, cell, rule, ways, shares)):
            for layer in range(totals.shape[1]):
                totals[cell + steps[ways[index]], layer] += shares[index] * totals[cell, layer]


@kernel
def _paths(heights: Heights, steps: Array, lengths: Array, order: Array) -> Array:
    ways, shares = np.empty(9, dtype=np.int64), np.empty(9)
    layers = np.zeros((2, len(heights)), dtype=np.float32)
    length, inflow = layers[0], layers[1]
    for cell in order:
        length[cell] = length[cell] / inflow[cell] if inflow[cell] > 0 else 0
        inflow[cell] -= 1
        for index in range(_flow_shares(heights, steps, lengths, cell, BY_FREEMAN, ways, shares)):
            lower = cell + steps[ways[index]]
            length[lower] += shares[index] * (length[cell] + lengths[ways[index]])
            inflow[lower] += shares[index]
    return layers


@kernel
def _slope_lengths(heights: Heights, steps: Array, lengths: Array, order: Array, slopes: Array) -> Array:
    result = np.zeros(len(heights), dtype=np.float32)
    for cell in order:
        best, steepest, is_whole = 0, 0.0, True
        for way in range(8):
            fall = (np.float64(heights[cell]) - heights[cell + steps[way]]) / lengths[way]
            is_whole &= fall == fall
            if fall > steepest:
                best, steepest = way, fall
        lower = cell + steps[best]
        if is_whole and steepest > 0 and slopes[lower] > 0.5 * slopes[cell]:
            result[lower] = max(result[lower], result[cell] + lengths[best])
    return result


@kernel
def _curvatures(heights: Heights, steps: Array, lengths: Array, order: Array) -> Array:
    ways, shares = np.empty(9, dtype=np.int64), np.empty(9)
    layers = np.zeros((5, len(heights)), dtype=np.float32)
    local, up, local_up, down, local_down = layers[0], layers[1], layers[2], layers[3], layers[4]
    # Until the second pass, `down` holds each cell's inflow.
    inflow = down
    for cell in order:
        total = 0.0
        for way in range(8):
            fall = (np.float64(heights[cell]) - heights[cell + steps[way]]) / lengths[way]
            total += fall if fall == fall else 0.0
        local[cell] = total
        up[cell] = (up[cell] + 0.5 * total) / (inflow[cell] + 0.5)
        local_up[cell] = local_up[cell] / inflow[cell] if inflow[cell] > 0 else total
        for index in range(_flow_shares(heights, steps, lengths, cell, BY_GRADIENT, ways, shares)):
            lower = cell + steps[ways[index]]
            up[lower] += shares[index] * up[cell]
            local_up[lower] += shares[index] * total
            inflow[lower] += shares[index]
    for cell in order[::-1]:
        count = _flow_shares(heights, steps, lengths, cell, BY_GRADIENT, ways, shares)
        far = near = 0.0
        for index in range(count):
            lower = cell + steps[ways[index]]
            far += shares[index] * down[lower]
            near += shares[index] * local[lower]
        down[cell] = (far + 0.5 * local[cell]) / 1.5 if count else local[cell]
        local_down[cell] = near if count else local[cell]
    return layers
