"""The report on a trained mound forest."""

from collections.abc import Mapping

from fieldwalker.common.language import tr
from fieldwalker.core.learning.forest import ForestRecipe
from fieldwalker.core.learning.growing import GrownForest
from fieldwalker.core.mounds.insight import insight
from fieldwalker.core.mounds.validation import TrainingSet, Validation
from fieldwalker.core.reports.evaluation import evaluation_figures, evaluation_tables, finding
from fieldwalker.core.reports.page import Report, Table

_CITATION = tr(
    "Method after Niculiță, M. (2020). Geomorphometric Methods for Burial Mound Recognition and "
    "Extraction from High-Resolution LiDAR DEMs. Sensors 20(4), 1192."
)


def training_report(
    data: TrainingSet,
    validation: Validation,
    grown: GrownForest,
    meanings: Mapping[str, str],
    recipe: ForestRecipe,
    losses: Mapping[str, int],
    settings: Mapping[str, object],
    seed: int,
    shows_map: bool,
) -> Report:
    """What a forest found on ground that it had not seen, and what it never had the chance to find."""
    result = validation.evaluation
    remarks = [
        tr(
            "The survey was split into {} regions and {} folds. Each fold was searched with a forest "
            "trained on the other folds, at a threshold chosen on those. The saved model learns from all "
            "folds and accepts scores from {:.2f}. Expect less on another kind of ground."
        ).format(validation.regions, validation.folds, validation.threshold),
        tr("{} of the {} labels were lost before the forest saw them.").format(sum(losses.values()), result.labels),
    ]
    inner_figures, inner_tables = insight(grown, meanings, seed)
    figures = [*evaluation_figures(result, validation.finds.centres, data.labels.centres, shows_map), *inner_figures]
    tables = [
        *evaluation_tables(result, validation.average_precision),
        _losses(losses, validation),
        _forest(data, grown, recipe),
        *inner_tables,
    ]
    sentence = finding(result, tr("On ground that it was not trained on, the forest"))
    return Report(tr("Mound forest"), sentence, remarks, figures, tables, settings, _CITATION)


def _losses(losses: Mapping[str, int], validation: Validation) -> Table:
    left = validation.evaluation.labels
    rows: list[tuple[str, object, int]] = [(tr("Labels on the searched ground"), "", left)]
    for step, lost in losses.items():
        left -= lost
        rows.append((step.capitalize(), lost, left))
    caption = tr("No forest can find a mound that has no candidate. If many are lost, widen the size limits.")
    if len(losses) == 1:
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
