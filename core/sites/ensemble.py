"""The default method: splines, Maxent and balanced trees, averaged by rank."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.learning.model_file import arrays_under
from fieldwalker.core.sites.breaks import CLASS_SLOTS, Breaks
from fieldwalker.core.sites.models import ClassedStudy, Estimator, SiteModel, factor_ratios
from fieldwalker.core.sites.regression import Axis, Penalties, Regression, Sample
from fieldwalker.core.sites.trees import DEPTH, Trees

_GROUND, _MOST_SITE_CELLS = 4000, 4000
_KNOTS, _MOST_PAIRED = 6, 10
# In standard deviations. A value beyond counts as this, as Maxent clamps.
_FARTHEST = 3.5
_OF_SPLINES = Penalties(slope=3, bend=2, category=50, pair=50, ground_weight=20)
# With ground that far outweighs the sites, a logistic regression is Maxent (Fithian and Hastie 2013).
_OF_MAXENT = Penalties(slope=5, bend=4, category=50, pair=100, ground_weight=20)
_RANKS = np.sin(np.linspace(0, np.pi / 2, 33)) ** 2


@dataclass(frozen=True)
class EnsembleModel(SiteModel):
    """Its index is log₂ of the density of sites over their mean density.

    The rows of `scales` are the three members' values at the same ranks of the ground, and the index at those ranks.
    """

    splines: Regression
    maxent: Regression
    trees: Trees
    scales: Array

    @property
    def _members(self) -> dict[str, Regression | Trees]:
        return {"splines": self.splines, "maxent": self.maxent, "trees": self.trees}

    def _opinions(self, classes: Array) -> Array:
        cells, pairs = (
            np.ascontiguousarray(classes).reshape(len(classes), -1),
            zip(self._members.values(), self.scales[:-1], strict=True),
        )
        return np.array([np.interp(member(cells), own, self.scales[-1]) for member, own in pairs], np.float32)

    def predict_classed(self, classes: Array) -> Array:
        """The mean of the members."""
        return np.asarray(self._opinions(classes).mean(axis=0).reshape(classes.shape[1:]))

    def with_uncertainty(self, classes: Array) -> tuple[Array, Array]:
        """For a row of cells. The uncertainty joins the members' disagreement and Maxent's standard error."""
        opinions = self._opinions(classes)
        variance = opinions.var(axis=0) + self.maxent.variance(classes) / np.float32(np.log(2) ** 2)
        return opinions.mean(axis=0), np.sqrt(variance)

    def arrays(self) -> dict[str, Array]:
        """Each member's under its name."""
        parts = {
            f"{name}/{part}": each for name, member in self._members.items() for part, each in member._asdict().items()
        }
        return parts | {"scales": self.scales}

    @classmethod
    def of_arrays(cls, breaks: list[Breaks], arrays: Mapping[str, Array]) -> Self:
        """It raises ValueError unless they fit together, since the kernels check nothing."""
        splines, maxent = (Regression(**arrays_under(name, arrays)) for name in ("splines", "maxent"))
        trees, count = Trees(**arrays_under("trees", arrays)), len(breaks)
        expected = [((count, CLASS_SLOTS), "float32")] * 3 + [((count, count), "float32")]
        questions = len(trees.leaves), DEPTH
        expected = 2 * expected + [(questions, kind) for kind in ("int64", "uint8", "uint8")]
        expected += [((len(trees.leaves), 2**DEPTH), "float32"), ((4, len(_RANKS)), "float64")]
        found = [(each.shape, each.dtype.name) for each in (*splines, *maxent, *trees, arrays["scales"])]
        if found != expected or not 0 <= trees.factors.min() <= trees.factors.max() < count:
            raise ValueError(found)
        return cls(breaks, splines, maxent, trees, arrays["scales"])


class Ensemble(Estimator):
    """Splines see each factor's rank and Maxent its value. Both know pairs of factors, and the trees know more."""

    title = tr("Ensemble")
    classing = "tails", 48
    model_type = EnsembleModel

    def fit(self, classed: ClassedStudy, sites: Array, weights: Array, without: int | None = None) -> EnsembleModel:
        """Fit the members, and put each on Maxent's scale by its ranks."""
        sample = _sample(classed, sites, weights)
        used = [factor for factor in range(len(sites)) if factor != without]
        is_ordered = np.array([each.is_ordered for each in classed.breaks])
        paired = _most_telling(classed, sample, [factor for factor in used if is_ordered[factor]])
        members = []
        for axis_of, penalties in ((_by_rank, _OF_SPLINES), (_by_value, _OF_MAXENT)):
            axes: dict[int, Axis | int] = {}
            for factor in used:
                breaks, cells = classed.breaks[factor], classed.cell_counts[factor]
                axes[factor] = axis_of(breaks, cells / cells.sum()) if breaks.is_ordered else len(cells)
            members.append(Regression.fit(sample, axes, paired, penalties))
        trees = Trees.grow(sample, used or [0], is_ordered, seed=0)

        on_ground = np.array([*(each(sample.ground) for each in members), trees(sample.ground)], np.float64)
        scales = np.quantile(on_ground, _RANKS, axis=1).T
        index = (scales[1] - np.log(np.mean(np.exp(on_ground[1])))) / np.log(2)
        return EnsembleModel(classed.breaks, members[0], members[1], trees, np.vstack([scales, index]))


def _sample(classed: ClassedStudy, sites: Array, weights: Array) -> Sample:
    if len(weights) > _MOST_SITE_CELLS:
        picks = np.searchsorted(
            np.cumsum(weights), (np.arange(_MOST_SITE_CELLS) + 0.5) * weights.sum() / _MOST_SITE_CELLS
        )
        sites, weights = sites[:, picks], np.full(_MOST_SITE_CELLS, weights.sum() / _MOST_SITE_CELLS)
    ground = classed.background[:, np.flatnonzero(classed.is_training)[:_GROUND]]
    return Sample(np.ascontiguousarray(sites), weights, np.ascontiguousarray(ground))


def _most_telling(classed: ClassedStudy, sample: Sample, factors: list[int]) -> list[int]:
    """Pairs of all of 60 factors would be too many to learn."""

    def information(factor: int) -> float:
        cells = classed.cell_counts[factor]
        return factor_ratios(cells, np.bincount(sample.sites[factor], sample.weights, len(cells)), 2).information

    return factors if len(factors) <= _MOST_PAIRED else sorted(sorted(factors, key=information)[-_MOST_PAIRED:])


def _by_rank(breaks: Breaks, shares: Array) -> Axis:
    return _axis((np.cumsum(shares) - shares / 2 - 0.5) * np.sqrt(12))


def _by_value(breaks: Breaks, shares: Array) -> Axis:
    values = breaks.middles - shares @ breaks.middles
    return _axis((values / (np.sqrt(shares @ values**2) or 1)).clip(-_FARTHEST, _FARTHEST))


def _axis(places: Array) -> Axis:
    return Axis(places, np.linspace(places[0], places[-1], _KNOTS + 2)[1:-1])
