"""Writing rasters."""

from collections.abc import Iterable
from pathlib import Path

import rasterio
from rasterio.errors import RasterioError

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.staging import cannot_write
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.grid import Grid, Window
from fieldwalker.core.parallel import thread_count


def write_geotiff(path: Path, grid: Grid, blocks: Iterable[tuple[Window, Array]], unit: str = "") -> None:
    """Write Float32 blocks as a tiled, compressed GeoTIFF; BigTIFF if it may pass 4 GB. The rest is nodata."""
    if path.suffix.lower() not in (".tif", ".tiff"):
        raise FieldwalkerError(f"Rasters are written as GeoTIFF, but the output is {path.name}. End its name in .tif.")
    profile = {
        "driver": "GTiff",
        "width": grid.cols,
        "height": grid.rows,
        "count": 1,
        "dtype": "float32",
        "nodata": float("nan"),
        "crs": grid.crs.to_wkt() if grid.crs else None,
        "transform": grid.transform,
        "tiled": True,
        "compress": "deflate",
        "predictor": 3,
        "zlevel": 1,
        "sparse_ok": True,
        "bigtiff": "if_safer",
        "num_threads": thread_count(),
    }
    try:
        with rasterio.open(path, "w", **profile) as dataset:
            dataset.set_band_unit(1, unit)
            for window, values in blocks:
                dataset.write(values, 1, window=((window.top, window.bottom), (window.left, window.right)))
        _check_complete(path)
    except RasterioError as error:
        raise cannot_write(path.name, error.__cause__ or error) from error


def _check_complete(path: Path) -> None:
    # GDAL only logs a failure of the last flush, as when the disk fills up.
    size = path.stat().st_size
    with rasterio.open(path) as dataset:
        ends = [
            sum(
                int(dataset.get_tag_item(f"BLOCK_{tag}_{col}_{row}", "TIFF", bidx=1) or 0) for tag in ("OFFSET", "SIZE")
            )
            for (row, col), _ in dataset.block_windows(1)
        ]
    if not 0 < max(ends) <= size:
        raise cannot_write(path.name, "the file was cut short")
