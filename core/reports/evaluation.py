"""The parts of a report that say how well a detector did."""

import numpy as np

from fieldwalker.core.arrays import Array
from fieldwalker.core.learning.scoring import Estimate, Evaluation
from fieldwalker.core.reports import charts
from fieldwalker.core.reports.page import Figure, Table


def finding(result: Evaluation, subject: str) -> str:
    """The result in one plain sentence."""
    alarms = f"{result.false_alarms:,} false alarm{'' if result.false_alarms == 1 else 's'}"
    per_km2 = result.false_alarms_per_km2
    density = f" ({per_km2.value:,.2f} per km²)" if per_km2 else ""
    found = f"{result.hits:,} of {result.labels:,} known sites ({result.recall.value:.0%})"
    return f"{subject} found {found}, with {alarms}{density}."


def evaluation_figures(result: Evaluation, finds: Array, labels: Array) -> list[Figure]:
    """A map of the outcomes and the precision-recall curve. Positions are x and y in metres."""
    layers = {
        "False alarms": (finds[result.is_false_alarm], "x", charts.RED),
        "Hits": (finds[result.is_hit], "o", charts.BLUE),
        "Misses": (labels[result.is_missed], "^", charts.ORANGE),
    }
    curve = result.curve()
    return [
        Figure(
            "Hits, misses and false alarms",
            charts.point_map(layers, np.concatenate([finds, labels]).min(axis=0)),
            "A false alarm is a find with no label; some may be sites that nobody has recorded. "
            "Distances are from a corner of the survey, so the map gives no coordinates away.",
        ),
        Figure(
            "Precision against recall",
            charts.precision_recall(curve.recall, curve.precision, (result.recall.value, result.precision.value)),
            "Going down the ranked list moves to the right: more sites are found, at the price of more false alarms. "
            "The dot is the result stated above. Average precision is the area under the line.",
        ),
    ]


def evaluation_tables(result: Evaluation, average_precision: Estimate | None = None) -> list[Table]:
    """The rates with their intervals, and the confusion counts."""

    def row(name: str, estimate: Estimate) -> tuple[str, str, str]:
        return name, f"{estimate.value:,.2f}", f"{estimate.low:,.2f} to {estimate.high:,.2f}"

    rates = [row("Precision", result.precision), row("Recall (sensitivity)", result.recall)]
    if per_km2 := result.false_alarms_per_km2:
        rates.append(row(f"False positives per km², over {result.km2:,.2f} km²", per_km2))
    name = "Average precision (AP)"
    rates.append(
        row(name, average_precision) if average_precision else (name, f"{result.curve().average_precision:.2f}", "")
    )
    rejections = f"{result.correct_rejections:,}" if not result.accepted.all() else "not counted"
    counts = [
        ("Accepted", f"{result.hits:,} hits", f"{result.false_alarms:,} false alarms"),
        ("Not accepted", f"{result.labels - result.hits:,} misses", rejections),
    ]
    return [
        Table(
            "Accuracy",
            ("Measure", "Value", "95% interval"),
            rates,
            "Recall counts every label, also those that never became a candidate. The intervals of precision, recall "
            "and false positives treat sites as independent, so they are somewhat narrow where sites cluster.",
        ),
        Table("Confusion counts", ("", "Known site", "No known site"), counts),
    ]
