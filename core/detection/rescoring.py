"""Test-time augmentation for YOLO: a score becomes the mean over eight turned and mirrored views of the object.

Views are taken in rounds. The final score is capped by the first score, and at the mean after each round plus that
round's gain. The caps seldom bind, and they let an object be dropped as soon as it cannot reach the threshold, without
making its score depend on the threshold.
"""

import numpy as np

from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.networks.outlines import Predictions, Predictor, Turn, centres_of, ellipses

# Each has views and a gain.
_ROUNDS = (
    ([Turn(across=True, down=True, transposed=True)], 0.25),
    ([Turn(down=True)], 0.2),
    ([Turn(across=True, transposed=True), Turn(across=True)], 0.15),
    ([Turn(), Turn(transposed=True), Turn(down=True, transposed=True), Turn(across=True, down=True)], 1.0),
)
_FIRST_GAIN = 0.35
# Objects below this keep their first score.
_MIN_SCORE = 0.1
_MIN_SCORE_IN_A_VIEW = 0.01
_OBJECTS_AT_ONCE = 16


def min_first_score(threshold: float) -> float:
    """Below this, no views can bring an object up to the threshold."""
    return min(threshold, max(threshold - _FIRST_GAIN, _MIN_SCORE))


def rescored(predict: Predictor, image: Array, first: Predictions, margin: int, threshold: float) -> Predictions:
    """An image's predictions with new scores and places, less some that cannot reach the threshold.

    Each view shows `margin` cells to all sides.
    """
    first = first.pick(first.scores >= min_first_score(threshold))
    is_weak = first.scores < _MIN_SCORE
    strong, parts = first.pick(~is_weak), [first.pick(is_weak)]
    for start in range(0, len(strong.scores), _OBJECTS_AT_ONCE):
        outlines, scores, _ = (column[start : start + _OBJECTS_AT_ONCE] for column in strong)
        objects = [_Object(image, *each, margin) for each in zip(outlines, scores, strict=True)]
        for turns, gain in _ROUNDS:
            if not objects:
                break
            views = np.stack([turn.of_images(each.view) for each in objects for turn in turns])
            by_view = iter(predict(views, _MIN_SCORE_IN_A_VIEW))
            for each in objects:
                each.add_round([(turn, next(by_view)) for turn in turns], gain)
            objects = [each for each in objects if each.cap >= threshold]
        parts += [each.mean() for each in objects]
    return Predictions.joined(parts)


class _Object:
    """What the views so far say of one object. `cap` is the highest score that it can still get."""

    def __init__(self, image: Array, outline: Array, score: float, margin: int) -> None:
        self._size = 2 * margin
        self._centre = centres_of(outline[None])[0]
        # A prediction in a view is of the same object if it lies within this.
        self._reach = max(0.3 * np.ptp(outline, axis=0).mean(), 2)
        # Off centre, so that each view meets the network's grid differently too.
        left, top = np.floor(self._centre).astype(int).tolist()
        self._window = Window(top - margin + 1, left - margin + 1, self._size, self._size)
        self.view = np.nan_to_num([self._window.cut_from(band) for band in image])
        self._matches: list[Predictions] = []
        self._scores = [score]
        self.cap = score + _FIRST_GAIN

    def add_round(self, results: list[tuple[Turn, Predictions]], gain: float) -> None:
        for turn, predicted in results:
            outlines = predicted.outlines[..., ::-1] if turn.transposed else predicted.outlines
            outlines = np.where([turn.across, turn.down], self._size - outlines, outlines) + self._window.origin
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
