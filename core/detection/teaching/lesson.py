"""One taught class, and how it is found: a sweep points at places, which are then judged ever more closely.

A place's logit is capped at each earlier opinion plus a gain. The caps seldom bind. They let a place be dropped as
soon as it cannot reach the threshold, without making its score depend on the threshold.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter
from scipy.special import expit, logit

from fieldwalker.core.arrays import Array
from fieldwalker.core.detection.teaching.linear import Line
from fieldwalker.core.detection.teaching.shape_network import ALL_SIDES, STRIDE, VIEW, Inner, ShapeNetwork
from fieldwalker.core.detection.teaching.template import Template
from fieldwalker.core.geo.grid import Window

# Below this, the first detector counts as having seen nothing.
FIRST_FLOOR = 0.1

_PEAK_WINDOW = 3
# A place whose cap is so many logits below the middle keeps its opinion so far, whatever the threshold.
_HOPELESS = 1.5
# How many sides have been seen after each round, and the gain that caps the next.
_ROUNDS = ((1, 1.2), (4, 0.4), (8, 0.0))


class Swept(NamedTuple):
    """An image of a `window`, and a sweep's value at each step of its grid."""

    window: Window
    image: Array
    values: Array

    @classmethod
    def of(cls, window: Window, image: Array, features: Inner, index: int, sweep: Line) -> "Swept":
        """From the features of a batch, in which the image has this index."""
        return cls(window, image, features.weighted(index, sweep.weights) + sweep.constant)

    def peaks(self, core: Window, least: float = -np.inf) -> tuple[Array, Array]:
        """The pixels and the values of the peaks in a part of the window."""
        values = self.values
        is_peak = (values == maximum_filter(values, _PEAK_WINDOW)) & (values >= least)
        rows, cols = np.add(np.nonzero(is_peak[1:-1, 1:-1]), 1)
        here = values[rows, cols]
        across = _summit(values[rows, cols - 1], here, values[rows, cols + 1])
        down = _summit(values[rows - 1, cols], here, values[rows + 1, cols])
        pixels = ((np.column_stack([cols + across, rows + down]) + 0.5) * STRIDE + self.window.origin).round()
        # Level ground and nodata have one value everywhere, and no peak.
        is_kept = core.holds_pixels(pixels) & (here > values[rows - 1, cols] + 1e-4)
        return pixels[is_kept], here[is_kept]

    def views(self, pixels: Array) -> Array:
        """The view round each of some peaks."""
        corners = (pixels - self.window.origin).astype(int) - VIEW // 2
        return np.reshape(
            [self.image[:, y : y + VIEW, x : x + VIEW] for x, y in corners], (-1, len(self.image), VIEW, VIEW)
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class Lesson:
    """A class `diameter` metres across, which is seen in cells of `cell` metres.

    Its logit is the `judge` of a place's features, plus `template_weight` times its match with the `template`.
    The `sweep` foretells the judge, to within `gain`, at its peaks from `gate` up.
    If the first detector has this class too, its logit counts by `first_weight`. A blend of `middle` scores 0.5.
    """

    name: str
    cell: float
    diameter: float
    sweep: Line
    gate: float
    gain: float
    judge: Line
    template: Template
    template_weight: float
    first_weight: float = 0.0
    middle: float = 0.0

    def scores(self, logits: Array, first_scores: Array | float = 0.0) -> Array:
        """From its own logits, and what the first detector says of the same places."""
        return np.asarray(expit(blended(logits, first_scores, self.first_weight) - self.middle).round(5))

    def matches(self, views: Array) -> tuple[Array, Array]:
        """The template's part of each view's logit, and the x and y of its object from its middle."""
        if not self.template_weight:
            return np.zeros(len(views)), np.zeros((len(views), 2))
        correlations, shifts, _ = self.template.match(views)
        return self.template_weight * correlations, shifts

    def logits(self, network: ShapeNetwork, views: Array) -> Array:
        """Of places that are all judged from all sides."""
        return np.asarray(self.judge(network.describe(views)) + self.matches(views)[0])

    def find(self, network: ShapeNetwork, swept: Swept, core: Window, threshold: float) -> tuple[Array, Array]:
        """The pixels and the scores of the objects in a part of an image that score at least the threshold."""
        pixels, foretold = swept.peaks(core, self.gate)
        views = swept.views(pixels)
        matches, shifts = self.matches(views)
        logits, seen = foretold + matches, 0
        caps, totals, is_open = logits + self.gain, np.zeros(len(pixels)), np.ones(len(pixels), dtype=bool)
        for sides, gain in _ROUNDS:
            is_open &= self.scores(caps) >= max(threshold, expit(-_HOPELESS))
            if not is_open.any():
                break
            features = network.describe(views[is_open], ALL_SIDES[seen:sides])
            totals[is_open] += self.judge(features) * (sides - seen)
            logits[is_open], seen = totals[is_open] / sides + matches[is_open], sides
            caps[is_open] = np.minimum(caps[is_open], logits[is_open] + gain)
        scores = self.scores(np.minimum(logits, caps))
        return (pixels + shifts)[scores >= threshold], scores[scores >= threshold]


def blended(logits: Array, first_scores: Array | float, first_weight: float) -> Array:
    """A lesson's logits with those of the first detector."""
    first = logit(np.where(np.less(first_scores, FIRST_FLOOR), FIRST_FLOOR / 2, np.minimum(first_scores, 0.995)))
    return np.asarray((1 - first_weight) * logits + first_weight * first)


def _summit(before: Array, here: Array, after: Array) -> Array:
    """How far from the middle one a parabola through three values is highest."""
    return np.asarray((after - before) / np.maximum(2 * (2 * here - before - after), 1e-9))
