"""Balanced trees on classed factors.

They are oblivious: all nodes of a level ask the same question, so a tree maps many cells at once without a branch.
"""

from typing import NamedTuple, Self

import numpy as np

from fieldwalker.core.arrays import Array, Booleans, kernel
from fieldwalker.core.sites.regression import Sample

# A leaf's number fills a byte.
DEPTH = 8
_TREES, _TRIES = 100, 10
# The cells of ground that choose a tree's questions, for each site, and the most sites that do.
_GROUND_PER_SITE, _MOST_SITES = 2, 600
# So many imagined cells draw a node towards its parent.
_SHRINKAGE = 6.0
_CELLS_AT_ONCE = 4096


class Trees(NamedTuple):
    """Each level of each tree asks whether the class of a factor lies from `lows` to `lows` plus `widths`.

    `leaves` has the share of sites for each row of answers, read as a binary number.
    """

    factors: Array
    lows: Array
    widths: Array
    leaves: Array

    @classmethod
    def grow(cls, sample: Sample, used: list[int], is_ordered: Booleans, seed: int) -> Self:
        """Each tree takes the best of a few random questions at each level, on its own draw of the sample."""
        rng, count = np.random.default_rng(seed), len(sample.weights)
        classes, drawn = np.hstack([sample.sites, sample.ground]), min(count, _MOST_SITES)
        sites = rng.choice(count, (_TREES, drawn), p=sample.weights / sample.weights.sum())
        bags = np.hstack([sites, rng.integers(count, classes.shape[1], (_TREES, _GROUND_PER_SITE * drawn))])
        factors = rng.choice(used, (_TREES, DEPTH, _TRIES))
        cells = np.take_along_axis(bags, rng.integers(bags.shape[1], size=(_TREES, DEPTH * _TRIES)), axis=1)
        cuts = classes[factors, cells.reshape(factors.shape)]
        lows, widths = np.where(is_ordered[factors], 0, cuts), np.where(is_ordered[factors], cuts, 0)

        best = _best_questions(classes, bags, drawn, factors, lows, widths)[..., None]
        factors, lows, widths = (np.take_along_axis(each, best, axis=2)[..., 0] for each in (factors, lows, widths))
        weights = np.append(
            sample.weights, np.full(sample.ground.shape[1], sample.weights.sum() / sample.ground.shape[1])
        )
        return cls(factors, lows, widths, _shares(_weights_in_leaves(classes, weights, count, factors, lows, widths)))

    def __call__(self, classes: Array) -> Array:
        """The mean of each cell's leaves."""
        return _leaf_sums(classes, *self) / np.float32(len(self.leaves))


def _shares(weights: Array) -> Array:
    """From the weights of the sites and of the ground in each leaf of each tree."""
    shares = np.full((weights.shape[1], 1), 0.5)
    for level in range(1, DEPTH + 1):
        sites, ground = weights.reshape(2, len(shares), 2**level, -1).sum(axis=3)
        shares = (sites + _SHRINKAGE * np.repeat(shares, 2, axis=1)) / (sites + ground + _SHRINKAGE)
    return shares.astype(np.float32)


@kernel
def _answer(leaves: Array, classes: Array, low: int, width: int) -> None:
    for cell in range(len(leaves)):
        leaves[cell] = np.uint8(leaves[cell] + leaves[cell]) | np.uint8(np.uint8(classes[cell] - low) <= width)


@kernel
def _best_questions(classes: Array, bags: Array, sites: int, factors: Array, lows: Array, widths: Array) -> Array:
    """Which try parts a bag's first `sites` cells best from its others, for each tree and level."""
    best = np.zeros((len(bags), DEPTH), np.int64)
    for tree, bag in enumerate(bags):
        own, leaves = np.ascontiguousarray(classes[:, bag]), np.zeros(len(bag), np.uint8)
        for level in range(DEPTH):
            most, chosen = -1.0, leaves
            for attempt in range(factors.shape[2]):
                tried, counts = leaves.copy(), np.zeros((2, 2 << level), np.int32)
                question = tree, level, attempt
                _answer(tried, own[factors[question]], lows[question], widths[question])
                for cell in range(len(bag)):
                    counts[np.int64(cell >= sites), tried[cell]] += 1
                gain = 0.0
                for leaf in range(2 << level):
                    ground = counts[1, leaf] / _GROUND_PER_SITE
                    gain += (counts[0, leaf] - ground) ** 2 / (counts[0, leaf] + ground + _SHRINKAGE)
                if gain > most:
                    most, chosen, best[tree, level] = gain, tried, attempt
            leaves = chosen
    return best


@kernel
def _weights_in_leaves(classes: Array, weights: Array, sites: int, factors: Array, lows: Array, widths: Array) -> Array:
    totals, leaves = np.zeros((2, len(factors), 2**DEPTH)), np.zeros(len(weights), np.uint8)
    for tree in range(len(factors)):
        for level in range(DEPTH):
            _answer(leaves, classes[factors[tree, level]], lows[tree, level], widths[tree, level])
        for cell in range(len(weights)):
            totals[np.int64(cell >= sites), tree, leaves[cell]] += weights[cell]
    return totals


@kernel
def _leaf_sums(classes: Array, factors: Array, lows: Array, widths: Array, values: Array) -> Array:
    totals = np.zeros(classes.shape[1], np.float32)
    for start in range(0, len(totals), _CELLS_AT_ONCE):
        total = totals[start : start + _CELLS_AT_ONCE]
        leaves = np.zeros(len(total), np.uint8)
        for tree in range(len(factors)):
            for level in range(DEPTH):
                own = classes[factors[tree, level], start : start + _CELLS_AT_ONCE]
                _answer(leaves, own, lows[tree, level], widths[tree, level])
            shares = values[tree]
            for cell in range(len(total)):
                total[cell] += shares[leaves[cell]]
    return totals
