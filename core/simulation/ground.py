"""Generated countryside: hills, stream valleys, fields, tracks and rough grazing."""

import numpy as np
from scipy.spatial import KDTree

from fieldwalker.core.arrays import Array
from fieldwalker.core.simulation.noise import fractal_noise, smooth_noise


def countryside(side: int, cell: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """Heights on a square of `side` cells, and a mask of the ground that is clear of streams and tracks."""
    shape = (side, side)

    def noise(longest: float, shortest: float, decay: float = 0.4) -> Array:
        return fractal_noise(rng, shape, longest / cell, shortest / cell, decay)

    course = noise(1500, 90, 0.36)
    to_stream = _distance_to_zero(course, cell)
    upland = np.sqrt(course**2 + 0.01)
    heights = rng.uniform(80, 600) + 5 * noise(2400, 1200) + 14 * upland + 2 * np.tanh(upland) * noise(400, 25)
    heights -= 1.2 * _bell(to_stream, 3) + 0.8 * _bell(to_stream, 12)

    rough = np.clip(3 * (smooth_noise(rng, shape, 700 / cell) - 0.5), 0, 1)
    heights += (0.035 + 0.13 * rough) * noise(24, 3, 0.6)
    heights += (1 - rough) * (1 - _bell(to_stream, 20)) * _fields(side, cell, rng)

    to_track = _distance_to_zero(noise(1800, 400, 0.3), cell)
    heights += (0.3 * _bell(to_track, 2.5) - 0.35 * _bell(to_track - 4.5, 1.2)) * (1 - _bell(to_stream, 4))
    heights += rng.normal(0, 0.015, shape)
    return heights.astype(np.float32), (to_stream > 40) & (to_track > 15)


def _bell(distance: Array, width: float) -> Array:
    return np.asarray(np.exp(-np.minimum((distance / width) ** 2, 50)))


def _distance_to_zero(field: Array, cell: float) -> Array:
    return np.asarray(np.abs(field) / np.maximum(np.hypot(*np.gradient(field, cell)), 1e-9))


def _fields(side: int, cell: float, rng: np.random.Generator) -> Array:
    """Boundary banks, and plough ridges that run another way in each field."""
    count = int((side * cell / 170) ** 2) + 3
    centres = rng.uniform(0, side * cell, (count, 2))
    points = np.indices((side, side)).reshape(2, -1).T * cell
    distances, nearest = KDTree(centres).query(points, k=2, workers=-1)
    field, neighbour = nearest.T
    apart = np.hypot(*(centres[field] - centres[neighbour]).T)
    to_boundary = (distances[:, 1] ** 2 - distances[:, 0] ** 2) / (2 * apart)
    bank_height = rng.uniform(-0.1, 0.3, count).clip(0)
    angle, spacing, depth = rng.uniform(0, np.pi, count), rng.uniform(6, 12, count), rng.uniform(-0.03, 0.05, count)
    across = points[:, 0] * np.cos(angle)[field] + points[:, 1] * np.sin(angle)[field]
    ridges = depth.clip(0)[field] * np.sin(2 * np.pi * across / spacing[field]) * (1 - _bell(to_boundary, 8))
    banks = (bank_height[field] + bank_height[neighbour]) * _bell(to_boundary, max(2, cell))
    return np.asarray((ridges * (cell <= 3) + banks).reshape(side, side))
