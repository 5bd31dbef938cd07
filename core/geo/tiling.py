"""The one tiling routine: halo, threads or a cluster, progress, resuming, and empty tiles skipped."""

import zlib
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeVar, cast

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.cluster import in_cluster
from fieldwalker.core.feedback import Countdown, log, progress
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Grid, Window
from fieldwalker.core.geo.journal import Journal
from fieldwalker.core.geo.surfaces import Raster, Warped
from fieldwalker.core.parallel import in_threads

_Result = TypeVar("_Result")

_TILE_SIZE = 1024
_MOST_TILES = 5_000_000


@dataclass(frozen=True)
class Tile:
    """The values of `window` and of `halo` more cells on every side, NaN beyond the raster.

    A tile answers only for what is anchored in `window`, so that each object is found once.
    """

    raster: Raster
    window: Window
    halo: int
    values: Array

    @classmethod
    def read(cls, raster: Raster, window: Window, halo: int) -> Self:
        """Read any window as a tile."""
        return cls(raster, window, halo, raster.read(window.grown(halo)))

    @property
    def grid(self) -> Grid:
        """The grid of the whole raster."""
        return self.raster.grid

    @property
    def cell(self) -> float:
        """The width of a cell in metres, on a DEM's working grid."""
        return self.grid.cell

    @property
    def padded(self) -> Window:
        """The cells that `values` holds."""
        return self.window.grown(self.halo)

    @property
    def own(self) -> tuple[slice, slice]:
        """The index of `window` in `values`."""
        return self.window.inside(self.padded)

    @property
    def valid_cells(self) -> int:
        """How many of its own cells have a value."""
        return int(np.count_nonzero(np.isfinite(self.values[self.own])))

    def values_of(self, window: Window) -> Array:
        """The values of any window, without reading the raster again if the tile holds them. Do not change them."""
        if self.padded.contains(window):
            return np.ascontiguousarray(self.values[window.inside(self.padded)])
        return self.raster.read(window)

    def owns(self, rows: Array, cols: Array) -> Array:
        """Which cells of `values` are the tile's own."""
        return self.window.holds(rows + self.padded.top, cols + self.padded.left)

    def cells_to_map(self, rows: Array, cols: Array) -> Array:
        """The x and y, on the working grid, of positions in `values`."""
        return self.grid.cells_to_map(rows + self.padded.top, cols + self.padded.left)


@dataclass(frozen=True)
class _Outcome:
    """What became of a tile. One that the journal has with the same checksum is known."""

    state: Literal["unwanted", "empty", "known", "done"]
    checksum: int = 0
    result: Any = None


def usual_tile_size(raster: Raster, halo: int) -> int:
    """A small raster gets smaller tiles, to keep all threads busy."""
    is_small = raster.grid.rows * raster.grid.cols < 3 * _TILE_SIZE**2 and halo < _TILE_SIZE // 8
    return _TILE_SIZE // 2 if is_small else _TILE_SIZE


def map_tiles(
    raster: Raster,
    function: Callable[[Tile], _Result],
    halo: int,
    size: int | None = None,
    *,
    lattice: int = 1,
    wanted: Callable[[Window], bool] | None = None,
    scheduler: str | None = None,
    journal: Journal | None = None,
    other_inputs: Callable[[Tile], Iterable[Array]] = lambda tile: (),
) -> Iterator[_Result]:
    """Yield `function` of every tile that has values, in order. Refuse a raster that has none.

    Tiles start on a `lattice` of so many cells that is fixed to the map. Those that are not `wanted` are not read.
    With the address of a `scheduler`, a Dask cluster does the work. A tile in the `journal` is not done again if its
    values and `other_inputs` are as they were. The others are added to it, so results must then be bytes.
    """
    size = usual_tile_size(raster, halo) if size is None else size
    above, before = (index % lattice for index in raster.grid.anchor) if lattice > 1 else (0, 0)
    whole = Window(-above, -before, raster.grid.rows + above, raster.grid.cols + before)
    windows = windows_with_data(raster, whole, size)

    is_journalled = journal is not None

    def work(job: tuple[Window, int | None]) -> _Outcome:
        window, known = job
        if wanted and not wanted(window):
            return _Outcome("unwanted")
        tile = Tile.read(raster, window, halo)
        if not tile.valid_cells:
            return _Outcome("empty")
        checksum = _checksum([tile.values, *other_inputs(tile)]) if is_journalled else 0
        return _Outcome("known") if checksum == known else _Outcome("done", checksum, function(tile))

    jobs = [(window, journal.checksum(window) if journal else None) for window in windows]
    left = sum(known is None for _, known in jobs)
    if left < len(windows):
        log.info(tr("Continuing an earlier run, with {:,} of {:,} tiles left.").format(left, len(windows)))
    has_values, countdown = False, Countdown(left)
    with closing(in_cluster(scheduler, work, jobs) if scheduler else in_threads(work, jobs)) as outcomes:
        for done, ((window, known), outcome) in enumerate(zip(jobs, outcomes, strict=True), start=1):
            has_values |= outcome.state != "empty"
            if known is None:
                countdown.tick()
            if journal and outcome.state == "known":
                yield cast(_Result, journal.result(window))
            elif outcome.state == "done":
                if journal:
                    journal.note(window, outcome.checksum, outcome.result)
                yield outcome.result
            progress(done / len(windows))
    if not has_values:
        raise FieldwalkerError(
            tr("Every cell of {} is nodata. Check the band and the layer's nodata setting.").format(raster.name)
        )


def _checksum(arrays: Iterable[Array]) -> int:
    checksum = 0
    for values in arrays:
        checksum = zlib.crc32(np.ascontiguousarray(values).data, checksum)
    return checksum


def windows_with_data(raster: Raster, whole: Window, size: int) -> list[Window]:
    """Row by row. Blocks of tiles are tried first, so that a mosaic's empty reaches cost next to nothing."""
    if whole.rows * whole.cols > _MOST_TILES * size**2:
        raise FieldwalkerError(
            tr("{} covers more than {:,} tiles. Set EXTENT to a part of it, or use larger tiles.").format(
                raster.name, _MOST_TILES
            )
        )
    blocks = whole.split(32 * size)
    blocks = list(filter(raster.may_have_data, blocks)) if len(blocks) > 1 else blocks
    return sorted(window for block in blocks for window in block.split(size) if raster.may_have_data(window))


def map_to_input_grid(
    dem: Dem,
    function: Callable[[Window, Callable[[Window], Array]], Array],
    halo: int,
    encode: Callable[[Array], Array] | None = None,
    size: int | None = None,
    discrete: Container[int] = (),
) -> Iterator[tuple[Window, Array]]:
    """Yield blocks of a raster result on the input's own grid, whatever the working grid.

    `function` takes a window of the working grid and a way to read heights, and gives that window's values or bands.
    The bands `discrete`, from 0, hold classes or directions and are never interpolated.
    """
    blocks = map_several_to_input_grid(
        dem, lambda window, read: [function(window, read)], halo, [encode or (lambda values: values)], size, discrete
    )
    return ((window, values) for window, (values,) in blocks)


def map_several_to_input_grid(
    dem: Dem,
    function: Callable[[Window, Callable[[Window], Array]], list[Array]],
    halo: int,
    encoders: Sequence[Callable[[Array], Array]],
    size: int | None = None,
    discrete: Container[int] = (),
) -> Iterator[tuple[Window, list[Array]]]:
    """`map_to_input_grid` for a function that gives several results, each with its way to be encoded."""
    way_back = None if dem.grid is dem.band.grid else Warped(dem.surface, dem.band.grid)

    def work(tile: Tile) -> tuple[Window, list[Array]]:
        if way_back is None:
            results = function(tile.window, tile.values_of)
        else:
            needed = way_back.needed(tile.window)
            results = function(needed, Tile.read(dem, needed, halo).values_of)
            results = [way_back.interpolate(tile.window, values, needed, discrete) for values in results]
            for values in results:
                values[..., np.isnan(tile.values)] = np.nan
        return tile.window, [encode(values) for encode, values in zip(encoders, results, strict=True)]

    if way_back is None:
        return map_tiles(dem, work, halo, size)
    # One input cell may cover several working cells, hence the smaller tiles.
    return map_tiles(dem.stored, work, 0, size or _TILE_SIZE // 2)
