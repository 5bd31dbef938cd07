"""One-to-one matching of detections with labels. All geometries are in one CRS, in metres."""

from typing import NamedTuple

import numpy as np
import shapely

from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.geo.vectors import Features

FALSE_ALARM = -1


class Pairs(NamedTuple):
    """Detections and labels that may match, and how badly each pair fits."""

    detections: Array
    labels: Array
    misfits: Array

    def where(self, is_kept: Booleans) -> "Pairs":
        """Some of the pairs."""
        return Pairs(*(column[is_kept] for column in self))


def pairs_by_distance(detections: Features, labels: Features, distance: float) -> Pairs:
    """Pairs whose centres are within `distance`, or whose detection has its centre inside the label's outline."""
    centres, label_centres = detections.centres, labels.centres
    tree = shapely.STRtree(shapely.points(centres))
    near = tree.query(shapely.points(label_centres), "dwithin", distance)
    label, detection = np.unique(np.hstack([near, tree.query(labels.shapes, "intersects")]), axis=1)
    return Pairs(detection, label, np.hypot(*(centres[detection] - label_centres[label]).T))


def pairs_by_overlap(detections: Features, labels: Features, least_iou: float) -> Pairs:
    """Pairs whose intersection over union is at least `least_iou`."""
    label, detection = shapely.STRtree(detections.shapes).query(labels.shapes, "intersects")
    overlap = iou(detections.shapes[detection], labels.shapes[label])
    enough = overlap >= least_iou
    return Pairs(detection[enough], label[enough], -overlap[enough])


def iou(first: Array, second: Array) -> Array:
    """Intersection over union of each pair; NaN unless both have an area."""
    shared, areas = shapely.area(shapely.intersection(first, second)), (shapely.area(first), shapely.area(second))
    union = np.where((areas[0] > 0) & (areas[1] > 0), areas[0] + areas[1] - shared, np.nan)
    return np.asarray(shared / union)


def assign(pairs: Pairs, scores: Array) -> Array:
    """Each detection's label, or FALSE_ALARM. The best score chooses first, and takes the best-fitting free label.

    >>> assign(Pairs(np.array([0, 1]), np.array([0, 0]), np.array([1.0, 4.0])), np.array([0.2, 0.9])).tolist()
    [-1, 0]
    """
    label_of = np.full(len(scores), FALSE_ALARM)
    taken = set()
    order = np.lexsort((pairs.misfits, -scores[pairs.detections]))
    for detection, label in zip(pairs.detections[order].tolist(), pairs.labels[order].tolist(), strict=True):
        if label_of[detection] == FALSE_ALARM and label not in taken:
            label_of[detection] = label
            taken.add(label)
    return label_of


def best_of_overlaps(shapes: Array, scores: Array) -> Array:
    """The indices of the detections to keep, best first: none holds, or lies in, the middle of a better one."""
    order = np.argsort(-scores, kind="stable")
    pairs = shapely.STRtree(shapely.point_on_surface(shapes[order])).query(shapes[order], "contains")
    better, worse = np.unique(np.sort(pairs[:, pairs[0] != pairs[1]], axis=0), axis=1)
    keep = np.ones(len(order), dtype=bool)
    for winner, loser in zip(better.tolist(), worse.tolist(), strict=True):
        if keep[winner]:
            keep[loser] = False
    return order[keep]
