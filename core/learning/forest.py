"""A two-class forest as plain arrays, which predicts without scikit-learn."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.parallel import in_threads

_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class ForestRecipe:
    """How to grow a forest. Each tree sees `bag_share` of the rows, drawn without replacement.

    `priors` are R's `classwt` for the negative and the positive class. With `hypercube_rows`, the forest learns
    from a conditioned Latin hypercube of that size, into which `forced_share` of the positives is forced.
    """

    trees: int
    variables_per_split: int
    bag_share: float
    random_cuts: bool = False
    priors: tuple[float, float] | None = None
    hypercube_rows: int | None = None
    forced_share: float = 0.75


class Forest(NamedTuple):
    """The nodes of all trees. A row goes to `lower` if its variable is at most the cut; a leaf has variable -1."""

    roots: Array
    variable: Array
    cut: Array
    lower: Array
    upper: Array
    vote: Array

    def predict(self, table: Array) -> Array:
        """The share of trees that vote for each row."""
        table = np.ascontiguousarray(table, dtype=np.float32)
        chunks = np.array_split(table, len(table) // _ROWS_AT_ONCE + 1)
        return np.concatenate(list(in_threads(lambda chunk: _count_votes(chunk, *self), chunks))) / len(self.roots)

    def is_sound(self, variables: int) -> bool:
        """Whether every path ends in a leaf and stays within the arrays. Prediction itself checks nothing."""
        kinds = [(array.ndim, array.dtype.name) for array in self]
        if kinds != [(1, name) for name in ("int32", "int32", "float64", "int32", "int32", "bool")]:
            return False
        nodes = len(self.variable)
        if not len(self.roots) or any(len(array) != nodes for array in self[1:]):
            return False
        splits = np.flatnonzero(self.variable >= 0)
        leads_on = all(np.all((side[splits] > splits) & (side[splits] < nodes)) for side in (self.lower, self.upper))
        return bool(leads_on and np.all((self.roots >= 0) & (self.roots < nodes)) and self.variable.max() < variables)


@kernel
def _count_votes(
    table: Array, roots: Array, variable: Array, cut: Array, lower: Array, upper: Array, vote: Array
) -> Array:
    votes = np.zeros(len(table))
    for root in roots:
        for row in range(len(table)):
            node = root
            while variable[node] >= 0:
                node = lower[node] if table[row, variable[node]] <= cut[node] else upper[node]
            votes[row] += vote[node]
    return votes
