"""The slope of the ground along each axis."""

import numpy as np

from fieldwalker.core.arrays import Array, kernel


@kernel
def _difference(before: np.float32, here: np.float32, after: np.float32) -> np.float32:
    central, ahead, behind = (after - before) * np.float32(0.5), after - here, here - before
    one_sided = ahead if ahead == ahead else (behind if behind == behind else np.float32(0))
    return (central if central == central else one_sided) if here == here else here


@kernel
def gradient(heights: Array, cell: float) -> tuple[Array, Array]:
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
