"""The engine process: a script that reads jobs and calls the core. It never imports QGIS."""

from __future__ import annotations

import importlib.util
import json
import logging
import os
import queue
import sys
import threading
import traceback
from pathlib import Path
from typing import Any


class Channel(logging.Handler):
    """Private copies of standard input and output, which carry jobs in and messages out."""

    def __init__(self) -> None:
        super().__init__()
        # On Windows, importing NumPy hangs while a thread waits on descriptor 0; and libraries print to 1.
        self._jobs, self._messages = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._sending = threading.Lock()
        self._percent = -1

    def send(self, **message: Any) -> None:
        """Send one message."""
        with self._sending:
            self._messages.write(json.dumps(message).encode() + b"\n")
            self._messages.flush()

    def emit(self, record: logging.LogRecord) -> None:
        """Send a line of the log."""
        if hasattr(record, "table"):
            self.send(table=record.table)
        usual = "status" if hasattr(record, "is_status") else "info"
        self.send(**{"warning" if record.levelno >= logging.WARNING else usual: record.getMessage()})

    def send_progress(self, fraction: float) -> None:
        """Send progress when it has moved by a whole percent."""
        if int(100 * fraction) != self._percent:
            self._percent = int(100 * fraction)
            self.send(progress=float(fraction))

    def watch(self, lines: queue.SimpleQueue[bytes]) -> None:
        """Pass jobs on until QGIS is gone; then tidy up and end the process, even in the middle of a job."""
        from fieldwalker.common.staging import TAG_VARIABLE, remove_drafts

        line = b"{}"
        try:
            for line in self._jobs:
                lines.put(line)
            remove_drafts(os.environ[TAG_VARIABLE], json.loads(line).get("outputs", ()))
        finally:
            os._exit(0)


def _import_as_fieldwalker() -> None:
    # Numba's cache needs one module name, whatever the plugin's folder is called.
    root = Path(__file__).absolute().parents[1]
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != Path(__file__).resolve().parent]
    spec: Any = importlib.util.spec_from_file_location("fieldwalker", root / "__init__.py")
    sys.modules["fieldwalker"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["fieldwalker"])


def call_core(line: bytes) -> dict[str, Any]:
    """Do the job that a line of JSON describes."""
    if sys.version_info < (3, 11):
        raise ImportError("Python 3.11 or later is needed")
    from fieldwalker.common.language import naming_parameters
    from fieldwalker.core import core_function
    from fieldwalker.core.geo.datums import Operation, choose_operations
    from fieldwalker.core.geo.sources import RasterSource, VectorSource

    def decode(fields: dict[str, Any]) -> Any:
        source = {"raster": RasterSource, "vector": VectorSource}.get(fields.pop("$source", ""))
        return source(**fields) if source else fields

    job = json.loads(line, object_hook=decode)
    operations = [
        Operation(source, target, tuple(map(tuple, steps))) for source, target, steps in job.get("operations", ())
    ]
    choose_operations(operations, job.get("grid_folders", ()))
    with naming_parameters(job.get("labels", {})):
        result = core_function(job["call"])(**job["arguments"])
    return {**result, "legends": result.legends} if result.legends else dict(result)


def main() -> None:
    """Serve jobs until the input closes."""
    channel = Channel()
    _import_as_fieldwalker()
    from fieldwalker.common.errors import FieldwalkerError
    from fieldwalker.common.language import tr
    from fieldwalker.core.feedback import listening

    log = logging.getLogger("fieldwalker")
    log.setLevel(logging.INFO)
    log.addHandler(channel)
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=channel.watch, args=[lines], daemon=True).start()
    while True:
        line = lines.get()
        try:
            with listening(channel.send_progress):
                channel.send(result=call_core(line))
        except FieldwalkerError as error:
            channel.send(error=str(error))
        except ImportError as error:
            message = tr("Fieldwalker's engine cannot run in {}: {}.").format(sys.executable, error)
            channel.send(error=message, needs_set_up=True, traceback=traceback.format_exc())
        except MemoryError:
            message = tr("Fieldwalker ran out of memory. Close other programs, or use a smaller area.")
            channel.send(error=message, traceback=traceback.format_exc())
        except Exception as error:
            message = tr("Fieldwalker failed unexpectedly ({}: {}). Please report it, with the log.")
            channel.send(error=message.format(type(error).__name__, error), traceback=traceback.format_exc())


if __name__ == "__main__":
    main()
