"""Features kept on disk until they can be written, so that memory stays flat."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import IO

import numpy as np
from pyproj import CRS

from fieldwalker.core.geo.vector_output import as_wkb
from fieldwalker.core.geo.vectors import Features

# It names every column, and there may be 2,000.
_LONGEST_HEADER = 100_000
# GDAL builds the spatial index of a first batch several times as fast as it adds to it, so batches are large.
_BATCH_BYTES = 2**26


def save_features(file: IO[bytes], features: Features) -> None:
    """Append rows of numbers and text to a file, without their CRS."""
    wkb = as_wkb(features.shapes)
    np.save(file, np.cumsum([0, *map(len, wkb)]))
    np.save(file, np.frombuffer(b"".join(wkb), dtype=np.uint8))
    columns = {name: each.astype(str) if each.dtype.kind == "O" else each for name, each in features.columns.items()}
    table = np.empty((), dtype=[(name, each.dtype, each.shape) for name, each in columns.items()])
    for name, each in columns.items():
        table[name] = each
    np.save(file, table)


def load_features(file: IO[bytes], crs: CRS | None) -> Features:
    """The next rows that `save_features` wrote, with geometries as WKB."""
    ends, wkb = np.load(file).tolist(), np.load(file).tobytes()
    shapes = np.array([wkb[start:end] for start, end in pairwise(ends)], dtype=object)
    table = np.load(file, max_header_size=_LONGEST_HEADER)
    columns = {name: table[name] for name in table.dtype.names}
    texts = {name: each.astype(object) for name, each in columns.items() if each.dtype.kind == "U"}
    return Features(shapes, columns | texts, crs)


class Spool:
    """Takes features in small parts, and gives them back in large batches for writing, with geometries as WKB."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._waiting: list[Features] = []
        self._waiting_bytes = self._stored = 0

    def add(self, part: Features) -> None:
        """Add rows. All parts have the same columns and CRS."""
        if self._waiting_bytes >= _BATCH_BYTES:
            save_features(self._file, self._emptied())
            self._stored += 1
        wkb = as_wkb(part.shapes)
        self._waiting.append(replace(part, shapes=wkb))
        self._waiting_bytes += sum(map(sys.getsizeof, wkb)) + sum(each.nbytes for each in part.columns.values())

    def __len__(self) -> int:
        """The number of batches."""
        return self._stored + 1

    def __iter__(self) -> Iterator[Features]:
        """The rows, once, in the order in which they came."""
        last = self._emptied()
        self._file.seek(0)
        for _ in range(self._stored):
            yield load_features(self._file, last.crs)
        yield last

    def _emptied(self) -> Features:
        parts, self._waiting, self._waiting_bytes = self._waiting, [], 0
        return Features.joined(parts)
