"""The one tiling routine: halo, threads or a cluster, progress, resuming, and empty tiles skipped."""

import zlib
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.checks import check_range
from fieldwalker.core.cluster import in_cluster
from fieldwalker.core.feedback import Countdown, log, progress
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.journal import Journal
from fieldwalker.core.geo.surfaces import Warped
from fieldwalker.core.parallel import in_threads

_Result = TypeVar("_Result")

_TILE_SIZE, _MOST_TILES = 1024, 5_000_000


@dataclass(frozen=True)
class Tile:
    """The heights of `window` and of `halo` more cells on every side, NaN beyond the DEM.

    A tile answers only for what is anchored in `window`, so that each object is found once.
    """

    dem: Dem
    window: Window
    halo: int
    heights: Array

    @classmethod
    def read(cls, dem: Dem, window: Window, halo: int) -> Self:
        """Read any window as a tile."""
        return cls(dem, window, halo, dem.read(window.grown(halo)))

    @property
    def padded(self) -> Window:
        """The cells that `heights` holds."""
        return self.window.grown(self.halo)

    @property
    def own(self) -> tuple[slice, slice]:
        """The index of `window` in `heights`."""
        return self.window.inside(self.padded)

    @property
    def valid_cells(self) -> int:
        """How many of its own cells have a height."""
        return int(np.count_nonzero(np.isfinite(self.heights[self.own])))

    def heights_of(self, window: Window) -> Array:
        """The heights of any window, without reading the DEM again if the tile holds them. Do not change them."""
        if self.padded.contains(window):
            return np.ascontiguousarray(self.heights[window.inside(self.padded)])
        return self.dem.read(window)

    def owns(self, rows: Array, cols: Array) -> Array:
        """Which cells of `heights` are the tile's own."""
        return self.window.holds(rows + self.padded.top, cols + self.padded.left)

    def to_map(self, rows: Array, cols: Array) -> Array:
        """The x and y, on the working grid, of positions in `heights`."""
        return self.dem.grid.to_map(rows + self.padded.top, cols + self.padded.left)


def usual_tile_size(dem: Dem, halo: int) -> int:
    """A small DEM gets smaller tiles, to keep all threads busy."""
    is_small = dem.grid.rows * dem.grid.cols < 3 * _TILE_SIZE**2 and halo < _TILE_SIZE // 8
    return _TILE_SIZE // 2 if is_small else _TILE_SIZE


def map_tiles(
    dem: Dem,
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
    """Yield `function` of every tile that has heights, in order. Refuse a DEM that has none.

    Tiles start on a `lattice` of so many cells that is fixed to the map. Those that are not `wanted` are not read.
    With the address of a `scheduler`, a Dask cluster does the work. A tile in the `journal` is not done again if its
    heights and `other_inputs` are as they were. The others are added to it, so results must then be plain values.
    """
    size = usual_tile_size(dem, halo) if size is None else size
    check_range("TILE_SIZE", size, 16, 8192)
    above, before = (index % lattice for index in dem.grid.anchor) if lattice > 1 else (0, 0)
    whole = Window(-above, -before, dem.grid.rows + above, dem.grid.cols + before)
    windows = _windows_with_data(dem, whole, size)

    is_journalled = journal is not None

    def work(job: tuple[Window, int | None]) -> tuple[int | None, list[_Result] | None]:
        """The tile's checksum, and its result unless the checksum is the known one. An unwanted tile has neither."""
        window, known = job
        if wanted and not wanted(window):
            return None, None
        tile = Tile.read(dem, window, halo)
        checksum = _checksum([tile.heights, *other_inputs(tile)]) if is_journalled else 0
        return checksum, None if checksum == known else [function(tile)] if tile.valid_cells else []

    jobs = [(window, journal.checksum(window) if journal else None) for window in windows]
    left = sum(known is None for _, known in jobs)
    if left < len(windows):
        log.info(tr("Going on from an earlier run, with {:,} of {:,} tiles left.").format(left, len(windows)))
    has_heights, countdown = False, Countdown(left)
    with closing(in_cluster(scheduler, work, jobs) if scheduler else in_threads(work, jobs)) as outcomes:
        for done, ((window, known), (checksum, results)) in enumerate(zip(jobs, outcomes, strict=True), start=1):
            if journal and checksum is not None:
                if checksum == known:
                    results = journal.result(window)
                else:
                    journal.note(window, checksum, results)
            if known is None:
                countdown.tick()
            has_heights |= results is None or bool(results)
            yield from results or ()
            progress(done / len(windows))
    if not has_heights:
        raise FieldwalkerError(
            tr("Every cell of {} is nodata. Check the band and the layer's nodata setting.").format(dem.name)
        )


def _checksum(arrays: Iterable[Array]) -> int:
    checksum = 0
    for values in arrays:
        checksum = zlib.crc32(np.ascontiguousarray(values).data, checksum)
    return checksum


def _windows_with_data(dem: Dem, whole: Window, size: int) -> list[Window]:
    """Row by row. Blocks of tiles are tried first, so that a mosaic's empty reaches cost next to nothing."""
    if whole.rows * whole.cols > _MOST_TILES * size**2:
        raise FieldwalkerError(
            tr("{} spans more than {:,} tiles. Set EXTENT to a part of it, or raise TILE_SIZE.").format(
                dem.name, _MOST_TILES
            )
        )
    blocks = whole.split(32 * size)
    blocks = list(filter(dem.surface.may_have_data, blocks)) if len(blocks) > 1 else blocks
    return sorted(window for block in blocks for window in block.split(size) if dem.surface.may_have_data(window))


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
    way_back = None if dem.grid is dem.band.grid else Warped(dem.surface, dem.band.grid)

    def work(tile: Tile) -> tuple[Window, Array]:
        if way_back is None:
            values = function(tile.window, tile.heights_of)
        else:
            needed = way_back.needed(tile.window)
            values = way_back.blend(
                tile.window, function(needed, Tile.read(dem, needed, halo).heights_of), needed, discrete
            )
            values[..., np.isnan(tile.heights)] = np.nan
        return tile.window, encode(values) if encode else values

    if way_back is None:
        return map_tiles(dem, work, halo, size)
    # One input cell may cover several working cells, hence the smaller tiles.
    return map_tiles(dem.stored, work, 0, size or _TILE_SIZE // 2)
