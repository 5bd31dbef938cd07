"""The heights around one find, read by QGIS itself so that they need no engine and no wait."""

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

_SIDE, _POINT_RADIUS, _LEAST_VIEW, _CONTEXT = 80, 10.0, 30.0, 2.6
_MOST_CELLS_READ = 110
# Zeros are fill where most of the ground lies this many metres from 0.
_HIGH_GROUND = 5.0


class Ground(NamedTuple):
    """Heights in metres on a square `width` metres wide, by rows from the north. Places are shares of that square."""

    heights: list[list[float]]
    width: float
    outline: list[tuple[float, float]]
    axes: list[tuple[float, float]]

    def profiles(self) -> list[list[tuple[float, float]]]:
        """Metres from the middle and heights, along the long and the short axis."""
        side = len(self.heights)
        steps = [step / side for step in range(-int(0.42 * side), int(0.42 * side) + 1)]
        lines = [
            [(step * self.width, self._height_at(0.5 + step * x, 0.5 + step * y)) for step in steps]
            for x, y in self.axes
        ]
        return [[point for point in line if math.isfinite(point[1])] for line in lines]

    def _height_at(self, x: float, y: float) -> float:
        (col, across), (row, down) = (divmod(share * len(self.heights) - 0.5, 1) for share in (x, y))
        north, south = (
            line[int(col)] * (1 - across) + line[int(col) + 1] * across
            for line in self.heights[int(row) : int(row) + 2]
        )
        return north * (1 - down) + south * down


def ground_of(
    dem: QgsRasterLayer, shape: QgsGeometry, crs: QgsCoordinateReferenceSystem, unit: float | None = None
) -> Ground:
    """The ground around a find. A height is `unit` metres, or else as the DEM's CRS says."""
    shape, project = QgsGeometry(shape), QgsProject.instance()
    shape.transform(QgsCoordinateTransform(restored(crs), dem.crs(), project))
    centre, (east, north) = shape.centroid().asPoint(), _metres_per_unit(dem.crs(), shape.centroid().asPoint())
    offsets = [((each.x() - centre.x()) * east, (centre.y() - each.y()) * north) for each in shape.vertices()]
    far = max(offsets, key=lambda each: math.hypot(*each))
    width = max(2 * _CONTEXT * (math.hypot(*far) or _POINT_RADIUS), _LEAST_VIEW)
    box = QgsRectangle.fromCenterAndSize(centre, width / east, width / north)

    heights = _heights_in(dem, box, unit or _metres_per_height_unit(dem.crs()))
    turn = math.atan2(far[1], far[0])
    axes = [(math.cos(angle), math.sin(angle)) for angle in (turn, turn + math.pi / 2)]
    return Ground(heights, width, [(0.5 + x / width, 0.5 + y / width) for x, y in offsets], axes)


def _heights_in(dem: QgsRasterLayer, box: QgsRectangle, unit: float) -> list[list[float]]:
    """The DEM's own cells are read and interpolated here. Through a mosaic, GDAL would repeat the nearest cell."""
    extent, width, height = dem.extent(), dem.rasterUnitsPerPixelX(), dem.rasterUnitsPerPixelY()
    stride = math.ceil(max(box.width() / width, box.height() / height) / _MOST_CELLS_READ)
    width, height = width * stride, height * stride
    left = math.floor((box.xMinimum() - extent.xMinimum()) / width) - 2
    top = math.floor((extent.yMaximum() - box.yMaximum()) / height) - 2
    cols, rows = math.ceil(box.width() / width) + 5, math.ceil(box.height() / height) + 5
    west, north = extent.xMinimum() + left * width, extent.yMaximum() - top * height
    block = dem.dataProvider().block(
        1, QgsRectangle(west, north - rows * height, west + cols * width, north), cols, rows
    )
    cells = [math.nan if block.isNoData(index) else _metres(block.value(index), unit) for index in range(rows * cols)]
    known = sorted(abs(each) for each in cells if each and math.isfinite(each))
    if known and known[len(known) // 20] > _HIGH_GROUND:
        cells = [each or math.nan for each in cells]
    across = _cubic_weights((box.xMinimum() - west) / width, box.width() / width)
    down = _cubic_weights((north - box.yMaximum()) / height, box.height() / height)
    lines = [_interpolated(cells[row * cols : (row + 1) * cols], across) for row in range(rows)]
    return [list(line) for line in zip(*(_interpolated(column, down) for column in zip(*lines)))]


def _metres(value: float, unit: float) -> float:
    return math.nan if value in USUAL_FILLS or abs(value * unit) > FARTHEST_HEIGHT else value * unit


def _cubic_weights(start: float, length: float) -> list[tuple[int, float, float, float, float]]:
    """For each step along a span of cells: the first of four cells, and their Catmull-Rom weights."""
    weights = []
    for step in range(_SIDE):
        cell, t = divmod(start + (step + 0.5) * length / _SIDE - 0.5, 1)
        outer = (t * (-1 + t * (2 - t)) / 2, t * t * (t - 1) / 2)
        weights.append((int(cell) - 1, outer[0], 1 + t * t * (3 * t - 5) / 2, t * (1 + t * (4 - 3 * t)) / 2, outer[1]))
    return weights


def _interpolated(line: Sequence[float], weights: list[tuple[int, float, float, float, float]]) -> list[float]:
    """Beside a void, the nearest cell."""
    values = [a * line[i] + b * line[i + 1] + c * line[i + 2] + d * line[i + 3] for i, a, b, c, d in weights]
    return [value if value == value else line[i + 1 + (c > b)] for value, (i, _, b, c, _) in zip(values, weights)]


def _metres_per_unit(crs: QgsCoordinateReferenceSystem, place: QgsPointXY) -> tuple[float, float]:
    if not crs.isValid():
        return 1.0, 1.0
    ruler, step = QgsDistanceArea(), 1e-4 if crs.isGeographic() else 10.0
    ruler.setSourceCrs(crs, QgsProject.instance().transformContext())
    ruler.setEllipsoid("WGS84")
    east, north = (
        ruler.measureLine(place, QgsPointXY(place.x() + x, place.y() + y)) for x, y in ((step, 0), (0, step))
    )
    return east / step or 1.0, north / step or 1.0


def _metres_per_height_unit(crs: QgsCoordinateReferenceSystem) -> float:
    unit = crs.verticalCrs().mapUnits() if crs.verticalCrs().isValid() else crs.mapUnits()
    is_length = unit not in (Qgis.DistanceUnit.Degrees, Qgis.DistanceUnit.Unknown)
    return float(QgsUnitTypes.fromUnitToUnitFactor(unit, Qgis.DistanceUnit.Meters)) if is_length else 1.0
