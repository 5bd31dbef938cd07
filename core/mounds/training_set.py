"""Candidates and known mounds, paired up as the rows that a forest learns from."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.verdicts import SEARCH_FIELD, UNSURE
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.sources import VectorInput, vector_source
from fieldwalker.core.geo.vectors import Features, column_names, read_features
from fieldwalker.core.learning.folds import group_of_nearest, numbered, spatial_groups
from fieldwalker.core.mounds.extra_variables import extra_variables_among
from fieldwalker.core.mounds.lost_labels import count_lost_labels, losses_in_words
from fieldwalker.core.mounds.method import Method
from fieldwalker.core.mounds.model import variable_table
from fieldwalker.core.mounds.validation import TrainingSet
from fieldwalker.core.survey.area import Area, area_with_heights, ground_is_lost, searched_area
from fieldwalker.core.survey.labels import fields_among, is_reviewed, keep_searched, read_labels
from fieldwalker.core.survey.matching import pairs_by_distance
from fieldwalker.core.survey.merging import is_drawn
from fieldwalker.core.survey.record import Searched, corners_of

_FEWEST_MOUNDS = 3
_REGIONS_PER_FOLD = 4


class Pairing(NamedTuple):
    """Labels pair with candidates within `distance` metres. Regions are by `group_field`, or else clustered."""

    method: Method
    distance: float
    group_field: str | None
    folds: int
    seed: int


def read_training_set(
    candidates: VectorInput,
    searches: list[Searched],
    labels: VectorInput,
    uncertain: VectorInput | None,
    dem: Dem | None,
    pairing: Pairing,
) -> TrainingSet:
    """Every candidate away from `labels` and `uncertain` is no mound. With the DEM, lost labels are traced."""
    method, distance = pairing.method, pairing.distance
    meanings = {**method.variables, **extra_variables_among(column_names(candidates))}
    # A group field belongs to the labels, or failing that to the candidates, as a merge leaves it.
    grouping = [pairing.group_field] if pairing.group_field else []
    of_candidates = [] if fields_among(labels, *grouping) else fields_among(candidates, *grouping)
    found = read_features(candidates, [*meanings, SEARCH_FIELD, *of_candidates])
    found = found[~is_drawn(found)].in_metres().in_place_order()
    area = _searched_area(candidates, searches, dem)
    known = read_labels(labels, [] if of_candidates else grouping)
    known = keep_searched(known, area.holds(known), area.place, area.crs).to_crs(found.crs).in_place_order()

    own, doubtful = method.pair_up(found, known, distance)
    positive = np.isin(np.arange(len(found)), own)
    text = tr("{} of {} known mounds have a candidate, among {:,} candidates.")
    log.info(text.format(np.sum(own >= 0), len(known), len(found)))
    lost = count_lost_labels(known, np.flatnonzero(own < 0), method, dem, distance)
    for sentence in losses_in_words(lost, method):
        log.warning(sentence)
    _check_enough(int(positive.sum()))

    # Detections that nobody has ruled on may be mounds. Rejected ones are counter-examples, like all other candidates.
    excused = np.zeros(len(found), dtype=bool)
    layers: list[VectorInput | None] = [uncertain, labels if is_reviewed(labels) else None]
    for layer in (each for each in layers if each):
        doubts = read_labels(layer, verdicts=(UNSURE, "")).to_crs(found.crs)
        excused[pairs_by_distance(found, doubts, distance).detections] = True
    groups, label_groups = _regions(found, known, own, pairing)
    return TrainingSet(
        candidates=found,
        meanings=meanings,
        table=variable_table(found, list(meanings)),
        positive=positive,
        usable=positive | ~(excused | np.isin(np.arange(len(found)), doubtful)),
        excused=excused,
        groups=groups,
        labels=known,
        label_groups=label_groups,
        lost=lost,
        km2=area.km2,
    )


def _searched_area(candidates: VectorInput, searches: list[Searched], dem: Dem | None) -> Area:
    """The DEM's heights stand in for the ground of a search that does not say which part of it was seen."""

    def stands_in(each: Searched) -> bool:
        # In a merged layer the DEM speaks for its own search only. Leaving out the others' labels would teach the
        # forest that their mounds are none.
        is_own = len(searches) == 1 or (dem is not None and each.record.corners == corners_of(dem))
        return is_own and (each.shape is None or not each.is_exact)

    if dem is not None and any(map(stands_in, searches)):
        with stage(0, 0.05):
            heights = area_with_heights(dem)
        searches = [
            replace(each, shape=heights.shape, crs=heights.crs) if stands_in(each) else each for each in searches
        ]
    if (area := searched_area(searches)) is None:
        raise ground_is_lost(vector_source(candidates), tr("Set INPUT, or find the candidates again."))
    return area


def _check_enough(mounds: int) -> None:
    if mounds < _FEWEST_MOUNDS:
        raise FieldwalkerError(
            tr(
                "Too few known mounds have a candidate ({}). Training needs at least {}. Add mounds, or find "
                "candidates again with size limits that fit your mounds."
            ).format(mounds, _FEWEST_MOUNDS)
        )


def _regions(candidates: Features, labels: Features, own: Array, pairing: Pairing) -> tuple[Array, Array]:
    field = pairing.group_field
    if field and field not in labels.columns:
        groups = numbered(candidates.columns[field])
        label_groups = group_of_nearest(labels.centres, candidates.centres, groups)
    else:
        if field:
            label_groups = numbered(labels.columns[field])
        else:
            label_groups = spatial_groups(labels.centres, _REGIONS_PER_FOLD * pairing.folds, pairing.seed)
        groups = group_of_nearest(candidates.centres, labels.centres, label_groups)
    groups[own[own >= 0]] = label_groups[own >= 0]
    return groups, label_groups
