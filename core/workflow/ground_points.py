"""How many ground points each detection rests on, where the DEM was made from point clouds."""

from pathlib import Path

import numpy as np
import shapely

from fieldwalker.common.verdicts import FEW_POINTS_FIELD, POINTS_FIELD
from fieldwalker.core.geo.band import Band, open_band
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.points.gridding import density_of
from fieldwalker.core.geo.sources import RasterSource
from fieldwalker.core.survey.detections import Detections

# With fewer points, or fewer per m², one bush that was classed as ground makes a mound, and a few triangles its shape.
_FEWEST_POINTS, _FEWEST_PER_M2 = 15, 0.25


def with_ground_points(found: Detections, dem: Dem) -> Detections:
    """The detections with their number of ground points and whether those are few, if the DEM's density is known."""
    # A folder of irregular text files makes a mosaic of one such DEM.
    tiles = list(dem.band.tiles_in(dem.band.grid.window).values())
    path = density_of(Path(tiles[0] if len(tiles) == 1 else dem.files[0]))
    if path is None:
        return found
    with open_band(RasterSource(str(path))) as density:
        outlines = found.to_crs(density.grid.crs).shapes
        points, areas = np.reshape([_points_in(outline, density) for outline in outlines], (-1, 2)).T
    are_few = points < np.maximum(_FEWEST_POINTS, _FEWEST_PER_M2 * areas)
    return found.with_columns({POINTS_FIELD: points.astype(np.int64), FEW_POINTS_FIELD: are_few.astype(np.int64)})


def _points_in(outline: shapely.Geometry, density: Band) -> tuple[int, float]:
    """The points in the cells whose centres lie in an outline, and the area of those cells in m²."""
    grid = density.grid
    window = Window.around(*grid.map_to_cells(shapely.bounds(outline).reshape(2, 2)))
    centres = grid.clipped(window).cells_to_map(*np.indices((window.rows, window.cols)))
    is_inside = shapely.contains_xy(outline, centres[..., 0], centres[..., 1])
    return round(np.nansum(density.read(window)[is_inside]) * grid.cell**2), is_inside.sum() * grid.cell**2
