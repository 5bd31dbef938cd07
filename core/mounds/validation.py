"""Spatial cross-validation of a mound forest."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import stage
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.learning.folds import deal_into_folds
from fieldwalker.core.learning.forest import ForestRecipe
from fieldwalker.core.learning.growing import GrownForest, grow_forest
from fieldwalker.core.learning.metrics import Estimate
from fieldwalker.core.learning.tuning import Rows, choose
from fieldwalker.core.survey.matching import best_of_overlaps, match, pairs_by_distance
from fieldwalker.core.survey.scoring import Evaluation


class Plan(NamedTuple):
    """How to get a forest. Selection and tuning are part of it, so each fold repeats them on its own rows."""

    recipe: ForestRecipe
    seed: int
    selection: str = "none"
    tune: bool = False


class Learned(NamedTuple):
    """A forest of some `columns` of the table, and the recipe that was used."""

    grown: GrownForest
    columns: Array
    recipe: ForestRecipe


@dataclass(frozen=True)
class TrainingSet:
    """Candidates and labels in one metric CRS, each with its region. `excused` are those on uncertain labels."""

    candidates: Features
    table: Array
    positive: Array
    usable: Array
    excused: Array
    groups: Array
    labels: Features
    label_groups: Array
    km2: float

    def grow(self, among: Array | bool, plan: Plan) -> Learned:
        """A forest from some of the candidates."""
        rows = self.usable & among
        if self.positive[rows].all() or not self.positive[rows].any():
            raise FieldwalkerError(
                tr(
                    "Cross-validation needs mounds and other candidates in at least two regions. Add labels "
                    "elsewhere, keep the unlabelled candidates in the layer, or leave GROUP_FIELD unset."
                )
            )
        own, choosing = (
            Rows(self.table[rows], self.positive[rows], self.groups[rows]),
            0.9 * (plan.tune or plan.selection != "none"),
        )
        with stage(0, choosing):
            columns, recipe = choose(own, plan.recipe, plan.selection, plan.tune, plan.seed)
        with stage(choosing, 1):
            return Learned(
                grow_forest(own.table.take(columns, axis=1), own.positive, recipe, plan.seed), columns, recipe
            )


class Validation(NamedTuple):
    """The held-out result. `finds` are the candidates that `evaluation` describes."""

    finds: Features
    evaluation: Evaluation
    average_precision: Estimate
    threshold: float
    folds: int
    regions: int


def cross_validate(data: TrainingSet, plan: Plan, folds: int, distance: float) -> Validation:
    """Score each region with a forest, and a threshold, that were chosen without it."""
    regions = max(data.groups.max(), data.label_groups.max()) + 1
    fold_of_group = deal_into_folds(np.bincount(data.groups[data.positive], minlength=regions), folds)
    fold_of, label_folds = fold_of_group[data.groups], fold_of_group[data.label_groups]
    folds = int(fold_of_group.max()) + 1
    scores = np.zeros(len(data.table))
    for fold in range(folds):
        with stage(fold / folds, (fold + 1) / folds):
            held_out = fold_of == fold
            grown, columns, _ = data.grow(~held_out, plan)
            scores[held_out] = grown.forest.predict(data.table[held_out][:, columns])

    kept = best_of_overlaps(data.candidates.shapes, scores)
    finds, scores, fold_of = (
        Features(data.candidates.shapes[kept], {}, data.candidates.crs),
        scores[kept],
        fold_of[kept],
    )
    label_of = match(pairs_by_distance(finds, data.labels, distance), scores, np.flatnonzero(data.excused[kept]))
    evaluation = Evaluation(scores, label_of, np.zeros(len(kept), dtype=bool), len(data.labels), data.km2)
    for fold in range(folds):
        others = evaluation.curve(among=fold_of != fold, labels=int(np.sum(label_folds != fold)))
        evaluation.accepted[fold_of == fold] = scores[fold_of == fold] >= others.best_threshold
    average_precision = evaluation.average_precision(data.groups[kept], data.label_groups, plan.seed)
    return Validation(finds, evaluation, average_precision, evaluation.curve().best_threshold, folds, int(regions))
