"""Planting the monuments and look-alikes of a training scene where they suit the ground."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter

from fieldwalker.core.arrays import Array, Heights
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.simulation.builder import Planted, SceneBuilder
from fieldwalker.core.simulation.kinds import Specimen
from fieldwalker.core.simulation.monuments import burial_mound
from fieldwalker.core.simulation.noise import smoothed
from fieldwalker.core.simulation.stock import CLASS_RULES, GROUPS, KNOLLS, MONUMENTS, OTHERS, Group, Stock
from fieldwalker.core.simulation.variants import low_mound

_BUMP_SCALES = (1.5, 3.0, 6.0)
# In radii of their footprints, how near monuments and other objects may come to their neighbours.
_MONUMENT_SPACING, _OTHER_SPACING = 0.62, 0.8
_GROUP_CLEARANCE = 28
_TERRACE_CONTRAST = 8
_KNOLLS_PER_KM2 = 150


class _Placed(NamedTuple):
    stock: Stock
    specimen: Specimen
    spot: list[float]


def add_objects(builder: SceneBuilder, crowding: float) -> None:
    """Plant so many times the usual number of monuments and look-alikes, in a scene with cells of 1 m.

    Their density is alike in all scenes. Otherwise a network learns that a crowd means monuments, and doubts lone ones.
    """
    rng, roughness = builder.rng, _roughness(builder.heights)
    km2 = (builder.side / 1000) ** 2
    stocks = []
    for stock in MONUMENTS:
        per_km2 = stock.per_km2 * (stock.in_woods if builder.is_wooded else 1)
        stocks += [stock] * rng.poisson(per_km2 * km2 * crowding)
    stocks += [stock for stock in OTHERS for _ in range(rng.poisson(stock.per_km2 * km2 * crowding))]
    stocks += [KNOLLS] * rng.poisson(_KNOLLS_PER_KM2 * km2 * builder.is_dune.mean())
    stocks = [stocks[index] for index in rng.permutation(len(stocks))]

    members = [member for group in GROUPS for member in _members(builder, group, km2)]
    taken = np.reshape([member.spot for member in members], (-1, 2))
    spots = builder.random_spots(20 * len(stocks))
    spots = spots[(np.linalg.norm(spots[:, None] - taken, axis=2) > _GROUP_CLEARANCE).all(axis=1)]
    for stock, specimen, (row, col) in members + _placed(builder, stocks, spots):
        cell = int(row), int(col)
        if not stock.kind.label:
            builder.plant(specimen, row, col)
        elif monument := _as_monument(builder, stock, specimen, cell, roughness[:, *cell]):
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


def _members(builder: SceneBuilder, group: Group, km2: float) -> list[_Placed]:
    """By chance, the objects of one such group. They lie in an oval, which may be nearly a row."""
    rng = builder.rng
    if not builder.sometimes(group.per_km2 * km2 * (group.in_woods if builder.is_wooded else 1)):
        return []
    count = round(np.exp(rng.uniform(*np.log(group.counts))))
    stocks = [group.stocks[index] for index in rng.integers(len(group.stocks), size=count)]
    spread = np.sqrt(sum(np.prod(stock.kind.diameters) for stock in stocks)) * rng.uniform(0.25, 0.8)
    stretch, turn = np.exp(rng.exponential(0.5)), np.exp(2j * np.pi * rng.random())
    offsets = spread * turn * (rng.normal(0, stretch, 20 * count) + 1j * rng.normal(0, 1 / stretch, 20 * count))
    spots = builder.random_spots(1) + np.column_stack([offsets.real, offsets.imag])
    return _placed(builder, stocks, spots[((spots >= 0) & (spots < builder.side)).all(axis=1)])


def _placed(builder: SceneBuilder, stocks: list[Stock], spots: Array) -> list[_Placed]:
    """One object from each stock at the next spot that has room for it, while spots last."""
    specimens = [Specimen.draw(stock.kind, builder.rng) for stock in stocks]
    radii = [(_MONUMENT_SPACING if each.kind.label else _OTHER_SPACING) * each.footprint for each in specimens]
    return list(map(_Placed, stocks, specimens, builder.spaced(spots, radii).tolist()))


def _roughness(heights: Heights) -> Array:
    """At each of the _BUMP_SCALES, the typical height of the bumps within some 40 m of each cell."""
    smooth = [smoothed(heights, sigma) for sigma in (*_BUMP_SCALES, 2 * _BUMP_SCALES[-1])]
    bumps = [np.abs(fine - coarse) for fine, coarse in pairwise(smooth)]
    # A mean of roots, since one bank or ditch nearby hides no mound.
    return np.stack([2.6 * uniform_filter(np.sqrt(each), 81) ** 2 + 0.02 for each in bumps])


def _as_monument(
    builder: SceneBuilder, stock: Stock, specimen: Specimen, cell: tuple[int, int], roughness: Array
) -> Specimen | None:
    """The specimen, raised if need be so that a person would notice it. None if it does not suit the place."""
    rules, radius = CLASS_RULES[specimen.kind.label], specimen.radius
    if not builder.has_data[cell] or not builder.is_clear[cell] or builder.is_built_up[cell]:
        return None
    (row, col), reach = cell, int(radius) + 1
    around = builder.heights[max(row - reach, 0) : row + reach, max(col - reach, 0) : col + reach]
    bumps = float(np.interp(rules.bump_scale * radius, _BUMP_SCALES, roughness))
    if np.ptp(around) / (2.4 * reach) >= stock.slopes[1]:
        return None
    if stock.slopes[0]:
        # A terrace shows by its cut, which is as deep as the slope makes it.
        slope = np.hypot(*(np.diff(around, axis=axis).mean() for axis in (0, 1)))
        if slope < max(stock.slopes[0], _TERRACE_CONTRAST * bumps / radius):
            return None
    lowest = stock.contrast * bumps * (1.5 if builder.is_dune[cell] else 1)
    highest = min(float(np.interp(radius, (8, 13), rules.steepest)) * radius, 1.3 * specimen.kind.heights[1])
    height = specimen.height if specimen.height >= lowest else lowest * builder.rng.uniform(1, 1.3)
    return specimen._replace(height=height) if height <= highest else None


def _passes_for_modern_or_natural(builder: SceneBuilder, specimen: Specimen, cell: tuple[int, int]) -> bool:
    """Among houses a modest shape of any kind is a gardener's work, and among dunes a smooth mound is the wind's."""
    is_modest = specimen.radius < 11 and specimen.height < 1.3
    is_windblown = builder.is_dune[cell] and specimen.kind.build in (burial_mound, low_mound)
    return is_modest and bool(builder.is_built_up[cell] or is_windblown)
