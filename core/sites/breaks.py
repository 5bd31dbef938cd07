"""Class breaks, and the ways of choosing them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array

BREAK_METHODS = ("quantile", "equal", "jenks", "log-jenks", "compass", "breaks", "categorical")
MOST_CLASSES = 254
# A table of so many columns takes any byte as a class.
CLASS_SLOTS = 256

_COMPASS = (
    tr("Flat"),
    tr("North"),
    tr("North-east"),
    tr("East"),
    tr("South-east"),
    tr("South"),
    tr("South-west"),
    tr("West"),
    tr("North-west"),
)
_JENKS_STEPS = 400


@dataclass(frozen=True)
class Breaks:
    """A value belongs to the first class whose upper limit it does not pass; the last class has none."""

    limits: Array
    labels: Sequence[str]
    is_ordered: bool = True
    is_compass: bool = False

    def __call__(self, values: Array) -> Array:
        """Class numbers from 0.

        >>> compass()(np.array([-1, 0, 22, 23, 350])).tolist()
        [0, 1, 1, 2, 1]
        """
        if self.is_compass:
            values = np.where(values < 0, values, (values + 22.5) % 360)
        if len(self.limits) > 64:
            return np.searchsorted(self.limits, values).astype(np.uint8)
        # On a tile, this is 5 times as fast as np.searchsorted for 9 limits, and twice as fast for 39.
        classes = np.zeros(values.shape, dtype=np.uint8)
        for limit in self.limits:
            classes += values > limit
        return classes

    @property
    def middles(self) -> Array:
        """A typical value of each ordered class. The outer ones are taken to be twice as wide as their neighbours."""
        limits = self.limits.astype(float)
        if len(limits) < 2:
            return np.append(limits - 0.5, limits + 0.5) if len(limits) else np.zeros(1)
        return np.hstack([2 * limits[0] - limits[1], (limits[1:] + limits[:-1]) / 2, 2 * limits[-1] - limits[-2]])

    def counts(self, values: Array, weights: Array | None = None) -> Array:
        """How many of the values, or how much of their weight, each class holds."""
        return np.bincount(self(values), weights, minlength=len(self.labels))


def compass() -> Breaks:
    """Flat, which is any negative value, and eight sectors."""
    limits = np.array([-1e-6, *range(45, 360, 45)], dtype=np.float32)
    return Breaks(limits, _COMPASS, is_ordered=False, is_compass=True)


def categories(values: Array, names: Mapping[int, str], *, is_ordered: bool) -> Breaks:
    """A class for each of the ascending `values`."""
    labels = [names.get(int(value), tr("Class {:.9g}").format(value)) for value in values]
    return Breaks(((values[1:] + values[:-1]) / 2).astype(np.float32), labels, is_ordered)


def between(limits: Array) -> Breaks:
    """The classes that ascending limits make.

    >>> between(np.array([1, 2.5])).labels
    ['up to 1', 'over 1 to 2.5', 'over 2.5']
    """
    limits = np.unique(limits.astype(np.float32))
    if not len(limits):
        return Breaks(limits, [tr("all")])
    # The fewest digits that tell the limits apart.
    digits = next((count for count in range(4, 9) if len({f"{limit:.{count}g}" for limit in limits}) == len(limits)), 9)
    texts = [np.format_float_positional(limit, digits, fractional=False, trim="-") for limit in limits]
    middle = [tr("over {} to {}").format(low, high) for low, high in pairwise(texts)]
    return Breaks(limits, [tr("up to {}").format(texts[0]), *middle, tr("over {}").format(texts[-1])])


def breaks_of(
    values: Array, method: str, count: int, span: tuple[float, float] | None = None, shift: float = 1.0
) -> Breaks:
    """At most `count` classes from a sample of values. `span` is the true least and greatest, if they are known.

    For `log-jenks`, values are rescaled as ln(value - least + `shift`). `tails` are quantiles, finer at the ends.
    """
    ordered = np.sort(values).astype(np.float64)
    low, high = span or (ordered[0], ordered[-1])
    if method == "equal":
        limits = np.linspace(low, high, count + 1)[1:-1]
    elif method == "quantile":
        limits = ordered[np.maximum(np.arange(1, count) * len(ordered) // count - 1, 0)]
    elif method == "tails":
        limits = ordered[(np.sin(np.arange(1, count) * np.pi / 2 / count) ** 2 * len(ordered)).astype(int)]
    else:
        limits = ordered[jenks_ends(np.log(ordered - low + shift) if method == "log-jenks" else ordered, count)]
    return between(limits[limits < high])


def jenks_ends(ordered: Array, count: int) -> Array:
    """The last index of each class but the top one, for the least variance within classes (Fisher 1958).

    It is exact for a few hundred distinct values; beyond that, cuts are sought at some 800 places.

    >>> jenks_ends(np.array([1.0, 2, 3, 10, 11, 30]), 3).tolist()
    [2, 4]
    """
    cuts = np.flatnonzero(np.diff(ordered) > 0) + 1
    if len(cuts) > 2 * _JENKS_STEPS:
        by_rank = ordered[np.arange(_JENKS_STEPS) * len(ordered) // _JENKS_STEPS]
        places = np.concatenate([by_rank, np.linspace(ordered[0], ordered[-1], _JENKS_STEPS)])
        cuts = np.searchsorted(ordered, places, side="right")
    cuts = np.unique([0, *cuts, len(ordered)])
    totals = np.concatenate([[0], np.cumsum(ordered - ordered.mean())])[cuts]
    sizes = cuts[:, None] - cuts
    # Least variance within classes is most variance between them.
    gains = np.where(sizes > 0, (totals[:, None] - totals) ** 2 / np.maximum(sizes, 1), -np.inf)
    best, choices = gains[:, 0], []
    for _ in range(min(count, len(cuts) - 1) - 1):
        options = gains + best
        choices.append(options.argmax(axis=1))
        best = options.max(axis=1)
    end, ends = len(cuts) - 1, []
    for choice in reversed(choices):
        end = choice[end]
        ends.append(cuts[end] - 1)
    return np.array(ends[::-1], dtype=np.int64)
