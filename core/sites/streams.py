"""From a DEM file to its streams."""

from pathlib import Path
from typing import Annotated

import numpy as np

from fieldwalker.common.language import tr
from fieldwalker.common.legend import Legend
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.arrays import Array, Geometries
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.dem import Dem, open_dem
from fieldwalker.core.geo.geotiff import BYTE_NODATA, write_geotiff
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.masks import Rasterizer
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import RasterInput
from fieldwalker.core.geo.tiling import Tile, map_tiles, map_to_input_grid
from fieldwalker.core.geo.whole_grid import part_of
from fieldwalker.core.parameters import Range, checked
from fieldwalker.core.results import Result
from fieldwalker.core.terrain.drainage import StreamNetwork

# The km² that a stream drains.
DrainedArea = Annotated[float, Range(0, 1e7)]

_STREAM_CELLS = BandLabel("Streams", classes={0: tr("Dry"), 1: tr("Stream")})


@checked
def extract_streams(
    dem: RasterInput,
    output: AnyPath,
    raster: AnyPath | None = None,
    accumulation: AnyPath | None = None,
    *,
    min_area: DrainedArea | None = None,
) -> Result:
    """Write the streams of a DEM, as lines that run downhill from junction to junction.

    Hollows need no filling first. The whole DEM is held in memory, at 16 bytes a cell.

    Args:
        dem: A terrain model.
        output: The layer of lines to write.
        raster: A GeoTIFF to write that is 1 on a stream and 0 elsewhere, or None.
        accumulation: A GeoTIFF to write of the km² that each cell drains, or None.
        min_area: The km² that a stream drains at least. If None, it is the mean over all cells.

    Returns:
        The figure `threshold_km2`, which is the minimum area that was used.

    Example:
        fw.extract_streams("dem.tif", "streams.gpkg", min_area=0.01)
    """
    with open_dem(dem) as terrain, Outputs(terrain) as outputs:
        target = outputs.layer(output)
        raster_draft, accumulation_draft = outputs.file(raster), outputs.file(accumulation)
        with stage(0, 0.8):
            network = StreamNetwork.of_dem(terrain, min_area)
        lines = network.lines(terrain).to_crs(terrain.crs)
        target.write([lines], "LineString")
        if raster_draft:
            with stage(0.8, 0.9):
                _write_stream_cells(raster_draft, terrain, lines.shapes)
        if accumulation_draft:
            with stage(0.9, 1):
                _write_drained_area(accumulation_draft, terrain, network)
    log.info(
        tr("Stream lines: {:,}. Total length: {:,.1f} km.").format(len(lines), lines.columns["length"].sum() / 1000)
    )
    legends = {"raster": _STREAM_CELLS.legend(), "accumulation": Legend(0, 3 * network.threshold_km2)}
    return Result(threshold_km2=network.threshold_km2, legends=legends)


def _write_stream_cells(path: Path, terrain: Dem, lines: Geometries) -> None:
    rasterizer = Rasterizer(lines, terrain.band.grid)

    def block(tile: Tile) -> tuple[Window, Array]:
        return tile.window, np.where(np.isnan(tile.values), np.uint8(BYTE_NODATA), rasterizer.read(tile.window))

    write_geotiff(path, terrain.band.grid, map_tiles(terrain.stored, block, halo=0), [_STREAM_CELLS])


def _write_drained_area(path: Path, terrain: Dem, network: StreamNetwork) -> None:
    km2 = terrain.cell**2 / 1e6
    blocks = map_to_input_grid(
        terrain,
        lambda window, read: np.where(np.isnan(read(window)), np.nan, part_of(network.drained_cells, window) * km2),
        halo=0,
        discrete=[0],
    )
    write_geotiff(path, terrain.band.grid, blocks, [BandLabel("Drained area", "km2", classing="quantile")])
