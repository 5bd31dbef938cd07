"""Variables of a few cells around each cell. Where a neighbour is missing, the opposite one's slope continues."""

from collections.abc import Iterator

import numpy as np

from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.terrain.convergence import CONVERGENCE_RADIUS, convergence_index
from fieldwalker.core.terrain.convexity import CONVEXITY_SCALE, convex_cells, share_by_resampling
from fieldwalker.core.terrain.gradient import gradient

_RUGGEDNESS_RADIUS = 2
# How far the resampled shares look.
_SHARE_MARGIN = 8


def half_disc(radius: int) -> Array:
    """One of each pair of opposite offsets within a radius, nearest first.

    >>> half_disc(1).tolist()
    [[0, 1], [1, 0]]
    """
    offsets = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1).T
    offsets = offsets[len(offsets) // 2 + 1 :]
    squares = (offsets**2).sum(axis=1)
    return np.asarray(offsets[np.argsort(squares, kind="stable")[: np.sum(squares <= radius**2)]])


def _pairs(padded: Array, radius: int) -> Iterator[tuple[Array, Array]]:
    rows, cols = np.subtract(padded.shape, 2 * radius)
    for down, across in half_disc(radius):
        ahead, behind = ((radius + sign * down, radius + sign * across) for sign in (1, -1))
        yield tuple(padded[top : top + rows, left : left + cols] for top, left in (ahead, behind))  # type: ignore[misc]


def elevation(patch: Patch) -> list[Array]:
    """The heights themselves."""
    return [patch.heights(0)]


def convergence(patch: Patch) -> list[Array]:
    """It is 0 on flats, where nothing faces any way."""
    margin = CONVERGENCE_RADIUS + 1
    index = convergence_index(patch.heights(margin), patch.cell, CONVERGENCE_RADIUS)[margin:-margin, margin:-margin]
    return [np.nan_to_num(index)]


def _resampled(flags: Array, patch: Patch) -> list[Array]:
    window = patch.window.grown(_SHARE_MARGIN).moved(-patch.extent.top, -patch.extent.left)
    shares = share_by_resampling(flags, CONVEXITY_SCALE, window, patch.extent[2:])
    return [shares[_SHARE_MARGIN:-_SHARE_MARGIN, _SHARE_MARGIN:-_SHARE_MARGIN]]


def convexity(patch: Patch) -> list[Array]:
    """The percentage of cells that stand above their neighbours' mean (Iwahashi and Pike 2007)."""
    return _resampled(convex_cells(patch.heights(_SHARE_MARGIN)), patch)


def texture(patch: Patch) -> list[Array]:
    """The percentage of cells that are not the median of their neighbourhood (Iwahashi and Pike 2007)."""
    padded = patch.heights(_SHARE_MARGIN + 1)
    heights = padded[1:-1, 1:-1]
    lower, higher, known = np.zeros((3, *heights.shape), dtype=np.int8)
    for down, across in np.ndindex(3, 3):
        other = padded[down : down + len(heights), across : across + heights.shape[1]]
        lower, higher, known = lower + (other < heights), higher + (other > heights), known + np.isfinite(other)
    return _resampled(np.where(np.isnan(heights), heights, 2 * np.maximum(lower, higher) > known), patch)


def real_area(patch: Patch) -> list[Array]:
    """The square metres of sloping ground in a cell."""
    east, north = (each[1:-1, 1:-1] for each in gradient(patch.heights(1), patch.cell))
    return [np.float32(patch.cell**2) * np.sqrt(1 + east * east + north * north)]


def ruggedness(patch: Patch) -> list[Array]:
    """The root mean square of the differences from a cell's height (Riley et al. 1999)."""
    heights, squares = patch.heights(0), np.float32(0)
    for ahead, behind in _pairs(patch.heights(_RUGGEDNESS_RADIUS), _RUGGEDNESS_RADIUS):
        first, second = mirrored(ahead - heights, behind - heights)
        squares = squares + first * first + second * second
    return [np.sqrt(squares / (2 * len(half_disc(_RUGGEDNESS_RADIUS)) + 1))]


def vector_ruggedness(patch: Patch) -> list[Array]:
    """One less the length of the mean unit normal (Sappington et al. 2007)."""
    radius = _RUGGEDNESS_RADIUS
    east, north = (each[1:-1, 1:-1] for each in gradient(patch.heights(radius + 1), patch.cell))
    up = 1 / np.sqrt(1 + east * east + north * north)
    is_known, totals = np.isfinite(up), []
    for part in (is_known.astype(np.float32), *(np.where(is_known, each, 0) for each in (east * up, north * up, up))):
        totals.append(
            sum((ahead + behind for ahead, behind in _pairs(part, radius)), part[radius:-radius, radius:-radius])
        )
    count, x, y, z = totals
    return [np.maximum(1 - np.sqrt(x * x + y * y + z * z) / np.maximum(count, 1), 0)]


@kernel
def mirrored(ahead: Array, behind: Array) -> tuple[Array, Array]:
    """Fill, in place, the missing ones of the rises in two opposite directions: by the other's fall, or else by 0."""
    zero = np.float32(0)
    for row in range(len(ahead)):
        for col in range(ahead.shape[1]):
            a, b = ahead[row, col], behind[row, col]
            ahead[row, col] = a if a == a else (-b if b == b else zero)
            behind[row, col] = b if b == b else (-a if a == a else zero)
    return ahead, behind


def wood_features(patch: Patch) -> list[Array]:
    """Slope in degrees and six curvatures, of a quadratic through the centre of 5 × 5 cells (Wood 1996)."""
    offsets = np.mgrid[-2:3, -2:3].reshape(2, -1).T[13:]
    x, y = offsets[:, 1] * patch.cell, -offsets[:, 0] * patch.cell
    # Opposite cells part the fit in two: their sum gives the squares' terms, and their difference the slopes.
    even, odd = (np.linalg.pinv(np.stack(terms, axis=1)) / 2 for terms in ((x * x, y * y, x * y), (x, y)))
    a, b, c, d, e = _fitted(patch.heights(2), offsets, even.astype(np.float32), odd.astype(np.float32))
    steep, spread = d * d + e * e, np.sqrt((a - b) ** 2 + c * c)
    inverse = np.divide(1, steep, out=np.zeros_like(steep), where=steep > 1e-20)
    along, across = (
        -2 * (a * d * d + b * e * e + c * d * e) * inverse,
        -2 * (b * d * d + a * e * e - c * d * e) * inverse,
    )
    slope, profile = np.degrees(np.arctan(np.sqrt(steep))), along / ((1 + steep) * np.sqrt(1 + steep))
    return [slope, profile, -across * np.sqrt(inverse), along, across, -a - b - spread, -a - b + spread]


@kernel
def _fitted(heights: Array, offsets: Array, even: Array, odd: Array) -> Array:
    rows, cols = heights.shape[0] - 4, heights.shape[1] - 4
    terms = np.zeros((5, rows, cols), dtype=np.float32)
    ahead, behind = np.empty((1, cols), dtype=np.float32), np.empty((1, cols), dtype=np.float32)
    for row in range(rows):
        here = heights[row + 2, 2:]
        for pair in range(len(offsets)):
            down, across = offsets[pair]
            first, second = heights[row + 2 + down, 2 + across :], heights[row + 2 - down, 2 - across :]
            for col in range(cols):
                ahead[0, col], behind[0, col] = first[col] - here[col], second[col] - here[col]
            mirrored(ahead, behind)
            for term in range(5):
                weight, line = even[term, pair] if term < 3 else odd[term - 3, pair], terms[term, row]
                other = weight if term < 3 else -weight
                for col in range(cols):
                    line[col] += weight * ahead[0, col] + other * behind[0, col]
    return terms
