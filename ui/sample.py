"""Generated terrain and a register, on which a newcomer can try a survey."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any, Callable

from qgis.core import Qgis
from qgis.gui import QgsMessageBar

from ..algorithms.framework.suggestions import new_sample_folder
from ..common.language import tr
from .algorithm_task import AlgorithmTask

_LANDSCAPE = {"SIZE": 1200, "COUNT": 18, "OTHER_COUNT": 8, "SEED": 2}


def make_sample(bar: QgsMessageBar, survey: Callable[[dict[str, Any]], None]) -> None:
    """Write the sample in the background, and then call `survey` with the values for the survey's dialog."""
    folder = new_sample_folder()
    files = {"OUTPUT": str(folder / "dem.tif"), "REGISTER": str(folder / "register.gpkg")}
    bar.pushMessage("Fieldwalker", tr("Making a sample landscape in {}.").format(folder), Qgis.MessageLevel.Info, 5)
    AlgorithmTask("samplelandscape", _LANDSCAPE | files, partial(_go_on, bar, folder, survey))


def _go_on(bar: QgsMessageBar, folder: Path, survey: Callable[[dict[str, Any]], None], job: AlgorithmTask) -> None:
    if job.results is not None:
        results = {"OUTPUT": "sample.gpkg", "RELIEF": "sample_relief.tif", "REPORT": "sample_report.html"}
        inputs = {"INPUT": job.results["OUTPUT"], "REGISTER": job.results["REGISTER"]}
        survey(inputs | {name: str(folder / file) for name, file in results.items()})
    elif not job.isCanceled():
        bar.pushMessage("Fieldwalker", job.error, Qgis.MessageLevel.Critical, 0)
