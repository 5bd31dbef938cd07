"""The finished tiles of a long job, on disk, so that it can go on after a cancel or a crash."""

import base64
import hashlib
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

from fieldwalker.common.language import tr
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.user_cache import cache_folder, remove_old
from fieldwalker.core.version import code_digest

_BYTES_LEFT_FREE = 2**29


class Journal:
    """A line per tile: its window and the checksum of its inputs, then its result in Base64 with a checksum of that.

    Lines are only ever added, so one that a crash tore is simply skipped.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._entries: dict[Window, tuple[int, int]] = {}
        start = file.seek(0)
        for line in file:
            with suppress(ValueError, TypeError):
                *window, checksum, result_checksum, result = line.split()
                if zlib.crc32(result) == int(result_checksum):
                    self._entries[Window(*map(int, window))] = int(checksum), start
            start += len(line)

    def checksum(self, window: Window) -> int | None:
        """The checksum of the tile's inputs when an earlier run finished it, or None if none did."""
        return self._entries[window][0] if window in self._entries else None

    def result(self, window: Window) -> bytes:
        """What an earlier run noted."""
        self._file.seek(self._entries[window][1])
        return base64.b64decode(self._file.readline().split()[-1])

    def note(self, window: Window, checksum: int, result: bytes) -> None:
        """Keep a result. A disk that is nearly full costs the job only its way back."""
        text = base64.b64encode(result)
        with suppress(OSError):
            if shutil.disk_usage(os.path.dirname(self._file.name)).free > _BYTES_LEFT_FREE:
                self._file.write(b"\n%d %d %d %d %d %d %s" % (*window, checksum, zlib.crc32(text), text))
                self._file.flush()


@contextmanager
def open_journal(*job: object) -> Iterator[Journal | None]:
    """The journal of the job whose inputs and settings have these reprs. It is deleted if the block succeeds.

    It lies in the user's cache and not beside the output, since a temporary output has a new name each time.
    """
    folder = cache_folder() / "unfinished"
    path = folder / hashlib.sha256(repr((code_digest(), job)).encode()).hexdigest()[:32]
    closing = ExitStack()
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
        remove_old(folder.iterdir())
