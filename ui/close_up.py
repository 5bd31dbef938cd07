"""Relief and profiles of one find."""

from __future__ import annotations

import math

from qgis.PyQt.QtCore import QPointF, QRectF, Qt
from qgis.PyQt.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen, QPolygonF
from qgis.PyQt.QtWidgets import QSizePolicy, QWidget

from ..common.language import tr
from .ground import Ground

_COLOURS = ("#0072b2", "#e69f00")


def _picture(values: list[float], side: int) -> QImage:
    known = sorted(value for value in values if math.isfinite(value)) or [0.0]
    low, high = known[len(known) // 200], known[-1 - len(known) // 200]
    scale = 255 / max(high - low, 0.02)
    greys = bytes(max(0, min(int((value - low) * scale), 255)) if math.isfinite(value) else 0 for value in values)
    return QImage(greys, side, side, side, QImage.Format.Format_Grayscale8).copy()


def relief_pictures(heights: list[list[float]]) -> list[QImage]:
    """Shading from the north-west, and height above the plane that the opposite borders span."""
    inner, last = range(1, len(heights) - 1), len(heights) - 1
    shade = [heights[row + 1][col + 1] - heights[row - 1][col - 1] for row in inner for col in inner]

    def rise(differences: list[float]) -> float:
        known = sorted(each for each in differences if math.isfinite(each)) or [0.0]
        return known[len(known) // 2] / last

    east, south = (
        rise([line[last] - line[0] for line in heights]),
        rise([b - a for a, b in zip(heights[0], heights[last])]),
    )
    relief = [heights[row][col] - east * col - south * row for row in inner for col in inner]
    return [_picture(each, len(inner)) for each in (shade, relief)]


class CloseUp(QWidget):
    """Two pictures side by side, above the two profiles."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(300, 270)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.show_ground(None)

    def show_ground(self, ground: Ground | None) -> None:
        """Without ground, it asks for a DEM."""
        self.ground, self._pictures = ground, relief_pictures(ground.heights) if ground else []
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self)
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        if self.ground is None or not any(profiles := self.ground.profiles()):
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, tr("Choose a DEM that covers the finds."))
            return
        side = min(self.width() / 2 - 2, 0.6 * self.height())
        left = self.width() / 2 - side - 2
        for index, picture in enumerate(self._pictures):
            painter.drawImage(QRectF(left + index * (side + 4), 0, side, side), picture)
        painter.setPen(QPen(QColor("#d55e00"), 1, Qt.PenStyle.DotLine))
        painter.drawPolyline(QPolygonF([QPointF(left + x * side, y * side) for x, y in self.ground.outline]))
        middle = QPointF(left + 1.5 * side + 4, side / 2)
        for (x, y), colour in zip(self.ground.axes, _COLOURS):
            painter.setPen(QPen(QColor(colour), 2))
            painter.drawLine(middle + QPointF(x, y) * side * 0.33, middle + QPointF(x, y) * side * 0.46)
        line = painter.fontMetrics().height()
        margin = painter.fontMetrics().horizontalAdvance("00.0 m ")
        plot = QRectF(margin, side + line, self.width() - margin - line, min(self.height() - side - 2.4 * line, side))
        self._draw_profiles(painter, plot, profiles)

    def _draw_profiles(self, painter: QPainter, plot: QRectF, profiles: list[list[tuple[float, float]]]) -> None:
        """Metres from the middle of the find, against metres above the lowest point drawn."""
        heights, reach = (
            [height for line in profiles for _, height in line],
            max(abs(along) for line in profiles for along, _ in line) or 1,
        )
        low, span = min(heights), max(max(heights) - min(heights), 0.1)

        def place(along: float, up: float) -> QPointF:
            return QPointF(
                plot.center().x() + along / reach * plot.width() / 2, plot.bottom() - up / span * plot.height()
            )

        line, flags = painter.fontMetrics().height(), Qt.AlignmentFlag
        grid, text = QPen(self.palette().mid().color(), 1, Qt.PenStyle.DotLine), QPen(self.palette().text().color())
        for up in axis_ticks(0, span, int(plot.height() / line / 1.5)):
            painter.setPen(grid)
            painter.drawLine(place(-reach, up), place(reach, up))
            painter.setPen(text)
            label = QRectF(0, place(0, up).y() - line / 2, plot.left() - 4, line)
            painter.drawText(label, flags.AlignRight | flags.AlignVCenter, f"{up:g} m")
        for along in axis_ticks(-reach, reach, 6):
            painter.setPen(grid)
            painter.drawLine(place(along, 0), place(along, span))
            painter.setPen(text)
            painter.drawText(
                QRectF(place(along, 0).x() - 30, plot.bottom() + 2, 60, line), flags.AlignCenter, f"{along:g} m"
            )
        for profile, colour in zip(profiles, _COLOURS):
            painter.setPen(QPen(QColor(colour), 2))
            painter.drawPolyline(QPolygonF([place(along, height - low) for along, height in profile]))


def axis_ticks(low: float, high: float, most: int) -> list[float]:
    """Round values in a range, with at most so many steps between its ends.

    >>> axis_ticks(0, 3.5, 4), axis_ticks(-23, 23, 6)
    ([0, 1, 2, 3], [-20, -10, 0, 10, 20])
    """
    least = (high - low) / max(most, 2)
    power = 10 ** math.floor(math.log10(least))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
    ticks = (round(index * step, 6) for index in range(math.ceil(low / step), math.floor(high / step) + 1))
    return [int(each) if each == int(each) else each for each in ticks]
