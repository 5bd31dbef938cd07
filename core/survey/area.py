"""The ground on which a layer of detections is judged."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from pyproj import CRS

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.dem import Dem, open_outline
from fieldwalker.core.geo.sources import AreaInput, RasterSource, area_source, vector_source
from fieldwalker.core.geo.tiling import map_tiles
from fieldwalker.core.geo.vectors import Features, read_features
from fieldwalker.core.survey.footprint import converted, footprint, seen_in
from fieldwalker.core.survey.record import Searched


class Area(NamedTuple):
    """Polygons, and their true size."""

    shape: shapely.Geometry
    crs: CRS | None
    km2: float

    @property
    def place(self) -> Array:
        """Some points that show where it is."""
        return np.reshape(self.shape.bounds, (2, 2))

    def holds(self, features: Features) -> Array:
        """Which features have their centre in it."""
        return self.meets(Features(np.asarray(shapely.centroid(features.shapes)), {}, features.crs))

    def meets(self, features: Features) -> Array:
        """Which features lie at least partly in it."""
        shapely.prepare(self.shape)
        return np.asarray(shapely.intersects(self.shape, features.to_crs(self.crs).shapes))

    def within(self, other: "Area") -> "Area":
        """Its part in another area."""
        shape = shapely.intersection(self.shape, converted(other.shape, other.crs, self.crs))
        if not shape.area:
            raise FieldwalkerError(tr("AREA lies completely outside the searched ground. Check it and its CRS."))
        return Area(shape, self.crs, self.km2 * shape.area / self.shape.area)


def given_area(layer: AreaInput) -> Area:
    """A layer's polygons, or the cells of a raster that have values."""
    layer = area_source(layer)
    if isinstance(layer, RasterSource):
        with open_outline(layer) as dem:
            return area_with_heights(dem)
    parts = read_features(layer).in_metres()
    union = shapely.union_all(parts.shapes)
    if not union.area:
        raise FieldwalkerError(
            tr("{} has no polygons. Set AREA to polygons or to the DEM.").format(vector_source(layer))
        )
    return Area(union, parts.crs, union.area / 1e6)


def area_with_heights(dem: Dem) -> Area:
    """All of a DEM that a search could see."""
    tiles = list(map_tiles(dem, lambda tile: seen_in(np.isfinite(tile.values), tile.window, dem.grid), halo=0))
    return Area(footprint(tiles, dem), dem.grid.crs, sum(each.cells for each in tiles) * dem.cell**2 / 1e6)


def searched_area(searches: Sequence[Searched]) -> Area | None:
    """The ground of some searches, counted once where they overlap. None without any, or if that of one is lost."""
    if not searches or any(each.shape is None for each in searches):
        return None
    crs = searches[0].crs
    shapes = [converted(each.shape, each.crs, crs) for each in searches]
    # Each adds its share of new ground, so that the sum stays true wherever the CRS distorts.
    union, km2 = shapes[0], searches[0].record.km2
    for shape, each in zip(shapes[1:], searches[1:], strict=True):
        shared = shapely.intersection(shape, union).area / shape.area if shape.area else 0
        union, km2 = shapely.union(union, shape), km2 + each.record.km2 * (1 - shared)
    return Area(union, crs, km2)


def judged_area(searches: Sequence[Searched], area: AreaInput | None, layer: object) -> Area | None:
    """The ground of a layer's searches within the user's `area`. None if there are neither."""
    searched = searched_area(searches)
    if area is not None:
        return given_area(area).within(searched) if searched else given_area(area)
    if searches and not searched:
        raise ground_is_lost(layer, tr("Set AREA to that part."))
    return searched


def ground_is_lost(layer: object, remedy: str) -> FieldwalkerError:
    """The error for a layer that has left its computer without its table of searches."""
    return FieldwalkerError(
        tr(
            "{} does not say which part of its DEM was searched. Only the GeoPackage that the search wrote, and "
            "the computer that ran it, have that information."
        ).format(layer)
        + f" {remedy}"
    )
