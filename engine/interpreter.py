"""Which Python runs the engine, and in what environment."""

from __future__ import annotations

import os
import re
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from qgis.core import QgsSettings

from ..common.errors import FieldwalkerError
from ..common.language import tr
from ..common.packages import unmet_requirements
from .folders import installed_environment
from .network import proxy_variables
from .requirements import is_outdated

_PYTHON_VARIABLE = "FIELDWALKER_PYTHON"
_THREADS_VARIABLE = "FIELDWALKER_THREADS"
SETTING_KEY = f"Processing/Configuration/{_PYTHON_VARIABLE}"
THREADS_KEY = "Fieldwalker/threads"

# Variables that begin so would point another Python at QGIS's libraries and data.
_QGIS_PREFIXES = ("GDAL_", "PROJ_", "PYTHON", "GEOTIFF_", "DYLD_", "__PYVENV_")


def how_to_set_up() -> str:
    """The remedy for a missing engine."""
    return tr("To set up, run 'Set up Fieldwalker' in the Processing toolbox, or the algorithm fieldwalker:setup.")


class OutdatedError(FieldwalkerError):
    """The private environment must be built again."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause} {how_to_set_up()}")
        self.cause = cause


class Interpreter(NamedTuple):
    """A Python executable, and whether it is the one inside QGIS."""

    path: str
    is_qgis_own: bool

    def environment(self) -> dict[str, str]:
        """The variables to run it with: QGIS's own, its proxy, and the user's number of threads."""
        variables = {**os.environ, **proxy_variables()}
        if threads := QgsSettings().value(THREADS_KEY, 0, int):
            variables.setdefault(_THREADS_VARIABLE, str(threads))
        if self.is_qgis_own:
            return variables
        kept = [name for name in variables if name == "PROJ_NETWORK" or not name.startswith(_QGIS_PREFIXES)]
        return {name: variables[name] for name in kept}


def find_interpreter() -> Interpreter:
    """The first of: the variable or the setting; the private environment; QGIS's own Python."""
    if chosen := chosen_python():
        return chosen_interpreter(chosen)
    if (environment := installed_environment()) is not None:
        python = python_in(environment)
        if python is None or not _has_its_base(environment):
            cause = tr("The Python that Fieldwalker was set up with is gone, as happens when QGIS is upgraded.")
            raise OutdatedError(cause)
        if is_outdated():
            raise OutdatedError(tr("This version of Fieldwalker needs other packages than those installed."))
        return Interpreter(python, is_qgis_own=False)
    own, unmet = own_python(), unmet_requirements()
    if own is None or unmet or sys.version_info < (3, 11):
        lacks = ", ".join(unmet) or "Python 3.11"
        raise FieldwalkerError(
            tr("Fieldwalker is not set up, and QGIS lacks {}.").format(lacks) + f" {how_to_set_up()}"
        )
    return Interpreter(own, is_qgis_own=True)


def chosen_python() -> str:
    """The user's own Python as it was given, or an empty text."""
    return os.environ.get(_PYTHON_VARIABLE) or str(QgsSettings().value(SETTING_KEY, "", str))


def _has_its_base(environment: Path) -> bool:
    """Whether the Python behind a virtual environment is still there. On Windows its python.exe only starts that."""
    settings = (environment / "pyvenv.cfg").read_text(encoding="utf-8", errors="replace")
    return all(os.path.isdir(folder) for folder in re.findall(r"^home = (.+)$", settings, re.MULTILINE))


def chosen_interpreter(chosen: str) -> Interpreter:
    """A Python by its path, its name or its environment's folder."""
    path = python_in(Path(chosen)) if os.path.isdir(chosen) else shutil.which(chosen)
    if path is None:
        raise FieldwalkerError(
            tr("The Python chosen for Fieldwalker, {}, cannot be run.").format(chosen) + f" {how_to_set_up()}"
        )
    own = own_python()
    # Links are not followed: a virtual environment's python is a link to another one.
    return Interpreter(path, is_qgis_own=own is not None and Path(path).parent == Path(own).parent)


def own_python() -> str | None:
    """QGIS's interpreter. sys.executable may be QGIS itself, and in the macOS bundle Python lies beside that."""
    python = python_in(Path(sys.exec_prefix))
    if python is None and sys.platform == "darwin":
        return _first_file(Path(sys.executable).parent, ("python", "bin/python3"))
    return python


def python_in(prefix: Path) -> str | None:
    """The interpreter of an installation or of a virtual environment, on any system."""
    names = ("python.exe", "Scripts/python.exe", "bin/python{}.{}".format(*sys.version_info), "bin/python3")
    return _first_file(prefix, names)


def _first_file(folder: Path, names: tuple[str, ...]) -> str | None:
    return next((str(folder / name) for name in names if (folder / name).is_file()), None)
