"""Every visualisation, and the usual variants of them by name."""

from collections.abc import Callable, Mapping
from typing import Any

from fieldwalker.core.relief.blends import crim, e3mstp, e4mstp, openness_difference, prismatic_openness
from fieldwalker.core.relief.dominance import local_dominance
from fieldwalker.core.relief.horizon import openness, sky_view_factor
from fieldwalker.core.relief.illumination import shadow, sky_illumination
from fieldwalker.core.relief.local_relief import msrm, slrm
from fieldwalker.core.relief.picture import Draw, Picture, defaults_of, drawn_once
from fieldwalker.core.relief.position import mstp
from fieldwalker.core.relief.shading import hillshade, slope
from fieldwalker.core.relief.vat import vat

_PLAIN = (hillshade, slope, slrm, msrm, sky_view_factor, openness, local_dominance, sky_illumination, shadow, mstp)
_BLENDS = (vat, prismatic_openness, crim, e3mstp, e4mstp)
VISUALISATIONS: dict[str, Callable[..., Picture]] = {each.__name__: each for each in (*_PLAIN, *_BLENDS)}

_ALL: dict[str, tuple[Callable[..., Picture], dict[str, Any]]] = {
    **{name: (function, {}) for name, function in VISUALISATIONS.items()},
    "multi_hillshade": (hillshade, {"directions": 16}),
    "anisotropic_sky_view_factor": (sky_view_factor, {"anisotropy": "low"}),
    "negative_openness": (openness, {"sign": "negative"}),
    "openness_difference": (openness_difference, {}),
    **{f"vat_{terrain}": (vat, {"terrain": terrain}) for terrain in ("flat", "steep", "combined")},
}
# Each variant follows its visualisation.
PICTURES = [name for function in (*_PLAIN, openness_difference, *_BLENDS) for name in _ALL if _ALL[name][0] is function]
BLENDS = [name for name in PICTURES if _ALL[name][0] in _BLENDS]
# Their radius is not that of the near horizon.
_OWN_RADIUS = {slrm: "relief_radius", shadow: None, sky_illumination: None}


def named_picture(name: str, shared: Mapping[str, Any]) -> Draw:
    """One of PICTURES, with those of the `shared` settings that it has and that are not None."""
    function, own = _ALL[name]
    given = {**shared, "radius": shared.get(_OWN_RADIUS.get(function, "radius") or "")}
    taken = {key: value for key, value in given.items() if value is not None and key in defaults_of(function)}
    return drawn_once(function, **taken | own)
