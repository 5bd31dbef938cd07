"""The record of a search. Every detection carries it, so that it survives filters and merges."""

import hashlib
import json
import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import shapely
from platformdirs import user_data_path
from pyproj import CRS
from shapely.errors import GEOSException

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.verdicts import SEARCH_FIELD
from fieldwalker.core.geo.crs import LONGITUDE_LATITUDE, convert_points, is_on_earth, parse_crs
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.survey.footprint import converted
from fieldwalker.core.version import VERSION

# Among the settings of a search for what resembles some sites, their number.
LIKENESS_SETTING = "like"

# What a shapefile holds of a text.
_MOST_CHARACTERS = 254


@dataclass(frozen=True)
class SearchRecord:
    """The settings, the area that was seen, and where that lies.

    If it is the DEM's whole rectangle, `corners` are that, in longitude and latitude if `lonlat`. If not, `ground` is
    the id of its outline. `unit` is the metres of the DEM's heights, and `classes` are those that the model knows.
    """

    settings: dict[str, Any]
    km2: float
    corners: list[list[float]] | None = None
    lonlat: bool | None = None
    ground: str | None = None
    unit: float | None = None
    classes: list[str] | None = None

    @cached_property
    def text(self) -> str:
        """As JSON, short enough for a shapefile."""
        fields = {name: value for name, value in asdict(self).items() if value is not None}
        text = json.dumps(fields, separators=(",", ":"), ensure_ascii=False)
        return replace(self, classes=None).text if self.classes and len(text.encode()) > _MOST_CHARACTERS else text


@dataclass(frozen=True)
class Searched:
    """A search with its ground. `shape` is None if that is lost, and only the DEM's rectangle unless `is_exact`."""

    record: SearchRecord
    shape: shapely.Geometry | None
    crs: CRS | None
    is_exact: bool = True
    dem: str | None = None
    date: str | None = None
    version: str | None = None

    @classmethod
    def of(
        cls, dem: Dem, settings: dict[str, Any], km2: float, shape: shapely.Geometry, classes: list[str] | None = None
    ) -> Self:
        """The record of searching `shape`, on the working grid's map. Its outline is kept for layers that cannot."""
        shape, unit = converted(shape, dem.grid.crs, dem.crs), float(f"{dem.metres_per_height_unit:.4g}")
        record = SearchRecord(settings, round(km2, 4), unit=None if unit == 1 else unit, classes=classes)
        rectangle = shapely.Polygon(dem.band.grid.corners)
        whole = replace(record, corners=corners_of(dem), lonlat=is_on_earth(dem.crs))
        is_whole = shape.area > rectangle.area * (1 - 1e-9) and shape.covers(rectangle.buffer(-rectangle.length / 1e7))
        if is_whole and len(whole.text.encode()) <= _MOST_CHARACTERS:
            record = whole
        else:
            record = replace(record, ground=_keep_outline(shape, dem.crs))
        date = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        return cls(record, shape, dem.crs, dem=dem.name, date=date, version=VERSION)

    @classmethod
    def recalled(cls, record: SearchRecord, crs: CRS | None) -> Self:
        """What the record itself tells of its ground, or the outline that this computer kept. `crs` is its layer's."""
        if record.corners is None:
            return cls(record, *_kept_outline(record.ground or ""))
        corners = np.array(record.corners)
        if not record.lonlat:
            shape = shapely.Polygon(corners)
            return cls(record, shape, crs, is_exact=record.km2 * 1e6 > 0.97 * shape.area - 100)
        if not is_on_earth(crs):
            return cls(record, None, crs)
        metres = abs(LONGITUDE_LATITUDE.get_geod().polygon_area_perimeter(*corners.T)[0])  # type: ignore[union-attr]
        shape = shapely.Polygon(convert_points(corners, LONGITUDE_LATITUDE, crs, as_chosen=False))
        # Released layers give the DEM's corners also where only a part of it was searched.
        return cls(record, shape, crs, is_exact=record.km2 * 1e6 > 0.97 * metres - 100)


def corners_of(dem: Dem) -> list[list[float]]:
    """The DEM's corners as a record holds them."""
    if not is_on_earth(dem.crs):
        return list(dem.band.grid.corners.round(2).tolist())
    return list(convert_points(dem.band.grid.corners, dem.crs, LONGITUDE_LATITUDE, as_chosen=False).round(5).tolist())


def parse_searches(texts: Iterable[object]) -> list[SearchRecord]:
    """The distinct searches in a column. Rows that were drawn have none."""
    try:
        return [SearchRecord(**json.loads(text)) for text in sorted({str(each or "").strip() for each in texts} - {""})]
    except (ValueError, TypeError) as error:
        raise FieldwalkerError(
            tr("The field '{}' is damaged in some rows. Use the layer as it was made.").format(SEARCH_FIELD)
        ) from error


def _outlines_folder() -> Path:
    return user_data_path("fieldwalker", appauthor=False) / "searched"


def _keep_outline(shape: shapely.Geometry, crs: CRS | None) -> str:
    """Keep it for temporary layers, shapefiles and merged layers, which have no table of searches. Returns its id."""
    content = (crs.to_wkt() if crs else "").encode() + b"\0" + shapely.to_wkb(shapely.normalize(shape))
    name, folder = hashlib.sha256(content).hexdigest()[:12], _outlines_folder()
    # If this fails, scoring such a layer asks for the area.
    with suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        (draft := folder / uuid.uuid4().hex).write_bytes(content)
        draft.replace(folder / name)
    return name


def _kept_outline(name: str) -> tuple[shapely.Geometry | None, CRS | None]:
    with suppress(OSError, ValueError, GEOSException):
        # The name comes from a user's file, so it is made sure to be only digits.
        crs, _, wkb = (_outlines_folder() / f"{int(name, 16):012x}").read_bytes().partition(b"\0")
        return shapely.from_wkb(wkb), parse_crs(crs.decode())
    return None, None
