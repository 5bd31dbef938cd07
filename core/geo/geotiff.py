"""Writing rasters."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import product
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


class GeoTiffWriter(ExitStack):
    """Takes blocks of floats, bytes or int32 ids, in one band or several, for a tiled and compressed GeoTIFF.

    The file states its `content`, so that only heights are later taken for a DEM.
    It is a BigTIFF if it may pass 4 GB, and a large one gets overviews in an .ovr file.
    Cells that no block covers are nodata: NaN, BYTE_NODATA or the id 0.
    """

    def __init__(
        self,
        path: Path,
        grid: Grid,
        labels: Sequence[BandLabel] = (),
        *,
        content: str = DERIVED,
        tags: Mapping[str, str] | None = None,
        has_overviews: bool = True,
    ) -> None:
        super().__init__()
        if path.suffix.lower() not in (".tif", ".tiff"):
            raise FieldwalkerError(
                tr("Rasters are written as GeoTIFF, but the output is {}. End its name in .tif.").format(path.name)
            )
        self._path, self._grid, self._labels = path, grid, labels
        self._tags = {CONTENT_TAG: content, **(tags or {})}
        self._has_overviews = has_overviews and max(grid.rows, grid.cols) > 2 * _FITS_A_SCREEN
        self._is_discrete = any(label.classes for label in labels)
        # The file, and its first overview. The first block says how to make them.
        self._datasets: list[DatasetWriter] = []
        self.push(lambda error_type, *_: self._finish() if error_type is None else None)

    def write(self, window: Window, block: Array) -> None:
        """Add one block."""
        values = block.reshape(-1, window.rows, window.cols)
        with self._failing_clearly():
            dataset, *overviews = self._datasets or self._open(len(values), values.dtype)
            _write(dataset, window.top, window.left, values)
            for overview in overviews:
                _write_overview(overview, window, values, self._is_discrete)

    def _open(self, bands: int, dtype: np.dtype[Any]) -> list[DatasetWriter]:
        grid, self._is_discrete = self._grid, self._is_discrete or dtype == np.int32
        grids = {self._path: grid}
        if self._has_overviews:
            # As a sidecar, it can be written along the way. GDAL would read every cell again, empty ones too.
            small = Grid(None, Affine.scale(_SHRINK, -_SHRINK), -(-grid.rows // _SHRINK), -(-grid.cols // _SHRINK))
            grids[self._path.with_name(f"{self._path.name}.ovr")] = small
        for path, own in grids.items():
            self._datasets.append(_create(path, own, bands, dtype))
            self.push(partial(_close_after_error, self._datasets[-1]))
        self._datasets[0].update_tags(**self._tags)
        for band, label in enumerate(self._labels, start=1):
            label.write(self._datasets[0], band)
        return self._datasets

    def _finish(self) -> None:
        with self._failing_clearly(), ExitStack() as closing:
            dataset, *overviews = map(closing.enter_context, self._datasets)
            for overview in overviews:
                levels = [level for level in range(1, 16) if max(overview.shape) > _FITS_A_SCREEN * 2 ** (level - 1)]
                resampling = Resampling.nearest if self._is_discrete else Resampling.average
                overview.build_overviews([2**level for level in levels], resampling)
            closing.close()
            for each in self._datasets:
                _check_complete(Path(each.name))
        if dataset.count == 1 and self._labels and self._labels[0].classes:
            self._labels[0].write_legend(self._path)

    @contextmanager
    def _failing_clearly(self) -> Iterator[None]:
        try:
            yield
        except RasterioError as error:
            raise cannot_write(self._path.name, error.__cause__ or error) from error


def _close_after_error(dataset: DatasetWriter, error_type: type | None, *_: object) -> None:
    if error_type:
        dataset.close()


def write_geotiff(
    path: Path,
    grid: Grid,
    blocks: Iterable[tuple[Window, Array]],
    labels: Sequence[BandLabel] = (),
    *,
    content: str = DERIVED,
) -> None:
    """Write all the blocks of one file."""
    with GeoTiffWriter(path, grid, labels, content=content) as writer:
        for window, block in blocks:
            writer.write(window, block)


def write_two_geotiffs(
    paths: tuple[Path, Path | None],
    grid: Grid,
    blocks: Iterable[tuple[Window, Array, Array]],
    labels: tuple[Sequence[BandLabel], Sequence[BandLabel]],
    *,
    contents: tuple[str, str] = (DERIVED, DERIVED),
    tags: tuple[Mapping[str, str], Mapping[str, str]] = ({}, {}),
) -> None:
    """Write two results of one pass. The second is optional."""
    with ExitStack() as stack:
        writers = [
            stack.enter_context(GeoTiffWriter(path, grid, labels[index], content=contents[index], tags=tags[index]))
            for index, path in enumerate(paths)
            if path
        ]
        for window, *results in blocks:
            for writer, values in zip(writers, results, strict=False):
                writer.write(window, values)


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
        raise cannot_write(path.name, tr("the file is incomplete"))
