"""Variables of water that spreads to all lower neighbours and stays in sinks. They need the whole grid."""

import math
from functools import cached_property

import numpy as np

from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.morphometry.wetness import spread_sideways
from fieldwalker.core.terrain.gradient import gradient
from fieldwalker.core.terrain.peaks import neighbour_steps

# A neighbour's share goes by its gradient, that to the power 1.1 (Freeman 1991), or its angle to that power.
_LINEAR, _FREEMAN, _ANGULAR = 0, 1, 2
_LEAST_SLOPE = math.radians(0.1)


class Routing:
    """Heights with a rim of NaN, in square cells of `cell` metres. Each result is like them."""

    def __init__(self, heights: Array, cell: float) -> None:
        self._heights, self._cell = heights, cell
        lengths = cell * np.array([1, math.sqrt(2)] * 4)
        steps = neighbour_steps(heights.shape[1])
        self._net = heights.ravel(), steps, lengths, _downhill_order(heights.ravel(), steps)

    @cached_property
    def _slope(self) -> Array:
        return np.asarray(np.arctan(np.hypot(*gradient(self._heights, self._cell))))

    def _gathered(self, rule: int, *values: Array | float) -> Array:
        """Each cell's own values and its share of all that lie upslope, along a last axis."""
        totals = np.empty((*self._heights.shape, len(values)))
        for index, each in enumerate(values):
            totals[..., index] = each
        _accumulate(*self._net, rule, totals.reshape(-1, len(values)))
        return totals

    def _shaped(self, layers: Array) -> list[Array]:
        return list(layers.reshape(-1, *self._heights.shape))

    def accumulation(self) -> list[Array]:
        """The cells that drain through each."""
        return [self._gathered(_FREEMAN, 1)[..., 0].astype(np.float32)]

    def paths(self) -> list[Array]:
        """The mean length of the flow paths that reach each cell, and its inflow less its outflow."""
        return self._shaped(_paths(*self._net))

    def slope_length(self) -> list[Array]:
        """The metres of steepest descent since the slope last fell to half."""
        return self._shaped(_slope_lengths(*self._net, self._slope.ravel()))

    def curvatures(self) -> list[Array]:
        """Local, upslope, local upslope, downslope and local downslope (Freeman 1991)."""
        return self._shaped(_curvatures(*self._net))

    def wetness(self) -> list[Array]:
        """SAGA's wetness index (Böhner and Selige 2006)."""
        cells, slopes = np.moveaxis(self._gathered(_ANGULAR, 1, self._slope), -1, 0)
        area, mean_slope = (cells * self._cell**2).astype(np.float32), (slopes / cells).astype(np.float32)
        del cells, slopes
        area = spread_sideways(np.where(np.isnan(self._heights), np.nan, area), self._slope)
        return [np.log(area / (np.float32(self._cell) * np.tan(mean_slope + np.float32(_LEAST_SLOPE))))]

    def valley_depth(self) -> list[Array]:
        """Metres below the ground upslope, of which that nearest the divides weighs most (Böhner and Selige 2006)."""
        weights = self._gathered(_ANGULAR, 1)[..., 0] ** -0.5
        totals = self._gathered(_ANGULAR, weights, weights * self._heights)
        del weights
        depth = (totals[..., 1] / totals[..., 0] - self._heights).astype(np.float32)
        del totals
        return [np.sqrt(spread_sideways(depth * depth, self._slope))]


@kernel
def _downhill_order(heights: Array, steps: Array) -> Array:
    """The valid cells, each after all its higher neighbours. Unlike a sort, this keeps to nearby memory."""
    higher = np.zeros(len(heights), dtype=np.int8)
    reach = np.abs(steps).max()
    for step in steps:
        here, there, counts = heights[reach:-reach], heights[reach + step :], higher[reach:]
        for cell in range(len(here)):
            counts[cell] += np.int8(there[cell] > here[cell])
    order, done, count = np.empty(len(heights) + 1, dtype=np.int32), 0, 0
    for first in range(len(heights)):
        if higher[first] == 0 and heights[first] == heights[first]:
            order[count], count = first, count + 1
            while done < count:
                cell, done = order[done], done + 1
                higher[cell] = -1
                for step in steps:
                    is_lower = heights[cell + step] < heights[cell]
                    higher[cell + step] -= np.int8(is_lower)
                    order[count] = cell + step
                    # Cells that the scan has yet to reach are left to it.
                    count += is_lower & (higher[cell + step] == 0) & (cell + step < first)
    return order[:count]


@kernel
def _share_out(heights: Array, steps: Array, lengths: Array, cell: int, rule: int, ways: Array, shares: Array) -> int:
    """Fill `ways` and `shares` for the lower neighbours, and return how many there are."""
    count, total = 0, 0.0
    for way in range(8):
        fall = np.float64(heights[cell]) - heights[cell + steps[way]]
        ways[count], shares[count] = way, fall / lengths[way]
        count += fall > 0
    for index in range(count):
        if rule != _LINEAR and count > 1:
            slope = np.float32(shares[index])
            shares[index] = (np.arctan(slope) if rule == _ANGULAR else slope) ** np.float32(1.1) + 1e-40
        total += shares[index]
    for index in range(count):
        shares[index] /= total
    return count


@kernel
def _accumulate(heights: Array, steps: Array, lengths: Array, order: Array, rule: int, totals: Array) -> None:
    ways, shares = np.empty(9, dtype=np.int64), np.empty(9)
    for cell in order:
        for index in range(_share_out(heights, steps, lengths, cell, rule, ways, shares)):
            for layer in range(totals.shape[1]):
                totals[cell + steps[ways[index]], layer] += shares[index] * totals[cell, layer]


@kernel
def _paths(heights: Array, steps: Array, lengths: Array, order: Array) -> Array:
    ways, shares, layers = np.empty(9, dtype=np.int64), np.empty(9), np.zeros((2, len(heights)), dtype=np.float32)
    length, inflow = layers[0], layers[1]
    for cell in order:
        length[cell] = length[cell] / inflow[cell] if inflow[cell] > 0 else 0
        inflow[cell] -= 1
        for index in range(_share_out(heights, steps, lengths, cell, _FREEMAN, ways, shares)):
            lower = cell + steps[ways[index]]
            length[lower] += shares[index] * (length[cell] + lengths[ways[index]])
            inflow[lower] += shares[index]
    return layers


@kernel
def _slope_lengths(heights: Array, steps: Array, lengths: Array, order: Array, slopes: Array) -> Array:
    result = np.zeros(len(heights), dtype=np.float32)
    for cell in order:
        best, steepest, is_whole = 0, 0.0, True
        for way in range(8):
            fall = (np.float64(heights[cell]) - heights[cell + steps[way]]) / lengths[way]
            is_whole &= fall == fall
            best, steepest = (way, fall) if fall > steepest else (best, steepest)
        lower = cell + steps[best]
        if is_whole and steepest > 0 and slopes[lower] > 0.5 * slopes[cell]:
            result[lower] = max(result[lower], result[cell] + lengths[best])
    return result


@kernel
def _curvatures(heights: Array, steps: Array, lengths: Array, order: Array) -> Array:
    ways, shares, layers = np.empty(9, dtype=np.int64), np.empty(9), np.zeros((5, len(heights)), dtype=np.float32)
    local, up, local_up, down, local_down = layers[0], layers[1], layers[2], layers[3], layers[4]
    # Until the second pass, `down` holds each cell's inflow.
    inflow = down
    for cell in order:
        total = 0.0
        for way in range(8):
            fall = (np.float64(heights[cell]) - heights[cell + steps[way]]) / lengths[way]
            total += fall if fall == fall else 0.0
        local[cell], up[cell] = total, (up[cell] + 0.5 * total) / (inflow[cell] + 0.5)
        local_up[cell] = local_up[cell] / inflow[cell] if inflow[cell] > 0 else total
        for index in range(_share_out(heights, steps, lengths, cell, _LINEAR, ways, shares)):
            lower = cell + steps[ways[index]]
            up[lower] += shares[index] * up[cell]
            local_up[lower] += shares[index] * total
            inflow[lower] += shares[index]
    for cell in order[::-1]:
        count, far, near = _share_out(heights, steps, lengths, cell, _LINEAR, ways, shares), 0.0, 0.0
        for index in range(count):
            lower = cell + steps[ways[index]]
            far, near = far + shares[index] * down[lower], near + shares[index] * local[lower]
        down[cell], local_down[cell] = ((far + 0.5 * local[cell]) / 1.5, near) if count else (local[cell], local[cell])
    return layers
