"""The visualisation for archaeological topography (Kokalj and Somrak 2019)."""

from typing import Annotated, NamedTuple

import numpy as np

from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.parameters import Length, OneOf, checked
from fieldwalker.core.relief.blending import Layer, blended
from fieldwalker.core.relief.horizon import openness, sky_view_factor
from fieldwalker.core.relief.picture import Picture, drawn_once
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
    if terrain == "combined":
        general, flat = (drawn_once(vat, terrain=name, radius=radius) for name in ("general", "flat"))
        layers = [Layer(general, 0, 1, opacity=0.5), Layer(flat, 0, 1)]
    else:
        layers = _layers(_PRESETS[terrain], radius)
    captions = {
        "general": tr("Visualisation for archaeological topography (VAT), with a search radius of {:g} m."),
        "flat": tr(
            "Visualisation for archaeological topography (VAT) for flat ground, with a search radius of {:g} m."
        ),
        "steep": tr(
            "Visualisation for archaeological topography (VAT) for steep ground, with a search radius of {:g} m."
        ),
        "combined": tr(
            "Combined visualisation for archaeological topography (VAT), with search radii of {:g} and {:g} m."
        ),
    }
    caption = captions[terrain].format(2 * radius if terrain == "flat" else radius, 2 * radius)
    return blended(patch, layers, f"vat_{terrain}_R{radius:g}", caption)


def _layers(preset: _Preset, radius: float) -> list[Layer]:
    search = {"radius": radius * preset.radius_factor, "noise_removal": preset.noise_removal}
    return [
        Layer(drawn_once(sky_view_factor, **search), preset.least_sky, 1, "multiply", 0.25),
        Layer(drawn_once(openness, **search), *preset.openness, "overlay", 0.5),
        Layer(drawn_once(slope), preset.steepest, 0, "luminosity", 0.5),
        Layer(drawn_once(hillshade, elevation=preset.sun_elevation), 0, 1),
    ]
