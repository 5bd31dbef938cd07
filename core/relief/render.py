"""From a DEM file to a visualisation's file, tile by tile."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated, Any

import numpy as np

from fieldwalker.common.contents import PICTURE
from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.legend import Legend
from fieldwalker.common.ranges import check_choice
from fieldwalker.common.staging import AnyPath
from fieldwalker.core import core_function
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import stage
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.dem import Dem, open_dem
from fieldwalker.core.geo.geotiff import BYTE_NODATA, class_bytes, write_geotiff
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.geo.sources import RasterInput
from fieldwalker.core.geo.tiling import Tile, map_to_input_grid
from fieldwalker.core.geo.whole_grid import room_for_cells
from fieldwalker.core.parameters import Range, TileSize, checked
from fieldwalker.core.relief.dominance import local_dominance
from fieldwalker.core.relief.horizon import openness, sky_view_factor
from fieldwalker.core.relief.local_relief import msrm, slrm
from fieldwalker.core.relief.picture import Picture, stretch
from fieldwalker.core.relief.position import mstp
from fieldwalker.core.relief.shading import hillshade, slope
from fieldwalker.core.relief.vat import vat
from fieldwalker.core.results import Result

_WHITEST = BYTE_NODATA - 1

VISUALISATIONS: dict[str, Callable[..., Picture]] = {
    each.__name__: each
    for each in (hillshade, slope, slrm, msrm, sky_view_factor, openness, local_dominance, mstp, vat)
}


@checked
def render(
    visualisation: Callable[..., Picture] | str,
    dem: RasterInput,
    output: AnyPath,
    *,
    exaggeration: Annotated[float, Range(0.001, 1000)] = 1.0,
    eight_bit: bool = False,
    tile_size: TileSize | None = None,
    **settings: Any,
) -> Result:
    """Write a visualisation on the DEM's own grid.

    Args:
        visualisation: A function of a `Patch`, the name of one, or its dotted path under `fieldwalker.core`.
        dem: A terrain model.
        output: A GeoTIFF to write.
        exaggeration: The heights are multiplied by this first.
        eight_bit: Whether to map the usual stretch to 0 to 254, with 255 for nodata.
        tile_size: In cells. Smaller tiles need less memory, and give the same result.
        settings: The visualisation's own.
    """
    if isinstance(visualisation, str) and "." not in visualisation:
        check_choice("VISUALISATION", visualisation, VISUALISATIONS)
        visualisation = VISUALISATIONS[visualisation]
    draw = partial(core_function(visualisation) if isinstance(visualisation, str) else visualisation, **settings)
    with open_dem(dem) as terrain, Outputs(terrain) as outputs, stage(0, 0.95):
        rendering = Rendering(terrain, draw, exaggeration=exaggeration, eight_bit=eight_bit, tile_size=tile_size)
        labels = [BandLabel(name) for name in rendering.band_names]
        write_geotiff(outputs.file(output), terrain.band.grid, rendering.blocks(), labels, content=PICTURE)
    return Result(legends={"output": rendering.legend})


class Rendering:
    """A visualisation of a DEM, which is drawn when its blocks are asked for. Wrong settings are refused at once."""

    def __init__(
        self, dem: Dem, draw: Callable[[Patch], Picture], *, exaggeration: float, eight_bit: bool, tile_size: int | None
    ) -> None:
        self._dem, self._draw = dem, draw
        self._exaggeration, self._eight_bit, self._tile_size = exaggeration, eight_bit, tile_size
        self._sample, self._margin = dry_run(draw, dem.cell)
        self._shared: dict[Any, Any] = {}
        self.band_names = self._sample.band_names

    @property
    def legend(self) -> Legend:
        """Its black, its white and its colour bands."""
        black, white = self._sample.on_screen
        if self._eight_bit:
            black, white = (0, _WHITEST) if black < white else (_WHITEST, 0)
        return Legend(black, white, self._sample.colours or (1,))

    def blocks(self) -> Iterator[tuple[Window, Array]]:
        """The values, on the input's own grid."""
        encode = self._to_bytes if self._eight_bit else None
        return map_to_input_grid(self._dem, self._compute, self._margin, encode, self._tile_size)

    def of_window(self, window: Window) -> Array:
        """The values of a window of the working grid."""
        values = self._compute(window, Tile.read(self._dem, window, self._margin).values_of)
        return self._to_bytes(values) if self._eight_bit else values

    def _compute(self, window: Window, read: Callable[[Window], Array]) -> Array:
        def exaggerated(part: Window) -> Array:
            return read(part) if self._exaggeration == 1 else read(part) * np.float32(self._exaggeration)

        return self._draw(Patch(exaggerated, window, self._dem.grid.window, self._dem.cell, self._shared)).values

    def to_array(self) -> Array:
        """All of it, as bands."""
        whole, count = self._dem.band.grid.window, max(len(self.band_names), 1)
        if whole.rows * whole.cols > room_for_cells(4 * count):
            raise FieldwalkerError(tr("The result would not fit in memory. Give OUTPUT, to write it to a file."))
        nodata = np.uint8(BYTE_NODATA) if self._eight_bit else np.float32(np.nan)
        bands = np.full((count, whole.rows, whole.cols), nodata)
        for window, values in self.blocks():
            bands[:, *window.inside(whole)] = values
        return bands

    def _to_bytes(self, values: Array) -> Array:
        low, high = sorted((self._sample.black, self._sample.white))
        return class_bytes(stretch(values, low, high) * _WHITEST + 0.5)


def dry_run(draw: Callable[[Patch], Picture], cell: float) -> tuple[Picture, int]:
    """Draw one empty cell: that checks the settings at once, and shows the bands, the stretch and the margin."""
    margins = [0]

    def read(window: Window) -> Array:
        margins.append(-window.top)
        return np.full((window.rows, window.cols), np.nan, dtype=np.float32)

    return draw(Patch(read, Window(0, 0, 1, 1), Window(0, 0, 0, 0), cell)), max(margins)
