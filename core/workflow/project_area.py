"""The area that a survey is to cover, and the part of it that had no heights."""

from dataclasses import replace

import numpy as np
import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.geo.crs import describe_place, metres_per_unit
from fieldwalker.core.geo.dem import Dem, open_dem
from fieldwalker.core.geo.sources import AreaInput, RasterSource, area_source
from fieldwalker.core.geo.tiling import map_tiles
from fieldwalker.core.geo.vectors import read_features
from fieldwalker.core.survey.footprint import converted, footprint, polygons_in, seen_in


def project_area(mask: AreaInput | None, buffer: float, dem: Dem) -> shapely.MultiPolygon:
    """The area with its buffer, on the working grid's map. Without a mask it is the DEM's rectangle."""
    rectangle = converted(shapely.Polygon(dem.band.grid.corners), dem.crs, dem.grid.crs)
    source = None if mask is None else area_source(mask)
    if buffer and (source is None or isinstance(source, RasterSource)):
        raise FieldwalkerError(tr("BUFFER needs polygons, lines or points in MASK."))
    if source is None:
        return rectangle
    if isinstance(source, RasterSource):
        # A land mask may cover a whole country.
        return polygons_in(shapely.intersection(_cells_inside(source, dem), rectangle))
    given = read_features(source)
    shapes = given.to_crs(dem.grid.crs).shapes
    shapes = shapes[np.isfinite(shapely.bounds(shapes)).all(axis=1)]
    area = polygons_in(shapely.union_all(shapely.buffer(shapes, buffer / metres_per_unit(dem.grid.crs))))
    if not len(given) or not (buffer or shapely.area(given.shapes).all()):
        text = tr("{} is empty, or contains lines or points. Choose polygons as the area, or set BUFFER.")
        raise FieldwalkerError(text.format(source))
    if not area.intersects(rectangle):
        text = tr("The area lies around {} and the DEM around {}, so they do not meet. Check the CRS of each.")
        places = describe_place(given.centres, given.crs), describe_place(dem.band.grid.corners, dem.crs)
        raise FieldwalkerError(text.format(*places))
    return area


def _cells_inside(mask: RasterSource, dem: Dem) -> shapely.MultiPolygon:
    with open_dem(replace(mask, check=False, height_unit="metres")) as cells:
        seen = map_tiles(cells, lambda tile: seen_in(np.abs(tile.values) > 0, tile.window, cells.grid), halo=0)
        return converted(footprint(seen, cells), cells.grid.crs, dem.grid.crs)


def without_heights(area: shapely.Geometry, searched: shapely.Geometry, dem: Dem) -> shapely.MultiPolygon:
    """The part of an area that was not searched, less the slivers that cells leave along a slanting edge."""
    parts = shapely.get_parts(polygons_in(shapely.difference(area, searched)))
    widths = 2 * shapely.area(parts) / shapely.length(parts) * metres_per_unit(dem.grid.crs)
    return shapely.MultiPolygon(list(parts[widths > dem.cell]))
