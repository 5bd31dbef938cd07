"""A penalised logistic regression of sites against ground, on bent lines of each factor and on pairs of factors."""

from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit

from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.sites.breaks import CLASS_SLOTS

_MOST_STEPS = 40
# In log-odds: the longest step that is safe, and one too short to matter.
_LONGEST_STEP, _SHORTEST_STEP = 3.0, 0.05
_CELLS_AT_ONCE = 1024


class Sample(NamedTuple):
    """The classes of some site cells and of some ground, with a row per factor, and each site cell's weight."""

    sites: Array
    weights: Array
    ground: Array


class Axis(NamedTuple):
    """Where an ordered factor's classes lie on a line, and the places where the response may bend."""

    places: Array
    knots: Array


class Penalties(NamedTuple):
    """Ridge penalties for each kind of term, and how many times as much as the sites the ground weighs."""

    slope: float
    bend: float
    category: float
    pair: float
    ground_weight: float


class Regression(NamedTuple):
    """The first three have a row per factor and a column per class. `pairs` weigh the products of two `places`."""

    scores: Array
    variances: Array
    places: Array
    pairs: Array

    @classmethod
    def fit(cls, sample: Sample, axes: dict[int, Axis | int], paired: list[int], penalties: Penalties) -> Self:
        """`axes` has the factors to use. One without an order has its number of classes in place of an axis."""
        classes, count = np.hstack([sample.sites, sample.ground]), len(sample.sites)
        scores, variances, places = np.zeros((3, count, CLASS_SLOTS), np.float32)
        bases, ridges = {}, [1e-6]
        for factor, axis in axes.items():
            if isinstance(axis, Axis):
                places[factor, : len(axis.places)] = axis.places
                basis = np.column_stack([axis.places, np.abs(axis.places[:, None] - axis.knots) / 2])
                ridges += [penalties.slope] + [penalties.bend] * len(axis.knots)
            else:
                basis = np.eye(axis)
                ridges += [penalties.category] * axis
            shares = np.bincount(sample.ground[factor], minlength=len(basis)) / sample.ground.shape[1]
            bases[factor] = (basis - shares @ basis).astype(np.float32)
        first, second = np.array(list(combinations(paired, 2)), dtype=np.int64).reshape(-1, 2).T
        placed = np.take_along_axis(places, classes, axis=1)
        terms = [np.ones((1, classes.shape[1]), np.float32)]
        terms += [basis.T.take(classes[factor], axis=1) for factor, basis in bases.items()]
        table = np.vstack([*terms, placed[first] * placed[second]])
        factors, covariance = _solve(table, sample.weights, ridges + [penalties.pair] * len(first), penalties)

        start, pairs = 1, np.zeros((count, count), np.float32)
        for factor, basis in bases.items():
            own = slice(start, start := start + basis.shape[1])
            scores[factor, : len(basis)] = basis @ factors[own]
            variances[factor, : len(basis)] = np.sum(basis @ covariance[own, own] * basis, axis=1)
        pairs[first, second] = factors[start:]
        return cls(scores, variances, places, pairs)

    def __call__(self, classes: Array) -> Array:
        """The log-odds of cells, less a constant."""
        return _log_odds(classes, self.scores, self.places, self.pairs)

    def variance(self, classes: Array) -> Array:
        """Of those log-odds, roughly: each factor counts by itself."""
        return _log_odds(classes, self.variances, self.places, np.zeros_like(self.pairs))


def _solve(table: Array, site_weights: Array, ridges: list[float], penalties: Penalties) -> tuple[Array, Array]:
    """Newton's method, for a table with a row per term. scikit-learn takes one penalty, and gives no covariance."""
    is_site, ground = np.arange(table.shape[1]) < len(site_weights), table.shape[1] - len(site_weights)
    weights = np.append(site_weights, np.full(ground, penalties.ground_weight * site_weights.sum() / ground))
    factors, ridge = np.zeros(len(table)), np.array(ridges)
    factors[0] = -np.log(penalties.ground_weight)
    log_odds = np.full(table.shape[1], factors[0])
    for _ in range(_MOST_STEPS):
        chances = expit(log_odds)
        scaled = table * np.sqrt(weights * chances * (1 - chances)).astype(np.float32)
        curvature = cho_factor(scaled @ scaled.T + np.diag(ridge))
        step = cho_solve(curvature, table @ (weights * (is_site - chances)).astype(np.float32) - ridge * factors)
        change = step.astype(np.float32) @ table
        longest = float(np.abs(change).max())
        share = _LONGEST_STEP / max(longest, _LONGEST_STEP)
        factors, log_odds = factors + share * step, log_odds + share * change
        if longest < _SHORTEST_STEP:
            break
    return factors, cho_solve(curvature, np.eye(len(table)))


@kernel
def _log_odds(classes: Array, scores: Array, places: Array, pairs: Array) -> Array:
    count, cells = classes.shape
    totals, placed = np.zeros(cells, np.float32), np.empty((count, _CELLS_AT_ONCE), np.float32)
    for start in range(0, cells, _CELLS_AT_ONCE):
        total = totals[start : start + _CELLS_AT_ONCE]
        for factor in range(count):
            own, own_places = classes[factor, start : start + _CELLS_AT_ONCE], placed[factor]
            for cell in range(len(total)):
                total[cell] += scores[factor, own[cell]]
                own_places[cell] = places[factor, own[cell]]
            for other in range(factor):
                weight, other_places = pairs[other, factor], placed[other]
                if weight:
                    for cell in range(len(total)):
                        total[cell] += weight * own_places[cell] * other_places[cell]
    return totals
