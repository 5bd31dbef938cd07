"""Writing pictures as GeoTIFFs, or as PNG or JPEG with a world file."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import rasterio
import rasterio.shutil
from rasterio._err import CPLE_BaseError

from fieldwalker.common.contents import CAPTION_TAG, PICTURE
from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.staging import AnyPath, cannot_write
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.geotiff import GeoTiffWriter
from fieldwalker.core.relief.rendering import Rendering

# GDAL's driver, the world file's suffix, and the most cells a side.
_PLAIN_FORMATS = {
    ".png": ("PNG", ".pgw", 1_000_000),
    ".jpg": ("JPEG", ".jgw", 65_500),
    ".jpeg": ("JPEG", ".jgw", 65_500),
}


def is_plain_picture(path: AnyPath) -> bool:
    """Whether the name is that of a PNG or a JPEG, which any program shows as it is stored."""
    return Path(path).suffix.lower() in _PLAIN_FORMATS


def write_pictures(renderings: Sequence[Rendering], paths: Sequence[Path]) -> None:
    """Draw renderings of one canvas in one pass. Each path lies in a folder of its own."""
    canvas = renderings[0].canvas
    grid = canvas.dem.band.grid
    for path in filter(is_plain_picture, paths):
        if max(grid.rows, grid.cols) > (most := _PLAIN_FORMATS[path.suffix.lower()][2]):
            message = tr("{} can be at most {:,} cells wide and high. Write a GeoTIFF, or set EXTENT.")
            raise FieldwalkerError(message.format(path.name, most))
    tiffs = [path.with_suffix(".tif") if is_plain_picture(path) else path for path in paths]
    with ExitStack() as stack:
        writers = []
        for each, tiff, path in zip(renderings, tiffs, paths, strict=True):
            labels, tags = list(map(BandLabel, each.band_names)), {CAPTION_TAG: each.caption}
            writer = GeoTiffWriter(tiff, grid, labels, content=PICTURE, tags=tags, has_overviews=tiff == path)
            writers.append(stack.enter_context(writer))
        for window, pictures in canvas.blocks(renderings):
            for writer, bands in zip(writers, pictures, strict=True):
                writer.write(window, bands)
    for each, tiff, path in zip(renderings, tiffs, paths, strict=True):
        if tiff != path:
            _convert(tiff, path, each.caption)


def _convert(tiff: Path, path: Path, caption: str) -> None:
    driver, world_suffix, _ = _PLAIN_FORMATS[path.suffix.lower()]
    options = {"zlevel": 1, "description": caption}
    if driver == "JPEG":
        options = {"quality": 92, "comment": caption}
        # Its errors would turn light cells into nodata. Missing ones are simply white.
        with rasterio.open(tiff, "r+") as dataset:
            dataset.nodata = None
    try:
        rasterio.shutil.copy(tiff, path, driver=driver, worldfile=True, **options)
    except CPLE_BaseError as error:
        raise cannot_write(path.name, error) from error
    path.with_suffix(".wld").rename(path.with_suffix(world_suffix))
    tiff.unlink()
