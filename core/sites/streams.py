"""Streams from a DEM."""

from contextlib import ExitStack

import numpy as np

from fieldwalker.common.language import tr
from fieldwalker.common.legend import Legend
from fieldwalker.common.overwriting import protect_inputs
from fieldwalker.common.staging import AnyPath, staged_if_given
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.geotiff import BYTE_NODATA, write_geotiff
from fieldwalker.core.geo.layer_target import staged_layer
from fieldwalker.core.geo.masks import Rasterizer
from fieldwalker.core.geo.sources import RasterInput
from fieldwalker.core.geo.tiling import map_tiles, map_to_input_grid
from fieldwalker.core.geo.whole_grid import part_of, read_whole
from fieldwalker.core.parameters import (
    checked,
)
from fieldwalker.core.results import Result
from fieldwalker.core.terrain.drainage import BYTES_PER_CELL, drainage, stream_lines


@checked
def extract_streams(
    dem: RasterInput,
    output: AnyPath,
    raster: AnyPath | None = None,
    accumulation: AnyPath | None = None,
    *,
    min_area: float | None = None,
) -> Result:
    """Write streams as lines that run downhill; optionally also as cells, and the km² that each cell drains."""
    with ExitStack() as stack:
        ground = stack.enter_context(open_dem(dem))
        protect_inputs(ground.band.files, [output, raster, accumulation])
        target = stack.enter_context(staged_layer(output, ground.band.files))
        raster_draft, area_draft = (stack.enter_context(staged_if_given(path)) for path in (raster, accumulation))
        with stage(0, 0.1):
            heights = read_whole(ground, BYTES_PER_CELL)
        with stage(0.1, 0.8):
            flow = drainage(heights, ground.cell, min_area)
        lines = stream_lines(flow, ground).to_crs(ground.crs)
        target.write([lines], "LineString")
        label = BandLabel("Streams", classes={0: tr("Dry"), 1: tr("Stream")})
        if raster_draft:
            rasterizer = Rasterizer(lines.shapes, ground.band.grid)
            with stage(0.8, 0.9):
                blocks = map_tiles(
                    ground.stored,
                    lambda tile: (
                        tile.window,
                        np.where(np.isnan(tile.values), np.uint8(BYTE_NODATA), rasterizer.read(tile.window)),
                    ),
                    halo=0,
                )
                write_geotiff(raster_draft, ground.band.grid, blocks, [label])
        if area_draft:
            km2 = ground.cell**2 / 1e6
            with stage(0.9, 1):
                blocks = map_to_input_grid(
                    ground,
                    lambda window, read: np.where(np.isnan(read(window)), np.nan, part_of(flow.cells, window) * km2),
                    0,
                    discrete=[0],
                )
                write_geotiff(
                    area_draft, ground.band.grid, blocks, [BandLabel("Drained area", "km2", classing="quantile")]
                )
    log.info(tr("{:,} links, {:,.1f} km in all.").format(len(lines), lines.columns["length"].sum() / 1000))
    legends = {"raster": label.legend(), "accumulation": Legend(0, 3 * flow.threshold_km2)}
    return Result(threshold_km2=flow.threshold_km2, legends=legends)
