"""Growing a forest with scikit-learn's trees."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import sklearn
from sklearn.tree import DecisionTreeClassifier

from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import progress, stage
from fieldwalker.core.learning.forest import Forest, ForestRecipe
from fieldwalker.core.learning.hypercube import conditioned_hypercube
from fieldwalker.core.parallel import in_threads

_MOST_NEGATIVES = 12_000


class GrownForest(NamedTuple):
    """A forest, its variables' shares of the fall in impurity, and how it did on the rows it learned from.

    `table` and `positive` are those rows, and `left_out` says which of them each tree did not see.
    """

    forest: Forest
    importance: Array
    out_of_bag_error: float
    out_of_bag_positive_error: float
    table: Array
    positive: Array
    left_out: Array

    @property
    def rows(self) -> int:
        """The number of rows that it learned from."""
        return len(self.table)


def prior_weights(positive: Array, priors: tuple[float, float]) -> Array:
    """The weight of a negative and of a positive row, as R's randomForest derives them from `classwt`.

    >>> prior_weights(np.arange(1000) < 48, (0.01, 0.9)).round(4).tolist()
    [0.0115, 20.6044]
    """
    return np.asarray(np.divide(priors, sum(priors)) * len(positive) / np.bincount(positive, minlength=2))


def grow_forest(table: Array, positive: Array, recipe: ForestRecipe, seed: int) -> GrownForest:
    """Learn from a float32 table that holds rows of both classes."""
    rng = np.random.default_rng(seed)
    with stage(0, 0.2):
        rows = _training_rows(table, positive, recipe, rng)
    with stage(0.2, 1):
        return _grow(table[rows], positive[rows], recipe, rng)


def _training_rows(table: Array, positive: Array, recipe: ForestRecipe, rng: np.random.Generator) -> Array:
    positives, negatives = np.flatnonzero(positive), np.flatnonzero(~positive)
    if recipe.hypercube_rows:
        count = min(math.ceil(recipe.forced_share * len(positives)), recipe.hypercube_rows // 2)
        return conditioned_hypercube(table, recipe.hypercube_rows, rng.permutation(positives)[:count], rng)
    if len(negatives) <= _MOST_NEGATIVES:
        return np.arange(len(table))
    # Most of a large survey is plainly no mound. A small forest picks out the hard negatives among the rest.
    usual, rest = np.split(rng.permutation(negatives), [_MOST_NEGATIVES // 2])
    first = np.concatenate([positives, usual])
    small = _grow(table[first], positive[first], replace(recipe, trees=40), rng).forest
    hardest = rest[np.argsort(-small.predict(table[rest]), kind="stable")]
    return np.concatenate([first, hardest[: _MOST_NEGATIVES // 2]])


def _grow(table: Array, positive: Array, recipe: ForestRecipe, rng: np.random.Generator) -> GrownForest:
    # The trees are bagged here: RandomForestClassifier would turn these weights into chances of being drawn.
    classes = positive.astype(np.int64)
    weights = (prior_weights(positive, recipe.priors) if recipe.priors else np.ones(2))[classes]
    bag_size = math.ceil(recipe.bag_share * len(table))
    by_variable = np.asfortranarray(table, dtype=np.float32)

    def grow_tree(seed: int) -> tuple[DecisionTreeClassifier, Array, Array]:
        in_bag = np.random.default_rng(seed).permutation(len(table)) < bag_size
        tree = DecisionTreeClassifier(
            criterion="entropy" if recipe.random_cuts else "gini",
            splitter="random" if recipe.random_cuts else "best",
            max_features=min(recipe.variables_per_split, table.shape[1]),
            min_samples_leaf=recipe.node_size,
            random_state=seed,
        )
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            tree.fit(by_variable, classes, sample_weight=weights * in_bag, check_input=False)
            left_out = np.flatnonzero(~in_bag)
            return tree, left_out, _votes(tree)[tree.tree_.apply(table[left_out])]

    trees: list[DecisionTreeClassifier] = []
    margin, unseen = np.zeros(len(table)), np.zeros((recipe.trees, len(table)), dtype=bool)
    for tree, left_out, votes in in_threads(grow_tree, rng.integers(2**31, size=recipe.trees).tolist()):
        margin[left_out] += votes - 0.5
        unseen[len(trees), left_out] = True
        trees.append(tree)
        progress(len(trees) / recipe.trees)
    asked = np.asarray(unseen.any(axis=0))
    wrong = asked & ((margin > 0) != positive)
    error = float(wrong.sum() / max(1, asked.sum()))
    positive_error = float(wrong[positive].sum() / max(1, asked[positive].sum()))
    importance = np.mean([tree.feature_importances_ for tree in trees], axis=0)
    return GrownForest(_as_arrays(trees), importance, error, positive_error, table, positive, unseen)


def _votes(tree: DecisionTreeClassifier) -> Array:
    return np.asarray(tree.tree_.value[:, 0, 1] > tree.tree_.value[:, 0, 0])


def _as_arrays(trees: list[DecisionTreeClassifier]) -> Forest:
    sizes = [tree.tree_.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])

    def joined(name: str) -> Array:
        return np.concatenate([getattr(tree.tree_, name) for tree in trees])

    starts = np.repeat(roots, sizes)
    return Forest(
        roots=roots.astype(np.int32),
        variable=joined("feature").clip(-1).astype(np.int32),
        cut=joined("threshold"),
        lower=(joined("children_left") + starts).astype(np.int32),
        upper=(joined("children_right") + starts).astype(np.int32),
        vote=np.concatenate([_votes(tree) for tree in trees]),
    )
