"""The natural ground of a scene: real terrain, hills, streams, dunes and undergrowth. Lengths are metres."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import affine_transform, distance_transform_edt

from fieldwalker.core.arrays import Array, Heights
from fieldwalker.core.simulation.builder import SceneBuilder
from fieldwalker.core.simulation.plot import bell


class Hills(NamedTuple):
    """The noise that hills were made from, and their shape before it was scaled to their height."""

    noise: Array
    shape: Array


def add_hills(
    builder: SceneBuilder,
    *,
    wavelengths: tuple[float, float],
    height: float | Array,
    decay: float = 0.4,
    altitude: float = 0,
    fold: float | None = None,
) -> Hills:
    """Add rolling ground, with bumps from the longest of the `wavelengths` to the shortest.

    With a `fold`, the ground rises on both sides of the line where the noise is 0, which makes a valley, or a ridge if
    `height` is negative. A fold of 0 is sharp, and a greater one is rounded.
    """
    noise = builder.fractal_noise(*wavelengths, decay)
    shape = noise if fold is None else np.sqrt(noise**2 + fold**2)
    builder.heights += altitude + height * shape
    return Hills(noise, shape)


def add_streams(builder: SceneBuilder, course: Array) -> Array:
    """Cut streams where `course` passes through 0. Returns each cell's distance from them."""
    distance = builder.distance_to_zero(course)
    builder.heights -= 1.2 * bell(distance, 3) + 0.8 * bell(distance, 12)
    builder.is_clear &= distance > 40
    return distance


def add_real_terrain(builder: SceneBuilder, terrains: Sequence[Heights]) -> None:
    """Add a piece of one of the terrains, which is turned, shrunk, flattened and inverted by chance."""
    rng, side = builder.rng, builder.side
    chances = np.array([terrain.size for terrain in terrains]) ** 0.6
    while True:
        terrain = terrains[rng.choice(len(terrains), p=chances / chances.sum())]
        margins = np.minimum(terrain.shape, side) // 2
        middle = rng.integers(margins, terrain.shape - margins, endpoint=True)
        turn, step = 0.0, 1.0
        if not builder.sometimes(0.4):
            turn, step = rng.uniform(0, 2 * np.pi), np.exp(rng.uniform(-0.35, 0.8))
        matrix = step * np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
        corner = middle - matrix @ [side // 2, side // 2]
        piece = affine_transform(terrain, matrix, corner, builder.shape, order=1, cval=np.nan)
        has_data = np.isfinite(piece)
        if has_data.mean() > 0.2:
            break
    if not has_data.all():
        nearest = distance_transform_edt(~has_data, return_distances=False, return_indices=True)
        piece = piece[tuple(nearest)]
    scale = np.exp(rng.uniform(-1.3, 0.3)) / step if builder.sometimes(0.65) else 1.0
    sign = 1 if builder.sometimes(0.85) else -1
    builder.heights += (piece - piece.mean()) * np.float32(sign * scale)
    builder.has_data &= has_data


def add_dunes(builder: SceneBuilder) -> None:
    """Add hummocks, ridges and blowouts of sand or moraine, many as large as barrows."""
    rng = builder.rng
    size = np.exp(rng.uniform(np.log(18), np.log(70)))
    noise = builder.fractal_noise(size, size / rng.choice([1, 2, 4, 8]), rng.uniform(0.25, 0.5))
    noise += rng.uniform(0, 1) * builder.smooth_noise(3 * size)
    sharpness = rng.uniform(1.5, 5)
    hummocks = np.logaddexp(0, sharpness * (noise - rng.uniform(-0.8, 1))) / sharpness
    if builder.sometimes(0.3):
        hummocks += 1.5 * np.exp(-3 * abs(builder.fractal_noise(4 * size, size, 0.4))) * (1 + 0.3 * noise)
    sign = 1 if builder.sometimes(0.85) else -1
    cover = builder.region(rng.uniform(0.4, 1))
    builder.heights += sign * hummocks * size * rng.uniform(0.008, 0.05) * cover
    builder.is_dune |= cover > 0.8


def add_undergrowth(builder: SceneBuilder) -> None:
    """Add shrubs and boulders that the laser scanning took for ground."""
    rng = builder.rng
    clumps = np.maximum(builder.fractal_noise(rng.uniform(3, 10), 2, 0.6) - rng.uniform(0, 1.8), 0)
    builder.heights += clumps * rng.uniform(0.03, 0.3) * builder.region(rng.uniform(0.2, 1))
