"""The visualisation for archaeological topography (Kokalj and Somrak 2019)."""

from typing import Annotated, NamedTuple

import numpy as np

from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.parameters import Length, OneOf, checked
from fieldwalker.core.relief.horizon import scan_horizon
from fieldwalker.core.relief.picture import Picture, stretch
from fieldwalker.core.relief.shading import hillshade, slope


class _Preset(NamedTuple):
    sun_elevation: float
    steepest: float
    openness: tuple[float, float]
    least_sky: float
    radius_factor: int = 1
    noise_removal: str = "none"


_PRESETS = {
    "general": _Preset(sun_elevation=35, steepest=50, openness=(68, 93), least_sky=0.7),
    "flat": _Preset(
        sun_elevation=15, steepest=15, openness=(85, 93), least_sky=0.9, radius_factor=2, noise_removal="high"
    ),
    "steep": _Preset(sun_elevation=55, steepest=60, openness=(55, 95), least_sky=0.55),
}


TERRAINS = (*_PRESETS, "combined")
# Each terrain suits ground whose usual slope is less than so many degrees.
_STEEPEST_GROUND = {"flat": 3, "combined": 12, "general": 28}


def terrain_for(slopes: Array) -> str:
    """The terrain whose contrast suits ground with these slopes, in degrees.

    >>> terrain_for(np.array([0.5, 1, np.nan, 20])), terrain_for(np.array([35]))
    ('flat', 'steep')
    """
    usual = np.nanmedian(slopes) if np.isfinite(slopes).any() else 0
    return next((name for name, limit in _STEEPEST_GROUND.items() if usual < limit), "steep")


@checked
def vat(patch: Patch, *, terrain: Annotated[str, OneOf(TERRAINS)] = "general", radius: Length = 10.0) -> Picture:
    """Hillshade, slope, openness and sky-view factor blended into one grey.

    Args:
        patch: The heights.
        terrain: Sets the sun and the contrast. Combined is the mean of general and flat.
        radius: The metres within which the horizon is sought. Flat terrain takes twice this.

    Returns:
        Brightness from 0 to 1.

    Example:
        picture = fw.relief.vat(heights, cell_size=1, terrain="flat")
    """
    patch.cells("RADIUS", radius, 250)
    slopes = slope(patch).values
    if terrain != "combined":
        return Picture(_blend(patch, slopes, _PRESETS[terrain], radius), 0, 1)
    general, flat = (_blend(patch, slopes, _PRESETS[name], radius) for name in ("general", "flat"))
    return Picture((general + flat) / 2, 0, 1)


def _blend(patch: Patch, slopes: Array, preset: _Preset, radius: float) -> Array:
    sky, angles = scan_horizon(patch, radius * preset.radius_factor, 16, preset.noise_removal, sky=("none", 0), sign=1)
    grey = (hillshade(patch, elevation=preset.sun_elevation).values + stretch(slopes, preset.steepest, 0)) / 2
    light = stretch(angles, *preset.openness)
    overlay = np.where(grey <= 0.5, 2 * light * grey, 1 - 2 * (1 - light) * (1 - grey))
    return np.asarray((grey + overlay) / 2 * (0.75 + 0.25 * stretch(sky, preset.least_sky, 1)))
