"""Telling the zeros that a program left as fill from ground that runs down to 0."""

import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.grid import Window

_BLOCK = 256
# Inside a wide patch of zeros, its edge is sought within a square of so many blocks.
_BLOCKS_SEARCHED = 64
# A collar may run into a sea of zeros, so it need not have cliffs all round.
_LEAST_SHARE_OF_CLIFFS = 0.25
_LOWEST_CLIFF, _CLIFF_SLOPE = 2.0, 0.5
_NEIGHBOURS = (np.s_[:-2, 1:-1], np.s_[2:, 1:-1], np.s_[1:-1, :-2], np.s_[1:-1, 2:])
_NEXT_BLOCKS = ((-_BLOCK, 0), (_BLOCK, 0), (0, -_BLOCK), (0, _BLOCK))


class _Edges(NamedTuple):
    """How often a zero lies beside a height that makes a cliff, and beside any height."""

    cliffs: int
    total: int

    @property
    def is_fill(self) -> bool:
        return self.cliffs > _LEAST_SHARE_OF_CLIFFS * self.total


class ZeroFill:
    """A patch of zeros is fill if it ends in cliffs. It is judged in fixed blocks, so that all windows agree.

    `read` gives heights in metres for any window, and `extent` is where it has any.
    """

    def __init__(self, read: Callable[[Window], Array], extent: Window, cell: float) -> None:
        self._read, self._extent, self._cliff = read, extent, max(_LOWEST_CLIFF, _CLIFF_SLOPE * cell)
        self._edges: dict[Window, _Edges | None] = {}
        self._is_inner_fill: dict[Window, bool] = {}
        self._lock = threading.Lock()

    def clear(self, heights: Array, window: Window) -> bool:
        """Set the fill among a window's heights to NaN, and return whether there was any."""
        is_zero, has_fill = heights == 0, False
        if not is_zero.any():
            return False
        top, left = window.top // _BLOCK * _BLOCK, window.left // _BLOCK * _BLOCK
        for row in range(top, window.bottom, _BLOCK):
            for col in range(left, window.right, _BLOCK):
                block = Window(row, col, _BLOCK, _BLOCK)
                part = block.overlap(window)
                if is_zero[part.inside(window)].any() and (fill := self._fill_in(block)) is not None:
                    heights[part.inside(window)][fill[part.inside(block)]] = np.nan
                    has_fill = True
        return has_fill

    def _fill_in(self, block: Window) -> Array | None:
        edges = self._edges_of(block)
        if edges is None or not (edges.cliffs if edges.total else self._lies_in_fill(block)):
            return None
        is_zero, cliffs, total = self._count(block)
        if edges.cliffs == edges.total:
            return is_zero
        from scipy import ndimage  # Slow to load, and needed only where fill and low ground meet.

        patch = ndimage.label(is_zero)[0]
        cliffs, total = (np.bincount(patch.ravel(), each.ravel()) for each in (cliffs, total))
        return np.asarray(is_zero & np.where(total > 0, cliffs > _LEAST_SHARE_OF_CLIFFS * total, edges.is_fill)[patch])

    def _count(self, block: Window) -> tuple[Array, Array, Array]:
        """Which cells are zero, and how many of each one's four neighbours make a cliff, or have another height."""
        sizes = np.abs(self._read(block.grown(1)))
        is_zero = sizes[1:-1, 1:-1] == 0
        cliffs, total = (
            np.sum([is_above[side] for side in _NEIGHBOURS], axis=0, dtype=np.uint8) * is_zero
            for is_above in (sizes > self._cliff, sizes > 0)
        )
        return is_zero, cliffs, total

    def _edges_of(self, block: Window) -> _Edges | None:
        """None for a block without zeros."""
        if block not in self._edges:
            is_zero, cliffs, total = self._count(block)
            self._edges[block] = _Edges(int(cliffs.sum()), int(total.sum())) if is_zero.any() else None
        return self._edges[block]

    def _lies_in_fill(self, start: Window) -> bool:
        """For a block whose zeros touch no height: the verdict of all the blocks around the zeros that it is in."""
        side = _BLOCK * _BLOCKS_SEARCHED
        square = Window(start.top // side * side, start.left // side * side, side, side).grown(_BLOCK)
        reach = square.overlap(self._extent)
        with self._lock:
            if start not in self._is_inner_fill:
                inner, seen, cliffs, total = [start], {start}, 0, 0
                for block in inner:
                    around = (block.moved(*step) for step in _NEXT_BLOCKS)
                    for other in (each for each in around if each not in seen and not each.overlap(reach).is_empty):
                        seen.add(other)
                        if (edges := self._edges_of(other)) and edges.total:
                            cliffs, total = cliffs + edges.cliffs, total + edges.total
                        elif edges and square.grown(-_BLOCK).contains(other):
                            inner.append(other)
                self._is_inner_fill.update(dict.fromkeys(inner, _Edges(cliffs, total).is_fill))
            return self._is_inner_fill[start]
