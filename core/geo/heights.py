"""The unit of a DEM's heights."""

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.ranges import check_choice
from fieldwalker.common.units import HEIGHT_UNITS, unit_words
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.band import Band
from fieldwalker.core.geo.crs import metres_per_unit

_SPELLINGS = {
    "metres": ("m", "metre", "meter", "meters", "masl"),
    "feet": ("ft", "foot", "internationalfoot", "footinternational"),
    "us-feet": ("usft", "ftus", "footus", "usfeet", "ussurveyfoot", "ussurveyfeet"),
    "decimetres": ("dm", "decimetre", "decimeter", "decimeters"),
    "centimetres": ("cm", "centimetre", "centimeter", "centimeters"),
    "millimetres": ("mm", "millimetre", "millimeter", "millimeters"),
}


def metres_per_height_unit(band: Band, chosen: str) -> float:
    """Settle the unit from the user's choice, the band, the vertical CRS or the horizontal unit, and log it."""
    check_choice("HEIGHT_UNIT", chosen, ["auto", *HEIGHT_UNITS])
    if chosen != "auto":
        factor, text = HEIGHT_UNITS[chosen], tr("The heights of {} are read as {}, as you chose.")
    elif stated := stated_unit(band):
        factor, text = stated, tr("The heights of {} are read as {}, as its band or its CRS states.")
    else:
        factor = metres_per_unit(band.grid.crs)
        text = tr("The heights of {} are read as {}, like its coordinates. If that is wrong, set HEIGHT_UNIT.")
    log.info(text.format(band.name, unit_in_words(factor)))
    return factor


def unit_in_words(metres: float) -> str:
    """What a reader calls the unit of this length."""
    return unit_words().get(unit_name(metres), f"{metres} m")


def unit_name(metres: float) -> str:
    """The name of the unit of this length, as a band may state it; empty for a rare one.

    >>> unit_name(0.3048)
    'feet'
    """
    return next((name for name, length in HEIGHT_UNITS.items() if abs(length / metres - 1) < 1e-7), "")


def stated_unit(band: Band) -> float | None:
    """The length in metres of the unit that the file states."""
    stated = band.dataset.units[band.index - 1] or ""
    letters = "".join(filter(str.isalpha, stated.lower()))
    for name, spellings in _SPELLINGS.items():
        if letters == name or letters in spellings:
            return HEIGHT_UNITS[name]
    for crs in (band.grid.crs, band.file_crs):
        for axis in crs.axis_info if crs else ():
            if axis.direction == "up":
                return axis.unit_conversion_factor
    if letters not in ("", "unknown", "none", "unspecified"):
        raise FieldwalkerError(
            tr(
                "The values of {} are in '{}', which is not a known unit of height. If it is a DEM, set HEIGHT_UNIT."
            ).format(band.name, stated)
        )
    return None
