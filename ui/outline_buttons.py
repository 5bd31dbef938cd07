"""The panel's two buttons that have the user mark the map."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from qgis.core import Qgis, QgsGeometry, QgsVectorLayer
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject

from ..common.errors import FieldwalkerError
from ..common.language import tr
from .background import EngineTask
from .layer_store import refuse_to_lose_changes
from .outline_editor import add_site, outline_job, redraw_site
from .review import Review
from .review_widgets import button
from .survey_layers import covers, dem_under, show_verdicts

if TYPE_CHECKING:
    from .review_panel import ReviewPanel


class OutlineButtons(QObject):
    """`add` takes a click on a missed site, or its outline if none can be fitted. `redraw` takes an outline."""

    def __init__(self, panel: ReviewPanel) -> None:
        super().__init__(panel)
        self._panel, self._is_redrawing = panel, False
        self.task: EngineTask | None = None
        self.add = button(
            tr("Add a site"), partial(self._begin, is_redrawing=False), tr("Add a site that was missed (M)")
        )
        self.redraw = button(tr("Redraw"), partial(self._begin, is_redrawing=True), tr("Redraw the outline (O)"))
        panel.map.marking.marked.connect(self._measure)
        panel.map.marking.given_up.connect(self._give_up)

    def _begin(self, *, is_redrawing: bool) -> None:
        panel, layer = self._panel, self._panel.layer
        if layer is None or panel.review is None or self.task is not None:
            return
        with panel.showing_errors():
            refuse_to_lose_changes(layer)
            if layer.geometryType() not in (
                Qgis.GeometryType.Polygon,
                *([] if is_redrawing else [Qgis.GeometryType.Point]),
            ):
                raise FieldwalkerError(tr("This layer cannot store outlines."))
            # An entry of the register has no outline to redraw, so one that is drawn for it is a new site.
            self._is_redrawing = is_redrawing and panel.review.layer is layer and panel.review.current_id is not None
            panel.map.mark(takes_a_point=not is_redrawing)
            panel.say(_how_to_draw() if is_redrawing else tr("Click on the site in the map. Esc cancels."))

    def _give_up(self) -> None:
        self._panel.say("")
        self._panel.close_up.setFocus()

    def _measure(self, mark: QgsGeometry) -> None:
        panel, layer, review = self._panel, self._panel.layer, self._panel.review
        shape = QgsGeometry(mark) if layer is None else panel.map.in_layer(layer, mark)
        panel.map.pick()
        panel.close_up.setFocus()
        if layer is None or review is None:
            return
        chosen = panel.settings.dem.currentLayer()
        if (dem := chosen if covers(chosen, layer, shape) else dem_under(layer, shape)) is None:
            panel.say(tr("No DEM in the project has heights there."))
            return
        panel.say(tr("Measuring…"))
        row = review.current_id if self._is_redrawing else None
        self.task = EngineTask(outline_job(layer, dem, shape), partial(self._store, review, layer, row))

    def _store(self, review: Review, layer: QgsVectorLayer, row: int | None, task: EngineTask) -> None:
        panel, self.task = self._panel, None
        if sip.isdeleted(panel):
            return
        with panel.showing_errors():
            if task.error or not task.answer:
                raise FieldwalkerError(task.error)
            if panel.review is not review or sip.isdeleted(layer) or (row is not None and not review.is_up_to_date):
                raise FieldwalkerError(tr("The review has changed meanwhile, so nothing was saved. Mark it again."))
            if task.answer["outline"] is None:
                panel.map.mark(takes_a_point=False)
                raise FieldwalkerError(" ".join([tr("No mound or pit was found at that point."), _how_to_draw()]))
            if row is None:
                add_site(review, layer, task.answer)
            else:
                redraw_site(review, row, task.answer)
            show_verdicts(layer)
            panel.say(tr("The site is saved."))
        panel.show_current(moves_map=False)


def _how_to_draw() -> str:
    return tr("Click round the site's foot in the map, and finish with the right button. Esc cancels.")
