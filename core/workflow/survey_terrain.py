"""The terrain of a survey: a DEM, a folder of tiles, or a folder of point clouds."""

from dataclasses import replace
from pathlib import Path

import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.formats import CLOUD_SUFFIXES
from fieldwalker.common.language import tr
from fieldwalker.common.units import HEIGHT_UNITS, SURROUNDINGS
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.crs import metres_per_unit, metric_crs, parse_crs
from fieldwalker.core.geo.deliveries import Delivery
from fieldwalker.core.geo.points.gridding import Gridding, origin_of, write_dem
from fieldwalker.core.geo.points.store import grown
from fieldwalker.core.geo.sources import AreaInput, RasterInput, RasterSource, VectorSource, area_source, raster_source
from fieldwalker.core.geo.vectors import read_features
from fieldwalker.core.mosaic.mosaic import dem_names, mosaic_beside
from fieldwalker.core.mosaic.tiles import has_delivered_tiles


def terrain_source(
    dem: RasterInput | None,
    folder: RasterInput | None,
    pattern: str,
    survey: Path,
    mask: AreaInput | None,
    buffer: float,
) -> RasterSource:
    """A folder comes before a DEM, since a dialog starts with one. Its DEM is written beside the survey."""
    if not folder:
        if dem is None:
            raise FieldwalkerError(tr("Set either INPUT or FOLDER."))
        return raster_source(dem)
    source = raster_source(folder)
    delivery = Delivery.in_folder(Path(source.path), pattern)
    if delivery.with_suffix(CLOUD_SUFFIXES) and not has_delivered_tiles(delivery):
        extent = [*source.extent, source.extent_crs] if source.extent else _extent_round(mask, buffer)
        settings = Gridding(crs=parse_crs(source.crs), height_unit=HEIGHT_UNITS.get(source.height_unit), extent=extent)
        return replace(source, path=str(_dem_of_points(delivery, settings, survey)), height_unit="auto")
    mosaic = mosaic_beside(survey, delivery, source.check)
    log.info(tr("The folder's tiles are joined in {}. Keep that file and the tiles for the review.").format(mosaic))
    return replace(source, path=str(mosaic))


def _extent_round(mask: AreaInput | None, buffer: float) -> list[object] | None:
    source = None if mask is None else area_source(mask)
    if not isinstance(source, VectorSource) or not len(area := read_features(source)):
        return None
    area = area.to_crs(metric_crs(area.crs, area.shapes))
    box = grown(shapely.total_bounds(area.shapes), (buffer + SURROUNDINGS) / metres_per_unit(area.crs))
    return [*box.tolist(), area.crs and area.crs.to_wkt()]


def _dem_of_points(delivery: Delivery, settings: Gridding, survey: Path) -> Path:
    """An earlier DEM of the same files is used again, and no other is replaced."""
    files = delivery.with_suffix(CLOUD_SUFFIXES)
    delivery.use_whole(files)
    origin = settings.origin(files)
    for dem in dem_names(survey, ".tif"):
        density = dem.with_stem(f"{dem.stem}_density")
        if not (dem.exists() or density.exists()):
            write_dem(files, settings, dem, density)
        if origin_of(dem) == origin:
            break
    log.info(tr("The DEM of the folder's point clouds is {}. Keep it for the review.").format(dem))
    return dem
