"""How well a network does on some tiles, by object and by pixel."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.networks.outlines import Example, Found, boxes_of, masks_of, network_input, polygons_of
from fieldwalker.core.survey.matching import pairs_by_overlap
from fieldwalker.core.survey.scoring import Evaluation

LEAST_SCORE = 0.05
_LEAST_IOU = 0.5
_TILES_AT_ONCE = 4
# Tiles and classes are laid this many cells apart, so that all can be matched at once.
_APART = 100_000


class Appraisal(NamedTuple):
    """Objects match at an IoU of 0.5. Pixels are counted as labelled and found, found, and labelled."""

    objects: Evaluation
    pixels: Array
    found: list[Found]

    def figures(self) -> dict[str, float]:
        """Precision, recall and F1 at the threshold, and AP over all thresholds."""
        objects = (self.objects.hits, self.objects.hits + self.objects.false_alarms, self.objects.labels)
        figures = {"ap": self.objects.curve().average_precision}
        for prefix, (both, found, labelled) in (("", objects), ("pixel_", self.pixels.tolist())):
            figures[f"{prefix}precision"], figures[f"{prefix}recall"] = both / max(found, 1), both / max(labelled, 1)
            figures[f"{prefix}f1"] = 2 * both / max(found + labelled, 1)
        return figures


def appraise(
    find: Callable[[Array, float], list[Found]], tiles: Sequence[Example], levels: Array, threshold: float
) -> Appraisal:
    """Run a network over tiles. A find that the tile's edge cuts may belong to the next, so it is not false."""
    pixels, found, is_cut = np.zeros(3, dtype=np.int64), [], []
    finds, labels = list[Array](), list[Array]()
    for start in range(0, len(tiles), _TILES_AT_ONCE):
        batch = [tiles[index] for index in range(start, min(start + _TILES_AT_ONCE, len(tiles)))]
        images = network_input(np.stack([tile.image for tile in batch]), levels)
        for index, (tile, seen) in enumerate(zip(batch, find(images, LEAST_SCORE), strict=True), start):
            shape, boxes = tile.image.shape[1:], boxes_of(seen.outlines)
            is_cut.append((boxes.min(axis=1) < 1.5) | (boxes.max(axis=1) > shape[0] - 1.5))
            truth = masks_of(tile.outlines, *shape).any(axis=0)
            accepted = masks_of(seen.outlines[seen.scores >= threshold], *shape).any(axis=0)
            pixels += [np.sum(truth & accepted), accepted.sum(), truth.sum()]
            found.append(seen)
            for placed, each in ((finds, seen), (labels, tile)):
                corner = np.stack([np.full(len(each.classes), index), each.classes], axis=1)[:, None] * _APART
                placed.append(polygons_of(each.outlines.clip(0, shape[0]).astype(np.float64) + corner))
    scores, known = Found.joined(found).scores, Features(np.concatenate(labels))
    pairs = pairs_by_overlap(Features(np.concatenate(finds)), known, _LEAST_IOU)
    excused = np.flatnonzero(np.concatenate(is_cut))
    return Appraisal(Evaluation.of(pairs, scores, len(known), threshold=threshold, excused=excused), pixels, found)
