"""The natural ground of a scene: real terrain, hills, streams, dunes and undergrowth. Lengths are metres."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import affine_transform, distance_transform_edt, uniform_filter

from fieldwalker.core.arrays import Array, Heights
from fieldwalker.core.simulation.builder import SceneBuilder
from fieldwalker.core.simulation.land_use import bent_axes
from fieldwalker.core.simulation.noise import smoothed
from fieldwalker.core.simulation.plot import bell

# In metres. Real ground with a coarser grain than this is mostly under trees or heath.
_WOODED_GRAIN = 0.019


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


class Terrain(NamedTuple):
    """Real heights in cells of 1 m. In `is_settled` terrain, sharp edges are ditches, roads and houses, not rocks."""

    heights: Heights
    is_settled: bool = False


def add_real_terrain(builder: SceneBuilder, terrains: Sequence[Terrain]) -> None:
    """Add a piece of one of the terrains, which is turned, rescaled and inverted by chance."""
    rng = builder.rng
    # Small terrains come up more often than their area says, for their variety.
    chances = np.array([terrain.heights.size for terrain in terrains]) ** 0.6
    while True:
        terrain = terrains[rng.choice(len(terrains), p=chances / chances.sum())]
        middle = rng.integers(terrain.heights.shape)
        turn, step = 0.0, 1.0
        if builder.sometimes(0.55):
            turn = rng.uniform(0, 2 * np.pi)
            step = np.exp(rng.uniform(-0.35, 0.6))
        matrix = step * np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
        corner = middle - matrix @ (rng.uniform(0.35, 0.65, 2) * builder.side).round()
        piece = affine_transform(terrain.heights, matrix, corner, builder.shape, order=1, cval=np.nan)
        has_data = np.isfinite(piece)
        if has_data.mean() > 0.4:
            break
    if not has_data.all():
        nearest = distance_transform_edt(~has_data, return_distances=False, return_indices=True)
        piece = piece[tuple(nearest)]
    piece -= piece.mean()
    if terrain.is_settled:
        is_edge = abs(smoothed(piece, 0.7) - smoothed(piece, 2)) > 0.035
        builder.is_disturbed |= uniform_filter(is_edge.astype(np.float32), 45) > 0.17
    # Hills are mostly flattened, since few monuments lie on steep ground.
    lowest, highest = (-0.4, 0.4) if terrain.is_settled else (-1.3, 0.3)
    scale = np.exp(rng.uniform(lowest, highest)) / step if builder.sometimes(0.65) else 1.0
    sign = 1 if builder.sometimes(0.9) else -1
    builder.heights += piece * np.float32(sign * scale)
    builder.has_data &= has_data
    builder.is_real, builder.is_settled = True, terrain.is_settled
    builder.is_wooded = bool(np.median(abs(piece - smoothed(piece, 1))[has_data]) * scale > _WOODED_GRAIN)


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


def add_forest_floor(builder: SceneBuilder) -> None:
    """Add the roughness of old woodland: swells, stumps and root plates, and at times the ruts of machines."""
    rng = builder.rng
    floor = rng.uniform(0.015, 0.075) * builder.fractal_noise(rng.uniform(8, 30), 2, rng.uniform(0.6, 1))
    stumps = rng.exponential(1, builder.shape) * (rng.random(builder.shape) < rng.uniform(0.03, 0.25) ** 2)
    stumps = smoothed(stumps, rng.uniform(0.5, 1.1)) * rng.uniform(0.2, 0.9)
    floor += stumps - rng.uniform(0, 0.7) * np.roll(stumps, rng.integers(-2, 3, 2), axis=(0, 1))
    if builder.sometimes(0.35):
        across = bent_axes(builder, rng.uniform(0, 8))[1]
        ruts = np.interp(across % 600, np.arange(0, 600, 1.5), rng.normal(0, 1, 400))
        floor += ruts * rng.uniform(0.01, 0.045) * (1 + 0.5 * builder.smooth_noise(30))
    builder.heights += floor * (1 + rng.uniform(0, 0.35) * builder.smooth_noise(90))
    builder.is_wooded = True
