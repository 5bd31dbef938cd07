"""What to ask a catalogue for: the days and the ground."""

import datetime
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from pyproj import CRS

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import label_of, tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.band import open_band
from fieldwalker.core.geo.crs import LONGITUDE_LATITUDE, convert_points, is_on_earth, parse_crs
from fieldwalker.core.geo.sources import AreaInput, RasterSource, area_source
from fieldwalker.core.geo.vectors import read_features

# About one whole scene, which is a gigabyte a date.
_MOST_KM2 = 15_000


def days_between(
    first: datetime.date | str | None, last: datetime.date | str | None
) -> tuple[datetime.date, datetime.date]:
    """Two dates, in order."""
    start, end = _day("FROM", first), _day("TO", last)
    if start > end:
        raise FieldwalkerError(tr("FROM is {} and TO is {}. Give the earlier date as FROM.").format(start, end))
    return start, end


def _day(name: str, value: datetime.date | str | None) -> datetime.date:
    try:
        return datetime.datetime.fromisoformat(str(value).strip()).date()
    except ValueError as error:
        message = tr("A catalogue needs a date in {}, written like 2024-06-30.")
        raise FieldwalkerError(message.format(label_of(name))) from error


def extent_to_fetch(extent: Sequence[Any] | None, cover: Sequence[AreaInput]) -> tuple[list[Any], Array]:
    """The extent, or else one round the layers, and its border in degrees. Refuse one that is too large."""
    boxes = [(extent[:4], parse_crs([*extent, None][4]))] if extent else list(map(_box_of, cover))
    if not boxes or not all(is_on_earth(crs) for _, crs in boxes):
        raise FieldwalkerError(tr("A catalogue needs EXTENT or COVER, with a CRS."))
    crs = boxes[0][1]
    corners = np.concatenate([convert_points(_border(box), own, crs) for box, own in boxes])
    box = [*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist()]
    outline = convert_points(_border(box), crs, LONGITUDE_LATITUDE)
    km2 = abs(LONGITUDE_LATITUDE.get_geod().polygon_area_perimeter(*outline.T)[0]) / 1e6  # type: ignore[union-attr]
    if not 0 < km2 <= _MOST_KM2:
        message = tr("The extent covers {:,.0f} km². From a catalogue, it must be over 0 and at most {:,} km².")
        raise FieldwalkerError(message.format(km2, _MOST_KM2))
    return [*box, crs and crs.to_wkt()], outline


def _box_of(layer: AreaInput) -> tuple[Sequence[float], CRS | None]:
    source = area_source(layer)
    if isinstance(source, RasterSource):
        with open_band(source) as band:
            return shapely.MultiPoint(band.grid.corners).bounds, band.grid.crs
    features = read_features(source)
    return shapely.total_bounds(features.shapes).tolist(), features.crs


def _border(box: Sequence[float]) -> Array:
    rectangle = shapely.box(*np.nan_to_num(box))
    return np.asarray(shapely.get_coordinates(rectangle.segmentize(rectangle.length / 40 or 1)))
