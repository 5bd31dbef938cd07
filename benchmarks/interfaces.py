"""Every algorithm.

Default settings on real lowland at 1 m, with 40 and 400 planted mounds. The three times are from Python, from the
toolbox's task, and from `qgis_process`, which has to start QGIS and an engine. `traindetector` trains the slim YOLO
for one epoch.
"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any
from unittest import mock

from qgis.core import QgsApplication, QgsProcessingAlgRunnerTask, QgsProcessingContext, QgsProcessingFeedback
from qgis.PyQt.QtCore import QEventLoop

from fieldwalker.benchmarks.harness import lowland, print_table, seconds
from fieldwalker.benchmarks.page import last_figures
from fieldwalker.engine.pool import run_job
from fieldwalker.engine.worker import call_core
from fieldwalker.test.harness import plain, run
from fieldwalker.test.usual_calls import usual_calls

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
    """Seconds in Python, in a warm task and in qgis_process."""
    with mock.patch("fieldwalker.algorithms.framework.algorithm.run_job", wraps=run_job) as spy:
        first = seconds(lambda: run(name, **values), 1)
    job = json.dumps(spy.call_args.args[0]._asdict()).encode()
    # In turns, so that a busy moment of the machine hits both alike. The first call in Python loads its modules.
    turns = range(3 if first < 1 else 2 if first < 5 else 1)
    pairs = [(seconds(lambda: call_core(job), 1), seconds(lambda: _as_task(name, values), 1)) for _ in turns]
    return [*map(min, zip(*pairs, strict=True)), seconds(lambda: _as_process(name, values), 1)]


def _calls(folder: Path, rows: int, cols: int, count: int) -> dict[str, dict[str, Any]]:
    (own := folder / str(count) / "tiles").mkdir(parents=True)
    dem, labels = own / "dem.tif", own.parent / "labels.gpkg"
    run(
        "simulatefeatures",
        INPUT=lowland(folder / "bare.tif", rows, cols),
        KIND="mound",
        COUNT=count,
        OUTPUT=dem,
        LABELS=labels,
    )
    calls = usual_calls(dem, labels, own.parent)
    survey, package = calls["survey"]["OUTPUT"], calls["fieldpackage"]
    calls["findsimilar"] = {"INPUT": dem, "DETECTIONS": survey, "EXAMPLES": labels}
    calls["importvisits"] = {"PACKAGE": package["OUTPUT"], "DETECTIONS": package["DETECTIONS"]}
    return calls


def _rows(folder: Path) -> Iterator[tuple[str, ...]]:
    small, large = _calls(folder, 1000, 1000, 40), _calls(folder, 4000, 3000, 400)
    chosen = os.environ.get("ALGORITHMS", "").split() or list(small)
    earlier = {row[0]: row for row in re.findall(r"(`\w+`) \| ([\d., ]+) \| ([\d., ]+) \|", last_figures("interfaces"))}
    for name in small:
        if name not in chosen:
            yield earlier[f"`{name}`"]
            continue
        times = _times(name, small[name]), _times(name, large[name])
        yield f"`{name}`", *(", ".join(f"{time:.2f}" if time < 2 else f"{time:.1f}" for time in each) for each in times)


def main(folder: Path) -> None:
    """Print the table, with two algorithms in each row. The variable ALGORITHMS may name those to time again."""
    subprocess.run(["qgis_process", "plugins", "enable", "fieldwalker"], check=False, capture_output=True)
    starts = (float(subprocess.check_output([sys.executable, "-c", _START])) for _ in range(5))
    print(f"The plugin adds {1000 * median(starts):.0f} ms to QGIS's start.\n")
    rows = _rows(folder)
    print_table(("", "1 km²", "12 km²") * 2, ((*row, *next(rows, ("", "", ""))) for row in rows))
