"""Ground that the user has ruled out."""

import numpy as np
import shapely

from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.crs import metres_per_unit
from fieldwalker.core.geo.grid import Grid
from fieldwalker.core.geo.sources import VectorInput, vector_source
from fieldwalker.core.geo.vectors import read_features


class Exclusion:
    """All within `distance` metres of a layer's points, lines or polygons."""

    def __init__(self, layer: VectorInput, grid: Grid, distance: float) -> None:
        self._tree = shapely.STRtree(read_features(layer).to_crs(grid.crs).shapes)
        self._reach = distance / metres_per_unit(grid.crs)
        if not len(self._tree.query(shapely.Polygon(grid.corners))):
            log.warning(f"No feature of {vector_source(layer)} lies on the DEM, so nothing is excluded. Check its CRS.")

    def allows(self, shapes: Array) -> Array:
        """Which geometries, in the grid's CRS, keep clear of it."""
        allowed = np.ones(len(shapes), dtype=bool)
        if len(shapes):
            around = shapely.box(*(shapely.total_bounds(shapes) + self._reach * np.array([-1, -1, 1, 1])))
            nearby = self._tree.geometries[self._tree.query(around)]
            # The layer's features are the query, which gets prepared: one lake may have a million vertices.
            allowed[shapely.STRtree(shapes).query(nearby, "dwithin", self._reach)[1]] = False
        return allowed
