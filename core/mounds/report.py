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
    return (
        tr("The random forest was tested on ground that it did not learn from.") + f" {summary(validation.evaluation)}"
    )


def training_report(
    trained: TrainedForest, more_tables: Sequence[Table], settings: Mapping[str, object], seed: int, *, shows_map: bool
) -> Report:
    """What a forest found on ground that it had not seen, and what it never had the chance to find."""
    data, validation, (grown, _, recipe) = trained.data, trained.validation, trained.learned
    result, lost = validation.evaluation, data.lost
    remarks = [
        tr(
            "The area was split into {} regions, which were tested in {} rounds. In each round, a forest learned "
            "from the other regions, and its minimum score was chosen there. The saved model learned from all "
            "regions, and its minimum score is {:.2f}. Expect worse results on another kind of ground."
        ).format(validation.regions, validation.folds, validation.threshold),
        tr("{} of the {} known mounds have no candidate, so the random forest cannot find them.").format(
            sum(lost.values()), result.labels
        ),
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
    return Report(
        tr("Random forest for mounds"), held_out_summary(validation), remarks, figures, tables, settings, _CITATION
    )


def _lost_table(lost: Mapping[str, int], validation: Validation) -> Table:
    left = validation.evaluation.labels
    rows: list[tuple[str, object, int]] = [(tr("Known mounds on the searched ground"), "", left)]
    for step, count in lost.items():
        left -= count
        rows.append((step[0].upper() + step[1:], count, left))
    caption = tr("A random forest cannot find a mound that has no candidate. If many have none, widen the size limits.")
    if len(lost) == 1:
        caption += " " + tr("To see why each has none, give the DEM when you train.")
    return Table(tr("Known mounds without a candidate"), (tr("Step"), tr("Lost"), tr("Left")), rows, caption)


def _forest(data: TrainingSet, grown: GrownForest, recipe: ForestRecipe) -> Table:
    rows = [
        (tr("Candidates"), f"{len(data.table):,}"),
        (tr("Mounds among them"), f"{data.positive.sum():,}"),
        (tr("Rows of the Latin hypercube") if recipe.hypercube_rows else tr("Rows learned from"), f"{grown.rows:,}"),
        (tr("Variables used"), tr("{} of {}").format(grown.table.shape[1], data.table.shape[1])),
        (
            tr("Trees, variables at each split, and minimum rows in a leaf"),
            f"{recipe.trees}, {recipe.variables_per_split}, {recipe.node_size}",
        ),
        (tr("Class priors (other, mound)"), "{}, {}".format(*recipe.priors) if recipe.priors else tr("as in the data")),
        (tr("Out-of-bag error"), f"{grown.out_of_bag_error:.2%}"),
        (tr("Out-of-bag error among mounds"), f"{grown.out_of_bag_positive_error:.0%}"),
    ]
    caption = tr(
        "The out-of-bag error is small whenever mounds are rare, and it is not from a test on other ground. Quote "
        "the accuracy above instead."
    )
    return Table(tr("The random forest"), ("", tr("Value")), rows, caption)
