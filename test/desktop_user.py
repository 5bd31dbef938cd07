"""What the scripts in desktop/ share. It runs inside desktop QGIS. What each step saw goes to seen.json."""

import faulthandler
import json
import os
import sys
import time
import traceback
from pathlib import Path

import processing
from qgis.core import (
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsProject,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QCoreApplication
from qgis.utils import iface, loadPlugin, plugins, startPlugin

FOLDER = Path(os.environ["FIELDWALKER_DESKTOP_FOLDER"])
project = QgsProject.instance()


def wait(seconds, until=lambda: False):
    end = time.monotonic() + seconds
    while time.monotonic() < end and not until():
        QCoreApplication.processEvents()
        time.sleep(0.01)


def dialog_of(name, **values):
    values = {key: str(value) if isinstance(value, Path) else value for key, value in values.items()}
    dialog = processing.createAlgorithmDialog(f"fieldwalker:{name}", values)
    dialog.show()
    wait(0.1)
    return dialog


def press_run(dialog, meanwhile=lambda: None):
    """The dialog's results and its log."""
    finished = []
    dialog.algorithmFinished.connect(lambda *outcome: finished.append(outcome))
    dialog.runButton().click()
    meanwhile()
    wait(120, lambda: finished or (dialog.runButton().isEnabled() and not QgsApplication.taskManager().count()))
    wait(0.2)
    dialog.saveLogToFile(str(FOLDER / "log.txt"))
    dialog.grab().save(str(FOLDER / f"{dialog.algorithm().name()}.png"))
    dialog.close()
    return dict(dialog.results()), (FOLDER / "log.txt").read_text("utf-8")


def run(name, **values):
    return press_run(dialog_of(name, **values))


def layers(kind):
    return [each for each in project.mapLayers().values() if isinstance(each, kind)]


def take_steps(steps):
    seen = {}
    # QGIS would show an error in a slot in a dialog, and wait for ever.
    sys.excepthook = lambda *error: (traceback.print_exception(*error, file=sys.__stderr__), os._exit(1))
    faulthandler.dump_traceback_later(380, exit=True, file=sys.__stderr__)
    try:
        for name in ("processing", "fieldwalker"):
            if name not in plugins:
                loadPlugin(name)
                startPlugin(name)
        iface.mainWindow().resize(1366, 768)
        for name, step in steps.items():
            try:
                seen[name] = step()
            except Exception:
                seen[name] = {"failure": traceback.format_exc()}
            for layer in layers(QgsVectorLayer):
                layer.rollBack()
            project.clear()
            project.setCrs(QgsCoordinateReferenceSystem())
    finally:
        (FOLDER / "seen.json").write_text(json.dumps(seen), "utf-8")
        os._exit(0)
