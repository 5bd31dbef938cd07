"""Files as they are delivered: plain, gzipped or inside a ZIP. A member's address is GDAL's, `/vsizip/a.zip/b.xyz`."""

import gzip
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from typing import IO, cast

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr

_MEMBER = re.compile(r"/vsizip/(.*?\.zip)/(.*)", re.IGNORECASE)


def suffix_of(address: str) -> str:
    """The suffix that tells the format, in lower case.

    >>> suffix_of("a.XYZ.gz"), suffix_of("b.copc.laz")
    ('.xyz', '.laz')
    """
    return PurePath(address.lower().removesuffix(".gz")).suffix


def file_of(address: str) -> str:
    """The file on disk: the ZIP, if the address is that of a member."""
    member = _MEMBER.fullmatch(address)
    return member[1] if member else address


def is_on_disk(address: str) -> bool:
    """Whether the address is that of a file here, and not of one in memory or on the web."""
    return os.path.isfile(file_of(address))


def short_name(address: str, folder: Path) -> str:
    """A file's path within the folder, for messages."""
    return address.removeprefix("/vsizip/").removeprefix(f"{folder}{os.sep}")


def stamp_of(address: str) -> str:
    """A text that changes when the file does."""
    try:
        status = os.stat(file_of(address))
    except OSError as error:
        raise unreadable(address, error) from error
    return f"{address} {status.st_size} {status.st_mtime_ns}"


def members_of(path: str) -> list[str]:
    """The addresses of the files in a ZIP."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except (OSError, zipfile.BadZipFile) as error:
        raise unreadable(path, error) from error
    files = [name for name in names if not name.startswith("__MACOSX/") and not name.endswith("/")]
    return [f"/vsizip/{os.path.abspath(path)}/{name}" for name in files]


@contextmanager
def open_bytes(address: str) -> Iterator[IO[bytes]]:
    """The unpacked content of a file. A failure to read it becomes an error for the user."""
    try:
        with ExitStack() as stack:
            if member := _MEMBER.fullmatch(address):
                file = stack.enter_context(stack.enter_context(zipfile.ZipFile(member[1])).open(member[2]))
            else:
                file = stack.enter_context(open(address, "rb"))
            is_gzipped = address.lower().endswith(".gz")
            yield cast(IO[bytes], stack.enter_context(gzip.open(file))) if is_gzipped else file
    except (OSError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error) as error:
        raise unreadable(address, error) from error


def unreadable(path: str, cause: BaseException | str) -> FieldwalkerError:
    """The error for any failed read."""
    return FieldwalkerError(
        tr("Cannot read {}: {}. If the file is damaged or incomplete, download or copy it again.").format(
            path, str(cause).rstrip(".")
        )
    )
