"""Every algorithm through the core, the toolbox's task and qgis_process; and the plugin's share of QGIS's start."""

import json
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from unittest import mock

from qgis.core import QgsApplication, QgsProcessingAlgRunnerTask, QgsProcessingContext, QgsProcessingFeedback
from qgis.PyQt.QtCore import QEventLoop

from fieldwalker.benchmarks.harness import mirrored_terrain, print_table, seconds
from fieldwalker.engine.pool import run_job, stop_engines
from fieldwalker.engine.worker import call_core
from fieldwalker.test.harness import plain, run
from fieldwalker.test.usual_calls import usual_calls

# Those that see sites, labels or detections, and those that make their inputs.
_WITH_CROWDS = (
    *("walkingtime", "sitefactors", "rasterizefactor", "testassociation", "susceptibility", "moundcandidates"),
    *("trainmoundforest", "classifymounds", "simulatefeatures", "maketrainingtiles", "detectfeatures"),
    *("filterdetections", "scoredetections", "comparewithregister", "measurefeatures", "sentinelcomposite", "landmask"),
)
_START = """
import time, qgis.core, qgis.gui
from qgis.PyQt.QtWidgets import QMainWindow, QMenu
from unittest import mock
application = qgis.core.QgsApplication([], True)
application.initQgis()
from processing.core.Processing import Processing
Processing.initialize()
window, menu, bar = QMainWindow(), QMenu(), qgis.gui.QgsMessageBar()
iface = mock.Mock(mainWindow=lambda: window, pluginMenu=lambda: menu, messageBar=lambda: bar)
start = time.perf_counter()
import fieldwalker
plugin = fieldwalker.classFactory(iface)
plugin.initGui()
print(time.perf_counter() - start, flush=True)
import os; os._exit(0)
"""


def _as_task(name: str, values: dict[str, Any]) -> None:
    context, feedback, loop = QgsProcessingContext(), QgsProcessingFeedback(), QEventLoop()
    algorithm = QgsApplication.processingRegistry().algorithmById(f"fieldwalker:{name}")
    task = QgsProcessingAlgRunnerTask(algorithm, plain(values), context, feedback)
    task.executed.connect(lambda is_done, _: loop.exit(0 if is_done else 1))
    QgsApplication.taskManager().addTask(task)
    if loop.exec():
        raise RuntimeError(feedback.textLog())


def _as_process(name: str, values: dict[str, Any]) -> None:
    command = ["qgis_process", "run", f"fieldwalker:{name}", "-"]
    subprocess.run(command, input=json.dumps({"inputs": plain(values)}).encode(), check=True, capture_output=True)


def _times(name: str, values: dict[str, Any]) -> list[float]:
    """Seconds in the core, in a warm task, in a cold task and in qgis_process."""
    with mock.patch("fieldwalker.algorithms.framework.algorithm.run_job", wraps=run_job) as spy:
        repeats = 7 if seconds(lambda: run(name, **values), 1) < 2 else 1
    job = json.dumps(spy.call_args.args[0]._asdict()).encode()
    # In turns, so that a busy moment of the machine hits both alike.
    pairs = [(seconds(lambda: call_core(job), 1), seconds(lambda: _as_task(name, values), 1)) for _ in range(repeats)]
    stop_engines()
    cold = seconds(lambda: _as_task(name, values), 1), seconds(lambda: _as_process(name, values), 1)
    return [*map(median, zip(*pairs, strict=True)), *cold]


def _calls(folder: Path, side: int, count: int) -> dict[str, dict[str, Any]]:
    (own := folder / f"{side} {count}" / "tiles").mkdir(parents=True)
    bare = mirrored_terrain(folder / "bare.tif", "terrain-test/nl_arable_plain_1m.tif", side, 1)
    dem, labels = own / "dem.tif", own.parent / "labels.gpkg"
    run("simulatefeatures", INPUT=bare, KIND="mound", COUNT=count, OUTPUT=dem, LABELS=labels)
    return usual_calls(dem, labels, own.parent)


def _rows(folder: Path) -> Iterator[tuple[object, ...]]:
    small, large, crowded = (_calls(folder, *size) for size in ((1000, 40), (4000, 200), (4000, 2000)))
    for name, values in small.items():
        run(name, **values)
        crowd = seconds(partial(_as_task, name, crowded[name]), 1) if name in _WITH_CROWDS else ""
        yield f"`{name}`", *_times(name, values), *_times(name, large[name]), crowd


def main(folder: Path) -> None:
    """On 1 km² with 40 mounds, on 16 km² with 200, and there again with ten times as many."""
    subprocess.run(["qgis_process", "plugins", "enable", "fieldwalker"], check=False, capture_output=True)
    starts = (float(subprocess.check_output([sys.executable, "-c", _START])) for _ in range(5))
    print(f"The plugin adds {1000 * median(starts):.0f} ms to QGIS's start.\n")
    ways = ("core", "task", "cold task", "`qgis_process`")
    print_table(
        ("Seconds", *(f"{size} km², {way}" for size in (1, 16) for way in ways), "Ten times, task"), _rows(folder)
    )
