"""Telling new detections from known ones, and listing the known sites that were not seen."""

from typing import Annotated

import numpy as np
import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.arrays import Booleans
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import AreaInput, VectorInput, vector_source
from fieldwalker.core.geo.vector_output import geometry_type
from fieldwalker.core.parameters import MatchingDistance, Range, checked
from fieldwalker.core.results import Result
from fieldwalker.core.survey.area import Area, judged_area
from fieldwalker.core.survey.detections import Detections, DetectionsInput, claim_copy
from fieldwalker.core.survey.known_sites import COMPARED_FIELDS, USUAL_DISTANCE, Register, counts_in_words, verdicts_of
from fieldwalker.core.survey.merging import is_drawn


@checked
def compare_with_register(
    detections: DetectionsInput,
    register: VectorInput,
    output: AnyPath | None = None,
    not_seen: AnyPath | None = None,
    *,
    id_field: str | None = None,
    distance: MatchingDistance = USUAL_DISTANCE,
    threshold: Annotated[float, Range(-1e9, 1e9)] | None = None,
    area: AreaInput | None = None,
) -> Result:
    """Mark each detection as `known` or `new`, and list the entries on searched ground that have no detection.

    Args:
        detections: Those of any search, or of another program.
        register: The known sites, as points, lines or polygons.
        output: A layer for the detections, with `status`, `reg_id`, `reg_dist` and `reg_info`.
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
        given, sites = Detections.of(detections), Register.read(register, id_field)
        entries = sites.entries
        if len(given) and str(name) == str(vector_source(register)) and np.array_equal(given.shapes, entries.shapes):
            # A dialog starts with the active layer in both places.
            raise FieldwalkerError(tr("{} is both the detections and the register. Choose two layers.").format(name))
        ground = judged_area(given.searches, area, name) or _around(given.in_metres(), distance)

        is_strong = _is_strong(given, threshold, name)
        columns, is_known, is_seen = sites.compare(given, distance, is_strong)
        compared = given.beside_own(columns, columns if given.has_columns(COMPARED_FIELDS) else ())[
            is_strong | is_known
        ]
        write_detections(compared)

        is_searched = ground.meets(entries) if ground else np.zeros(len(entries), dtype=bool)
        unseen = sites[is_searched & ~is_seen].as_not_seen()
        if not_seen_target:
            not_seen_target.write([unseen], geometry_type(entries.shapes))
    if not (is_searched.any() or is_known.any()):
        sites.warn_of_distance(ground)
    known, new = int(is_known.sum()), len(compared) - int(is_known.sum())
    log.info(counts_in_words(known, new, len(unseen)))
    return Result(known_count=known, new_count=new, not_seen_count=len(unseen), detections=compared)


def _is_strong(detections: Detections, threshold: float | None, name: object) -> Booleans:
    """Which detections stay whatever the register says. All do that a person has drawn or judged."""
    if threshold is None:
        return np.ones(len(detections), dtype=bool)
    scores = detections.column("score")
    if scores is None or scores.dtype.kind not in "fiu":
        raise FieldwalkerError(tr("{} has no numbers in a field 'score'. Leave THRESHOLD empty.").format(name))
    is_weak = np.ma.filled(scores < threshold, False)
    return np.asarray(~is_weak | is_drawn(detections) | (verdicts_of(detections) != ""))


def _around(detections: Detections, distance: float) -> Area | None:
    """What stands in for the searched ground of another program."""
    log.warning(
        tr("The searched area is unknown, so the rectangle round the detections is used. To use another, set AREA.")
    )
    if not len(detections):
        return None
    rectangle = shapely.box(*shapely.total_bounds(detections.shapes) + np.array([-1, -1, 1, 1]) * distance)
    return Area(rectangle, detections.crs, rectangle.area / 1e6)
