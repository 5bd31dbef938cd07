"""The parts of a report that say how well a detector did."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from fieldwalker.common.language import tr, trn
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.learning.metrics import Estimate
from fieldwalker.core.reports import charts
from fieldwalker.core.reports.page import Figure, Report, Table
from fieldwalker.core.survey.comparison import Score
from fieldwalker.core.survey.labels import class_names
from fieldwalker.core.survey.scoring import Evaluation

_MOST_CLASSES_LISTED = 50


def summary(result: Evaluation) -> str:
    """The result in one plain sentence."""
    count, per_km2 = result.false_alarms, result.false_alarms_per_km2
    figures = result.hits, result.labels, result.recall.value, count
    if per_km2 is None:
        return trn(
            "The search found {:,} of {:,} known sites ({:.0%}), with {:,} false alarm.",
            "The search found {:,} of {:,} known sites ({:.0%}), with {:,} false alarms.",
            count,
        ).format(*figures)
    return trn(
        "The search found {:,} of {:,} known sites ({:.0%}), with {:,} false alarm ({:,.2f} per km²).",
        "The search found {:,} of {:,} known sites ({:.0%}), with {:,} false alarms ({:,.2f} per km²).",
        count,
    ).format(*figures, per_km2.value)


def score_summary(score: Score) -> str:
    """`summary`, with the sites that were taken for something else."""
    if confused := score.confusions.total() - score.evaluation.hits:
        text = tr("{:,} of the missed sites have a detection of another class.")
        return f"{summary(score.evaluation)} {text.format(confused)}"
    return summary(score.evaluation)


def score_report(score: Score, remarks: Sequence[str], settings: Mapping[str, object], *, shows_map: bool) -> Report:
    """The report on detections that were compared with known sites."""
    fairness = tr("These figures are a fair test only if the detector did not learn from these sites.")
    figures = evaluation_figures(score.evaluation, score.detections.centres, score.sites.centres, shows_map)
    tables = [*evaluation_tables(score.evaluation), *_class_table(score), *_fit_table(score.outcomes)]
    return Report(
        tr("Detections compared with known sites"),
        score_summary(score),
        [fairness, *remarks],
        figures,
        tables,
        settings,
    )


def outcome_map(result: Evaluation, detections: Array, labels: Array) -> Figure:
    """A map from x and y in metres. It is to scale, so one known site places all the others."""
    layers = {
        tr("False alarms"): (detections[result.is_false_alarm], "x", charts.RED),
        tr("Hits"): (detections[result.is_hit], "o", charts.BLUE),
        tr("Misses"): (labels[result.is_missed], "^", charts.ORANGE),
    }
    return Figure(
        tr("Hits, misses and false alarms"),
        charts.point_map(layers, np.concatenate([detections, labels]).min(axis=0)),
        tr(
            "A false alarm is a detection without a known site. Some may be sites that nobody has recorded. The "
            "map is to scale, so a reader who knows one site can locate the others. Do not publish it."
        ),
    )


def evaluation_figures(result: Evaluation, detections: Array, labels: Array, shows_map: bool) -> list[Figure]:
    """The precision-recall curve, after the map of the outcomes if that is asked for."""
    curve = result.curve()
    return [
        *([outcome_map(result, detections, labels)] if shows_map else []),
        Figure(
            tr("Precision against recall"),
            charts.precision_recall(curve.recall, curve.precision, (result.recall.value, result.precision.value)),
            tr(
                "The line follows the list of detections from the best to the worst. More sites are found, but "
                "with more false alarms. The dot is the result stated above. Average precision is the area under "
                "the line."
            ),
        ),
    ]


def evaluation_tables(result: Evaluation, average_precision: Estimate | None = None) -> list[Table]:
    """The rates with their intervals, and the confusion counts."""

    def row(name: str, estimate: Estimate) -> tuple[str, str, str]:
        return name, f"{estimate.value:,.2f}", tr("{:,.2f} to {:,.2f}").format(estimate.low, estimate.high)

    rates = [row(tr("Precision"), result.precision), row(tr("Recall"), result.recall)]
    if per_km2 := result.false_alarms_per_km2:
        rates.append(row(tr("False alarms per km², over {:,.2f} km²").format(result.km2), per_km2))
    name = tr("Average precision (AP)")
    rates.append(
        row(name, average_precision) if average_precision else (name, f"{result.curve().average_precision:.2f}", "")
    )
    rejections = f"{result.correct_rejections:,}" if not result.accepted.all() else tr("not counted")
    counts = [
        (tr("Detected"), tr("Hits: {:,}").format(result.hits), tr("False alarms: {:,}").format(result.false_alarms)),
        (tr("Not detected"), tr("Misses: {:,}").format(result.labels - result.hits), rejections),
    ]
    return [
        Table(
            tr("Accuracy"),
            (tr("Measure"), tr("Value"), tr("95% interval")),
            rates,
            tr(
                "Recall counts every known site, also those that have no candidate. The intervals treat sites as "
                "independent, so they are somewhat too narrow where sites cluster."
            ),
        ),
        Table(tr("Detections against known sites"), ("", tr("Known site"), tr("No known site")), counts),
    ]


def _class_table(score: Score) -> list[Table]:
    met, totals = score.confusions, Counter(class_names(score.sites).tolist())
    detected = sorted({name for _, name in met})
    if not (any(detected) and any(totals)):
        return []
    rows = []
    for name, total in totals.most_common(_MOST_CLASSES_LISTED):
        counts = [met[name, each] for each in detected]
        rows.append((name or tr("no class"), *counts, total - sum(counts)))
    caption = tr(
        "There is a row for each class of known site, and a column for each class that the detector gave. If the "
        "detector knows a site's class, only that class is a hit. Otherwise any class is a hit."
    )
    return [Table(tr("Classes"), (tr("Known as"), *detected, tr("Not found")), rows, caption)]


def _fit_table(outcomes: Features) -> list[Table]:
    rows = []
    for name, column in ((tr("Distance between centres, m"), "distance"), (tr("Outline overlap (IoU)"), "iou")):
        values = outcomes.columns[column][np.isfinite(outcomes.columns[column])]
        if len(values):
            figures = values.mean(), values.min(), np.median(values), values.max()
            rows.append((name, *(f"{figure:.2f}" for figure in figures)))
    header = ("", tr("Mean"), tr("Minimum"), tr("Median"), tr("Maximum"))
    caption = tr(
        "The overlap (IoU) is the shared area divided by the joint area, so 1 means the same outline. Both layers "
        "must have polygons."
    )
    return [Table(tr("How well the hits fit"), header, rows, caption)] if rows else []
