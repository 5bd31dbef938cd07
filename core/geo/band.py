"""One band of a raster file, read as clean floats on the file's own grid."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePath

import numpy as np
import rasterio
from affine import Affine
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.env import getenv, hasenv, set_gdal_config
from rasterio.errors import RasterioError
from rasterio.io import DatasetReader

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.units import USUAL_FILLS
from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.geo.addresses import unreadable
from fieldwalker.core.geo.coverage import Coverage
from fieldwalker.core.geo.crs import layer_crs
from fieldwalker.core.geo.datasets import open_dataset
from fieldwalker.core.geo.extent import window_of_extent
from fieldwalker.core.geo.grid import Grid, Window
from fieldwalker.core.geo.sources import RasterSource
from fieldwalker.core.parallel import thread_count

# GDAL's default is a share of all memory. This holds a row of tiles of a striped file 50,000 cells wide.
_CACHE_BYTES = 256 * 2**20
# A mosaic of many small files needs far less, and in a long run a large cache fragments the heap.
_MOSAIC_CACHE_BYTES = 64 * 2**20
_MANY_FILES = 50
# Files and blocks up to so many cells wide.
_NARROW = 5000


class Band:
    """Reads windows from any thread. Missing cells are NaN, and scale and offset are applied."""

    def __init__(self, dataset: DatasetReader, source: RasterSource, lock: "threading.Lock | None" = None) -> None:
        self.dataset, self.index = dataset, source.band
        self.name = source.name or PurePath(source.path).name
        if not 1 <= source.band <= dataset.count:
            raise FieldwalkerError(
                tr("The number of bands in {} is {}, so band {} cannot be read.").format(
                    self.name, dataset.count, source.band
                )
            )
        self.file_crs = layer_crs(dataset.crs.to_wkt() if dataset.crs else None, self.name)
        # QGIS hangs a picture without georeferencing below the origin, the right way up.
        transform = Affine.scale(1, -1) if dataset.transform.is_identity else dataset.transform
        whole = Grid(layer_crs(source.crs, self.name) or self.file_crs, transform, dataset.height, dataset.width)
        self.unclipped, self._clip = whole.window, window_of_extent(whole, source)
        self.corner = self._clip.top, self._clip.left
        self.grid = whole.clipped(self._clip)
        self._coverage = Coverage(dataset, source.band)
        self.files = [source.path, *dataset.files, *self._coverage.sources]
        self._source = source
        self.lock = lock or threading.Lock()
        self._rows_reached = 0
        self._has_mask = MaskFlags.per_dataset in dataset.mask_flag_enums[source.band - 1]
        self._scale, self._offset = dataset.scales[source.band - 1], dataset.offsets[source.band - 1]
        fits_single = np.can_cast(dataset.dtypes[source.band - 1], np.float32)
        self._precision = np.float32 if fits_single else np.float64
        declared = self._declared_nodata() if source.use_declared_nodata else None
        with np.errstate(over="ignore"):
            # A Float64 file may hold its nodata value as Float32 once rounded it.
            values = () if declared is None else {declared, float(np.float32(declared))}
            ranges = [*source.nodata, *((value, value) for value in values)]
            self._missing = np.array(ranges, dtype=self._precision).reshape(-1, 2)

    def __reduce__(self) -> tuple[object, ...]:
        """A copy, as on another machine, opens the file anew."""
        path = self._source.path
        return _reopened, (replace(self._source, path=os.path.abspath(path) if os.path.exists(path) else path),)

    def fingerprint(self) -> list[object]:
        """Its place and its settings, by which a journal tells it from other rasters."""
        place = (self.index, self._clip, self.grid.transform[:6], self.grid.crs and self.grid.crs.to_wkt())
        return [os.path.abspath(self._source.path), *place, self._missing.tolist(), self._scale, self._offset]

    def cache_bytes(self, so_far: int) -> int:
        """The size for GDAL's one cache, given what the files that are already open need."""
        if len(self._coverage.sources) > _MANY_FILES and self._coverage.widest <= _NARROW:
            return _MOSAIC_CACHE_BYTES
        return so_far if self.dataset.block_shapes[0][1] <= _NARROW else _CACHE_BYTES

    def _declared_nodata(self) -> float | None:
        declared: float | None = self.dataset.nodatavals[self.index - 1]
        if declared is None and self._coverage.sources:
            # A mosaic that declares none lets its tiles' own value through.
            with open_dataset(self._coverage.sources[0]) as first:
                declared = first.nodata
        return declared

    def may_have_data(self, window: Window) -> bool:
        """False if the window is known to be empty without reading it."""
        stored = window.moved(*self.corner).overlap(self._clip)
        with self.lock:
            return not stored.is_empty and bool(self._coverage.parts(stored))

    def tiles_in(self, window: Window) -> dict[Window, str]:
        """The cells and the path of each file of a mosaic that has a part in the window."""
        stored = window.moved(*self.corner).overlap(self._clip)
        if stored.is_empty or not self._coverage.sources:
            return {}
        top, left = self.corner
        return {
            tile.overlap(self._clip).moved(-top, -left): path for tile, path in self._coverage.tiles(stored).items()
        }

    def read(self, window: Window, factor: float = 1.0, *, is_clipped: bool = True, is_exact: bool = False) -> Array:
        """The window's values times `factor`, as float32 or, with `is_exact`, as float64 if the file needs that.

        Without `is_clipped`, the window is in the cells of the whole file, whatever the source's extent.
        """
        values = np.full((window.rows, window.cols), np.nan, dtype=self._precision if is_exact else np.float32)
        window = window.moved(*self.corner) if is_clipped else window
        stored = window.overlap(self._clip if is_clipped else self.unclipped)
        if stored.is_empty:
            return values
        with self.lock:
            parts = self._coverage.parts(stored)
            if not parts:
                return values
            raw = self._read_raw(stored)
        if parts != [stored]:
            # Between a mosaic's tiles GDAL gives zeros, unless the mosaic declares nodata.
            gaps = np.ones(raw.shape, dtype=bool)
            for part in parts:
                gaps[part.inside(stored)] = False
            raw[gaps] = np.nan
        corner = (stored.top - window.top, stored.left - window.left)
        _clean(raw, self._missing, self._scale * factor, self._offset * factor, values, *corner)
        return values

    def _read_raw(self, window: Window) -> Array:
        span = ((window.top, window.bottom), (window.left, window.right))
        try:
            if self.dataset.driver == "AAIGrid" and window.top > self._rows_reached:
                # Asked for a row beyond the end of a text file that was cut short, GDAL would search for hours.
                self.dataset.read(self.index, window=((self._rows_reached, window.top), (0, 1)))
                self._rows_reached = window.top
            raw: Array = self.dataset.read(self.index, window=span, out_dtype=self._precision)
            if self._has_mask:
                raw[self.dataset.read_masks(self.index, window=span) == 0] = np.nan
        except RasterioError as error:
            raise unreadable(self.dataset.name, error.__cause__ or error) from error
        return raw


@kernel
def _clean(raw: Array, missing: Array, scale: float, offset: float, values: Array, top: int, left: int) -> None:
    for row in range(raw.shape[0]):
        stored, cleaned = raw[row], values[top + row, left : left + raw.shape[1]]
        for col in range(len(stored)):
            value = stored[col]
            is_fill = abs(value) > 1e30
            for fill in USUAL_FILLS:
                is_fill |= value == fill
            cleaned[col] = np.nan if is_fill else value * scale + offset
        for low, high in missing:
            for col in range(len(stored)):
                cleaned[col] = np.nan if (stored[col] >= low) & (stored[col] <= high) else cleaned[col]


def _reopened(source: RasterSource) -> Band:
    band = Band(open_dataset(source.path), source)
    set_gdal_config("GDAL_CACHEMAX", band.cache_bytes(_CACHE_BYTES))
    return band


@contextmanager
def open_band(source: RasterSource) -> Iterator[Band]:
    """Open a band for as long as the block runs."""
    so_far = (getenv() if hasenv() else {}).get("GDAL_CACHEMAX", _CACHE_BYTES)
    # GDAL would leave a note of its unpacked size beside a gzipped file.
    settings = {"GDAL_NUM_THREADS": str(thread_count()), "CPL_VSIL_GZIP_WRITE_PROPERTIES": "NO"}
    with rasterio.Env(**settings), open_dataset(source.path) as dataset:
        band = Band(dataset, source)
        with rasterio.Env(GDAL_CACHEMAX=band.cache_bytes(so_far)):
            yield band


@contextmanager
def open_all_bands(source: RasterSource) -> Iterator[list[Band]]:
    """Every band but an alpha band. They share the open file, so a block that holds several is unpacked once."""
    with open_band(replace(source, band=1)) as first:
        dataset = first.dataset
        others = [index for index in dataset.indexes[1:] if dataset.colorinterp[index - 1] != ColorInterp.alpha]
        yield [first, *(Band(dataset, replace(source, band=index), first.lock) for index in others)]
