"""Features kept on disk until they can be written, so that memory stays flat."""

from collections.abc import Iterator
from itertools import pairwise
from typing import IO

import numpy as np
import shapely
from pyproj import CRS

from fieldwalker.core.geo.vectors import BATCH_ROWS, Features

# It names every column, and there may be 2,000.
_LONGEST_HEADER = 100_000


def save_features(file: IO[bytes], features: Features) -> None:
    """Append rows of numbers and text to a file, without their CRS."""
    wkb = shapely.to_wkb(features.shapes)
    np.save(file, np.cumsum([0, *map(len, wkb)]))
    np.save(file, np.frombuffer(b"".join(wkb), dtype=np.uint8))
    columns = {name: each.astype(str) if each.dtype.kind == "O" else each for name, each in features.columns.items()}
    table = np.empty(len(features), dtype=[(name, each.dtype) for name, each in columns.items()])
    for name, each in columns.items():
        table[name] = each
    np.save(file, table)


def load_features(file: IO[bytes], crs: CRS | None) -> Features:
    """The next rows that `save_features` wrote."""
    ends, wkb = np.load(file).tolist(), np.load(file).tobytes()
    shapes = shapely.from_wkb(np.array([wkb[start:end] for start, end in pairwise(ends)], dtype=object))
    table = np.load(file, max_header_size=_LONGEST_HEADER)
    columns = {name: table[name] for name in table.dtype.names}
    texts = {name: each.astype(object) for name, each in columns.items() if each.dtype.kind == "U"}
    return Features(shapes, columns | texts, crs)


class Spool:
    """Takes features in small parts and gives them back in large batches."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._waiting: list[Features] = []
        self._stored = 0

    def add(self, part: Features) -> None:
        """Add rows. All parts have the same columns and CRS."""
        if sum(map(len, self._waiting)) >= BATCH_ROWS:
            save_features(self._file, Features.joined(self._waiting))
            self._waiting = []
            self._stored += 1
        self._waiting.append(part)

    def __len__(self) -> int:
        """The number of batches."""
        return self._stored + 1

    def __iter__(self) -> Iterator[Features]:
        """The rows, in the order in which they came."""
        last = Features.joined(self._waiting)
        self._file.seek(0)
        for _ in range(self._stored):
            yield load_features(self._file, last.crs)
        yield last
