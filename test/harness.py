"""Starting QGIS with the plugin, and running its algorithms. The benchmarks use this too."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil
from qgis.core import QgsApplication

from fieldwalker import classFactory


@contextmanager
def running_qgis() -> Iterator[None]:
    """A QGIS without windows, with the plugin loaded."""
    application = QgsApplication([], False)
    application.initQgis()
    plugin = classFactory(None)
    plugin.initProcessing()
    try:
        yield
    finally:
        plugin.unload()


def run(algorithm: str, **values: Any) -> dict[str, Any]:
    """`processing.run`, as from the console."""
    import processing

    return dict(processing.run(f"fieldwalker:{algorithm}", plain(values)))


def plain(values: dict[str, Any]) -> dict[str, Any]:
    """QGIS takes paths as text only."""
    return {name: str(value) if isinstance(value, Path) else value for name, value in values.items()}


def engine_processes() -> list[int]:
    """The ids of this process's engines."""
    processes = (each.info for each in psutil.process_iter(["pid", "ppid", "cmdline"]))
    return [each["pid"] for each in processes if each["ppid"] == os.getpid() and "worker.py" in str(each["cmdline"])]
