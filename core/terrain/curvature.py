"""Slope and curvatures of a quadratic through the centre of 5 × 5 cells (Wood 1996)."""

from typing import NamedTuple

import numpy as np

from fieldwalker.core.arrays import Array, Heights, kernel
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.terrain.neighbours import fill_from_opposite


class WoodFeatures(NamedTuple):
    """The slope in degrees, and six curvatures."""

    slope: Array
    profile: Array
    plan: Array
    longitudinal: Array
    cross_sectional: Array
    minimum: Array
    maximum: Array


def wood_features(patch: Patch) -> WoodFeatures:
    """Fit z = ax² + by² + cxy + dx + ey around each cell. Where a cell is missing, the opposite slope continues."""
    # The 12 cells after the centre are one of each opposite pair.
    offsets = np.mgrid[-2:3, -2:3].reshape(2, -1).T[13:]
    x, y = offsets[:, 1] * patch.cell, -offsets[:, 0] * patch.cell
    # The sum of a pair gives a, b and c, and its difference gives d and e.
    even = np.linalg.pinv(np.column_stack([x * x, y * y, x * y])) / 2
    odd = np.linalg.pinv(np.column_stack([x, y])) / 2
    a, b, c, d, e = _coefficients(patch.heights(2), offsets, even.astype(np.float32), odd.astype(np.float32))
    steepness = d * d + e * e
    inverse = np.divide(1, steepness, out=np.zeros_like(steepness), where=steepness > 1e-20)
    along = -2 * (a * d * d + b * e * e + c * d * e) * inverse
    across = -2 * (b * d * d + a * e * e - c * d * e) * inverse
    spread = np.sqrt((a - b) ** 2 + c * c)
    return WoodFeatures(
        slope=np.degrees(np.arctan(np.sqrt(steepness))),
        profile=along / ((1 + steepness) * np.sqrt(1 + steepness)),
        plan=-across * np.sqrt(inverse),
        longitudinal=along,
        cross_sectional=across,
        minimum=-a - b - spread,
        maximum=-a - b + spread,
    )


@kernel
def _coefficients(heights: Heights, offsets: Array, even: Array, odd: Array) -> Array:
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
            fill_from_opposite(ahead, behind)
            for term in range(5):
                line = terms[term, row]
                weight = even[term, pair] if term < 3 else odd[term - 3, pair]
                other = weight if term < 3 else -weight
                for col in range(cols):
                    line[col] += weight * ahead[0, col] + other * behind[0, col]
    return terms
