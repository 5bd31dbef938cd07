"""Refusing outputs that would replace an input, a file behind one, or each other."""

from __future__ import annotations

import html
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from .errors import FieldwalkerError
from .language import tr
from .staging import AnyPath, is_database

_VRT_SOURCE = re.compile(r"<(SourceFilename|SourceDataset|SrcDataSource)\b([^>]*)>([^<]+)<")
_SHAPEFILE_PARTS = (".dbf", ".shx", ".prj", ".cpg")


def protect_inputs(inputs: Iterable[AnyPath], outputs: Iterable[AnyPath | None]) -> None:
    """Refuse outputs that would replace an input or each other.

    A database is never replaced as a whole. Whoever writes a table into one checks that table.
    """
    targets = [output for output in outputs if output is not None]
    refuse_same_names(targets)
    protect_files(inputs, [target for target in targets if not is_database(target)])


def refuse_same_names(outputs: Sequence[AnyPath]) -> None:
    """Refuse outputs that would replace each other."""
    if len({os.path.normcase(os.path.realpath(output)) for output in outputs}) < len(outputs):
        raise FieldwalkerError(tr("Two outputs have the same file name. Give each its own."))


def protect_files(inputs: Iterable[AnyPath], outputs: Iterable[AnyPath]) -> None:
    """Refuse outputs that are the file of an input, or a file behind one."""
    existing = {identity: output for output in outputs if (identity := file_identity(output))}
    for path in files_behind(inputs) if existing else ():
        if (identity := file_identity(path)) in existing:
            raise output_is_input(existing[identity])


def split_table(address: AnyPath) -> tuple[str, str | None]:
    """The file of an address, and the table that it names, as QGIS spells that.

    >>> split_table("a.gpkg|layername=mounds"), split_table("a.gpkg")
    (('a.gpkg', 'mounds'), ('a.gpkg', None))
    """
    path, _, table = os.fspath(address).partition("|layername=")
    return path, table or None


def table_address(path: AnyPath, table: str | None) -> str:
    """The reverse of `split_table`."""
    return f"{os.fspath(path)}|layername={table}" if table else os.fspath(path)


def output_is_input(output: object) -> FieldwalkerError:
    """The error for an output in the place of an input."""
    return FieldwalkerError(tr("The output {} is also an input. Choose another file name.").format(output))


def file_identity(path: AnyPath) -> tuple[int, int] | None:
    """What is the same for all names of one file. None if there is no such file."""
    with suppress(OSError, ValueError):
        status = os.stat(path)
        return status.st_dev, status.st_ino
    return None


def files_behind(inputs: Iterable[AnyPath]) -> Iterator[str]:
    """The inputs' files, with the sources of virtual files at any depth and the other parts of shapefiles."""
    waiting, seen = [split_table(each)[0] for each in inputs], set()
    while waiting:
        path = os.path.abspath(_file_on_disk(waiting.pop()))
        if path in seen:
            continue
        seen.add(path)
        yield path
        stem, suffix = os.path.splitext(path)
        if suffix.lower() == ".shp":
            yield from (stem + part for part in _SHAPEFILE_PARTS)
        elif suffix.lower() == ".vrt":
            waiting += _sources_of(Path(path))


def _file_on_disk(address: str) -> str:
    """The file that one of GDAL's addresses leads into.

    >>> [_file_on_disk(each) for each in ("/vsizip/a.zip/b.tif", "/vsigzip/a.gz", "GPKG:a.gpkg:dtm", 'NETCDF:"a.nc":z')]
    ['a.zip', 'a.gz', 'a.gpkg', 'a.nc']
    """
    found = (
        re.match(r"(?i)(?:/vsi\w+/)+\{?(.+?\.(?:zip|gz|tar|tgz|7z))\}?(?:/|$)", address)
        or re.match(r'[A-Z]\w+:"(.+)"', address)
        or re.match(r"GPKG:(.+):", address)
        or re.match(r"vrt://([^?]+)", address)
    )
    return found[1] if found else address


def _sources_of(virtual: Path) -> list[str]:
    try:
        text = virtual.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return []  # Whoever opens it says why it cannot be read.
    folder, sources = virtual.resolve().parent, []
    for _, attributes, name in _VRT_SOURCE.findall(text):
        path = _file_on_disk(html.unescape(name).strip())
        is_relative = re.search(r"""relativeToVRT=["']1""", attributes, re.IGNORECASE)
        sources.append(os.path.join(folder, path) if is_relative else path)
    return sources
