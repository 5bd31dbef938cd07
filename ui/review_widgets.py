"""The review panel's boxes and settings, without what they do."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Callable

from qgis.core import Qgis, QgsApplication, QgsProject, QgsRasterLayer, QgsSettings
from qgis.gui import QgsMapLayerComboBox
from qgis.PyQt import QtWidgets as widgets  # noqa: N813
from qgis.PyQt.QtCore import Qt, pyqtSignal

from ..algorithms.framework.layers import is_dem
from ..common.language import tr
from ..common.site_words import confidence_words, kind_in_words, kind_words
from ..common.verdicts import ACCEPTED, KNOWN, NEW, NOT_SEEN, REJECTED, UNSURE
from .review import UNREVIEWED, Review, Verdict

_SLIDER_STEPS = 100
_REVIEWER_KEY, _TYPES_KEY = "fieldwalker/reviewer", "fieldwalker/site_types"
_LEARNS_KEY = "fieldwalker/learns_from_verdicts"
_MOST_TYPES = 40


def label() -> widgets.QLabel:
    """One that shows users' text as it is."""
    made = widgets.QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setWordWrap(True)
    return made


def button(text: str, action: Callable[[], object], tip: str = "") -> widgets.QToolButton:
    """A button that is no wider than its text needs."""
    made = widgets.QToolButton()
    made.setText(text)
    made.setToolTip(tip)
    # Taking the focus ends the typing of a note, which is then stored before the button acts.
    made.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    made.clicked.connect(lambda: action())
    return made


def row_of(*parts: widgets.QWidget) -> widgets.QWidget:
    """Widgets side by side."""
    _pack(widgets.QHBoxLayout(holder := widgets.QWidget()), parts)
    return holder


def column_of(*parts: widgets.QWidget) -> widgets.QWidget:
    """Widgets one above the other."""
    _pack(widgets.QVBoxLayout(holder := widgets.QWidget()), parts)
    return holder


def _pack(layout: widgets.QBoxLayout, parts: Iterable[widgets.QWidget]) -> None:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(3)
    for part in parts:
        layout.addWidget(part)


def narrow(box: widgets.QComboBox) -> widgets.QComboBox:
    """Keep a box's longest item from widening its dock or dialog."""
    box.setSizeAdjustPolicy(widgets.QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setMinimumContentsLength(7)
    return box


class VerdictForm(widgets.QWidget):
    """The type, the confidence and the note. It says when one of them is `edited`."""

    edited = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.site_type, self.confidence = narrow(widgets.QComboBox()), narrow(widgets.QComboBox())
        self.site_type.setEditable(True)
        self.site_type.setInsertPolicy(widgets.QComboBox.InsertPolicy.NoInsert)
        self.site_type.lineEdit().setPlaceholderText(tr("Type"))
        for stored, shown in {"": tr("Confidence"), **confidence_words()}.items():
            self.confidence.addItem(shown, stored)
        self.note = widgets.QLineEdit(placeholderText=tr("Note"))
        for box, tip in ((self.site_type, tr("Type")), (self.confidence, tr("Confidence")), (self.note, tr("Note"))):
            box.setToolTip(tip)
        _pack(widgets.QHBoxLayout(self), (self.site_type, self.confidence, self.note))
        self._shown = Verdict()
        typed = (self.note.editingFinished, self.site_type.lineEdit().editingFinished)
        for signal in (*typed, self.site_type.activated, self.confidence.activated):
            signal.connect(lambda *_: self.edited.emit())

    def offer_types(self, used: Iterable[str]) -> None:
        """List the types that the user has typed, here or in earlier reviews, and then the usual ones."""
        settings = QgsSettings()
        own = [*used, *(settings.value(_TYPES_KEY, [], list))]
        own = [each for each in dict.fromkeys(own) if each and each not in kind_words()][:_MOST_TYPES]
        settings.setValue(_TYPES_KEY, own)
        text = self.site_type.currentText()
        self.site_type.clear()
        self.site_type.addItems(["", *own, *kind_words().values()])
        self.site_type.setEditText(text)

    def show_verdict(self, verdict: Verdict) -> None:
        """Fill the boxes."""
        self._shown = verdict
        self.site_type.setEditText(kind_in_words(verdict.site_type))
        self.confidence.setCurrentIndex(max(self.confidence.findData(verdict.confidence), 0))
        self.note.setText(verdict.note)

    def entered(self, verdict: str) -> Verdict:
        """What the boxes hold. A confidence that is not one of the choices stays until another is chosen."""
        is_foreign = self.confidence.findData(self._shown.confidence) < 0
        confidence = self.confidence.currentData() or (self._shown.confidence if is_foreign else "")
        site_type = self.site_type.currentText().strip()
        if site_type and self.site_type.findText(site_type) < 0:
            self.offer_types([site_type])
        # A usual type is stored in English, which the styles and the detectors know, unless it was stored otherwise.
        stored = {kind_in_words(each): each for each in (*kind_words(), self._shown.site_type)}
        return Verdict(verdict, stored.get(site_type, site_type), confidence, self.note.text())


class Filters(widgets.QWidget):
    """Which rows the queue is to hold."""

    def __init__(self) -> None:
        super().__init__()
        self.only, self.kind = narrow(widgets.QComboBox()), narrow(widgets.QComboBox())
        _pack(widgets.QHBoxLayout(self), (self.only, self.kind))

    def offer(self, review: Review | None, *, has_not_seen: bool) -> None:
        """List the choices that make sense for a layer, and choose none."""
        only = {"": tr("All detections"), UNREVIEWED: tr("Not reviewed"), UNSURE: tr("Unsure")}
        only |= {ACCEPTED: tr("Accepted"), REJECTED: tr("Rejected")}
        if review and any(each.status in (NEW, KNOWN) for each in review.rows.values()):
            only |= {NEW: tr("New"), KNOWN: tr("Known")}
        if has_not_seen:
            only[NOT_SEEN] = tr("In the register, not seen")
        self.only.clear()
        for stored, shown in only.items():
            self.only.addItem(shown, stored)
        self.kind.clear()
        self.kind.addItem(tr("All types"), "")
        for kind in sorted(set(map(review.kind_of, review.rows)) - {""}) if review else ():
            self.offer_kind(kind)

    def offer_kind(self, kind: str) -> None:
        """Add a type to choose, unless it is there."""
        if self.kind.findData(kind) < 0:
            self.kind.addItem(kind_in_words(kind), kind)


class Settings(widgets.QWidget):
    """The layers, the minimum score, the sample and the reviewer."""

    def __init__(self) -> None:
        super().__init__()
        self.detections, self.dem = narrow(QgsMapLayerComboBox()), narrow(QgsMapLayerComboBox())
        self.detections.setFilters(Qgis.LayerFilter.HasGeometry)
        self.dem.setFilters(Qgis.LayerFilter.RasterLayer)
        self.threshold = widgets.QSlider(Qt.Orientation.Horizontal, maximum=_SLIDER_STEPS)
        self.sample = widgets.QSpinBox(maximum=100_000, keyboardTracking=False)
        self.sample.setSpecialValueText(tr("None: review all, best first"))
        name = QgsSettings().value(_REVIEWER_KEY, QgsApplication.userFullName() or QgsApplication.userLoginName(), str)
        self.reviewer = widgets.QLineEdit(name)
        self.reviewer.textEdited.connect(lambda text: QgsSettings().setValue(_REVIEWER_KEY, text))
        self.learns = widgets.QCheckBox(tr("Reorder the list by my verdicts"))
        self.learns.setChecked(QgsSettings().value(_LEARNS_KEY, True, bool))
        self.learns.clicked.connect(lambda is_on: QgsSettings().setValue(_LEARNS_KEY, is_on))
        form = widgets.QFormLayout(self)
        form.addRow(tr("Detections"), self.detections)
        form.addRow(tr("DEM"), self.dem)
        form.addRow(tr("Minimum score"), self.threshold)
        form.addRow(tr("Random sample"), self.sample)
        form.addRow(tr("Reviewer"), self.reviewer)
        form.addRow(self.learns)
        QgsProject.instance().layersAdded.connect(self._hide_pictures)
        self._hide_pictures()

    def min_score(self, review: Review) -> float:
        """The slider runs from 0 to 1, or to the best score if another program's scores go higher."""
        return float(review.best_score * self.threshold.value() / _SLIDER_STEPS) or -math.inf

    def _hide_pictures(self, *_: object) -> None:
        layers = QgsProject.instance().mapLayers().values()
        hidden = [each for each in layers if isinstance(each, QgsRasterLayer) and not is_dem(each)]
        # Never read this list back: it keeps pointers to removed layers.
        self.dem.setExceptedLayerList(hidden)
