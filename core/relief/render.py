"""From a DEM file to a visualisation's file, tile by tile."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import numpy as np

from fieldwalker.common.contents import PICTURE
from fieldwalker.common.legend import Legend
from fieldwalker.common.overwriting import protect_inputs
from fieldwalker.common.staging import AnyPath, staged
from fieldwalker.core import core_function
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import stage
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.geotiff import BYTE_NODATA, class_bytes, write_geotiff
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.geo.sources import RasterInput
from fieldwalker.core.geo.tiling import map_to_input_grid
from fieldwalker.core.parameters import (
    Range,
    TileSize,
    checked,
)
from fieldwalker.core.relief.picture import Picture, stretch
from fieldwalker.core.results import Result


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
    """Write a visualisation, given as a function or by its path under `fieldwalker.core`, on the DEM's own grid.

    `settings` are the function's. Returns how to display the file: its black, its white and its colour bands.
    """
    draw = partial(core_function(visualisation) if isinstance(visualisation, str) else visualisation, **settings)
    with open_dem(dem) as ground:
        protect_inputs(ground.band.files, [output])
        look, margin = dry_run(draw, ground.cell)
        low, high = sorted((look.black, look.white))
        shared: dict[Any, Any] = {}

        def compute(window: Window, read: Callable[[Window], Array]) -> Array:
            def exaggerated(part: Window) -> Array:
                return read(part) if exaggeration == 1 else read(part) * np.float32(exaggeration)

            return draw(Patch(exaggerated, window, ground.grid.window, ground.cell, shared)).values

        def to_bytes(values: Array) -> Array:
            return class_bytes(stretch(values, low, high) * (BYTE_NODATA - 1) + 0.5)

        with staged(output) as draft, stage(0, 0.95):
            blocks = map_to_input_grid(ground, compute, margin, to_bytes if eight_bit else None, tile_size)
            labels = [BandLabel(name) for name in look.band_names]
            write_geotiff(draft, ground.band.grid, blocks, labels, content=PICTURE)
    black, white = look.on_screen
    if eight_bit:
        black, white = (0, BYTE_NODATA - 1) if black < white else (BYTE_NODATA - 1, 0)
    return Result(legends={"output": Legend(black, white, look.colours or (1,))})


def dry_run(draw: Callable[[Patch], Picture], cell: float) -> tuple[Picture, int]:
    """Draw one empty cell: that checks the settings at once, and shows the bands, the stretch and the margin."""
    margins = [0]

    def read(window: Window) -> Array:
        margins.append(-window.top)
        return np.full((window.rows, window.cols), np.nan, dtype=np.float32)

    return draw(Patch(read, Window(0, 0, 1, 1), Window(0, 0, 0, 0), cell)), max(margins)
