"""Scoring any layer of detections against known sites."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.staging import AnyPath
from fieldwalker.common.verdicts import ID_FIELD, TYPE_FIELD, UNSURE
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import AreaInput, VectorInput, vector_source
from fieldwalker.core.geo.vectors import is_blank
from fieldwalker.core.parameters import MatchingDistance, Range, checked
from fieldwalker.core.reports.evaluation import score_report, score_summary
from fieldwalker.core.reports.page import names_if
from fieldwalker.core.survey.area import Area, judged_area
from fieldwalker.core.survey.comparison import MatchingRule, Score, compare
from fieldwalker.core.survey.detections import Detections, DetectionsInput
from fieldwalker.core.survey.labels import fields_among, read_labels
from fieldwalker.core.survey.matching import best_of_overlaps
from fieldwalker.core.survey.merging import is_drawn


@checked
def score_detections(
    detections: DetectionsInput,
    labels: VectorInput,
    report: AnyPath | None = None,
    output: AnyPath | None = None,
    *,
    area: AreaInput | None = None,
    uncertain: VectorInput | None = None,
    matching: Literal["distance", "iou"] = "distance",
    distance: MatchingDistance = 10.0,
    min_iou: Annotated[float, Range(0.01, 1)] = 0.5,
    score_field: str | None = None,
    threshold: Annotated[float, Range(-1e9, 1e9)] | None = None,
    show_coordinates: bool = False,
) -> Score:
    """Match detections with known sites one to one, best score first, on the ground that was searched.

    Args:
        detections: Those of any search, or of another program.
        labels: The known sites, as points or polygons.
        report: An HTML file with the figures, their intervals and the precision-recall curve.
        output: A layer for the hits, misses and false alarms, as points.
        area: Polygons or a DEM. Only searched ground within it counts.
        uncertain: Sites on which a detection counts as neither right nor wrong.
        matching: By the distance between centres, or by the intersection over union of outlines.
        distance: The metres within which a centre matches. One inside a site's outline always does.
        min_iou: The intersection over union from which outlines match.
        score_field: The field that ranks the detections. If None, `score`.
        threshold: Detections below this score count only towards average precision.
        show_coordinates: Whether the report has a map and the layers' names.

    Returns:
        A `Score`.

    Example:
        score = fw.score(fw.detect("dem.tif"), "labels.gpkg")
        print(score.recall, score.precision, score.ap)
    """
    name = tr("The search") if isinstance(detections, Detections) else vector_source(detections)
    with Outputs(detections, labels, area, uncertain) as outputs:
        target, report_draft = outputs.layer(output), outputs.file(report)
        scored = _scored(Detections.of(detections), score_field, name)
        sites = read_labels(labels, fields_among(labels, "class", TYPE_FIELD))
        judged, remarks = _judged_area(scored, area, name)
        rule = MatchingRule(distance, min_iou if matching == "iou" else None)
        doubts = read_labels(uncertain, verdicts=(UNSURE, "")) if uncertain else None
        score = compare(scored, sites, rule, area=judged, uncertain=doubts, threshold=threshold)
        if target:
            target.write([score.outcomes.to_crs(scored.crs)], "Point")
        if report_draft:
            settings = names_if(show_coordinates, {tr("Detections"): name, tr("Examples"): vector_source(labels)})
            settings |= {tr("A hit"): _in_words(rule), "THRESHOLD": threshold}
            score_report(score, remarks, settings, shows_map=show_coordinates).save(report_draft)
    log.info(score_summary(score))
    return score


def _in_words(rule: MatchingRule) -> str:
    if rule.min_iou is None:
        return tr("the centre is within {:g} m, or inside the outline").format(rule.distance)
    return tr("the outline overlap (IoU) is at least {:g}").format(rule.min_iou)


def _judged_area(detections: Detections, area: AreaInput | None, name: object) -> tuple[Area | None, list[str]]:
    """The searched ground within `area`, and what the report must say of it."""
    searched = judged_area(detections.searches, area, name)
    if not searched:
        return None, [tr("The searched area is unknown. Give AREA to get false alarms per km².")]
    if area is not None or all(each.is_exact for each in detections.searches):
        return searched, []
    remark = tr(
        "An earlier version of Fieldwalker searched only a part of its DEM, and did not record which part. So all "
        "known sites within the DEM's rectangle count. Search again, or give that part as AREA."
    )
    log.warning(remark)
    return searched, [remark]


def _scored(detections: Detections, score_field: str | None, name: object) -> Detections:
    """The rows that have a score, with it as `score`. What several searches found counts once."""
    field = score_field or "score"
    given = detections.column(field)
    if given is None and score_field:
        raise FieldwalkerError(tr("{} has no field '{}'. Choose another layer or field.").format(name, field))
    if given is None:
        text = tr(
            "{} has no field 'score', so all its detections have the same rank. Set SCORE_FIELD to use another field."
        )
        log.warning(text.format(name))
        given = np.ones(len(detections))
    if (is_unscored := is_blank(given)).any():
        if is_unscored.all() and not is_drawn(detections).all():
            raise FieldwalkerError(tr("The field '{}' of {} is empty. Set SCORE_FIELD.").format(field, name))
        text = tr(
            "Rows without a score, such as drawn ones, count neither for nor against the detector. Their number: {:,}."
        )
        log.info(text.format(is_unscored.sum()))
    try:
        scores = np.asarray_chkfinite(given[~is_unscored], dtype=np.float64)
    except (TypeError, ValueError) as error:
        text = tr("The field '{}' of {} is not a number. Set SCORE_FIELD.")
        raise FieldwalkerError(text.format(field, name)) from error
    # Only the detector is judged, so a reviewer's type does not replace its class.
    kept = {key: each for key in ("class", ID_FIELD) if (each := detections.column(key)) is not None}
    scored = replace(detections, columns=kept)[~is_unscored].with_columns({"score": scores})
    ids, searches = scored.column(ID_FIELD), len(scored.searches)
    is_merged = searches > 1 or (searches == 1 and ids is not None and len(set(ids)) < len(ids))
    return scored[np.sort(best_of_overlaps(scored.shapes, scores))] if is_merged else scored
