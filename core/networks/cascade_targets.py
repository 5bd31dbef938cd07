"""What the cascade's two networks should give for images with known objects."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.distance import cdist

from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.networks.cascade_stages import JUDGE_UNIT, SCOUT_STRIDE, candidates_in, encoded, views_of
from fieldwalker.core.networks.outlines import centres_of

# Empty ground is far commoner in a search than among training tiles.
GROUND_WEIGHT = 3.0
MIN_MINED_SCORE = 0.015
NO_CLASS = -1

_FALSE_PLACES_PER_IMAGE = 6
_FAR_AWAY = np.array([[-1e4, -1e4]])


class ScoutTargets(NamedTuple):
    """For each step of the grids, the box of the nearest object.

    A step that `is_positive` must predict it. One that is not, but `is_near`, is free to.
    """

    boxes: Array
    is_positive: Booleans
    is_near: Booleans


class JudgeTargets(NamedTuple):
    """For each view, its object's box, its class or NO_CLASS, and how much the error of each logit counts."""

    boxes: Array
    classes: Array
    weights: Array


def scout_targets(outlines: Sequence[Array], rows: int, cols: int) -> ScoutTargets:
    """The targets for grids of this size."""
    middles, parts = (np.indices((rows, cols))[::-1].reshape(2, -1).T + 0.5) * SCOUT_STRIDE, []
    for own in outlines:
        centres, sizes = np.vstack([centres_of(own), _FAR_AWAY]), np.vstack([np.ptp(own, axis=1), (1, 1)])
        distances = cdist(middles, centres)
        nearest, distance = distances.argmin(axis=1), distances.min(axis=1)
        size = sizes.mean(axis=1)[nearest]
        # Every object has a step of the grid within 0.71 strides.
        reach = (0.2 * size).clip(0.72 * SCOUT_STRIDE, 0.72 * SCOUT_STRIDE + 2.5)
        boxes = encoded(centres[nearest], sizes[nearest], middles, SCOUT_STRIDE).reshape(rows, cols, 4)
        is_positive, is_near = (
            distance.reshape(rows, cols) <= np.reshape(each, (rows, cols)) for each in (reach, reach + 1 + 0.1 * size)
        )
        parts.append((boxes, is_positive, is_near))
    return ScoutTargets(*map(np.stack, zip(*parts, strict=True)))


def is_off_centre(places: Array, outlines: Array) -> Booleans:
    """Which places lie too far from the middle of every object to stand for it."""
    reach = 0.35 * np.ptp(outlines, axis=1).mean(axis=1) + 3
    return np.asarray((cdist(places, centres_of(outlines)) > reach).all(axis=1))


def judged_places(
    images: Array, grid: Array, outlines: Sequence[Array], classes: Sequence[Array]
) -> tuple[Array, JudgeTargets]:
    """Views of each object, from about as far off as a scout errs, and of the scout's best other places."""
    parts = []
    for image, found, own, numbers in zip(images, candidates_in(grid, MIN_MINED_SCORE), outlines, classes, strict=True):
        # Random places give a new judge some ground before the scout proposes any.
        others = np.vstack([centres_of(found.outlines), torch.rand(2, 2).numpy() * image.shape[:0:-1]])
        others = others[is_off_centre(others, own)][:_FALSE_PLACES_PER_IMAGE]
        centres = np.vstack([centres_of(own), others])
        corners = (centres + 1.2 * torch.randn(centres.shape).numpy()).round()
        sizes = np.vstack([np.ptp(own, axis=1), np.ones_like(others)])
        numbers = np.append(numbers, np.full(len(others), NO_CLASS))
        parts.append((views_of(image, corners), encoded(centres, sizes, corners, JUDGE_UNIT), numbers))
    views, boxes, numbers = map(np.concatenate, zip(*parts, strict=True))
    return views, JudgeTargets(boxes, numbers, np.where(numbers == NO_CLASS, GROUND_WEIGHT, 1)[:, None])
