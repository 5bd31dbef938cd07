"""Lengths and heights that both processes must agree on, and their units."""

from .language import tr

# Programs use these for nodata without saying so.
USUAL_FILLS = (-9999, -99999, -32767, -32768)
# Metres. Nothing on Earth lies farther from the sea's level.
FARTHEST_HEIGHT = 12_000
# Metres of terrain that are read round an area, for the detector and for the review's close-ups.
SURROUNDINGS = 200

# The units that a user can choose, in metres.
HEIGHT_UNITS = {
    "metres": 1.0,
    "feet": 0.3048,
    "us-feet": 1200 / 3937,
    "decimetres": 0.1,
    "centimetres": 0.01,
    "millimetres": 0.001,
}


def unit_words() -> dict[str, str]:
    """By the name of a unit of height."""
    return {
        "metres": tr("metres"),
        "feet": tr("feet"),
        "us-feet": tr("US survey feet"),
        "decimetres": tr("decimetres"),
        "centimetres": tr("centimetres"),
        "millimetres": tr("millimetres"),
    }
