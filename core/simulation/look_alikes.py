"""Natural and modern things that a detector may take for earthworks."""

import numpy as np
from scipy.ndimage import uniform_filter

from fieldwalker.core.arrays import Array
from fieldwalker.core.simulation.plot import Form, Plot, dome, plateau


def mima_mound(plot: Plot) -> Form:
    """A low, smooth prairie mound."""
    distance, outline = plot.oval(plot.between(1, 1.4), 0.07)
    return Form(plot.height * dome(distance, plot.between(1.5, 2.5)), outline)


def rock_outcrop(plot: Plot) -> Form:
    """A lumpy, drawn-out knoll."""
    distance, outline = plot.oval(plot.between(1.7, 3), 0.22)
    return Form(plot.height * dome(distance, 1.2) * np.maximum(1 + plot.between(0.3, 0.55) * plot.lumps(5), 0), outline)


def thicket(plot: Plot) -> Form:
    """A clump of bushes or boulders. It may be round, but it is ragged where a barrow is smooth."""
    distance, outline = plot.oval(plot.between(1, 1.5), 0.1)
    crowns = plot.lumps(plot.radius * plot.between(0.6, 1.2))
    body = np.tanh(plot.between(2, 5) * np.maximum(1 - distance + 0.15 * crowns, 0))
    return Form(plot.height * body * np.maximum(1 + plot.between(0.15, 0.35) * crowns, 0), outline)


def spoil_heap(plot: Plot) -> Form:
    """A steep, flat-topped heap, often beside the hole that it came from."""
    distance, outline = plot.oval(plot.between(1.5, 2.6), 0.18)
    heap = np.clip(plot.between(2, 4) * (1 - distance), 0, 1) * (1 + 0.1 * plot.lumps(8))
    hole = dome(plot.oval(plot.between(1, 2), 0.2, 0.7, plot.aside(1.2)).distance, 1)
    return Form(plot.height * (heap - plot.sometimes(0.5) * plot.between(0.3, 1.2) * hole), outline)


def tipped_loads(plot: Plot) -> Form:
    """Cones of earth or gravel that lean on each other."""
    count = plot.rng.integers(3, 7)
    cones = [
        1 - plot.oval(1.2, 0.08, plot.between(0.4, 0.8), plot.aside(plot.between(0.5, 0.9))).distance
        for _ in range(count)
    ]
    return plot.round_form(2 * plot.height * np.max([cone * plot.between(0.5, 1) for cone in cones], axis=0).clip(0))


def hummock(plot: Plot) -> Form:
    """A smooth natural rise, less regular than a barrow."""
    distance, outline = plot.oval(plot.between(2.2, 3.5), 0.22)
    return Form(plot.height * dome(distance, 2), outline)


def hollow(plot: Plot) -> Form:
    """A natural or quarried dip without a rim."""
    distance, outline = plot.oval(plot.between(1.5, 3), 0.25)
    return Form(-plot.height * dome(distance, plot.between(0.8, 2)) * (1 + 0.2 * plot.lumps(5)), outline)


def small_hole(plot: Plot) -> Form:
    """A drain, a garden pool or a stump hole: sharp, and with no spoil around it."""
    distance, outline = plot.oval(plot.between(1, 2.2), 0.15)
    return Form(-plot.height * dome(distance, plot.between(0.5, 1.5)), outline)


def pond(plot: Plot) -> Form:
    """Dead level water within sharp banks, sometimes with an island."""
    distance, outline = plot.oval(plot.between(1, 2.2), plot.between(0.02, 0.2))
    bank = min(plot.between(1.5, 6) / plot.radius, 0.5)
    water = np.clip((1 - distance) / bank, 0, 1)
    if plot.radius > 12 and plot.sometimes(0.4):
        water *= 1 - dome(plot.oval(1.2, 0.1, plot.between(0.25, 0.5)).distance, 0.8)
    dam = plot.sometimes(0.3) * 0.4 * plot.height * dome((distance - 1.1) / 0.3, 2)
    return Form(dam - water * (plot.height + plot.ground), outline)


def tree_throw(plot: Plot) -> Form:
    """The pit of a fallen tree, beside the heap of its root plate."""
    along, across = plot.axes()
    hole, heap = (
        dome(np.hypot((along + side * 0.4 * plot.radius) * 1.6, across) / plot.radius, 1.5) for side in (1, -1)
    )
    return plot.round_form(plot.height * (heap * plot.between(0.6, 1.2) - hole * plot.between(0.4, 1)))


def roundabout(plot: Plot) -> Form:
    """An island within a level ring road, and the roads that lead to it."""
    distance = np.hypot(plot.x, plot.y) / plot.radius
    half_width = plot.between(2.5, 4)
    road = plateau((distance - 1) * plot.radius - 2 * half_width, 1.5)
    turn = plot.between(0, 2 * np.pi)
    for arm in range(plot.rng.integers(1, 5)):
        along, across = plot.axes(turn + arm * np.pi / 2 + plot.between(-0.3, 0.3))
        road = np.maximum(road, plateau(np.abs(across) - half_width, 1.5) * (along > 0))
    top = dome(distance, plot.between(0.6, 2)) * (1 + plot.between(0, 0.2) * plot.lumps(10))
    island = plateau(distance - 1, 1 / plot.radius) * plot.between(0, 0.15) + plot.height * top
    paving = _grain(plot) + plot.between(0.05, 0.25) + plot.sometimes(0.3) * 0.7 * plot.ground
    return plot.round_form(island - road * plateau((1 - distance) * plot.radius, 1) * paving)


def house_platform(plot: Plot) -> Form:
    """A level rectangle where a building was taken out of the DEM, raised or cut into the ground."""
    along, across = plot.axes()
    length, slope = plot.radius * plot.between(0.5, 0.9), plot.between(1, 0.8 * plot.radius + 1)
    beyond = np.hypot(np.maximum(abs(along) - length, 0), np.maximum(abs(across) - length * plot.between(0.5, 1), 0))
    floor = plateau(beyond - slope / 2, slope)
    return plot.round_form(floor * (plot.height * (1 if plot.sometimes(0.75) else -1) - plot.ground))


def bank_end(plot: Plot) -> Form:
    """The end, bend or junction of banks or of ditches."""
    relief = np.zeros_like(plot.x)
    width = plot.radius * plot.between(0.2, 0.6)
    for _ in range(plot.rng.integers(1, 4)):
        along, across = plot.axes()
        relief = np.maximum(relief, dome(np.hypot(np.minimum(along, 0), across) / width, 1.5))
    swell = 1 + plot.between(0, 0.25) * dome(np.hypot(plot.x, plot.y) / plot.radius, 2)
    return plot.round_form(plot.height * relief * swell * (1 if plot.sometimes(0.6) else -0.7))


def facets(plot: Plot) -> Form:
    """A pyramid of triangles around one stray point, where the laser saw little ground."""
    count = plot.rng.integers(3, 5)
    angles = plot.between(0, 2 * np.pi) + (np.arange(count) + plot.rng.uniform(-0.3, 0.3, count)) * 2 * np.pi / count
    faces = [1 - plot.axes(angle)[0] / (plot.radius * plot.between(0.4, 1)) for angle in angles]
    body = np.min(faces, axis=0).clip(0)
    sign = 1 if plot.sometimes(0.75) else -1
    return plot.round_form(body * plot.height * sign - np.minimum(4 * body, 1) * _grain(plot))


def golf_green(plot: Plot) -> Form:
    """A raised green or tee, ringed by soft mounds and sand traps."""
    distance = plot.oval(plot.between(1.1, 1.7), 0.12).distance
    relief = plateau(distance - 0.95, 0.6) * (plot.height * plot.between(0.2, 1) - 0.8 * plot.ground)
    for _ in range(plot.rng.integers(2, 8)):
        part = plot.oval(plot.between(1, 2), 0.12, plot.between(0.25, 0.6), plot.aside(plot.between(0.9, 1.35)))
        trap_or_mound = -dome(part.distance, 0.8) if plot.sometimes(0.35) else dome(part.distance, 2)
        relief += plot.height * plot.between(0.4, 1) * trap_or_mound
    return plot.round_form(relief)


def _grain(plot: Plot) -> Array:
    """The small bumps of the ground, which interpolation wipes out."""
    return np.asarray(plot.ground - uniform_filter(plot.ground, 5, mode="nearest"))
