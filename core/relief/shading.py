"""Hillshade and slope."""

import math
from typing import Annotated, Literal

import numpy as np

from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.parameters import Range, checked
from fieldwalker.core.relief.picture import Azimuth, Elevation, Picture
from fieldwalker.core.terrain.gradient import bordered_gradient, patch_gradient, slope_degrees


@checked
def hillshade(
    patch: Patch,
    *,
    azimuth: Azimuth = 315.0,
    elevation: Elevation = 35.0,
    directions: Annotated[int, Range(1, 32)] = 1,
) -> Picture:
    """The ground lit by a low sun: the cosine of the sun's angle to its normal.

    Args:
        patch: The heights.
        azimuth, elevation: The sun's direction clockwise from north, and its height, in degrees.
        directions: More than 1 gives a band for each of so many azimuths, starting at north.

    Returns:
        Brightness from 0 to 1, with a band for each direction.

    Example:
        shades = fw.relief.hillshade(heights, cell_size=1, directions=8)

    >>> float(hillshade(Patch.of(np.zeros((1, 1)), 1.0), elevation=30).values[0, 0])
    0.5
    """
    azimuths = np.arange(directions) * 360 / directions if directions > 1 else np.array([azimuth])
    shades = _shade(*bordered_gradient(patch), np.radians(azimuths), math.radians(elevation))
    if directions == 1:
        caption = tr("Hillshade, with the sun at an azimuth of {:g}° and an elevation of {:g}°.")
        return Picture(
            shades[0], 0, 1, name=f"hillshade_A{azimuth:g}_H{elevation:g}", caption=caption.format(azimuth, elevation)
        )
    colours = [round(light * directions / 360) % directions + 1 for light in (315, 22.5, 90)]
    caption = tr("Hillshades from {} directions, with the sun {:g}° high. Red is {:g}°, green {:g}° and blue {:g}°.")
    caption = caption.format(directions, elevation, *azimuths[np.subtract(colours, 1)])
    names = [f"Sun at {light:g}°" for light in azimuths]
    return Picture(shades, 0, 1, names, colours, name=f"hillshade_D{directions}_H{elevation:g}", caption=caption)


@kernel
def _shade(east: Array, north: Array, azimuths: Array, elevation: float) -> Array:
    shades = np.empty((len(azimuths), east.shape[0] - 2, east.shape[1] - 2), dtype=np.float32)
    up, zero, one = np.float32(math.sin(elevation)), np.float32(0), np.float32(1)
    for band, azimuth in enumerate(azimuths):
        sun_east = np.float32(math.cos(elevation) * math.sin(azimuth))
        sun_north = np.float32(math.cos(elevation) * math.cos(azimuth))
        for row in range(shades.shape[1]):
            p, q, line = east[row + 1, 1:], north[row + 1, 1:], shades[band, row]
            for col in range(len(line)):
                light = (up - sun_east * p[col] - sun_north * q[col]) / np.sqrt(one + p[col] ** 2 + q[col] ** 2)
                line[col] = zero if light < 0 else light
    return shades


@checked
def slope(patch: Patch, *, unit: Literal["degrees", "percent"] = "degrees") -> Picture:
    """The steepness of the ground.

    Args:
        patch: The heights.
        unit: The unit of the result.

    Returns:
        Degrees, or percent.

    Example:
        fw.relief.slope("dem.tif", output="slope.tif")

    >>> float(slope(Patch.of(np.array([[0, 2, 4]]), 2.0)).values[0, 0])
    45.0
    """
    if unit == "percent":
        east, north = patch_gradient(patch)
        return Picture(
            100 * np.sqrt(east * east + north * north),
            100 * math.tan(math.radians(51)),
            0,
            name="slope_percent",
            caption=tr("Slope, in percent."),
        )
    return Picture(slope_degrees(patch), 51, 0, name="slope", caption=tr("Slope, in degrees."))
