"""Running installers without a window, so that a cancel ends them and their children."""

from __future__ import annotations

import os
import queue
import re
import signal
import subprocess  # nosec B404 # Running uv and pip is this module's job
import sys
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, Any, cast

from qgis.core import QgsProcessingFeedback

from ..common.errors import FieldwalkerError
from ..common.language import tr

# From the Windows API: no console window.
_CREATE_NO_WINDOW = 0x08000000


def hidden_child() -> dict[str, Any]:
    """Popen's options for a child without a window, which `end_tree` can end with all that it starts."""
    return {"creationflags": _CREATE_NO_WINDOW} if sys.platform == "win32" else {"start_new_session": True}


def end_tree(process: subprocess.Popen[bytes]) -> None:
    """End a child and its children. On Windows even a virtual environment's python.exe is the parent of another."""
    if process.poll() is None:
        if sys.platform == "win32":
            taskkill = os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "taskkill.exe")
            command = [taskkill, "/F", "/T", "/PID", str(process.pid)]
            subprocess.run(command, capture_output=True, check=False, **hidden_child())  # nosec B603 # Fixed words
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def stop_if_cancelled(feedback: QgsProcessingFeedback) -> None:
    """Raise if the user has cancelled, so that no chain goes on with a missing result."""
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
    return "\n".join(last)
