"""Light from the whole sky, and cast shadows (Kennelly and Stewart 2014), as RVT draws them.

The far horizon is sought on ever coarser copies of the ground, each cell of which is the highest of four.
"""

import math
from typing import Annotated, Literal

import numpy as np

from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.parameters import Length, Range, checked
from fieldwalker.core.relief.horizon import ray_cells, ray_horizon
from fieldwalker.core.relief.picture import Azimuth, Elevation, Picture
from fieldwalker.core.terrain.angles import arctangent
from fieldwalker.core.terrain.gradient import patch_gradient

_MOST_CELLS = 1000
# Each copy is searched up to so many of its own cells, and each but the finest from half as many.
_REACH = 20
# An overcast sky is this much of an even one, and otherwise brightest overhead.
_EVEN_SHARE = 0.33


class _Pyramid:
    """A patch's ground at every scale, on a lattice fixed to the raster so that tiles agree."""

    def __init__(self, patch: Patch, radius: float) -> None:
        cells = patch.cells("RADIUS", radius, _MOST_CELLS)
        top = max(math.ceil(math.log2(cells / _REACH)), 0)
        self._cell, self._reaches = patch.cell, [*[_REACH] * top, round(cells / 2**top)]
        # The cells of each copy whose horizon is needed, and those that its rays reach.
        self._wanted = [patch.window]
        for _ in range(top):
            finer = self._wanted[-1]
            first_row, first_col = finer.top // 2, finer.left // 2
            rows, cols = finer.bottom // 2 + 1 - first_row, finer.right // 2 + 1 - first_col
            self._wanted.append(Window(first_row, first_col, rows, cols))
        self._held = [self._wanted[-1].grown(max(self._reaches[-1], _REACH // 2 + 1) if top else cells)]
        for _ in range(top):
            coarser = self._held[0]
            self._held.insert(0, Window(2 * coarser.top - 1, 2 * coarser.left - 1, 2 * coarser.rows, 2 * coarser.cols))
        self._copies = [patch.read(self._held[0])]
        for _ in range(top):
            pairs = np.fmax(self._copies[-1][::2], self._copies[-1][1::2])
            self._copies.append(np.fmax(pairs[:, ::2], pairs[:, 1::2]))

    def horizon(self, azimuth: float) -> Array:
        """The tangent of the horizon's height, and 0 if it lies lower. The azimuth is in radians."""
        farther = np.zeros((0, 0), dtype=np.float32)
        for level in reversed(range(len(self._copies))):
            wanted, held = self._wanted[level], self._held[level]
            offsets = ray_cells(_REACH // 2 if level else 1, self._reaches[level], azimuth)
            per_metre = (1 / (np.hypot(*offsets.T) * self._cell * 2**level)).astype(np.float32)
            corner = wanted.top - held.top, wanted.left - held.left
            phase, shape = (wanted.top % 2, wanted.left % 2), (wanted.rows, wanted.cols)
            farther = _horizon(self._copies[level], corner, shape, offsets + corner, per_metre, farther, phase)
        return farther


@kernel
def _horizon(
    heights: Array,
    corner: tuple[int, int],
    shape: tuple[int, int],
    offsets: Array,
    per_metre: Array,
    farther: Array,
    phase: tuple[int, int],
) -> Array:
    """The higher of the horizon on these heights and the `farther` one, whose cells are twice as wide."""
    tangents, half = np.empty(shape, dtype=np.float32), np.float32(0.5)
    between = np.empty(farther.shape[1], dtype=np.float32)
    spread = np.zeros(max(2 * len(between), shape[1] + 1), dtype=np.float32)
    for row in range(shape[0]):
        if len(farther):
            above, below = farther[(row + phase[0]) // 2], farther[(row + phase[0] + 1) // 2]
            for col in range(len(between)):
                between[col] = half * (above[col] + below[col])
            for col in range(len(between) - 1):
                spread[2 * col], spread[2 * col + 1] = between[col], half * (between[col] + between[col + 1])
            spread[2 * len(between) - 2] = between[-1]
        line, floor = tangents[row], spread[phase[1] :]
        ray_horizon(heights, row, heights[row + corner[0], corner[1] :], offsets, per_metre, line)
        for col in range(len(line)):
            line[col] = max(line[col], floor[col])
    return tangents


@checked
def shadow(
    patch: Patch,
    *,
    azimuth: Azimuth = 315.0,
    elevation: Elevation = 35.0,
    radius: Length = 100.0,
) -> Picture:
    """Where the sun reaches the ground.

    Args:
        patch: The heights.
        azimuth, elevation: The sun's direction clockwise from north, and its height, in degrees.
        radius: The metres from which a shadow may be cast.

    Returns:
        1 in the sun, and 0 in shadow.

    Example:
        lit = fw.relief.shadow(heights, cell_size=1, elevation=10)
    """
    is_lit = _Pyramid(patch, radius).horizon(math.radians(azimuth)) < math.tan(math.radians(elevation))
    caption = tr("Shadows cast from up to {:g} m, with the sun at an azimuth of {:g}° and an elevation of {:g}°.")
    return Picture(
        np.where(np.isnan(patch.heights(0)), np.float32(np.nan), is_lit),
        0,
        1,
        name=f"shadow_A{azimuth:g}_H{elevation:g}_R{radius:g}",
        caption=caption.format(radius, azimuth, elevation),
    )


@checked
def sky_illumination(
    patch: Patch,
    *,
    sky: Literal["overcast", "uniform"] = "overcast",
    radius: Length = 100.0,
    directions: Annotated[int, Range(4, 64)] = 32,
) -> Picture:
    """The light that the ground gets from the whole sky, without the sun.

    Args:
        patch: The heights.
        sky: An overcast sky is brightest overhead. A uniform one is as bright at the horizon.
        radius: The metres within which the horizon is sought.
        directions: The number of rays.

    Returns:
        The light as a share of that on open, level ground.

    Example:
        light = fw.relief.sky_illumination(heights, cell_size=1, radius=50)

    >>> round(float(sky_illumination(Patch.of(np.zeros((1, 1)), 1.0)).values[0, 0]), 5)
    1.0
    """
    pyramid, (east, north), half_sector = _Pyramid(patch, radius), patch_gradient(patch), math.pi / directions
    even = np.float32(1 if sky == "uniform" else _EVEN_SHARE)
    east, north = np.ascontiguousarray(east), np.ascontiguousarray(north)
    light = np.zeros(east.shape, dtype=np.float32)
    for azimuth in np.arange(directions) * 2 * half_sector:
        facing = np.array([-math.sin(azimuth), math.cos(azimuth)], np.float32) * (2 * math.sin(half_sector))
        _add_sector(pyramid.horizon(azimuth), east, north, facing, np.float32(half_sector), even, light)
    light /= np.sqrt(1 + east * east + north * north) * np.float32(math.pi * (even + (1 - even) * 2 / 3))
    caption = tr("Illumination from an overcast sky, with {} directions and a search radius of {:g} m.")
    if sky == "uniform":
        caption = tr("Illumination from a uniform sky, with {} directions and a search radius of {:g} m.")
    name = f"sky_illumination_{sky}_R{radius:g}_D{directions}"
    return Picture(light, 0.8, 1.03, cut=0.25, name=name, caption=caption.format(directions, radius))


@kernel
def _add_sector(
    tangents: Array, east: Array, north: Array, facing: Array, half_sector: np.float32, even: np.float32, light: Array
) -> None:
    """Add the light of the sky above the horizon in one sector, over the cosine of the ground's slope."""
    one, half, third, zero = np.float32(1), np.float32(0.5), np.float32(1 / 3), np.float32(0)
    to_east, to_north = facing[0], facing[1]
    for row in range(len(light)):
        line, horizons, easts, norths = light[row], tangents[row], east[row], north[row]
        for col in range(len(line)):
            tangent = horizons[col]
            squared = one / (one + tangent * tangent)
            cosine = np.sqrt(squared)
            tilt = to_east * easts[col] + to_north * norths[col]
            tilt = zero if tilt < 0 else tilt
            sideways = np.float32(math.pi / 4) - half * (arctangent(tangent) + tangent * squared)
            from_even = half_sector * squared + tilt * sideways
            cubed = third * cosine * squared
            from_above = (half_sector + half_sector) * cubed + tilt * (third + third - cosine + cubed)
            line[col] += even * from_even + (one - even) * from_above
