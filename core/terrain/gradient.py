"""The gradient of the ground, and its slope and aspect."""

import numpy as np

from fieldwalker.core.arrays import Array, Heights, kernel
from fieldwalker.core.geo.patch import Patch

FLAT_ASPECT = -1.0


@kernel
def _difference(before: np.float32, here: np.float32, after: np.float32) -> np.float32:
    central, ahead, behind = (after - before) * np.float32(0.5), after - here, here - before
    one_sided = ahead if ahead == ahead else (behind if behind == behind else np.float32(0))
    return (central if central == central else one_sided) if here == here else here


@kernel
def gradient(heights: Heights, cell: float) -> tuple[Array, Array]:
    """The rise per metre to the east and to the north (Zevenbergen and Thorne 1987).

    Differences are central, or one-sided where a neighbour is missing. The outermost cells are NaN.

    >>> east, north = gradient(np.array([[3, 4, 5], [1, 2, np.nan], [-1, 0, 1]], dtype=np.float32), 2.0)
    >>> float(east[1, 1]), float(north[1, 1])
    (0.5, 1.0)
    """
    east = np.full(heights.shape, np.nan, dtype=np.float32)
    north = np.full(heights.shape, np.nan, dtype=np.float32)
    per_metre = np.float32(1 / cell)
    for row in range(1, heights.shape[0] - 1):
        above, line, below = heights[row - 1], heights[row], heights[row + 1]
        east_line, north_line = east[row], north[row]
        for col in range(len(line) - 2):
            east_line[col + 1] = _difference(line[col], line[col + 1], line[col + 2]) * per_metre
            north_line[col + 1] = _difference(below[col + 1], line[col + 1], above[col + 1]) * per_metre
    return east, north


def bordered_gradient(patch: Patch, margin: int = 0) -> tuple[Array, Array]:
    """`patch_gradient` within a border of NaN, which keeps its rows in one piece. A patch computes it once."""
    return patch.once((gradient, margin), lambda: gradient(patch.heights(margin + 1), patch.cell))


def patch_gradient(patch: Patch, margin: int = 0) -> tuple[Array, Array]:
    """The `gradient` of a patch's cells, and of `margin` more on every side. Do not change it."""
    east, north = bordered_gradient(patch, margin)
    return east[1:-1, 1:-1], north[1:-1, 1:-1]


def slope_degrees(patch: Patch) -> Array:
    """The steepness of the ground. Do not change it."""
    east, north = patch_gradient(patch)
    return patch.once(slope_degrees, lambda: np.arctan(np.sqrt(east * east + north * north)) * np.float32(180 / np.pi))


def aspect_degrees(patch: Patch) -> Array:
    """The way that the ground faces, clockwise from north. It is FLAT_ASPECT on level ground."""
    east, north = patch_gradient(patch)
    aspect = np.arctan2(-east, -north) * np.float32(180 / np.pi)
    return np.where((east == 0) & (north == 0), FLAT_ASPECT, aspect + np.float32(360) * (aspect < 0))
