"""Starting and ending trees of processes. As a script, it ends a given process's tree when its input closes."""

from __future__ import annotations

import os
import signal
import subprocess  # nosec B404 # To call taskkill
import sys
from contextlib import suppress
from typing import Any

# From the Windows API: no console window.
_CREATE_NO_WINDOW = 0x08000000


def hidden_child() -> dict[str, Any]:
    """Popen's options for a child without a window, which `kill_tree` can end with all that it starts."""
    return {"creationflags": _CREATE_NO_WINDOW} if sys.platform == "win32" else {"start_new_session": True}


def kill_tree(pid: int) -> None:
    """End a process and its children. On Windows even a virtual environment's python.exe is the parent of another."""
    if sys.platform == "win32":
        taskkill = os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "taskkill.exe")
        command = [taskkill, "/F", "/T", "/PID", str(pid)]
        subprocess.run(command, capture_output=True, check=False, **hidden_child())  # nosec B603 # Fixed words
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


if __name__ == "__main__":
    sys.stdin.buffer.read()
    kill_tree(int(sys.argv[1]))
