"""Sorting detections into those worth a visit and rejects, each with its reasons."""

from functools import partial
from itertools import compress
from typing import Annotated, Literal

import numpy as np

from fieldwalker.common.language import tr
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.exclusion import Exclusion
from fieldwalker.core.geo.masks import open_mask
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import AreaInput, RasterInput, VectorInput
from fieldwalker.core.parameters import Clearance, Range, checked
from fieldwalker.core.results import Result
from fieldwalker.core.survey.detections import Detections, DetectionsInput
from fieldwalker.core.survey.filters import Filters
from fieldwalker.core.survey.profiles import DOME, PIT
from fieldwalker.core.terrain.drainage import near_drainage


@checked
def filter_detections(
    dem: RasterInput,
    detections: DetectionsInput,
    output: AnyPath | None = None,
    rejected: AnyPath | None = None,
    *,
    reject: Literal["auto", "domes", "pits", "none"] = "auto",
    min_area: Annotated[float, Range(0, 1e9)] = 30.0,
    drainage: VectorInput | None = None,
    drainage_distance: Clearance = 15.0,
    exclude: VectorInput | None = None,
    exclude_distance: Clearance = 0.0,
    mask: AreaInput | None = None,
    radius: Annotated[float, Range(0.1, 1000)] = 10.0,
) -> Result:
    """Reject detections by their profile, their size and their place.

    Args:
        dem: The terrain model under them.
        detections: Those of any search, or of another program.
        output: A layer for those that are kept.
        rejected: A layer for the others, each with its `reason`.
        reject: The profiles to reject. With auto, the opposite of what each detection's class should have.
        min_area: The smallest outline to keep, in m².
        drainage: Streams. If None, they are derived from the DEM, and then do not count against mounds.
        drainage_distance: Metres to keep from a stream. At 0, none are derived.
        exclude, exclude_distance: Features to keep clear of, and by how many metres.
        mask: Polygons, or a raster, outside which detections are rejected.
        radius: The metres that a detection reaches if it is a point.

    Returns:
        The `Detections` that are kept, with their `profile`.

    Example:
        kept = fw.filter_detections("dem.tif", fw.detect("dem.tif"), min_area=100)
    """
    with (
        open_dem(dem, for_earthworks=True) as terrain,
        open_mask(mask, terrain.grid) as in_mask,
        Outputs(terrain, detections, drainage, exclude, mask) as outputs,
    ):
        given = Detections.of(detections)
        kept_file = given.claim_file(outputs, output)
        rejected_file = given.claim_file(outputs, rejected, table="rejected")
        has_streams = drainage or drainage_distance > 0
        filters = Filters(
            reject,
            min_area,
            radius,
            streams=partial(near_drainage, terrain, drainage, drainage_distance) if has_streams else None,
            are_streams_mapped=bool(drainage),
            exclusion=Exclusion.of_layer(exclude, terrain.grid, exclude_distance) if exclude else None,
            mask=in_mask,
        )
        judged, failures = filters.apply(given, terrain)
        reasons = ["; ".join(compress(failures, fails)) for fails in np.column_stack([*failures.values()]).tolist()]
        is_rejected = np.array([bool(reason) for reason in reasons], dtype=bool)
        if kept_file:
            kept_file.write(judged[~is_rejected], judged.searches)
        if rejected_file:
            explained = judged.with_columns({"reason": np.array(reasons, dtype=object)})
            rejected_file.write(explained[is_rejected], judged.searches)
    kept = judged[~is_rejected]
    log.info(tr("Kept {:,} of {:,} detections.").format(len(kept), len(judged)))
    for reason, fails in failures.items():
        if fails.any():
            log.info(_rejections_in_words()[reason].format(fails.sum()))
    return Result(kept_count=len(kept), rejected_count=len(judged) - len(kept), detections=kept)


def _rejections_in_words() -> dict[str, str]:
    """A sentence for each stored reason, with a place for its count."""
    return {
        DOME: tr("Rejected as a dome: {:,}."),
        PIT: tr("Rejected as a pit: {:,}."),
        "too small": tr("Rejected as too small: {:,}."),
        "near drainage": tr("Rejected near a stream: {:,}."),
        "excluded": tr("Rejected near a feature to avoid: {:,}."),
        "outside the mask": tr("Rejected outside the area: {:,}."),
    }
