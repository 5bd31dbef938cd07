"""One Sentinel-2 acquisition, however it was stored: reflectance where the sky was clear."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array, Booleans, Geometries
from fieldwalker.core.geo.band import open_band
from fieldwalker.core.geo.crs import convert_shapes
from fieldwalker.core.geo.grid import Grid, Window
from fieldwalker.core.geo.masks import Rasterizer
from fieldwalker.core.geo.sources import RasterSource
from fieldwalker.core.geo.surfaces import aligned

# All thirteen in ESA's order, and the ten of 10 and 20 m that a composite has.
ALL_BANDS = ("B1", "B2", "B3", "B4", "B5", "B6", "B7", "B8", "B8A", "B9", "B10", "B11", "B12")
BANDS = tuple(name for name in ALL_BANDS if name not in ("B1", "B9", "B10"))
# Their names in STAC catalogues, and that of the scene classification.
COMMON_NAMES = {"B2": "blue", "B3": "green", "B4": "red", "B5": "rededge1", "B6": "rededge2", "B7": "rededge3"}
COMMON_NAMES |= {"B8": "nir", "B8A": "nir08", "B11": "swir16", "B12": "swir22", "SCL": "scl"}
# Stored values that mean no data and saturated.
SPECIAL_VALUES = ((0, 0), (65535, 65535))
USUAL_DIVISOR = 10_000.0

# Defective, cloud shadow, cloud of medium and of high probability, and cirrus.
SCL_UNCLEAR = (1, 3, 8, 9, 10)
_QA60_CLOUD_AND_CIRRUS = 0b11 << 10


class Reflectance(NamedTuple):
    """A band, whose reflectance is (value + offset) / divisor."""

    source: RasterSource
    offset: float
    divisor: float


class CloudMask(NamedTuple):
    """A band of the kind `scl`, `qa60` or `flag`, which is 0 where the sky is clear."""

    source: RasterSource
    kind: str

    def read(self, grid: Grid, window: Window) -> Booleans:
        """Which cells are not clear."""
        values = np.nan_to_num(_read(self.source, grid, window)).astype(np.int64)
        if self.kind == "scl":
            return np.isin(values, SCL_UNCLEAR)
        if self.kind == "qa60":
            return np.asarray(values & _QA60_CLOUD_AND_CIRRUS > 0)
        if not np.isin(values, (0, 1, 255)).all():
            raise FieldwalkerError(
                tr(
                    "The cloud mask {} has other values than 0 and 1. If it is an SCL or a QA60 layer, put that "
                    "word in its file name."
                ).format(self.source.name)
            )
        return np.asarray(values > 0)


@dataclass(frozen=True)
class SentinelScene:
    """Where to read a scene's BANDS and clouds. `cloud_shapes` are in the CRS of `grid`; `cloud_cover` is in percent.

    Where `is_offset_unknown`, `cirrus` is the 2nd percentile of the stored values of B10, if the scene has that band.
    """

    name: str
    grid: Grid
    bands: list[Reflectance]
    masks: list[CloudMask]
    cloud_shapes: Geometries | None = None
    cloud_cover: float = 0.0
    level: str = ""
    files: list[str] = field(default_factory=list)
    is_offset_unknown: bool = False
    cirrus: float | None = None

    def read(self, grid: Grid, window: Window) -> Array:
        """Reflectance on any grid, by nearest cell. It is NaN in all bands where one is missing or clouded."""
        values = np.full((len(BANDS), window.rows, window.cols), np.nan, dtype=np.float32)
        unclear = np.zeros(values.shape[1:], dtype=bool)
        for mask in self.masks:
            unclear |= mask.read(grid, window)
        if self.cloud_shapes is not None:
            unclear |= Rasterizer(convert_shapes(self.cloud_shapes, self.grid.crs, grid.crs), grid).read(window) > 0
        # Unpacking the bands is most of the work, so it stops as soon as no cell is left.
        for band, (source, offset, divisor) in zip(values, self.bands, strict=True):
            if not unclear.all():
                band[:] = (_read(source, grid, window) + np.float32(offset)) / np.float32(divisor)
                unclear |= np.isnan(band)
        values[:, unclear] = np.nan
        return values

    def outline(self, grid: Grid) -> shapely.Polygon:
        """Its border in another grid's CRS."""
        border = shapely.Polygon(self.grid.corners)
        return convert_shapes(np.array([border.segmentize(border.length / 80)]), self.grid.crs, grid.crs)[0]


def _read(source: RasterSource, grid: Grid, window: Window) -> Array:
    # Opened anew each time: years of scenes have more files than a process may keep open.
    with open_band(source) as band:
        return aligned(band, grid, nearest=True).read(window)


def date_in(name: str) -> str | None:
    """The first date in a file's name.

    >>> date_in("S2A_MSIL1C_20150711T100006_N0500"), date_in("clouds 2019-07-23.tif"), date_in("scene.tif")
    ('20150711', '20190723', None)
    """
    found = re.search(r"(?<!\d)(20[1-9]\d)[-_.]?(0[1-9]|1[0-2])[-_.]?([0-3]\d)", name)
    return "".join(found.groups()) if found else None
