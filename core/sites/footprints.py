"""The cells that sites cover."""

import numpy as np
import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array, Geometries
from fieldwalker.core.geo.grid import Grid, Window
from fieldwalker.core.geo.masks import Rasterizer

_MOST_CELLS = 2_000_000


def site_cells(shapes: Geometries, grid: Grid, footprint: int) -> Array:
    """Three rows: the site, row and column of every cell that a site covers, nearest its centre first."""
    placed = np.flatnonzero(np.isfinite(shapely.bounds(shapes)).all(axis=1))
    areas = shapely.area(shapely.intersection(shapes[placed], shapely.Polygon(grid.corners)))
    if np.where(areas > 0, areas / abs(grid.transform.determinant), footprint**2).sum() > _MOST_CELLS:
        raise FieldwalkerError(
            tr("The sites cover more than {:,} cells. Use their centres, or coarser factors.").format(_MOST_CELLS)
        )
    parts = [np.empty((3, 0), dtype=np.int64)]
    centres = np.array(grid.map_to_cells(shapely.get_coordinates(shapely.point_on_surface(shapes[placed])))).T
    for index, centre in zip(placed, centres, strict=True):
        cells = _cells_of(shapes[index], centre[:, None], grid, footprint)
        parts.append(np.vstack([np.full(cells.shape[1], index), cells]))
    return np.hstack(parts)


def _cells_of(shape: shapely.Geometry, centre: Array, grid: Grid, footprint: int) -> Array:
    cells = _inside(shape, grid) if shape.area else _square(centre, footprint)
    # An outline smaller than a cell may hold no cell's centre, and then keeps the cell under it.
    cells = cells if cells.size else _square(centre, 1)
    return cells[:, np.argsort(np.hypot(*(cells - centre)), kind="stable")]


def _square(centre: Array, side: int) -> Array:
    return np.asarray(np.indices((side, side)).reshape(2, -1) + np.floor(centre + 1 - side / 2).astype(np.int64))


def _inside(outline: shapely.Geometry, grid: Grid) -> Array:
    window = Window.around(*grid.map_to_cells(shapely.get_coordinates(outline))).overlap(grid.window)
    if window.is_empty:
        return np.empty((2, 0), dtype=np.int64)
    rows, cols = np.nonzero(Rasterizer(np.array([outline]), grid).read(window))
    return np.stack([rows + window.top, cols + window.left])
