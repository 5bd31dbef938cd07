"""Scoring any layer of finds against known sites."""

from collections import Counter
from contextlib import ExitStack
from typing import Annotated, Literal

import numpy as np
import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.overwriting import protect_inputs
from fieldwalker.common.staging import AnyPath, staged
from fieldwalker.common.verdicts import ID_FIELD, SEARCH_FIELD, TYPE_FIELD, UNSURE
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.layer_target import staged_layer
from fieldwalker.core.geo.sources import AreaInput, VectorInput, paths_of, vector_source
from fieldwalker.core.geo.vectors import Features, find_column, is_blank, read_features
from fieldwalker.core.parameters import MatchingDistance, Range, checked
from fieldwalker.core.reports.evaluation import evaluation_figures, evaluation_tables, finding
from fieldwalker.core.reports.page import Report, Table, names_if
from fieldwalker.core.results import Result
from fieldwalker.core.survey.area import Area, given_area, ground_is_lost, searched_area
from fieldwalker.core.survey.comparison import confusions, known_classes, of_one_class
from fieldwalker.core.survey.labels import class_names, fields_among, keep_searched, read_labels
from fieldwalker.core.survey.matching import Pairs, best_of_overlaps, iou, match, pairs_by_distance, pairs_by_overlap
from fieldwalker.core.survey.merging import is_drawn
from fieldwalker.core.survey.scoring import Evaluation
from fieldwalker.core.survey.search import Searched
from fieldwalker.core.survey.searched_table import searches_behind

_MOST_CLASSES_LISTED = 50


@checked
def score_detections(
    detections: VectorInput,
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
) -> Result:
    """Match finds with labels one to one, best score first, and return precision, recall and AP.

    Only ground that was searched, and lies in `area`, counts. `output` gets hits, misses and false alarms as points.
    Finds on `uncertain` labels count neither way. AP covers all finds; the other figures cover those that score at
    least `threshold`. The report has a map and the layers' names only with `show_coordinates`.
    """
    inputs = paths_of(detections, labels, area, uncertain)
    protect_inputs(inputs, [report, output])
    searches = searches_behind(detections)
    finds, every = (
        _read_finds(detections, score_field, len(searches)),
        read_labels(labels, fields_among(labels, "class", TYPE_FIELD)),
    )
    crs, (searched, remarks) = finds.crs, _judged_area(detections, searches, area)
    is_counted = searched.holds(every) if searched else np.ones(len(every), dtype=bool)
    known = keep_searched(
        every, is_counted, searched.place if searched else finds.centres, searched.crs if searched else crs
    )
    is_inside = searched.holds(finds) if searched else np.ones(len(finds), dtype=bool)
    finds = finds.in_metres() if len(finds) else finds.to_crs(known.crs)
    known, others = known.to_crs(finds.crs), every[~is_counted].to_crs(finds.crs)
    if matching == "iou" and not all(shapely.area(side.shapes).all() for side in (finds, known)):
        raise FieldwalkerError(tr("Matching by IoU needs polygons in both layers. For points, match by distance."))

    scores, found, labelled = finds.columns["score"], class_names(finds), class_names(known)
    pairs = pairs_by_overlap(finds, known, min_iou) if matching == "iou" else pairs_by_distance(finds, known, distance)
    doubts = read_labels(uncertain, verdicts=(UNSURE, "")).to_crs(finds.crs) if uncertain else known[:0]
    others = others[np.isfinite(shapely.bounds(others.shapes)).all(axis=1)]
    # At the edge of the searched ground, a find and its site may lie on different sides.
    excused = [
        np.flatnonzero(~is_inside),
        *(pairs_by_distance(finds, each, distance).finds for each in (doubts, others)),
    ]
    label_of = match(
        of_one_class(pairs, found, labelled, known_classes(found, searches)), scores, np.concatenate(excused)
    )
    if outside := int(np.sum(~is_inside & (label_of < 0))):
        log.warning(tr("{} of {} detections lie off the searched ground and are left out.").format(outside, len(finds)))
    accepted = scores >= (-np.inf if threshold is None else threshold)
    result = Evaluation(scores, label_of, accepted, len(known), searched.km2 if searched else None)
    outcomes = _outcomes(result, finds, known)
    sentence = finding(result, tr("The detections"))
    of_accepted = Pairs(*(column[accepted[pairs.finds]] for column in pairs))
    met = confusions(of_accepted, scores, np.where(accepted, label_of, -1), found, labelled)
    if confused := met.total() - result.hits:
        sentence += " " + tr("{:,} of the missed sites have a detection of another class.").format(confused)

    with ExitStack() as stack:
        if output:
            stack.enter_context(staged_layer(output, inputs)).write([outcomes.to_crs(crs)], "Point")
        if report:
            rule = (
                tr("IoU of at least {:g}").format(min_iou)
                if matching == "iou"
                else tr("centre within {:g} m, or in the outline").format(distance)
            )
            names = {tr("Detections"): vector_source(detections), tr("Labels"): vector_source(labels)}
            settings = names_if(show_coordinates, names) | {tr("A hit"): rule, "THRESHOLD": threshold}
            remarks.insert(0, tr("These figures are a fair test only if the detector was not trained on these labels."))
            figures = evaluation_figures(result, finds.centres, known.centres, show_coordinates)
            tables = [*evaluation_tables(result), *_class_table(met, labelled), *_fit_table(outcomes)]
            Report(tr("Detection score"), sentence, remarks, figures, tables, settings).save(
                stack.enter_context(staged(report))
            )
    log.info(sentence)
    overlaps = _finite(outcomes.columns["iou"])
    return Result(result.figures() | {"mean_iou": float(overlaps.mean()) if len(overlaps) else None})


def _judged_area(
    detections: VectorInput, searches: list[Searched], area: AreaInput | None
) -> tuple[Area | None, list[str]]:
    """The searched ground within `area`, and what the report must say of it."""
    searched = searched_area(searches)
    if area is not None:
        return given_area(area).within(searched) if searched else given_area(area), []
    if searches and not searched:
        raise ground_is_lost(detections, tr("Give that ground as AREA."))
    if not searched:
        return None, [tr("The searched area is unknown. Give AREA to get false positives per km².")]
    if all(each.is_exact for each in searches):
        return searched, []
    remark = tr(
        "An earlier version of Fieldwalker searched only a part of its DEM and did not record which, so all known "
        "sites within the DEM's rectangle count. Search again, or give that part as AREA."
    )
    log.warning(remark)
    return searched, [remark]


def _read_finds(detections: VectorInput, score_field: str | None, searches: int) -> Features:
    """With `score` and `class`. Drawn rows are not the detector's, and what several searches found counts once."""
    source, field = vector_source(detections), score_field or find_column(detections, "score")
    finds = read_features(source, [*([field] if field else []), *fields_among(source, "class", SEARCH_FIELD, ID_FIELD)])
    if field is None:
        log.warning(
            tr("{} has no 'score' field, so its finds all rank alike. SCORE_FIELD names another.").format(source)
        )
    elif (is_unscored := is_blank(finds.columns[field])).any():
        if is_unscored.all() and not is_drawn(finds).all():
            raise FieldwalkerError(tr("The field '{}' of {} is empty. Set SCORE_FIELD.").format(field, source))
        log.info(
            tr("{:,} row(s) have no score, as drawn ones do. They count neither for nor against the detector.").format(
                is_unscored.sum()
            )
        )
        finds = finds[~is_unscored]
    try:
        scores = finds.columns[field].astype(np.float64) if field else np.ones(len(finds))
        if not np.isfinite(scores).all():
            raise ValueError(field)
    except (TypeError, ValueError) as error:
        raise FieldwalkerError(
            tr("The field '{}' of {} is not a number. Set SCORE_FIELD.").format(field, source)
        ) from error
    finds, ids = finds.with_columns({"score": scores}), finds.column(ID_FIELD)
    is_merged = searches > 1 or (searches == 1 and ids is not None and len(set(ids)) < len(ids))
    return finds[np.sort(best_of_overlaps(finds.shapes, scores))] if is_merged else finds


def _class_table(met: Counter[tuple[str, str]], labelled: Array) -> list[Table]:
    found, totals = sorted({name for _, name in met}), Counter(labelled.tolist())
    if not (any(found) and any(totals)):
        return []
    rows = [
        (name or tr("no class"), *(met[name, each] for each in found), total - sum(met[name, each] for each in found))
        for name, total in totals.most_common(_MOST_CLASSES_LISTED)
    ]
    caption = tr(
        "A row for each class of known site, and a column for what the detector called it. A site of a class that "
        "the detector knows is a hit only if it was called that. A site of any other class is a hit in any column."
    )
    return [Table(tr("Classes"), (tr("Known as"), *found, tr("Not found")), rows, caption)]


def _outcomes(result: Evaluation, finds: Features, labels: Features) -> Features:
    def points(features: Features, outcome: str, **values: Array) -> Features:
        blank = {name: np.full(len(features), np.nan) for name in ("score", "distance", "iou")}
        columns = {"outcome": np.full(len(features), outcome, dtype=object), **blank, **values}
        return Features(np.asarray(shapely.centroid(features.shapes)), columns, finds.crs)

    hits, matched, alarms = finds[result.is_hit], labels[result.label_of[result.is_hit]], finds[result.is_false_alarm]
    fit = {"distance": np.hypot(*(hits.centres - matched.centres).T).round(2), "iou": iou(hits.shapes, matched.shapes)}
    return Features.joined(
        [
            points(hits, "hit", score=hits.columns["score"], **fit),
            points(labels[result.is_missed], "miss"),
            points(alarms, "false alarm", score=alarms.columns["score"]),
        ]
    )


def _finite(values: Array) -> Array:
    return np.asarray(values[np.isfinite(values)])


def _fit_table(outcomes: Features) -> list[Table]:
    measures = {tr("Distance between centres, m"): "distance", tr("Outline overlap (IoU)"): "iou"}
    rows = [
        (name, *(f"{figure:.2f}" for figure in (values.mean(), values.min(), np.median(values), values.max())))
        for name, column in measures.items()
        if len(values := _finite(outcomes.columns[column]))
    ]
    caption = tr("IoU is the shared area over the joint area: 1 for the same outline. It needs polygons on both sides.")
    return (
        [Table(tr("How well the hits fit"), ("", tr("Mean"), tr("Least"), tr("Median"), tr("Greatest")), rows, caption)]
        if rows
        else []
    )
