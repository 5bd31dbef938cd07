"""A layer is more than its path: what the user set for it travels along."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath

import pyogrio
from pyogrio.errors import DataSourceError
from pyogrio.util import vsi_path

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.formats import VECTOR_DRIVERS
from fieldwalker.common.language import tr
from fieldwalker.common.overwriting import split_table, table_address
from fieldwalker.common.staging import AnyPath, is_database


@dataclass(frozen=True)
class RasterSource:
    """One band of a raster, with settings that override the file's.

    `nodata` lists ranges of stored values, both ends included, that are missing too. `extent` clips the raster
    to west, south, east and north, in `extent_crs` or else in its own CRS. Without `check`, a DEM is taken as
    it is, however unlike one it looks.
    """

    path: str
    band: int = 1
    crs: str | None = None
    nodata: Sequence[Sequence[float]] = ()
    use_declared_nodata: bool = True
    height_unit: str = "auto"
    extent: Sequence[float] | None = None
    extent_crs: str | None = None
    name: str | None = None
    check: bool = True


@dataclass(frozen=True)
class VectorSource:
    """One layer of a vector file. `name` is what messages call it. A copy has its source's address as `origin`."""

    path: str
    layer: str | None = None
    crs: str | None = None
    name: str | None = None
    origin: str | None = None

    def __str__(self) -> str:
        """Its name in messages."""
        return self.name or self.layer or PurePath(self.path).name


RasterInput = RasterSource | AnyPath
VectorInput = VectorSource | AnyPath
# Polygons, or the cells of a raster.
AreaInput = RasterSource | VectorSource | AnyPath


def raster_source(raster: RasterInput) -> RasterSource:
    """Accept a bare path wherever a raster is asked for."""
    return raster if isinstance(raster, RasterSource) else RasterSource(os.fspath(raster))


def vector_source(vector: VectorInput) -> VectorSource:
    """Accept a bare path, or `file.gpkg|layername=table`, wherever a vector layer is asked for."""
    return vector if isinstance(vector, VectorSource) else VectorSource(*split_table(vector))


def refuse_misread_path(path: AnyPath) -> None:
    """Refuse a path that pyogrio would take for a web address or an archive's member. On Windows none is."""
    text = os.fspath(path)
    if ("!" in text or ";" in text) and not re.search(r"^/vsi|\.zip\b", text) and vsi_path(text) != text:
        raise FieldwalkerError(
            tr("The path {} contains a ! or a ;, which is not allowed for layers. Rename it.").format(text)
        )


def area_source(area: AreaInput) -> RasterSource | VectorSource:
    """Where polygons or a raster will do, a bare path stands for what its file holds. Polygons come first."""
    if isinstance(area, RasterSource | VectorSource):
        return area
    path, table = split_table(area)
    with suppress(DataSourceError):
        if table or len(pyogrio.list_layers(path)):
            return VectorSource(path, table)
    return (
        VectorSource(path)
        if PurePath(path).suffix.lower() in VECTOR_DRIVERS and not is_database(path)
        else RasterSource(path)
    )


def paths_of(*inputs: RasterSource | VectorSource | AnyPath | None) -> list[AnyPath]:
    """The addresses of the inputs that were given."""
    return [
        (each.origin or table_address(each.path, each.layer))
        if isinstance(each, VectorSource)
        else (each.path if isinstance(each, RasterSource) else each)
        for each in inputs
        if each
    ]
