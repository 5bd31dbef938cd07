"""Relief and profiles of one detection."""

from __future__ import annotations

from qgis.PyQt.QtCore import QPointF, QRectF, Qt
from qgis.PyQt.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF, QResizeEvent
from qgis.PyQt.QtWidgets import QSizePolicy, QWidget

from ..common.language import tr
from ..common.ticks import axis_ticks, round_length
from .relief_pictures import Visualisation, from_north_west, local_relief, picture_of
from .terrain_view import TerrainView

_COLOURS = ("#0072b2", "#e69f00")
_GAP = 3


class CloseUp(QWidget):
    """Three pictures above the two profiles: shading, another visualisation, and the surroundings."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(330, 150)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.show_views(None, None, local_relief)

    def show_views(self, near: TerrainView | None, wide: TerrainView | None, visualisation: Visualisation) -> None:
        """Draw two views of the terrain. Without them, ask the user for a DEM."""
        self.view, self.wide, self._profiles = near, wide, near.profiles() if near else []
        shown = [(near, from_north_west), (near, visualisation), (wide, from_north_west)]
        self._pictures = [(view, picture_of(view.heights, draw)) for view, draw in shown if view]
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        # More height would go to the profiles alone, and is better spent on the list.
        self.setMaximumHeight(int(0.7 * self.width()))

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self)
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        if self.view is None or not any(self._profiles):
            painter.drawText(
                self.rect(),
                Qt.AlignmentFlag.AlignCenter,
                tr("To see close-ups, add the DEM of this place to the project."),
            )
            return
        font = painter.font()
        font.setPointSizeF(0.85 * font.pointSizeF())
        painter.setFont(font)
        side = min((self.width() - 2 * _GAP) / 3, 0.62 * self.height())
        squares = [
            QRectF(self.width() / 2 + (index - 1) * (side + _GAP) - side / 2, 0, side, side) for index in range(3)
        ]
        for index, (square, (view, picture)) in enumerate(zip(squares, self._pictures)):
            painter.drawImage(square, picture)
            # The middle picture stays clear, to judge the ground without a suggestion.
            if index != 1:
                _draw_outline_and_scale(painter, square, view)
        for (x, y), colour in zip(self.view.axes, _COLOURS):
            painter.setPen(QPen(QColor(colour), 2))
            painter.drawLine(*(squares[1].center() + QPointF(x, y) * side * share for share in (0.33, 0.46)))
        line, margin = painter.fontMetrics().height(), painter.fontMetrics().horizontalAdvance("00.0 m ")
        plot = QRectF(margin, side + line / 2, self.width() - margin - line, self.height() - side - 1.7 * line)
        self._draw_profiles(painter, plot, self._profiles)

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


def _draw_outline_and_scale(painter: QPainter, square: QRectF, view: TerrainView) -> None:
    painter.save()
    painter.setClipRect(square)
    painter.setPen(QPen(QColor("#ff6a00"), 1.2))
    corners = [square.topLeft() + QPointF(x, y) * square.width() for x, y in view.outline]
    if len(corners) == 1:
        painter.drawEllipse(corners[0], 3, 3)
    painter.drawPolyline(QPolygonF(corners))
    metres = round_length(view.width / 3)
    bar = QRectF(square.left() + 3, square.bottom() - 6, metres / view.width * square.width(), 3)
    label = painter.fontMetrics().boundingRect(f"{metres:g} m").translated(int(bar.left()), int(bar.top()) - 3)
    painter.fillRect(bar.united(QRectF(label)).adjusted(-3, 0, 3, 3), QColor(255, 255, 255, 170))
    painter.fillRect(bar, Qt.GlobalColor.black)
    painter.setPen(Qt.GlobalColor.black)
    painter.drawText(bar.topLeft() - QPointF(0, 3), f"{metres:g} m")
    painter.restore()
