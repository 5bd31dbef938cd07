"""Running installers without a window, so that a cancel ends them and their children."""

from __future__ import annotations

import queue
import re
import subprocess  # nosec B404 # Running uv and pip is this module's job
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, cast

from qgis.core import QgsApplication, QgsProcessingFeedback

from ..common.errors import FieldwalkerError
from ..common.language import tr
from . import watching
from .interpreter import own_python
from .watching import hidden_child, kill_tree


def end_tree(process: subprocess.Popen[bytes]) -> None:
    """End a child and its children."""
    if process.poll() is None:
        kill_tree(process.pid)
    process.wait()


def _watcher_of(process: subprocess.Popen[bytes], variables: Mapping[str, str]) -> subprocess.Popen[bytes] | None:
    """A process that ends an installer if QGIS is killed. None where QGIS's Python cannot be started."""
    with suppress(OSError):
        return subprocess.Popen(  # nosec B603 # QGIS's Python and our own script, with no shell
            [own_python() or "", "-I", "-S", watching.__file__, str(process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=variables,
            **hidden_child(),
        )
    return None


def stop_if_cancelled(feedback: QgsProcessingFeedback) -> None:
    """Raise if the user has cancelled, so that no chain goes on with a missing result."""
    # qgis_process learns of Ctrl+C through its event loop, which otherwise turns only when the progress changes.
    if QgsApplication.platform() == "qgis_process" and threading.current_thread() is threading.main_thread():
        QgsApplication.processEvents()
    if feedback.isCanceled():
        raise FieldwalkerError(tr("Cancelled."))


def _without_logins(text: str) -> str:
    """The text without the names and passwords in its URLs.

    >>> _without_logins("Proxy http://ana:secret@localhost:8080 refused")
    'Proxy http://localhost:8080 refused'
    """
    return re.sub(r"(?<=://)[^/@\s]+@", "", text)


def run_command(
    command: Sequence[str], variables: Mapping[str, str], feedback: QgsProcessingFeedback, *, is_logged: bool = True
) -> str:
    """Run a program to its end, and return its last lines. If it fails, they are the error."""
    try:
        process = subprocess.Popen(  # nosec B603 # Python, pip or uv, with no shell
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=variables,
            **hidden_child(),
        )
    except OSError as error:
        raise FieldwalkerError(tr("Cannot start {}: {}.").format(command[0], error)) from error
    watcher = _watcher_of(process, variables)
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    last: deque[str] = deque(maxlen=12)

    def read() -> None:
        with cast(IO[bytes], process.stdout) as stream:
            for line in stream:
                lines.put(line)
        lines.put(b"")

    threading.Thread(target=read, daemon=True).start()
    try:
        while True:
            stop_if_cancelled(feedback)
            with suppress(queue.Empty):
                if not (line := lines.get(timeout=0.05)):
                    break
                text = _without_logins(line.decode(errors="replace").rstrip())
                last.append(text)
                if is_logged:
                    feedback.pushConsoleInfo(text)
        if process.wait():
            raise FieldwalkerError("\n".join(last) or tr("{} ended with code {}.").format(command[0], process.wait()))
    finally:
        end_tree(process)
        if watcher:
            watcher.kill()
            watcher.communicate()
    return "\n".join(last)
