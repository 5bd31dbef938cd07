"""Heights: their units, and the values that are none."""

# Programs use these for nodata without saying so.
USUAL_FILLS = (-9999, -99999, -32767, -32768)
# Metres. Nothing on Earth lies farther from the sea's level.
FARTHEST_HEIGHT = 12_000

# The units that a user can choose, in metres.
HEIGHT_UNITS = {
    "metres": 1.0,
    "feet": 0.3048,
    "us-feet": 1200 / 3937,
    "decimetres": 0.1,
    "centimetres": 0.01,
    "millimetres": 0.001,
}
