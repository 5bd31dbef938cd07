"""The kinds of object that can be planted in terrain.

A kind is a function of offsets from the object's centre, in metres, its radius and a random generator.
It returns the heights to add, which are 0 beyond REACH times the radius.
"""

from collections.abc import Callable

import numpy as np

from fieldwalker.core.arrays import Array
from fieldwalker.core.simulation.noise import fractal_noise

Kind = Callable[[Array, Array, float, np.random.Generator], Array]

REACH = 2.0


def _uneven_distance(x: Array, y: Array, rng: np.random.Generator, stretch: float, wobble: float) -> Array:
    """Distance from the centre, as if the outline were an ellipse with a wavy edge."""
    angle = np.arctan2(y, x) - rng.uniform(0, 2 * np.pi)
    oval = np.hypot(np.cos(angle) / stretch**0.5, np.sin(angle) * stretch**0.5)
    waves = sum(rng.normal(0, wobble / k) * np.cos(k * angle + rng.uniform(0, 2 * np.pi)) for k in range(1, 7))
    return np.asarray(np.hypot(x, y) * oval * np.exp(waves))


def _dome(distance: Array, sharpness: float) -> Array:
    return np.asarray(np.clip(1 - distance**2, 0, None) ** sharpness)


def burial_mound(x: Array, y: Array, radius: float, rng: np.random.Generator) -> Array:
    """A weathered round barrow. Many have a robbers' pit, and some a trench or a ring ditch."""
    height = radius * np.exp(rng.uniform(np.log(0.04), np.log(0.2)))
    distance = _uneven_distance(x, y, rng, rng.uniform(1, 1.2), 0.06) / radius
    relief = height * _dome(distance, rng.uniform(1.1, 2.2))
    if rng.random() < 0.5:
        pit_x, pit_y = rng.normal(0, 0.08 * radius, 2)
        stretch = rng.uniform(2, 4) if rng.random() < 0.25 else rng.uniform(1, 1.4)
        pit = _uneven_distance(x - pit_x, y - pit_y, rng, stretch, 0.15) / (rng.uniform(0.2, 0.45) * radius)
        relief -= rng.uniform(0.2, 0.8) * relief * _dome(pit, 1.5)
    if rng.random() < 0.2:
        relief -= rng.uniform(0.1, 0.25) * height * _dome((distance - 1.15) / 0.25, 2)
    return np.asarray(relief)


def rock_outcrop(x: Array, y: Array, radius: float, rng: np.random.Generator) -> Array:
    """A lumpy, drawn-out knoll."""
    body = _dome(_uneven_distance(x, y, rng, rng.uniform(1.1, 2.2), 0.2) / radius, 1.2)
    lumps = fractal_noise(rng, x.shape, len(x) / 4, 2, 0.6)
    return np.asarray(radius * rng.uniform(0.06, 0.25) * body * np.clip(1 + 0.3 * lumps, 0, None))


def spoil_heap(x: Array, y: Array, radius: float, rng: np.random.Generator) -> Array:
    """A steep, flat-topped heap beside the hole that it came from."""
    height, angle = radius * rng.uniform(0.1, 0.25), rng.uniform(0, 2 * np.pi)
    heap = np.clip(2.5 * (1 - _uneven_distance(x, y, rng, rng.uniform(1.1, 1.8), 0.15) / radius), 0, 1)
    hole = np.hypot(x - 1.2 * radius * np.cos(angle), y - 1.2 * radius * np.sin(angle)) / (0.7 * radius)
    return np.asarray(height * (heap - rng.uniform(0.3, 1.2) * _dome(hole, 1)))


def hummock(x: Array, y: Array, radius: float, rng: np.random.Generator) -> Array:
    """A smooth natural rise, less regular than a barrow."""
    distance = _uneven_distance(x, y, rng, rng.uniform(1.3, 2.2), 0.25) / radius
    return radius * rng.uniform(0.03, 0.12) * _dome(distance, 2)


def plant(
    heights: Array, cell: float, row: float, col: float, kind: Kind, radius: float, rng: np.random.Generator
) -> None:
    """Add one object to `heights`, which must have room for it all round."""
    reach = int(REACH * radius / cell) + 1
    block = np.s_[int(row) - reach : int(row) + reach + 1, int(col) - reach : int(col) + reach + 1]
    rows, cols = np.mgrid[block]
    x, y = (cols - col) * cell, (row - rows) * cell
    fade = np.clip(5 * (REACH - np.hypot(x, y) / radius), 0, 1)
    heights[block] += fade * kind(x, y, radius, rng)
