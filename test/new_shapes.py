"""Earthworks of shapes that the simulator never makes. Each takes places in half its length, and gives 0 to 1."""

from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter


def _cross(along: np.ndarray, across: np.ndarray) -> Any:
    return (np.minimum(np.abs(along), np.abs(across)) < 0.2) & (np.hypot(along, across) < 1)


def _keyhole(along: np.ndarray, across: np.ndarray) -> Any:
    return (np.hypot(along - 0.5, across) < 0.5) | (
        (np.abs(across) < 0.2 - 0.25 * along) & (along > -1) & (along < 0.3)
    )


def _twins(along: np.ndarray, across: np.ndarray) -> Any:
    return np.hypot(np.abs(along) - 0.6, across) < 0.38


def _angle(along: np.ndarray, across: np.ndarray) -> Any:
    return (np.abs(np.abs(across) - along - 0.45) < 0.28) & (np.abs(across) < 0.85)


# With their lengths and their rises in metres.
SHAPES = {
    "raised cross": (_cross, 20, 0.5),
    "sunken angle": (_angle, 14, -0.6),
    "twin pits": (_twins, 11, -0.7),
    "great keyhole": (_keyhole, 55, 1.8),
}


def plant(heights: np.ndarray, name: str, count: int, seed: int, cell: float = 1.0, length: float = 0) -> np.ndarray:
    """Add so many to the heights, turned at random and varied by a fifth, and return their places in pixels."""
    (shape, usual, rise), rng = SHAPES[name], np.random.default_rng(seed)
    half = (length or usual) / 2 / cell
    reach, places = int(1.6 * half) + 3, list[tuple[int, int]]()
    south, east = np.indices((2 * reach, 2 * reach)) + 0.5 - reach
    while len(places) < count:
        row, col = (rng.integers(reach, side - reach) for side in heights.shape)
        ground = heights[row - reach : row + reach, col - reach : col + reach]
        if np.isfinite(ground).all() and all(np.hypot(col - x, row - y) > 2 * reach for x, y in places):
            turned = (east + 1j * south) * np.exp(2j * np.pi * rng.random()) / half / rng.uniform(0.85, 1.15)
            ground += rise * rng.uniform(0.8, 1.2) * gaussian_filter(1.0 * shape(turned.real, turned.imag), half / 10)
            places.append((col, row))
    return np.array(places, dtype=float)
