"""Deviation from the mean of windows too wide to hold in memory.

Their means and spreads change slowly from cell to cell, so they are taken from sums over blocks and interpolated.
"""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.geo.resampling import blend
from fieldwalker.core.terrain import window_sums as sums

_CHUNK = 1024
_BLOCKS_PER_RADIUS = 12
_MOST_BLOCKS_PER_RADIUS = 250
_CACHE_BYTES = 64e6


def strongest_wide_deviation(patch: Patch, centres: Array, radii: Array) -> Array:
    """Like `WindowSums.strongest_deviation`, for ascending radii of some hundreds of cells or more."""
    block = 2 ** int(np.log2(max(radii[0] / _BLOCKS_PER_RADIUS, radii[-1] / _MOST_BLOCKS_PER_RADIUS)))
    window = patch.window
    # Nodes are the corners of the blocks that the patch touches.
    nodes = Window.around(np.array([window.top, window.bottom]) / block, np.array([window.left, window.right]) / block)
    blocks = nodes.grown(int(radii[-1]) // block + 2)
    tables = _summed(_sums_of_blocks(patch, block, blocks))
    means, inverse_spreads = _at_nodes(tables, tuple(blocks), tuple(nodes), block, radii)
    top, left = window.top - nodes.top * block, window.left - nodes.left * block
    return _strongest(centres, means, inverse_spreads, top, left, block)


def _sums_of_blocks(patch: Patch, block: int, blocks: Window) -> Array:
    side = _CHUNK // block
    # The first patch's `read` serves them all, since it reaches the whole raster.
    cache = lru_cache(int(_CACHE_BYTES / (8 * sums.SUMS * side**2)))
    cached = patch.shared.setdefault((__name__, block), cache(partial(_sums_of_chunk, patch.read, block)))
    totals = np.zeros((sums.SUMS, blocks.rows, blocks.cols))
    cells = Window(*(block * each for each in blocks)).overlap(patch.extent)
    for top in range(cells.top // _CHUNK * _CHUNK, cells.bottom, _CHUNK):
        for left in range(cells.left // _CHUNK * _CHUNK, cells.right, _CHUNK):
            if (stored := cached(top, left)) is not None:
                chunk = Window(top // block, left // block, side, side)
                part = chunk.overlap(blocks)
                totals[:, *part.inside(blocks)] = stored[:, *part.inside(chunk)]
    return totals


def _sums_of_chunk(read: Callable[[Window], Array], block: int, top: int, left: int) -> Array | None:
    heights = read(Window(top, left, _CHUNK, _CHUNK).grown(1))
    if np.isnan(heights).all():
        return None
    totals = sums.block_sums(heights, block)
    totals[sums.ROW] += top * totals[sums.COUNT]
    totals[sums.COL] += left * totals[sums.COUNT]
    return totals


@kernel
def _summed(totals: Array) -> Array:
    tables = np.zeros((len(totals), totals.shape[1] + 1, totals.shape[2] + 1))
    for k in range(len(totals)):
        for row in range(totals.shape[1]):
            sums.add_running_sums(tables[k, row, 1:], totals[k, row], tables[k, row + 1, 1:])
    return tables


@kernel
def _up_to(table: Array, row: float, col: float) -> float:
    top, left = int(row), int(col)
    return blend(
        table[top, left], table[top, left + 1], table[top + 1, left], table[top + 1, left + 1], row - top, col - left
    )


@kernel
def _at_nodes(
    tables: Array, blocks: tuple[int, ...], nodes: tuple[int, ...], block: int, radii: Array
) -> tuple[Array, Array]:
    """Each window's mean, and one over its standard deviation."""
    means = np.empty((len(radii), nodes[2], nodes[3]))
    inverse_spreads = np.empty_like(means)
    box = np.empty(sums.SUMS)
    for index, radius in enumerate(radii):
        half = (radius + 0.5) / block
        for i in range(nodes[2]):
            for j in range(nodes[3]):
                y, x = nodes[0] + i - blocks[0], nodes[1] + j - blocks[1]
                for k in range(sums.SUMS):
                    lower = _up_to(tables[k], y + half, x + half) - _up_to(tables[k], y + half, x - half)
                    box[k] = lower - _up_to(tables[k], y - half, x + half) + _up_to(tables[k], y - half, x - half)
                count, total, square, rows, cols, row_rises, col_rises = box
                # A node is the corner of a cell, half a cell before its centre.
                row, col = (nodes[0] + i) * block - 0.5, (nodes[1] + j) * block - 0.5
                means[index, i, j] = sums.mean_at_centre(total, count, rows, cols, row_rises, col_rises, row, col)
                variance = square / count - (total / count) ** 2
                inverse_spreads[index, i, j] = max(variance, sums.MIN_SPREAD**2) ** -0.5
    return means, inverse_spreads


@kernel
def _strongest(centres: Array, means: Array, inverse_spreads: Array, top: int, left: int, block: int) -> Array:
    strongest = np.zeros(centres.shape, np.int32)
    cols = centres.shape[1]
    places = np.arange(left, left + cols)
    node_of, across = (places // block).astype(np.uint32), (places % block + 0.5) / block
    # Each radius's two fields along the rows of nodes above and below, already interpolated across.
    lines = np.empty((len(means), 4, cols))
    for row in range(len(centres)):
        node, within = divmod(top + row, block)
        if row == 0 or within == 0:
            for index in range(len(means)):
                mean, inverse = means[index], inverse_spreads[index]
                for k, field in enumerate((mean[node], mean[node + 1], inverse[node], inverse[node + 1])):
                    between = lines[index, k]
                    for col in range(cols):
                        j = node_of[col]
                        between[col] = field[j] + (field[j + 1] - field[j]) * across[col]
        down = (within + 0.5) / block
        line, result = centres[row], strongest[row]
        for index in range(len(means)):
            mean_above, mean_below = lines[index, 0], lines[index, 1]
            inverse_above, inverse_below = lines[index, 2], lines[index, 3]
            for col in range(cols):
                relief = line[col] - (mean_above[col] + down * (mean_below[col] - mean_above[col]))
                inverse_spread = inverse_above[col] + down * (inverse_below[col] - inverse_above[col])
                result[col] = max(result[col], sums.magnitude_bits(np.float32(relief * inverse_spread)))
    return strongest.view(np.float32)
