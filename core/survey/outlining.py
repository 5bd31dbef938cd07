"""From a user's mark, which is a point or an outline, to a measured outline."""

from typing import NamedTuple

import numpy as np
import shapely

from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Window, pixels_to_cells
from fieldwalker.core.geo.tiling import Tile
from fieldwalker.core.survey.measurement import measure
from fieldwalker.core.survey.oval_fit import Oval, fit_at, fit_near

# The metres across of the largest feature that a point usually stands for.
USUAL_MAX_DIAMETER = 60.0

_VERTICES = 48
# In cells. A smaller object has too few of them for a shape, and a larger one is no single earthwork.
_LEAST_RADIUS, _MOST_RADIUS = 2.0, 600
# Below this share, the fit has found no more than the ground's own bumps.
_LEAST_EXPLAINED = 0.4


class Outlined(NamedTuple):
    """A polygon on the working grid's map, its SIZE_FIELDS, and the share of its relief that an oval explains."""

    shape: shapely.Geometry
    sizes: dict[str, float]
    fit: float


def outlined(
    mark: shapely.Geometry, dem: Dem, *, max_diameter: float = USUAL_MAX_DIAMETER, keeps_outline: bool = False
) -> Outlined | None:
    """The rise or the hollow at a mark on the working grid's map. None if there is none, or it cannot be measured.

    An outline stays as it is with `keeps_outline`, or if no oval fits.
    """
    pixels = shapely.transform(mark, dem.grid.map_to_pixels)
    drawn = _oval_round(shapely.get_coordinates(pixels))
    is_point = drawn.short < _LEAST_RADIUS and not (keeps_outline and mark.area)
    if drawn.long > _MOST_RADIUS:
        return None
    most_radius = max(max_diameter / 2 / dem.cell, _LEAST_RADIUS)
    reach = 2 * (most_radius if is_point else drawn.long)
    tile = Tile.read(dem, Window.around(*pixels_to_cells(np.array([[drawn.x, drawn.y]]))), int(reach) + 4)
    if is_point:
        fit = fit_at(drawn.x, drawn.y, tile, _LEAST_RADIUS, most_radius)
    else:
        fit = None if keeps_outline and mark.area else fit_near(drawn, tile)
    if fit and fit.explained >= _LEAST_EXPLAINED:
        ring, explained = fit.oval.outline(_VERTICES), round(fit.explained, 2)
        shape = shapely.Polygon(dem.grid.pixels_to_map(ring))
    elif is_point:
        return None
    else:
        ring, explained, shape = _even_ring(pixels), 0, mark
    sizes = {name: float(each[0]) for name, each in measure(ring[None], tile).items()}
    return None if np.isnan(sizes["height"]) else Outlined(shape, sizes, explained)


def _even_ring(shape: shapely.Geometry) -> Array:
    """Vertices at equal steps round a polygon, or round the hull of anything else."""
    ring = (shape if isinstance(shape, shapely.Polygon) else shape.convex_hull).exterior
    steps = np.arange(4 * _VERTICES) / (4 * _VERTICES)
    return np.asarray(shapely.get_coordinates(shapely.line_interpolate_point(ring, steps, normalized=True)))


def _oval_round(marks: Array) -> Oval:
    """The oval in the smallest rectangle round some pixels."""
    origin = marks.mean(axis=0)
    rectangle = shapely.oriented_envelope(shapely.multipoints(marks - origin))
    if not rectangle.area:
        return Oval(origin[0], origin[1], 0, 0, 0)
    corners = shapely.get_coordinates(rectangle)[:4]
    short, long = sorted(np.diff(corners[:3], axis=0) @ [1, 1j], key=abs)
    x, y = origin + corners.mean(axis=0)
    return Oval(x, y, abs(long) / 2, abs(short) / 2, float(np.angle(long)))
