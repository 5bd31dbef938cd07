"""The dock in which finds are checked one by one."""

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
from ..common.language import tr
from ..common.verdicts import ACCEPTED, REJECTED, SEARCH_FIELD, UNSURE
from .close_up import CloseUp
from .field_list import export_accepted
from .ground import ground_of
from .review import Review, Verdict, plain

_STEPS, _FARTHEST_SCALE = 100, 2500


class ReviewPanel(QgsDockWidget):
    """Its keys work wherever in it the focus is, except in a box for text."""

    def __init__(self, canvas: QgsMapCanvas) -> None:
        super().__init__(tr("Review finds"))
        self.setObjectName("FieldwalkerReview")
        self._canvas = canvas
        self.review: Review | None = None
        self.finds, self.dem = QgsMapLayerComboBox(), QgsMapLayerComboBox()
        self.finds.setFilters(Qgis.LayerFilter.HasGeometry)
        self.dem.setFilters(Qgis.LayerFilter.RasterLayer)
        self.threshold, self.sample = widgets.QSlider(Qt.Orientation.Horizontal), widgets.QSpinBox()
        self.threshold.setRange(0, _STEPS)
        self.sample.setRange(0, 100_000)
        self.sample.setSpecialValueText(tr("None: review all, best first"))
        self.sample.setKeyboardTracking(False)
        self.counts, self.title, self.message = (_label() for _ in range(3))
        self.close_up, self.site_type, self.confidence, self.note = (
            CloseUp(),
            widgets.QComboBox(),
            widgets.QComboBox(),
            widgets.QLineEdit(),
        )
        self.site_type.setEditable(True)
        self.site_type.addItems(["", "mound", "pit", "ring", "hearth", "kiln"])
        for stored, shown in (("", ""), ("low", tr("low")), ("medium", tr("medium")), ("high", tr("high"))):
            self.confidence.addItem(shown, stored)
        self._follow_timer = QTimer(self, singleShot=True, interval=0, timeout=self._follow)
        self._keys: dict[int, Callable[[], None]] = {}
        self._lay_out()

        self.finds.layerChanged.connect(self._open)
        QgsProject.instance().layersAdded.connect(self._hide_pictures)
        self._hide_pictures()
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
            self.finds,
            self.dem,
            self.threshold,
            self.confidence,
            *self.findChildren(widgets.QPushButton),
        ):
            widget.installEventFilter(self)
        self._open()

    def _lay_out(self) -> None:
        self.setWidget(widgets.QWidget())
        column, above, below = widgets.QVBoxLayout(self.widget()), widgets.QFormLayout(), widgets.QFormLayout()
        for label, widget in (
            (tr("Finds"), self.finds),
            (tr("DEM"), self.dem),
            (tr("Least score"), self.threshold),
            (tr("Random sample"), self.sample),
        ):
            above.addRow(label, widget)
        for label, widget in (
            (tr("Type"), self.site_type),
            (tr("Confidence"), self.confidence),
            (tr("Note"), self.note),
        ):
            below.addRow(label, widget)
        buttons, key = widgets.QGridLayout(), Qt.Key
        actions: list[tuple[str, int, Callable[[], None]]] = [
            (tr("Accept (A)"), key.Key_A, partial(self._judge, ACCEPTED)),
            (tr("Reject (R)"), key.Key_R, partial(self._judge, REJECTED)),
            (tr("Unsure (U)"), key.Key_U, partial(self._judge, UNSURE)),
            (tr("Back (B)"), key.Key_B, partial(self._step, -1)),
            (tr("Undo (Z)"), key.Key_Z, self._undo),
            (tr("Next (N)"), key.Key_N, partial(self._step, 1)),
        ]
        for index, (label, pressed, action) in enumerate(actions):
            self._keys[pressed] = action
            buttons.addWidget(_button(label, action), *divmod(index, 3))
        buttons.addWidget(_button(tr("Export accepted finds to GPX or KML…"), self._export), 2, 0, 1, 3)
        column.addLayout(above)
        for widget in (self.counts, self.title, self.close_up):
            column.addWidget(widget)
        column.addLayout(below)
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
    def _telling_errors(self) -> Iterator[None]:
        self.message.clear()
        try:
            yield
        except FieldwalkerError as error:
            self.message.setText(str(error))

    def _open(self, *_: object) -> None:
        layer = self.finds.currentLayer()
        if self.review is not None and not sip.isdeleted(self.review.layer):
            self.review.layer.dataChanged.disconnect(self._follow_soon)
            self.review.layer.editingStopped.disconnect(self._read_again)
        self.review = Review(layer) if layer is not None and layer.isValid() else None
        if self.review is not None:
            layer.dataChanged.connect(self._follow_soon)
            layer.editingStopped.connect(self._read_again)
        self._choose()

    def _follow_soon(self) -> None:
        # Once whoever is reloading the layer has finished.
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

    def _least_score(self) -> float:
        """The slider runs from 0 to 1, or to the best score if another program's scores go higher."""
        best = max(1.0, self.review.scores[self.review.ranked[0]] or 0) if self.review and self.review.ranked else 1.0
        return float(best * self.threshold.value() / _STEPS)

    def _choose(self, *_: object) -> None:
        if self.review:
            self.review.choose(self._least_score() or -math.inf, self.sample.value())
        self._show()

    def _step(self, steps: int) -> None:
        if self.review:
            self.review.step(steps)
        self._show()

    def _judge(self, verdict: str | None) -> None:
        """Without a verdict, only the type, the confidence and the note are stored."""
        if not (self.review and self.review.queue):
            return
        with self._telling_errors():
            before = self.review.verdicts[self.review.queue[self.review.place]].verdict
            details = self.site_type.currentText().strip(), self.confidence.currentData() or "", self.note.text()
            self.review.judge(Verdict(verdict or before, *details))
            if verdict:
                self._step(1)
        self.counts.setText(self._summary(self.review))

    def _undo(self) -> None:
        with self._telling_errors():
            if self.review:
                self.review.undo()
        self._show()

    def _export(self) -> None:
        name, kind = widgets.QFileDialog.getSaveFileName(
            self, tr("Export accepted finds"), "", "GPX (*.gpx);;KML (*.kml)"
        )
        if name and self.review:
            path = Path(name) if Path(name).suffix else Path(f"{name}.{kind[:3].lower()}")
            with self._telling_errors():
                self.message.setText(tr("Exported {} find(s).").format(export_accepted(self.review, path)))

    def _show(self, *_: object) -> None:
        review = self.review
        find = review.current if review else None
        self.counts.setText(self._summary(review) if review else "")
        if review is None or find is None:
            self.title.setText(tr("Nothing to review."))
            self.close_up.show_ground(None)
            return
        stored = review.verdicts[review.queue[review.place]]
        names = {ACCEPTED: tr("accepted"), REJECTED: tr("rejected"), UNSURE: tr("unsure")}
        values = {name.lower(): plain(value) for name, value in find.attributeMap().items()}
        score = review.scores[review.queue[review.place]]
        unscored = tr("drawn") if "score" in values else None
        facts = [
            values.get("class"),
            unscored if score is None else f"{score:.2f}",
            *_sizes(values),
            names.get(stored.verdict),
        ]
        self.title.setText(
            f"{review.place + 1} / {len(review.queue)}:  " + ", ".join(str(each) for each in facts if each)
        )
        self.site_type.setCurrentText(stored.site_type)
        self.confidence.setCurrentIndex(max(self.confidence.findData(stored.confidence), 0))
        self.note.setText(stored.note)
        ground, dem = None, self.dem.currentLayer()
        if find.hasGeometry() and self.isVisible():
            with suppress(QgsCsException):
                self._centre_on(review, find.geometry())
                if dem is not None and dem.isValid() and dem.providerType() == "gdal":
                    ground = ground_of(dem, find.geometry(), review.layer.crs(), _unit_of(values))
        self.close_up.show_ground(ground)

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
        text = tr("{} finds from a score of {:.2f}; {} left to review.").format(
            review.population, self._least_score(), review.remaining
        )
        if estimate := review.estimate():
            text += " " + tr("By the sample, about {} are real (95% interval: {} to {}).").format(*estimate)
        return text


def _sizes(values: dict[str, Any]) -> list[str]:
    """As the search measured them. Of height and depth, one that is slight beside the other is left out."""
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
    """The metres of one unit of height, as the search that made a find read its DEM."""
    with suppress(KeyError, TypeError, ValueError):
        return float(json.loads(values[SEARCH_FIELD])["unit"])
    return None


def _label() -> widgets.QLabel:
    label = widgets.QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    return label


def _button(label: str, action: Callable[[], None]) -> widgets.QPushButton:
    button = widgets.QPushButton(label)
    button.clicked.connect(lambda: action())
    return button
