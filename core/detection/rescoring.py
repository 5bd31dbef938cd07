"""Test-time augmentation: a score becomes the mean over eight turned and mirrored views of the object."""

from typing import NamedTuple

import numpy as np

from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.networks.outlines import Predictions, Predictor, centres_of, ellipses


class _View(NamedTuple):
    across: bool = False
    down: bool = False
    transposed: bool = False


# Views are taken in rounds. The final score is capped at the first score plus _MAX_FIRST_GAIN, and at the mean after
# each round plus that round's gain. The caps seldom bind, and they let an object be dropped as soon as it cannot reach
# the threshold, without making its score depend on the threshold.
_MAX_FIRST_GAIN = 0.35
_ROUNDS = (
    ([_View(across=True, down=True, transposed=True)], 0.25),
    ([_View(down=True)], 0.2),
    ([_View(across=True, transposed=True), _View(across=True)], 0.15),
    ([_View(), _View(transposed=True), _View(down=True, transposed=True), _View(across=True, down=True)], 1.0),
)
_MIN_SCORE_TO_RESCORE = 0.1
_MIN_SCORE_IN_A_VIEW = 0.01
_OBJECTS_AT_ONCE = 16


def min_first_score(threshold: float) -> float:
    """Below this, no other views can bring an object up to the threshold."""
    return min(threshold, max(threshold - _MAX_FIRST_GAIN, _MIN_SCORE_TO_RESCORE))


def rescore(predict: Predictor, image: Array, first: Predictions, margin: int, threshold: float) -> Predictions:
    """The predictions for an image with new scores and places, less some that cannot reach the threshold."""
    is_weak = first.scores < _MIN_SCORE_TO_RESCORE
    strong, parts = first.pick(~is_weak), [first.pick(is_weak)]
    for start in range(0, len(strong.scores), _OBJECTS_AT_ONCE):
        outlines, scores, _ = (column[start : start + _OBJECTS_AT_ONCE] for column in strong)
        objects = [_Object(image, outline, score, margin) for outline, score in zip(outlines, scores, strict=True)]
        for views, gain in _ROUNDS:
            if not objects:
                break
            images = np.stack([each.image(view) for each in objects for view in views])
            by_image = iter(predict(images, _MIN_SCORE_IN_A_VIEW))
            for each in objects:
                each.add_round([(view, next(by_image)) for view in views], gain)
            objects = [each for each in objects if each.cap >= threshold]
        parts += [each.mean() for each in objects]
    return Predictions.joined(parts)


class _Object:
    """What the views so far say of one object. `cap` is the highest score that it can still get."""

    def __init__(self, image: Array, outline: Array, score: float, margin: int) -> None:
        self._size = 2 * margin
        self._centre = centres_of(outline[None])[0]
        self._reach = max(0.3 * np.ptp(outline, axis=0).mean(), 2)
        # Off centre, so that each view meets the network's grid differently too.
        left, top = np.floor(self._centre).astype(int) - margin + 1
        self._window = Window(top, left, self._size, self._size)
        self._chip = np.nan_to_num([self._window.cut_from(band) for band in image])
        self._matches: list[Predictions] = []
        self._scores = [score]
        self.cap = score + _MAX_FIRST_GAIN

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
