"""Objects as networks see them: outlines of a fixed number of vertices, as x and y in pixels."""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np
import shapely

from fieldwalker.core.arrays import Array, Booleans, Geometries
from fieldwalker.core.geo.grid import cells_to_pixels

VERTICES = 48
_TURN = np.arange(VERTICES) * 2 * np.pi / VERTICES
CIRCLE = np.stack([np.cos(_TURN), np.sin(_TURN)], axis=1)
# Evaluation follows the precision-recall curve down to this score.
MIN_SCORE = 0.05


class Example(NamedTuple):
    """A tile as bytes (channels, rows, columns), and the objects whose centres lie in it.

    One that `is_replayed` is there only so that a network keeps what it knew.
    """

    image: Array
    outlines: Array
    classes: Array
    is_replayed: bool = False


class Predictions(NamedTuple):
    """The objects that a network predicts in one image."""

    outlines: Array
    scores: Array
    classes: Array

    @classmethod
    def joined(cls, parts: list["Predictions"]) -> "Predictions":
        """The rows of any number of parts, in order."""
        nothing = cls(np.empty((0, VERTICES, 2)), np.empty(0), np.empty(0, dtype=np.int64))
        return cls(*(np.concatenate(column) for column in zip(nothing, *parts, strict=True)))

    def pick(self, rows: Array) -> "Predictions":
        """The rows that a mask or indices name."""
        return Predictions(*(column[rows] for column in self))


# Takes a batch of `network_input` and a minimum score, and gives the predictions for each image.
Predictor = Callable[[Array, float], list[Predictions]]

# Takes one image, its candidates, and whether they may be seen turned and mirrored. Gives their final scores.
Judge = Callable[[Array, Predictions, bool], Predictions]


class Predictors(NamedTuple):
    """A network's predictor. If it has a judge, the predictor gives only candidates for that."""

    main: Predictor
    judge: Judge | None = None


class Turn(NamedTuple):
    """One of the eight ways to turn or mirror a square."""

    across: bool = False
    down: bool = False
    transposed: bool = False

    def of_images(self, images: Array) -> Array:
        """Images whose last two axes are rows and columns, seen this way."""
        mirrored = images[..., :: -1 if self.down else 1, :: -1 if self.across else 1]
        return mirrored.swapaxes(-1, -2) if self.transposed else mirrored

    def of_boxes(self, boxes: Array) -> Array:
        """Rows of x, y, width and height from the middle of such images, seen this way."""
        mirrored = boxes * np.where([self.across, self.down, False, False], -1, 1)
        return np.asarray(mirrored[:, [1, 0, 3, 2]] if self.transposed else mirrored)

    def reversed(self) -> "Turn":
        """The turn that undoes it."""
        return Turn(self.down, self.across, transposed=True) if self.transposed else self


TURNS = [Turn(*each) for each in product((False, True), repeat=3)]


def network_input(images: Array, levels: Array) -> Array:
    """Bytes as floats around 0. Level ground, nodata and a network's own padding then all look alike."""
    values = images.astype(np.float32)
    values -= np.asarray(levels, dtype=np.float32)[:, None, None]
    values *= np.float32(1 / 64)
    return values


def boxes_of(outlines: Array) -> Array:
    """The left, top, right and bottom of each outline."""
    return np.concatenate([outlines.min(axis=1), outlines.max(axis=1)], axis=1)


def is_at_edge(boxes: Array, size: int) -> Booleans:
    """Which boxes reach the edge of a square tile."""
    return np.asarray((boxes.min(axis=1) < 1.5) | (boxes.max(axis=1) > size - 1.5))


def centres_of(outlines: Array) -> Array:
    """The middle of each one's box."""
    return np.asarray((outlines.min(axis=1) + outlines.max(axis=1)) / 2)


def ellipses(centres: Array, sizes: Array) -> Array:
    """The outlines that fill boxes of these widths and heights.

    >>> boxes_of(ellipses(np.array([[5, 5]]), np.array([[4, 2]]))).tolist()
    [[3.0, 4.0, 7.0, 6.0]]
    """
    return np.asarray(centres[:, None] + CIRCLE * sizes[:, None] / 2)


def respaced(ring: Array) -> Array:
    """A closed ring of any number of vertices as an outline."""
    # shapely.line_interpolate_point takes four to six times as long.
    along = np.append(0, np.cumsum(np.hypot(*np.diff(ring, axis=0).T)))
    steps = np.arange(VERTICES) * along[-1] / VERTICES
    return np.stack([np.interp(steps, along, axis) for axis in ring.T], axis=1)


def polygons_of(outlines: Array) -> Geometries:
    """Valid polygons, each in one piece."""
    shapes = np.asarray(shapely.polygons(outlines)) if len(outlines) else np.empty(0, dtype=object)
    invalid = ~shapely.is_valid(shapes)
    shapes[invalid] = shapely.convex_hull(shapes[invalid])
    return shapes


def masks_of(outlines: Array, rows: int, cols: int) -> Booleans:
    """For each outline, which cells have their centre in it."""
    # rasterio.features.rasterize takes three times as long on tiles of up to 256 cells.
    masks = np.zeros((len(outlines), rows, cols), dtype=bool)
    corners = np.clip(boxes_of(outlines) + np.array([0, 0, 1, 1]), 0, [cols, rows, cols, rows]).astype(int)
    for mask, shape, (left, top, right, bottom) in zip(masks, polygons_of(outlines), corners, strict=True):
        shapely.prepare(shape)
        centres = cells_to_pixels(*np.meshgrid(np.arange(top, bottom), np.arange(left, right), indexing="ij"))
        mask[top:bottom, left:right] = shapely.contains_xy(shape, centres[..., 0], centres[..., 1])
    return masks
