"""Opening raster files, zipped ones too."""

import os
import warnings
import zipfile
from pathlib import PurePath

import rasterio
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr

RASTER_SUFFIXES = {".tif", ".tiff", ".asc", ".xyz", ".img", ".vrt", ".bil", ".hgt", ".dem", ".flt", ".sdat"}


def open_dataset(path: str) -> DatasetReader:
    """A raster file, or the one raster in a zip."""
    if path.lower().endswith(".zip"):
        rasters = rasters_in_zip(path.removeprefix("/vsizip/"))
        if len(rasters) != 1:
            raise FieldwalkerError(
                tr("{} holds {} rasters, not one. Unpack it and choose a file.").format(path, len(rasters))
            )
        path = rasters[0]
    try:
        with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            return rasterio.open(path)
    except (RasterioError, OSError, UnicodeError) as error:
        raise unreadable(path, error) from error


def rasters_in_zip(path: str) -> list[str]:
    """The addresses by which GDAL opens the rasters in a zip."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
    except (OSError, zipfile.BadZipFile) as error:
        raise unreadable(path, error) from error
    rasters = [name for name in names if PurePath(name).suffix.lower() in RASTER_SUFFIXES]
    return [f"/vsizip/{os.path.abspath(path)}/{name}" for name in rasters]


def unreadable(path: str, cause: BaseException) -> FieldwalkerError:
    """The error for any failed read."""
    return FieldwalkerError(
        tr("Cannot read {}: {}. If the file is damaged or cut short, fetch it again.").format(
            path, str(cause).rstrip(".")
        )
    )
