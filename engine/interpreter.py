"""Which Python runs the engine, and in what environment."""

from __future__ import annotations

import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from qgis.core import QgsApplication, QgsSettings

from ..common.errors import FieldwalkerError

SETTING = "FIELDWALKER_PYTHON"

_MODULES = (
    *("numpy", "scipy", "sklearn", "numba", "rasterio", "pyogrio"),
    *("shapely", "pyproj", "matplotlib", "jinja2", "defusedxml", "psutil"),
)

HOW_TO_SET_UP = (
    "To set up, make a virtual environment with Python 3.11 or later, install the packages into it with "
    f'pip install "{Path(__file__).absolute().parents[1]}", and choose its python under '
    "Settings > Options > Processing > Providers > Fieldwalker."
)


class Interpreter(NamedTuple):
    """A Python executable, and whether it is the one inside QGIS."""

    path: str
    is_qgis_own: bool

    def environment(self) -> dict[str, str]:
        """QGIS's variables, less those that would point another Python at QGIS's libraries and data."""
        if self.is_qgis_own:
            return dict(os.environ)
        foreign = ("GDAL_", "PROJ_", "PYTHON", "GEOTIFF_")
        return {key: value for key, value in os.environ.items() if key == "PROJ_NETWORK" or not key.startswith(foreign)}


def find_interpreter() -> Interpreter:
    """The first of: the variable or the setting; the environment in the user's profile; QGIS's own Python."""
    own = _python_in(Path(sys.exec_prefix))
    chosen = os.environ.get(SETTING) or QgsSettings().value(f"Processing/Configuration/{SETTING}", "", str)
    if chosen:
        path = _python_in(Path(chosen)) if os.path.isdir(chosen) else shutil.which(chosen)
        if path is None:
            raise FieldwalkerError(f"The Python chosen for Fieldwalker, {chosen}, cannot be run. {HOW_TO_SET_UP}")
        # Links are not followed: a virtual environment's python is a link to another one.
        return Interpreter(path, own is not None and Path(path).parent == Path(own).parent)
    if private := _python_in(Path(QgsApplication.qgisSettingsDirPath(), "fieldwalker", "environment")):
        return Interpreter(private, False)
    missing = [module for module in _MODULES if find_spec(module) is None]
    if own is None or missing or sys.version_info < (3, 11):
        lacks = f"lacks {', '.join(missing)}" if missing else "cannot run it"
        raise FieldwalkerError(f"Fieldwalker's engine is not set up, and QGIS's own Python {lacks}. {HOW_TO_SET_UP}")
    return Interpreter(own, True)


def _python_in(prefix: Path) -> str | None:
    # sys.executable is no help: inside QGIS it may be QGIS itself.
    names = ("python.exe", "Scripts/python.exe", "bin/python{}.{}".format(*sys.version_info), "bin/python3")
    return next((str(prefix / name) for name in names if (prefix / name).is_file()), None)
