"""Shapes that the cascade learns to tell apart but does not report. Only the training scenes hold them."""

import numpy as np

from fieldwalker.core.arrays import Array
from fieldwalker.core.simulation.monuments import worn
from fieldwalker.core.simulation.plot import Form, Plot, dome, plateau


def long_mound(plot: Plot) -> Form:
    """A long barrow or a pillow mound, at times wider at one end or between side ditches."""
    along, across = plot.axes()
    half_width = plot.radius / plot.between(2.6, 5.5) * (1 + plot.between(0, 0.3) * along / plot.radius).clip(0.3)
    distance = np.hypot(np.maximum(abs(along) - plot.radius + half_width, 0), across) / half_width
    ditches = dome((distance - 1.3) / 0.4, 2) * plateau(abs(along) - 0.8 * plot.radius, 3) * plot.sometimes(0.4)
    return plot.round_form(plot.height * (dome(distance, plot.between(1, 2)) - 0.3 * ditches) * worn(plot, 0.08))


def rectangular_enclosure(plot: Plot) -> Form:
    """A bank or a ditch with four corners, such as the walls of a house or a moat."""
    width = plot.between(1.3, 2.2) + 0.08 * plot.radius
    wall = dome(_beyond_rectangle(plot) / width, 2) * worn(plot, plot.between(0.05, 0.4))
    return plot.round_form(plot.height * wall * (1 if plot.sometimes(0.6) else -1))


def square_mound(plot: Plot) -> Form:
    """A flat-topped platform with straight, sloping sides."""
    return plot.round_form(plot.height * plateau(_beyond_rectangle(plot), plot.between(0.15, 0.45) * plot.radius + 1))


def cellar(plot: Plot) -> Form:
    """A rectangular hole, at times within its own spoil."""
    beyond = _beyond_rectangle(plot)
    spoil = dome((beyond - 1.5) / 2, 2) * plot.between(0, 0.5) * plot.sometimes(0.5)
    return plot.round_form(plot.height * (spoil - plateau(beyond, plot.between(1, 2.5))))


def horseshoe(plot: Plot) -> Form:
    """A bank that is wide open on one side, such as a gun emplacement."""
    distance = plot.oval(plot.between(1, 1.5), 0.06).distance
    is_closed = plateau(plot.axes()[0] / plot.radius - plot.between(-0.2, 0.3), 0.4)
    return plot.round_form(plot.height * dome((distance - 0.7) / plot.between(0.2, 0.35), 2) * is_closed)


def zigzag_trench(plot: Plot) -> Form:
    """A stretch of a military trench with its parapets."""
    along, across = plot.axes()
    leg = plot.between(5, 12)
    offset = abs(across - abs(along % (2 * leg) - leg) * plot.between(0.3, 0.9))
    relief = plot.between(0, 0.5) * dome((offset - 2.5) / 1.8, 2) - dome(offset / plot.between(1.3, 2.2), 1.5)
    return plot.round_form(plot.height * relief)


def ramp(plot: Plot) -> Form:
    """An embankment that rises to the middle and stops there, as where a bridge was taken out of the DEM."""
    along, across = plot.axes()
    rise = plot.height * np.clip(1 + along / (plot.between(0.8, 1.6) * plot.radius), 0, 1)
    beyond = np.hypot(np.maximum(along, 0) * plot.between(1, 2), np.maximum(abs(across) - plot.between(1, 6), 0))
    bank = np.maximum(rise - beyond * plot.between(0.25, 0.6), 0)
    gap = plot.between(8, 14) + 2 * plot.height
    canal = plateau(abs(along - gap) - gap / 3, 3) * plot.between(0, 1.5) * plot.sometimes(0.6)
    return plot.round_form(bank - canal)


def swelling_in_a_bank(plot: Plot) -> Form:
    """A high place in a dyke, a verge or a ridge, where the rest of it runs on."""
    along, across = plot.axes()
    across = across + plot.between(-0.5, 0.5) * along**2 / plot.radius
    swelling = dome(along / plot.between(6, 16), 2)
    width = plot.between(2.5, 7) * (1 + plot.between(0, 0.5) * swelling)
    lower = plot.between(0.35, 0.8)
    body = dome(across / width, 1.5) * (lower + (1 - lower) * swelling)
    return plot.round_form(plot.height * body * worn(plot, 0.15))


def knoll(plot: Plot) -> Form:
    """A dune or a natural knoll: nearly round, but steeper on one side, and with spurs at its foot."""
    offset = plot.aside(plot.between(0.2, 0.45))
    foot = dome(plot.oval(plot.between(1.2, 2), 0.25).distance, plot.between(1.3, 2.2))
    top = dome(plot.oval(plot.between(1.1, 1.8), 0.18, plot.between(0.5, 0.8), offset).distance, 2)
    return plot.round_form(plot.height * (0.6 * foot + 0.5 * top) * worn(plot, 0.12))


def oval_hummock(plot: Plot) -> Form:
    """A small, soft dune that the wind has drawn out."""
    distance, outline = plot.oval(plot.between(1.45, 2.8), plot.between(0.08, 0.2))
    return Form(plot.height * dome(distance / 1.1, plot.between(1.5, 3)), outline)


def drifted_hummock(plot: Plot) -> Form:
    """A bell of sand that is only a little out of round. It gives itself away by running into its neighbours."""
    distance, outline = plot.oval(plot.between(1.15, 1.9), plot.between(0.08, 0.17))
    lopsided = (1 + plot.between(0, 0.5) * plot.axes()[0] / plot.radius).clip(0)
    return Form(plot.height * dome(distance / 1.25, plot.between(2, 4)) * lopsided, outline)


def _beyond_rectangle(plot: Plot) -> Array:
    """Metres outside a rectangle that nearly fills the plot's circle, and negative inside it."""
    along, across = plot.axes()
    length = 0.8 * plot.radius
    return np.asarray(np.maximum(abs(along) - length, abs(across) - length * plot.between(0.45, 1)))
