"""The units of height that a user can choose, in metres."""

HEIGHT_UNITS = {
    "metres": 1.0,
    "feet": 0.3048,
    "us-feet": 1200 / 3937,
    "decimetres": 0.1,
    "centimetres": 0.01,
    "millimetres": 0.001,
}
