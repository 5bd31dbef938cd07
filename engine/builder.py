"""Making a virtual environment and filling it, with uv, or with pip where there is no network."""

from __future__ import annotations

import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from qgis.core import QgsProcessingFeedback

from ..common.errors import FieldwalkerError
from ..common.language import tr
from .commands import run_command, stop_if_cancelled
from .computer import FETCHED_VERSION, fetched_python, torch_build
from .folders import home
from .interpreter import Interpreter, own_python, python_in
from .network import with_system_certificates, with_system_proxy
from .requirements import CONSTRAINTS, requirements, tested_versions
from .windows_libraries import lend_libraries

# The Pythons that the constraints have wheels for.
_OLDEST, _NEWEST = (3, 11), (3, 13)
# In the engine's home: the Python that uv has fetched.
PYTHONS = "pythons"


class Builder:
    """Builds the environment `draft`, from a folder of `wheels` or from the network. Its tools go into `scratch`."""

    def __init__(self, draft: Path, scratch: Path, wheels: str | None, feedback: QgsProcessingFeedback) -> None:
        self._draft, self._scratch, self._wheels, self._feedback = draft, scratch, wheels, feedback
        self._source = ["--no-index", "--find-links", wheels] if wheels else []
        self._uv: str | None = None
        # Even QGIS's Python runs without QGIS's variables here, since they would lead a virtual environment astray.
        variables = Interpreter("", is_qgis_own=False).environment()
        if wheels:
            variables["UV_OFFLINE"] = "1"
        else:
            variables = with_system_certificates(with_system_proxy(variables), scratch / "certificates.pem")
        self._variables = {
            **variables,
            "UV_CACHE_DIR": str(scratch / "cache"),
            "UV_PYTHON_INSTALL_DIR": str(home() / PYTHONS),
            "UV_NO_PROGRESS": "1",
        }

    def make_environment(self) -> None:
        """Make it, empty, on the first Python that works."""
        ways = [self._on_fetched_python]
        if own_python() and _OLDEST <= sys.version_info[:2] <= _NEWEST:
            # On Windows and macOS, QGIS brings its own Python, which goes with the next upgrade of QGIS.
            is_second = sys.platform in ("win32", "darwin") and not self._wheels
            ways.insert(int(is_second), self._on_qgis_python)
        failures = []
        for way in ways:
            try:
                way()
                self._run([self._python(), "-c", "import ctypes, sqlite3, ssl"], is_logged=False)
                return
            except FieldwalkerError as error:
                stop_if_cancelled(self._feedback)
                failures.append(str(error))
                shutil.rmtree(self._draft, ignore_errors=True)
        raise FieldwalkerError("\n".join(dict.fromkeys(failures)))

    def install_packages(self, extras: set[str]) -> None:
        """Install the tested versions, or those that the folder of wheels holds."""
        # Compiling every module would take minutes on Windows. The trial run compiles those that are used.
        wanted = ["--only-binary", ":all:", *self._source, *requirements(extras)]
        if self._uv is None:
            self._run_pip(["--python", self._python(), "install", "--no-compile", "--no-warn-script-location", *wanted])
            return
        options = ["--python", self._python()]
        if not self._wheels:
            # uv would split a path at its spaces.
            options += ["--constraints", CONSTRAINTS.as_uri()]
            if "train" in extras and (build := torch_build()):
                options += ["--torch-backend", build]
        self._run([self._uv, "pip", "install", *options, *wanted])

    def _on_qgis_python(self) -> None:
        python = str(own_python())
        if self._wheels:
            self._run([python, "-m", "venv", "--without-pip", str(self._draft)], is_logged=False)
        else:
            self._make_with_uv(python)
        lend_libraries(self._draft, is_on_qgis_python=True)

    def _on_fetched_python(self) -> None:
        if self._wheels:
            self._make_with_uv(FETCHED_VERSION)
        else:
            # Any other Python 3.12 on the PATH may be QGIS's.
            self._make_with_uv(fetched_python(), "--managed-python")
        lend_libraries(self._draft, is_on_qgis_python=False)

    def fetch_uv(self) -> str:
        """The path of the tested uv, which is fetched once. Without pip to fetch it, one on the PATH must do."""
        if self._uv is None:
            folder, search_path = self._scratch / "uv", None
            if _pip():
                (tested,) = (each for each in tested_versions() if each.startswith("uv=="))
                wanted = ["--only-binary", ":all:", *self._source, "uv" if self._wheels else tested]
                self._run_pip(["install", "--target", str(folder), *wanted])
                search_path = os.pathsep.join([str(folder / "bin"), str(folder / "Scripts")])
            self._uv = shutil.which("uv", path=search_path)
        if self._uv is None:
            raise _no_pip()
        return self._uv

    def _make_with_uv(self, python: str, *options: str) -> None:
        command = [self.fetch_uv(), "venv", "--no-project", "--relocatable", *options, "--python", python]
        self._run([*command, str(self._draft)], is_logged=False)

    def _python(self) -> str:
        return str(python_in(self._draft))

    def _run_pip(self, arguments: list[str]) -> None:
        if not (pip := _pip()):
            raise _no_pip()
        settings = {
            "PIP_USER": "0",
            "PIP_REQUIRE_VIRTUALENV": "0",
            "PIP_NO_CACHE_DIR": "1",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_ROOT_USER_ACTION": "ignore",
            "PYTHONUTF8": "1",
        }
        run_command([*pip, *arguments], {**self._variables, **settings}, self._feedback)

    def _run(self, command: list[str], *, is_logged: bool = True) -> None:
        run_command(command, self._variables, self._feedback, is_logged=is_logged)


def _pip() -> list[str] | None:
    """The command for QGIS's pip. OSGeo4W installs it only with its full package, but Python holds a wheel of it."""
    python = own_python()
    if python and find_spec("pip"):
        return [python, "-m", "pip"]
    bundler = find_spec("ensurepip")
    wheels = sorted(Path(str(bundler.origin)).parent.glob("_bundled/pip-*.whl")) if bundler else []
    return [python, str(wheels[-1] / "pip")] if python and wheels else None


def _no_pip() -> FieldwalkerError:
    return FieldwalkerError(tr("QGIS's Python has no pip. Install the system's package python3-pip, and try again."))
