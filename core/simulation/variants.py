"""More forms of the monuments, which only the training scenes hold."""

import numpy as np

from fieldwalker.core.simulation.monuments import burial_mound, damaged_mound, worn
from fieldwalker.core.simulation.plot import Form, Plot, dome, plateau


def trenched_mound(plot: Plot) -> Form:
    """A barrow that excavators cut with a trench or a cross of trenches, or took a quarter out of."""
    relief, outline = (burial_mound if plot.sometimes(0.7) else damaged_mound)(plot)
    along, across = plot.axes()
    half_width, slump = plot.between(0.6, 0.9 + 0.1 * plot.radius), plot.between(1, 2.5)
    to_trench = abs(across - plot.between(-0.15, 0.15) * plot.radius) - half_width
    if plot.sometimes(0.6):
        to_trench = np.minimum(to_trench, abs(along) - half_width)
    elif plot.sometimes(0.3):
        to_trench = np.maximum(along, across)
    cut = plateau(to_trench, slump) * plot.between(0.3, 1.1) * worn(plot, 0.15)
    spoil = dome((to_trench - slump) / 1.5, 1.5) * plot.between(0, 0.2)
    return Form(relief * (1 - cut + spoil), outline)


def low_mound(plot: Plot) -> Form:
    """A small cairn, or a barrow that has spread: a plain swelling with a soft foot."""
    distance, outline = plot.oval(1 + 0.45 * plot.between(0, 1) ** 2, plot.between(0.02, 0.09))
    body = dome(distance / 1.1, plot.between(1.3, 3))
    if plot.sometimes(0.3):
        dip = plot.oval(1.3, 0.15, plot.between(0.2, 0.4), plot.aside(0.1))
        body *= 1 - plot.between(0.2, 0.6) * dome(dip.distance, 1.5)
    if plot.sometimes(0.25):
        body -= plot.between(0.1, 0.35) * dome((distance - 1.1) / 0.3, 2) * worn(plot, 0.7)
    return Form(plot.height * body / max(body.max(), 0.5) * worn(plot, plot.between(0, 0.12)), outline)


def slumped_mound(plot: Plot) -> Form:
    """A barrow or cairn that has settled into a bell or a blunt cone with a long skirt. Many have a dent on top."""
    distance, outline = plot.oval(1 + 0.35 * plot.between(0, 1) ** 1.5, plot.between(0.03, 0.09))
    cone = np.maximum(1 - np.hypot(distance / 1.2, plot.between(0.1, 0.3)), 0) ** plot.between(1.2, 2)
    body = cone if plot.sometimes(0.5) else dome(distance / 1.25, plot.between(2.5, 5))
    body = body / max(body.max(), 0.2) * (1 + plot.between(0, 0.3) * plot.axes()[0] / plot.radius).clip(0)
    if plot.sometimes(0.5):
        dent = plot.oval(plot.between(1, 1.7), 0.15, plot.between(0.15, 0.35), plot.aside(plot.between(0, 0.15)))
        body *= 1 - plot.between(0.15, 0.7) * dome(dent.distance, 1.5)
    stones = plot.between(0, 0.06) * plot.lumps(plot.between(6, 14)) * dome(distance / 1.3, 0.5)
    # The outline leaves out the thin end of the skirt, as a surveyor would.
    return Form(plot.height * (body * worn(plot, plot.between(0, 0.08)) + stones), 0.93 * outline)


def crater(plot: Plot) -> Form:
    """The crater of a bomb or a shell: a round funnel or bowl with little or no rim, and at times with water in it."""
    distance, outline = plot.oval(plot.between(1, 1.15), plot.between(0.01, 0.05))
    mouth = plot.between(0.65, 0.9)
    funnel = np.maximum(1 - np.hypot(distance / mouth, 0.15), 0) / 0.85
    hole = funnel if plot.sometimes(0.4) else dome(distance / mouth, plot.between(1, 2.2))
    if plot.sometimes(0.25):
        hole = np.minimum(hole * plot.between(1.2, 2), 1)
    rim = dome((distance - mouth) / 0.45, 2) * worn(plot, 0.4) * plot.between(0, 0.45) ** 2
    return Form(plot.height * (rim * (1 - hole) - hole), outline)


def small_pit(plot: Plot) -> Form:
    """A hunting pit that has nearly silted up, with what is left of its spoil on one side."""
    distance, outline = plot.oval(plot.between(1, 1.25), 0.06)
    mouth = plot.between(0.5, 0.72)
    hole = dome(plot.oval(plot.between(1, 1.35), 0.08, mouth).distance, plot.between(1, 2))
    sideways = (1 + plot.between(0.3, 1.5) * plot.axes()[0] / plot.radius).clip(0)
    rim = dome((distance - mouth - 0.05) / 0.42, 2) * sideways * plot.between(0.15, 0.7) * worn(plot, 0.25)
    return Form(0.8 * plot.height * (rim * (1 - hole) - hole), outline)


def raised_hearth(plot: Plot) -> Form:
    """A charcoal hearth on flat ground: a low disc, flat or dished, and at times within a gutter or a ring of pits."""
    distance, outline = plot.oval(1 + 0.35 * plot.between(0, 1) ** 2, plot.between(0.01, 0.06))
    edge = plot.between(0.68, 0.85)
    disc = plateau(distance - edge, plot.between(0.35, 0.9))
    relief = disc * (1 + plot.between(-0.15, 0.2) * dome(distance / edge, 1))
    if plot.sometimes(0.15):
        relief *= 1 - plot.between(0.2, 0.8) * plateau(distance - plot.between(0.3, 0.5), 0.4)
    if plot.sometimes(0.45):
        gutter = dome((distance - edge - 0.3) / plot.between(0.25, 0.5), 2) * worn(plot, plot.between(0.2, 0.8))
        share = plot.between(0.1, 0.8) ** 2 if plot.sometimes(0.8) else plot.between(0.5, 0.9)
        relief = (1 - share) * relief - share * gutter
    # The floor was raked, so it is smoother than the ground around.
    raked = disc * plot.between(0, 0.75) * plot.ground
    return Form(plot.height * relief * worn(plot, plot.between(0, 0.15)) - raked, outline)


def rimmed_hearth(plot: Plot) -> Form:
    """A charcoal hearth of which only the rim of raked-off earth stands, round a floor that may be a little sunken."""
    distance, outline = plot.oval(plot.between(1, 1.15), plot.between(0.01, 0.05))
    crest, half_width = plot.between(0.65, 0.8), plot.between(1.5, 2.6) / plot.radius
    rim = dome((distance - crest) / half_width, 2) * worn(plot, plot.between(0.15, 0.5))
    floor = plateau(distance - crest, half_width)
    relief = rim + plot.between(-0.9, 0.6) * floor * (1 - rim).clip(0)
    return Form(plot.height * relief - floor * plot.between(0.1, 0.7) * plot.ground, outline)


def slope_hearth(plot: Plot) -> Form:
    """A charcoal hearth on a hillside: an oval terrace along the contour, cut in above and built out below."""
    uphill = np.arctan2(np.sum(plot.ground * plot.y), np.sum(plot.ground * plot.x))
    up, along = plot.axes(uphill + plot.between(-0.2, 0.2))
    stretch = plot.between(1, 1.5) ** 0.5
    distance = np.hypot(up * stretch, along / stretch) / plot.radius * worn(plot, 0.03)
    floor = plateau(distance - 0.9, plot.between(0.35, 0.7))
    lip = dome((distance - 0.7) / 0.3, 2) * (up < 0) * plot.between(0, 0.8)
    level = plot.between(-0.5, 1) * plot.height
    return plot.round_form(floor * (level - plot.between(0.7, 1) * plot.ground) + plot.height * lip)
