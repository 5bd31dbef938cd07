"""What a forest has learned: how much each variable matters, how early it splits, and with which others."""

from itertools import pairwise

import numpy as np

from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.learning.forest import Forest
from fieldwalker.core.learning.growing import GrownForest
from fieldwalker.core.parallel import in_threads

_TREES_AT_ONCE = 25


def permutation_losses(grown: GrownForest, seed: int) -> Array:
    """For each tree and variable: how much more often it errs on its left-out rows when that variable is shuffled.

    Both classes weigh alike, or the rare one would not count.
    """
    forest, rng = grown.forest, np.random.default_rng(seed)
    losses = np.zeros((len(forest.roots), grown.table.shape[1]))
    seeds = rng.integers(2**31, size=len(losses))

    def measure(first: int) -> None:
        for tree in range(first, min(first + _TREES_AT_ONCE, len(losses))):
            rows = np.flatnonzero(grown.left_out[tree])
            positive = grown.positive[rows]
            weights = (0.5 / np.bincount(positive, minlength=2).clip(1))[positive.astype(int)]
            donors = np.random.default_rng(seeds[tree]).permutation(rows)
            _add_losses(grown.table, rows, donors, positive, weights, forest.roots[tree], *forest[1:], losses[tree])

    list(in_threads(measure, range(0, len(losses), _TREES_AT_ONCE)))
    return losses


@kernel
def _add_losses(
    table: Array,
    rows: Array,
    donors: Array,
    positive: Array,
    weights: Array,
    root: int,
    variable: Array,
    cut: Array,
    lower: Array,
    upper: Array,
    vote: Array,
    losses: Array,
) -> None:
    """Add one tree's losses. Only the variables on a row's own path can change its vote, so only those are tried."""
    last_met = np.full(table.shape[1], -1)
    for index, row in enumerate(rows):
        leaf = node = root
        while variable[leaf] >= 0:
            leaf = lower[leaf] if table[row, variable[leaf]] <= cut[leaf] else upper[leaf]
        while node != leaf:
            shuffled = variable[node]
            if last_met[shuffled] != index:
                last_met[shuffled], other = index, node
                while variable[other] >= 0:
                    value = table[donors[index] if variable[other] == shuffled else row, variable[other]]
                    other = lower[other] if value <= cut[other] else upper[other]
                losses[shuffled] += weights[index] * (
                    int(vote[other] != positive[index]) - int(vote[leaf] != positive[index])
                )
            node = lower[node] if table[row, shuffled] <= cut[node] else upper[node]


def _depths_below(forest: Forest, tops: Array) -> Array:
    """Each node's depth under one of the nodes `tops`, and -1 elsewhere."""
    depths, level, depth = np.full(len(forest.variable), -1), tops, 0
    while len(level):
        depths[level] = depth
        splits = level[forest.variable[level] >= 0]
        level, depth = np.concatenate([forest.lower[splits], forest.upper[splits]]), depth + 1
    return depths


def _shallowest(forest: Forest, depths: Array, variables: int) -> Array:
    """For each tree and variable, the least depth at which it splits; infinite where it does not."""
    nodes = np.flatnonzero((depths >= 0) & (forest.variable >= 0))
    least = np.full((len(forest.roots), variables), np.inf)
    trees = np.searchsorted(forest.roots, nodes, "right") - 1
    np.minimum.at(least, (trees, forest.variable[nodes]), depths[nodes])
    return least


def _mean_depth(least: Array) -> Array:
    """Each variable's mean depth, over as many trees as use the most used variable.

    Where a variable is in fewer trees, the missing ones count as one level below a tree's deepest first split.
    """
    is_used = np.isfinite(least)
    absent_depth = np.mean(np.where(is_used, least, -1).max(axis=1) + 1)
    uses = is_used.sum(axis=0)
    total = np.where(is_used, least, 0).sum(axis=0) + (uses.max() - uses) * absent_depth
    return np.asarray(total / max(uses.max(), 1))


def minimal_depth(forest: Forest, variables: int) -> Array:
    """The mean depth of each variable's first split, where the root is 0 (Ishwaran et al. 2010)."""
    return _mean_depth(_shallowest(forest, _depths_below(forest, forest.roots), variables))


def interactions(forest: Forest, firsts: Array, variables: int) -> list[tuple[int, int, int, float]]:
    """For each of `firsts` and each other variable: in how many trees the other splits under it, and how deep.

    The commonest pair comes first. A child of the first's shallowest split has the depth 0.
    """
    depths, found = _depths_below(forest, forest.roots), []
    for first in firsts.tolist():
        tops = []
        for start, end in pairwise([*forest.roots, len(depths)]):
            if len(own := start + np.flatnonzero(forest.variable[start:end] == first)):
                tops.append(own[depths[own].argmin()])
        children = np.concatenate([forest.lower[tops], forest.upper[tops]])
        least = _shallowest(forest, _depths_below(forest, children), variables)
        for second, below in enumerate(least.T):
            if second != first and len(met := below[np.isfinite(below)]):
                found.append((first, second, len(met), float(met.mean())))
    return sorted(found, key=lambda each: (-each[2], each[3]))


def partial_dependence(forest: Forest, table: Array, variable: int, values: Array) -> Array:
    """The mean score of a table's rows when one variable is set to each of some values."""
    changed = np.tile(table, (len(values), 1))
    changed[:, variable] = values.repeat(len(table))
    return np.asarray(forest.predict(changed).reshape(len(values), -1).mean(axis=1))
