"""One file's ground points on disk, sorted so that those in a box can be read without the rest."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fieldwalker.core.arrays import Array

# Points are sorted into squares of this side, in map units. Their keys repeat after 256 squares, which does no harm.
_SQUARE = 64.0
# Fewer points do not show which part of a square they cover.
_FEWEST_FOR_A_BOX = 10
_ROW_BYTES = 24


class Spread(NamedTuple):
    """Where a file's points lie: their box, their number, and about the area that they cover, in map units."""

    box: Array
    points: int
    area: float


class PointStore:
    """Runs of points in a temporary file. Each run lies in one square, and only the runs' boxes stay in memory."""

    def __init__(self, path: Path, parts: Iterable[Array]) -> None:
        self._path = path
        counts, boxes = [np.empty(0, np.int64)], [np.empty((0, 4))]
        with path.open("wb") as file:
            for points in filter(len, parts):
                keys = _keys(points)
                order = np.argsort(keys, kind="stable")
                points, starts = points.take(order, axis=0), np.flatnonzero(np.diff(keys[order], prepend=-1))
                counts.append(np.diff(starts, append=len(points)))
                boxes.append(_boxes(points[:, :2], points[:, :2], starts))
                file.write(points.data)
        self._counts, self._boxes = np.concatenate(counts), np.concatenate(boxes)
        self._starts = np.cumsum(self._counts) - self._counts

    def spread(self) -> Spread:
        """Its box is NaN if it has no points."""
        if not len(self._counts):
            return Spread(np.full(4, np.nan), 0, 0.0)
        keys = _keys(self._boxes)
        order = np.argsort(keys)
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        boxes = _boxes(self._boxes[order, :2], self._boxes[order, 2:], starts)
        counts = np.add.reduceat(self._counts[order], starts)
        areas = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1).clip(max=_SQUARE**2)
        areas[counts < _FEWEST_FOR_A_BOX] = _SQUARE**2
        return Spread(box_round(boxes), int(counts.sum()), float(areas.sum()))

    def near(self, box: Array) -> Array:
        """All the points in a box, and some round it."""
        runs = np.flatnonzero(boxes_meet(self._boxes, box))
        points, done = np.empty((self._counts[runs].sum(), 3)), 0
        with self._path.open("rb") as file:
            for start, count in zip(self._starts[runs].tolist(), self._counts[runs].tolist(), strict=True):
                file.seek(start * _ROW_BYTES)
                file.readinto(points[done : done + count].data)
                done += count
        return points

    def delete(self) -> None:
        """Give its room on the disk back."""
        self._path.unlink()


def _keys(points: Array) -> Array:
    cols, rows = (np.floor(points[:, axis] * (1 / _SQUARE)).astype(np.int64) for axis in (0, 1))
    # NumPy sorts 16 bits in linear time.
    return np.asarray(rows << 8 | cols & 255).astype(np.uint16)


def _boxes(lows: Array, highs: Array, starts: Array) -> Array:
    sides = [(np.minimum, lows), (np.maximum, highs)]
    return np.column_stack([pick.reduceat(values[:, axis], starts) for pick, values in sides for axis in (0, 1)])


def box_round(boxes: Array) -> Array:
    """The west, south, east and north of some boxes together. Those that are NaN do not count."""
    return np.concatenate([np.fmin.reduce(boxes[:, :2]), np.fmax.reduce(boxes[:, 2:])])


def grown(boxes: Array, margin: float) -> Array:
    """Boxes with a margin on every side."""
    return boxes + margin * np.array([-1, -1, 1, 1])


def boxes_meet(boxes: Array, box: Array) -> Array:
    """Which of the boxes touch another."""
    return np.asarray(((boxes[:, :2] <= box[2:]) & (boxes[:, 2:] >= box[:2])).all(axis=1))
