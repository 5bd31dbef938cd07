"""Which tiles belong in one mosaic."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import shapely

from fieldwalker.common.contents import HEIGHTS
from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.crs import metres_per_unit
from fieldwalker.core.geo.grid import Grid, Window
from fieldwalker.core.geo.suitability import is_too_steep, odd_unit, refusal
from fieldwalker.core.mosaic.headers import TileHeader, has_zero_collar, heights_in, short_name, traits_of
from fieldwalker.core.parallel import in_threads

_Value = TypeVar("_Value", bound=Hashable)

# Two surveys of one terrain agree to a metre nearly everywhere. A surface model or a relief picture does not.
_METRES_APART, _SHARE_APART = 1.0, 0.02


class Mosaic(NamedTuple):
    """Tiles on one grid, with the CRS and encoding of the `usual` one. `refused` says why other files were left out."""

    grid: Grid
    usual: TileHeader
    tiles: list[TileHeader]
    refused: dict[str, str]


def _commonest(values: Iterable[_Value], otherwise: _Value) -> _Value:
    return next((value for value, _ in Counter(values).most_common(1)), otherwise)


def commonest_kind(tiles: list[TileHeader], refused: dict[str, str]) -> tuple[TileHeader, list[TileHeader]]:
    """A tile of the commonest kind, and those that fit it. A tile that states no CRS or unit takes the others'."""

    def keep(fits: Iterable[bool], cause: str) -> list[TileHeader]:
        refused.update({tile.path: cause for tile, does_fit in zip(tiles, fits, strict=True) if not does_fit})
        return [tile for tile in tiles if tile.path not in refused]

    # A folder of nothing but results, such as simulated tiles, makes a mosaic of those.
    contents = [tile.content for tile in tiles]
    content = HEIGHTS if HEIGHTS in contents else _commonest(contents, HEIGHTS)
    cause = tr("It is a result of Fieldwalker, not a tile of the delivery.")
    tiles = keep((each == content for each in contents), cause)

    system = _commonest((tile.system for tile in tiles if tile.system), "")
    cause = tr("Its CRS is not that of most tiles. Reproject it.")
    tiles = keep((tile.system in ("", system) for tile in tiles), cause)

    packings = [tile.encoding._replace(unit=None) for tile in tiles]
    packing = _commonest(packings, packings[0])
    cause = tr("Its values are not stored in the unit or on the scale of most tiles.")
    tiles = keep((each == packing for each in packings), cause)
    crs = next((tile.grid.crs for tile in tiles if tile.system), None)
    units = [tile.encoding.unit or metres_per_unit(crs) for tile in tiles]
    unit = _commonest(units, 1.0)
    tiles = keep((math.isclose(each, unit, rel_tol=1e-5) for each in units), cause)

    places = np.array([tile.grid.corners[0] for tile in tiles]) * metres_per_unit(crs)
    middle = places[np.abs(places - np.median(places, axis=0)).sum(axis=1).argmin()]
    cause = tr("It lies over 2,000 km from most tiles. Check its coordinates.")
    tiles = keep(np.hypot(*(places - middle).T) < 2e6, cause)

    steps = _commonest((tile.steps for tile in tiles), tiles[0].steps)
    ratios = np.array([tile.steps for tile in tiles]) / steps
    cause = tr("Its cells are coarser than those of most tiles, or its rows run the other way.")
    tiles = keep(np.all((ratios > 0) & (ratios < 1.01), axis=1).tolist(), cause)

    usual = next(tile for tile in tiles if tile.steps == steps)
    stated = unit if any(tile.encoding.unit for tile in tiles) else None
    return usual._replace(grid=replace(usual.grid, crs=crs), encoding=packing._replace(unit=stated)), tiles


def common_grid(usual: TileHeader, tiles: list[TileHeader]) -> Grid:
    """A grid over all tiles, on the cells of the usual one, so that those like it are copied exactly."""
    pixels = usual.grid.map_to_pixels(np.concatenate([tile.grid.corners for tile in tiles])).round(2)
    left, top = map(math.floor, pixels.min(axis=0))
    right, bottom = map(math.ceil, pixels.max(axis=0))
    return usual.grid.clipped(Window(top, left, bottom - top, right - left))


def refuse_mixed_units(tiles: list[TileHeader], folder: Path) -> None:
    """Refuse tiles that are in centimetres or millimetres without saying so, among others in metres."""
    plausible = [tile.sample for tile in tiles if tile.sample and not is_too_steep(tile.sample)]
    if not plausible:
        return
    # They are compared with a high tile, since a gorge may well lie far above the plain.
    usual = sorted(plausible, key=lambda traits: abs(traits.middle))[len(plausible) * 9 // 10]
    suspects = [tile for tile in tiles if tile.sample and odd_unit(tile.sample, usual, "")]
    for tile in suspects:
        if (traits := traits_of(tile)) and (cause := odd_unit(traits, usual, short_name(tile.path, folder))):
            raise refusal(cause)


def with_zero_fill(tiles: list[TileHeader]) -> list[TileHeader]:
    """The tiles, with a mark on those whose collar of zeros would hide a neighbour."""
    outlines = shapely.polygons([tile.grid.corners for tile in tiles])
    inner = shapely.buffer(outlines, [-0.4 * abs(tile.steps[0]) for tile in tiles], quad_segs=1)
    first, second = shapely.STRtree(inner).query(inner, "intersects")
    overlapping = [tiles[index] for index in np.unique(first[first != second])]
    collared = {
        tile.path for tile, has in zip(overlapping, in_threads(has_zero_collar, overlapping), strict=True) if has
    }
    return [tile._replace(has_zero_fill=tile.path in collared) for tile in tiles]


def refuse_two_products(tiles: list[TileHeader], folder: Path) -> None:
    """Refuse tiles that disagree on the same ground, as do the terrain and surface models of one delivery."""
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
