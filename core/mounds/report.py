"""The report on a trained mound forest."""

from collections.abc import Mapping, Sequence

from fieldwalker.common.language import tr
from fieldwalker.core.learning.forest import ForestRecipe
from fieldwalker.core.learning.growing import GrownForest
from fieldwalker.core.mounds.explanation import explanation
from fieldwalker.core.mounds.validation import TrainedForest, TrainingSet, Validation
from fieldwalker.core.reports.evaluation import evaluation_figures, evaluation_tables, summary
from fieldwalker.core.reports.page import Report, Table

_CITATION = tr(
    "Method after Niculiță, M. (2020). Geomorphometric Methods for Burial Mound Recognition and "
    "Extraction from High-Resolution LiDAR DEMs. Sensors 20(4), 1192."
)


def held_out_summary(validation: Validation) -> str:
    """The result of cross-validation in plain sentences."""
    return tr("The forest was tested on ground that it was not trained on.") + f" {summary(validation.evaluation)}"


def training_report(
    trained: TrainedForest, more_tables: Sequence[Table], settings: Mapping[str, object], seed: int, *, shows_map: bool
) -> Report:
    """What a forest found on ground that it had not seen, and what it never had the chance to find."""
    data, validation, (grown, _, recipe) = trained.data, trained.validation, trained.learned
    result, lost = validation.evaluation, data.lost
    remarks = [
        tr(
            "The survey was split into {} regions and {} folds. Each fold was searched with a forest "
            "trained on the other folds, at a threshold chosen on those. The saved model learns from all "
            "folds and accepts scores from {:.2f}. Expect less on another kind of ground."
        ).format(validation.regions, validation.folds, validation.threshold),
        tr("{} of the {} labels were lost before the forest saw them.").format(sum(lost.values()), result.labels),
    ]
    inner_figures, inner_tables = explanation(grown, trained.meanings, seed)
    figures = [
        *evaluation_figures(result, validation.detections.centres, data.labels.centres, shows_map),
        *inner_figures,
    ]
    tables = [
        *evaluation_tables(result, validation.average_precision),
        _lost_table(lost, validation),
        _forest(data, grown, recipe),
        *inner_tables,
        *more_tables,
    ]
    return Report(tr("Mound forest"), held_out_summary(validation), remarks, figures, tables, settings, _CITATION)


def _lost_table(lost: Mapping[str, int], validation: Validation) -> Table:
    left = validation.evaluation.labels
    rows: list[tuple[str, object, int]] = [(tr("Labels on the searched ground"), "", left)]
    for step, count in lost.items():
        left -= count
        rows.append((step.capitalize(), count, left))
    caption = tr("No forest can find a mound that has no candidate. If many are lost, widen the size limits.")
    if len(lost) == 1:
        caption += " " + tr("Give the DEM when training to see the step at which each was lost.")
    return Table(tr("Labels lost before the forest saw them"), (tr("Step"), tr("Lost"), tr("Left")), rows, caption)


def _forest(data: TrainingSet, grown: GrownForest, recipe: ForestRecipe) -> Table:
    rows = [
        (tr("Candidates"), f"{len(data.table):,}"),
        (tr("Mounds among them"), f"{data.positive.sum():,}"),
        (tr("Rows of the Latin hypercube") if recipe.hypercube_rows else tr("Rows learned from"), f"{grown.rows:,}"),
        (tr("Variables used"), tr("{} of {}").format(grown.table.shape[1], data.table.shape[1])),
        (
            tr("Trees, variables per split and fewest rows in a leaf"),
            f"{recipe.trees}, {recipe.variables_per_split}, {recipe.node_size}",
        ),
        (tr("Class priors (other, mound)"), "{}, {}".format(*recipe.priors) if recipe.priors else tr("as in the data")),
        (tr("Out-of-bag error"), f"{grown.out_of_bag_error:.2%}"),
        (tr("Out-of-bag error among mounds"), f"{grown.out_of_bag_positive_error:.0%}"),
    ]
    caption = tr(
        "Out-of-bag error is by majority vote. It is small whenever mounds are rare, and it is not "
        "spatially held out: quote the accuracy above instead."
    )
    return Table(tr("The forest"), ("", tr("Value")), rows, caption)
