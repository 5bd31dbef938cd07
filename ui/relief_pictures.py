"""Small pictures of a square of heights. They are plain Python, since QGIS's side may load no NumPy."""

from __future__ import annotations

import math
from itertools import accumulate
from typing import Callable

from qgis.PyQt.QtGui import QImage

from ..common.language import tr

Heights = list[list[float]]
# A visualisation gives a value for each cell within the rim, row after row.
Visualisation = Callable[[Heights], list[float]]


def from_north_west(heights: Heights) -> list[float]:
    """Shading."""
    return [far - near for above, below in zip(heights, heights[2:]) for near, far in zip(above, below[2:])]


def from_north_east(heights: Heights) -> list[float]:
    """Shading, for what runs towards the other sun."""
    return [far - near for above, below in zip(heights, heights[2:]) for near, far in zip(above[2:], below)]


def steepness(heights: Heights) -> list[float]:
    """Dark where the ground departs from its general slope."""
    ways = [from_north_west(heights), from_north_east(heights)]
    first, second = (_median(each[::7]) for each in ways)
    return [-math.hypot(one - first, other - second) for one, other in zip(*ways)]


def local_relief(heights: Heights) -> list[float]:
    """Heights above the mean of a square that is about as wide as the detection."""
    last = len(heights) - 1
    eastward = _median([line[last] - line[0] for line in heights]) / last
    southward = _median([south - north for north, south in zip(heights[0], heights[last])]) / last
    level = [
        [each - eastward * col - southward * row for col, each in enumerate(line)] for row, line in enumerate(heights)
    ]
    usual = _median([each for line in level[::4] for each in line[::4]])
    filled = [[each if each == each else usual for each in line] for line in level]
    means = _running_means(_running_means(filled))
    return [
        each - mean for line, around in zip(level[1:-1], means[1:-1]) for each, mean in zip(line[1:-1], around[1:-1])
    ]


def visualisations() -> dict[str, Visualisation]:
    """By their names."""
    return {
        tr("Local relief"): local_relief,
        tr("Slope"): steepness,
        tr("Sun in the north-east"): from_north_east,
    }


def picture_of(heights: Heights, visualisation: Visualisation) -> QImage:
    """A square of greys, stretched between the values that leave out 0.5% at each end."""
    values, side = visualisation(heights), len(heights) - 2
    known = sorted(value for value in values[::3] if value == value) or [0.0]
    low, high = known[len(known) // 200], known[-1 - len(known) // 200]
    scale = 255 / max(high - low, 0.02)
    greys = bytes([int((min(each, high) - low) * scale) if each > low else 0 for each in values])
    return QImage(greys, side, side, side, QImage.Format.Format_Grayscale8).copy()


def _median(values: list[float]) -> float:
    known = sorted(each for each in values if each == each) or [0.0]
    return known[len(known) // 2]


def _running_means(lines: Heights) -> Heights:
    """The means along each line, transposed, so that a second call completes the square."""
    side = len(lines)
    spans = [(max(index - side // 5, 0), min(index + side // 5 + 1, side)) for index in range(side)]
    totals = [list(accumulate(line, initial=0.0)) for line in lines]
    return [[(each[end] - each[start]) / (end - start) for each in totals] for start, end in spans]
