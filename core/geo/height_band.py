"""A band that is read as heights, and refused if it turns out to hold something else."""

from pathlib import PurePath

import numpy as np
import rasterio

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.units import FARTHEST_HEIGHT
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.band import Band
from fieldwalker.core.geo.datasets import open_dataset
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.suitability import (
    hides_earthworks,
    not_heights_by_header,
    odd_unit,
    refusal,
    shaded_picture,
    stated_content,
    wrong_unit,
)
from fieldwalker.core.geo.traits import Traits, sample_traits
from fieldwalker.core.geo.zero_fill import ZeroFill

_PATCHES, _PATCHES_FOR_EARTHWORKS = 12, 32
# Cells this many metres wide show only large mounds, which whole metres do not hide.
_TOO_COARSE_FOR_EARTHWORKS = 8.0


class HeightBand:
    """Reads like the band, in its own unit, but with zeros that are fill as NaN.

    A stored value is `unit` metres high, and a cell is `cell` metres wide. After `check`, each file of a mosaic is
    checked too, when it is first read. So a large mosaic opens at once, and tiling does not change the verdict.
    """

    def __init__(self, band: Band, unit: float, cell: float) -> None:
        self._band, self._unit, self._cell = band, unit, cell
        self._zeros = ZeroFill(lambda window: band.read(window, unit, is_clipped=False), band.unclipped, cell)
        self._is_checked = self._for_earthworks = self._has_told = False
        self._sound_tiles: set[Window] = set()
        self.traits: Traits | None = None

    def __reduce__(self) -> tuple[object, ...]:
        """A copy, as on another machine, keeps the verdict on the whole."""
        state = {name: getattr(self, name) for name in ("_is_checked", "_for_earthworks", "traits")}
        return HeightBand, (self._band, self._unit, self._cell), state

    def check(self, *, is_unit_chosen: bool, for_earthworks: bool) -> None:
        """Refuse the values of a picture or of a wrong unit, and `for_earthworks` also those that hide them."""
        band, name = self._band, self._band.name
        self._for_earthworks = for_earthworks and self._cell < _TOO_COARSE_FOR_EARTHWORKS
        tiles = band.tiles_in(band.grid.window)
        self.traits = self.sample(
            list(tiles) or [band.grid.window], _PATCHES_FOR_EARTHWORKS if for_earthworks else _PATCHES
        )
        self._is_checked = True
        if self.traits is None:
            return
        cause = None if is_unit_chosen else shaded_picture(self.traits, name) or wrong_unit(self.traits, name)
        cause = cause or (hides_earthworks(self.traits, name) if self._for_earthworks else None)
        if cause:
            raise refusal(self._odd_tile_among(tiles) or cause)

    def sample(self, regions: list[Window], count: int) -> Traits | None:
        """The traits of some parts of it, in metres."""
        return sample_traits(lambda window: self._without_fill(window, self._unit), regions, self._cell, count)

    def read(self, window: Window, factor: float = 1.0) -> Array:
        """The window's values times `factor`, as float32."""
        if self._is_checked:
            for tile, path in self._band.tiles_in(window).items():
                self._check_tile(tile, path)
        values = self._without_fill(window, factor)
        if self._is_checked and values.size:
            self._check_range(values, factor, window)
        return values

    def _without_fill(self, window: Window, factor: float) -> Array:
        values = self._band.read(window, factor)
        if self._zeros.clear(values, window.moved(*self._band.corner)) and not self._has_told:
            self._has_told = True
            log.info(
                tr("{} has zeros in the middle of high ground. They are treated as nodata.").format(self._band.name)
            )
        return values

    def _odd_tile_among(self, tiles: dict[Window, str]) -> str | None:
        """Where a mosaic as a whole is refused, a few of its tiles may show that only some are to blame."""
        some = list(tiles)[:: len(tiles) // _PATCHES_FOR_EARTHWORKS + 1]
        sampled = [(traits, tiles[tile]) for tile in some if (traits := self.sample([tile], _PATCHES))]
        if not sampled:
            return None
        lowest, _ = min(sampled, key=lambda pair: abs(pair[0].middle))
        highest, path = max(sampled, key=lambda pair: abs(pair[0].middle))
        return None if wrong_unit(lowest, "") else odd_unit(highest, lowest, PurePath(path).name)

    def _check_tile(self, tile: Window, path: str) -> None:
        if tile in self._sound_tiles:
            return
        name = PurePath(path).name
        if not stated_content(self._band.dataset) and name.lower().endswith((".tif", ".tiff")):
            # GDAL would list the whole folder for each tile.
            with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="TRUE"), open_dataset(path) as dataset:
                cause = not_heights_by_header(dataset, 1, name) if stated_content(dataset) else None
            if cause:
                raise refusal(cause)
        # One patch clears nearly every tile.
        if self._tile_fault(tile, name, 1) and (cause := self._tile_fault(tile, name, _PATCHES)):
            raise refusal(cause)
        self._sound_tiles.add(tile)

    def _tile_fault(self, tile: Window, name: str, patches: int) -> str | None:
        traits = self.sample([tile], patches)
        if traits is None or self.traits is None:
            return None
        hidden = hides_earthworks(traits, name, is_tile=True) if self._for_earthworks else None
        return odd_unit(traits, self.traits, name) or hidden

    def _check_range(self, values: Array, factor: float, window: Window) -> None:
        """A sample can miss a part in another unit, or a fill value that the file does not declare."""
        farthest = max(np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None), key=abs)
        if abs(farthest) * self._unit / factor > FARTHEST_HEIGHT:
            row, col = np.argwhere(values == farthest)[0]
            x, y = self._band.grid.cells_to_map(row + window.top, col + window.left)
            raise _impossible_height(self._band.name, float(farthest) / factor, x, y)


def _impossible_height(name: str, value: float, x: float, y: float) -> FieldwalkerError:
    return refusal(
        tr(
            "{} has the value {:.7g} at x {:.8g}, y {:.8g}, which cannot be a height. If it marks missing cells, "
            "set it as the layer's nodata. If the heights are in centimetres or millimetres, set HEIGHT_UNIT, or "
            "convert all parts to one unit."
        ).format(name, value, x, y)
    )
