"""How rough the ground is within a few cells."""

from collections.abc import Iterator

import numpy as np

from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.terrain.gradient import patch_gradient
from fieldwalker.core.terrain.neighbours import fill_from_opposite, half_disc

_RADIUS = 2
_OFFSETS = half_disc(_RADIUS)


def surface_area(patch: Patch) -> Array:
    """The square metres of sloping ground in a cell, which SAGA calls its real area."""
    east, north = patch_gradient(patch)
    return np.asarray(np.float32(patch.cell**2) * np.sqrt(1 + east * east + north * north))


def ruggedness_index(patch: Patch) -> Array:
    """The root mean square of the differences from a cell's height (Riley et al. 1999)."""
    heights = patch.heights(0)
    squares = np.zeros_like(heights)
    for ahead, behind in _opposite_neighbours(patch.heights(_RADIUS)):
        first, second = ahead - heights, behind - heights
        fill_from_opposite(first, second)
        squares = squares + first * first + second * second
    return np.sqrt(squares / (2 * len(_OFFSETS) + 1))


def vector_ruggedness(patch: Patch) -> Array:
    """One minus the length of the mean unit normal (Sappington et al. 2007)."""
    east, north = patch_gradient(patch, _RADIUS)
    up = 1 / np.sqrt(1 + east * east + north * north)
    is_known = np.isfinite(up)
    count = _disc_sums(is_known.astype(np.float32))
    x, y, z = (_disc_sums(np.where(is_known, part, 0)) for part in (east * up, north * up, up))
    return np.asarray(np.maximum(1 - np.sqrt(x * x + y * y + z * z) / np.maximum(count, 1), 0))


def _disc_sums(padded: Array) -> Array:
    centres = padded[_RADIUS:-_RADIUS, _RADIUS:-_RADIUS]
    return sum((ahead + behind for ahead, behind in _opposite_neighbours(padded)), start=centres)


def _opposite_neighbours(padded: Array) -> Iterator[tuple[Array, Array]]:
    shifted = np.lib.stride_tricks.sliding_window_view(padded, tuple(side - 2 * _RADIUS for side in padded.shape))
    for down, across in _OFFSETS:
        yield shifted[_RADIUS + down, _RADIUS + across], shifted[_RADIUS - down, _RADIUS - across]
