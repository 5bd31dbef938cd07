"""Test-time augmentation: a score becomes the mean over turned and mirrored views of the object.

Views are taken in rounds. The final score is capped by the first score, and at the mean after each round plus that
round's gain. The caps seldom bind, and they let an object be dropped as soon as it cannot reach the threshold, without
making its score depend on the threshold.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.networks.outlines import Predictions, Predictor, centres_of, ellipses

_MIN_SCORE_IN_A_VIEW = 0.01
_OBJECTS_AT_ONCE = 16


class _View(NamedTuple):
    across: bool = False
    down: bool = False
    transposed: bool = False


class Rescoring(NamedTuple):
    """Each of the `rounds` has views and a gain. The first cap is `factor` times the first score, plus `first_gain`.

    Objects below `min_score` keep their first score. One from a poorer view does not count in the caps' means.
    A prediction in a view is of the same object if it lies within 0.3 of its width, or within `min_reach` cells.
    """

    rounds: Sequence[tuple[Sequence[_View], float]]
    factor: float = 1
    first_gain: float = 0
    min_score: float = 0
    counts_first_score: bool = True
    min_reach: float = 2

    def min_first_score(self, threshold: float) -> float:
        """Below this, no views can bring an object up to the threshold."""
        return min(threshold, max((threshold - self.first_gain) / self.factor, self.min_score))

    def rescore(
        self, predict: Predictor, image_of: Callable[[Window], Array], first: Predictions, margin: int, threshold: float
    ) -> Predictions:
        """The predictions with new scores and places, less some that cannot reach the threshold.

        Each view shows `margin` cells to all sides.
        """
        is_weak = first.scores < self.min_score
        strong, parts = first.pick(~is_weak), [first.pick(is_weak)]
        for start in range(0, len(strong.scores), _OBJECTS_AT_ONCE):
            outlines, scores, _ = (column[start : start + _OBJECTS_AT_ONCE] for column in strong)
            objects = [_Object(self, image_of, *each, margin) for each in zip(outlines, scores, strict=True)]
            for views, gain in self.rounds:
                if not objects:
                    break
                images = np.stack([each.image(view) for each in objects for view in views])
                by_image = iter(predict(images, _MIN_SCORE_IN_A_VIEW))
                for each in objects:
                    each.add_round([(view, next(by_image)) for view in views], gain)
                objects = [each for each in objects if each.cap >= threshold]
            parts += [each.mean() for each in objects]
        return Predictions.joined(parts)


EIGHT_VIEWS = Rescoring(
    rounds=(
        ([_View(across=True, down=True, transposed=True)], 0.25),
        ([_View(down=True)], 0.2),
        ([_View(across=True, transposed=True), _View(across=True)], 0.15),
        ([_View(), _View(transposed=True), _View(down=True, transposed=True), _View(across=True, down=True)], 1.0),
    ),
    first_gain=0.35,
    min_score=0.1,
)
# A scout's candidate first gets one small view, which most of them fail, and then two with more context.
GLANCE = Rescoring(rounds=[([_View()], 1.0)], factor=2.5, counts_first_score=False, min_reach=4)
TWO_VIEWS = Rescoring(
    rounds=(([_View(down=True)], 0.25), ([_View(across=True, transposed=True)], 1.0)),
    factor=2,
    counts_first_score=False,
    min_reach=4,
)


class _Object:
    """What the views so far say of one object. `cap` is the highest score that it can still get."""

    def __init__(
        self, rescoring: Rescoring, image_of: Callable[[Window], Array], outline: Array, score: float, margin: int
    ) -> None:
        self._size = 2 * margin
        self._centre = centres_of(outline[None])[0]
        self._reach = max(0.3 * np.ptp(outline, axis=0).mean(), rescoring.min_reach)
        # Off centre, so that each view meets the network's grid differently too.
        left, top = np.floor(self._centre).astype(int).tolist()
        self._window = Window(top - margin + 1, left - margin + 1, self._size, self._size)
        self._chip = image_of(self._window)
        self._matches: list[Predictions] = []
        self._scores = [score] if rescoring.counts_first_score else []
        self.cap = rescoring.factor * score + rescoring.first_gain

    def image(self, view: _View) -> Array:
        mirrored: Array = self._chip[:, :: -1 if view.down else 1, :: -1 if view.across else 1]
        return mirrored.transpose(0, 2, 1) if view.transposed else mirrored

    def add_round(self, results: list[tuple[_View, Predictions]], gain: float) -> None:
        for view, predicted in results:
            outlines = predicted.outlines[..., ::-1] if view.transposed else predicted.outlines
            outlines = np.where([view.across, view.down], self._size - outlines, outlines) + self._window.origin
            near = np.flatnonzero(np.hypot(*(centres_of(outlines) - self._centre).T) < self._reach)
            self._matches.append(predicted._replace(outlines=outlines).pick(near[:1]))
            self._scores.append(self._matches[-1].scores.sum())
        self.cap = min(self.cap, sum(self._scores) / len(self._scores) + gain)

    def mean(self) -> Predictions:
        """One prediction of the class with the most votes, or none if no view shows the object."""
        matches = Predictions.joined(self._matches)
        if not len(matches.scores):
            return matches
        votes = np.bincount(matches.classes, matches.scores)
        outlines, scores, classes = matches.pick(matches.classes == votes.argmax())
        centre = np.average(centres_of(outlines), axis=0, weights=scores)
        size = np.average(np.ptp(outlines, axis=1), axis=0, weights=scores)
        score = min(votes.max() / len(self._matches), self.cap)
        return Predictions(ellipses(centre[None], size[None]), np.array([score]), classes[:1])
