"""Choosing a forest's variables and settings from its own training rows, and from no others."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import special

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import listening, progress, stage
from fieldwalker.core.learning.explanation import permutation_losses
from fieldwalker.core.learning.folds import deal_into_folds
from fieldwalker.core.learning.forest import Forest, ForestRecipe
from fieldwalker.core.learning.growing import grow_forest
from fieldwalker.core.learning.metrics import curve

SELECTIONS = ("none", "boruta", "elimination")
_INNER_FOLDS, _TRIAL_TREES = 3, 100
_TREE_COUNTS, _NODE_SIZES = (100, 200, 400, 800), (1, 3, 10)
# A simpler forest is taken if its AP is within this of the best.
_AS_GOOD = 0.005
_BORUTA_ROUNDS, _BORUTA_LEVEL = 100, 0.01
_BORUTA_NEGATIVES, _FEWEST_SHADOWS = 1000, 5


class Rows(NamedTuple):
    """A table, which of its rows are positive, and each one's region."""

    table: Array
    positive: Array
    groups: Array

    def folds(self) -> Iterator[Array]:
        """The held-out rows of each inner fold, whose other rows hold both classes."""
        counts = np.bincount(self.groups[self.positive], minlength=self.groups.max() + 1)
        if np.count_nonzero(counts) < 2:
            raise FieldwalkerError(
                tr(
                    "Tuning and elimination need known mounds in at least three regions. Add mounds elsewhere, or "
                    "raise FOLDS."
                )
            )
        fold_of = deal_into_folds(counts, _INNER_FOLDS)[self.groups]
        return (fold_of == fold for fold in np.unique(fold_of) if len(set(self.positive[fold_of != fold])) == 2)

    def average_precision(self, scores: Array) -> float:
        """The average precision of a score for each row."""
        return curve(scores, self.positive, self.positive.sum()).average_precision


def choose(rows: Rows, recipe: ForestRecipe, selection: str, tune: bool, seed: int) -> tuple[Array, ForestRecipe]:
    """The columns to learn from, and the recipe to grow the forest by."""
    columns = np.arange(rows.table.shape[1])
    with stage(0, 0.5 if tune else 1):
        if selection != "none":
            columns = (boruta if selection == "boruta" else eliminate)(rows, recipe, seed)
    if tune:
        with stage(0.5, 1):
            recipe = tuned(rows._replace(table=rows.table.take(columns, axis=1)), recipe, seed)
    return columns, recipe


def _trial_forest(
    rows: Rows, among: Array, columns: Array | slice, recipe: ForestRecipe, seed: int
) -> tuple[Forest, Array]:
    with listening(lambda _: None):
        grown = grow_forest(np.ascontiguousarray(rows.table[among][:, columns]), rows.positive[among], recipe, seed)
    return grown.forest, grown.importance


def _trial_recipe(recipe: ForestRecipe, variables: int) -> ForestRecipe:
    per_split = max(recipe.variables_per_split, math.isqrt(variables))
    return replace(recipe, trees=_TRIAL_TREES, variables_per_split=per_split, hypercube_rows=None)


def _simplest(rows: Rows, scores: Array) -> int:
    """Of several forests' scores, from the simplest forest on, the index of the first that is as good as any."""
    precisions = np.array([rows.average_precision(each) for each in scores])
    return int(np.argmax(precisions >= precisions.max() - _AS_GOOD))


def tuned(rows: Rows, recipe: ForestRecipe, seed: int) -> ForestRecipe:
    """Choose variables per split and node size on a grid, then the fewest trees that do as well, by held-out AP."""
    variables, everything = rows.table.shape[1], slice(None)
    usual = math.sqrt(variables)
    choices = dict.fromkeys(
        min(max(round(each), 1), variables) for each in (recipe.variables_per_split, usual / 2, usual, 2 * usual)
    )
    grid = [replace(recipe, variables_per_split=count, node_size=size) for size, count in product(_NODE_SIZES, choices)]
    scores = np.zeros((len(grid), len(rows.table)))
    for index, each in enumerate(grid):
        for held in rows.folds():
            forest, _ = _trial_forest(rows, ~held, everything, replace(each, trees=_TRIAL_TREES), seed)
            scores[index, held] = forest.predict(rows.table[held])
        progress(0.6 * (index + 1) / len(grid))
    best = grid[_simplest(rows, scores)]
    scores = np.zeros((len(_TREE_COUNTS), len(rows.table)))
    for held in rows.folds():
        forest, _ = _trial_forest(rows, ~held, everything, replace(best, trees=_TREE_COUNTS[-1]), seed)
        for index, count in enumerate(_TREE_COUNTS):
            scores[index, held] = forest._replace(roots=forest.roots[:count]).predict(rows.table[held])
    return replace(best, trees=_TREE_COUNTS[_simplest(rows, scores)])


def eliminate(rows: Rows, recipe: ForestRecipe, seed: int) -> Array:
    """Halve the variables again and again, and keep the fewest that do as well. Each inner fold ranks them anew."""
    counts = [rows.table.shape[1]]
    while counts[-1] > 3:
        counts.append(math.ceil(counts[-1] / 2))

    def halvings(among: Array) -> Iterator[tuple[Array, Forest]]:
        columns = np.arange(counts[0])
        for count in counts:
            columns = columns[:count]
            forest, importance = _trial_forest(rows, among, columns, _trial_recipe(recipe, count), seed)
            yield columns, forest
            columns = columns[np.argsort(-importance, kind="stable")]

    scores = np.zeros((len(counts), len(rows.table)))
    for done, held in enumerate(rows.folds(), start=1):
        for index, (columns, forest) in enumerate(halvings(~held)):
            scores[index, held] = forest.predict(rows.table[held][:, columns])
        progress(done / (_INNER_FOLDS + 1))
    count = counts[::-1][_simplest(rows, scores[::-1])]
    return np.sort(next(columns for columns, _ in halvings(np.ones(len(rows.table), bool)) if len(columns) == count))


def boruta(rows: Rows, recipe: ForestRecipe, seed: int) -> Array:
    """The variables that are not shown to matter less than shuffled copies (Kursa and Rudnicki 2010)."""
    rng, variables = np.random.default_rng(seed), rows.table.shape[1]
    hits = np.zeros(variables)
    is_rejected, is_confirmed = np.zeros(variables, bool), np.zeros(variables, bool)
    for rounds in range(1, _BORUTA_ROUNDS + 1):
        alive, negatives = np.flatnonzero(~is_rejected), rng.permutation(np.flatnonzero(~rows.positive))
        drawn = np.concatenate([np.flatnonzero(rows.positive), negatives[:_BORUTA_NEGATIVES]])
        table = rows.table[drawn][:, alive]
        copied = np.resize(np.arange(len(alive)), max(len(alive), _FEWEST_SHADOWS))
        shadows = rng.permuted(table[:, copied], axis=0)
        both = np.ascontiguousarray(np.hstack([table, shadows]))
        with stage(rounds / _BORUTA_ROUNDS, rounds / _BORUTA_ROUNDS):
            grown = grow_forest(
                both, rows.positive[drawn], _trial_recipe(recipe, both.shape[1]), int(rng.integers(2**31))
            )
        losses = permutation_losses(grown, seed + rounds)
        scaled = losses.mean(axis=0) / (losses.std(axis=0) + 1e-12)
        hits[alive] += scaled[: len(alive)] > scaled[len(alive) :].max()
        is_open = ~(is_rejected | is_confirmed)
        is_confirmed |= is_open & (special.bdtr(rounds - hits, rounds, 0.5) * variables < _BORUTA_LEVEL)
        is_rejected |= is_open & (special.bdtr(hits, rounds, 0.5) * variables < _BORUTA_LEVEL)
        if (is_rejected | is_confirmed).all():
            break
    # Where nothing beats chance, the forest is left to show that.
    return np.flatnonzero(~is_rejected) if not is_rejected.all() else np.arange(variables)
