"""The panel learns: verdicts reorder what is left, and selected sites lead to more like them."""

from __future__ import annotations

from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from qgis.core import QgsFeatureRequest, QgsProcessingFeatureSourceDefinition
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, QTimer

from ..common.language import tr, trn
from .algorithm_task import AlgorithmTask
from .background import EngineTask, job_on
from .layer_store import refuse_to_lose_changes
from .review import ADDED, Review
from .survey_layers import height_unit_name

if TYPE_CHECKING:
    from .review_panel import ReviewPanel

# So many of the next detections are reordered, by no more than so many verdicts.
_MOST_ROWS = 1500
# The engine would take the processor from the next key, so it waits for a pause.
_PAUSE_MS = 120


class Reordering(QObject):
    """Asks the engine for a better order, one request at a time. `summary` says what that gains."""

    def __init__(self, panel: ReviewPanel) -> None:
        super().__init__(panel)
        self._panel, self._is_due = panel, False
        self.task: EngineTask | None = None
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS, timeout=self._ask_now)
        self._scores: object = None
        self._middles: dict[int, tuple[float, float]] = {}
        self.begin_anew()

    def begin_anew(self) -> None:
        """For another layer, or after the setting has changed."""
        self.summary, self._has_failed = "", False

    def ask(self) -> None:
        """The verdicts or the queue have changed."""
        self._pause.start()

    @property
    def is_busy(self) -> bool:
        """Whether a new order is still to come."""
        return self.task is not None or self._pause.isActive()

    def _ask_now(self) -> None:
        panel, review, dem = self._panel, self._panel.review, self._panel.settings.dem.currentLayer()
        if review is None or not self._applies_to(review) or panel.close_up.view is None or self._has_failed:
            self.summary = self.summary if self._has_failed else ""
            panel.show_counts()
            return
        self._is_due = self.task is not None
        if self._is_due:
            return
        if self._scores is not review.scores:
            # The rows were read anew, and may have moved.
            self._scores, self._middles = review.scores, {}
        judged = sorted(review.decided)
        if not judged or not review.remaining:
            return
        left = (row for row in islice(review.queue, review.position, None) if not review.verdicts[row].verdict)
        wanted = self._placed(review, [*judged[:: len(judged) // _MOST_ROWS + 1], *islice(left, _MOST_ROWS)])
        shares = zip(wanted, review.shares_of_best(wanted))
        if rows := [[*self._middles[row], share, review.verdicts[row].verdict] for row, share in shares]:
            job = job_on(review.layer, dem, "detection.teaching.ranking.better_order", rows=rows)
            self.task = EngineTask(job, partial(self._apply, review, review.queue, wanted))

    def _placed(self, review: Review, rows: list[int]) -> list[int]:
        """The rows that have a place. Reading them all for each verdict would slow the keys."""
        request = QgsFeatureRequest([row for row in rows if row not in self._middles]).setNoAttributes()
        for feature in review.layer.getFeatures(request):
            if not feature.geometry().isEmpty():
                middle = feature.geometry().boundingBox().center()
                self._middles[feature.id()] = middle.x(), middle.y()
        return [row for row in rows if row in self._middles]

    def _applies_to(self, review: Review) -> bool:
        panel = self._panel
        return bool(panel.settings.learns.isChecked() and review.layer is panel.layer and review.may_be_reordered)

    def _apply(self, review: Review, queue: list[int], rows: list[int], task: EngineTask) -> None:
        panel, self.task = self._panel, None
        if sip.isdeleted(panel):
            return
        if panel.review is review and review.queue is queue and self._applies_to(review):
            self.summary, self._has_failed = task.answer.get("summary", task.error), not task.answer
            review.reorder([rows[index] for index in task.answer.get("order", ())], panel.rows_on_screen)
            panel.show_counts()
        if self._is_due:
            self.ask()


class MoreLikeThis(QObject):
    """Runs `findsimilar` from the selected sites, or else from the current one, and lists what it adds."""

    def __init__(self, panel: ReviewPanel) -> None:
        super().__init__(panel)
        self._panel = panel
        self.task: AlgorithmTask | None = None

    def start(self) -> None:
        """It takes as long as a search of the survey's ground."""
        panel, layer, review = self._panel, self._panel.layer, self._panel.review
        if layer is None or review is None or review.layer is not layer or review.current_id is None or self.task:
            return
        with panel.showing_errors():
            refuse_to_lose_changes(layer)
            rows = panel.grid.marked or layer.selectedFeatureIds() or [review.current_id]
            examples = QgsProcessingFeatureSourceDefinition(layer.id())
            examples.filterExpression = f"$id IN ({', '.join(map(str, rows))})"
            values = {"INPUT": panel.settings.dem.currentLayer(), "HEIGHT_UNIT": height_unit_name(layer)}
            values |= {"DETECTIONS": layer, "EXAMPLES": examples}
            self.task = AlgorithmTask("findsimilar", values, partial(self._show, review, set(review.rows)))
            panel.say(
                trn("Searching for more like this site…", "Searching for more like these {} sites…", len(rows)).format(
                    len(rows)
                )
            )

    def _show(self, review: Review, before: set[int], task: AlgorithmTask) -> None:
        panel, self.task = self._panel, None
        if sip.isdeleted(panel):
            return
        count = task.results and task.results["ADDED_COUNT"]
        if count and panel.review is review:
            review.follow_file()
            review.just_added = set(review.rows) - before
            panel.show_only(ADDED, tr("Just added"))
        panel.say(
            task.error.partition("\n")[0]
            if count is None
            else tr("Detections added to the survey: {:,}.").format(count)
        )
