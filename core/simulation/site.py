"""Objects in their places, built into a DEM tile by tile."""

import numpy as np
import shapely

from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.crs import convert_points, metres_per_unit
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.tiling import Tile
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.simulation.planting import Specimen


class Site:
    """Objects with their centres on the working grid. They are built on the input's cells, so nothing is resampled."""

    def __init__(self, dem: Dem, specimens: list[Specimen], centres: Array) -> None:
        self._dem, self._specimens, self._centres = dem, specimens, centres
        self._metres = metres_per_unit(dem.grid.crs)
        reach = np.array([each.reach for each in specimens]) / self._metres
        corners = centres[:, None] + reach[:, None, None] * np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]])
        rows, cols = dem.band.grid.map_to_cells(convert_points(corners, dem.grid.crs, dem.crs))
        self._windows = [Window.around(*each) for each in zip(rows, cols, strict=True)]
        self._tree = shapely.STRtree(shapely.box(cols.min(1), rows.min(1), cols.max(1), rows.max(1)))
        self._outlines: dict[int, Array] = {}

    def planted(self, tile: Tile) -> tuple[Window, Array]:
        """A tile of the input, in its own unit, with the objects that reach it."""
        dem, window, heights = self._dem, tile.window, tile.values.copy()
        unit = np.float32(dem.metres_per_height_unit)
        for index in np.sort(
            self._tree.query(shapely.box(window.left - 1, window.top - 1, window.right, window.bottom))
        ):
            plot = self._windows[index]
            points = dem.band.grid.cells_to_map(*np.mgrid[plot.top : plot.bottom, plot.left : plot.right])
            offsets = (convert_points(points, dem.crs, dem.grid.crs) - self._centres[index]) * self._metres
            relief, outline = self._specimens[index].build(
                offsets[..., 0], offsets[..., 1], tile.values_of(plot) * unit
            )
            self._outlines[index] = self._centres[index] + outline / self._metres
            if not (part := plot.overlap(window)).is_empty:
                heights[part.inside(window)] += relief[part.inside(plot)] / unit
        return window, heights

    def labels(self, count: int, kind: str) -> Features:
        """The first `count` objects, once all tiles are planted."""
        specimens = self._specimens[:count]
        columns = {
            "id": np.arange(1, count + 1, dtype=np.int32),
            "class": np.full(count, specimens[0].kind.label, dtype=object),
            "kind": np.full(count, kind, dtype=object),
            "diameter": np.round([2 * each.radius for each in specimens], 2),
            "height": np.round([each.height for each in specimens], 2),
        }
        shapes = np.array([shapely.Polygon(self._outlines[index]) for index in range(count)])
        return Features(shapes, columns, self._dem.grid.crs).to_crs(self._dem.crs)
