"""The heights around one detection, read by QGIS itself so that they need no engine and no wait."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsDistanceArea,
    QgsGeometry,
    QgsPointXY,
    QgsProject,
    QgsRasterLayer,
    QgsRectangle,
    QgsUnitTypes,
)

from ..algorithms.framework.transformations import restored
from ..common.units import FARTHEST_HEIGHT, USUAL_FILLS

# The rows, and the columns, of a view.
_SIDE = 80
# A view is this many times as wide as its detection, and at least so many metres.
_WIDTHS_SHOWN = 2.6
_MIN_WIDTH = 30.0
# A wide view shows the surroundings.
_WIDER, _MIN_WIDE_WIDTH = 3, 150.0
# The radius in metres of a detection that is a point.
_POINT_RADIUS = 15.0
# A wider view reads the DEM at a coarser resolution.
_MAX_CELLS_READ = 110
# Zeros are nodata where most of the terrain lies this many metres from 0.
_FAR_FROM_ZERO = 5.0
# How far a profile runs from the middle, as a share of the view's width.
_PROFILE_REACH = 0.42


class TerrainView(NamedTuple):
    """Heights in metres on a square `width` metres wide, by rows from the north.

    The vertices of `outline` are shares of that square, and `axes` are the unit vectors of the two profiles.
    """

    heights: list[list[float]]
    width: float
    outline: list[tuple[float, float]]
    axes: list[tuple[float, float]]

    def profiles(self) -> list[list[tuple[float, float]]]:
        """For the long and the short axis, pairs of the distance from the middle and the height, in metres."""
        side = len(self.heights)
        reach = int(_PROFILE_REACH * side)
        steps = [step / side for step in range(-reach, reach + 1)]
        profiles = []
        for x, y in self.axes:
            points = [(step * self.width, self._height_at(0.5 + step * x, 0.5 + step * y)) for step in steps]
            profiles.append([(along, height) for along, height in points if math.isfinite(height)])
        return profiles

    def _height_at(self, x: float, y: float) -> float:
        """The height at a place given as shares of the square, by bilinear interpolation."""
        col, across = divmod(x * len(self.heights) - 0.5, 1)
        row, down = divmod(y * len(self.heights) - 0.5, 1)
        north, south = (
            line[int(col)] * (1 - across) + line[int(col) + 1] * across
            for line in self.heights[int(row) : int(row) + 2]
        )
        return north * (1 - down) + south * down


class _Cubic(NamedTuple):
    """The first of four cells in a line, and their Catmull-Rom weights for a place between the middle two."""

    first: int
    a: float
    b: float
    c: float
    d: float


def view_around(
    dem: QgsRasterLayer,
    shape: QgsGeometry,
    crs: QgsCoordinateReferenceSystem,
    unit: float | None = None,
    *,
    is_wide: bool = False,
) -> TerrainView:
    """The terrain around a detection. One unit of height is `unit` metres, or else what the DEM's CRS says."""
    shape = QgsGeometry(shape)
    shape.transform(QgsCoordinateTransform(restored(crs), dem.crs(), QgsProject.instance()))
    centre = shape.centroid().asPoint()
    x_scale, y_scale = _metres_per_unit(dem.crs(), centre)
    offsets = [((each.x() - centre.x()) * x_scale, (centre.y() - each.y()) * y_scale) for each in shape.vertices()]
    farthest = max(offsets, key=lambda each: math.hypot(*each))
    radius = math.hypot(*farthest) or _POINT_RADIUS
    width = max(2 * _WIDTHS_SHOWN * radius, _MIN_WIDTH)
    width = max(_WIDER * width, _MIN_WIDE_WIDTH) if is_wide else width
    box = QgsRectangle.fromCenterAndSize(centre, width / x_scale, width / y_scale)

    long_axis = math.atan2(farthest[1], farthest[0])
    return TerrainView(
        heights=_heights_in(dem, box, unit or _metres_per_height_unit(dem.crs())),
        width=width,
        outline=[(0.5 + x / width, 0.5 + y / width) for x, y in offsets],
        axes=[(math.cos(angle), math.sin(angle)) for angle in (long_axis, long_axis + math.pi / 2)],
    )


def _heights_in(dem: QgsRasterLayer, box: QgsRectangle, unit: float) -> list[list[float]]:
    """The DEM's own cells are read and interpolated here. Through a mosaic, GDAL would repeat the nearest cell."""
    extent = dem.extent()
    width, height = dem.rasterUnitsPerPixelX(), dem.rasterUnitsPerPixelY()
    stride = math.ceil(max(box.width() / width, box.height() / height) / _MAX_CELLS_READ)
    width, height = width * stride, height * stride
    # Cubic interpolation needs two more cells on each side.
    left = math.floor((box.xMinimum() - extent.xMinimum()) / width) - 2
    top = math.floor((extent.yMaximum() - box.yMaximum()) / height) - 2
    cols, rows = math.ceil(box.width() / width) + 5, math.ceil(box.height() / height) + 5
    west, north = extent.xMinimum() + left * width, extent.yMaximum() - top * height
    cells = _read_cells(dem, QgsRectangle(west, north - rows * height, west + cols * width, north), cols, rows, unit)

    across = _cubic_weights((box.xMinimum() - west) / width, box.width() / width)
    down = _cubic_weights((north - box.yMaximum()) / height, box.height() / height)
    columns = _interpolated([cells[col::cols] for col in range(cols)], across)
    return _interpolated(list(zip(*columns)), down)


def _read_cells(dem: QgsRasterLayer, box: QgsRectangle, cols: int, rows: int, unit: float) -> list[float]:
    """Heights in metres, row after row, with NaN for nodata, whether the DEM declares it or not."""
    provider, is_resampled = dem.dataProvider(), dem.dataProvider().isProviderResamplingEnabled()
    # A style may have the provider average cells, which in a mosaic mixes nodata into the heights beside it.
    provider.enableProviderResampling(False)
    block = provider.block(1, box, cols, rows)
    provider.enableProviderResampling(is_resampled)
    indexes, most = range(rows * cols), FARTHEST_HEIGHT / unit
    cells = [
        value * unit if -most < value < most and not is_nodata and value not in USUAL_FILLS else math.nan
        for value, is_nodata in zip(map(block.value, indexes), map(block.isNoData, indexes))
    ]
    if 0 in cells:
        known = sorted(abs(each) for each in cells if each != 0 and math.isfinite(each))
        if known and known[len(known) // 20] > _FAR_FROM_ZERO:
            return [math.nan if each == 0 else each for each in cells]
    return cells


def _cubic_weights(start: float, length: float) -> list[_Cubic]:
    """The weights for each step of the view along a span of cells."""
    weights = []
    for step in range(_SIDE):
        cell, t = divmod(start + (step + 0.5) * length / _SIDE - 0.5, 1)
        weights.append(
            _Cubic(
                first=int(cell) - 1,
                a=t * (-1 + t * (2 - t)) / 2,
                b=1 + t * t * (3 * t - 5) / 2,
                c=t * (1 + t * (4 - 3 * t)) / 2,
                d=t * t * (t - 1) / 2,
            )
        )
    return weights


def _interpolated(lines: Sequence[Sequence[float]], weights: list[_Cubic]) -> list[list[float]]:
    """New lines of cells between the given ones. Beside nodata, a value is that of the nearest cell."""
    return [
        [
            value if (value := a * p + b * q + c * r + d * s) == value else r if c > b else q
            for p, q, r, s in zip(*lines[first : first + 4])
        ]
        for first, a, b, c, d in weights
    ]


def _metres_per_unit(crs: QgsCoordinateReferenceSystem, place: QgsPointXY) -> tuple[float, float]:
    """The length on the ground of one unit of x, and of y, at a place."""
    if not crs.isValid():
        return 1.0, 1.0
    ruler = QgsDistanceArea()
    ruler.setSourceCrs(crs, QgsProject.instance().transformContext())
    ruler.setEllipsoid("WGS84")
    step = 1e-4 if crs.isGeographic() else 10.0
    east = ruler.measureLine(place, QgsPointXY(place.x() + step, place.y()))
    north = ruler.measureLine(place, QgsPointXY(place.x(), place.y() + step))
    return east / step or 1.0, north / step or 1.0


def _metres_per_height_unit(crs: QgsCoordinateReferenceSystem) -> float:
    unit = crs.verticalCrs().mapUnits() if crs.verticalCrs().isValid() else crs.mapUnits()
    is_length = unit not in (Qgis.DistanceUnit.Degrees, Qgis.DistanceUnit.Unknown)
    return float(QgsUnitTypes.fromUnitToUnitFactor(unit, Qgis.DistanceUnit.Meters)) if is_length else 1.0
