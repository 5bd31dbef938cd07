"""How good a land mask is."""

from collections.abc import Mapping

import numpy as np
from sklearn.metrics import balanced_accuracy_score

from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.landcover.land_forest import HeldOutVotes, LandForest
from fieldwalker.core.landcover.samples import Samples
from fieldwalker.core.reports.page import Figure, Report, Table

_CITATION = tr(
    "Method: Berganzo-Besga et al. (2021), Remote Sensing 13(20). Contains modified Copernicus Sentinel data."
)


def accuracies(held_out: HeldOutVotes | None, threshold: float) -> dict[str, float | None]:
    """The share of held-out cells that are right: of all, and as the mean over the two kinds of ground."""
    if held_out is None:
        return {"accuracy": None, "balanced_accuracy": None}
    truth, accepted = held_out.samples.truth, held_out.votes >= threshold
    return {
        "accuracy": float(np.mean(accepted == truth)),
        "balanced_accuracy": float(balanced_accuracy_score(truth, accepted)),
    }


def mask_report(
    forest: LandForest, threshold: float, share: float, overview: Array, settings: Mapping[str, object]
) -> Report:
    """The report on a mask of which `share` is suitable. `overview` is a small copy of the mask."""
    from fieldwalker.core.reports import charts  # Matplotlib takes longer to load than a small mask.

    finding = tr("Mounds are possible on {:.0%} of the ground.").format(share)
    remarks = [
        tr(
            "A mask also hides the mounds on ground that it classifies wrongly. To keep those as rejected "
            "detections, use it in 'Filter detections' after the search."
        )
    ]
    picture = charts.class_map(overview, [tr("Unsuitable"), tr("Suitable")], "BrBG")
    figures, tables = [Figure(tr("The mask"), picture, tr("White has no data."))], []
    if forest.importance is not None:
        order = np.argsort(-forest.importance)[:20]
        names = [forest.bands[index] for index in order]
        bars = charts.bars(names, forest.importance[order], tr("Importance (share of the decrease in impurity)"))
        figures.append(
            Figure(tr("The bands that the random forest uses"), bars, tr("Similar bands share their importance."))
        )
    if forest.held_out:
        samples = forest.held_out.samples
        is_right = (forest.held_out.votes >= threshold) == samples.truth
        finding += " " + tr(
            "On polygons that it did not learn from, the random forest was right on {:.1%} of the cells. It kept "
            "{:.1%} of the suitable ones, and excluded {:.1%} of the others."
        ).format(is_right.mean(), is_right[samples.truth].mean(), is_right[~samples.truth].mean())
        tables.append(_accuracy_by_value(samples, is_right))
    settings = {**settings, "TREES": len(forest.forest.roots), "THRESHOLD": threshold}
    return Report(tr("Land mask"), finding, remarks, figures, tables, settings, _CITATION)


def _accuracy_by_value(samples: Samples, is_right: Booleans) -> Table:
    values, rows = samples.values[samples.polygon], []
    for value in sorted(set(values))[:100]:
        own = values == value
        is_suitable = tr("yes") if samples.truth[own][0] else tr("no")
        polygons = len(set(samples.polygon[own]))
        rows.append((value, is_suitable, polygons, str(own.sum()), f"{is_right[own].mean():.1%}"))
    header = (tr("Value"), tr("Suitable"), tr("Polygons"), tr("Cells"), tr("Right"))
    caption = tr(
        "Each polygon is tested with a forest that did not learn from it. Draw more polygons of the values that "
        "do worst."
    )
    return Table(tr("Accuracy in the test, by value"), header, rows, caption)
