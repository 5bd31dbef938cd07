"""Building the engine's private environment. It takes the old one's place only once it has been seen to work."""

from __future__ import annotations

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from qgis.core import QgsProcessingFeedback, QgsProcessingMultiStepFeedback, QgsSettings
from qgis.PyQt.QtCore import QLockFile

from ..common.errors import FieldwalkerError
from ..common.language import tr
from .commands import run_command
from .interpreter import SETTING_KEY, Interpreter, chosen_interpreter, own_python, python_in
from .pool import stop_idle_engines
from .process import Engine, Job
from .requirements import home, private_environment, record, requirements

# The core runs on the oldest of these Pythons, and all its packages are known to have wheels for the newest.
_OLDEST, _NEWEST = (3, 11), (3, 13)
# The Python that uv fetches if QGIS's own is not among them.
_FETCHED = "3.12"


def adopt(python: str, feedback: QgsProcessingFeedback) -> str:
    """Make an existing interpreter the engine, if it can run the core. Nothing is installed into it."""
    interpreter = chosen_interpreter(python)
    _try_out(interpreter, feedback)
    QgsSettings().setValue(SETTING_KEY, interpreter.path)
    return interpreter.path


def install(extras: set[str], wheels: str | None, feedback: QgsProcessingFeedback) -> str:
    """Build the private environment, from a folder of `wheels` or else from the network, and return its Python."""
    target = private_environment()
    draft = home() / "environment.new"
    steps = QgsProcessingMultiStepFeedback(4, feedback)
    lock = QLockFile(str(home() / "set-up.lock"))
    lock.setStaleLockTime(0)
    try:
        home().mkdir(parents=True, exist_ok=True)
        if not lock.tryLock(0):
            raise FieldwalkerError(tr("Another set-up is running. Wait for it to end."))
        try:
            shutil.rmtree(draft, ignore_errors=True)
            _build(draft, extras, wheels, steps)
            steps.setCurrentStep(3)
            _try_out(Interpreter(str(python_in(draft)), is_qgis_own=False), steps)
            record(draft, extras)
            _swap(draft, target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            lock.unlock()
    except OSError as error:
        raise FieldwalkerError(
            tr("Cannot write to {}: {}. Let running jobs end, check that the disk has room, and try again.").format(
                home(), error.strerror
            )
        ) from error
    QgsSettings().remove(SETTING_KEY)
    return str(python_in(target))


def _build(draft: Path, extras: set[str], wheels: str | None, steps: QgsProcessingMultiStepFeedback) -> None:
    source = ["--no-index", "--find-links", wheels] if wheels else []
    own = own_python()
    can_use_own = own is not None and _OLDEST <= sys.version_info[:2] <= _NEWEST
    variables = {
        **Interpreter("", is_qgis_own=False).environment(),
        "UV_CACHE_DIR": str(home() / "cache"),
        "UV_PYTHON_INSTALL_DIR": str(home() / "pythons"),
        # The system's certificates, among which is that of an employer's proxy.
        "UV_NATIVE_TLS": "1",
        "UV_NO_PROGRESS": "1",
    }
    if wheels:
        variables["UV_OFFLINE"] = "1"
    wanted = ["--only-binary", ":all:", *source, *requirements(extras)]
    try:
        steps.pushInfo(tr("Making an environment in {}.").format(home()))
        if wheels and can_use_own:
            own_variables = Interpreter(str(own), is_qgis_own=True).environment()
            run_command([str(own), "-m", "venv", str(draft)], own_variables, steps)
            installer = [str(python_in(draft)), "-m", "pip", "install"]
        else:
            uv = _uv(own, source, steps)
            steps.setCurrentStep(1)
            _make_environment(uv, str(own) if can_use_own else None, draft, variables, steps)
            installer = [uv, "pip", "install", "--compile-bytecode", "--python", str(python_in(draft))]
            # On macOS there is one build. Elsewhere uv picks the CPU's or the driver's CUDA build.
            if "train" in extras and not wheels and sys.platform != "darwin":
                installer += ["--torch-backend", "auto"]
        steps.setCurrentStep(2)
        steps.pushInfo(tr("Installing the packages."))
        run_command([*installer, *wanted], variables, steps)
    except FieldwalkerError as error:
        if steps.isCanceled():
            raise
        advice = tr(
            "Set-up failed, and nothing has been changed. Check the connection and QGIS's proxy settings, "
            "or give a folder with all the wheels as WHEELS."
        )
        raise FieldwalkerError(f"{advice}\n{error}") from error


def _uv(own: str | None, source: list[str], feedback: QgsProcessingFeedback) -> str:
    """The path of the user's uv, or of a copy that QGIS's pip puts in the profile."""
    folder = home() / "uv"
    search_path = os.pathsep.join([str(folder / "bin"), str(folder / "Scripts"), *os.get_exec_path()])
    if own and not shutil.which("uv", path=search_path):
        variables = {**Interpreter(own, is_qgis_own=True).environment(), "PIP_USER": "0", "PIP_REQUIRE_VIRTUALENV": "0"}
        command = [own, "-m", "pip", "install", "--upgrade", "--target", str(folder), *source, "uv"]
        run_command(command, variables, feedback)
    if not (path := shutil.which("uv", path=search_path)):
        raise FieldwalkerError(tr("QGIS's Python cannot fetch the installer uv. Install uv, and set up again."))
    return path


def _make_environment(
    uv: str, python: str | None, draft: Path, variables: dict[str, str], feedback: QgsProcessingFeedback
) -> None:
    """Make an empty environment, on QGIS's Python if that works outside QGIS, and else on one that uv provides."""
    make = [uv, "venv", "--no-project", "--relocatable", str(draft), "--python"]
    if python:
        with suppress(FieldwalkerError):
            run_command([*make, python], variables, feedback)
            run_command([str(python_in(draft)), "-c", "import ctypes, sqlite3, ssl"], variables, feedback)
            return
        shutil.rmtree(draft, ignore_errors=True)
    run_command([*make, _FETCHED], variables, feedback)


def _try_out(interpreter: Interpreter, feedback: QgsProcessingFeedback) -> None:
    engine = Engine(interpreter)
    try:
        engine.run(Job("readiness.compile_kernels", {}, []), feedback)
    finally:
        engine.stop()


def _swap(draft: Path, target: Path) -> None:
    # Windows cannot rename the folder of a running program.
    stop_idle_engines()
    old = target.with_suffix(".old")
    shutil.rmtree(old, ignore_errors=True)
    if target.exists():
        target.rename(old)
    try:
        draft.rename(target)
    except OSError:
        if old.exists():
            old.rename(target)
        raise
    shutil.rmtree(old, ignore_errors=True)
