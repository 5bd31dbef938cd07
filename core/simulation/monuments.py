"""Earthworks, most of them weathered. Each is added to the ground, so it follows the slope."""

import numpy as np
import shapely
import shapely.affinity

from fieldwalker.core.arrays import Array
from fieldwalker.core.simulation.plot import Form, Plot, Shape, dome, plateau

_VERTICES, _VERTEX_NOISE = 32, 0.25


def burial_mound(plot: Plot) -> Form:
    """A round barrow. Many have a robbers' pit, and some a trench, a flat top or a ring ditch."""
    distance, outline = plot.oval(plot.between(1, 1.2), plot.between(0.02, 0.06))
    body = dome(distance, plot.between(1.1, 2.2))
    if plot.sometimes(0.25):
        body = np.tanh(plot.between(1, 2) * body)
    relief = plot.height * body / max(body.max(), 0.5)
    if plot.sometimes(0.55):
        stretch = plot.between(2, 4) if plot.sometimes(0.2) else plot.between(1, 1.4)
        pit = plot.oval(stretch, 0.15, plot.between(0.18, 0.48), plot.aside(plot.between(0, 0.15)))
        relief *= 1 - plot.between(0.15, 0.9) * dome(pit.distance, 1.5)
    if plot.sometimes(0.15):
        along, across = plot.axes()
        relief *= 1 - plot.between(0.2, 0.6) * dome(across / plot.between(1.2, 2.8), 1.5) * plateau(along, 3)
    if plot.sometimes(0.2):
        relief -= plot.between(0.08, 0.25) * plot.height * dome((distance - 1.12) / 0.25, 2) * worn(plot, 0.3)
    return Form(relief * worn(plot, plot.between(0, 0.08)), outline)


def damaged_mound(plot: Plot) -> Form:
    """A barrow or cairn after centuries of digging, ploughing and traffic: lopsided, lumpy, pitted or clipped."""
    distance, outline = plot.oval(1 + 0.7 * plot.between(0, 1) ** 1.5, plot.between(0.05, 0.15))
    cone = np.maximum(1 - np.hypot(distance, 0.15), 0) ** plot.between(0.9, 1.4)
    body = cone if plot.sometimes(0.3) else np.tanh(plot.between(0.5, 2) * dome(distance, plot.between(1, 2)))
    body = body / max(body.max(), 0.3) * (1 + plot.between(0, 0.5) * plot.axes()[0] / plot.radius).clip(0)
    for _ in range(plot.rng.choice(4, p=[0.4, 0.35, 0.17, 0.08])):
        hole = plot.oval(plot.between(1, 2), 0.15, plot.between(0.15, 0.45), plot.aside(plot.between(0, 0.4)))
        body *= 1 - plot.between(0.2, 1.05) * dome(hole.distance, 1.3)
    if plot.sometimes(0.3):
        across, track = plot.axes()[0], plot.between(1.5, 3.5)
        beyond = (np.abs(across) if plot.sometimes(0.3) else across) - plot.between(0.55, 0.9) * plot.radius
        body *= plateau(beyond, track)
        body -= plot.between(0, 0.5) * dome((beyond - track) / (1.3 * track), 1.5) * plot.sometimes(0.6)
    if plot.sometimes(0.2):
        along, across = plot.axes()
        bank = dome(across / plot.between(1.5, 0.5 * plot.radius + 1.5), 1.5) * plateau(-along, plot.radius)
        body = np.maximum(body, plot.between(0.15, 0.45) * bank)
    if plot.sometimes(0.25):
        # Builders chose knolls and spurs, which make a mound look larger from afar.
        rise = plot.between(0.2, 0.7)
        knoll = plot.oval(plot.between(1.2, 2.5), 0.15, size=1.6, at=plot.aside(0.4))
        body += rise * dome(knoll.distance, 2)
    stones = plot.between(0, 0.27) ** 2 * plot.lumps(plot.between(6, 14)) * dome(distance / 1.1, 0.5)
    return Form(plot.height * (body * worn(plot, plot.between(0, 0.12)) + stones), outline)


def pit(plot: Plot) -> Form:
    """A hunting or storage pit: a funnel or a bowl within a rim of its own spoil. Its depth is from that rim."""
    distance, outline = plot.oval(plot.between(1, 1.2), 0.05)
    mouth, spoil = plot.between(0.42, 0.72), plot.between(0.1, 0.8)
    hole = dome(plot.oval(plot.between(1, 1.4), 0.07, mouth).distance, plot.between(0.9, 2.2))
    rim = dome((distance - mouth) / (1.1 - mouth), 2) * worn(plot, plot.between(0.2, 0.5))
    return Form(plot.height * (spoil * rim * (1 - hole) - hole) / (1 + 0.8 * spoil), outline)


def charcoal_hearth(plot: Plot) -> Form:
    """A round floor, levelled into the slope. On flat ground it is a little raised within a shallow gutter."""
    distance, outline = plot.oval(plot.between(1, 1.25), 0.03)
    floor = plateau(distance - 0.92, plot.between(0.25, 0.45))
    gutter = dome((distance - 1.1) / 0.22, 2) * worn(plot, 0.4) * plot.between(0, 0.9)
    lip = dome((distance - 0.75) / 0.25, 2) * worn(plot, 0.4) * plot.between(0, 0.5)
    return Form(floor * (plot.height - plot.between(0.85, 1) * plot.ground) + plot.height * (lip - gutter), outline)


def ring_bank(plot: Plot) -> Form:
    """A circular bank around level ground, sometimes with an entrance or a ditch."""
    shape = plot.oval(plot.between(1, 1.15), 0.025)
    width = min(plot.between(2.5, 4) + 0.12 * plot.radius, 0.65 * plot.radius)
    relief = _ring(plot, shape, 0, width) * _entrance(plot)
    if plot.sometimes(0.3):
        relief -= plot.between(0.3, 0.8) * _ring(plot, shape, -0.8 * width, width)
    return Form(plot.height * relief, shape.outline)


def ring_ditch(plot: Plot) -> Form:
    """The ditch of a ploughed-out barrow or of an enclosure."""
    bank = ring_bank(plot)
    return Form(-bank.relief, bank.outline)


def plain_ring(plot: Plot) -> Form:
    """Peck et al.'s Method 2: a low berm around a sunken floor."""
    shape = plot.oval(plot.between(1, 1.1), 0.025)
    return Form(_berm_and_floor(plot, shape, plot.between(2, 4), plot.between(0.5, 1.7)), shape.outline)


def ring_with_pit(plot: Plot) -> Form:
    """Peck et al.'s Method 1: a berm around a sunken floor, with a collection pit on its downhill side."""
    shape = plot.oval(plot.between(1, 1.1), 0.025)
    relief = _berm_and_floor(plot, shape, plot.between(2.5, 4), plot.between(0.3, 1))
    downhill = np.arctan2(-np.sum(plot.ground * plot.y), -np.sum(plot.ground * plot.x)) + plot.between(-0.5, 0.5)
    hole = plot.oval(plot.between(1, 1.3), 0.06, 0.33, plot.aside(1.27, downhill))
    relief -= plot.between(0.6, 1.1) * plateau(hole.distance - 0.75, 0.8)
    return Form(relief, np.concatenate([shape.outline, hole.outline]))


def south_eastern_kiln(plot: Plot) -> Form:
    """A tar kiln of the south-eastern United States: a raised, dished centre within a ditch."""
    shape = plot.oval(plot.between(1, 1.1), 0.025)
    ditch = plot.between(2, 4)
    relief = -_berm_and_floor(plot, shape, ditch, plot.height, berm=plot.between(0.2, 0.6))
    dish = plot.between(0, 0.3) * plot.height * dome(shape.distance / plot.between(0.3, 0.55), 1.5)
    return Form(relief - dish, shape.outline)


def stepped_ring_with_pit(plot: Plot) -> Form:
    """Peck et al.'s Method 1 with its hard steps and its square pit to the west, but with a sunken floor."""
    outer = _noisy_circle(plot)
    floor = np.hypot(plot.x, plot.y) < plot.radius - plot.between(2.5, 4)
    relief = np.where(floor, -0.75, _inside(plot, outer)) * plot.height

    azimuth, side = int(plot.rng.integers(225, 315)), plot.radius / 2
    east, south = plot.aside(1 + plot.between(2, 3) / plot.radius, np.radians(90 - azimuth))
    pit = shapely.affinity.rotate(shapely.box(east - side, south, east, south + side), 270 - azimuth).buffer(0.5)
    if (cells := _inside(plot, pit)).any():
        relief[cells] = (plot.ground + relief)[cells].max() - 1 - plot.ground[cells]
    return Form(relief, shapely.get_coordinates(shapely.union(outer.buffer(1), pit.buffer(2.2))))


def stepped_plain_ring(plot: Plot) -> Form:
    """Peck et al.'s Method 2 with its hard steps."""
    outer, inner = _noisy_circle(plot), _noisy_circle(plot, min(plot.between(2, 4), plot.radius / 2))
    relief = plot.height * _inside(plot, outer) - plot.between(1.1, 1.9) * _inside(plot, inner)
    return Form(relief, shapely.get_coordinates(outer))


def _noisy_circle(plot: Plot, inset: float = 0.0) -> shapely.Polygon:
    angles = np.arange(_VERTICES) * 2 * np.pi / _VERTICES
    circle = (plot.radius - inset) * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    parts = shapely.get_parts(shapely.Polygon(circle + plot.rng.normal(0, _VERTEX_NOISE, circle.shape)).buffer(0))
    return parts[shapely.area(parts).argmax()]


def _inside(plot: Plot, polygon: shapely.Polygon) -> Array:
    return np.asarray(shapely.contains_xy(polygon, plot.x, plot.y))


def _berm_and_floor(plot: Plot, shape: Shape, width: float, depth: float, berm: float | None = None) -> Array:
    width, slump = min(width, plot.radius / 2), plot.between(1.5, 3.5)
    beyond = (shape.distance - 1) * plot.radius
    floor = plateau(beyond + width + slump / 4, slump)
    crest = (plateau(beyond + slump / 4, slump) - floor) * worn(plot, 0.15)
    return np.asarray((plot.height if berm is None else berm) * crest - depth * floor)


def _ring(plot: Plot, shape: Shape, inset: float, width: float) -> Array:
    crest = (shape.distance - 1) * plot.radius + inset + width / 2
    return np.asarray(dome(crest / (0.7 * width), 2) * worn(plot, plot.between(0.05, 0.3)))


def _entrance(plot: Plot) -> Array:
    """A factor that sometimes cuts a gap into a ring."""
    along, across = plot.axes()
    return np.asarray(1 - plot.sometimes(0.35) * dome(across / plot.between(1.5, 3.5), 1) * (along > 0))


def worn(plot: Plot, amount: float) -> Array:
    """A factor of about 1 that makes a shape uneven."""
    return np.asarray(np.maximum(1 + amount * plot.lumps(3), 0))
