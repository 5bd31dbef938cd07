"""Sorting finds into those worth a visit and rejects, each with its reasons."""

import re
from contextlib import ExitStack
from typing import Annotated, Literal

import numpy as np
import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.names import plain_name
from fieldwalker.common.overwriting import protect_inputs
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.arrays import Array
from fieldwalker.core.detection.marked_objects import with_area
from fieldwalker.core.detection.profiles import DOME, PIT, axis_profiles, bulge_of, profile_kinds
from fieldwalker.core.feedback import log, progress, stage
from fieldwalker.core.geo.crs import describe_place, metres_per_unit
from fieldwalker.core.geo.dem import Dem, open_dem
from fieldwalker.core.geo.exclusion import Exclusion
from fieldwalker.core.geo.masks import open_mask
from fieldwalker.core.geo.sources import AreaInput, RasterInput, VectorInput, paths_of
from fieldwalker.core.geo.vector_output import geometry_type
from fieldwalker.core.geo.vectors import Features, find_column, read_whole_rows
from fieldwalker.core.parameters import Clearance, Range, checked
from fieldwalker.core.results import Result
from fieldwalker.core.survey.labels import class_names
from fieldwalker.core.survey.searched_table import searches_behind
from fieldwalker.core.survey.survey_file import staged_survey
from fieldwalker.core.terrain.drainage import near_drainage

_RAISED = re.compile(r"\b(mound|barrow|tumul(us|i)|cairn|kurgan|tar kiln)s?\b")
_SUNKEN = re.compile(r"\b(kiln|pit)s?\b")


def expected_profile(name: object) -> str:
    """What objects of a class look like, or nothing if its name does not tell.

    >>> [expected_profile(name) for name in ("Burial mound", "kiln", "tar kiln", "inverted tar kiln", "hearth")]
    ['dome', 'pit', 'dome', 'pit', '']
    """
    words = plain_name(str(name).replace("_", " "))
    shapes = (PIT, DOME) if words.startswith("inverted ") else (DOME, PIT)
    return shapes[0] if _RAISED.search(words) else shapes[1] if _SUNKEN.search(words) else ""


@checked
def filter_detections(
    dem: RasterInput,
    detections: VectorInput,
    output: AnyPath,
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
    """Write each find, with its `profile`, to `output` or else, with its `reason`, to `rejected`.

    With `reject` at auto, a find is rejected if its profile is the opposite of its class's. Points have `radius`.
    Drainage that is not given is derived from the DEM, and then does not count against mounds.
    """
    with ExitStack() as stack:
        ground = stack.enter_context(open_dem(dem, for_earthworks=True))
        inputs = [*ground.band.files, *paths_of(detections, drainage, exclude, mask)]
        protect_inputs(inputs, [output, rejected])
        finds, searches = read_whole_rows(detections), searches_behind(detections)
        layout = (geometry_type(finds.shapes), finds.centres[:1], finds.crs, finds.columns)
        kept_file = stack.enter_context(staged_survey(output, inputs, *layout))
        rejected_file = (
            stack.enter_context(staged_survey(rejected, inputs, *layout, table="rejected")) if rejected else None
        )
        placed = finds.to_crs(ground.grid.crs)
        shapes = with_area(placed.shapes, radius, ground)
        with stage(0, 0.6):
            bulges = _bulges(ground, shapes, finds)
        profile = profile_kinds(bulges)
        field = find_column(detections, "class")
        names = class_names(finds)
        expected = np.array([expected_profile(name) for name in names], dtype=object)
        if reject == "auto" and field is None:
            log.info(
                tr("The detections have no 'class' field, so none is rejected for its profile. REJECT overrides that.")
            )

        area = shapely.area(shapes) * metres_per_unit(ground.grid.crs) ** 2
        failures = {
            DOME: (profile == DOME) & (expected == PIT if reject == "auto" else reject == "domes"),
            PIT: (profile == PIT) & (expected == DOME if reject == "auto" else reject == "pits"),
            "too small": area < min_area,
        }
        # Water is routed around a mound, so derived streams pass close to many real ones.
        shuns_water = np.ones(len(finds), dtype=bool) if drainage else (expected != DOME) & (drainage_distance > 0)
        if shuns_water.any():
            with stage(0.6, 0.95):
                failures["near drainage"] = shuns_water & ~near_drainage(ground, drainage, drainage_distance).allows(
                    shapes
                )
        if exclude:
            failures["excluded"] = ~Exclusion.of_layer(exclude, ground.grid, exclude_distance).allows(shapes)
        if mask:
            failures["outside the mask"] = ~stack.enter_context(open_mask(mask, ground.grid)).keeps(placed.shapes)

        reason = np.array(
            ["; ".join(name for name, fails in failures.items() if fails[row]) for row in range(len(finds))],
            dtype=object,
        )
        kept = reason == ""
        finds = finds.with_columns(
            {"profile": profile, "bulge_maj": bulges[:, 0].round(3), "bulge_min": bulges[:, 1].round(3)}
        )
        kept_file.write(finds[kept], searches)
        if rejected_file:
            rejected_file.write(finds.with_columns({"reason": reason})[~kept], searches)
    counts = ", ".join(f"{fails.sum():,} {name}" for name, fails in failures.items() if fails.any())
    log.info(
        tr("Kept {:,} of {:,} finds.").format(kept.sum(), len(finds))
        + (tr(" Rejected: {}.").format(counts) if counts else "")
    )
    return Result(kept_count=int(kept.sum()), rejected_count=int(np.sum(~kept)))


def _bulges(dem: Dem, shapes: Array, finds: Features) -> Array:
    bulges = np.full((len(shapes), 2), np.nan)
    on_dem = np.flatnonzero(shapely.intersects(shapes, shapely.Polygon(dem.grid.corners)))
    if len(shapes) and not len(on_dem):
        raise FieldwalkerError(
            tr(
                "None of the {} detections lies on the DEM. They are around {} and the DEM around {}. Check "
                "the CRS of each."
            ).format(
                len(shapes), describe_place(finds.centres, finds.crs), describe_place(dem.band.grid.corners, dem.crs)
            )
        )
    rows, cols = dem.grid.map_to_cells(shapely.bounds(shapes[on_dem])[:, :2])
    # In the file's order, so that each block is unpacked once.
    for done, index in enumerate(on_dem[np.lexsort((cols, rows // 256))]):
        bulges[index] = [bulge_of(*profile) for profile in axis_profiles(dem, shapes[index])]
        progress(done / len(on_dem))
    if unknown := int(np.isnan(bulges).any(axis=1).sum()):
        log.warning(
            tr("{:,} detection(s) lie mostly off the DEM or on nodata, so their profile is ambiguous.").format(unknown)
        )
    return bulges
