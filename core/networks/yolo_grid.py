"""How YOLO's grids stand for objects, both ways. Each anchor has: x, y, width, height, objectness, then the classes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from fieldwalker.core.arrays import Array, Booleans, kernel
from fieldwalker.core.networks.architectures import COARSEST_STRIDE, Yolo
from fieldwalker.core.networks.onnx_graph import loaded_graph
from fieldwalker.core.networks.outlines import Predictions, centres_of, ellipses

# An anchor must predict an object within the first ratio of its size, and may within the second.
_MUST_FIT, _MAY_FIT = 1.35, 2.0
_MAX_PER_SCALE = 20_000
_NEIGHBOURS = np.mgrid[-1:2, -1:2].reshape(2, -1).T


class AnchorTargets(NamedTuple):
    """The places of one scale that may predict an object, as image, anchor, row and column, with their targets.

    The positive ones must predict it. The objectness of the others is ignored.
    """

    places: Array
    is_positive: Booleans
    boxes: Array
    classes: Array


def anchor_targets(
    architecture: Yolo, outlines: Sequence[Array], classes: Sequence[Array], rows: int, cols: int
) -> list[AnchorTargets]:
    """The targets of a batch at each scale."""
    # A box's x and y are offsets from the middle of its step of the grid.
    image = np.repeat(np.arange(len(outlines)), [len(each) for each in outlines])
    joined, anchors = np.concatenate(outlines), np.array(architecture.anchors)
    centres, sizes = centres_of(joined), np.ptp(joined, axis=1).clip(1)
    growth = np.log(sizes[:, None] / anchors)
    misfit = np.abs(growth).max(axis=2)
    must = (misfit < np.log(_MUST_FIT)) | (misfit == misfit.min(axis=1, keepdims=True))
    may = must | (misfit < np.log(_MAY_FIT))
    targets = []
    for scale, stride in enumerate(architecture.strides):
        shape = (len(joined), 3, len(_NEIGHBOURS))
        item, anchor, near = np.nonzero(np.broadcast_to(may[:, 3 * scale : 3 * scale + 3, None], shape))
        cell = (centres[item] // stride).astype(np.int64) + _NEIGHBOURS[near]
        offset = centres[item] / stride - cell - 0.5
        is_positive = must[item, 3 * scale + anchor] & (np.hypot(*offset.T) < 0.75)
        keep = np.flatnonzero((cell >= 0).all(axis=1) & (cell < (cols // stride, rows // stride)).all(axis=1))
        places = np.stack([image[item], anchor, cell[:, 1], cell[:, 0]], axis=1)
        # Where two objects want one place, the nearer gets it.
        keep = keep[np.argsort(np.hypot(*offset[keep].T), kind="stable")]
        keep = keep[np.unique(places[keep], axis=0, return_index=True)[1]]
        boxes = np.concatenate([offset, growth[item, 3 * scale + anchor]], axis=1).astype(np.float32)
        targets.append(AnchorTargets(places[keep], is_positive[keep], boxes[keep], np.concatenate(classes)[item[keep]]))
    return targets


def decode(architecture: Yolo, grids: Sequence[Array], min_score: float) -> list[Predictions]:
    """The objects that score `min_score` or more in each image, as ellipses. Rival boxes are merged."""
    parts = []
    for scale, (stride, grid) in enumerate(zip(architecture.strides, grids, strict=True)):
        grid = grid.reshape(len(grid), 3, 5 + architecture.classes, *grid.shape[2:])
        objectness = grid[:, :, 4]
        places = np.flatnonzero(objectness > logit(max(min_score, 1e-3)))
        if len(places) > _MAX_PER_SCALE * len(grid):
            places = places[np.argsort(-objectness.flat[places], kind="stable")[: _MAX_PER_SCALE * len(grid)]]
        image, anchor, row, col = np.unravel_index(places, objectness.shape)
        values = grid[image, anchor, :, row, col].astype(np.float64)
        centres = (np.stack([col, row], axis=1) + 0.5 + values[:, :2].clip(-2, 2)) * stride
        sizes = np.array(architecture.anchors)[3 * scale + anchor] * np.exp(values[:, 2:4].clip(-2, 2))
        scores = expit(values[:, 4]) * expit(values[:, 5:].max(axis=1))
        parts.append(np.column_stack([centres, sizes, scores, values[:, 5:].argmax(axis=1), image]))
    rows = np.concatenate(parts)
    return merged_predictions(rows[rows[:, 4] >= min_score], len(grids[0]))


def merged_predictions(rows: Array, images: int) -> list[Predictions]:
    """Each image's ellipses, from rows of x, y, width, height, score, class and image. Rival boxes are merged."""
    rows = rows[np.lexsort((-rows[:, 4], rows[:, 6]))]
    by_image = map(_merged, np.split(rows, np.searchsorted(rows[:, 6], np.arange(1, images))))
    return [Predictions(ellipses(own[:, :2], own[:, 2:4]), own[:, 4], own[:, 5].astype(np.int64)) for own in by_image]


@kernel
def _merged(rows: Array) -> Array:
    """Non-maximum suppression: each best box absorbs those centred within it, and moves to their mean by score."""
    merged, is_taken, count = rows.copy(), np.zeros(len(rows), dtype=np.bool_), 0
    for best in range(len(rows)):
        if is_taken[best]:
            continue
        x, y, width, height = rows[best, :4]
        total, weight = np.zeros(4), 0.0
        for other in range(best, len(rows)):
            if not is_taken[other] and ((rows[other, 0] - x) / width) ** 2 + ((rows[other, 1] - y) / height) ** 2 < 0.2:
                is_taken[other] = True
                if 0.6 < rows[other, 2] / width < 1.6:
                    total += rows[other, :4] * rows[other, 4] ** 2
                    weight += rows[other, 4] ** 2
        merged[count] = rows[best]
        merged[count, :4] = total / weight
        count += 1
    return merged[:count]


class YoloRuntime:
    """An exported YOLOv3. It needs no PyTorch."""

    def __init__(self, architecture: Yolo, graph: bytes) -> None:
        self._architecture, self._graph = architecture, loaded_graph(graph)
        # A trial run raises unless the graph is of this architecture.
        self.predict(np.zeros((1, architecture.channels, COARSEST_STRIDE, COARSEST_STRIDE), np.float32), 1)

    def predict(self, images: Array, min_score: float) -> list[Predictions]:
        """The objects that score `min_score` or more in each image."""
        return decode(self._architecture, self._graph.run(images), min_score)
