"""Setting up the engine's private environment. It takes the old one's place only once it has been seen to work."""

from __future__ import annotations

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from qgis.core import QgsProcessingFeedback, QgsProcessingMultiStepFeedback, QgsSettings
from qgis.PyQt.QtCore import QLockFile

from ..common.errors import FieldwalkerError
from ..common.language import tr
from .builder import PYTHONS, Builder
from .commands import stop_if_cancelled
from .computer import refuse_if_unsupported, size_in_words, size_of
from .failures import set_up_failure
from .folders import ENVIRONMENT, home, home_in_profile
from .interpreter import SETTING_KEY, Interpreter, chosen_interpreter, how_to_set_up, python_in
from .pool import stop_idle_engines
from .process import Engine, Job
from .requirements import record

_DRAFT, _SCRATCH = f"{ENVIRONMENT}.new", "downloads"
_SECONDS_TO_RENAME = 10


def ready() -> str:
    """The last words of a set-up that has succeeded."""
    return tr("Fieldwalker is ready.")


def adopt(python: str, feedback: QgsProcessingFeedback) -> str:
    """Make an existing interpreter the engine, if it can run the core. Nothing is installed into it."""
    interpreter = chosen_interpreter(python)
    _try_out(interpreter, feedback)
    QgsSettings().setValue(SETTING_KEY, interpreter.path)
    return interpreter.path


def install(extras: set[str], wheels: str | None, feedback: QgsProcessingFeedback) -> str:
    """Build the private environment, from a folder of `wheels` or else from the network, and return its Python."""
    if wheels and not Path(wheels).is_dir():
        raise FieldwalkerError(tr("The folder of packages, {}, does not exist.").format(wheels))
    if not wheels:
        refuse_if_unsupported(extras)
    try:
        with _workplace():
            if not wheels:
                _announce_size(extras, feedback)
            _build(extras, wheels, feedback)
            _swap(home() / _DRAFT, home() / ENVIRONMENT)
            _remove_earlier_versions()
    except OSError as error:
        raise set_up_failure(str(error), is_offline=bool(wheels)) from error
    QgsSettings().remove(SETTING_KEY)
    return str(python_in(home() / ENVIRONMENT))


@contextmanager
def _workplace() -> Iterator[None]:
    """Keep other set-ups out, and leave no draft and no download behind."""
    home().mkdir(parents=True, exist_ok=True)
    lock = QLockFile(str(home() / "set-up.lock"))
    lock.setStaleLockTime(0)
    # If the lock fails for another reason, so will the next write, which says why.
    if not lock.tryLock(0) and lock.error() == QLockFile.LockError.LockFailedError:
        raise FieldwalkerError(tr("Another set-up is running. Wait for it to end."))
    try:
        _remove(home(), _DRAFT, _SCRATCH)
        (home() / _SCRATCH).mkdir(exist_ok=True)
        yield
    finally:
        _remove(home(), _DRAFT, _SCRATCH)
        lock.unlock()


def _announce_size(extras: set[str], feedback: QgsProcessingFeedback) -> None:
    size, free = size_of(extras), shutil.disk_usage(home()).free // 1_000_000
    feedback.pushInfo(size_in_words(size))
    if free < size.on_disk:
        raise FieldwalkerError(
            tr("Set-up needs {} MB in {}, and only {} MB are free. Make room, and try again.").format(
                size.on_disk, home(), free
            )
        )


def _build(extras: set[str], wheels: str | None, feedback: QgsProcessingFeedback) -> None:
    draft, steps = home() / _DRAFT, QgsProcessingMultiStepFeedback(4, feedback)
    builder = Builder(draft, home() / _SCRATCH, wheels, steps)
    try:
        if not wheels:
            steps.pushInfo(tr("Downloading the installer."))
            builder.fetch_uv()
        steps.setCurrentStep(1)
        steps.pushInfo(tr("Making an environment in {}.").format(home()))
        builder.make_environment()
        steps.setCurrentStep(2)
        steps.pushInfo(tr("Installing the packages."))
        builder.install_packages(extras)
        steps.setCurrentStep(3)
        _try_out(Interpreter(str(python_in(draft)), is_qgis_own=False), steps)
    except FieldwalkerError as error:
        stop_if_cancelled(feedback)
        raise set_up_failure(str(error), is_offline=bool(wheels)) from error
    record(draft, extras)


def _try_out(interpreter: Interpreter, feedback: QgsProcessingFeedback) -> None:
    engine = Engine(interpreter)
    try:
        engine.run(Job("readiness.compile_kernels", {}, []), feedback)
    except FieldwalkerError as error:
        # The usual advice, to set up, is of no use here.
        raise FieldwalkerError(str(error).removesuffix(f" {how_to_set_up()}")) from error
    finally:
        engine.stop()


def _swap(draft: Path, target: Path) -> None:
    # Windows cannot rename the folder of a running program.
    stop_idle_engines()
    old = target.with_suffix(".old")
    shutil.rmtree(old, ignore_errors=True)
    if target.exists():
        _rename(target, old)
    try:
        _rename(draft, target)
    except OSError:
        if old.exists():
            old.rename(target)
        raise
    shutil.rmtree(old, ignore_errors=True)


def _rename(folder: Path, target: Path) -> None:
    """On Windows, a virus scanner or an engine that has just ended may hold a file for a moment longer."""
    deadline = time.monotonic() + _SECONDS_TO_RENAME
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            folder.rename(target)
            return
        time.sleep(0.2)
    folder.rename(target)


def _remove_earlier_versions() -> None:
    """They kept uv and its downloads in the profile, and on Windows the engine too."""
    _remove(home_in_profile(), "cache", "uv")
    if home_in_profile() != home():
        _remove(home_in_profile(), ENVIRONMENT, PYTHONS)


def _remove(parent: Path, *names: str) -> None:
    for name in names:
        shutil.rmtree(parent / name, ignore_errors=True)
