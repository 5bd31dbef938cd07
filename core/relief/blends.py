"""The published blends of the Relief Visualization Toolbox, other than VAT.

RVT ignores the opacity of its overlay and soft light. Those layers are opaque here too, so that the pictures match.
"""

from functools import partial

from fieldwalker.common.language import tr
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.parameters import Length, checked
from fieldwalker.core.relief.blending import Layer, Ramp, blended
from fieldwalker.core.relief.dominance import local_dominance
from fieldwalker.core.relief.horizon import openness, sky_view_factor
from fieldwalker.core.relief.local_relief import slrm
from fieldwalker.core.relief.picture import Picture, drawn_once
from fieldwalker.core.relief.position import mstp
from fieldwalker.core.relief.shading import slope

# 0.8 radians.
_REDDEST_SLOPE = 45.8366


def openness_difference(patch: Patch, *, radius: Length = 10.0) -> Picture:
    """Positive less negative openness, in degrees: high on crests and low in hollows."""
    positive, negative = (openness(patch, sign=sign, radius=radius).values for sign in ("positive", "negative"))
    caption = tr("Positive minus negative openness, with a search radius of {:g} m.").format(radius)
    return Picture(positive - negative, -28, 28, name=f"openness_difference_R{radius:g}", caption=caption)


@checked
def prismatic_openness(patch: Patch, *, radius: Length = 10.0) -> Picture:
    """Positive and negative openness over slope, in grey. Crests are light and hollows dark, on any slope.

    Args:
        patch: The heights.
        radius: The metres within which the horizon is sought.

    Returns:
        Brightness from 0 to 1.

    Example:
        picture = fw.relief.prismatic_openness(heights, cell_size=1)
    """
    layers = [
        Layer(drawn_once(openness, radius=radius), 68, 93, opacity=0.5),
        Layer(drawn_once(openness, sign="negative", radius=radius), 95, 68, opacity=0.5),
        Layer(drawn_once(slope), 50, 0),
    ]
    caption = tr("Prismatic openness, with a search radius of {:g} m.").format(radius)
    return blended(patch, layers, f"prismatic_openness_R{radius:g}", caption)


@checked
def crim(patch: Patch, *, radius: Length = 10.0) -> Picture:
    """The colour relief image map: steep ground is red, crests are light and hollows dark.

    Args:
        patch: The heights.
        radius: The metres within which the horizon is sought.

    Returns:
        A red, a green and a blue band, from 0 to 1.

    Example:
        fw.relief.crim("dem.tif", output="crim.png")
    """
    difference = drawn_once(openness_difference, radius=radius)
    layers = [
        Layer(difference, -28, 28, "overlay"),
        Layer(difference, -28, 28, "luminosity", 0.5),
        Layer(drawn_once(slope), 0, _REDDEST_SLOPE, ramp=Ramp("OrRd")),
    ]
    caption = tr("Colour relief image map (CRIM), with a search radius of {:g} m.").format(radius)
    return blended(patch, layers, f"crim_R{radius:g}", caption)


@checked
def e3mstp(patch: Patch, *, radius: Length = 10.0) -> Picture:
    """Multi-scale topographic position, sharpened with the colour relief image map and the local relief.

    Args:
        patch: The heights.
        radius: The metres within which the horizon is sought.

    Returns:
        A red, a green and a blue band, from 0 to 1.

    Example:
        fw.relief.e3mstp("dem.tif", output="e3mstp.tif", eight_bit=True)
    """
    layers = [
        Layer(drawn_once(slrm), -0.5, 0.5, "screen", 0.25),
        Layer(drawn_once(crim, radius=radius), 0, 1, "soft_light"),
        Layer(drawn_once(mstp), 0, 1),
    ]
    caption = tr("Enhanced multi-scale topographic position, version 3 (e3MSTP), with a search radius of {:g} m.")
    return blended(patch, layers, f"e3mstp_R{radius:g}", caption.format(radius))


@checked
def e4mstp(patch: Patch, *, radius: Length = 10.0) -> Picture:
    """Multi-scale topographic position over slope, openness, local dominance and sky-view factor.

    Args:
        patch: The heights.
        radius: The metres within which the horizon is sought. One of its sky-view factors takes twice this.

    Returns:
        A red, a green and a blue band, from 0 to 1.

    Example:
        fw.relief.e4mstp("dem.tif", output="e4mstp.tif", eight_bit=True)
    """
    patch.cells("RADIUS", radius, 250)
    skies = [
        Layer(drawn_once(sky_view_factor, radius=radius), 0.7, 1, opacity=0.5),
        Layer(drawn_once(sky_view_factor, radius=2 * radius, noise_removal="high"), 0.9, 1),
    ]
    rises = [
        Layer(drawn_once(openness_difference, radius=radius), -15, 15, opacity=0.5),
        Layer(drawn_once(local_dominance), 0.5, 1.8),
    ]
    layers = [
        Layer(drawn_once(mstp), 0, 1, "overlay"),
        Layer(partial(blended, layers=skies), -0.5, 0.5, "multiply", 0.25),
        Layer(partial(blended, layers=rises), 0, 1, "multiply"),
        Layer(drawn_once(slope), 55, 0, ramp=Ramp("Reds_r")),
    ]
    caption = tr("Enhanced multi-scale topographic position, version 4 (e4MSTP), with a search radius of {:g} m.")
    return blended(patch, layers, f"e4mstp_R{radius:g}", caption.format(radius))
