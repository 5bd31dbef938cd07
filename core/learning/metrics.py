"""Precision, recall and rates with their intervals, for any ranking."""

from typing import NamedTuple

import numpy as np
from scipy import special

from fieldwalker.core.arrays import Array

TAILS = np.array([0.025, 0.975])


class Estimate(NamedTuple):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


class Curve(NamedTuple):
    """Precision and recall when all scores at or above each threshold are accepted, highest first."""

    thresholds: Array
    precision: Array
    recall: Array

    @property
    def average_precision(self) -> float:
        """Precision averaged over recall, without interpolation. Labels never found add 0."""
        return float(np.diff(self.recall, prepend=0) @ self.precision)

    @property
    def best_threshold(self) -> float:
        """The score midway between the last score accepted at the best F1 and the first one left out."""
        # A score of 0 is no detection, even where nothing else does better.
        scored = self.thresholds > 0
        if not scored.any():
            return 0.5
        f1 = 2 * self.precision * self.recall / np.maximum(self.precision + self.recall, 1e-12)
        best = np.argmax(f1[scored])
        return float(np.append(self.thresholds, 0)[best : best + 2].mean())


def curve(scores: Array, hits: Array, labels: float, weights: Array | None = None) -> Curve:
    """The precision-recall curve. Detections with the same score are accepted together.

    >>> curve(np.array([0.9, 0.8, 0.7]), np.array([True, False, True]), labels=4).average_precision == (1 + 2 / 3) / 4
    True
    """
    weights = np.ones(len(scores)) if weights is None else weights
    thresholds, step = np.unique(-scores, return_inverse=True)
    accepted = np.cumsum(np.bincount(step, weights, len(thresholds)))
    found = np.cumsum(np.bincount(step, weights * hits, len(thresholds)))
    return Curve(-thresholds, found / np.maximum(accepted, 1), found / max(labels, 1))


def share(count: int, total: int) -> Estimate:
    """A proportion with its exact (Clopper-Pearson) interval; 0 of nothing is 0."""
    # scipy.stats.binomtest takes 300 times as long, and importing it would add a third to a small job's start.
    low = special.betaincinv(count, total - count + 1, TAILS[0]) if count else 0.0
    high = special.betaincinv(count + 1, total - count, TAILS[1]) if count < total else 1.0
    return Estimate(count / max(total, 1), float(low), float(high))


def rate(count: int, area: float) -> Estimate:
    """A count per unit of area, with its exact Poisson interval."""
    low = special.gammaincinv(count, TAILS[0]) if count else 0.0
    return Estimate(count / area, float(low / area), float(special.gammaincinv(count + 1, TAILS[1]) / area))
