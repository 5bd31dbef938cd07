"""The dock in which detections are checked one by one."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Callable

from qgis.core import Qgis, QgsCsException, QgsGeometry, QgsProject, QgsRasterLayer
from qgis.gui import QgsDockWidget, QgsMapCanvas, QgsMapLayerComboBox
from qgis.PyQt import QtWidgets as widgets  # noqa: N813
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QEvent, QObject, Qt, QTimer

from ..algorithms.framework.layers import is_dem
from ..common.errors import FieldwalkerError
from ..common.language import tr, trn
from ..common.verdicts import ACCEPTED, REJECTED, SEARCH_FIELD, UNSURE
from .close_up import CloseUp
from .field_list import export_accepted
from .review import Review, Verdict, attributes_of
from .terrain_view import view_around

_SLIDER_STEPS = 100
# The map zooms in to 1:2,500 if it is farther out.
_FARTHEST_SCALE = 2500


class ReviewPanel(QgsDockWidget):
    """The review panel. Its keys work wherever in it the focus is, except in a box for text."""

    def __init__(self, canvas: QgsMapCanvas) -> None:
        super().__init__(tr("Review detections"))
        self.setObjectName("FieldwalkerReview")
        self._canvas = canvas
        self.review: Review | None = None
        self.detections = QgsMapLayerComboBox()
        self.detections.setFilters(Qgis.LayerFilter.HasGeometry)
        self.dem = QgsMapLayerComboBox()
        self.dem.setFilters(Qgis.LayerFilter.RasterLayer)
        self.threshold = widgets.QSlider(Qt.Orientation.Horizontal)
        self.threshold.setRange(0, _SLIDER_STEPS)
        self.sample = widgets.QSpinBox()
        self.sample.setRange(0, 100_000)
        self.sample.setSpecialValueText(tr("None: review all, best first"))
        self.sample.setKeyboardTracking(False)
        self.counts, self.title, self.message = _label(), _label(), _label()
        self.close_up = CloseUp()
        self.note = widgets.QLineEdit()
        self.site_type = widgets.QComboBox()
        self.site_type.setEditable(True)
        self.site_type.addItems(["", "mound", "pit", "ring", "hearth", "kiln"])
        self.confidence = widgets.QComboBox()
        for stored, shown in (("", ""), ("low", tr("low")), ("medium", tr("medium")), ("high", tr("high"))):
            self.confidence.addItem(shown, stored)
        self._follow_timer = QTimer(self, singleShot=True, interval=0, timeout=self._follow)
        self._keys: dict[int, Callable[[], None]] = {}
        self._lay_out()
        self._hide_pictures()
        self._connect()
        self._open()

    def _connect(self) -> None:
        self.detections.layerChanged.connect(self._open)
        QgsProject.instance().layersAdded.connect(self._hide_pictures)
        self.dem.layerChanged.connect(self._show)
        self.threshold.valueChanged.connect(self._choose)
        self.sample.valueChanged.connect(self._choose)
        for finished in (
            self.note.editingFinished,
            self.site_type.lineEdit().editingFinished,
            self.site_type.activated,
            self.confidence.activated,
        ):
            finished.connect(lambda *_: self._judge(None))
        self.note.returnPressed.connect(self.close_up.setFocus)
        self.close_up.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        for widget in (
            self.close_up,
            self.detections,
            self.dem,
            self.threshold,
            self.confidence,
            *self.findChildren(widgets.QPushButton),
        ):
            widget.installEventFilter(self)

    def _lay_out(self) -> None:
        above = widgets.QFormLayout()
        above.addRow(tr("Detections"), self.detections)
        above.addRow(tr("DEM"), self.dem)
        above.addRow(tr("Minimum score"), self.threshold)
        above.addRow(tr("Random sample"), self.sample)
        below = widgets.QFormLayout()
        below.addRow(tr("Type"), self.site_type)
        below.addRow(tr("Confidence"), self.confidence)
        below.addRow(tr("Note"), self.note)

        buttons = widgets.QGridLayout()
        actions: list[tuple[str, int, Callable[[], None]]] = [
            (tr("Accept (A)"), Qt.Key.Key_A, partial(self._judge, ACCEPTED)),
            (tr("Reject (R)"), Qt.Key.Key_R, partial(self._judge, REJECTED)),
            (tr("Unsure (U)"), Qt.Key.Key_U, partial(self._judge, UNSURE)),
            (tr("Back (B)"), Qt.Key.Key_B, partial(self._step, -1)),
            (tr("Undo (Z)"), Qt.Key.Key_Z, self._undo),
            (tr("Next (N)"), Qt.Key.Key_N, partial(self._step, 1)),
        ]
        for index, (label, key, action) in enumerate(actions):
            self._keys[key] = action
            buttons.addWidget(_button(label, action), index // 3, index % 3)
        buttons.addWidget(_button(tr("Export accepted detections to GPX or KML…"), self._export), 2, 0, 1, 3)

        details = widgets.QVBoxLayout()
        details.addLayout(above)
        for widget in (self.counts, self.title, self.close_up):
            details.addWidget(widget)
        details.addLayout(below)

        self.setWidget(widgets.QWidget())
        column = widgets.QVBoxLayout(self.widget())
        column.addWidget(_scrolling(details))
        column.addLayout(buttons)
        column.addWidget(self.message)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        # Claiming the key first keeps it from QGIS's own one-key shortcuts.
        is_key = event.type() in (QEvent.Type.ShortcutOverride, QEvent.Type.KeyPress)
        if not is_key or event.key() not in self._keys or event.modifiers() & ~Qt.KeyboardModifier.ShiftModifier:
            return False
        event.accept()
        if event.type() == QEvent.Type.KeyPress and not event.isAutoRepeat():
            self._keys[event.key()]()
        return True

    @contextmanager
    def _showing_errors(self) -> Iterator[None]:
        self.message.clear()
        try:
            yield
        except FieldwalkerError as error:
            self.message.setText(str(error))

    def _open(self, *_: object) -> None:
        layer = self.detections.currentLayer()
        self.message.clear()
        if self.review is not None and not sip.isdeleted(self.review.layer):
            self.review.layer.dataChanged.disconnect(self._follow_soon)
            self.review.layer.editingStopped.disconnect(self._read_again)
        self.review = Review(layer) if layer is not None and layer.isValid() else None
        if self.review is not None:
            layer.dataChanged.connect(self._follow_soon)
            layer.editingStopped.connect(self._read_again)
        self._choose()

    def _follow_soon(self) -> None:
        # The timer waits until whoever is reloading the layer has finished.
        self._follow_timer.start()

    def _follow(self) -> None:
        if self.review and not self.review.is_up_to_date:
            self.review.follow_file()
            self._show()

    def _read_again(self) -> None:
        if self.review:
            self.review.follow_file(is_changed=True)
        self._show()

    def _hide_pictures(self, *_: object) -> None:
        layers = QgsProject.instance().mapLayers().values()
        hidden = [each for each in layers if isinstance(each, QgsRasterLayer) and not is_dem(each)]
        # Never read this list back: it keeps pointers to removed layers.
        self.dem.setExceptedLayerList(hidden)

    def _min_score(self) -> float:
        """The slider runs from 0 to 1, or to the best score if another program's scores go higher."""
        best = 1.0
        if self.review and self.review.ranked:
            best = max(best, self.review.scores[self.review.ranked[0]] or 0)
        return float(best * self.threshold.value() / _SLIDER_STEPS)

    def _choose(self, *_: object) -> None:
        if self.review:
            self.review.choose(self._min_score() or -math.inf, self.sample.value())
        self._show()

    def _step(self, steps: int) -> None:
        if self.review:
            self.review.step(steps)
        self._show()

    def _judge(self, verdict: str | None) -> None:
        """Without a verdict, only the type, the confidence and the note are stored."""
        if self.review is None or self.review.current_id is None:
            return
        with self._showing_errors():
            entered = Verdict(
                verdict=verdict or self.review.verdicts[self.review.current_id].verdict,
                site_type=self.site_type.currentText().strip(),
                confidence=self.confidence.currentData() or "",
                note=self.note.text(),
            )
            self.review.judge(entered)
            if verdict:
                self._step(1)
        self.counts.setText(self._summary(self.review))

    def _undo(self) -> None:
        with self._showing_errors():
            if self.review:
                self.review.undo()
        self._show()

    def _export(self) -> None:
        name, kind = widgets.QFileDialog.getSaveFileName(
            self, tr("Export accepted detections"), "", "GPX (*.gpx);;KML (*.kml)"
        )
        if name and self.review:
            path = Path(name) if Path(name).suffix else Path(f"{name}.{kind[:3].lower()}")
            with self._showing_errors():
                count = export_accepted(self.review, path)
                self.message.setText(trn("Exported {} detection.", "Exported {} detections.", count).format(count))

    def _show(self, *_: object) -> None:
        review = self.review
        detection = review.current if review else None
        self.counts.setText(self._summary(review) if review else "")
        if review is None or detection is None:
            self.title.setText(tr("Nothing to review."))
            self.close_up.show_view(None)
            return
        stored = review.verdicts[review.queue[review.position]]
        values = attributes_of(detection)
        facts = _facts(values, review.scores[review.queue[review.position]], stored.verdict)
        self.title.setText(f"{review.position + 1} / {len(review.queue)}:  {facts}")
        self.site_type.setCurrentText(stored.site_type)
        self.confidence.setCurrentIndex(max(self.confidence.findData(stored.confidence), 0))
        self.note.setText(stored.note)
        view = None
        dem = self.dem.currentLayer()
        if detection.hasGeometry() and self.isVisible():
            with suppress(QgsCsException):
                self._centre_on(review, detection.geometry())
                if dem is not None and dem.isValid() and dem.providerType() == "gdal":
                    view = view_around(dem, detection.geometry(), review.layer.crs(), _unit_of(values))
        self.close_up.show_view(view)

    def showEvent(self, event: QEvent) -> None:
        super().showEvent(event)
        self._show()

    def _centre_on(self, review: Review, shape: QgsGeometry) -> None:
        self._canvas.setCenter(
            self._canvas.mapSettings().layerToMapCoordinates(review.layer, shape.centroid().asPoint())
        )
        if self._canvas.scale() > _FARTHEST_SCALE:
            self._canvas.zoomScale(_FARTHEST_SCALE)
        self._canvas.refresh()

    def _summary(self, review: Review) -> str:
        text = tr("Detections with a score of {:.2f} or more: {}. Left to review: {}.").format(
            self._min_score(), review.population, review.remaining
        )
        if estimate := review.estimate():
            text += " " + tr("By the sample, about {} are real (95% interval: {} to {}).").format(*estimate)
        return text


def _facts(values: dict[str, Any], score: float | None, verdict: str) -> str:
    """A detection's class, score, sizes and verdict in one line."""
    facts = [values.get("class")]
    if score is not None:
        facts.append(f"{score:.2f}")
    elif "score" in values:
        facts.append(tr("drawn"))
    facts += _sizes(values)
    facts.append({ACCEPTED: tr("accepted"), REJECTED: tr("rejected"), UNSURE: tr("unsure")}.get(verdict))
    return ", ".join(str(fact) for fact in facts if fact)


def _sizes(values: dict[str, Any]) -> list[str]:
    """The measured sizes in words. The height or the depth is left out if it is under a quarter of the other."""
    diameter, height, depth = (
        values[name] if isinstance(values.get(name), (int, float)) else 0 for name in ("diameter", "height", "depth")
    )
    sizes = [f"⌀ {diameter:.0f} m"] if diameter else []
    if height > depth / 4:
        sizes.append(tr("{:.2f} m high").format(height))
    if depth > height / 4:
        sizes.append(tr("{:.2f} m deep").format(depth))
    return sizes


def _unit_of(values: dict[str, Any]) -> float | None:
    """The metres of one unit of height, as the search that made a detection read its DEM."""
    with suppress(KeyError, TypeError, ValueError):
        return float(json.loads(values[SEARCH_FIELD])["unit"])
    return None


def _label() -> widgets.QLabel:
    label = widgets.QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    return label


def _scrolling(layout: widgets.QLayout) -> widgets.QScrollArea:
    """A layout that scrolls if a laptop's screen is too low for it. Its parts would otherwise overlap."""
    area, content = widgets.QScrollArea(), widgets.QWidget()
    layout.setContentsMargins(0, 0, 0, 0)
    content.setLayout(layout)
    area.setWidget(content)
    area.setWidgetResizable(True)
    area.setFrameShape(widgets.QFrame.Shape.NoFrame)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setMinimumWidth(layout.minimumSize().width() + area.verticalScrollBar().sizeHint().width())
    return area


def _button(label: str, action: Callable[[], None]) -> widgets.QPushButton:
    button = widgets.QPushButton(label)
    button.clicked.connect(lambda: action())
    return button
