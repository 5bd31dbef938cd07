"""Linear models that learn from a few examples among much ground that has no label."""

from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from fieldwalker.core.arrays import Array

# Logits from usual ground to the mean example.
SLOPE = 6.0
# It only keeps a factor finite.
SLIGHT_PENALTY = 0.1

# A few examples tell little of how features go together, so their correlations count for only a part.
_SHRINKAGE = 3.0
_PENALTY = 15.0
# Places that only look like the examples may well be sites, so they count for less than those that were rejected.
_WEIGHT_OF_UNKNOWN = 0.3


class Line(NamedTuple):
    """A weight for each feature, and a constant."""

    weights: Array
    constant: float

    def __call__(self, rows: Array) -> Array:
        """Its value for each row of features."""
        return np.asarray(rows @ self.weights + self.constant)

    def scaled(self, factor: float, more: float) -> "Line":
        """The line times a factor, plus a constant."""
        return Line(factor * self.weights, factor * self.constant + more)


class Spread(NamedTuple):
    """The mean of some rows, and a matrix that takes out most of their spread and their correlations."""

    mean: Array
    whitening: Array

    @classmethod
    def of(cls, rows: Array, shrinkage: float = _SHRINKAGE) -> Self:
        """From at least two rows."""
        rows = rows.astype(float)
        deviations = rows.std(axis=0) + 1e-3 * (rows.std() + 1e-3)
        values, vectors = np.linalg.eigh(np.cov(rows / deviations, rowvar=False))
        return cls(rows.mean(axis=0), vectors / np.sqrt(values + shrinkage) / deviations[:, None])

    def whitened(self, rows: Array) -> Array:
        """Rows in units of the spread."""
        return np.asarray((rows - self.mean) @ self.whitening)

    def towards(self, examples: Array) -> Line:
        """Fisher's discriminant: 0 at the mean of these rows, and 1 at the mean of the examples."""
        direction = self.whitened(examples).mean(axis=0)
        weights = self.whitening @ direction / (direction @ direction + 1e-9)
        return Line(weights, -float(self.mean @ weights))


def logistic_factors(
    terms: Array, is_real: Array, penalties: Array, *, counts: Array | float = 1.0, offsets: Array | float = 0.0
) -> Array:
    """A logistic regression with a ridge for each term. scikit-learn's takes neither those nor offsets."""

    def cost(factors: Array) -> tuple[float, Array]:
        values = offsets + terms @ factors
        total = np.sum(counts * (np.logaddexp(0, values) - is_real * values)) + penalties @ factors**2 / 2
        return total, (counts * (expit(values) - is_real)) @ terms + penalties * factors

    return np.asarray(minimize(cost, np.zeros(terms.shape[1]), jac=True, method="L-BFGS-B").x)


def correction(rows: Array, logits: Array, is_real: Array, is_known: Array) -> Line:
    """What a logistic regression adds to some logits. With few rows it adds little.

    The logits' own slope and constant are fitted but left out: the rows were chosen by them, so those would mislead.
    """
    spread = Spread.of(rows, shrinkage=1)
    terms = np.column_stack([np.ones(len(rows)), logits - logits.mean(), spread.whitened(rows)])
    penalties = np.pad(np.full(rows.shape[1], _PENALTY), (2, 0), constant_values=SLIGHT_PENALTY)
    factors = logistic_factors(terms, is_real, penalties, counts=np.where(is_known, 1, _WEIGHT_OF_UNKNOWN))
    weights = spread.whitening @ factors[2:]
    return Line(weights, -float(spread.mean @ weights))


def judge_of(ground: Spread, examples: Array, rejected: Array, unknown: Array) -> Line:
    """Logits that are 0 on usual ground and SLOPE at the mean example. `unknown` are look-alikes without a label."""
    first, rows = ground.towards(examples), np.concatenate([examples, rejected, unknown])
    places = np.arange(len(rows))
    more = correction(rows, SLOPE * first(rows), places < len(examples), places < len(examples) + len(rejected))
    weights = SLOPE * first.weights + more.weights
    weights *= SLOPE / max((examples.mean(axis=0) - ground.mean) @ weights, 1e-6)
    return Line(weights, -float(ground.mean @ weights))
