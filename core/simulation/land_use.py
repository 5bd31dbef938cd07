"""What people do to whole stretches of a scene: fields, tracks and suburbs. Lengths are metres."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from fieldwalker.core.arrays import Array
from fieldwalker.core.simulation.builder import SceneBuilder
from fieldwalker.core.simulation.noise import smoothed
from fieldwalker.core.simulation.plot import bell, plateau

# Rectangular parcels share so many numbers, each with its own random values.
_NUMBERS = 512


class Parcels(NamedTuple):
    """A division of the land. Each cell has its parcel's number, that of the next parcel, and two coordinates."""

    total: int
    number: Array
    neighbour: Array
    to_boundary: Array
    along: Array
    across: Array
    is_rectangular: bool


def irregular_parcels(builder: SceneBuilder, width: float) -> Parcels:
    """Polygons round random centres."""
    extent = builder.side * builder.cell
    total = int((extent / width) ** 2) + 3
    centres = builder.rng.uniform(0, extent, (total, 2))
    along, across = np.indices(builder.shape) * builder.cell
    distances, nearest = KDTree(centres).query(np.stack([along, across], axis=-1), k=2, workers=-1)
    number, neighbour = nearest[..., 0], nearest[..., 1]
    offset = centres[number] - centres[neighbour]
    to_boundary = (distances[..., 1] ** 2 - distances[..., 0] ** 2) / (2 * np.hypot(offset[..., 0], offset[..., 1]))
    return Parcels(total, number, neighbour, to_boundary, along, across, is_rectangular=False)


def rectangular_parcels(builder: SceneBuilder, length: float, width: float, bend: float) -> Parcels:
    """Rows of rectangles, laid like bricks. Each counts as its own neighbour."""
    along, across = bent_axes(builder, bend)
    row, v = _strips(across, width)
    column, u = _strips(along + _for_each(builder, row % _NUMBERS, 0, length), length)
    number = _numbered(row, column)
    to_boundary = np.minimum(length / 2 - abs(u), width / 2 - abs(v))
    return Parcels(_NUMBERS, number, number, to_boundary, u, v, is_rectangular=True)


def add_fields(
    builder: SceneBuilder,
    parcels: Parcels,
    cover: Array,
    *,
    bank_heights: tuple[float, float],
    bank_width: float,
    ridge_heights: tuple[float, float],
    ridge_spacings: tuple[float, float],
    headland: float,
    bank_scale: float | Array = 1,
    step: float = 0,
    blur: float = 0,
) -> None:
    """Add banks between parcels and plough ridges within them, as far as each cell's `cover`, from 0 to 1, says.

    Each parcel draws from the ranges, and has no bank or no ridges if it draws a height below 0. Ridges fade over the
    `headland`. A `bank_scale` of 0 makes a gap, and a negative one a ditch. Parcels lie up to a `step` high or low.
    """
    rng, total, number = builder.rng, parcels.total, parcels.number
    bank_height = rng.uniform(*bank_heights, total).clip(0)
    angle = rng.uniform(0, np.pi, total)
    spacing = rng.uniform(*ridge_spacings, total)
    ridge_height = rng.uniform(*ridge_heights, total).clip(0)
    if parcels.is_rectangular:
        # Most are ploughed lengthwise, and the others crosswise.
        angle = np.where(angle < 0.7 * np.pi, np.pi / 2, 0)

    relief = (bank_height[number] + bank_height[parcels.neighbour]) * bell(parcels.to_boundary, bank_width) * bank_scale
    # Coarser cells would turn the ridges into a moiré.
    if builder.cell <= 3:
        across_ridges = parcels.along * np.cos(angle)[number] + parcels.across * np.sin(angle)[number]
        ridges = ridge_height[number] * np.sin(2 * np.pi * across_ridges / spacing[number])
        relief += ridges * (1 - bell(parcels.to_boundary, headland))
    if step:
        relief += rng.uniform(-step, step, total)[number]
    if blur:
        relief = smoothed(relief, blur / builder.cell)
    builder.heights += cover * relief


def add_track(
    builder: SceneBuilder,
    course: Array,
    *,
    rise: float | Array,
    verge: float,
    ditch_depth: float | Array,
    ditch_distance: float,
    ditch_width: float,
    clearance: float,
    half_width: float = 0,
    is_levelled: bool = False,
    cover: float | Array = 1,
) -> None:
    """Add a track with a ditch on each side, along the line where `course` passes through 0.

    Its bed is flat for `half_width`, and falls off over the `verge`. A negative `rise` makes a hollow way or a stream.
    Ground within the `clearance` of its middle is no longer clear.
    """
    distance = builder.distance_to_zero(course)
    bed = bell(np.maximum(distance - half_width, 0), verge)
    if is_levelled:
        rise = rise + smoothed(builder.heights, 5 / builder.cell) - builder.heights
    builder.heights += (rise * bed - ditch_depth * bell(distance - ditch_distance, ditch_width)) * cover
    builder.is_clear &= distance > clearance


def add_suburb(builder: SceneBuilder) -> None:
    """Add streets of house plots, with platforms, sunken drives and gardens."""
    rng, heights = builder.rng, builder.heights
    frontage, depth = rng.uniform(14, 45), rng.uniform(28, 60)
    along, across = bent_axes(builder, rng.uniform(0, 25))
    column, u = _strips(along, frontage)
    row, v = _strips(across, depth)
    number = _numbered(row, column)

    def per_plot(low: float, high: float) -> Array:
        return _for_each(builder, number, low, high)

    cover = builder.region(rng.uniform(0.4, 1))
    u = u + per_plot(-0.1, 0.1) * frontage
    v = v + per_plot(-0.12, 0.12) * depth
    half_length, half_depth = per_plot(3.5, min(0.33 * frontage, 10)), per_plot(3.5, 8)
    to_house = np.hypot(np.maximum(abs(u) - half_length, 0), np.maximum(abs(v) - half_depth, 0))
    ramp = per_plot(1, 0.25 * frontage)
    house = plateau(to_house - ramp / 2, ramp) * (per_plot(0, 1) < 0.85)
    base = smoothed(heights, 5 / builder.cell)
    town = base + (heights - base) * (1 - house) * rng.uniform(0.2, 1)
    town += house * np.maximum(per_plot(-0.5, 1), -0.2) * rng.uniform(0.3, 1.4)

    drive = plateau(abs(u - per_plot(-5, 5)) - 2, 1.2) * np.clip(1 - abs(v - 6) / 9, 0, 1) * (to_house > 0)
    town -= drive * np.maximum(per_plot(-6, 2), 0)
    town += smoothed(per_plot(-1, 1), rng.uniform(0.5, 2) / builder.cell) * rng.uniform(0, 0.3)
    town += builder.fractal_noise(10, 2, 0.7) * (1 - house) * rng.uniform(0.01, 0.06)

    _, to_street = _strips(across + depth, 2 * depth)
    _, to_cross_street = _strips(along + 2.5 * frontage, 5 * frontage)
    street = plateau(np.minimum(abs(to_street), abs(to_cross_street)) - rng.uniform(2.5, 4.5), 1.5)
    town += street * (base - town - rng.uniform(0, 0.35))
    builder.heights += cover * (town - heights)
    builder.is_built_up |= cover > 0.5


def bent_axes(builder: SceneBuilder, bend: float) -> tuple[Array, Array]:
    """Each cell's distance along and across a random direction, bent by up to about `bend`."""
    turn = builder.rng.uniform(0, np.pi) if builder.sometimes(0.85) else 0.0
    cos, sin = float(np.cos(turn)), float(np.sin(turn))
    y, x = np.indices(builder.shape, dtype=np.float32) * builder.cell
    origin = 2 * builder.side * builder.cell
    along = x * cos + y * sin + origin + bend * builder.smooth_noise(500)
    across = y * cos - x * sin + origin + bend * builder.smooth_noise(500)
    return along, across


def _strips(axis: Array, width: float) -> tuple[Array, Array]:
    """The number of each cell's strip, and its distance from that strip's middle."""
    number = np.floor(axis / width)
    return number.astype(np.int64), axis - (number + 0.5) * width


def _numbered(row: Array, column: Array) -> Array:
    return np.asarray((row * 37 + column) % _NUMBERS)


def _for_each(builder: SceneBuilder, number: Array, low: float, high: float) -> Array:
    """A random value for each cell, which is the same for cells of one number."""
    return np.asarray(builder.rng.uniform(low, high, _NUMBERS).astype(np.float32)[number])
