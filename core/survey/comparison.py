"""Detections against known sites, by class and on the ground that was searched."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.results import Result
from fieldwalker.core.survey.area import Area
from fieldwalker.core.survey.detections import Detections
from fieldwalker.core.survey.labels import class_names, keep_searched
from fieldwalker.core.survey.matching import Pairs, assign, iou, pairs_by_distance, pairs_by_overlap
from fieldwalker.core.survey.scoring import Evaluation

# A search with the bundled detector does not list its classes, so these stand for what its stored layers mean.
_CLASSES_IF_BUNDLED = {"mound", "pit", "ring", "hearth"}


class MatchingRule(NamedTuple):
    """A hit has its centre within `distance` metres of a site or in its outline; or, if that is set, `min_iou`."""

    distance: float
    min_iou: float | None = None

    def pairs(self, detections: Features, sites: Features) -> Pairs:
        """Those that may match."""
        if self.min_iou is None:
            return pairs_by_distance(detections, sites, self.distance)
        if not all(shapely.area(each.shapes).all() for each in (detections, sites)):
            raise FieldwalkerError(
                tr("Matching by overlap (IoU) needs polygons in both layers. For points, match by distance.")
            )
        return pairs_by_overlap(detections, sites, self.min_iou)


class Score(Result):
    """How well some detections did.

    Its figures are `precision`, `recall`, `ap`, `hits`, `misses`, `false_alarms`, `false_alarms_per_km2` and
    `mean_iou`. `outcomes.to_geodataframe()` has a point for each hit, miss and false alarm. `confusions` counts how
    often a site of one class met a detection of another, or of the same.
    """

    def __init__(self, detections: Features, sites: Features, evaluation: Evaluation, pairs: Pairs) -> None:
        self.sites, self.evaluation = sites, evaluation
        self.outcomes = _outcomes(evaluation, detections, sites)
        self.confusions = _confusions(evaluation, pairs, class_names(detections), class_names(sites))
        overlaps = self.outcomes.columns["iou"]
        mean_iou = float(np.nanmean(overlaps)) if np.isfinite(overlaps).any() else None
        super().__init__(evaluation.figures(), mean_iou=mean_iou, detections=detections)


def compare(
    detections: Detections,
    sites: Features,
    rule: MatchingRule,
    *,
    area: Area | None = None,
    uncertain: Features | None = None,
    threshold: float | None = None,
) -> Score:
    """Score detections that all have a `score`. Only `area` counts, and detections on `uncertain` sites do not."""
    is_counted = area.holds(sites) if area else np.ones(len(sites), dtype=bool)
    is_inside = area.holds(detections) if area else np.ones(len(detections), dtype=bool)
    place, place_crs = (area.place, area.crs) if area else (detections.centres, detections.crs)
    counted = keep_searched(sites, is_counted, place, place_crs)

    detections = detections.in_metres() if len(detections) else detections.to_crs(counted.crs)
    counted = counted.to_crs(detections.crs)
    excused = [np.flatnonzero(~is_inside)]
    # At the edge of the searched ground, a detection and its site may lie on different sides.
    for others in (sites[~is_counted], uncertain) if uncertain else (sites[~is_counted],):
        others = others.to_crs(detections.crs)
        others = others[np.isfinite(shapely.bounds(others.shapes)).all(axis=1)]
        excused.append(pairs_by_distance(detections, others, rule.distance).detections)

    pairs = rule.pairs(detections, counted)
    evaluation = Evaluation.of(
        _of_one_class(pairs, detections, counted),
        detections.columns["score"],
        len(counted),
        threshold=threshold,
        excused=np.concatenate(excused),
        km2=area.km2 if area else None,
    )
    if outside := int(np.sum(~is_inside & (evaluation.label_of < 0))):
        text = tr("{} of {} detections lie outside the searched ground and are left out.")
        log.warning(text.format(outside, len(detections)))
    return Score(detections, counted, evaluation, pairs)


def _known_classes(detections: Detections) -> set[str]:
    """The classes that the detector can tell apart: as its searches record them, or as its detections show."""
    records = [each.record for each in detections.searches]
    recorded = {name for record in records for name in record.classes or ()}
    names = recorded | set(class_names(detections)) - {""}
    is_bundled = any(record.settings.get("model") == "bundled" for record in records)
    looks_bundled = not recorded and names and names <= _CLASSES_IF_BUNDLED
    return names | _CLASSES_IF_BUNDLED if is_bundled or looks_bundled else names


def _of_one_class(pairs: Pairs, detections: Detections, sites: Features) -> Pairs:
    """A site of a known class needs a detection of that class. Any other name, and no name, fits all."""
    detected, known = class_names(detections)[pairs.detections], class_names(sites)[pairs.labels]
    return pairs.where((detected == known) | (detected == "") | ~np.isin(known, list(_known_classes(detections))))


def _confusions(result: Evaluation, pairs: Pairs, detected: Array, known: Array) -> Counter[tuple[str, str]]:
    """Hits come first. Then the accepted detections and the sites that are left meet whatever their class."""
    site_of = np.where(result.is_hit, result.label_of, -1)
    is_free = (result.accepted & ~result.is_hit)[pairs.detections] & result.is_missed[pairs.labels]
    site_of = np.where(result.is_hit, site_of, assign(pairs.where(is_free), result.scores))
    return Counter(zip(known[site_of[site_of >= 0]].tolist(), detected[site_of >= 0].tolist(), strict=True))


def _outcomes(result: Evaluation, detections: Features, sites: Features) -> Features:
    def points(features: Features, outcome: str, **values: Array) -> Features:
        blank = {name: np.full(len(features), np.nan) for name in ("score", "distance", "iou")}
        columns = {"outcome": np.full(len(features), outcome, dtype=object), **blank, **values}
        return Features(np.asarray(shapely.centroid(features.shapes)), columns, detections.crs)

    hits, matched = detections[result.is_hit], sites[result.label_of[result.is_hit]]
    alarms = detections[result.is_false_alarm]
    distances = np.hypot(*(hits.centres - matched.centres).T).round(2)
    return Features.joined(
        [
            points(hits, "hit", score=hits.columns["score"], distance=distances, iou=iou(hits.shapes, matched.shapes)),
            points(sites[result.is_missed], "miss"),
            points(alarms, "false alarm", score=alarms.columns["score"]),
        ]
    )
