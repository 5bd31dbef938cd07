"""Walking time to or from a layer."""

from contextlib import ExitStack
from typing import Literal

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.legend import Legend
from fieldwalker.common.overwriting import protect_inputs
from fieldwalker.common.staging import AnyPath, staged
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.band import open_band
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.crs import describe_place
from fieldwalker.core.geo.dem import Dem, open_dem
from fieldwalker.core.geo.geotiff import write_geotiff
from fieldwalker.core.geo.masks import Rasterizer
from fieldwalker.core.geo.sources import RasterInput, VectorInput, paths_of, raster_source, vector_source
from fieldwalker.core.geo.surfaces import aligned
from fieldwalker.core.geo.tiling import map_to_input_grid
from fieldwalker.core.geo.vectors import read_features
from fieldwalker.core.geo.whole_grid import part_of, read_whole
from fieldwalker.core.parameters import (
    checked,
)
from fieldwalker.core.results import Result
from fieldwalker.core.terrain.walking import walking_hours

_BYTES_PER_CELL = 16


@checked
def walking_time(
    dem: RasterInput,
    targets: VectorInput,
    output: AnyPath,
    *,
    direction: Literal["to", "from"] = "to",
    surface_distance: bool = True,
    friction: RasterInput | None = None,
) -> Result:
    """Write the hours that it takes to walk `to` or `from` the nearest target. Friction multiplies the time."""
    with ExitStack() as stack:
        ground = stack.enter_context(open_dem(dem))
        protect_inputs([*ground.band.files, *paths_of(targets, friction)], [output])
        draft = stack.enter_context(staged(output))
        with stage(0, 0.1):
            heights = read_whole(ground, _BYTES_PER_CELL + (8 if friction else 0))
        sources = target_cells(targets, ground, heights)
        with stage(0.1, 0.9):
            hours = walking_hours(
                heights, ground.cell, sources, direction == "to", surface_distance, _friction(friction, ground)
            )
        if cut_off := np.count_nonzero(np.isnan(hours)) - np.count_nonzero(np.isnan(heights)):
            log.warning(tr("{:,} cells are cut off from every target by nodata, and are nodata too.").format(cut_off))
        if np.isnan(hours).all():
            raise FieldwalkerError(
                tr("The friction raster is nodata at every target. Give it a value wherever one can walk.")
            )
        with stage(0.9, 1):
            blocks = map_to_input_grid(ground, lambda window, read: part_of(hours, window), halo=0)
            write_geotiff(draft, ground.band.grid, blocks, [BandLabel("Walking time", "h")])
    sample = hours.ravel()[:: hours.size // 100_003 + 1]
    return Result(legends={"output": Legend(0, float(np.quantile(np.append(sample[np.isfinite(sample)], 0), 0.98)))})


def target_cells(layer: VectorInput, dem: Dem, heights: Array) -> Array:
    """Which cells of `read_whole`'s array a layer touches."""
    features = read_features(layer).to_crs(dem.grid.crs)
    if not len(features):
        raise FieldwalkerError(tr("{} has no features. Check its filter and selection.").format(vector_source(layer)))
    cells = (Rasterizer(features.shapes, dem.grid, all_touched=True).read(dem.grid.window.grown(1)) > 0) & np.isfinite(
        heights
    )
    if not cells.any():
        raise FieldwalkerError(
            tr(
                "None of the {} features of {} lies on the DEM. They are around {} and the DEM around {}. "
                "Check the layer's CRS."
            ).format(
                len(features),
                vector_source(layer),
                describe_place(features.centres, features.crs),
                describe_place(dem.grid.corners, dem.grid.crs),
            )
        )
    return cells


def _friction(raster: RasterInput | None, dem: Dem) -> Array | None:
    if raster is None:
        return None
    with open_band(raster_source(raster)) as band:
        values = aligned(band, dem.grid, nearest=True).read(dem.grid.window.grown(1))
    if np.any(values <= 0):
        raise FieldwalkerError(
            tr("{} holds {:g}. Friction must be above 0; use nodata for barriers.").format(band.name, np.nanmin(values))
        )
    return values
