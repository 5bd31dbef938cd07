"""The cells and the staircase outlines of labelled patches."""

from typing import NamedTuple

import numpy as np
import shapely

from fieldwalker.core.arrays import Array, kernel

# Headings, clockwise from north, and the cell ahead and to the right of a corner for each.
_DOWN = (-1, 0, 1, 0)
_ACROSS = (0, 1, 0, -1)
_RIGHT_ROW = (-1, 0, 0, -1)
_RIGHT_COL = (0, 0, -1, -1)


class Outlines(NamedTuple):
    """Closed rings of cell corners, in pixels. A patch's first ring is its outside; others are holes."""

    corners: Array
    ring_starts: Array
    first_rings: Array

    def polygons(self, points: Array) -> Array:
        """The polygons, given the x and y of `corners`."""
        offsets = (self.ring_starts, self.first_rings)
        return np.asarray(shapely.from_ragged_array(shapely.GeometryType.POLYGON, points, offsets))


@kernel
def flood_patches(labels: Array, origins: Array) -> tuple[Array, Array, Array]:
    """The patches of one label, joined side to side, that hold the flat indices `origins`.

    Returns each cell's patch (-1 for none), the cells patch by patch, and where each patch starts among them.
    No patch may touch the edge of the array.
    """
    cols, flat = labels.shape[1], labels.ravel()
    patch_of = np.full(flat.size, -1, dtype=np.int32)
    cells = np.empty(flat.size, dtype=np.int32)
    starts = np.zeros(len(origins) + 1, dtype=np.int64)
    patches = end = 0
    for origin in origins:
        if patch_of[origin] >= 0:
            continue
        patch_of[origin], cells[end] = patches, origin
        done, end = end, end + 1
        while done < end:
            for step in (-cols, 1, cols, -1):
                neighbour = cells[done] + step
                if patch_of[neighbour] < 0 and flat[neighbour] == flat[origin]:
                    patch_of[neighbour], cells[end] = patches, neighbour
                    end += 1
            done += 1
        patches += 1
        starts[patches] = end
    return patch_of.reshape(labels.shape), cells[:end], starts[: patches + 1]


def trace_outlines(patch_of: Array, cells: Array, starts: Array) -> Outlines:
    """Outline patches as `flood_patches` gives them, clockwise from the south-west, as SAGA does."""
    return Outlines(*_trace(patch_of, cells, starts))


@kernel
def _trace(patch_of: Array, cells: Array, starts: Array) -> tuple[Array, Array, Array]:
    cols = patch_of.shape[1]
    corners = np.empty((5 * len(cells), 2), dtype=np.int32)
    ring_starts = np.zeros(len(cells) + 1, dtype=np.int64)
    first_rings = np.zeros(len(starts), dtype=np.int64)
    west_side_done = np.zeros(patch_of.shape, dtype=np.bool_)
    rings = 0
    for patch in range(len(starts) - 1):
        members = cells[starts[patch] : starts[patch + 1]]
        first = members[0]
        for cell in members:
            if (-(cell // cols), cell) < (-(first // cols), first):
                first = cell
        for index in range(-1, len(members)):
            row, col = divmod(first if index < 0 else members[index], cols)
            if patch_of[row, col - 1] != patch_of[row, col] and not west_side_done[row, col]:
                ring_starts[rings + 1] = _follow(patch_of, row, col, west_side_done, corners, ring_starts[rings])
                rings += 1
        first_rings[patch + 1] = rings
    return corners[: ring_starts[rings]], ring_starts[: rings + 1], first_rings


@kernel
def _follow(patch_of: Array, cell_row: int, cell_col: int, west_side_done: Array, corners: Array, start: int) -> int:
    patch = patch_of[cell_row, cell_col]
    row, col, heading, end = cell_row + 1, cell_col, 0, start + 1
    corners[start, 0], corners[start, 1] = col, row
    while True:
        row, col = row + _DOWN[heading], col + _ACROSS[heading]
        if heading == 0:
            west_side_done[row, col] = True
        left = (heading + 3) % 4
        # Turning left first keeps a hole that touches the outside at one corner a ring of its own.
        if patch_of[row + _RIGHT_ROW[left], col + _RIGHT_COL[left]] == patch:
            turned = left
        elif patch_of[row + _RIGHT_ROW[heading], col + _RIGHT_COL[heading]] == patch:
            turned = heading
        else:
            turned = (heading + 1) % 4
        is_closed = turned == 0 and row == cell_row + 1 and col == cell_col
        if turned != heading or is_closed:
            corners[end, 0], corners[end, 1] = col, row
            end += 1
        if is_closed:
            return end
        heading = turned
