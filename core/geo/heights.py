"""The unit of a DEM's heights."""

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.units import HEIGHT_UNITS
from fieldwalker.core.checks import check_choice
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
    factor, origin = (HEIGHT_UNITS[chosen], "as chosen") if chosen != "auto" else _from_metadata(band)
    name = next(
        (name for name, metres in HEIGHT_UNITS.items() if abs(metres / factor - 1) < 1e-7), f"units of {factor} m"
    )
    log.info(f"Heights of {band.name} are read as {name} ({origin}).")
    return factor


def _from_metadata(band: Band) -> tuple[float, str]:
    stated = band.dataset.units[band.index - 1] or ""
    letters = "".join(filter(str.isalpha, stated.lower()))
    for name, spellings in _SPELLINGS.items():
        if letters == name or letters in spellings:
            return HEIGHT_UNITS[name], "the band's unit"
    for crs in (band.grid.crs, band.file_crs):
        for axis in crs.axis_info if crs else ():
            if axis.direction == "up":
                return axis.unit_conversion_factor, "the vertical CRS's unit"
    if letters not in ("", "unknown", "none", "unspecified"):
        raise FieldwalkerError(
            f"The values of {band.name} are in '{stated}', which is no known unit of height. "
            "If it is a DEM, set HEIGHT_UNIT."
        )
    return metres_per_unit(band.grid.crs), "assumed from the horizontal unit; HEIGHT_UNIT overrides it"
