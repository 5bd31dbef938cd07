"""What teaching gained and lost, by verdicts that were held out, and the blend and the threshold that follow."""

from typing import Any, NamedTuple, Self

import numpy as np

from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.detection.teaching.learning import Learned
from fieldwalker.core.detection.teaching.lesson import blended
from fieldwalker.core.learning.metrics import curve

# With fewer accepted or fewer rejected sites than this, a comparison would be chance.
LEAST_VERDICTS = 10

_FIRST_WEIGHTS = (0.75, 0.5, 0.25, 0.0)
# Without verdicts, the threshold lies half way from the usual example to this quantile of the look-alikes.
_RIVALS_BELOW = 0.9


class Outcome(NamedTuple):
    """Of one class. The pairs are the accepted and the rejected sites that are reported, before and after.

    `before` is None for a class that is new.
    """

    name: str
    labelled: tuple[int, int]
    before: tuple[int, int] | None
    after: tuple[int, int]
    is_used: bool
    first_weight: float
    middle: float

    @classmethod
    def of(cls, learned: Learned, is_real: Booleans, first_scores: Array | None, before: Array | None) -> Self:
        """Where they know the class, `first_scores` are the first detector's, and `before` the whole model's."""
        held_out, labelled = learned.held_out, (int(is_real.sum()), int((~is_real).sum()))
        can_tell = min(labelled) >= LEAST_VERDICTS
        weight, scores = (0.0, np.zeros(len(is_real))) if first_scores is None else (0.5, first_scores)
        if first_scores is not None and can_tell:
            weight = max(_FIRST_WEIGHTS, key=lambda each: average_precision(blended(held_out, scores, each), is_real))
        logits = blended(held_out, scores, weight)
        if can_tell:
            cut = _best_cut(logits, is_real)
        else:
            rivals = blended(np.append(learned.of_look_alikes, 0), 0, weight)
            cut = float(np.median(logits[is_real]) + np.quantile(rivals, _RIVALS_BELOW)) / 2

        def reported(is_reported: Booleans) -> tuple[int, int]:
            return int(np.sum(is_reported & is_real)), int(np.sum(is_reported & ~is_real))

        after, earlier, is_used = reported(logits >= cut), None if before is None else reported(before >= 0.5), True
        if before is not None and earlier and can_tell:
            is_used = average_precision(logits, is_real) > average_precision(before, is_real)
            is_used &= _f1(*after, labelled[0]) > _f1(*earlier, labelled[0])
        return cls(learned.lesson.name, labelled, earlier, after, is_used, weight, cut)

    def __str__(self) -> str:
        """In a sentence or two."""
        (real, wrong), (found, alarms) = self.labelled, self.after
        if min(self.labelled) < LEAST_VERDICTS:
            text = tr(
                "'{}': the detector finds {} of your {} examples when each is left out of the teaching. To tell "
                "how often it is wrong, it needs {} accepted detections and as many rejected ones."
            )
            return text.format(self.name, found, real, LEAST_VERDICTS)
        if self.before is None:
            text = tr(
                "'{}': in a test on verdicts that it did not learn from, the detector finds {} of {} accepted "
                "sites. It still reports {} of {} rejected ones."
            )
            return text.format(self.name, found, real, alarms, wrong)
        if not self.is_used:
            return tr(
                "'{}': teaching did not help in a test on your verdicts, so the model keeps this class as it was."
            ).format(self.name)
        text = tr(
            "'{}': in a test on verdicts that it did not learn from, the detector finds {} of {} accepted sites "
            "(before: {}). It reports {} of {} rejected ones (before: {})."
        )
        return text.format(self.name, found, real, self.before[0], alarms, wrong, self.before[1])


def average_precision(values: Array, is_real: Booleans) -> float:
    """Of an order among sites that all have a verdict."""
    return curve(values, is_real, labels=is_real.sum()).average_precision


def _f1(hits: Any, alarms: Any, real: int) -> Any:
    return 2 * hits / (hits + alarms + real)


def _best_cut(logits: Array, is_real: Booleans) -> float:
    """Half way between the two logits that part them with the best F1."""
    order = np.argsort(-logits)
    best = int(np.argmax(_f1(np.cumsum(is_real[order]), np.cumsum(~is_real[order]), int(is_real.sum()))))
    return float(np.mean(np.append(logits[order], logits.min() - 1)[best : best + 2]))
