"""Geometries and masks as cells, window by window."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256

import numpy as np
import shapely
from rasterio.features import rasterize

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.band import Band, open_band
from fieldwalker.core.geo.grid import Grid, Window
from fieldwalker.core.geo.sources import AreaInput, RasterSource, VectorInput, area_source, vector_source
from fieldwalker.core.geo.surfaces import aligned, values_under
from fieldwalker.core.geo.vectors import read_features

# rasterize changes the process's warning filters while it runs.
_lock = threading.Lock()


class Rasterizer:
    """Geometries in a grid's CRS, each with a whole value from 1. Where they overlap, the later one wins."""

    def __init__(self, shapes: Array, grid: Grid, values: Array | None = None, all_touched: bool = False) -> None:
        self._tree, self._grid, self._all_touched = shapely.STRtree(shapes), grid, all_touched
        self._values = np.ones(len(shapes), dtype=np.uint8) if values is None else values

    def reaches(self, window: Window) -> bool:
        """False if no geometry comes near the window."""
        return bool(len(self._tree.query(shapely.Polygon(self._grid.clipped(window.grown(1)).corners))))

    def read(self, window: Window) -> Array:
        """The values, and 0 where there is no geometry. A polygon takes the cells whose centres it holds."""
        around = shapely.Polygon(self._grid.clipped(window.grown(1)).corners)
        near = np.sort(self._tree.query(around))
        shapes = self._tree.geometries[near]
        # Only polygons are clipped: a line's cells would shift with the place where it is cut.
        areas = shapely.get_dimensions(shapes) == 2
        shapes[areas] = shapely.clip_by_rect(shapes[areas], *around.bounds)
        pairs = [pair for pair in zip(shapes, self._values[near].tolist(), strict=True) if not pair[0].is_empty]
        cells = np.zeros((window.rows, window.cols), dtype=self._values.dtype)
        if pairs:
            with _lock:
                rasterize(
                    pairs, out=cells, transform=self._grid.clipped(window).transform, all_touched=self._all_touched
                )
        return cells


def read_polygons(layer: VectorInput, grid: Grid, columns: list[str]) -> tuple[Array, dict[str, Array]]:
    """A layer's polygons in a grid's CRS, and their columns."""
    features = read_features(layer, columns).to_crs(grid.crs)
    features = features[shapely.area(features.shapes) > 0]
    if not len(features):
        raise FieldwalkerError(
            tr("{} has no polygons. Check the layer, its filter and its selection.").format(vector_source(layer))
        )
    return features.shapes, features.columns


class Mask:
    """Called with a window of the grid, it says which cells are inside. This one holds everything."""

    @property
    def is_everything(self) -> bool:
        """Whether it leaves nothing out."""
        return type(self) is Mask

    def __call__(self, window: Window) -> Array:
        """Which cells have their centre inside."""
        return np.ones((window.rows, window.cols), dtype=bool)

    def keeps(self, shapes: Array) -> Array:
        """Which geometries, in the grid's CRS, count as inside."""
        return np.ones(len(shapes), dtype=bool)

    def surroundings(self, cells: float) -> Callable[[Window], Array]:
        """A test of the cells on which something that it `keeps` may be centred, if that reaches so many cells."""
        return self

    def fingerprint(self) -> object:
        """What tells it from other masks, short of a raster's cells."""
        return None


class RasterMask(Mask):
    """The cells where a raster is neither 0 nor nodata. Its own are coarse, so an object counts by its centre."""

    def __init__(self, band: Band, grid: Grid) -> None:
        self._band, self._surface = band, aligned(band, grid, nearest=True)

    def __call__(self, window: Window) -> Array:
        """Which cells have their centre inside."""
        return np.asarray(np.abs(self._surface.read(window)) > 0)

    def keeps(self, shapes: Array) -> Array:
        """Which geometries have their centre inside."""
        centres = shapely.get_coordinates(shapely.centroid(shapes))
        return np.asarray(np.abs(values_under(centres, self._surface)) > 0)

    def fingerprint(self) -> object:
        """The raster's place and settings."""
        return self._band.fingerprint()


class PolygonMask(Mask):
    """The cells inside polygons. An object counts if it touches one, as a road's corridor would harm it."""

    def __init__(self, shapes: Array, grid: Grid) -> None:
        self.shapes, self._grid, self._rasterizer = shapes, grid, Rasterizer(shapes, grid)

    def __call__(self, window: Window) -> Array:
        """Which cells have their centre inside."""
        return self._rasterizer.read(window) > 0

    def keeps(self, shapes: Array) -> Array:
        """Which geometries touch a polygon."""
        return np.isin(np.arange(len(shapes)), shapely.STRtree(shapes).query(self.shapes, "intersects")[1])

    def surroundings(self, cells: float) -> Callable[[Window], Array]:
        """The polygons, grown by at least so many cells."""
        reach = cells * abs(self._grid.transform.a)
        return PolygonMask(
            shapely.buffer(shapely.simplify(self.shapes, reach / 5), 1.3 * reach, quad_segs=3), self._grid
        )

    def fingerprint(self) -> object:
        """A digest of its shapes, since a layer without a file is exported anew for each run."""
        return sha256(b"".join(shapely.to_wkb(self.shapes))).digest()


@contextmanager
def open_mask(mask: AreaInput | None, grid: Grid) -> Iterator[Mask]:
    """The cells inside polygons, or where a raster is neither 0 nor nodata. Without a mask, all."""
    source = None if mask is None else area_source(mask)
    if isinstance(source, RasterSource):
        with open_band(source) as band:
            yield RasterMask(band, grid)
    else:
        yield Mask() if source is None else PolygonMask(read_polygons(source, grid, [])[0], grid)
