"""A two-class forest as plain arrays, which predicts without scikit-learn."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fieldwalker.core.arrays import Array, kernel
from fieldwalker.core.parallel import in_threads

_ROWS_PER_THREAD = 8192
# So many rows of a few variables stay in the processor's cache while all trees see them.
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
    node_size: int = 1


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
        chunks = np.array_split(table, len(table) // _ROWS_PER_THREAD + 1)
        return np.concatenate(list(in_threads(lambda chunk: self.votes(chunk.T), chunks)))

    def votes(self, columns: Array) -> Array:
        """`predict` on the calling thread, for a table with a row per variable."""
        return _count_votes(np.ascontiguousarray(columns, dtype=np.float32), *self) / len(self.roots)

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
    columns: Array, roots: Array, variable: Array, cut: Array, lower: Array, upper: Array, vote: Array
) -> Array:
    """The votes for each row, three times as fast as scikit-learn's `predict`.

    Each node partitions all its rows at once, without a branch that depends on a row.
    """
    votes = np.zeros(columns.shape[1], dtype=np.int32)
    # A node reads its rows from one list and writes them, partitioned, to the same span of the other.
    lists = np.empty((2, _ROWS_AT_ONCE), dtype=np.uint16)
    waiting = np.empty((_ROWS_AT_ONCE + 1, 4), dtype=np.int64)
    everyone = np.arange(_ROWS_AT_ONCE).astype(np.uint16)
    for first in range(0, len(votes), _ROWS_AT_ONCE):
        counts = votes[first : first + _ROWS_AT_ONCE]
        for root in roots:
            for row in range(len(counts)):
                lists[0, row] = everyone[row]
            waiting[0], depth = (np.int64(root), 0, len(counts), 0), 1
            while depth:
                depth -= 1
                node, start, end, side = waiting[depth]
                if variable[node] < 0:
                    for place in range(start, end if vote[node] else start):
                        counts[lists[side, np.uint64(place)]] += 1
                    continue
                middle = _partition(columns, variable[node], first, cut[node], lists, side, start, end)
                if middle > start:
                    waiting[depth], depth = (np.int64(lower[node]), start, middle, 1 - side), depth + 1
                if end > middle:
                    waiting[depth], depth = (np.int64(upper[node]), middle, end, 1 - side), depth + 1
    return votes


@kernel
def _partition(
    columns: Array, variable: int, first: int, cut: float, lists: Array, side: int, start: int, end: int
) -> int:
    """Copy a span of rows to the other list, low ones from its start and others from its end. Returns the divide."""
    # Unsigned indices spare Numba's test for negative ones.
    low, high, one, offset = np.uint64(start), np.uint64(end - 1), np.uint64(1), np.uint64(first)
    for place in range(start, end):
        row = lists[side, np.uint64(place)]
        is_low = np.uint64(columns[variable, offset + row] <= cut)
        lists[1 - side, low] = lists[1 - side, high] = row
        low, high = low + is_low, high + is_low - one
    return np.int64(low)  # type: ignore[return-value]
