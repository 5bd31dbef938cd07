"""How well a network does on some tiles, by object and by pixel."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fieldwalker.core.arrays import Array, Geometries
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.networks.outlines import (
    MIN_SCORE,
    Example,
    Predictions,
    Predictor,
    boxes_of,
    is_at_edge,
    masks_of,
    network_input,
    polygons_of,
)
from fieldwalker.core.survey.matching import pairs_by_overlap
from fieldwalker.core.survey.scoring import Evaluation

_MIN_IOU = 0.5
_TILES_AT_ONCE = 4
# Tiles and classes are laid this many cells apart, so that all can be matched at once.
_APART = 100_000


class TileEvaluation(NamedTuple):
    """Objects match at an IoU of 0.5. `pixels` counts those that are labelled and detected, detected, and labelled."""

    objects: Evaluation
    pixels: list[int]
    predictions: list[Predictions]

    def figures(self) -> dict[str, float]:
        """Precision, recall and F1 at the threshold, and AP over all thresholds."""
        objects = [self.objects.hits, self.objects.hits + self.objects.false_alarms, self.objects.labels]
        figures = {"ap": self.objects.curve().average_precision}
        for prefix, (both, detected, labelled) in (("", objects), ("pixel_", self.pixels)):
            figures[f"{prefix}precision"] = both / max(detected, 1)
            figures[f"{prefix}recall"] = both / max(labelled, 1)
            figures[f"{prefix}f1"] = 2 * both / max(detected + labelled, 1)
        return figures


def evaluate(predict: Predictor, tiles: Sequence[Example], levels: Array, threshold: float) -> TileEvaluation:
    """Run a network over tiles. A detection at a tile's edge may belong to the next tile, so it is no false alarm."""
    pixels, predictions, at_edge = np.zeros(3, dtype=np.int64), [], []
    detections, labels = [], []
    for start in range(0, len(tiles), _TILES_AT_ONCE):
        batch = [tiles[index] for index in range(start, min(start + _TILES_AT_ONCE, len(tiles)))]
        images = network_input(np.stack([tile.image for tile in batch]), levels)
        size = images.shape[-1]
        for index, (tile, predicted) in enumerate(zip(batch, predict(images, MIN_SCORE), strict=True), start):
            labelled = masks_of(tile.outlines, size, size).any(axis=0)
            detected = masks_of(predicted.outlines[predicted.scores >= threshold], size, size).any(axis=0)
            pixels += [np.sum(labelled & detected), detected.sum(), labelled.sum()]
            predictions.append(predicted)
            at_edge.append(is_at_edge(boxes_of(predicted.outlines), size))
            detections.append(_laid_apart(predicted, index, size))
            labels.append(_laid_apart(tile, index, size))
    scores, known = Predictions.joined(predictions).scores, Features(np.concatenate(labels))
    pairs = pairs_by_overlap(Features(np.concatenate(detections)), known, _MIN_IOU)
    excused = np.flatnonzero(np.concatenate(at_edge))
    objects = Evaluation.of(pairs, scores, len(known), threshold=threshold, excused=excused)
    return TileEvaluation(objects, pixels.tolist(), predictions)


def _laid_apart(objects: Example | Predictions, tile: int, size: int) -> Geometries:
    corners = np.column_stack([np.full(len(objects.classes), tile), objects.classes]) * _APART
    return polygons_of(objects.outlines.clip(0, size).astype(np.float64) + corners[:, None])
