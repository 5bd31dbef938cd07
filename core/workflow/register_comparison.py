"""Telling new detections from known ones, and listing the known sites that were not seen."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.staging import AnyPath
from fieldwalker.common.verdicts import REJECTED, VERDICT_FIELD
from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.crs import describe_place
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import AreaInput, VectorInput, vector_source
from fieldwalker.core.geo.vector_output import geometry_type
from fieldwalker.core.geo.vectors import (
    KEY,
    Features,
    as_objects,
    find_column,
    read_whole_rows_and,
    value_names,
)
from fieldwalker.core.parameters import MatchingDistance, Range, checked
from fieldwalker.core.results import Result
from fieldwalker.core.survey.area import Area, judged_area
from fieldwalker.core.survey.detections import Detections, DetectionsInput, claim_copy
from fieldwalker.core.survey.merging import is_drawn
from fieldwalker.core.survey.register import NO_ENTRY, match_with_register

KNOWN, NEW, NOT_SEEN = "known", "new", "not_seen"
STATUS_FIELD, ENTRY_FIELD, DISTANCE_FIELD = "status", "reg_id", "reg_dist"
_USUAL_ID_FIELDS = (ENTRY_FIELD, "id", "name")


@checked
def compare_with_register(
    detections: DetectionsInput,
    register: VectorInput,
    output: AnyPath | None = None,
    not_seen: AnyPath | None = None,
    *,
    id_field: str | None = None,
    distance: MatchingDistance = 20.0,
    threshold: Annotated[float, Range(-1e9, 1e9)] | None = None,
    area: AreaInput | None = None,
) -> Result:
    """Mark each detection as `known` or `new`, and list the entries on searched ground that have no detection.

    Args:
        detections: Those of any search, or of another program.
        register: The known sites, as points, lines or polygons.
        output: A layer for the detections, with `status`, `reg_id` and `reg_dist`.
        not_seen: A layer for the entries without a detection, with their own fields, `status` and `reg_id`.
        id_field: The register's field of ids. If None, `reg_id`, `id` or `name`, or else the number of the row.
        distance: The metres from a detection's outline within which an entry may match it.
        threshold: Detections below this score are kept only if they are known. If None, all are kept.
        area: Polygons or a DEM. Only entries on searched ground within it can be not seen.

    Returns:
        The `Detections`, with their `status`.

    Example:
        weak_too = fw.detect("dem.tif", threshold=0.2)
        compared = fw.compare_with_register(weak_too, "labels.gpkg", not_seen="not_seen.gpkg", threshold=0.5)
        new = compared[compared["status"] == "new"]
    """
    name = tr("The search") if isinstance(detections, Detections) else vector_source(detections)
    with Outputs(detections, register, area) as outputs:
        write_detections, not_seen_target = claim_copy(outputs, output, "detections"), outputs.layer(not_seen)
        given, (entries, ids) = Detections.of(detections), _read_register(register, id_field)
        if len(given) and str(name) == str(vector_source(register)) and np.array_equal(given.shapes, entries.shapes):
            # A dialog starts with the active layer in both places.
            raise FieldwalkerError(tr("{} is both the detections and the register. Choose two layers.").format(name))
        placed = given.in_metres()
        ground = judged_area(given.searches, area, name) or _around(placed, distance)

        is_strong, is_rejected = _is_strong(given, threshold, name), _has_verdict(given, [REJECTED])
        turns = [is_strong & ~is_rejected, ~is_strong]
        places = entries.to_crs(placed.crs).shapes
        # An entry across the globe has no place in the detections' CRS.
        places = np.where(np.isfinite(shapely.bounds(places)).all(axis=1), places, np.array(None))
        match = match_with_register(placed.shapes, places, distance, turns)
        is_known = match.entry_of != NO_ENTRY
        columns = {
            STATUS_FIELD: np.where(is_known, KNOWN, NEW).astype(object),
            ENTRY_FIELD: np.array([*ids, None], dtype=object)[match.entry_of],
            DISTANCE_FIELD: match.distances.round(1),
        }
        compared = given.beside_own(columns, ours=columns if given.has_columns(columns) else ())[is_strong | is_known]
        write_detections(compared)

        is_searched = ground.meets(entries) if ground else np.zeros(len(entries), dtype=bool)
        statuses = np.full(len(entries), NOT_SEEN, dtype=object)
        unseen = entries.beside_own({STATUS_FIELD: statuses, ENTRY_FIELD: ids})[is_searched & ~match.is_seen]
        if not_seen_target:
            not_seen_target.write([unseen], geometry_type(entries.shapes))
    if not (is_searched.any() or is_known.any()):
        _warn_of_distance(entries, ground)
    known, new = int(is_known.sum()), len(compared) - int(is_known.sum())
    text = tr("Known detections: {:,}. New detections: {:,}. Entries on searched ground that were not seen: {:,}.")
    log.info(text.format(known, new, len(unseen)))
    return Result(known_count=known, new_count=new, not_seen_count=len(unseen), detections=compared)


def _read_register(register: VectorInput, id_field: str | None) -> tuple[Features, Array]:
    """The entries, and each one's id as text. One without any has the number of its row."""
    field = id_field or next(filter(None, (find_column(register, each) for each in _USUAL_ID_FIELDS)), KEY)
    if not id_field:
        log.info(tr("The register's ids are taken from '{}'.").format(tr("row number") if field == KEY else field))
    entries, columns = read_whole_rows_and(register, {field, KEY})
    ids = np.array([f"#{key}" for key in columns[KEY]], dtype=object)
    for row, each in enumerate(as_objects(columns[field], len(entries))):
        if each is not None:
            ids[row] = f"{each:.15g}" if isinstance(each, float) else str(each)
    return entries, ids


def _has_verdict(detections: Detections, verdicts: Sequence[str]) -> Booleans:
    given = as_objects(detections.column(VERDICT_FIELD), len(detections))
    return np.isin(np.array(value_names(given), dtype=object), verdicts)


def _is_strong(detections: Detections, threshold: float | None, name: object) -> Booleans:
    """Which detections stay whatever the register says. All do that a person has drawn or judged."""
    if threshold is None:
        return np.ones(len(detections), dtype=bool)
    scores = detections.column("score")
    if scores is None or scores.dtype.kind not in "fiu":
        raise FieldwalkerError(tr("{} has no numbers in a field 'score'. Leave THRESHOLD empty.").format(name))
    is_weak = np.ma.filled(scores < threshold, False)
    return np.asarray(~is_weak | is_drawn(detections) | ~_has_verdict(detections, [""]))


def _around(detections: Detections, distance: float) -> Area | None:
    """What stands in for the searched ground of another program."""
    log.warning(tr("The searched area is unknown, so the rectangle round the detections is used. AREA gives another."))
    if not len(detections):
        return None
    rectangle = shapely.box(*shapely.total_bounds(detections.shapes) + np.array([-1, -1, 1, 1]) * distance)
    return Area(rectangle, detections.crs, rectangle.area / 1e6)


def _warn_of_distance(entries: Features, ground: Area | None) -> None:
    if not len(entries):
        log.warning(tr("The register has no entries, so every detection is new."))
    elif ground:
        text = tr(
            "No entry of the register lies on the searched ground, so every detection is new. The register is "
            "around {} and the search around {}. If that is unexpected, check the register's CRS."
        )
        log.warning(text.format(describe_place(entries.centres, entries.crs), describe_place(ground.place, ground.crs)))
