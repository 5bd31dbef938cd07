"""Streams, as cells and as lines."""

from typing import NamedTuple

import numpy as np
import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.ranges import check_range
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log, progress, stage
from fieldwalker.core.geo.crs import metres_per_unit
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.exclusion import Exclusion
from fieldwalker.core.geo.sources import VectorInput
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.geo.whole_grid import read_whole
from fieldwalker.core.terrain.flow import accumulation, flow_directions, stream_links

# Peck et al. derive streams on cells of 10 m, where 1,000 of them drain.
_COARSE_CELL, _STREAM_KM2 = 10.0, 0.1
BYTES_PER_CELL = 16
_LARGEST_HOLE_M2 = 1e6


class NoStreamError(FieldwalkerError):
    """The DEM is too small to gather a stream."""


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
        raise NoStreamError(
            tr("No cell drains {:g} km²; the most is {:.3g}. Lower MIN_AREA.").format(min_area, cells.max() * km2)
        )
    log.info(tr("A stream drains at least {:.3g} km², which is {:,.0f} cells.").format(least * km2, least))
    return Drainage(directions, cells, cells >= max(np.ceil(least - 1e-6).astype(np.int32), 1), least * km2)


def stream_lines(flow: Drainage, dem: Dem) -> Features:
    """The links between junctions, running downhill, on the working grid."""
    cells, starts = stream_links(flow.directions, flow.is_stream)
    rows, cols = np.divmod(cells, flow.cells.shape[1])
    lines = shapely.linestrings(
        dem.grid.cells_to_map(rows - 1, cols - 1), indices=np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    )
    columns = {
        # The last cell may be a junction, which drains other links too.
        "area_km2": flow.cells.ravel()[cells[starts[1:] - 2]] * dem.cell**2 / 1e6,
        "length": (shapely.length(lines) * metres_per_unit(dem.grid.crs)).round(1),
    }
    return Features(np.asarray(lines), columns, dem.grid.crs)


def near_drainage(dem: Dem, given: VectorInput | None, distance: float) -> Exclusion:
    """All within `distance` metres of the `given` streams, or else of those that drain 0.1 km² of the DEM."""
    if given:
        return Exclusion.of_layer(given, dem.grid, distance)
    coarse = dem.coarsened(_COARSE_CELL)
    with stage(0, 0.7):
        heights = read_whole(coarse, BYTES_PER_CELL)
    try:
        with stage(0.7, 1):
            lines = stream_lines(drainage(heights, coarse.cell, _STREAM_KM2), coarse).shapes
    except NoStreamError:
        lines = np.empty(0, dtype=object)
    return Exclusion(lines, dem.grid, distance)
