"""Running one of the plugin's algorithms without its dialog, or with it."""

from __future__ import annotations

from typing import Any, Callable

from qgis.core import (
    QgsApplication,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProject,
    QgsTask,
)

# QGIS's task does not keep its context and its feedback alive.
_running: set[AlgorithmTask] = set()


class AlgorithmTask(QgsProcessingFeedback):
    """It starts at once, and is its own feedback. `when_done` gets it with its `results`, or None for them.

    `error` is the first that was reported, and its first line is the cause.
    """

    def __init__(self, algorithm: str, values: dict[str, Any], when_done: Callable[[AlgorithmTask], None]) -> None:
        super().__init__()
        self.results: dict[str, Any] | None = None
        self.error, self._when_done, self._context = "", when_done, QgsProcessingContext()
        self._context.setProject(QgsProject.instance())
        declared = QgsApplication.processingRegistry().algorithmById(f"fieldwalker:{algorithm}")
        # QGIS's own notice of a finished task would cover ours.
        flags = QgsTask.Flag.CanCancel | QgsTask.Flag.Silent
        self._task = QgsProcessingAlgRunnerTask(declared, values, self._context, self, flags)
        self._task.executed.connect(self._finish)
        _running.add(self)
        QgsApplication.taskManager().addTask(self._task)

    def reportError(self, error: str, fatalError: bool = False) -> None:  # noqa: N803
        self.error = self.error or error
        super().reportError(error, fatalError)

    def _finish(self, has_succeeded: bool, results: dict[str, Any]) -> None:
        _running.discard(self)
        self.results = results if has_succeeded else None
        self._when_done(self)


def open_dialog(algorithm: str, values: dict[str, Any] | None = None) -> None:
    """Show one of the plugin's algorithms, until its dialog is closed."""
    import processing

    processing.execAlgorithmDialog(f"fieldwalker:{algorithm}", values or {})
