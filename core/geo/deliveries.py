"""The files of a download folder."""

import os
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import Self

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.addresses import members_of, short_name, suffix_of

# The folder beside a mosaic for copies of tiles that GDAL cannot use as they are.
COPIES = "fieldwalker-tiles"
_MOST_FILES = 200_000
# These only describe the file beside them.
_SIDECARS = {".prj", ".xml", ".ovr", ".tfw", ".hdr", ".aux", ".rrd", ".sgrd", ".mgrd", ".lax", ".adf", ".msk"}


@dataclass(frozen=True)
class Delivery:
    """The addresses of a folder's files whose names match a pattern.

    Those who read them note which are `used`, and why others are `refused`.
    """

    folder: Path
    pattern: str
    files: list[str]
    refused: dict[str, str] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)

    @classmethod
    def in_folder(cls, folder: Path, pattern: str) -> Self:
        """Search the folder, its subfolders and its ZIP files."""
        if not folder.is_dir():
            raise FieldwalkerError(tr("{} is not a folder. If it is a ZIP, unpack it first.").format(folder))
        folder, pattern, refused = folder.resolve(), pattern.strip().lower(), dict[str, str]()
        files = [path for path in _walk(folder, refused) if _matches(short_name(path, folder).lower(), pattern)]
        return cls(folder, pattern, sorted(files), refused)

    def with_suffix(self, suffixes: Collection[str]) -> list[str]:
        """Those of some formats. Refuse more than can be handled."""
        files = [path for path in self.files if suffix_of(path) in suffixes]
        if len(files) > _MOST_FILES:
            message = tr("{} contains {:,} tiles, and the limit is {:,}. Choose a part.")
            raise FieldwalkerError(message.format(self.folder, len(files), _MOST_FILES))
        return files

    def use_whole(self, files: list[str]) -> str:
        """Note the files of a job that no file may be missing from. Returns what `log_unused` does."""
        if self.refused:
            raise FieldwalkerError(next(iter(self.refused.values())))
        self.used.update(files)
        return self.log_unused()

    def name_of(self, address: str) -> str:
        """A file's name in messages."""
        return short_name(address, self.folder)

    def log_unused(self) -> str:
        """Name each refused file, and count the other unused ones by suffix. Return that sentence, if there is one."""
        for path, cause in sorted(self.refused.items()):
            log.warning(tr("{} is left out. {}").format(self.name_of(path), cause))
        unused = set(self.files) - self.used - set(self.refused)
        counts = Counter(suffix_of(path) or "?" for path in unused if suffix_of(path) not in _SIDECARS)
        if not counts:
            return ""
        listed = ", ".join(f"{count} {suffix}" for suffix, count in sorted(counts.items()))
        sentence = tr("Files of other kinds are skipped: {}.").format(listed)
        log.info(sentence)
        return sentence


def _walk(folder: Path, refused: dict[str, str]) -> list[str]:
    paths, seen = list[str](), set[str]()
    for parent, folders, names in os.walk(
        folder, onerror=lambda error: refused.update({error.filename: str(error.strerror)}), followlinks=True
    ):
        # A link may lead back to a folder that has been searched.
        if os.path.realpath(parent) in seen:
            folders.clear()
            continue
        seen.add(os.path.realpath(parent))
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX", COPIES)))
        for path in (os.path.join(parent, name) for name in names if not name.startswith(".")):
            try:
                paths += members_of(path) if path.lower().endswith(".zip") else [path]
            except FieldwalkerError as error:
                refused[path] = str(error)
    return paths


def _matches(path: str, pattern: str) -> bool:
    return fnmatchcase(PurePath(path).name, pattern) or fnmatchcase(path, pattern)
