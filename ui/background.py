"""Work that the panel has done while the desktop stays free."""

from __future__ import annotations

from typing import Any, Callable

from qgis.core import QgsApplication, QgsProcessingFeedback, QgsProject, QgsRasterLayer, QgsTask, QgsVectorLayer

from ..algorithms.framework.layers import place_of
from ..algorithms.framework.rasters import described_raster
from ..algorithms.framework.transformations import operations_between, wkt
from ..common.errors import FieldwalkerError
from ..engine.pool import run_job
from ..engine.process import Job
from .survey_layers import height_unit_name

# QGIS owns a task, but its Python half lives only while something here refers to it.
_running: set[EngineTask] = set()


def job_on(layer: QgsVectorLayer, dem: QgsRasterLayer, call: str, **arguments: Any) -> Job:
    """A job for a function that takes a `dem`, and the `crs` of the layer's coordinates."""
    source = described_raster(dem, place_of(dem)[0], 1, wkt(dem.crs())) | {"height_unit": height_unit_name(layer)}
    project = QgsProject.instance()
    operations = operations_between([layer.crs(), dem.crs()], project.crs(), project.transformContext())
    return Job(call, {"dem": source, "crs": wkt(layer.crs()), **arguments}, [], *operations)


class EngineTask(QgsTask):
    """It starts at once. `when_done` gets it on the main thread, with its `answer` or else its `error`."""

    def __init__(self, job: Job, when_done: Callable[[EngineTask], None]) -> None:
        super().__init__("Fieldwalker", QgsTask.Flag.CanCancel | QgsTask.Flag.CancelWithoutPrompt | QgsTask.Flag.Hidden)
        self.answer: dict[str, Any] = {}
        self.error, self._job, self._when_done, self._feedback = "", job, when_done, QgsProcessingFeedback()
        _running.add(self)
        QgsApplication.taskManager().addTask(self)

    def run(self) -> bool:
        try:
            self.answer = run_job(self._job, self._feedback)
        except FieldwalkerError as error:
            self.error = str(error)
        return True

    def cancel(self) -> None:
        self._feedback.cancel()
        super().cancel()

    def finished(self, has_succeeded: bool) -> None:
        _running.discard(self)
        self._when_done(self)
