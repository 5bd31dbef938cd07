"""Opening raster files, also zipped ones and lists of heights as text."""

import warnings
from collections.abc import Iterable
from pathlib import PurePath

import rasterio
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.formats import CLOUD_SUFFIXES, point_cloud_as_dem
from fieldwalker.common.language import tr
from fieldwalker.core.geo.addresses import is_on_disk, members_of, suffix_of, unreadable
from fieldwalker.core.geo.points.text import TEXT_SUFFIXES, holds_points, is_grid_with_header

RASTER_SUFFIXES = {".tif", ".tiff", ".img", ".vrt", ".bil", ".hgt", ".dem", ".flt", ".sdat", ".gpkg", ".nc", ".grd"}


def open_dataset(path: str) -> DatasetReader:
    """A raster file, or the one raster in a ZIP. A list of points is read through a copy in the user's cache."""
    if path.lower().endswith(".zip"):
        path = _only_raster_in(path.removeprefix("/vsizip/"))
    if suffix_of(path) in CLOUD_SUFFIXES:
        raise point_cloud_as_dem(PurePath(path).name)
    if suffix_of(path) in TEXT_SUFFIXES and is_on_disk(path) and holds_points(path):
        # That module reads rasters through this one.
        from fieldwalker.core.geo.text_grids import cached_copy

        path = str(cached_copy(path))
    is_gzipped = path.lower().endswith(".gz") and not path.startswith("/vsigzip/")
    try:
        with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            return rasterio.open(f"/vsigzip/{path}" if is_gzipped else path)
    except (RasterioError, OSError, UnicodeError) as error:
        raise unreadable(path, error) from error


def _only_raster_in(path: str) -> str:
    members = members_of(path)
    rasters = [*filter(is_raster, members), *text_rasters(members)] or [
        each for each in members if suffix_of(each) in CLOUD_SUFFIXES
    ][:1]
    if len(rasters) != 1:
        raise FieldwalkerError(tr("{} contains {} rasters. Unpack it and choose one.").format(path, len(rasters)))
    return rasters[0]


def is_raster(address: str) -> bool:
    """Whether a file is named as a raster that is not text. An ESRI grid is a folder, opened by its header."""
    return suffix_of(address) in RASTER_SUFFIXES or PurePath(address).name.lower() == "hdr.adf"


def text_rasters(addresses: Iterable[str]) -> list[str]:
    """The files that hold heights as text."""
    texts = (each for each in addresses if suffix_of(each) in TEXT_SUFFIXES)
    return [each for each in texts if is_grid_with_header(each) or holds_points(each)]
