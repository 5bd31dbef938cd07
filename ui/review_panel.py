"""The dock in which detections are checked, one by one or a page at a time."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Callable

from qgis.core import QgsCsException, QgsPointXY, QgsProject, QgsVectorLayer
from qgis.gui import QgsDockWidget, QgsMapCanvas
from qgis.PyQt import QtWidgets as widgets  # noqa: N813
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QEvent, Qt, QTimer
from qgis.PyQt.QtGui import QImage

from ..algorithms.framework.layers import is_temporary
from ..algorithms.framework.suggestions import new_survey_file
from ..common.errors import FieldwalkerError
from ..common.language import tr
from ..common.verdicts import ACCEPTED, NOT_SEEN, NOT_SEEN_TABLE, RECORD_FIELD, REJECTED, UNSURE
from .close_up import CloseUp
from .layer_store import attributes_of
from .learning import MoreLikeThis, Reordering
from .letter_keys import LetterKeys
from .map_link import MapLink
from .outline_buttons import OutlineButtons
from .relief_pictures import from_north_west, picture_of, visualisations
from .results_menu import ResultsMenu
from .review import Review
from .review_grid import ReviewGrid
from .review_list import ReviewList
from .review_terrain import ReviewTerrain
from .review_widgets import Filters, Settings, VerdictForm, button, column_of, label, narrow, row_of
from .review_words import facts_of, progress_of
from .survey_layers import companion, save_temporary, show_verdicts


class ReviewPanel(QgsDockWidget):
    """The review panel.

    `review` goes through the chosen layer or, while the filter says so, through its survey's entries not seen.
    """

    def __init__(self, canvas: QgsMapCanvas) -> None:
        super().__init__(tr("Review detections"))
        self.setObjectName("FieldwalkerReview")
        self.review: Review | None = None
        self._not_seen: QgsVectorLayer | None = None
        self.map, self.settings = MapLink(canvas, self), Settings()
        self._terrain = ReviewTerrain(self.settings.dem, None)
        self.filters, self.list, self.grid = Filters(), ReviewList(), ReviewGrid(self._thumbnail)
        self.counts, self.title, self.message = label(), label(), label()
        self.record = widgets.QPlainTextEdit(readOnly=True)
        self.close_up, self.form = CloseUp(), VerdictForm()
        self.visualisation = narrow(widgets.QComboBox(toolTip=tr("The middle picture (V)")))
        self.visualisation.addItems(list(visualisations()))
        self.outlines, self.results = OutlineButtons(self), ResultsMenu(self)
        self.reordering, self.more = Reordering(self), MoreLikeThis(self)
        self.save = button(tr("This layer is temporary. Save it…"), self._save)
        self._follow_timer = QTimer(self, singleShot=True, interval=0, timeout=self._follow)
        self._keys: dict[int, Callable[[], object]] = {
            Qt.Key.Key_A: partial(self._judge, ACCEPTED),
            Qt.Key.Key_R: partial(self._judge, REJECTED),
            Qt.Key.Key_U: partial(self._judge, UNSURE),
            Qt.Key.Key_B: partial(self._step, -1),
            Qt.Key.Key_N: partial(self._step, 1),
            Qt.Key.Key_Z: self._undo,
            Qt.Key.Key_V: self._next_visualisation,
            Qt.Key.Key_F: self.more.start,
            Qt.Key.Key_M: self.outlines.add.click,
            Qt.Key.Key_O: self.outlines.redraw.click,
        }
        self._lay_out()
        self._connect()
        self.open_layer()

    @property
    def layer(self) -> QgsVectorLayer | None:
        """The detections."""
        layer = self.settings.detections.currentLayer()
        return layer if layer is not None and layer.isValid() else None

    def _lay_out(self) -> None:
        keys = self._keys
        self.verdict_buttons = [button("", keys[key]) for key in (Qt.Key.Key_A, Qt.Key.Key_R, Qt.Key.Key_U)]
        for wide in (*self.verdict_buttons, self.save):
            wide.setSizePolicy(widgets.QSizePolicy.Policy.Expanding, widgets.QSizePolicy.Policy.Fixed)
        back, forward = button("", keys[Qt.Key.Key_B], tr("Back (B)")), button("", keys[Qt.Key.Key_N], tr("Next (N)"))
        back.setArrowType(Qt.ArrowType.LeftArrow)
        forward.setArrowType(Qt.ArrowType.RightArrow)
        self.record.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 6)
        self.record.document().setDocumentMargin(1)
        self.list.setMinimumHeight(3 * self.fontMetrics().lineSpacing())
        self.list.setSizePolicy(widgets.QSizePolicy.Policy.Ignored, widgets.QSizePolicy.Policy.Ignored)
        more = button(
            tr("Find more"), self.more.start, tr("Find more like this site, or like those that are selected (F)")
        )
        tools = row_of(self.outlines.add, self.outlines.redraw, more, self.visualisation)
        one_by_one = column_of(self.list, self.title, self.record, self.close_up, tools, self.form)
        one_by_one.layout().setStretchFactor(self.list, 1)
        one_by_one.layout().setStretchFactor(self.close_up, 3)
        hint = label()
        hint.setText(tr("Click pictures to mark them, or press Ctrl+A for all. A verdict goes to all that are marked."))
        self.tabs = widgets.QTabWidget(documentMode=True)
        self.tabs.addTab(one_by_one, tr("One by one"))
        self.tabs.addTab(column_of(self.grid, hint), tr("Many at once"))
        self.tabs.addTab(self.settings, tr("Settings"))
        buttons = row_of(back, *self.verdict_buttons, forward, button(tr("Undo (Z)"), self._undo))
        top = row_of(self.filters, self.results)
        top.layout().setStretchFactor(self.filters, 1)
        self.setWidget(column_of(top, self.save, self.tabs, buttons, self.counts, self.message))
        self.widget().layout().setContentsMargins(3, 3, 3, 3)

    def _connect(self) -> None:
        self.settings.detections.layerChanged.connect(self.open_layer)
        self.settings.dem.layerChanged.connect(self._redraw)
        self.visualisation.currentIndexChanged.connect(self._redraw)
        QgsProject.instance().layersAdded.connect(self._look_for_dem)
        for changed in (self.settings.threshold.valueChanged, self.settings.sample.valueChanged):
            changed.connect(self._choose)
        for chosen in (self.filters.only.activated, self.filters.kind.activated):
            chosen.connect(self._choose)
        self.settings.learns.toggled.connect(self.open_layer)
        self.settings.reviewer.textChanged.connect(self._sign)
        self.form.edited.connect(self._store_form)
        self.form.note.returnPressed.connect(self.close_up.setFocus)
        self.list.moved.connect(self._go_to)
        self.list.sorted.connect(self._redraw)
        self.tabs.currentChanged.connect(self._enter_tab)
        self.map.picking.clicked.connect(self._pick)
        self._letter_keys = LetterKeys(self, self._keys)

    def showEvent(self, event: QEvent) -> None:
        super().showEvent(event)
        self.map.pick()
        self.show_current()

    def hideEvent(self, event: QEvent) -> None:
        super().hideEvent(event)
        self.map.leave()

    def say(self, text: str) -> None:
        """Show a message, or hide the last one."""
        self.message.setText(text)
        self.message.setVisible(bool(text))

    @contextmanager
    def showing_errors(self) -> Iterator[None]:
        """An error in the block becomes the panel's message."""
        self.say("")
        try:
            yield
        except FieldwalkerError as error:
            self.say(str(error))

    def open_layer(self, *_: object) -> None:
        """Begin anew with the chosen layer."""
        layer = self.layer
        self.say("")
        self.setWindowTitle(tr("Review detections") if layer is None else tr("Review: {}").format(layer.name()))
        self._not_seen = None if layer is None else companion(layer, NOT_SEEN_TABLE)
        self._terrain = ReviewTerrain(self.settings.dem, layer)
        self._review_layer(layer)
        self.reordering.begin_anew()
        self.filters.offer(self.review, has_not_seen=self._not_seen is not None)
        self.form.offer_types([each.site_type for each in self.review.verdicts.values()] if self.review else [])
        self._choose()

    def _review_layer(self, layer: QgsVectorLayer | None) -> None:
        if self.review is not None and not sip.isdeleted(self.review.layer):
            for signal, slot in self._signals_of(self.review.layer):
                signal.disconnect(slot)
        self.review = None if layer is None else Review(layer, self.settings.reviewer.text().strip())
        for signal, slot in () if layer is None else self._signals_of(layer):
            signal.connect(slot)

    def _signals_of(self, layer: QgsVectorLayer) -> list[tuple[Any, Callable[..., None]]]:
        return [
            (layer.dataChanged, self._follow_soon),
            (layer.editingStopped, self._read_again),
            (layer.selectionChanged, self._go_to_selected),
            (layer.willBeDeleted, self._drop_review),
        ]

    def _drop_review(self) -> None:
        self._review_layer(None)
        self._redraw()
        QTimer.singleShot(0, self.open_layer)

    def _follow_soon(self) -> None:
        # The timer waits until whoever is reloading the layer has finished.
        self._follow_timer.start()

    def _follow(self) -> None:
        if self.review and not self.review.is_up_to_date:
            self.review.follow_file()
            self._redraw()

    def _read_again(self) -> None:
        if self.review:
            self.review.follow_file(is_changed=True)
        self._redraw()

    def _sign(self, name: str) -> None:
        if self.review:
            self.review.reviewer = name.strip()

    def _choose(self, *_: object, moves_map: bool = True) -> None:
        only, settings = self.filters.only.currentData() or "", self.settings
        if only == NOT_SEEN and self.layer is not None and sip.isdeleted(self._not_seen):
            self._not_seen = companion(self.layer, NOT_SEEN_TABLE)
        layer = self._not_seen if only == NOT_SEEN else self.layer
        if self.review is None or self.review.layer is not layer:
            self._review_layer(layer)
        if self.review and only == NOT_SEEN:
            self.review.choose(0, 0, only)
        elif self.review:
            self.review.choose(
                settings.min_score(self.review), settings.sample.value(), only, self.filters.kind.currentData() or ""
            )
        self.show_current(moves_map=moves_map)
        self.reordering.ask()

    def show_only(self, only: str, name: str) -> None:
        """Choose a filter, which is offered under this name from now on."""
        if self.filters.only.findData(only) < 0:
            self.filters.only.addItem(name, only)
        self.filters.only.setCurrentIndex(self.filters.only.findData(only))
        self.filters.kind.setCurrentIndex(0)
        self._choose()

    def _go_to(self, position: int) -> None:
        if self.review:
            self.review.go_to(position)
        self.show_current()

    def _step(self, steps: int) -> None:
        if self.review:
            self.review.step(steps * self.rows_on_screen)
        self.show_current()

    def _pick(self, point: QgsPointXY) -> None:
        """Go to what was clicked on the map. A filter that hides it is lifted."""
        for layer, only in ((self.layer, ""), (self._not_seen, NOT_SEEN)):
            if layer is None or sip.isdeleted(layer) or (row := self.map.row_at(layer, point)) is None:
                continue
            if not (self.review and self.review.layer is layer and self.review.go_to_row(row)):
                self.filters.only.setCurrentIndex(self.filters.only.findData(only))
                self.filters.kind.setCurrentIndex(0)
                self._choose(moves_map=False)
            is_queued = self.review is not None and self.review.go_to_row(row)
            self.say(
                "" if is_queued else tr("That detection is below the minimum score, or is not in the random sample.")
            )
            self.tabs.setCurrentIndex(0)
            self.show_current(moves_map=False)
            break
        self.close_up.setFocus()

    def _go_to_selected(self, selected: list[int], *_: object) -> None:
        if self.review and len(selected) == 1 and self.review.go_to_row(selected[0]):
            self.show_current(moves_map=False)

    def _enter_tab(self) -> None:
        self._redraw()
        (self.grid if self.grid.isVisible() else self.close_up).setFocus()

    def _next_visualisation(self) -> None:
        self.visualisation.setCurrentIndex((self.visualisation.currentIndex() + 1) % self.visualisation.count())

    def _store_form(self) -> None:
        if self.review and (row := self.review.current_id) is not None:
            with self.showing_errors():
                self.review.judge(entered := self.form.entered(self.review.verdicts[row].verdict))
                self.filters.offer_kind(entered.site_type)
            self.list.follow(self.review)

    def _judge(self, verdict: str) -> None:
        if (review := self.review) is None or review.current_id is None or self.settings.isVisible():
            return
        with self.showing_errors():
            if self.grid.isVisible():
                review.judge_many(self.grid.marked, verdict)
                self.grid.clearSelection()
                self._redraw()
            else:
                review.judge(self.form.entered(verdict))
                self._step(1)
            if review.layer is self.layer:
                show_verdicts(review.layer)
        self.reordering.ask()
        self.show_counts()

    def _undo(self) -> None:
        with self.showing_errors():
            if self.review:
                position = self.review.position
                self.review.undo()
                if self.grid.isVisible() and 0 <= self.review.position - position < self.grid.page_size:
                    self.review.go_to(position)
        self.show_current()
        self.reordering.ask()

    def _save(self) -> None:
        name, _ = widgets.QFileDialog.getSaveFileName(
            self, tr("Save the survey"), new_survey_file(".gpkg"), "GeoPackage (*.gpkg)"
        )
        if name and self.layer is not None:
            with self.showing_errors():
                save_temporary(self.layer, Path(name if name.lower().endswith(".gpkg") else f"{name}.gpkg"))
                self.open_layer()

    def _redraw(self, *_: object) -> None:
        self.show_current(moves_map=False)

    def _look_for_dem(self, *_: object) -> None:
        if self.close_up.view is None:
            self._redraw()

    def show_counts(self) -> None:
        """Bring the list and the line below it up to date."""
        self.list.follow(self.review)
        progress = progress_of(self.review, self.settings.min_score(self.review)) if self.review else ""
        self.counts.setText(f"{progress} {self.reordering.summary}".strip())

    @property
    def rows_on_screen(self) -> int:
        """How many rows, from the current one on, are shown as pictures."""
        return self.grid.page_size if self.grid.isVisible() else 1

    def show_current(self, *, moves_map: bool = True) -> None:
        """Bring all of the panel, and the map, up to date with the review."""
        review = self.review
        detection = review.current if review else None
        self.show_counts()
        self.save.setVisible(self.layer is not None and is_temporary(self.layer))
        is_entry = (
            review is not None
            and detection is not None
            and (review.layer is not self.layer or review.rows[detection.id()].status == NOT_SEEN)
        )
        texts = (tr("Visible (A)"), tr("Not visible (R)")) if is_entry else (tr("Accept (A)"), tr("Reject (R)"))
        for each, text in zip(self.verdict_buttons, (*texts, tr("Unsure (U)"))):
            each.setText(text)
        values = {} if detection is None else attributes_of(detection)
        self.record.setVisible(RECORD_FIELD in values)
        self.record.setPlainText(str(values.get(RECORD_FIELD) or tr("Not in the register.")))
        near = wide = None
        self.map.highlight.reset()
        if review is None or detection is None:
            self.title.setText(tr("Nothing to review."))
        else:
            self.title.setText(f"{review.position + 1} / {len(review.queue)}:  {facts_of(review, values, is_entry)}")
            self.form.show_verdict(review.verdicts[detection.id()])
            if detection.hasGeometry() and self.isVisible():
                with suppress(QgsCsException):
                    self.map.show(review.layer, detection.geometry(), moves_map=moves_map)
                    near, wide = (
                        self._terrain.view(review.layer, detection.geometry(), is_wide) for is_wide in (False, True)
                    )
        self.close_up.show_views(near, wide, visualisations()[self.visualisation.currentText()])
        self.grid.follow(review)

    def _thumbnail(self, row: int) -> QImage | None:
        with suppress(QgsCsException):
            layer = self.review.layer if self.review else None
            if layer is not None and (view := self._terrain.view(layer, layer.getFeature(row).geometry())):
                return picture_of(view.heights, from_north_west)
        return None
