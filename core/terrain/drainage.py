"""The stream network of a DEM, as cells and as lines."""

import math
from typing import NamedTuple, Self

import numpy as np
import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array, Booleans, Heights
from fieldwalker.core.feedback import log, progress, stage
from fieldwalker.core.geo.crs import metres_per_unit
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.exclusion import Exclusion
from fieldwalker.core.geo.sources import VectorInput
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.geo.whole_grid import read_whole
from fieldwalker.core.terrain.single_flow import accumulation, flow_directions, stream_links

_BYTES_PER_CELL = 16
_LARGEST_HOLE_M2 = 1e6
# Peck et al. derive streams on cells of 10 m, where 1,000 of them drain.
_COARSE_CELL = 10.0
_STREAM_KM2 = 0.1


class NoStreamError(FieldwalkerError):
    """The DEM is too small to gather a stream."""


class StreamNetwork(NamedTuple):
    """Each cell's flow direction, the cells that drain through it, and whether those make `threshold_km2`.

    The arrays have a rim of one cell.
    """

    directions: Array
    drained_cells: Array
    is_stream: Booleans
    threshold_km2: float

    @classmethod
    def of(cls, heights: Heights, cell: float, min_area: float | None, counted: Booleans | None = None) -> Self:
        """A stream drains at least `min_area` km², or else as much as the `counted` cells do on average."""
        directions = flow_directions(heights, int(_LARGEST_HOLE_M2 / cell**2))
        progress(0.8)
        drained = accumulation(directions)
        km2 = cell**2 / 1e6
        if min_area is None:
            min_cells = float(drained.mean(where=np.isfinite(heights) if counted is None else counted))
        else:
            min_cells = min_area / km2
        if min_cells > drained.max():
            raise NoStreamError(
                tr("No cell drains {:g} km². The largest drained area is {:.3g} km². Lower MIN_AREA.").format(
                    min_area, drained.max() * km2
                )
            )
        log.info(tr("A stream drains at least {:.3g} km², which is {:,.0f} cells.").format(min_cells * km2, min_cells))
        return cls(directions, drained, drained >= max(math.ceil(min_cells - 1e-6), 1), min_cells * km2)

    @classmethod
    def of_dem(cls, dem: Dem, min_area: float | None) -> Self:
        """Read a whole DEM for its streams."""
        with stage(0, 0.15):
            heights = read_whole(dem, _BYTES_PER_CELL)
        with stage(0.15, 1):
            return cls.of(heights, dem.cell, min_area)

    def lines(self, dem: Dem) -> Features:
        """The links between junctions, running downhill, on the DEM's working grid."""
        cells, starts = stream_links(self.directions, self.is_stream)
        rows, cols = np.divmod(cells, self.directions.shape[1])
        link_of = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        lines = shapely.linestrings(dem.grid.cells_to_map(rows - 1, cols - 1), indices=link_of)
        columns = {
            # The last cell may be a junction, which drains other links too.
            "area_km2": self.drained_cells.ravel()[cells[starts[1:] - 2]] * dem.cell**2 / 1e6,
            "length": (shapely.length(lines) * metres_per_unit(dem.grid.crs)).round(1),
        }
        return Features(np.asarray(lines), columns, dem.grid.crs)


def near_drainage(dem: Dem, given: VectorInput | None, distance: float) -> Exclusion:
    """All within `distance` metres of the `given` streams, or else of those that drain 0.1 km² of the DEM."""
    if given:
        return Exclusion.of_layer(given, dem.grid, distance)
    coarse = dem.coarsened(_COARSE_CELL)
    try:
        lines = StreamNetwork.of_dem(coarse, _STREAM_KM2).lines(coarse).shapes
    except NoStreamError:
        lines = np.empty(0, dtype=object)
    return Exclusion(lines, dem.grid, distance)
