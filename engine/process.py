"""One engine process, seen from QGIS. Jobs go in and messages come out as lines of JSON."""

from __future__ import annotations

import json
import queue
import subprocess  # nosec B404 # Starting the engine is this module's job
import threading
import uuid
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from qgis.core import QgsProcessingFeedback

from ..common.errors import FieldwalkerError
from ..common.language import tr
from ..common.staging import TAG_VARIABLE, remove_drafts
from .commands import end_tree, stop_if_cancelled
from .interpreter import Interpreter, how_to_set_up
from .network import proxy_variables
from .watching import hidden_child

_POLL_SECONDS = 0.05
_FIELD_TYPES: dict[str, type] = {"result": dict, "progress": float, "needs_set_up": bool, "table": list}

# In a result: the table that was written for each output in a GeoPackage with several.
TABLES = "$tables"
# In a result, if the log has a warning.
WARNED = "$warned"


class Job(NamedTuple):
    """A function under `fieldwalker.core`, its keyword arguments, and the files that it will write.

    `operations` are the project's transformations between datums, whose grids may lie in `grid_folders`.
    `labels` are what its messages are to call the parameters.
    """

    call: str
    arguments: dict[str, Any]
    outputs: list[str]
    operations: Sequence[Any] = ()
    grid_folders: Sequence[str] = ()
    labels: Mapping[str, str] = {}


class Engine:
    """Runs one job at a time. It ends by itself when its input closes, as it does if QGIS crashes."""

    def __init__(self, interpreter: Interpreter) -> None:
        self.interpreter, self.proxy = interpreter, proxy_variables()
        self._tag = uuid.uuid4().hex[:8]
        self._lines: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._last_output: deque[bytes] = deque(maxlen=15)
        try:
            self._process = subprocess.Popen(  # nosec B603 # The user's own Python and our own script, with no shell
                [interpreter.path, "-X", "utf8", str(Path(__file__).absolute().with_name("worker.py"))],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={**interpreter.environment(), TAG_VARIABLE: self._tag},
                **hidden_child(),
            )
        except OSError as error:
            raise FieldwalkerError(
                tr("Cannot start {}: {}.").format(interpreter.path, error.strerror) + f" {how_to_set_up()}"
            ) from error
        self._input = cast(IO[bytes], self._process.stdin)
        self._stderr_reader = threading.Thread(target=self._read_stderr, daemon=True)
        self._stderr_reader.start()
        threading.Thread(target=self._read_stdout, daemon=True).start()

    def _read_stdout(self) -> None:
        with cast(IO[bytes], self._process.stdout) as stream:
            for line in stream:
                self._lines.put(line)
        self._lines.put(None)

    def _read_stderr(self) -> None:
        with cast(IO[bytes], self._process.stderr) as stream:
            self._last_output.extend(stream)

    @property
    def is_alive(self) -> bool:
        """Whether the process is running, and so can take another job."""
        return self._process.poll() is None

    def stop(self) -> None:
        """End the process at once, even in the middle of a job."""
        end_tree(self._process)
        with suppress(OSError):
            self._input.close()

    def run(self, job: Job, feedback: QgsProcessingFeedback) -> dict[str, Any]:
        """Relay the job's progress and log, and return its result."""
        notes: dict[str, Any] = {}
        try:
            with suppress(OSError):  # A dead engine is reported when its output ends.
                self._input.write(json.dumps(job._asdict()).encode() + b"\n")
                self._input.flush()
            last = self._relay(feedback, notes)
        except BaseException:
            self.stop()
            remove_drafts(self._tag, job.outputs)
            raise
        if "result" in last:
            return dict(last["result"]) | notes
        if "traceback" in last:
            feedback.pushDebugInfo(last["traceback"])
            self.stop()
        if last.get("needs_set_up"):
            raise FieldwalkerError(f"{last['error']} {how_to_set_up()}")
        raise FieldwalkerError(last["error"])

    def _relay(self, feedback: QgsProcessingFeedback, notes: dict[str, Any]) -> dict[str, Any]:
        """Pass messages on to `feedback`, add TABLES and WARNED to `notes`, and return the job's last message."""
        while True:
            stop_if_cancelled(feedback)
            try:
                line = self._lines.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            if line is None:
                raise self._unexpected_end()
            message = _parse(line)
            if "result" in message or "error" in message:
                return message
            if "progress" in message:
                feedback.setProgress(100 * message["progress"])
            elif len(message.get("table", ())) == 2:
                output, table = message["table"]
                notes.setdefault(TABLES, {})[str(output)] = str(table)
            elif "warning" in message:
                feedback.pushWarning(message["warning"])
                notes[WARNED] = True
            elif "status" in message:
                feedback.setProgressText(message["status"])
            elif "info" in message:
                feedback.pushInfo(message["info"])
            else:
                self._last_output.append(line)

    def _unexpected_end(self) -> FieldwalkerError:
        self.stop()
        self._stderr_reader.join(1)
        lines = [
            tr(
                "Fieldwalker's engine ({}) ended unexpectedly with code {}. If memory ran out, close other "
                "programs or use a smaller area, and run again."
            ).format(self.interpreter.path, self._process.returncode)
        ]
        if output := b"".join(self._last_output).decode(errors="replace").strip():
            lines += [tr("The engine's last messages:"), output]
        return FieldwalkerError("\n".join(lines))


def _parse(line: bytes) -> dict[str, Any]:
    """The well-formed fields of a message. A start-up script may print before the worker takes over its output."""
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    fields = message.items() if isinstance(message, dict) else ()
    return {key: value for key, value in fields if isinstance(value, _FIELD_TYPES.get(key, str))}
