"""Writing rasters."""

import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from affine import Affine
from rasterio.enums import Resampling
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetWriter

from fieldwalker.common.contents import CONTENT_TAG, DERIVED
from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.staging import cannot_write
from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.geo.band_label import BandLabel
from fieldwalker.core.geo.grid import Grid, Window
from fieldwalker.core.parallel import thread_count

BYTE_NODATA = 255

# Zstandard is faster than Deflate, but ArcGIS and some builds of QGIS cannot read it.
_FOR_FLOATS = {"dtype": "float32", "nodata": np.nan, "compress": "deflate", "zlevel": 1, "predictor": 3}
_FOR_BYTES = {"dtype": "uint8", "nodata": BYTE_NODATA, "compress": "deflate", "zlevel": 1, "predictor": 2}
_STORAGE = {
    "uint8": _FOR_BYTES,
    "int32": _FOR_BYTES | {"dtype": "int32", "nodata": 0},
    "float64": _FOR_FLOATS | {"dtype": "float64"},
}

# Overviews start at a quarter: halves would cost three times as much to write, and gain little on screen.
_SHRINK = 4
_FITS_A_SCREEN = 1024


def write_geotiff(
    path: Path,
    grid: Grid,
    blocks: Iterable[tuple[Window, Array]],
    labels: Sequence[BandLabel] = (),
    *,
    content: str = DERIVED,
    tags: Mapping[str, str] | None = None,
) -> None:
    """Write blocks of floats, bytes or int32 ids, in one band or several, as a tiled and compressed GeoTIFF.

    The file states its `content`, so that only heights are later taken for a DEM.
    It is a BigTIFF if it may pass 4 GB, and a large one gets overviews in an .ovr file.
    Cells that no block covers are nodata: NaN, BYTE_NODATA or the id 0.
    """
    if path.suffix.lower() not in (".tif", ".tiff"):
        raise FieldwalkerError(
            tr("Rasters are written as GeoTIFF, but the output is {}. End its name in .tif.").format(path.name)
        )
    blocks = iter(blocks)
    first = next(blocks)
    bands = len(first[1]) if first[1].ndim == 3 else 1
    dtype = first[1].dtype
    has_classes = any(label.classes for label in labels)
    is_discrete = has_classes or dtype == np.int32
    # As a sidecar, the first overview can be written along the way. GDAL would read every cell again, empty ones too.
    sidecar = path.with_name(f"{path.name}.ovr") if max(grid.rows, grid.cols) > 2 * _FITS_A_SCREEN else None
    small = Grid(None, Affine.scale(_SHRINK, -_SHRINK), -(-grid.rows // _SHRINK), -(-grid.cols // _SHRINK))
    try:
        with (
            _create(path, grid, bands, dtype) as dataset,
            _create(sidecar, small, bands, dtype) if sidecar else nullcontext() as overview,
        ):
            dataset.update_tags(**{CONTENT_TAG: content}, **(tags or {}))
            for band, label in enumerate(labels, start=1):
                label.write(dataset, band)
            for window, block in chain([first], blocks):
                values = block.reshape(bands, window.rows, window.cols)
                _write(dataset, window.top, window.left, values)
                if overview:
                    _write_overview(overview, window, values, is_discrete)
            if overview:
                factors = [
                    2**level for level in range(1, 16) if max(overview.shape) > _FITS_A_SCREEN * 2 ** (level - 1)
                ]
                overview.build_overviews(factors, Resampling.nearest if is_discrete else Resampling.average)
        for written in filter(None, (path, sidecar)):
            _check_complete(written)
        if has_classes and bands == 1:
            labels[0].write_legend(path)
    except RasterioError as error:
        raise cannot_write(path.name, error.__cause__ or error) from error


def write_two_geotiffs(
    paths: tuple[Path, Path | None],
    grid: Grid,
    blocks: Iterable[tuple[Window, Array, Array]],
    labels: tuple[Sequence[BandLabel], Sequence[BandLabel]],
    *,
    contents: tuple[str, str] = (DERIVED, DERIVED),
    tags: tuple[Mapping[str, str], Mapping[str, str]] = ({}, {}),
) -> None:
    """Write two results of one pass. The second is optional, and waits on disk until the first is done."""
    windows = []
    with tempfile.TemporaryFile(dir=paths[0].parent) as spool:

        def first() -> Iterator[tuple[Window, Array]]:
            for window, values, others in blocks:
                if paths[1]:
                    np.save(spool, others)
                    windows.append(window)
                yield window, values

        write_geotiff(paths[0], grid, first(), labels[0], content=contents[0], tags=tags[0])
        if paths[1]:
            spool.seek(0)
            second = ((window, np.load(spool)) for window in windows)
            write_geotiff(paths[1], grid, second, labels[1], content=contents[1], tags=tags[1])


def class_bytes(values: Array) -> Array:
    """Class numbers with NaN for nodata, as they are written."""
    return np.fmin(values, BYTE_NODATA).astype(np.uint8)


def _create(path: Path, grid: Grid, bands: int, dtype: np.dtype[Any]) -> DatasetWriter:
    profile = {
        "driver": "GTiff",
        "width": grid.cols,
        "height": grid.rows,
        "count": bands,
        "crs": grid.crs.to_wkt() if grid.crs else None,
        "transform": grid.transform,
        "tiled": True,
        "interleave": "band",
        "photometric": "rgb" if bands == 3 and dtype == np.uint8 else "minisblack",
        "sparse_ok": True,
        "bigtiff": "if_safer",
        "num_threads": thread_count(),
    }
    storage = _STORAGE.get(dtype.name, _FOR_FLOATS)
    with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        return rasterio.open(path, "w", **profile, **storage)


def _write(dataset: DatasetWriter, top: int, left: int, values: Array) -> None:
    if values.size:
        dataset.write(values, window=((top, top + values.shape[1]), (left, left + values.shape[2])))


def _write_overview(overview: DatasetWriter, window: Window, values: Array, is_discrete: bool) -> None:
    top, left = -window.top % _SHRINK, -window.left % _SHRINK
    shrunk = values[:, top::_SHRINK, left::_SHRINK] if is_discrete else _shrink(values, top, left, overview.nodata)
    _write(overview, (window.top + top) // _SHRINK, (window.left + left) // _SHRINK, shrunk)


@kernel
def _shrink(values: Array, top: int, left: int, nodata: float) -> Array:
    """The means of the valid cells in squares of _SHRINK, from `top` and `left`. NumPy takes six times as long."""
    rows, cols = range(top, values.shape[1], _SHRINK), range(left, values.shape[2], _SHRINK)
    shrunk = np.empty((len(values), len(rows), len(cols)), dtype=values.dtype)
    totals, counts = np.empty((2, values.shape[2] + _SHRINK), dtype=np.float32)
    for band in range(len(values)):
        for i, row in enumerate(rows):
            totals[:] = counts[:] = 0
            for line in values[band, row : row + _SHRINK]:
                for col in range(len(line)):
                    valid = (line[col] == line[col]) & (line[col] != nodata)
                    totals[col] += np.float32(line[col]) if valid else np.float32(0)
                    counts[col] += np.float32(valid)
            for j, col in enumerate(cols):
                total = count = 0.0
                for k in range(col, col + _SHRINK):
                    total, count = total + totals[k], count + counts[k]
                shrunk[band, i, j] = total / count if count else nodata
    return shrunk


def _check_complete(path: Path) -> None:
    # GDAL only logs a failure of the last flush, as when the disk fills up.
    with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning), rasterio.open(path) as dataset:
        rows, cols = (-(-side // block) for side, block in zip(dataset.shape, dataset.block_shapes[0], strict=True))
        ends = [
            int(offset) + int(dataset.get_tag_item(f"BLOCK_SIZE_{col}_{row}", "TIFF", bidx=band) or 0)
            for band, row, col in product(dataset.indexes, range(rows), range(cols))
            if (offset := dataset.get_tag_item(f"BLOCK_OFFSET_{col}_{row}", "TIFF", bidx=band))
        ]
    if not 0 < max(ends, default=0) <= path.stat().st_size:
        raise cannot_write(path.name, tr("the file was cut short"))
