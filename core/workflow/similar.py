"""Adding to a survey what looks most like some of its sites."""

from collections import Counter
from typing import Annotated

import numpy as np
import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.verdicts import REJECTED, SEARCH_FIELD
from fieldwalker.core.detection.teaching.model import TaughtModel
from fieldwalker.core.detection.teaching.searching import TaughtDetector
from fieldwalker.core.detection.teaching.teacher import Teacher
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.layer_target import is_existing_geopackage
from fieldwalker.core.geo.masks import Mask, PolygonMask
from fieldwalker.core.geo.sources import RasterInput, VectorInput, vector_source
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.parameters import Range, Seed, checked
from fieldwalker.core.results import Result
from fieldwalker.core.survey.area import searched_area
from fieldwalker.core.survey.detections import Detections, DetectionsInput
from fieldwalker.core.survey.footprint import converted
from fieldwalker.core.survey.known_sites import verdicts_of
from fieldwalker.core.survey.labels import class_names, keep_searched
from fieldwalker.core.survey.record import LIKENESS_SETTING
from fieldwalker.core.survey.search import Search
from fieldwalker.core.workflow.survey_tables import SurveyTables

# A name that the bundled detector lacks, so that only the likeness counts.
_LESSON = "alike"
_LEAST_SCORE = 0.25


@checked
def find_similar(
    dem: RasterInput,
    detections: VectorInput,
    examples: DetectionsInput,
    *,
    count: Annotated[int, Range(1, 10_000)] = 25,
    seed: Seed = 1,
) -> Result:
    """Search a survey's ground for what looks most like some sites, and add the best that it lacks.

    Args:
        dem: The survey's terrain model.
        detections: The survey's GeoPackage. It is changed in place, and none of its rows changes.
        examples: One or more sites of one kind. The new rows get their type.
        count: The most rows to add.
        seed: The same seed gives the same rows.

    Returns:
        The figure `added_count`.

    Example:
        found = fw.detect("dem.tif")
        found[:3].to_file("few.gpkg")
        print(fw.find_similar("dem.tif", "few.gpkg", found[:3]).added_count)
    """
    survey, rows = SurveyTables.behind(detections), Detections.of(detections)
    if not (is_existing_geopackage(survey.path) and rows.has_columns([SEARCH_FIELD])):
        raise FieldwalkerError(
            tr("{} is not a survey in a GeoPackage, so nothing can be added to it.").format(vector_source(detections))
        )
    with open_dem(dem, for_earthworks=True) as terrain:
        crs, given = terrain.grid.crs, Detections.of(examples)
        rows, area = rows.to_crs(crs), searched_area(rows.searches)
        sites = keep_searched(
            given, terrain.covers(given.centres, given.crs), terrain.band.grid.corners, terrain.crs
        ).to_crs(crs)
        verdicts, model = verdicts_of(rows), TaughtModel.untaught()
        labelled = Features(np.concatenate([sites.shapes, rows.shapes[verdicts != ""]]))
        is_wrong = (verdicts == REJECTED) & ~shapely.intersects(rows.shapes, shapely.multipoints(sites.centres))
        is_wrong[is_wrong] = terrain.covers(rows[is_wrong].centres, crs)
        # A lesson holds out each example in turn, so a single one must stand for two.
        pair = sites if len(sites) > 1 else sites[np.zeros(2, dtype=int)]
        model.lessons.append(Teacher(model, terrain, rows[is_wrong], labelled, seed).teach(_LESSON, pair)[0])
        detector = TaughtDetector(model, terrain, _LEAST_SCORE, [_LESSON])
        ground = (
            PolygonMask(shapely.get_parts(converted(area.shape, area.crs, crs)), detector.dem.grid) if area else Mask()
        )
        with stage(0.1, 0.98):
            found = Search(detector, {LIKENESS_SETTING: len(sites)}, mask=ground).detections()
    there = shapely.STRtree(rows.shapes).query(found.to_crs(crs).shapes, "intersects")[0]
    new = found[np.setdiff1d(np.arange(len(found)), there)[:count]].without(["rank"])
    kind = Counter(filter(None, class_names(sites))).most_common(1)
    if len(new):
        survey.add(new.with_columns({"class": np.full(len(new), kind[0][0] if kind else "feature", dtype=object)}))
    log.info(tr("Detections added to the survey: {:,}.").format(len(new)))
    return Result(added_count=len(new))
