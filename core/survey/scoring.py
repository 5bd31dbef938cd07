"""The one scoring routine: counts, curves and intervals for any detector."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fieldwalker.core.arrays import Array
from fieldwalker.core.learning.metrics import TAILS, Curve, Estimate, curve, rate, share
from fieldwalker.core.survey.matching import FALSE_ALARM, Pairs, assign

IGNORED = -2


@dataclass(frozen=True)
class Evaluation:
    """Detections against labels. `label_of` is the label of each, FALSE_ALARM or IGNORED.

    `accepted` marks detections above the threshold.
    """

    scores: Array
    label_of: Array
    accepted: Array
    labels: int
    km2: float | None

    @classmethod
    def of(
        cls,
        pairs: Pairs,
        scores: Array,
        labels: int,
        *,
        threshold: float | None = None,
        excused: Array | None = None,
        km2: float | None = None,
    ) -> Self:
        """Match detections with so many labels one to one. The detections `excused` are never false alarms.

        >>> pairs = Pairs(np.array([0, 1]), np.array([0, 0]), np.array([1.0, 4.0]))
        >>> result = Evaluation.of(pairs, np.array([0.2, 0.9, 0.5]), labels=2, excused=np.array([2]))
        >>> result.hits, result.false_alarms, result.recall.value
        (1, 1, 0.5)
        """
        label_of = assign(pairs, scores)
        if excused is not None:
            label_of[excused[label_of[excused] == FALSE_ALARM]] = IGNORED
        return cls(scores, label_of, scores >= (-np.inf if threshold is None else threshold), labels, km2)

    @property
    def is_hit(self) -> Array:
        """Accepted detections that match a label."""
        return np.asarray(self.accepted & (self.label_of >= 0))

    @property
    def is_false_alarm(self) -> Array:
        """Accepted detections that match nothing."""
        return np.asarray(self.accepted & (self.label_of == FALSE_ALARM))

    @property
    def is_missed(self) -> Array:
        """Labels without an accepted detection."""
        return ~np.isin(np.arange(self.labels), self.label_of[self.is_hit])

    @property
    def hits(self) -> int:
        """True positives."""
        return int(self.is_hit.sum())

    @property
    def false_alarms(self) -> int:
        """False positives."""
        return int(self.is_false_alarm.sum())

    @property
    def correct_rejections(self) -> int:
        """True negatives: detections below the threshold that match nothing."""
        return int(np.sum(~self.accepted & (self.label_of == FALSE_ALARM)))

    @property
    def precision(self) -> Estimate:
        """The share of accepted detections that are real."""
        return share(self.hits, self.hits + self.false_alarms)

    @property
    def recall(self) -> Estimate:
        """The share of all labels that were found."""
        return share(self.hits, self.labels)

    @property
    def false_alarms_per_km2(self) -> Estimate | None:
        """The rate of false alarms, or None where the searched area is unknown."""
        return rate(self.false_alarms, self.km2) if self.km2 else None

    def curve(self, among: Array | None = None, labels: int | None = None) -> Curve:
        """The curve of all detections whatever the threshold, or of some of them against their number of labels."""
        counted = self.label_of != IGNORED
        if among is not None:
            counted &= among
        return curve(self.scores[counted], self.label_of[counted] >= 0, self.labels if labels is None else labels)

    def average_precision(self, detection_groups: Array, label_groups: Array, seed: int) -> Estimate:
        """AP, with an interval from drawing whole groups again with replacement."""
        # Detections below the last hit cannot change AP.
        counted = (self.label_of != IGNORED) & (self.scores >= self.scores[self.label_of >= 0].min(initial=np.inf))
        scores, hits, groups = self.scores[counted], self.label_of[counted] >= 0, detection_groups[counted]
        count = max(detection_groups.max(initial=0), label_groups.max()) + 1
        draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), 400)
        values = [curve(scores, hits, times[label_groups].sum(), times[groups]).average_precision for times in draws]
        return Estimate(self.curve().average_precision, *np.quantile(values, TAILS).tolist())

    def figures(self) -> dict[str, float | None]:
        """The numbers that algorithms return."""
        per_km2 = self.false_alarms_per_km2
        return {
            "precision": self.precision.value,
            "recall": self.recall.value,
            "ap": self.curve().average_precision,
            "hits": self.hits,
            "misses": self.labels - self.hits,
            "false_alarms": self.false_alarms,
            "false_alarms_per_km2": per_km2.value if per_km2 else None,
        }
