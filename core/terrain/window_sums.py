"""Means and deviations over square windows of any size, from summed-area tables (Crow 1984).

Where a void or an edge cuts a window, the mean of what is left belongs to another place than the window's centre.
It is moved to the centre along the window's mean slope, so that a hillside grows no rim beside a void.
"""

import numpy as np

from fieldwalker.core.arrays import Array, Heights, kernel
from fieldwalker.core.terrain.gradient import gradient

# The sums kept for each cell or block: of 1, z and z², of the row and the column, and of z's rise along each.
COUNT, HEIGHT, SQUARE, ROW, COL, ROW_RISE, COL_RISE = range(7)
SUMS = 7

# A millimetre, in metres. On level water it keeps rounding from passing for relief.
MIN_SPREAD = 1e-3

# Voids are few, so each run of this many windows pays for them only if it touches one.
_RUN = 256


@kernel
def mean_at_centre(
    total: float, count: float, rows: float, cols: float, row_rises: float, col_rises: float, row: float, col: float
) -> float:
    """A window's mean, moved from the centroid of its valid cells to `row` and `col`. The other arguments are sums."""
    share = 1 / count
    return share * (total + row_rises * (row - rows * share) + col_rises * (col - cols * share))


def _rises(heights: Heights) -> tuple[Array, Array]:
    east, north = gradient(heights, 1.0)
    return -north, east


@kernel
def _terms(line: Array, row_rises: Array, col_rises: Array, row: int, level: float, which: int, terms: Array) -> None:
    """Fill `terms` with each cell's part in one of the sums. Each sum has its own loop, which can be vectorised."""
    if which == HEIGHT:
        for col in range(len(terms)):
            terms[col] = line[col] - level if line[col] == line[col] else 0.0
    elif which == SQUARE:
        for col in range(len(terms)):
            terms[col] = (line[col] - level) * (line[col] - level) if line[col] == line[col] else 0.0
    elif which >= ROW_RISE:
        rises = row_rises if which == ROW_RISE else col_rises
        for col in range(len(terms)):
            terms[col] = rises[col] if line[col] == line[col] else 0.0
    else:
        first, step = (1, 0) if which == COUNT else ((row, 0) if which == ROW else (0, 1))
        for col in range(len(terms)):
            terms[col] = first + step * col if line[col] == line[col] else 0


@kernel
def add_running_sums(above: Array, terms: Array, line: Array) -> None:
    """Make a row of a summed-area table from the row above it."""
    total, whole = 0.0, len(terms) // 4 * 4
    # Only one addition in four waits for the one before. That is 1.4 times as fast as a plain loop, and builds a table
    # 17 times as fast as np.cumsum.
    for group in range(whole // 4):
        col = 4 * group
        two = terms[col] + terms[col + 1]
        three = two + terms[col + 2]
        line[col] = above[col] + (total + terms[col])
        line[col + 1] = above[col + 1] + (total + two)
        line[col + 2] = above[col + 2] + (total + three)
        total += three + terms[col + 3]
        line[col + 3] = above[col + 3] + total
    for col in range(whole, len(terms)):
        total += terms[col]
        line[col] = above[col] + total


@kernel
def _fill_table(heights: Heights, row_rises: Array, col_rises: Array, level: float, which: int, table: Array) -> None:
    table[0] = table[:, 0] = 0
    terms = np.empty(heights.shape[1] - 2)
    for row in range(heights.shape[0] - 2):
        _terms(heights[row + 1, 1:], row_rises[row + 1, 1:], col_rises[row + 1, 1:], row, level, which, terms)
        add_running_sums(table[row, 1:], terms, table[row + 1, 1:])


@kernel
def _block_totals(heights: Heights, row_rises: Array, col_rises: Array, block: int) -> Array:
    rows, cols = heights.shape[0] - 2, heights.shape[1] - 2
    totals = np.zeros((SUMS, rows // block, cols // block))
    terms, strip = np.empty(cols), np.empty(cols)
    for top in range(0, rows, block):
        for sum_index in range(SUMS):
            strip[:] = 0
            for row in range(top, top + block):
                _terms(heights[row + 1, 1:], row_rises[row + 1, 1:], col_rises[row + 1, 1:], row, 0.0, sum_index, terms)
                for col in range(cols):
                    strip[col] += terms[col]
            for col in range(cols // block):
                totals[sum_index, top // block, col] = strip[col * block : (col + 1) * block].sum()
    return totals


def block_sums(heights: Heights, block: int) -> Array:
    """The seven sums over each square block of `heights`, which has a margin of one cell."""
    return _block_totals(heights, *_rises(heights), block)


class WindowSums:
    """Windows up to `reach` cells in radius, around the cells of `heights` that lie `reach` + 1 from its edge."""

    def __init__(self, heights: Heights, reach: int, squares: bool = False) -> None:
        self._reach = reach
        self.centres = np.ascontiguousarray(heights[reach + 1 : -reach - 1, reach + 1 : -reach - 1])
        valid = np.isfinite(heights)
        # Heights are summed about a level near their own, or their squares would drown the variance.
        self._level = float(np.nan_to_num(heights.flat[valid.argmax()]))
        self._has_voids = not valid.all()
        row_rises, col_rises = _rises(heights) if self._has_voids else (heights, heights)
        needed = [HEIGHT, SQUARE] if squares else [HEIGHT]
        if self._has_voids:
            needed += [COUNT, ROW, COL, ROW_RISE, COL_RISE]
        # A table that is never filled takes no memory.
        self._tables = np.empty((SUMS, heights.shape[0] - 1, heights.shape[1] - 1))
        for which in needed:
            _fill_table(heights, row_rises, col_rises, self._level, which, self._tables[which])

    def relief(self, radius: int) -> Array:
        """Each cell's height above its window's mean."""
        return _relief(self.centres, self._tables, self._has_voids, self._level, self._reach, radius)

    def strongest_deviation(self, radii: Array) -> Array:
        """The greatest magnitude, over these radii, of relief divided by the window's standard deviation."""
        return _strongest(self.centres, self._tables, self._has_voids, self._level, self._reach, radii)


@kernel
def _sum(tables: Array, which: int, top: int, left: int, side: int) -> float:
    # Numba tests a signed index for being negative, which keeps the callers' loops from being vectorised.
    k, upper, lower = np.uint64(which), np.uint64(top), np.uint64(top + side)
    west, east = np.uint64(left), np.uint64(left + side)
    total: float = (tables[k, lower, east] - tables[k, lower, west]) - (tables[k, upper, east] - tables[k, upper, west])
    return total


@kernel
def _is_cut(tables: Array, top: int, left: int, side: int, length: int) -> bool:
    """Whether a void touches any of a run of windows."""
    bottom, right = top + side, left + length + side - 1
    lower = tables[COUNT, bottom, right] - tables[COUNT, bottom, left]
    return bool(lower - tables[COUNT, top, right] + tables[COUNT, top, left] != side * (right - left))


@kernel
def _sums(tables: Array, which: int, top: int, left: int, side: int, length: int, sums: Array) -> None:
    for i in range(length):
        sums[which, i] = _sum(tables, which, top, left + i, side)


@kernel
def _cut_means(tables: Array, top: int, left: int, side: int, length: int, sums: Array, means: Array) -> None:
    for which in (COUNT, HEIGHT, ROW, COL, ROW_RISE, COL_RISE):
        _sums(tables, which, top, left, side, length, sums)
    row, col = top + side // 2, left + side // 2
    for i in range(length):
        moments = sums[ROW, i], sums[COL, i], sums[ROW_RISE, i], sums[COL_RISE, i]
        means[i] = mean_at_centre(sums[HEIGHT, i], sums[COUNT, i], *moments, row, col + i)


@kernel
def _relief(centres: Array, tables: Array, has_voids: bool, level: float, reach: int, radius: int) -> Array:
    relief, side = np.empty_like(centres), 2 * radius + 1
    sums, means = np.empty((SUMS, _RUN)), np.empty(_RUN)
    for row in range(len(centres)):
        for start in range(0, centres.shape[1], _RUN):
            line, result = centres[row, start : start + _RUN], relief[row, start:]
            top, left = row + reach - radius, start + reach - radius
            if has_voids and _is_cut(tables, top, left, side, len(line)):
                _cut_means(tables, top, left, side, len(line), sums, means)
                for i in range(len(line)):
                    result[i] = line[i] - level - means[i]
            else:
                for i in range(len(line)):
                    result[i] = line[i] - level - _sum(tables, HEIGHT, top, left + i, side) * (1 / side**2)
    return relief


@kernel
def _squared_deviation(scaled_relief: float, count: float, total: float, squares: float) -> np.float32:
    # Relief and spread are both squared and times count², which saves a root and a division per window.
    spread = squares * count - total * total
    least = MIN_SPREAD * MIN_SPREAD * count * count
    return np.float32(scaled_relief * scaled_relief) / np.float32(spread if spread > least else least)


@kernel
def magnitude_bits(value: np.float32) -> np.int32:
    """The bits of a float without its sign, which are in the same order as the magnitudes, with NaN the greatest.

    The greatest of many is found faster that way: for floats, the compiler stores only the cells that rise.
    """
    return np.float32(abs(value)).view(np.int32)


@kernel
def _strongest(centres: Array, tables: Array, has_voids: bool, level: float, reach: int, radii: Array) -> Array:
    strongest = np.zeros(centres.shape, np.int32)
    sums, means = np.empty((SUMS, _RUN)), np.empty(_RUN)
    for row in range(len(centres)):
        for start in range(0, centres.shape[1], _RUN):
            line, result = centres[row, start : start + _RUN], strongest[row, start:]
            for radius in radii:
                top, left = row + reach - radius, start + reach - radius
                side = 2 * radius + 1
                _sums(tables, SQUARE, top, left, side, len(line), sums)
                if has_voids and _is_cut(tables, top, left, side, len(line)):
                    _cut_means(tables, top, left, side, len(line), sums, means)
                    for i in range(len(line)):
                        relief = (line[i] - level - means[i]) * sums[COUNT, i]
                        deviation = _squared_deviation(relief, sums[COUNT, i], sums[HEIGHT, i], sums[SQUARE, i])
                        result[i] = max(result[i], magnitude_bits(deviation))
                else:
                    _sums(tables, HEIGHT, top, left, side, len(line), sums)
                    count = float(side * side)
                    for i in range(len(line)):
                        relief = (line[i] - level) * count - sums[HEIGHT, i]
                        deviation = _squared_deviation(relief, count, sums[HEIGHT, i], sums[SQUARE, i])
                        result[i] = max(result[i], magnitude_bits(deviation))
    return np.sqrt(strongest.view(np.float32))
