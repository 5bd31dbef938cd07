"""Outputs that appear whole or not at all."""

from __future__ import annotations

import errno
import os
import shutil
import stat
import sys
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Union

from .errors import FieldwalkerError
from .language import tr

AnyPath = Union[str, "os.PathLike[str]"]

# An engine marks its staging folders, so that whoever kills it can remove them.
TAG_VARIABLE = "FIELDWALKER_ENGINE_TAG"

_PREFIX, _LOCK = ".fieldwalker-", ".in-use"
# A folder gets its lock a moment after it is made.
_SECONDS_TO_LOCK = 60
# From the Windows API.
_SHARING_VIOLATION = 32

# Left beside a new file, these would pass off the old one's pages, overviews, statistics or indexes as its own.
_STALE_ENDINGS = ("-wal", "-shm", "-journal", ".aux.xml", ".aux", ".ovr", ".msk", ".vat.dbf", ".vat.cpg")
_STALE_SUFFIXES = {
    ".shp": (".qix", ".sbn", ".sbx", ".prj", ".qpj", ".cpg", ".idm", ".ind"),
    ".tab": (".ind",),
    ".gml": (".gfs",),
    ".csv": (".csvt",),
    **dict.fromkeys((".tif", ".tiff", ".vrt"), (".aux", ".rrd")),
}


@contextmanager
def staged(path: AnyPath) -> Iterator[Path]:
    """Yield a draft path, whose file and sidecars replace `path` if the block succeeds."""
    if is_database(path):
        raise FieldwalkerError(
            tr("{} is a database, and this output would replace all its tables. Choose another name.").format(path)
        )
    with draft_of(path) as draft:
        yield draft
        publish(draft, path)


@contextmanager
def draft_of(path: AnyPath) -> Iterator[Path]:
    """Yield a path of the same name in a hidden folder beside `path`. The folder is removed afterwards."""
    target = _behind_links(path)
    if target.is_dir():
        raise FieldwalkerError(tr("{} is a folder. Give the output a file name.").format(target))
    if target.exists() and not os.access(target, os.W_OK):
        raise cannot_write(target, os.strerror(errno.EACCES))
    refuse_if_open(target)
    _sweep(target.parent)
    # Not mkdtemp: on Windows the file would keep that folder's private permissions.
    folder = target.with_name(f"{_PREFIX}{os.environ.get(TAG_VARIABLE, '')}-{uuid.uuid4().hex[:8]}")
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        try:
            folder.mkdir(parents=True)
            lock = stack.enter_context((folder / _LOCK).open("wb"))
        except OSError as error:
            raise cannot_write(target, error.strerror) from error
        _hide(folder)
        with suppress(OSError):
            _take(lock)
        try:
            yield folder / target.name
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise cannot_write(target, error.strerror) from error
            raise


def publish(draft: Path, path: AnyPath) -> None:
    """Move a draft and its sidecars into place, with the permissions of the file that they replace."""
    target = _behind_links(path)
    sidecars = [each for each in draft.parent.iterdir() if each.name not in (_LOCK, draft.name)]
    try:
        if _is_held_open(target):
            raise _kept_beside(target, [draft, *sidecars])
        if target.exists():
            for each in (draft, *sidecars):
                with suppress(PermissionError):  # Some network drives have no permissions to set.
                    shutil.copymode(target, each)
        # The main file goes first: if it cannot be replaced, nothing has been touched yet.
        os.replace(draft, target)
        for sidecar in sidecars:
            os.replace(sidecar, target.with_name(sidecar.name))
        fresh = {target.with_name(sidecar.name) for sidecar in sidecars}
        for stale in (_stale_beside(target) | _stale_beside(Path(path).absolute())) - fresh:
            stale.unlink(missing_ok=True)
    except OSError as error:
        raise cannot_write(target, error.strerror) from error


def refuse_if_open(path: AnyPath) -> None:
    """Refuse an output that could not be replaced once the work is done."""
    # A database is updated in place.
    if not is_database(path) and _is_held_open(path):
        raise FieldwalkerError(
            tr(
                "{} is open, and Windows cannot replace an open file. Remove its layer from the QGIS project or "
                "close the program that shows it, or choose another name."
            ).format(path)
        )


def is_database(path: AnyPath) -> bool:
    """Whether the file is SQLite's, as a GeoPackage is."""
    try:
        with open(path, "rb") as file:
            return file.read(16) == b"SQLite format 3\0"
    except OSError:
        return False


class WriteError(FieldwalkerError):
    """A failure to write, which must stop a run that could go on without a bad input."""


def cannot_write(path: AnyPath, cause: object) -> WriteError:
    """The error for any failed write."""
    return WriteError(
        tr(
            "Cannot write {}: {}. Check that the folder is writable, that the disk has room and that no "
            "program has the file open."
        ).format(path, str(cause).rstrip("."))
    )


def remove_drafts(tag: str, outputs: Iterable[AnyPath]) -> None:
    """Remove what a killed engine left beside its outputs."""
    for output in outputs:
        for folder in _behind_links(output).parent.glob(f"{_PREFIX}{tag}-*"):
            shutil.rmtree(folder, ignore_errors=True)


def _behind_links(path: AnyPath) -> Path:
    return Path(os.path.realpath(path) if os.path.islink(path) else path).absolute()


def _stale_beside(path: Path) -> set[Path]:
    by_suffix = {path.with_suffix(suffix) for suffix in _STALE_SUFFIXES.get(path.suffix.lower(), ())}
    return by_suffix | {path.with_name(path.name + ending) for ending in _STALE_ENDINGS}


def _is_held_open(path: AnyPath) -> bool:
    """Whether Windows would refuse to replace a file because a program has it open. Other systems never do."""
    if sys.platform == "win32":
        try:
            os.rename(path, path)
        except OSError as error:
            return error.winerror == _SHARING_VIOLATION
    return False


def _kept_beside(target: Path, files: list[Path]) -> FieldwalkerError:
    """Move a finished result into a new folder beside its target, and return the error that says so."""
    folder = target.with_name(f"{target.stem}-{uuid.uuid4().hex[:8]}")
    folder.mkdir()
    for each in files:
        each.rename(folder / each.name)
    return FieldwalkerError(
        tr("{} was opened during the run, and Windows cannot replace an open file. The new result is in {}.").format(
            target, folder
        )
    )


def _hide(folder: Path) -> None:
    """On Windows, a leading dot hides nothing."""
    if sys.platform == "win32":
        import ctypes

        ctypes.windll.kernel32.SetFileAttributesW(str(folder), stat.FILE_ATTRIBUTE_HIDDEN)


def _take(lock: IO[bytes]) -> None:
    """Lock an open file until it is closed or its process dies. Raises OSError if another has it."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _sweep(parent: Path) -> None:
    """Remove the drafts of runs that died without tidying up, as in a power cut."""
    for folder in parent.glob(f"{_PREFIX}*-????????"):
        with suppress(OSError):
            if (folder / _LOCK).exists():
                with (folder / _LOCK).open("r+b") as lock:
                    _take(lock)
            elif time.time() - folder.stat().st_mtime < _SECONDS_TO_LOCK:
                continue
            shutil.rmtree(folder)
