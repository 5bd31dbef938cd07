"""Which tiles belong in one mosaic."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from pyproj import CRS

from fieldwalker.common.contents import HEIGHTS
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.addresses import short_name
from fieldwalker.core.geo.crs import convert_points, is_on_earth, metres_per_unit
from fieldwalker.core.geo.grid import Grid, Window
from fieldwalker.core.geo.suitability import is_too_steep, odd_unit, refusal
from fieldwalker.core.mosaic.headers import TileHeader, traits_of

_Value = TypeVar("_Value", bound=Hashable)

# In metres, from most tiles.
_FARTHEST = 2e6
_MOST_COARSER = 5


class Mosaic(NamedTuple):
    """Tiles on one grid, with the CRS and encoding of the `usual` one."""

    grid: Grid
    usual: TileHeader
    tiles: list[TileHeader]


def _commonest(values: Iterable[_Value], otherwise: _Value) -> _Value:
    return next((value for value, _ in Counter(values).most_common(1)), otherwise)


def usable_tiles(tiles: list[TileHeader], refused: dict[str, str]) -> tuple[TileHeader, list[TileHeader]]:
    """A tile of the commonest kind, and those that can join it. A tile that states no CRS takes the others'."""

    def keep(fits: Iterable[bool], cause: str) -> list[TileHeader]:
        refused.update({tile.origin: cause for tile, does_fit in zip(tiles, fits, strict=True) if not does_fit})
        return [tile for tile in tiles if tile.origin not in refused]

    # A folder of nothing but results, such as simulated tiles, makes a mosaic of those.
    contents = [tile.content for tile in tiles]
    content = HEIGHTS if HEIGHTS in contents else _commonest(contents, HEIGHTS)
    cause = tr("It is a result of Fieldwalker, not a downloaded tile.")
    tiles = keep((each == content for each in contents), cause)

    is_bytes = _commonest((tile.encoding.is_bytes for tile in tiles), False)
    cause = tr("Its values have another unit or scale than those of most tiles.")
    tiles = keep((tile.encoding.is_bytes == is_bytes for tile in tiles), cause)

    system = _commonest((tile.system for tile in tiles if tile.system), "")
    crs = next((tile.grid.crs for tile in tiles if tile.system == system), None)
    tiles = [tile if tile.system else tile._replace(system=system, grid=replace(tile.grid, crs=crs)) for tile in tiles]
    cause = tr("Its CRS cannot be converted to that of most tiles.")
    tiles = keep((tile.system == system or (is_on_earth(tile.grid.crs) and is_on_earth(crs)) for tile in tiles), cause)

    places = np.array([_corner_of(tile, system, crs) for tile in tiles])
    own = places[[tile.system == system for tile in tiles]]
    middle = own[np.abs(own - np.median(own, axis=0)).sum(axis=1).argmin()]
    cause = tr("It lies over 2,000 km from most tiles. Check its coordinates.")
    tiles = keep(np.hypot(*(places - middle).T) * metres_per_unit(crs) < _FARTHEST, cause)

    usual = _of_commonest_cells([tile for tile in tiles if tile.system == system])
    cause = tr("Its cells are coarser than those of most tiles.")
    tiles = keep((not _is_coarser(tile, usual) for tile in tiles), cause)

    encoding = _commonest((tile.encoding._replace(unit=tile.unit) for tile in tiles), usual.encoding)
    if not any(tile.encoding.unit for tile in tiles):
        encoding = encoding._replace(unit=None)
    return usual._replace(grid=replace(usual.grid, crs=crs), encoding=encoding), tiles


def _corner_of(tile: TileHeader, system: str, crs: CRS | None) -> Array:
    corner: Array = tile.grid.corners[0]
    return corner if tile.system == system else convert_points(corner[None], tile.grid.crs, crs).ravel()


def _of_commonest_cells(tiles: list[TileHeader]) -> TileHeader:
    """In a tie the coarser cells win, so that all tiles are used, unless they are those of an index of the tiles."""
    counts = Counter(tile.steps for tile in tiles)
    most = max(counts.values())
    tied = [steps for steps, count in counts.items() if count == most]
    finest = min(width for width, _ in tied)
    steps = max((each for each in tied if each[0] <= _MOST_COARSER * finest), key=lambda each: (each[0], -each[1]))
    return next(tile for tile in tiles if tile.steps == steps)


def _is_coarser(tile: TileHeader, usual: TileHeader) -> bool:
    if tile.system != usual.system:
        return tile.cell > 1.1 * usual.cell
    return bool(np.any(np.abs(tile.steps) > 1.01 * np.abs(usual.steps)))


def orientation_of(tile: TileHeader) -> tuple[str, bool]:
    """Its CRS, and whether its rows run north. Tiles that share these can be in one VRT."""
    return tile.system, tile.steps[1] > 0


def grid_over(points: Array, lattice: Grid) -> Grid:
    """A grid over points, on the cells of another, so that tiles on those cells are copied exactly."""
    pixels = lattice.map_to_pixels(points).round(2)
    left, top = map(math.floor, pixels.min(axis=0))
    right, bottom = map(math.ceil, pixels.max(axis=0))
    return lattice.clipped(Window(top, left, bottom - top, right - left))


def refuse_mixed_units(tiles: list[TileHeader], folder: Path) -> None:
    """Refuse tiles that are in centimetres or millimetres without saying so, among others in metres."""
    plausible = [tile.sample for tile in tiles if tile.sample and not is_too_steep(tile.sample)]
    if not plausible:
        return
    # They are compared with a high tile, since a gorge may well lie far above the plain.
    usual = sorted(plausible, key=lambda traits: abs(traits.middle))[len(plausible) * 9 // 10]
    suspects = [tile for tile in tiles if tile.sample and odd_unit(tile.sample, usual, "")]
    for tile in suspects:
        if (traits := traits_of(tile)) and (cause := odd_unit(traits, usual, short_name(tile.origin, folder))):
            raise refusal(cause)
