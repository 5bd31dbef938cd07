"""Relief and profiles of one detection."""

from __future__ import annotations

import math

from qgis.PyQt.QtCore import QPointF, QRectF, Qt
from qgis.PyQt.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen, QPolygonF
from qgis.PyQt.QtWidgets import QSizePolicy, QWidget

from ..common.language import tr
from .terrain_view import TerrainView

_COLOURS = ("#0072b2", "#e69f00")


def _picture(values: list[float], side: int) -> QImage:
    """A square of greys, stretched between the values that leave out 0.5% at each end."""
    known = sorted(value for value in values if math.isfinite(value)) or [0.0]
    low, high = known[len(known) // 200], known[-1 - len(known) // 200]
    scale = 255 / max(high - low, 0.02)
    greys = bytes(max(0, min(int((value - low) * scale), 255)) if math.isfinite(value) else 0 for value in values)
    return QImage(greys, side, side, side, QImage.Format.Format_Grayscale8).copy()


def _median_slope(differences: list[float], cells: int) -> float:
    """The rise per cell, from differences in height over so many cells."""
    known = sorted(each for each in differences if math.isfinite(each)) or [0.0]
    return known[len(known) // 2] / cells


def relief_pictures(heights: list[list[float]]) -> list[QImage]:
    """Two pictures: shading from the north-west, and the heights with their general slope taken out."""
    last = len(heights) - 1
    inner = range(1, last)
    shade = [heights[row + 1][col + 1] - heights[row - 1][col - 1] for row in inner for col in inner]
    eastward = _median_slope([line[last] - line[0] for line in heights], last)
    southward = _median_slope([south - north for north, south in zip(heights[0], heights[last])], last)
    relief = [heights[row][col] - eastward * col - southward * row for row in inner for col in inner]
    return [_picture(shade, len(inner)), _picture(relief, len(inner))]


class CloseUp(QWidget):
    """Two pictures side by side, above the two profiles."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(300, 270)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.show_view(None)

    def show_view(self, view: TerrainView | None) -> None:
        """Draw a view of the terrain. Without one, ask the user for a DEM."""
        self.view = view
        self._pictures = relief_pictures(view.heights) if view else []
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self)
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        profiles = self.view.profiles() if self.view else []
        if self.view is None or not any(profiles):
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, tr("Choose a DEM that covers the detections."))
            return
        side = min(self.width() / 2 - 2, 0.6 * self.height())
        left = self.width() / 2 - side - 2
        for index, picture in enumerate(self._pictures):
            painter.drawImage(QRectF(left + index * (side + 4), 0, side, side), picture)
        painter.setPen(QPen(QColor("#d55e00"), 1, Qt.PenStyle.DotLine))
        painter.drawPolyline(QPolygonF([QPointF(left + x * side, y * side) for x, y in self.view.outline]))
        middle = QPointF(left + 1.5 * side + 4, side / 2)
        for (x, y), colour in zip(self.view.axes, _COLOURS):
            painter.setPen(QPen(QColor(colour), 2))
            painter.drawLine(middle + QPointF(x, y) * side * 0.33, middle + QPointF(x, y) * side * 0.46)
        line = painter.fontMetrics().height()
        margin = painter.fontMetrics().horizontalAdvance("00.0 m ")
        plot = QRectF(margin, side + line, self.width() - margin - line, min(self.height() - side - 2.4 * line, side))
        self._draw_profiles(painter, plot, profiles)

    def _draw_profiles(self, painter: QPainter, plot: QRectF, profiles: list[list[tuple[float, float]]]) -> None:
        """Plot metres above the lowest point drawn against metres from the middle of the detection."""
        heights = [height for profile in profiles for _, height in profile]
        reach = max(abs(along) for profile in profiles for along, _ in profile) or 1
        low = min(heights)
        span = max(max(heights) - low, 0.1)

        def place(along: float, up: float) -> QPointF:
            return QPointF(
                plot.center().x() + along / reach * plot.width() / 2, plot.bottom() - up / span * plot.height()
            )

        line = painter.fontMetrics().height()
        grid = QPen(self.palette().mid().color(), 1, Qt.PenStyle.DotLine)
        text = QPen(self.palette().text().color())
        for up in axis_ticks(0, span, int(plot.height() / line / 1.5)):
            painter.setPen(grid)
            painter.drawLine(place(-reach, up), place(reach, up))
            painter.setPen(text)
            label = QRectF(0, place(0, up).y() - line / 2, plot.left() - 4, line)
            painter.drawText(label, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, f"{up:g} m")
        for along in axis_ticks(-reach, reach, 6):
            painter.setPen(grid)
            painter.drawLine(place(along, 0), place(along, span))
            painter.setPen(text)
            label = QRectF(place(along, 0).x() - 30, plot.bottom() + 2, 60, line)
            painter.drawText(label, Qt.AlignmentFlag.AlignCenter, f"{along:g} m")
        for profile, colour in zip(profiles, _COLOURS):
            painter.setPen(QPen(QColor(colour), 2))
            painter.drawPolyline(QPolygonF([place(along, height - low) for along, height in profile]))


def axis_ticks(low: float, high: float, max_steps: int) -> list[float]:
    """Round values in a range, with at most `max_steps` steps between its ends.

    >>> axis_ticks(0, 3.5, 4), axis_ticks(-23, 23, 6)
    ([0, 1, 2, 3], [-20, -10, 0, 10, 20])
    """
    min_step = (high - low) / max(max_steps, 2)
    power = 10 ** math.floor(math.log10(min_step))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= min_step)
    ticks = (round(index * step, 6) for index in range(math.ceil(low / step), math.floor(high / step) + 1))
    return [int(each) if each == int(each) else each for each in ticks]
