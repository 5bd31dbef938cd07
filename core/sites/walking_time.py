"""From a DEM file and a layer to the walking time between them."""

from typing import Literal

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.legend import Legend
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.arrays import Array, Booleans, Heights
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.band import open_band
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.crs import describe_place
from fieldwalker.core.geo.dem import Dem, open_dem
from fieldwalker.core.geo.geotiff import write_geotiff
from fieldwalker.core.geo.masks import Rasterizer
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import RasterInput, VectorInput, raster_source, vector_source
from fieldwalker.core.geo.surfaces import aligned
from fieldwalker.core.geo.tiling import map_to_input_grid
from fieldwalker.core.geo.vectors import read_features
from fieldwalker.core.geo.whole_grid import part_of, read_whole
from fieldwalker.core.parameters import checked
from fieldwalker.core.results import Result
from fieldwalker.core.terrain.walking import walking_hours

_BYTES_PER_CELL = 16
_BYTES_WITH_FRICTION = 24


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
    """Write the hours that it takes to walk to or from the nearest target, by Tobler's hiking function.

    Nodata is a barrier. The whole DEM is held in memory, at 16 bytes a cell, or 24 with friction.

    Args:
        dem: A terrain model.
        targets: Points, lines or polygons, such as springs or streams.
        output: The GeoTIFF to write.
        direction: Whether the walk ends or starts at a target. Uphill is slower, so the two differ.
        surface_distance: Whether distances are measured along the ground, or else as on the map.
        friction: A raster that multiplies the time, such as 1 on paths and 1.67 off them. If None, it is 1.

    Returns:
        Without `output`, the hours as an array. With it, a `Result` without figures.

    Example:
        fw.walking_time("dem.tif", "labels.gpkg", "hours.tif", direction="from")
    """
    with open_dem(dem) as terrain, Outputs(terrain, targets, friction) as outputs:
        draft = outputs.file(output)
        with stage(0, 0.1):
            heights = read_whole(terrain, _BYTES_WITH_FRICTION if friction else _BYTES_PER_CELL)
        with stage(0.1, 0.9):
            hours = walking_hours(
                heights,
                terrain.cell,
                target_cells(targets, terrain, heights),
                towards=direction == "to",
                surface_distance=surface_distance,
                friction=_read_friction(friction, terrain) if friction else None,
            )
        _check_reached(hours, heights)
        with stage(0.9, 1):
            blocks = map_to_input_grid(terrain, lambda window, read: part_of(hours, window), halo=0)
            write_geotiff(draft, terrain.band.grid, blocks, [BandLabel("Walking time", "h")])
    # The 0, which is a target's time, keeps the sample from being all NaN.
    sample = np.append(hours.ravel()[:: hours.size // 100_003 + 1], 0)
    return Result(legends={"output": Legend(0, float(np.nanquantile(sample, 0.98)))})


def _check_reached(hours: Array, heights: Heights) -> None:
    if cut_off := np.count_nonzero(np.isnan(hours)) - np.count_nonzero(np.isnan(heights)):
        log.warning(tr("{:,} cells are cut off from every target by nodata, and are nodata too.").format(cut_off))
    if np.isnan(hours).all():
        raise FieldwalkerError(
            tr("The friction raster is nodata at every target. Give it a value wherever one can walk.")
        )


def target_cells(layer: VectorInput, dem: Dem, heights: Heights) -> Booleans:
    """Which cells of `read_whole`'s array a layer touches."""
    features = read_features(layer).to_crs(dem.grid.crs)
    if not len(features):
        raise FieldwalkerError(tr("{} has no features. Check its filter and selection.").format(vector_source(layer)))
    touched = Rasterizer(features.shapes, dem.grid, all_touched=True).read(dem.grid.window.grown(1))
    cells = (touched > 0) & np.isfinite(heights)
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


def _read_friction(raster: RasterInput, dem: Dem) -> Array:
    with open_band(raster_source(raster)) as band:
        values = aligned(band, dem.grid, nearest=True).read(dem.grid.window.grown(1))
    if np.any(values <= 0):
        raise FieldwalkerError(
            tr("{} has the value {:g}. Friction must be above 0. Use nodata for barriers.").format(
                band.name, np.nanmin(values)
            )
        )
    return values
