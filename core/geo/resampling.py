"""Resampling that skips missing cells and gives a cell the same value in any window."""

import math

import numpy as np

from fieldwalker.core.arrays import Array, kernel


def area_weights(starts: Array, width: float) -> tuple[Array, Array]:
    """For spans along one axis, where cell i covers i to i + 1: each one's first cell, and its share of each cell.

    >>> area_weights(np.array([0.5]), 2.0)
    (array([0]), array([[0.25, 0.5 , 0.25]]))
    """
    first = np.floor(starts + 1e-6).astype(np.int64)
    edges = first[:, None] + np.arange(math.ceil(width) + 2)
    shares = np.diff(np.clip(edges - starts[:, None], 0, width)) / width
    return first, np.where(shares > 1e-6, shares, 0)


def spline_weights(positions: Array) -> tuple[Array, Array]:
    """For positions along one axis: the first of four cells, and their cubic B-spline weights."""
    base = np.floor(positions)
    t = positions - base
    square, cube = t * t, t * t * t
    weights = [(1 - t) * (1 - t) * (1 - t), 3 * cube - 6 * square + 4, -3 * cube + 3 * square + 3 * t + 1, cube]
    return base.astype(np.int64) - 1, np.stack(weights, axis=1) / 6


@kernel
def weighted_means(
    values: Array, first_rows: Array, row_weights: Array, first_cols: Array, col_weights: Array, least_weight: float
) -> Array:
    """Separable weighted means of the valid cells; NaN where those weigh no more than `least_weight`."""
    rows, cols = values.shape
    means = np.empty((len(first_rows), len(first_cols)), dtype=np.float32)
    totals, weights = np.empty(cols), np.empty(cols)
    for row in range(len(first_rows)):
        totals[:] = 0
        weights[:] = 0
        for tap in range(max(0, -first_rows[row]), min(row_weights.shape[1], rows - first_rows[row])):
            line, share = values[first_rows[row] + tap], row_weights[row, tap]
            for col in range(cols):
                valid = not np.isnan(line[col])
                totals[col] += share * line[col] if valid else 0.0
                weights[col] += share if valid else 0.0
        for col in range(len(first_cols)):
            total = weight = 0.0
            for tap in range(max(0, -first_cols[col]), min(col_weights.shape[1], cols - first_cols[col])):
                total += col_weights[col, tap] * totals[first_cols[col] + tap]
                weight += col_weights[col, tap] * weights[first_cols[col] + tap]
            means[row, col] = total / weight if weight > least_weight else np.nan
    return means


@kernel
def spline_means(
    values: Array, first_rows: Array, row_weights: Array, first_cols: Array, col_weights: Array, least_weight: float
) -> Array:
    """`weighted_means` for `spline_weights` whose cells all lie in `values`. For enlarging, it is much faster.

    It goes along the rows first, while they are few, since only the pass across them can take several cells at once.
    """
    cols = len(first_cols)
    means = np.empty((len(first_rows), cols), dtype=np.float32)
    # The last four rows of `values` that were used, each in the place that its number gives.
    totals, weights, held = np.empty((4, cols)), np.empty((4, cols)), np.full(4, -1)
    for row, first in enumerate(first_rows):
        for tap in range(4):
            place = (first + tap) % 4
            if held[place] != first + tap:
                held[place] = first + tap
                _sums_along(values[first + tap], first_cols, col_weights, totals[place], weights[place])
        a, b, c, d = first % 4, (first + 1) % 4, (first + 2) % 4, (first + 3) % 4
        u, v, w, x = row_weights[row]
        for col in range(cols):
            total = u * totals[a, col] + v * totals[b, col] + w * totals[c, col] + x * totals[d, col]
            weight = u * weights[a, col] + v * weights[b, col] + w * weights[c, col] + x * weights[d, col]
            means[row, col] = total / weight if weight > least_weight else np.nan
    return means


@kernel
def _sums_along(line: Array, first_cols: Array, col_weights: Array, totals: Array, weights: Array) -> None:
    for col in range(len(first_cols)):
        total = weight = 0.0
        for tap in range(4):
            value = line[np.uint64(first_cols[col] + tap)]
            if value == value:
                total, weight = total + col_weights[col, tap] * value, weight + col_weights[col, tap]
        totals[col], weights[col] = total, weight


@kernel
def blend(
    north_west: float, north_east: float, south_west: float, south_east: float, down: float, across: float
) -> float:
    """The bilinear mix of four values."""
    north, south = (1 - across) * north_west + across * north_east, (1 - across) * south_west + across * south_east
    return (1 - down) * north + down * south


@kernel
def bilinear(values: Array, row: float, col: float) -> float:
    """The value at a fractional position, from the valid ones of the four cells around it."""
    top, left = math.floor(row), math.floor(col)
    if top < 0 or left < 0 or top + 1 >= values.shape[0] or left + 1 >= values.shape[1]:
        return np.nan
    down, across = row - top, col - left
    total = weight = 0.0
    for i in range(2):
        for j in range(2):
            value = values[top + i, left + j]
            if not np.isnan(value):
                share = (down if i else 1 - down) * (across if j else 1 - across)
                total += share * value
                weight += share
    return total / weight


@kernel
def bilinear_at(values: Array, rows: Array, cols: Array) -> Array:
    """`bilinear` for a grid of positions."""
    result = np.empty(rows.shape, dtype=np.float32)
    for i in range(rows.shape[0]):
        for j in range(rows.shape[1]):
            result[i, j] = bilinear(values, rows[i, j], cols[i, j])
    return result


@kernel
def nearest_at(values: Array, rows: Array, cols: Array, past_voids: bool) -> Array:
    """The nearest cell to each position; with `past_voids`, the nearest valid one of the four around it."""
    result = np.empty(rows.shape, dtype=np.float32)
    for i in range(rows.shape[0]):
        for j in range(rows.shape[1]):
            row, col = rows[i, j], cols[i, j]
            # The nudge settles a position on the border of two cells the same way in every window.
            value = values[int(row + 0.500001), int(col + 0.500001)]
            for other in range(4 if past_voids else 0):
                value = values[int(row) + other // 2, int(col) + other % 2] if np.isnan(value) else value
            result[i, j] = value
    return result


@kernel
def _catmull_rom(before: float, start: float, end: float, after: float, t: float) -> float:
    cubic = 3 * (start - end) + after - before
    return start + 0.5 * t * (end - before + t * (2 * before - 5 * start + 4 * end - after + t * cubic))


@kernel
def bicubic(values: Array, rows: Array, cols: Array) -> Array:
    """Values at positions at least two cells inside; bilinear beside voids, and NaN where the nearest cell is."""
    result = np.empty(rows.shape, dtype=np.float32)
    lines = np.empty(4)
    for i in range(rows.shape[0]):
        for j in range(rows.shape[1]):
            row, col = rows[i, j], cols[i, j]
            top, left = int(row), int(col)
            for k in range(4):
                line = values[top - 1 + k]
                lines[k] = _catmull_rom(
                    np.float64(line[left - 1]),
                    np.float64(line[left]),
                    np.float64(line[left + 1]),
                    np.float64(line[left + 2]),
                    col - left,
                )
            value = _catmull_rom(lines[0], lines[1], lines[2], lines[3], row - top)
            if np.isnan(value) and not np.isnan(values[int(row + 0.5), int(col + 0.5)]):
                value = bilinear(values, row, col)
            result[i, j] = value
    return result
