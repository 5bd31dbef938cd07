"""The visualisation for archaeological topography (Kokalj and Somrak 2019)."""

from typing import Annotated, NamedTuple

import numpy as np

from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.parameters import OneOf, checked
from fieldwalker.core.relief.horizon import scan_horizon
from fieldwalker.core.relief.picture import Picture, stretch
from fieldwalker.core.relief.shading import hillshade, slope


class _Recipe(NamedTuple):
    sun_elevation: float
    steepest: float
    openness: tuple[float, float]
    least_sky: float
    radius_factor: int = 1
    noise_removal: str = "none"


_RECIPES = {
    "general": _Recipe(35, 50, (68, 93), 0.7),
    "flat": _Recipe(15, 15, (85, 93), 0.9, 2, "high"),
    "steep": _Recipe(55, 60, (55, 95), 0.55),
}


@checked
def vat(
    patch: Patch, *, terrain: Annotated[str, OneOf(_RECIPES, ["combined"])] = "general", radius: float = 10.0
) -> Picture:
    """Hillshade, slope, openness and sky-view factor blended into one grey. `combined` averages general and flat."""
    patch.cells("RADIUS", radius, 250)
    slopes = slope(patch).values
    if terrain == "combined":
        return Picture(
            (_blend(patch, slopes, _RECIPES["general"], radius) + _blend(patch, slopes, _RECIPES["flat"], radius)) / 2,
            0,
            1,
        )
    return Picture(_blend(patch, slopes, _RECIPES[terrain], radius), 0, 1)


def _blend(patch: Patch, slopes: Array, recipe: _Recipe, radius: float) -> Array:
    sky, angles = scan_horizon(patch, radius * recipe.radius_factor, 16, recipe.noise_removal, sky=("none", 0), sign=1)
    grey = (hillshade(patch, elevation=recipe.sun_elevation).values + stretch(slopes, recipe.steepest, 0)) / 2
    light = stretch(angles, *recipe.openness)
    overlay = np.where(grey <= 0.5, 2 * light * grey, 1 - 2 * (1 - light) * (1 - grey))
    return np.asarray((grey + overlay) / 2 * (0.75 + 0.25 * stretch(sky, recipe.least_sky, 1)))
