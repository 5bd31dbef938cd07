"""The parts of a report that say how well a detector did."""

import numpy as np

from fieldwalker.common.language import tr, trn
from fieldwalker.core.arrays import Array
from fieldwalker.core.learning.metrics import Estimate
from fieldwalker.core.reports import charts
from fieldwalker.core.reports.page import Figure, Table
from fieldwalker.core.survey.scoring import Evaluation


def finding(result: Evaluation, subject: str) -> str:
    """The result in one plain sentence."""
    alarms = trn("{:,} false alarm", "{:,} false alarms", result.false_alarms).format(result.false_alarms)
    per_km2 = result.false_alarms_per_km2
    density = tr(" ({:,.2f} per km²)").format(per_km2.value) if per_km2 else ""
    found = tr("{:,} of {:,} known sites ({:.0%})").format(result.hits, result.labels, result.recall.value)
    return tr("{} found {}, with {}{}.").format(subject, found, alarms, density)


def outcome_map(result: Evaluation, finds: Array, labels: Array) -> Figure:
    """Positions are x and y in metres. It is to scale, so one known site places all the others."""
    layers = {
        tr("False alarms"): (finds[result.is_false_alarm], "x", charts.RED),
        tr("Hits"): (finds[result.is_hit], "o", charts.BLUE),
        tr("Misses"): (labels[result.is_missed], "^", charts.ORANGE),
    }
    return Figure(
        tr("Hits, misses and false alarms"),
        charts.point_map(layers, np.concatenate([finds, labels]).min(axis=0)),
        tr(
            "A false alarm is a find with no label; some may be sites that nobody has recorded. The map is to "
            "scale, so a reader who knows one site can locate the others. Do not publish it."
        ),
    )


def evaluation_figures(result: Evaluation, finds: Array, labels: Array, shows_map: bool) -> list[Figure]:
    """The precision-recall curve, after the map of the outcomes if that is asked for."""
    curve = result.curve()
    return [
        *([outcome_map(result, finds, labels)] if shows_map else []),
        Figure(
            tr("Precision against recall"),
            charts.precision_recall(curve.recall, curve.precision, (result.recall.value, result.precision.value)),
            tr(
                "Going down the ranked list moves to the right: more sites are found, at the price of more "
                "false alarms. The dot is the result stated above. Average precision is the area under the "
                "line."
            ),
        ),
    ]


def evaluation_tables(result: Evaluation, average_precision: Estimate | None = None) -> list[Table]:
    """The rates with their intervals, and the confusion counts."""

    def row(name: str, estimate: Estimate) -> tuple[str, str, str]:
        return name, f"{estimate.value:,.2f}", tr("{:,.2f} to {:,.2f}").format(estimate.low, estimate.high)

    rates = [row(tr("Precision"), result.precision), row(tr("Recall (sensitivity)"), result.recall)]
    if per_km2 := result.false_alarms_per_km2:
        rates.append(row(tr("False positives per km², over {:,.2f} km²").format(result.km2), per_km2))
    name = tr("Average precision (AP)")
    rates.append(
        row(name, average_precision) if average_precision else (name, f"{result.curve().average_precision:.2f}", "")
    )
    rejections = f"{result.correct_rejections:,}" if not result.accepted.all() else tr("not counted")
    counts = [
        (tr("Accepted"), tr("{:,} hits").format(result.hits), tr("{:,} false alarms").format(result.false_alarms)),
        (tr("Not accepted"), tr("{:,} misses").format(result.labels - result.hits), rejections),
    ]
    return [
        Table(
            tr("Accuracy"),
            (tr("Measure"), tr("Value"), tr("95% interval")),
            rates,
            tr(
                "Recall counts every label, also those that never became a candidate. The intervals of "
                "precision, recall and false positives treat sites as independent, so they are somewhat "
                "narrow where sites cluster."
            ),
        ),
        Table(tr("Confusion counts"), ("", tr("Known site"), tr("No known site")), counts),
    ]
