"""Growing a mound forest, with spatial cross-validation."""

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
from fieldwalker.core.survey.matching import best_of_overlaps, pairs_by_distance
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
    """Candidates and labels in one metric CRS, each with its region. `excused` are those on uncertain labels.

    `meanings` has the table's variables in order. `lost` counts the labels without a candidate, by step.
    """

    candidates: Features
    meanings: dict[str, str]
    table: Array
    positive: Array
    usable: Array
    excused: Array
    groups: Array
    labels: Features
    label_groups: Array
    lost: dict[str, int]
    km2: float

    def grow(self, among: Array | bool, plan: Plan) -> Learned:
        """A forest from some of the candidates."""
        rows = self.usable & among
        if self.positive[rows].all() or not self.positive[rows].any():
            raise FieldwalkerError(
                tr(
                    "The test needs known mounds and other candidates in at least two regions. Add mounds "
                    "elsewhere, keep the other candidates in the layer, or leave GROUP_FIELD empty."
                )
            )
        own = Rows(self.table[rows], self.positive[rows], self.groups[rows])
        share_for_choosing = 0.9 if plan.tune or plan.selection != "none" else 0
        with stage(0, share_for_choosing):
            columns, recipe = choose(own, plan.recipe, plan.selection, plan.tune, plan.seed)
        with stage(share_for_choosing, 1):
            grown = grow_forest(own.table.take(columns, axis=1), own.positive, recipe, plan.seed)
        return Learned(grown, columns, recipe)


class Validation(NamedTuple):
    """The held-out result. `detections` are the candidates that `evaluation` describes."""

    detections: Features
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
    detections = Features(data.candidates.shapes[kept], {}, data.candidates.crs)
    scores, fold_of = scores[kept], fold_of[kept]
    pairs, excused = pairs_by_distance(detections, data.labels, distance), np.flatnonzero(data.excused[kept])
    evaluation = Evaluation.of(pairs, scores, len(data.labels), excused=excused, km2=data.km2)
    for fold in range(folds):
        others = evaluation.curve(among=fold_of != fold, labels=int(np.sum(label_folds != fold)))
        evaluation.accepted[fold_of == fold] = scores[fold_of == fold] >= others.best_threshold
    average_precision = evaluation.average_precision(data.groups[kept], data.label_groups, plan.seed)
    return Validation(detections, evaluation, average_precision, evaluation.curve().best_threshold, folds, int(regions))


@dataclass(frozen=True)
class TrainedForest:
    """A forest from all the data, with how such a forest did on ground that it had not seen."""

    data: TrainingSet
    learned: Learned
    validation: Validation

    @classmethod
    def on(cls, data: TrainingSet, plan: Plan, folds: int, distance: float) -> "TrainedForest":
        """Cross-validate, and then learn from everything."""
        with stage(0, 0.82):
            validation = cross_validate(data, plan, folds, distance)
        with stage(0.82, 1):
            return cls(data, data.grow(True, plan), validation)

    @property
    def meanings(self) -> dict[str, str]:
        """The variables that it uses, in order."""
        every = list(self.data.meanings.items())
        return dict(every[index] for index in self.learned.columns)
