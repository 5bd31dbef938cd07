"""Streams from a DEM."""

from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.staging import AnyPath, protect_inputs, staged, staged_if_given
from fieldwalker.core.arrays import Array
from fieldwalker.core.checks import check_range
from fieldwalker.core.feedback import log, progress, stage
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.burning import Burner
from fieldwalker.core.geo.crs import metres_per_unit
from fieldwalker.core.geo.dem import Dem, open_dem
from fieldwalker.core.geo.geotiff import BYTE_NODATA, write_geotiff
from fieldwalker.core.geo.sources import RasterInput
from fieldwalker.core.geo.tiling import map_tiles, map_to_input_grid
from fieldwalker.core.geo.vectors import Features, write_features
from fieldwalker.core.geo.whole_grid import part_of, read_whole
from fieldwalker.core.terrain.flow import accumulation, flow_directions, stream_links

_BYTES_PER_CELL = 16
_LARGEST_HOLE_M2 = 1e6


class Drainage(NamedTuple):
    """Arrays with a rim of one cell, and the least area that makes a stream."""

    directions: Array
    cells: Array
    is_stream: Array
    threshold_km2: float


def drainage(heights: Array, cell: float, min_area: float | None, counted: Array | None = None) -> Drainage:
    """Streams drain at least `min_area` km²; without it, the mean accumulation of the `counted` cells."""
    if min_area is not None:
        check_range("MIN_AREA", min_area, 0, 1e7)
    directions = flow_directions(heights, int(_LARGEST_HOLE_M2 / cell**2))
    progress(0.8)
    cells, km2 = accumulation(directions), cell**2 / 1e6
    if min_area is None:
        least = float(cells.mean(where=np.isfinite(heights) if counted is None else counted))
    else:
        least = min_area / km2
    if least > cells.max():
        raise FieldwalkerError(f"No cell drains {min_area:g} km²; the most is {cells.max() * km2:.3g}. Lower MIN_AREA.")
    log.info(f"A stream drains at least {least * km2:.3g} km², which is {least:,.0f} cells.")
    return Drainage(directions, cells, cells >= max(np.ceil(least - 1e-6).astype(np.int32), 1), least * km2)


def extract_streams(
    dem: RasterInput,
    output: AnyPath,
    raster: AnyPath | None = None,
    accumulation: AnyPath | None = None,
    *,
    min_area: float | None = None,
) -> dict[str, Any]:
    """Write streams as lines that run downhill; optionally also as cells, and the km² that each cell drains."""
    with ExitStack() as stack:
        ground = stack.enter_context(open_dem(dem))
        protect_inputs(ground.band.files, [output, raster, accumulation])
        raster_draft, area_draft = (stack.enter_context(staged_if_given(path)) for path in (raster, accumulation))
        with stage(0, 0.1):
            heights = read_whole(ground, _BYTES_PER_CELL)
        with stage(0.1, 0.8):
            flow = drainage(heights, ground.cell, min_area)
        lines = _lines(flow, ground).to_crs(ground.crs)
        write_features(stack.enter_context(staged(output)), [lines], "LineString")
        label = BandLabel("Streams", classes={0: "Dry", 1: "Stream"})
        if raster_draft:
            burner = Burner(lines.shapes, ground.band.grid)
            with stage(0.8, 0.9):
                blocks = map_tiles(
                    Dem.as_stored(ground.band),
                    lambda tile: (
                        tile.window,
                        np.where(np.isnan(tile.heights), np.uint8(BYTE_NODATA), burner.read(tile.window)),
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
    log.info(f"{len(lines):,} links, {lines.columns['length'].sum() / 1000:,.1f} km in all.")
    looks = {"raster": label.legend("Blues"), "accumulation": {"range": [0, 3 * flow.threshold_km2], "ramp": "Blues"}}
    return {"threshold_km2": flow.threshold_km2, **looks}


def _lines(flow: Drainage, dem: Dem) -> Features:
    cells, starts = stream_links(flow.directions, flow.is_stream)
    rows, cols = np.divmod(cells, flow.cells.shape[1])
    lines = shapely.linestrings(
        dem.grid.to_map(rows - 1, cols - 1), indices=np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    )
    columns = {
        # The last cell may be a junction, which drains other links too.
        "area_km2": flow.cells.ravel()[cells[starts[1:] - 2]] * dem.cell**2 / 1e6,
        "length": (shapely.length(lines) * metres_per_unit(dem.grid.crs)).round(1),
    }
    return Features(np.asarray(lines), columns, dem.grid.crs)
