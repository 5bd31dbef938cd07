"""The cells around a cell."""

import numpy as np

from fieldwalker.core.arrays import Array, kernel

# The eight directions, clockwise from north, as steps in rows and in columns.
DOWN = (-1, -1, 0, 1, 1, 1, 0, -1)
ACROSS = (0, 1, 1, 1, 0, -1, -1, -1)


@kernel
def neighbour_steps(cols: int) -> Array:
    """What to add to a flat index to reach each of the eight neighbours."""
    return np.array([DOWN[way] * cols + ACROSS[way] for way in range(8)])


def half_disc(radius: int) -> Array:
    """One of each pair of opposite offsets within a radius, nearest first.

    >>> half_disc(1).tolist()
    [[0, 1], [1, 0]]
    """
    offsets = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1).T
    offsets = offsets[len(offsets) // 2 + 1 :]
    squares = (offsets**2).sum(axis=1)
    return np.asarray(offsets[np.argsort(squares, kind="stable")[: np.sum(squares <= radius**2)]])


@kernel
def fill_from_opposite(ahead: Array, behind: Array) -> None:
    """Fill the gaps in the rises in two opposite directions, in place. The other slope continues, or else it is 0."""
    zero = np.float32(0)
    for row in range(len(ahead)):
        for col in range(ahead.shape[1]):
            a, b = ahead[row, col], behind[row, col]
            ahead[row, col] = a if a == a else (-b if b == b else zero)
            behind[row, col] = b if b == b else (-a if a == a else zero)
