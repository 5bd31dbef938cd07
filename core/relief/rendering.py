"""Visualisations of a whole DEM, tile by tile, with their stretch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.legend import Legend
from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.geotiff import BYTE_NODATA
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.geo.tiling import Tile, map_several_to_input_grid, windows_with_data
from fieldwalker.core.geo.whole_grid import room_for_cells
from fieldwalker.core.parallel import in_threads
from fieldwalker.core.relief.horizon import HORIZONS
from fieldwalker.core.relief.picture import Draw, Picture

WHITEST = BYTE_NODATA - 1
# Percentiles are taken from so many squares of so many cells.
_SAMPLES, _SAMPLE_SIDE = 64, 128
_GOLDEN = 0.6180339887


class Canvas:
    """A DEM to draw on. All pictures of one canvas share the reading and the search for the horizon."""

    def __init__(self, dem: Dem, exaggeration: float = 1.0, tile_size: int | None = None) -> None:
        self.dem, self.exaggeration, self._tile_size = dem, exaggeration, tile_size
        self._shared: dict[Any, Any] = {HORIZONS: {}}
        self._margin = 0

    def prepare(self, draw: Draw) -> Picture:
        """Check a picture's settings, and learn what it needs, by drawing one empty cell."""

        def read(window: Window) -> Array:
            self._margin = max(self._margin, -window.top, window.bottom - 1)
            return np.full((window.rows, window.cols), np.nan, dtype=np.float32)

        patch = Patch(read, Window(0, 0, 1, 1), Window(0, 0, 0, 0), self.dem.cell, {HORIZONS: self._shared[HORIZONS]})
        return draw(patch)

    def patch(self, window: Window, read: Callable[[Window], Array] | None = None) -> Patch:
        """A window of the working grid."""
        heights_of = read or Tile.read(self.dem, window, self._margin).values_of

        def exaggerated(part: Window) -> Array:
            return heights_of(part) if self.exaggeration == 1 else heights_of(part) * np.float32(self.exaggeration)

        return Patch(exaggerated, window, self.dem.grid.window, self.dem.cell, self._shared)

    def percentiles(self, draw: Draw, low: float, high: float) -> tuple[float, float]:
        """The values at two percentiles, in squares spread over the DEM. They cover all of a small one."""
        self.prepare(draw)
        # Large squares are picked first, so that a region is never cut into small ones.
        windows = windows_with_data(self.dem, self.dem.grid.window, 8 * _SAMPLE_SIDE)
        parts = [part for each in _spread(windows) for part in each.split(_SAMPLE_SIDE)]
        parts = [part for part in parts if self.dem.may_have_data(part)]
        if len(parts) <= _SAMPLES:
            # Each square needs a margin, so fewer and larger ones are quicker.
            parts = windows_with_data(self.dem, self.dem.grid.window, 4 * _SAMPLE_SIDE)
        parts = _spread(parts)
        drawn = in_threads(lambda window: draw(self.patch(window)).shown.ravel(), parts)
        values = np.concatenate([np.empty(0, np.float32), *drawn])
        values = values[np.isfinite(values)]
        # A picture with few values, such as that of shadows, may have one at both percentiles.
        for limits in ((low, high), (0, 100)) if len(values) else ():
            least, most = np.percentile(values, limits).tolist()
            if least < most:
                return least, most
        sample = self.prepare(draw)
        return min(sample.on_screen), max(sample.on_screen)

    def blocks(self, renderings: Sequence["Rendering"]) -> Iterator[tuple[Window, list[Array]]]:
        """The bands of each rendering, on the input's own grid."""

        def compute(window: Window, read: Callable[[Window], Array]) -> list[Array]:
            patch = self.patch(window, read)
            return [each.bands_of(patch) for each in renderings]

        encoders = [each.encoded for each in renderings]
        return map_several_to_input_grid(self.dem, compute, self._margin, encoders, self._tile_size)


def _spread(windows: list[Window]) -> list[Window]:
    """A sample without a regular stride, which could fall on one column."""
    if len(windows) <= _SAMPLES:
        return windows
    steps = np.arange(_SAMPLES)
    return [windows[int(place)] for place in (steps + steps * _GOLDEN % 1) * len(windows) / _SAMPLES]


@dataclass(frozen=True)
class Stretch:
    """The least and the greatest value to show. One that is None is `cut` percent from its end, or else the usual."""

    minimum: float | None = None
    maximum: float | None = None
    cut: float | None = None

    def applied(self, sample: Picture, percentiles: Callable[[float, float], tuple[float, float]]) -> Picture:
        """The picture with this black and white. One whose high values are dark stays so."""
        cut = sample.cut if self.cut is None else self.cut
        if cut is None and self == Stretch():
            return sample
        least, most = sorted(sample.on_screen) if cut is None else percentiles(cut, 100 - cut)
        least, most = (
            usual if given is None else given for usual, given in ((least, self.minimum), (most, self.maximum))
        )
        if not least < most:
            message = tr("The stretch would run from {:g} to {:g}. Set STRETCH_MIN below STRETCH_MAX.")
            raise FieldwalkerError(message.format(least, most))
        black, white = (least, most) if sample.black < sample.white else (most, least)
        return sample._replace(black=black, white=white, zoom=1, name=f"{sample.name}_{least:.3g}to{most:.3g}")


class Rendering:
    """One picture on a canvas, which is drawn when its blocks are asked for. Wrong settings are refused at once.

    With `as_seen`, it has only the bands that are shown, in bytes from black to white, as a PNG or a JPEG needs.
    """

    def __init__(
        self,
        canvas: Canvas,
        draw: Draw,
        *,
        eight_bit: bool = False,
        as_seen: bool = False,
        stretch: Stretch | None = None,
    ) -> None:
        self.canvas, self._draw, self._as_seen, self._eight_bit = canvas, draw, as_seen, eight_bit or as_seen
        sample = (stretch or Stretch()).applied(canvas.prepare(draw), lambda *ends: canvas.percentiles(draw, *ends))
        # Only a GeoTIFF of bytes keeps the wider stretch of a picture that is zoomed on screen.
        self._ends = (sample.black, sample.white) if eight_bit and not as_seen else sample.on_screen
        self._sample, self.band_names = sample, () if as_seen else sample.band_names

    @property
    def legend(self) -> Legend:
        """Its black, its white and its colour bands, with its name and caption."""
        (black, white), bands = self._ends, self._sample.colours or (1,)
        if self._eight_bit:
            black, white = (0, WHITEST) if black < white or self._as_seen else (WHITEST, 0)
        bands = range(1, len(bands) + 1) if self._as_seen else bands
        return Legend(black, white, tuple(bands), name=self.name, caption=self.caption)

    @property
    def name(self) -> str:
        """The DEM's name with the picture's kind and settings, fit for a file."""
        dem, exaggeration = self.canvas.dem.name, self.canvas.exaggeration
        stem = PurePath(dem).stem if PurePath(dem).suffix[1:].isalpha() else dem
        parts = ["".join("_" if letter in '<>:"/\\|?*' else letter for letter in stem)[:80], self._sample.name]
        if exaggeration != 1:
            parts.append(f"VE{exaggeration:g}")
        if self._eight_bit and not self._as_seen:
            parts.append("8bit")
        return "_".join(parts)

    @property
    def caption(self) -> str:
        """All that is needed to draw it again, in a few sentences."""
        dem, exaggeration = self.canvas.dem, self.canvas.exaggeration
        sentences = [self._sample.caption, tr("Made from {}, with cells of {:.3g} m.").format(dem.name, dem.cell)]
        if exaggeration != 1:
            sentences.append(tr("Heights are exaggerated {:g} times.").format(exaggeration))
        if self._ends != (0, 1):
            sentences.append(tr("Black is {:.4g} and white is {:.4g}.").format(*self._ends))
        return " ".join(filter(None, sentences))

    def bands_of(self, patch: Patch) -> Array:
        """A patch's values."""
        picture = self._draw(patch)
        return picture.shown if self._as_seen else picture.values

    def encoded(self, bands: Array) -> Array:
        """Values as they are stored."""
        if not self._eight_bit:
            return bands
        low, high = self._ends if self._as_seen else sorted(self._ends)
        return _to_bytes(bands.ravel(), np.float32(low), np.float32(high - low)).reshape(bands.shape)

    def of_window(self, window: Window) -> Array:
        """The stored values of a window of the working grid."""
        return self.encoded(self.bands_of(self.canvas.patch(window)))

    def to_array(self) -> Array:
        """All of it, as bands."""
        whole, count = self.canvas.dem.band.grid.window, max(len(self.band_names), 1)
        if whole.rows * whole.cols > room_for_cells(4 * count):
            raise FieldwalkerError(tr("The result would not fit in memory. Give OUTPUT, to write it to a file."))
        nodata = np.uint8(BYTE_NODATA) if self._eight_bit else np.float32(np.nan)
        bands = np.full((count, whole.rows, whole.cols), nodata)
        for window, (values,) in self.canvas.blocks([self]):
            bands[:, *window.inside(whole)] = values
        return bands


@kernel
def _to_bytes(values: Array, low: np.float32, span: np.float32) -> Array:
    stored = np.empty(len(values), dtype=np.uint8)
    for cell in range(len(values)):
        grey = (values[cell] - low) / span * np.float32(WHITEST) + np.float32(0.5)
        grey = np.float32(0) if grey < 0 else (np.float32(WHITEST) if grey > WHITEST else grey)
        stored[cell] = np.int32(grey if grey == grey else np.float32(BYTE_NODATA))
    return stored
