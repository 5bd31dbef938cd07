"""Ground that the user has ruled out."""

from hashlib import sha256
from typing import Self

import numpy as np
import shapely

from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.crs import metres_per_unit
from fieldwalker.core.geo.grid import Grid
from fieldwalker.core.geo.sources import VectorInput, vector_source
from fieldwalker.core.geo.vectors import read_features


class Exclusion:
    """All within `distance` metres of some points, lines or polygons in a grid's CRS."""

    def __init__(self, shapes: Array, grid: Grid, distance: float) -> None:
        self._tree = shapely.STRtree(shapes)
        self._distance, self._metres = distance, metres_per_unit(grid.crs)

    @classmethod
    def of_layer(cls, layer: VectorInput, grid: Grid, distance: float) -> Self:
        """The surroundings of a layer's features."""
        exclusion = cls(read_features(layer).to_crs(grid.crs).shapes, grid, distance)
        if not len(exclusion._tree.query(shapely.Polygon(grid.corners))):
            log.warning(
                tr("No feature of {} lies on the DEM, so nothing is excluded. Check its CRS.").format(
                    vector_source(layer)
                )
            )
        return exclusion

    def fingerprint(self) -> object:
        """What tells it from other exclusions."""
        return sha256(b"".join(shapely.to_wkb(self._tree.geometries))).digest(), self._distance

    def allows(self, shapes: Array, margin: float = 0) -> Array:
        """Which geometries, in the grid's CRS, keep clear of it by `margin` metres."""
        reach = (self._distance + margin) / self._metres
        allowed = np.ones(len(shapes), dtype=bool)
        if len(shapes):
            around = shapely.box(*(shapely.total_bounds(shapes) + reach * np.array([-1, -1, 1, 1])))
            nearby = self._tree.geometries[self._tree.query(around)]
            # The layer's features are the query, which gets prepared: one lake may have a million vertices.
            allowed[shapely.STRtree(shapes).query(nearby, "dwithin", reach)[1]] = False
        return allowed

    def taken_from(self, area: shapely.Geometry) -> shapely.Geometry:
        """An area in the grid's CRS, less the excluded ground."""
        reach = self._distance / self._metres
        nearby = self._tree.geometries[self._tree.query(shapely.envelope(area).buffer(reach))]
        zones = shapely.buffer(shapely.simplify(nearby, reach / 20), reach, quad_segs=4) if reach else nearby
        zones = zones[shapely.area(zones) > 0]
        return shapely.difference(area, shapely.union_all(zones)) if len(zones) else area
