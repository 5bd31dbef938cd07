"""The one button that sets the engine up."""

from __future__ import annotations

from typing import Any, NamedTuple

from qgis.core import Qgis, QgsApplication, QgsProcessingAlgRunnerTask, QgsProcessingContext, QgsProcessingFeedback
from qgis.gui import QgsMessageBar
from qgis.PyQt.QtCore import QObject, pyqtSignal
from qgis.PyQt.QtWidgets import QPushButton

from ..common.errors import FieldwalkerError
from ..common.language import tr
from ..engine.interpreter import OutdatedError, find_interpreter


class _Job(NamedTuple):
    """A running set-up. The task does not keep its context and its feedback alive."""

    task: QgsProcessingAlgRunnerTask
    context: QgsProcessingContext
    feedback: QgsProcessingFeedback


class SetUp(QObject):
    """Runs `setup` as a background task, and says in the message bar how it went."""

    finished = pyqtSignal()

    def __init__(self, bar: QgsMessageBar) -> None:
        super().__init__()
        self._bar = bar
        self._job: _Job | None = None

    def offer_if_needed(self) -> None:
        """Show the button if there is no engine, or if its packages are those of another release."""
        try:
            find_interpreter()
        except OutdatedError:
            self._offer(tr("This version needs other packages than those installed."), tr("Update"))
        except FieldwalkerError:
            self._offer(tr("It needs to download its packages once. QGIS's own Python is not changed."), tr("Set up"))

    def _offer(self, text: str, label: str) -> None:
        message = self._bar.createMessage("Fieldwalker", text)
        button = QPushButton(label)
        button.clicked.connect(lambda: self._bar.popWidget(message))
        button.clicked.connect(lambda: self.start())
        message.layout().addWidget(button)
        self._bar.pushWidget(message, Qgis.MessageLevel.Info, 0)

    def start(self, with_pytorch: bool = False) -> None:
        """Start a set-up, unless one is running. QGIS's task list shows its progress and can cancel it."""
        if self._job:
            return
        algorithm = QgsApplication.processingRegistry().algorithmById("fieldwalker:setup")
        context, feedback = QgsProcessingContext(), QgsProcessingFeedback()
        task = QgsProcessingAlgRunnerTask(algorithm, {"PYTORCH": with_pytorch}, context, feedback)
        task.executed.connect(self._report)
        self._job = _Job(task, context, feedback)
        QgsApplication.taskManager().addTask(task)
        self._bar.pushInfo(
            "Fieldwalker", tr("Setting up. This takes a few minutes; the status bar shows the progress.")
        )

    def cancel(self) -> None:
        """Stop a set-up that is under way."""
        if self._job:
            self._job.feedback.cancel()

    def _report(self, has_succeeded: bool, _: Any) -> None:
        feedback = self._job.feedback if self._job else None
        self._job = None
        if has_succeeded:
            self._bar.pushSuccess("Fieldwalker", tr("Ready. Start with 'Detect features' in the Processing toolbox."))
        else:
            if feedback and not feedback.isCanceled():
                self._bar.pushMessage(
                    "Fieldwalker", tr("Set-up failed."), feedback.textLog(), Qgis.MessageLevel.Critical, 0
                )
            self.offer_if_needed()
        self.finished.emit()
