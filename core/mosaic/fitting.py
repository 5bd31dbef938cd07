"""Which tiles belong in one mosaic."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np
import shapely

from fieldwalker.common.contents import HEIGHTS
from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.crs import metres_per_unit
from fieldwalker.core.geo.suitability import is_too_steep, odd_unit, refusal
from fieldwalker.core.mosaic.headers import TileHeader, has_zero_collar, heights_in, short_name, traits_of
from fieldwalker.core.parallel import in_threads

_Value = TypeVar("_Value", bound=Hashable)

# Two surveys of one terrain agree to a metre nearly everywhere. A surface model or a relief picture does not.
_METRES_APART, _SHARE_APART = 1.0, 0.02


def _commonest(values: Iterable[_Value], otherwise: _Value) -> _Value:
    return next((value for value, _ in Counter(values).most_common(1)), otherwise)


def alike(tiles: list[TileHeader], refused: dict[str, str]) -> tuple[TileHeader, list[TileHeader]]:
    """A tile of the commonest kind, and those that fit it. A tile that states no CRS or unit takes the others'."""

    def keep(fits: Iterable[bool], cause: str) -> list[TileHeader]:
        refused.update({tile.path: cause for tile, does_fit in zip(tiles, fits, strict=True) if not does_fit})
        return [tile for tile in tiles if tile.path not in refused]

    # A folder of nothing but results, such as simulated tiles, makes a mosaic of those.
    content = (
        HEIGHTS
        if any(tile.content == HEIGHTS for tile in tiles)
        else _commonest((tile.content for tile in tiles), HEIGHTS)
    )
    tiles = keep(
        (tile.content == content for tile in tiles), tr("It is a result of Fieldwalker, not a tile of the delivery.")
    )
    system = _commonest((tile.system for tile in tiles if tile.system), "")
    tiles = keep(
        (tile.system in ("", system) for tile in tiles), tr("Its CRS is not that of most tiles. Reproject it.")
    )
    packing = _commonest((tile.encoding._replace(unit=None) for tile in tiles), tiles[0].encoding)
    cause = tr("Its values are not stored in the unit or on the scale of most tiles.")
    tiles = keep((tile.encoding._replace(unit=None) == packing for tile in tiles), cause)
    crs = next((tile.grid.crs for tile in tiles if tile.system), None)
    unit = _commonest((tile.encoding.unit or metres_per_unit(crs) for tile in tiles), 1.0)
    tiles = keep(
        (math.isclose(tile.encoding.unit or metres_per_unit(crs), unit, rel_tol=1e-5) for tile in tiles), cause
    )
    places = np.array([tile.grid.corners[0] for tile in tiles]) * metres_per_unit(crs)
    middle = places[np.abs(places - np.median(places, axis=0)).sum(axis=1).argmin()]
    tiles = keep(
        np.hypot(*(places - middle).T) < 2e6, tr("It lies over 2,000 km from most tiles. Check its coordinates.")
    )
    steps = _commonest((tile.steps for tile in tiles), tiles[0].steps)
    tiles = keep(
        (all(0 < own / usual < 1.01 for own, usual in zip(tile.steps, steps, strict=True)) for tile in tiles),
        tr("Its cells are coarser than those of most tiles, or its rows run the other way."),
    )
    usual = next(tile for tile in tiles if tile.steps == steps)
    stated = unit if any(tile.encoding.unit for tile in tiles) else None
    return usual._replace(grid=replace(usual.grid, crs=crs), encoding=packing._replace(unit=stated)), tiles


def refuse_mixed_units(tiles: list[TileHeader], folder: Path) -> None:
    """Some tiles are in centimetres or millimetres without saying so, and others in metres."""
    sampled = [(tile, tile.corner) for tile in tiles if tile.corner]
    sound = sorted((corner for _, corner in sampled if not is_too_steep(corner)), key=lambda each: abs(each.middle))
    if not sound:
        return
    # Of the sound ones a high one, since a gorge may well lie far above the plain.
    usual = sound[len(sound) * 9 // 10]
    for tile in (tile for tile, corner in sampled if odd_unit(corner, usual, "")):
        if (traits := traits_of(tile)) and (cause := odd_unit(traits, usual, short_name(tile.path, folder))):
            raise refusal(cause)


def with_zero_fill(tiles: list[TileHeader]) -> list[TileHeader]:
    """Marks the tiles whose collar of zeros would hide a neighbour."""
    outlines = shapely.polygons([tile.grid.corners for tile in tiles])
    inner = shapely.buffer(outlines, [-0.4 * abs(tile.steps[0]) for tile in tiles], quad_segs=1)
    first, second = shapely.STRtree(inner).query(inner, "intersects")
    overlapping = [tiles[index] for index in np.unique(first[first != second])]
    collared = {
        tile.path for tile, has in zip(overlapping, in_threads(has_zero_collar, overlapping), strict=True) if has
    }
    return [tile._replace(has_zero_fill=tile.path in collared) for tile in tiles]


def refuse_two_products(tiles: list[TileHeader], folder: Path) -> None:
    """Agencies deliver terrain, surface and hillshade side by side, and one would silently hide the other."""
    outlines = shapely.polygons([tile.grid.corners for tile in tiles])
    pairs = shapely.STRtree(outlines).query(shapely.centroid(outlines), "within").T
    pairs = np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]]), axis=0)

    def differs(pair: Array) -> bool:
        box = shapely.intersection_all(outlines[pair]).bounds
        first, second = (heights_in(tiles[index], box) for index in pair)
        apart = np.abs(first - second) * (tiles[pair[0]].encoding.unit or 1)
        return bool(np.sum(apart > _METRES_APART) > _SHARE_APART * np.isfinite(apart).sum())

    with closing(in_threads(differs, pairs)) as verdicts:
        pair = next((pair for pair, does in zip(pairs, verdicts, strict=True) if does), None)
    if pair is not None:
        raise FieldwalkerError(
            tr(
                "{} and {} give different heights for the same ground. Set PATTERN, such as *dtm*, to pick the "
                "terrain models, or move the other files away."
            ).format(*(short_name(tiles[index].path, folder) for index in pair))
        )
