"""The unit of a DEM's heights."""

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.ranges import check_choice
from fieldwalker.common.units import HEIGHT_UNITS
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
    stated = stated_unit(band) if chosen == "auto" else (HEIGHT_UNITS[chosen], tr("as chosen"))
    assumed = metres_per_unit(band.grid.crs), tr("assumed from the horizontal unit; HEIGHT_UNIT overrides it")
    factor, origin = stated or assumed
    log.info(tr("Heights of {} are read as {} ({}).").format(band.name, unit_name(factor) or f"{factor} m", origin))
    return factor


def unit_name(metres: float) -> str:
    """The name of the unit of this length, as a band may state it; empty for a rare one.

    >>> unit_name(0.3048)
    'feet'
    """
    return next((name for name, length in HEIGHT_UNITS.items() if abs(length / metres - 1) < 1e-7), "")


def stated_unit(band: Band) -> tuple[float, str] | None:
    """The length in metres of the unit that the file states, and where it does."""
    stated = band.dataset.units[band.index - 1] or ""
    letters = "".join(filter(str.isalpha, stated.lower()))
    for name, spellings in _SPELLINGS.items():
        if letters == name or letters in spellings:
            return HEIGHT_UNITS[name], tr("the band's unit")
    for crs in (band.grid.crs, band.file_crs):
        for axis in crs.axis_info if crs else ():
            if axis.direction == "up":
                return axis.unit_conversion_factor, tr("the vertical CRS's unit")
    if letters not in ("", "unknown", "none", "unspecified"):
        raise FieldwalkerError(
            tr(
                "The values of {} are in '{}', which is no known unit of height. If it is a DEM, set HEIGHT_UNIT."
            ).format(band.name, stated)
        )
    return None
