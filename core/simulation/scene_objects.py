"""The monuments and look-alikes of the training scenes, and which of them get a label.

A new kind of monument is a row of _MONUMENTS, a new class a row of CLASS_RULES, and a new sort of cemetery a row of
_GROUPS. A new look-alike in `kinds.LOOK_ALIKES` needs nothing here.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter

from fieldwalker.core.arrays import Array, Heights
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.simulation.builder import Planted, SceneBuilder
from fieldwalker.core.simulation.kinds import KINDS, LOOK_ALIKES, Kind, Specimen
from fieldwalker.core.simulation.monuments import burial_mound
from fieldwalker.core.simulation.noise import smoothed


class ClassRules(NamedTuple):
    """Where the monuments of one class may stand, and what they need to get a label."""

    # Its greatest height over its radius, at radii of 8 m and of 13 m. Small mounds wear down sooner than large ones.
    steepest: tuple[float, float] = (0.2, 0.2)
    # The steepest ground under it, as a fraction.
    max_slope: float = 0.3
    # The scale of the bumps that could hide it, in radii. At 0, they are the finest.
    bump_scale: float = 0
    # Half a mound is no proof of one. Of its outline, shrunk to this size, this share must have data.
    core_size: float = 0.85
    core_share: float = 0.82


CLASS_RULES = {
    "mound": ClassRules(steepest=(0.19, 0.28), bump_scale=1 / 3),
    "pit": ClassRules(steepest=(0.45, 0.45), bump_scale=1 / 4, core_size=0.55, core_share=0.65),
    "ring": ClassRules(),
    "hearth": ClassRules(max_slope=0.55),
}


class Stock(NamedTuple):
    """How many of a kind to try in a scene. A monument must be `contrast` times as high as the ground's own bumps."""

    kind: Kind
    tries: float
    contrast: float = 0


_MONUMENTS = (
    Stock(KINDS["mound"]._replace(diameters=(9, 30), heights=(0.28, 2.8)), tries=14, contrast=4.3),
    Stock(KINDS["damaged_mound"]._replace(diameters=(9, 30), heights=(0.35, 2.4)), tries=24, contrast=4.8),
    Stock(KINDS["mound"]._replace(diameters=(26, 52), heights=(0.7, 6)), tries=1.5, contrast=7),
    Stock(KINDS["damaged_mound"]._replace(diameters=(26, 48), heights=(1.2, 6)), tries=1.5, contrast=9),
    Stock(KINDS["mound"]._replace(diameters=(5.5, 10), heights=(0.3, 0.8)), tries=2, contrast=8),
    Stock(KINDS["pit"]._replace(diameters=(7, 14), heights=(0.55, 1.9)), tries=22, contrast=3.8),
    Stock(KINDS["pit"]._replace(diameters=(14, 40), heights=(0.8, 5)), tries=1, contrast=9),
    Stock(KINDS["hearth"]._replace(diameters=(8, 17), heights=(0.13, 0.45)), tries=7, contrast=3),
    Stock(KINDS["ring_bank"], tries=2.5, contrast=4),
    Stock(KINDS["ring_ditch"], tries=2.5, contrast=4),
    Stock(KINDS["method2"]._replace(label="ring", heights=(0.3, 0.9)), tries=1, contrast=3),
)
# Others are tried twice. Nothing in a DEM tells a lone mima mound from a barrow.
_LOOK_ALIKE_TRIES = {"roundabout": 4, "thicket": 4, "mima_mound": 0}
_LOOK_ALIKES = (
    *(Stock(kind.widened(0.7, 1.3), tries=_LOOK_ALIKE_TRIES.get(name, 2)) for name, kind in LOOK_ALIKES.items()),
    # Fresh heaps are steeper than any old mound of their width, and fresh scrapes smaller than old pits.
    Stock(KINDS["damaged_mound"]._replace(label="", diameters=(6, 15), heights=(1, 2.8)), tries=2),
    Stock(KINDS["pit"]._replace(label="", diameters=(3.5, 6.5), heights=(0.2, 0.6)), tries=3),
)


def _cluster(rng: np.random.Generator) -> Array:
    """An oval cloud of places, which may be nearly a row."""
    return np.asarray(rng.normal(0, 1, (40, 2)) @ rng.normal(0, 28, (2, 2)))


class Group(NamedTuple):
    """Monuments of one class that lie together, in this share of scenes. `layout` gives metres from their middle."""

    label: str
    chance: float
    layout: Callable[[np.random.Generator], Array]


_GROUPS = (Group("mound", 0.2, _cluster), Group("pit", 0.1, _cluster))
_BUMP_SCALES = (1.5, 3.0, 6.0)


def add_objects(builder: SceneBuilder) -> None:
    """Plant a random choice of monuments and look-alikes, in a scene with cells of 1 m."""
    rng, roughness = builder.rng, _roughness(builder.heights)
    crowding = rng.uniform(0.3, 1.5)
    stocks = [stock for stock in _MONUMENTS for _ in range(rng.poisson(stock.tries * crowding))]
    stocks += [stock for stock in _LOOK_ALIKES for _ in range(rng.poisson(stock.tries * rng.exponential()))]
    stocks = [stocks[index] for index in rng.permutation(len(stocks))]
    spots = builder.random_spots(4000)

    chances = [group.chance for group in _GROUPS]
    if (choice := np.searchsorted(np.cumsum(chances), rng.random())) < len(_GROUPS):
        # The group's class comes first, and so takes the group's spots.
        group = _GROUPS[choice]
        stocks.sort(key=lambda stock: stock.kind.label != group.label)
        together = builder.random_spots(1, margin=60) + group.layout(rng)
        spots = np.concatenate([together % builder.side, spots])

    specimens = [Specimen.draw(stock.kind, rng) for stock in stocks]
    spots = builder.spaced(spots, [(0.62 if each.kind.label else 0.8) * each.footprint for each in specimens])
    for stock, specimen, (row, col) in zip(stocks, specimens, spots.tolist(), strict=False):
        cell = int(row), int(col)
        if not stock.kind.label:
            builder.plant(specimen, row, col)
        elif monument := _as_monument(builder, specimen, cell, stock.contrast * roughness[:, *cell]):
            builder.plant(monument, row, col)
        elif _passes_for_modern_or_natural(builder, specimen, cell):
            builder.plant(specimen._replace(kind=specimen.kind._replace(label="")), row, col)


def is_labelled(planted: Planted, heights: Heights) -> bool:
    """Whether an object is a monument, and enough of it lies on cells that have data."""
    if not planted.specimen.kind.label:
        return False
    rules, middle = CLASS_RULES[planted.specimen.kind.label], planted.outline.mean(axis=0)
    cols, rows = (middle + (planted.outline - middle) * rules.core_size).round().astype(int).T
    inside = Window(0, 0, *heights.shape).holds(rows, cols)
    return bool(np.isfinite(heights[rows[inside], cols[inside]]).sum() > rules.core_share * len(rows))


def _roughness(heights: Heights) -> Array:
    """At each of the _BUMP_SCALES, the typical height of the bumps within some 40 m of each cell."""
    smooth = [smoothed(heights, sigma) for sigma in (*_BUMP_SCALES, 2 * _BUMP_SCALES[-1])]
    bumps = [np.abs(fine - coarse) for fine, coarse in pairwise(smooth)]
    # A mean of roots, since one bank or ditch nearby hides no mound.
    return np.stack([2.6 * uniform_filter(np.sqrt(each), 81) ** 2 + 0.02 for each in bumps])


def _as_monument(builder: SceneBuilder, specimen: Specimen, cell: tuple[int, int], needed: Array) -> Specimen | None:
    """The specimen, raised if need be so that a person would notice it. None if it does not suit the place.

    `needed` is the height at which it stands out from the bumps of each scale.
    """
    rules, radius = CLASS_RULES[specimen.kind.label], specimen.radius
    if not builder.has_data[cell] or not builder.is_clear[cell] or builder.is_built_up[cell]:
        return None
    (row, col), reach = cell, int(radius) + 1
    around = builder.heights[max(row - reach, 0) : row + reach, max(col - reach, 0) : col + reach]
    if np.ptp(around) / (2.4 * reach) >= rules.max_slope:
        return None
    lowest = float(np.interp(rules.bump_scale * radius, _BUMP_SCALES, needed)) * (1.5 if builder.is_dune[cell] else 1)
    highest = min(float(np.interp(radius, (8, 13), rules.steepest)) * radius, 1.3 * specimen.kind.heights[1])
    height = specimen.height if specimen.height >= lowest else lowest * builder.rng.uniform(1, 1.3)
    return specimen._replace(height=height) if height <= highest else None


def _passes_for_modern_or_natural(builder: SceneBuilder, specimen: Specimen, cell: tuple[int, int]) -> bool:
    """Among houses a modest shape of any kind is a gardener's work, and among dunes a smooth mound is the wind's."""
    is_modest = specimen.radius < 11 and specimen.height < 1.3
    is_windblown = builder.is_dune[cell] and specimen.kind.build is burial_mound
    return is_modest and bool(builder.is_built_up[cell] or is_windblown)
