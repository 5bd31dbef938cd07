"""Features kept on disk until they can be written, so that memory stays flat."""

from collections.abc import Iterator
from itertools import pairwise
from typing import BinaryIO

import numpy as np
import shapely

from fieldwalker.core.geo.vectors import BATCH_ROWS, Features


class Spool:
    """Takes features with numeric columns in small parts and gives them back in large batches."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._waiting: list[Features] = []
        self._stored = 0

    def add(self, part: Features) -> None:
        """Add rows. All parts have the same columns and CRS."""
        if sum(map(len, self._waiting)) >= BATCH_ROWS:
            self._store(Features.joined(self._waiting))
            self._waiting = []
        self._waiting.append(part)

    def _store(self, batch: Features) -> None:
        wkb = shapely.to_wkb(batch.shapes)
        np.save(self._file, np.cumsum([0, *map(len, wkb)]))
        np.save(self._file, np.frombuffer(b"".join(wkb), dtype=np.uint8))
        for column in batch.columns.values():
            np.save(self._file, column)
        self._stored += 1

    def __len__(self) -> int:
        """The number of batches."""
        return self._stored + 1

    def __iter__(self) -> Iterator[Features]:
        """The rows, in the order in which they came."""
        last = Features.joined(self._waiting)
        self._file.seek(0)
        for _ in range(self._stored):
            ends, wkb = np.load(self._file).tolist(), np.load(self._file).tobytes()
            shapes = shapely.from_wkb([wkb[start:end] for start, end in pairwise(ends)])
            yield Features(shapes, {name: np.load(self._file) for name in last.columns}, last.crs)
        yield last
