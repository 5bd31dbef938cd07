"""The finished tiles of a long job, on disk, so that it can go on after a cancel or a crash."""

import hashlib
import os
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, NamedTuple

from fieldwalker.common.language import tr
from fieldwalker.core.feedback import log
from fieldwalker.core.user_cache import cache_folder, remove_old
from fieldwalker.core.version import code_digest

_BYTES_LEFT_FREE = 2**29
_NUMBERS = re.compile(rb"(-?\d{1,20} ){3,}\d{1,20}\n")

# Whole numbers that name a tile, such as its window.
Key = tuple[int, ...]


class _Entry(NamedTuple):
    checksum: int
    start: int
    length: int


class Journal:
    """For each tile, a line of numbers and then its result.

    The numbers are the tile's key, the checksums of its inputs and of its result, and the length of that. Entries are
    only ever added, so one that a crash tore is simply skipped.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._entries: dict[Key, _Entry] = {}
        size = file.seek(0, os.SEEK_END)
        file.seek(0)
        while line := file.readline():
            if not _NUMBERS.fullmatch(line):
                continue
            *key, checksum, result_checksum, length = map(int, line.split())
            start = file.tell()
            if length <= size - start and zlib.crc32(file.read(length)) == result_checksum:
                self._entries[tuple(key)] = _Entry(checksum, start, length)
            else:
                file.seek(start)

    def checksum(self, key: Key) -> int | None:
        """The checksum of the tile's inputs when an earlier run finished it, or None if none did."""
        return self._entries[key].checksum if key in self._entries else None

    def result(self, key: Key) -> bytes:
        """What an earlier run noted."""
        self._file.seek(self._entries[key].start)
        return self._file.read(self._entries[key].length)

    def note(self, key: Key, checksum: int, result: bytes) -> None:
        """Keep a result. A disk that is nearly full costs the job only its way back."""
        with suppress(OSError):
            # The job's output may need as much room again, on the same disk.
            needed = _BYTES_LEFT_FREE + 2 * self._file.seek(0, os.SEEK_END)
            if shutil.disk_usage(os.path.dirname(self._file.name)).free > needed:
                numbers = b" ".join(b"%d" % each for each in (*key, checksum, zlib.crc32(result), len(result)))
                self._file.write(b"\n%s\n%s" % (numbers, result))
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
        log.warning(
            tr("Cannot write to {}: {}. If this run stops, it will have to start again.").format(folder, error.strerror)
        )
        journal = None
    try:
        yield journal
    finally:
        with suppress(OSError):
            closing.close()
    with suppress(OSError):
        path.unlink()
        remove_old(folder.iterdir())
