"""Heights on a grid, interpolated linearly in the Delaunay triangles of scattered points.

A triangle counts only if the circle through its corners, which holds no point, is no wider than the `gap`. So it
depends only on points within that distance of it, and blocks with such a margin agree with one triangulation of all.
"""

import math

import numpy as np
import pythoncdt

from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.geo.grid import Grid

# The triangulation starts with three vertices of its own.
_OWN_VERTICES = 3
# Points closer than this, in map units, are one.
_SAME_PLACE = 1e-4
# Four points on one circle, as on any grid, allow two triangulations. A shift far below the precision of the
# coordinates, which follows from the point's place, makes every block choose the same.
_SHIFT = 2.0**-40
# A cell's centre on the outer edge of the outermost triangle lies in it.
_EDGE_TOLERANCE = 1e-7
_POINTS_IN_A_SQUARE = 9


def triangulated(points: Array, grid: Grid, gap: float) -> tuple[Array, Array]:
    """The heights at a north-up grid's cells, NaN in gaps, and the number of points in each cell.

    Of points in one place, the lowest counts. `gap` is in map units.
    """
    cell, west, north = grid.transform.a, grid.transform.c, grid.transform.f
    # Whole numbers are subtracted without rounding.
    origin = np.floor([west, north])
    corner = (west - origin[0], north - origin[1])
    box = np.array([west - gap, north - grid.rows * cell - gap, west + grid.cols * cell + gap, north + gap])
    places, heights = _distinct(_needed(points, box, gap), origin)
    values, counts = np.full((grid.rows, grid.cols), np.nan, np.float32), np.zeros((grid.rows, grid.cols), np.uint16)
    if len(places) >= 3:
        _count(places, corner, cell, counts)
        # Without a frame, the triangulation's own vertices could lie within a circle that counts.
        frame = (box + gap * np.array([-2, -2, 2, 2]))[[[0, 1], [2, 1], [2, 3], [0, 3]]] - origin
        mesh = pythoncdt.Triangulation(
            pythoncdt.VertexInsertionOrder.AUTO, pythoncdt.IntersectingConstraintEdges.NOT_ALLOWED, 0.0
        )
        mesh.insert_vertices(np.concatenate([places, frame]))  # type: ignore[call-overload]
        _interpolate(mesh.triangles_array(copy=False)["vertices"], places, heights, corner, cell, gap, values)
    return values, counts


@kernel
def _needed(points: Array, box: Array, gap: float) -> Array:
    """The points in a box, sorted into small squares, less those of its margin that no cell can depend on.

    A point three squares from the cells is a corner of their triangles only if it lies on an empty circle that wide.
    Such a circle holds a whole square, so a point without an empty square near it is not needed.
    """
    width, height = box[2] - box[0], box[3] - box[1]
    side = math.sqrt(_POINTS_IN_A_SQUARE * width * height / (len(points) + 1))
    rows, cols = int(height / side) + 1, int(width / side) + 1
    squares, counts = np.full(len(points), -1, dtype=np.int32), np.zeros((rows, cols), dtype=np.int32)
    for index in range(len(points)):
        x, y = points[index, 0] - box[0], points[index, 1] - box[1]
        if 0 <= x <= width and 0 <= y <= height:
            row, col = int(y / side), int(x / side)
            squares[index] = row * cols + col
            counts[row, col] += 1
    starts, total, outer = np.full(rows * cols, -1, dtype=np.int32), 0, int(gap / side) - 3
    for row in range(rows):
        for col in range(cols):
            is_outer = min(row, col, rows - 2 - row, cols - 2 - col) < outer
            if not (
                is_outer
                and counts[max(row - 3, 0) : min(row + 4, rows - 1), max(col - 3, 0) : min(col + 4, cols - 1)].all()
            ):
                starts[row * cols + col] = total
                total += counts[row, col]
    needed = np.empty((total, 3))
    for index, square in enumerate(squares):
        if square >= 0 and starts[square] >= 0:
            for axis in range(3):
                needed[starts[square], axis] = points[index, axis]
            starts[square] += 1
    return needed


@kernel
def _distinct(points: Array, origin: Array) -> tuple[Array, Array]:
    """The places from the origin, and their heights. A hash table finds repeated places."""
    places, heights, count = np.empty((len(points), 2)), np.empty(len(points)), 0
    table = np.full(2 ** math.ceil(math.log2(1.5 * len(points) + 2)), -1, dtype=np.int32)
    hashes = np.empty(len(points), dtype=np.int64)
    for row in range(len(points)):
        x, y, height = points[row, 0], points[row, 1], points[row, 2]
        code = (round(x / _SAME_PLACE) * 0x2545F4914F6CDD1D + round(y / _SAME_PLACE)) * 0x5851F42D4C957F2D
        slot = (code >> 32) & (len(table) - 1)
        while table[slot] >= 0 and hashes[table[slot]] != code:
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] >= 0:
            heights[table[slot]] = min(heights[table[slot]], height)
            continue
        mixed = (code ^ (code >> 29)) * 0x2545F4914F6CDD1D
        places[count, 0] = x - origin[0] + _SHIFT * ((mixed >> 56) & 255)
        places[count, 1] = y - origin[1] + _SHIFT * ((mixed >> 48) & 255)
        table[slot], hashes[count], heights[count] = count, code, height
        count += 1
    return places[:count], heights[:count]


@kernel
def _count(places: Array, corner: tuple[float, float], cell: float, counts: Array) -> None:
    for index in range(len(places)):
        row, col = (corner[1] - places[index, 1]) / cell, (places[index, 0] - corner[0]) / cell
        # A point on an edge belongs to the cell to the north or east, whichever way it was shifted.
        row, col = math.floor(row - 1e-6), math.floor(col + 1e-6)
        if 0 <= row < counts.shape[0] and 0 <= col < counts.shape[1]:
            counts[row, col] = min(counts[row, col] + 1, 65535)


@kernel
def _interpolate(
    triangles: Array, places: Array, heights: Array, corner: tuple[float, float], cell: float, gap: float, values: Array
) -> None:
    # From here on, x and y are in cells from the centre of the first.
    xs, ys = (places[:, 0] - corner[0]) / cell - 0.5, (corner[1] - places[:, 1]) / cell - 0.5
    for index in range(len(triangles)):
        a, b = np.int64(triangles[index, 0]) - _OWN_VERTICES, np.int64(triangles[index, 1]) - _OWN_VERTICES
        c = np.int64(triangles[index, 2]) - _OWN_VERTICES
        if min(a, b, c) < 0 or max(a, b, c) >= len(places):
            continue
        left = max(math.ceil(min(xs[a], xs[b], xs[c]) - _EDGE_TOLERANCE), 0)
        right = min(math.floor(max(xs[a], xs[b], xs[c]) + _EDGE_TOLERANCE), values.shape[1] - 1)
        top = max(math.ceil(min(ys[a], ys[b], ys[c]) - _EDGE_TOLERANCE), 0)
        bottom = min(math.floor(max(ys[a], ys[b], ys[c]) + _EDGE_TOLERANCE), values.shape[0] - 1)
        if left > right or top > bottom:
            continue
        bx, by, cx, cy = xs[b] - xs[a], ys[b] - ys[a], xs[c] - xs[a], ys[c] - ys[a]
        twice_area = bx * cy - by * cx
        # The circle's diameter is the product of the sides over twice the area.
        squared_sides = (bx**2 + by**2) * (cx**2 + cy**2) * ((cx - bx) ** 2 + (cy - by) ** 2)
        if not squared_sides <= (gap / cell * twice_area) ** 2:
            continue
        inverse = 1 / twice_area
        for row in range(top, bottom + 1):
            for col in range(left, right + 1):
                x, y = col - xs[a], row - ys[a]
                of_b, of_c = (x * cy - y * cx) * inverse, (bx * y - by * x) * inverse
                if min(of_b, of_c, 1 - of_b - of_c) >= -_EDGE_TOLERANCE:
                    values[row, col] = heights[a] + of_b * (heights[b] - heights[a]) + of_c * (heights[c] - heights[a])
