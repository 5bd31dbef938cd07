"""The finished tiles of a long job, on disk, so that it can go on after a cancel or a crash."""

import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any

from platformdirs import user_cache_path

from fieldwalker.common.language import tr
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.version import code_digest

_KEPT_SECONDS = 30 * 24 * 3600


class Journal:
    """A line of JSON per tile. Lines are only ever added, so one that a crash tore is simply skipped."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._entries, start = file, dict[Window, tuple[int, int]](), file.seek(0)
        for line in file:
            with suppress(ValueError, TypeError, KeyError):
                entry = json.loads(line)
                self._entries[Window(*entry["window"])] = entry["checksum"], start
            start += len(line)

    def checksum(self, window: Window) -> int | None:
        """That of the tile's inputs when an earlier run finished it, or None if none did."""
        return self._entries[window][0] if window in self._entries else None

    def result(self, window: Window) -> Any:
        """What an earlier run noted."""
        self._file.seek(self._entries[window][1])
        return json.loads(self._file.readline())["result"]

    def note(self, window: Window, checksum: int, result: object) -> None:
        """Keep a result of plain values. A full disk costs the job only its way back."""
        with suppress(OSError):
            self._file.write(b"\n" + json.dumps({"window": window, "checksum": checksum, "result": result}).encode())
            self._file.flush()


@contextmanager
def open_journal(*job: object) -> Iterator[Journal | None]:
    """The journal of the job whose inputs and settings have these reprs. It is deleted if the block succeeds.

    It lies in the user's cache and not beside the output, since a temporary output has a new name each time.
    """
    folder = user_cache_path("fieldwalker", appauthor=False) / "unfinished"
    path, closing = folder / hashlib.sha256(repr((code_digest(), job)).encode()).hexdigest()[:32], ExitStack()
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        journal = Journal(closing.enter_context(path.open("a+b")))
    except OSError as error:
        log.warning(tr("Cannot write to {}: {}. If this run stops, it cannot go on.").format(folder, error.strerror))
        journal = None
    try:
        yield journal
    finally:
        with suppress(OSError):
            closing.close()
    with suppress(OSError):
        path.unlink()
        for other in folder.iterdir():
            if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                other.unlink()
