"""Bridging the small voids that LiDAR leaves under trees."""

import math
from dataclasses import dataclass

import numpy as np

from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.geo.grid import Grid, Window
from fieldwalker.core.geo.surfaces import Surface

# In metres. Ground farther from any height could hide a whole earthwork, so it stays unseen.
_LONGEST_LINE, _FARTHEST = 20.0, 5.0
_MOST_CELLS = 100
# Each smoothing looks two cells farther. Larger steps than this share would not settle.
_SMOOTHINGS, _STEP_SHARE = 12, 0.55
# Along rows, along columns and along both diagonals.
_DOWN, _ACROSS = (0, 1, 1, 1), (1, 0, 1, -1)


@dataclass(frozen=True)
class Bridged:
    """A surface with cells `cell` metres wide, whose voids are interpolated where it has heights on both sides."""

    under: Surface
    cell: float

    @property
    def grid(self) -> Grid:
        """The grid of the surface under it."""
        return self.under.grid

    def may_have_data(self, window: Window) -> bool:
        """False if the window is known to be empty."""
        return self.under.may_have_data(window)

    def read(self, window: Window) -> Array:
        """Heights that do not depend on the window."""
        heights, span = self.under.read(window), min(_LONGEST_LINE / self.cell, _MOST_CELLS)
        stored = window.overlap(self.grid.window)
        if stored.is_empty or not (is_void := np.isnan(heights[stored.inside(window)])).any():
            return heights
        rows, cols = (np.flatnonzero(is_void.any(axis=axis)) for axis in (1, 0))
        voids = Window.around(rows, cols).moved(stored.top, stored.left)
        around = voids.grown(math.ceil(span) + 2 * _SMOOTHINGS + 1).overlap(self.grid.window)
        bridged = self.under.read(around)
        _smooth(bridged, _bridge(bridged, span, span * _FARTHEST / _LONGEST_LINE))
        heights[voids.inside(window)] = bridged[voids.inside(around)]
        return heights


@kernel
def _bridge(heights: Array, span: float, reach: float) -> Array:
    """Fill each cell that lies on two or more short lines across its void, and within `reach` of the end of one.

    Returns the rows and columns of those cells.
    """
    rows, cols = heights.shape
    is_void = np.isnan(heights)
    totals, weights = np.zeros((rows, cols)), np.zeros((rows, cols))
    crossings, is_near = np.zeros((rows, cols), dtype=np.uint8), np.zeros((rows, cols), dtype=np.bool_)
    for row in range(rows):
        if not is_void[row].any():
            continue
        for col in range(cols):
            for axis in range(4 if is_void[row, col] else 0):
                down, across = _DOWN[axis], _ACROSS[axis]
                if row < down or not 0 <= col - across < cols or is_void[row - down, col - across]:
                    continue
                stride = math.hypot(down, across)
                length = _void_length(is_void, row, col, down, across, int(span / stride))
                for step in range(length):
                    start, end = heights[row - down, col - across], heights[row + length * down, col + length * across]
                    r, c, share = row + step * down, col + step * across, (step + 1) / (length + 1)
                    # The error of a straight line grows with the distances to both its ends.
                    weight = 1 / ((step + 1) * (length - step) * stride**2) ** 2
                    totals[r, c] += weight * (start + share * (np.float64(end) - start))
                    weights[r, c] += weight
                    crossings[r, c] += 1
                    is_near[r, c] |= min(step + 1, length - step) * stride <= max(reach, stride)
    filled = np.argwhere(is_near & (crossings >= 2))
    for r, c in filled:
        heights[r, c] = totals[r, c] / weights[r, c]
    return filled


@kernel
def _smooth(heights: Array, filled: Array) -> None:
    """Move the filled cells towards the surface that bends least. Straight lines would flatten a mound's top."""
    moved = np.empty(len(filled))
    for _ in range(_SMOOTHINGS):
        for index, (r, c) in enumerate(filled):
            here, bend = np.float64(heights[r, c]), np.nan
            if 1 < r < heights.shape[0] - 2 and 1 < c < heights.shape[1] - 2:
                bend = 0.0
                for down, across in ((0, 1), (1, 0), (0, -1), (-1, 0)):
                    bend += 8 * (heights[r + down, c + across] - here) - (heights[r + 2 * down, c + 2 * across] - here)
                    bend -= 2 * (heights[r + down + across, c + across - down] - here)
            moved[index] = here if np.isnan(bend) else here + _STEP_SHARE * bend / 20
        for index, (r, c) in enumerate(filled):
            heights[r, c] = moved[index]


@kernel
def _void_length(is_void: Array, row: int, col: int, down: int, across: int, most: int) -> int:
    """The number of void cells from one on, in one direction; 0 if no height follows within `most`."""
    for length in range(1, most + 1):
        r, c = row + length * down, col + length * across
        if r >= is_void.shape[0] or not 0 <= c < is_void.shape[1]:
            break
        if not is_void[r, c]:
            return length
    return 0
