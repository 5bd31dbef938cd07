"""Arrays and DataArrays as rasters, and results as the kind that came in. xarray is never imported."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from affine import Affine
from rasterio.errors import NotGeoreferencedWarning
from rasterio.io import MemoryFile

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.ranges import check_range
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.geotiff import BYTE_NODATA
from fieldwalker.core.geo.sources import RasterSource

_X_NAMES = {"x", "lon", "longitude", "easting"}
_Y_NAMES = {"y", "lat", "latitude", "northing"}


def is_array(value: object) -> bool:
    """Whether it is NumPy's array or one like it, with rows and columns."""
    return hasattr(value, "dtype") and getattr(value, "ndim", 0) >= 2


@dataclass(frozen=True)
class ArrayRaster:
    """The user's array, `given`, as bands of floats with NaN for nodata, and where they lie."""

    given: Any
    bands: Array
    transform: Affine
    crs: str | None = None
    unit: str = ""

    @classmethod
    def of(cls, given: Any, cell_size: float | None, like: "ArrayRaster | None" = None) -> Self:
        """A DataArray lies where its coordinates say. Another array lies on `like`, or is north-up and unplaced."""
        if cell_size is not None:
            check_range("CELL_SIZE", cell_size, 0.005, 100_000)
        if given.ndim > 3 or not given.size:
            text = tr("An array of the shape {} is not a raster. Give rows and columns, or bands of them.")
            raise FieldwalkerError(text.format(given.shape))
        if hasattr(given, "coords"):
            return cls._of_data_array(given, cell_size)
        bands = _as_floats(given)
        if like and like.bands.shape[1:] == bands.shape[1:]:
            return cls(given, bands, like.transform, like.crs)
        return cls(given, bands, _north_up(cell_size))

    @classmethod
    def _of_data_array(cls, given: Any, cell_size: float | None) -> Self:
        y, x = _axes_of(given)
        stored, facts = given.transpose(..., y, x).to_numpy(), given.attrs
        bands = _as_floats(stored)
        for fill in (facts.get(name) for name in ("_FillValue", "nodata", "missing_value")):
            if fill is not None:
                bands = np.where(stored == fill, np.nan, bands)
        if (scaling := (facts.get("scale_factor", 1), facts.get("add_offset", 0))) != (1, 0):
            bands = bands * scaling[0] + scaling[1]
        if not (x in given.coords and y in given.coords):
            return cls(given, bands, _north_up(cell_size))
        (left, width), (top, height) = (_edge_and_step(given.coords[name], cell_size) for name in (x, y))
        texts = [each.attrs.get("crs_wkt") or each.attrs.get("spatial_ref") for each in given.coords.values()]
        texts += [facts.get("crs"), "EPSG:4326" if x.lower().startswith("lon") else None]
        crs = None if cell_size else next((str(text) for text in texts if text), None)
        return cls(given, bands, Affine(width, 0, left, 0, height, top), crs, str(facts.get("units", "")))

    @contextmanager
    def as_source(self, name: str) -> Iterator[RasterSource]:
        """A file in memory, for as long as the block runs. Its values are taken as they are."""
        count, rows, cols = self.bands.shape
        with MemoryFile(ext=".tif") as file:
            place = {"crs": self.crs, "transform": self.transform, "interleave": "band"}
            with (
                warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
                file.open("GTiff", cols, rows, count, dtype=self.bands.dtype, **place) as dataset,
            ):
                dataset.write(self.bands)
                dataset.units = [self.unit] * count
                dataset.descriptions = self._band_names() or [None] * count
            yield RasterSource(file.name, name=name, check=False)

    def _band_names(self) -> list[str]:
        coords = getattr(self.given, "coords", {}).values()
        named = [each for each in coords if each.shape == (len(self.bands),) and each.dtype.kind in "UO"]
        return list(map(str, named[0].to_numpy())) if named else []

    def same_kind(self, bands: Array, names: Sequence[str], name: str) -> Any:
        """Bands on the same cells, as the kind of array that was given. One band has that array's shape."""
        has_band_axis = len(bands) > 1 or (self.given.ndim == 3 and len(self.bands) == 1)
        values = bands if has_band_axis else bands[0]
        if np.ma.isMaskedArray(self.given):
            return np.ma.masked_array(values, values == BYTE_NODATA if values.dtype == np.uint8 else np.isnan(values))
        if not hasattr(self.given, "coords"):
            return values
        axes = _axes_of(self.given)
        own_bands = [axis for axis in self.given.dims if axis not in axes]
        coords = {key: each for key, each in self.given.coords.items() if set(each.dims) <= set(axes)}
        facts = {key: self.given.attrs[key] for key in ("crs", "grid_mapping") if key in self.given.attrs}
        if len(bands) > 1:
            axes, coords = ["band", *axes], coords | {"band": list(names) if any(names) else np.arange(len(bands)) + 1}
        elif has_band_axis:
            axes, coords = [*own_bands, *axes], dict(self.given.coords)
        result = type(self.given)(values, coords=coords, dims=axes, name=name, attrs=facts)
        return result.transpose(..., *(axis for axis in self.given.dims if axis in axes[-2:]))


def _as_floats(values: Any) -> Array:
    precision = np.float64 if values.dtype == np.float64 else np.float32
    return np.asarray(np.ma.asarray(values, dtype=precision).filled(np.nan)).reshape(-1, *values.shape[-2:])


def _north_up(cell_size: float | None) -> Affine:
    if cell_size is None:
        raise FieldwalkerError(
            tr("The array does not say how wide its cells are. Give CELL_SIZE, or a DataArray with coordinates.")
        )
    return Affine.scale(cell_size, -cell_size)


def _axes_of(given: Any) -> list[str]:
    """The names of a DataArray's rows and columns."""
    named = [[axis for axis in given.dims if str(axis).lower() in names] for names in (_Y_NAMES, _X_NAMES)]
    return [named[0][0], named[1][0]] if all(named) else list(given.dims[-2:])


def _edge_and_step(centres: Any, cell_size: float | None) -> tuple[float, float]:
    places = centres.to_numpy().astype(np.float64)
    step = (places[-1] - places[0]) / max(len(places) - 1, 1)
    if not step or np.abs(np.diff(places) / step - 1).max() > 0.5:
        text = tr("The coordinate '{}' of the DataArray is not evenly spaced. Resample it to a regular grid.")
        raise FieldwalkerError(text.format(centres.name))
    step = np.copysign(cell_size, step) if cell_size else step
    return places[0] - step / 2, step
