"""The review on the map: the current detection's highlight, and the tools that pick and draw."""

from __future__ import annotations

from qgis.core import Qgis, QgsFeatureRequest, QgsGeometry, QgsPointXY, QgsRectangle, QgsVectorLayer
from qgis.gui import QgsMapCanvas, QgsMapMouseEvent, QgsMapTool, QgsMapToolPan, QgsRubberBand
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, QPoint, Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor, QKeyEvent

# The map zooms in to 1:2,500 if it is farther out.
_FARTHEST_SCALE = 2500
_PIXELS_OF_A_CLICK = 8
_HIGHLIGHT = QColor(0, 255, 255)


class _PickTool(QgsMapToolPan):
    """It pans as usual, but a click picks where it would centre the map."""

    clicked = pyqtSignal(QgsPointXY)
    _pressed_at = QPoint()

    def canvasPressEvent(self, event: QgsMapMouseEvent) -> None:
        self._pressed_at = event.pos()
        super().canvasPressEvent(event)

    def canvasMoveEvent(self, event: QgsMapMouseEvent) -> None:
        # A hand that clicks also moves a little.
        if self.isDragging() or (event.pos() - self._pressed_at).manhattanLength() > _PIXELS_OF_A_CLICK / 2:
            super().canvasMoveEvent(event)

    def canvasReleaseEvent(self, event: QgsMapMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and not self.isDragging():
            self.clicked.emit(event.mapPoint())
        else:
            super().canvasReleaseEvent(event)


class _MarkTool(QgsMapTool):
    """It takes one click, or a polygon: a click for each corner, and then the right button or Enter."""

    marked, given_up = pyqtSignal(QgsGeometry), pyqtSignal()

    def __init__(self, canvas: QgsMapCanvas) -> None:
        super().__init__(canvas)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.takes_a_point, self._corners = True, list[QgsPointXY]()
        self.sketch = _band(canvas)

    def canvasMoveEvent(self, event: QgsMapMouseEvent) -> None:
        if self._corners:
            self.sketch.setToGeometry(QgsGeometry.fromPolylineXY([*self._corners, event.mapPoint(), self._corners[0]]))

    def canvasReleaseEvent(self, event: QgsMapMouseEvent) -> None:
        if event.button() == Qt.MouseButton.RightButton:
            self._finish()
        elif self.takes_a_point:
            self.marked.emit(QgsGeometry.fromPointXY(event.mapPoint()))
        else:
            self._corners.append(event.mapPoint())
            self.canvasMoveEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._finish()
        elif event.key() == Qt.Key.Key_Escape:
            self.given_up.emit()

    def _finish(self) -> None:
        if len(self._corners) < 3:
            self.given_up.emit()
        else:
            self.marked.emit(QgsGeometry.fromPolygonXY([self._corners]))

    def clear(self) -> None:
        self._corners = []
        self.sketch.reset()

    def deactivate(self) -> None:
        self.clear()
        super().deactivate()


def _band(canvas: QgsMapCanvas) -> QgsRubberBand:
    band = QgsRubberBand(canvas, Qgis.GeometryType.Polygon)
    band.setStrokeColor(_HIGHLIGHT)
    band.setFillColor(QColor(0, 0, 0, 0))
    band.setWidth(3)
    band.setIcon(QgsRubberBand.IconType.ICON_CIRCLE)
    band.setIconSize(26)
    return band


class MapLink(QObject):
    """Points and marks are in the map's CRS."""

    def __init__(self, canvas: QgsMapCanvas, parent: QObject) -> None:
        super().__init__(parent)
        self.canvas, self.highlight = canvas, _band(canvas)
        self.picking, self.marking = _PickTool(canvas), _MarkTool(canvas)
        self._users_tool: QgsMapTool | None = None
        self.marking.given_up.connect(self.pick)

    def pick(self) -> None:
        """Have clicks on the map pick detections."""
        if self.canvas.mapTool() not in (self.picking, self.marking):
            self._users_tool = self.canvas.mapTool()
        self.canvas.setMapTool(self.picking)

    def mark(self, *, takes_a_point: bool) -> None:
        """Have the user mark a point or draw an outline."""
        self.marking.takes_a_point = takes_a_point
        self.marking.clear()
        self.canvas.setMapTool(self.marking)
        self.canvas.setFocus()

    def show(self, layer: QgsVectorLayer, shape: QgsGeometry, *, moves_map: bool) -> None:
        """Highlight a shape of a layer."""
        self.highlight.setToGeometry(shape, layer)
        if moves_map:
            self.canvas.setCenter(self.canvas.mapSettings().layerToMapCoordinates(layer, shape.centroid().asPoint()))
            if self.canvas.scale() > _FARTHEST_SCALE:
                self.canvas.zoomScale(_FARTHEST_SCALE)
            self.canvas.refresh()

    def in_layer(self, layer: QgsVectorLayer, shape: QgsGeometry) -> QgsGeometry:
        """A shape of the map in a layer's CRS."""
        moved = QgsGeometry(shape)
        moved.transform(self.canvas.mapSettings().layerTransform(layer), Qgis.TransformDirection.Reverse)
        return moved

    def row_at(self, layer: QgsVectorLayer, point: QgsPointXY) -> int | None:
        """The id of the row that a click means: the nearest within a few pixels, and of those the smallest."""
        side = 2 * _PIXELS_OF_A_CLICK * self.canvas.mapUnitsPerPixel()
        box = self.in_layer(layer, QgsGeometry.fromRect(QgsRectangle.fromCenterAndSize(point, side, side)))
        request = (
            QgsFeatureRequest(box.boundingBox()).setFlags(Qgis.FeatureRequestFlag.ExactIntersect).setNoAttributes()
        )
        near = [
            (each.geometry().distance(box.centroid()), each.geometry().area(), each.id())
            for each in layer.getFeatures(request)
        ]
        return min(near)[2] if near else None

    def leave(self) -> None:
        """Take the highlight off the map, and give it back the tool that it had."""
        self.highlight.reset()
        if (tool := self.canvas.mapTool()) in (self.marking, self.picking):
            self.canvas.unsetMapTool(tool)
            if self._users_tool is not None and not sip.isdeleted(self._users_tool):
                self.canvas.setMapTool(self._users_tool)

    def remove(self) -> None:
        """`leave` for good."""
        self.leave()
        for band in (self.highlight, self.marking.sketch):
            self.canvas.scene().removeItem(band)
