"""The report on a trained mound forest."""

from collections.abc import Mapping

import numpy as np

from fieldwalker.core.learning.forest import ForestRecipe
from fieldwalker.core.learning.growing import GrownForest
from fieldwalker.core.mounds.method import Method
from fieldwalker.core.mounds.validation import TrainingSet, Validation
from fieldwalker.core.reports import charts
from fieldwalker.core.reports.evaluation import evaluation_figures, evaluation_tables, finding
from fieldwalker.core.reports.page import Figure, Report, Table

_CITATION = (
    "Method after Niculiță, M. (2020). Geomorphometric Methods for Burial Mound Recognition and Extraction "
    "from High-Resolution LiDAR DEMs. Sensors 20(4), 1192."
)


def training_report(
    data: TrainingSet,
    validation: Validation,
    grown: GrownForest,
    method: Method,
    recipe: ForestRecipe,
    losses: Mapping[str, int],
    settings: Mapping[str, object],
) -> Report:
    """What a forest found on ground that it had not seen, and what it never had the chance to find."""
    result = validation.evaluation
    remarks = [
        f"The survey was split into {validation.regions} regions and {validation.folds} folds. Each fold was searched "
        "with a forest trained on the other folds, at a threshold chosen on those. The saved model learns from all "
        f"folds and accepts scores from {validation.threshold:.2f}. Expect less on another kind of ground.",
        f"{sum(losses.values())} of the {result.labels} labels were lost before the forest saw them.",
    ]
    figures = [*evaluation_figures(result, validation.finds.centres, data.labels.centres), _importance(grown, method)]
    tables = [
        *evaluation_tables(result, validation.average_precision),
        _losses(losses, validation),
        _forest(data, grown, recipe),
    ]
    sentence = finding(result, "On ground that it was not trained on, the forest")
    return Report("Mound forest", sentence, remarks, figures, tables, settings, _CITATION)


def _importance(grown: GrownForest, method: Method) -> Figure:
    names = [f"{meaning} ({name})" for name, meaning in method.variables.items()]
    best = np.argsort(-grown.importance, kind="stable")[:15]
    return Figure(
        "Variable importance",
        charts.bars([names[index] for index in best], 100 * grown.importance[best], "Share of the fall in impurity, %"),
        "The variables that did most to separate mounds from the rest. Similar variables share the credit.",
    )


def _losses(losses: Mapping[str, int], validation: Validation) -> Table:
    left = validation.evaluation.labels
    rows: list[tuple[str, object, int]] = [("Labels on the searched ground", "", left)]
    for step, lost in losses.items():
        left -= lost
        rows.append((step.capitalize(), lost, left))
    caption = "No forest can find a mound that has no candidate. If many are lost, widen the size limits."
    if len(losses) == 1:
        caption += (
            " Give the DEM when training to see the step at which each was lost, and to leave out labels on nodata."
        )
    return Table("Labels lost before the forest saw them", ("Step", "Lost", "Left"), rows, caption)


def _forest(data: TrainingSet, grown: GrownForest, recipe: ForestRecipe) -> Table:
    rows = [
        ("Candidates", f"{len(data.table):,}"),
        ("Mounds among them", f"{data.positive.sum():,}"),
        ("Rows of the Latin hypercube" if recipe.hypercube_rows else "Rows learned from", f"{grown.rows:,}"),
        ("Trees", recipe.trees),
        ("Class priors (other, mound)", "{}, {}".format(*recipe.priors) if recipe.priors else "as in the data"),
        ("Out-of-bag error", f"{grown.out_of_bag_error:.2%}"),
        ("Out-of-bag error among mounds", f"{grown.out_of_bag_positive_error:.0%}"),
    ]
    caption = (
        "Out-of-bag error is by majority vote. It is small whenever mounds are rare, and it is not spatially "
        "held out: quote the accuracy above instead."
    )
    return Table("The forest", ("", "Value"), rows, caption)
