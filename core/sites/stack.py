"""Factor rasters on one grid, and what one pass over them tells."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import NamedTuple, TypeVar

import numpy as np
from rasterio.enums import ColorInterp

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.feedback import stage
from fieldwalker.core.geo.band import Band, open_band
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.burning import open_mask
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Grid, Window
from fieldwalker.core.geo.sources import RasterInput, RasterSource, VectorInput, paths_of, raster_source
from fieldwalker.core.geo.surfaces import Surface, aligned
from fieldwalker.core.geo.tiling import Tile, map_tiles
from fieldwalker.core.sites.classing import MOST_CLASSES

_Result = TypeVar("_Result")

SAMPLE_SIZE = 100_000
_MOST_FACTORS = 60
# An unlabelled raster of so few whole numbers is taken for categories.
_MOST_GUESSED_CATEGORIES = 30


class Census(NamedTuple):
    """The cells valid in every factor: their number, a random sample in random order, and each factor's range.

    `distinct` holds a factor's values if they are few whole numbers. `asked` holds the values at the cells asked for.
    """

    cells: int
    sample: Array
    places: Array
    spans: list[tuple[float, float]]
    distinct: list[Array | None]
    asked: Array


@dataclass(frozen=True)
class Stack:
    """All factors on the first one's grid. Values are arrays with a row per factor."""

    bands: list[Band]
    labels: list[BandLabel]
    surfaces: list[Surface]
    mask: Callable[[Window], Array]
    files: list[AnyPath]

    @property
    def grid(self) -> Grid:
        """The first factor's."""
        return self.bands[0].grid

    def map(self, function: Callable[[Window, Array, Array], _Result]) -> Iterator[_Result]:
        """Yield `function` of each tile's window, its values, and which cells are valid in all factors and the mask."""

        def work(tile: Tile) -> _Result:
            values = np.stack([tile.heights, *(surface.read(tile.window) for surface in self.surfaces[1:])])
            return function(tile.window, values, np.isfinite(values).all(axis=0) & self.mask(tile.window))

        return map_tiles(Dem.as_stored(self.bands[0]), work, halo=0, size=512)

    def census(self, seed: int, rows: Array, cols: Array) -> Census:
        """Read everything once. The sample depends on the cells' places on the map, not on tiles or margins."""
        origin = np.floor(np.negative(self.grid.to_cells(np.zeros(2))) + 0.25).astype(np.int64)
        asked = np.full((len(self.bands), len(rows)), np.nan, dtype=np.float32)
        keys, places, sample = np.empty(0, dtype=np.uint64), np.empty((2, 0), dtype=np.int64), asked[:, :0]
        limit = np.iinfo(np.uint64).max

        def work(window: Window, values: Array, valid: Array) -> tuple[Array, Array, Array, Array, list[Array | None]]:
            inside = np.flatnonzero(window.holds(rows, cols))
            at = (rows[inside] - window.top, cols[inside] - window.left)
            asked[:, inside] = np.where(valid[at], values[:, at[0], at[1]], np.nan)
            hashes = _hashes(window.top + origin[0], window.left + origin[1], window.rows, window.cols, seed)
            drawn = np.nonzero(valid & (hashes <= limit))
            counted = values.reshape(len(values), -1).compress(valid.ravel(), axis=1)
            return (
                hashes[drawn],
                np.add(drawn, [[window.top], [window.left]]),
                values[:, drawn[0], drawn[1]],
                counted,
                list(map(_few_whole, counted)),
            )

        cells, low, high = 0, np.full(len(self.bands), np.inf), np.full(len(self.bands), -np.inf)
        distinct: list[Array | None] = [np.empty(0)] * len(self.bands)
        for new_keys, new_places, new_values, counted, seen in self.map(work):
            cells += counted.shape[1]
            low, high = (
                np.minimum(low, counted.min(axis=1, initial=np.inf)),
                np.maximum(high, counted.max(axis=1, initial=-np.inf)),
            )
            distinct = [
                None if a is None or b is None else _few_whole(np.concatenate([a, b]))
                for a, b in zip(distinct, seen, strict=True)
            ]
            keys, places, sample = (
                np.concatenate([keys, new_keys]),
                np.hstack([places, new_places]),
                np.hstack([sample, new_values]),
            )
            if len(keys) > 1.5 * SAMPLE_SIZE:
                kept = np.argpartition(keys, SAMPLE_SIZE)[:SAMPLE_SIZE]
                keys, places, sample, limit = keys[kept], places[:, kept], sample[:, kept], keys[kept].max()
        if not cells:
            raise FieldwalkerError(
                "No cell has a value in every factor and lies in the mask. Check that they overlap, and their CRS."
            )
        order = np.argsort(keys)[:SAMPLE_SIZE]
        spans = list(zip(low.tolist(), high.tolist(), strict=True))
        return Census(cells, np.ascontiguousarray(sample[:, order]), places[:, order], spans, distinct, asked)


def _few_whole(values: Array) -> Array | None:
    if np.any(values[:1000] % 1):
        return None
    distinct = np.unique(values)
    return distinct if len(distinct) <= MOST_CLASSES and not np.any(distinct % 1) else None


@kernel
def _hashes(top: int, left: int, rows: int, cols: int, seed: int) -> Array:
    """SplitMix64 of each cell's place."""
    hashes = np.empty((rows, cols), dtype=np.uint64)
    for row in range(rows):
        for col in range(cols):
            x = (
                np.uint64(((top + row) << 32) + left + col) + np.uint64(seed) * np.uint64(0xD1B54A32D192ED03)
            ) * np.uint64(0x9E3779B97F4A7C15)
            x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            hashes[row, col] = x ^ (x >> np.uint64(31))
    return hashes


@contextmanager
def open_stack(
    factors: Sequence[RasterInput], mask: RasterSource | VectorInput | None = None, guess_categories: bool = True
) -> Iterator[Stack]:
    """Open factors: every band of a bare path, or the one band of a RasterSource."""
    if not factors:
        raise FieldwalkerError("FACTORS is empty. Choose at least one raster.")
    with ExitStack() as stack:
        bands = []
        for factor in factors:
            bands.append(stack.enter_context(open_band(source := raster_source(factor))))
            others = range(
                2, 2 if isinstance(factor, RasterSource) else min(bands[-1].dataset.count, _MOST_FACTORS + 1) + 1
            )
            bands += [stack.enter_context(open_band(replace(source, band=band))) for band in others]
        if len(bands) > _MOST_FACTORS:
            raise FieldwalkerError(f"The rasters have more than {_MOST_FACTORS} bands in all. Choose fewer factors.")
        labels, grid = [_label(band, guess_categories) for band in bands], bands[0].grid
        surfaces = [
            aligned(band, grid, nearest=bool(label.classes or label.classing in ("compass", "categorical")))
            for band, label in zip(bands, labels, strict=True)
        ]
        files = [*(path for band in bands for path in band.files), *paths_of(mask)]
        yield Stack(bands, labels, surfaces, stack.enter_context(open_mask(mask, grid)), files)


def _label(band: Band, guess_categories: bool) -> BandLabel:
    label = BandLabel.read(band.dataset, band.index)
    stem = PurePath(band.name).stem if band.name == PurePath(band.dataset.name).name else band.name
    name = label.name or (f"{stem}, band {band.index}" if band.dataset.count > 1 else stem)
    if label.classes or (guess_categories and not label.classing and _looks_categorical(band)):
        return replace(label, name=name, classing=label.classing or "categorical")
    return replace(label, name=name)


def _looks_categorical(band: Band) -> bool:
    # Settled before aligning, since categories must not be interpolated. A measure shows itself in the first tile.
    most = MOST_CLASSES if band.dataset.colorinterp[band.index - 1] == ColorInterp.palette else _MOST_GUESSED_CATEGORIES
    seen: Array | None = np.empty(0)
    with stage(0, 0):
        for found in map_tiles(
            Dem.as_stored(band), lambda tile: _few_whole(tile.heights[np.isfinite(tile.heights)]), 0, 256
        ):
            seen = None if seen is None or found is None else np.union1d(seen, found)
            if seen is None or len(seen) > most:
                return False
    return True
