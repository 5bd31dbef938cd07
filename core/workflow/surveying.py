"""From terrain as delivered to a survey that is ready for review."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.overwriting import split_table
from fieldwalker.common.site_words import share_in_words
from fieldwalker.common.staging import AnyPath
from fieldwalker.common.verdicts import FEW_POINTS_FIELD, KNOWN, NEW, NO_HEIGHTS_TABLE, NOT_SEEN_TABLE, STATUS_FIELD
from fieldwalker.core.detection.prediction import open_search, search_report
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.crs import metres_per_unit
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.masks import Mask, PolygonMask, open_mask
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import AreaInput, RasterInput, RasterSource, VectorInput, area_source
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.parameters import Clearance, MatchingDistance, OneOf, Share, checked
from fieldwalker.core.relief.backdrop import write_backdrop
from fieldwalker.core.relief.vat import TERRAINS
from fieldwalker.core.results import Result
from fieldwalker.core.survey.area import Area, searched_area
from fieldwalker.core.survey.detections import Detections, with_record
from fieldwalker.core.survey.footprint import converted
from fieldwalker.core.survey.known_sites import USUAL_DISTANCE, Register, counts_in_words
from fieldwalker.core.survey.search import Search, TileDetector, remarks_on_heights
from fieldwalker.core.survey.searched_table import searches_behind
from fieldwalker.core.survey.survey_file import SurveyFile
from fieldwalker.core.workflow.ground_points import with_ground_points
from fieldwalker.core.workflow.project_area import project_area, without_heights
from fieldwalker.core.workflow.survey_tables import SurveyTables
from fieldwalker.core.workflow.survey_terrain import terrain_source

# Beside an entry of the register, this share of the minimum score is enough.
_WEAK_SHARE = 0.4
# The VAT's radius would span too many finer cells than these, in metres.
_FINEST_RELIEF = 0.25
# Less ground than this beside the entries may hold the centre of no cell.
_LEAST_CELLS = 50


@checked
def survey(
    dem: RasterInput | None = None,
    output: AnyPath | None = None,
    relief: AnyPath | None = None,
    report: AnyPath | None = None,
    *,
    folder: RasterInput | None = None,
    pattern: str = "*",
    mask: AreaInput | None = None,
    buffer: Clearance = 0.0,
    register: VectorInput | None = None,
    id_field: str | None = None,
    distance: MatchingDistance = USUAL_DISTANCE,
    model: AnyPath | None = None,
    threshold: Share | None = None,
    classes: Sequence[str] | None = None,
    terrain: Annotated[str, OneOf(["auto"], TERRAINS)] = "auto",
    show_coordinates: bool = False,
) -> Result:
    """Search an area, compare what is found with a register, and draw the relief to review it on.

    Args:
        dem: A terrain model.
        output: The survey's GeoPackage. If it holds a survey, that is updated and keeps its review.
        relief: A GeoTIFF for a VAT of the area.
        report: An HTML file with a map of the searched ground, and close-ups of the best detections.
        folder, pattern: A folder of tiles or of point clouds to use instead of `dem`, and the names of the files to
            take from it. Their mosaic or DEM is written beside the survey.
        mask, buffer: The area as polygons, lines, points or a raster, and the metres round it that belong to it.
        register, id_field: The known sites, and their field of ids. If None, `reg_id`, `id` or `name`.
        distance: The metres from a detection's outline within which an entry may match it.
        model: A taught or trained detector, or a mound forest. If None, the bundled detector.
        threshold: The minimum score. If None, the model's own. Beside an entry, 0.4 times that is enough.
        classes: The classes to keep. If None, all.
        terrain: The VAT's contrast. With auto it is chosen by the ground's usual slope.
        show_coordinates: Whether the report gives coordinates and the names of files, and maps the detections.

    Returns:
        The figures `detection_count`, `searched_km2` and `no_heights_share` of this search, and `known_count`,
        `new_count` and `not_seen_count` of the whole survey. `mosaic` is the path of a folder's mosaic or DEM.

    Example:
        figures = fw.survey("dem.tif", "survey.gpkg", relief="relief.tif", register="labels.gpkg")
        print(figures.new_count, fw.Detections.of("survey.gpkg")["status"])
    """
    if not output or Path(split_table(output)[0]).suffix.lower() != ".gpkg":
        raise FieldwalkerError(tr("A survey is a GeoPackage. Give OUTPUT a name that ends in .gpkg."))
    sites = None if register is None else Register.read(register, id_field)
    with stage(0, 0.3 if folder else 0):
        source = terrain_source(dem, folder, pattern, Path(split_table(output)[0]).absolute(), mask, buffer)
    with (
        stage(0.3 if folder else 0, 1),
        open_search(source, model, threshold, classes, "auto") as whole,
        Outputs(whole.detector.dem, model, mask, register) as outputs,
    ):
        ground = whole.detector.dem
        area = project_area(mask, buffer, ground)
        outputs.claim(output)
        relief_draft, report_draft, legends = outputs.file(relief), outputs.file(report), {}
        with (
            _mask_of(mask, area, ground) as limit,
            replace(whole, mask=limit) as search,
            Outputs(outputs.inputs) as first,
        ):
            file = SurveyFile.claim(first, output, "Polygon", ground.band.grid.corners, ground.crs)
            tables = SurveyTables(file.target.path, file.target.table)
            tables.refuse_to_lose_work(is_compared=sites is not None)
            with stage(0, 0.7):
                found = search.detections()
            if sites is not None:
                with stage(0.7, 0.75):
                    found = _with_weak_known(found, search.detector, sites, distance)
            found = with_ground_points(found, ground)
            file.write(found, found.searches)
            searched = converted(found.searches[0].shape, ground.crs, ground.grid.crs)
            if relief_draft:
                with stage(0.75, 0.95):
                    fine = ground.coarsened(_FINEST_RELIEF)
                    legends["relief"] = write_backdrop(relief_draft, fine, np.array([searched]), terrain)

        missing = without_heights(area, searched, ground)
        searches = searches_behind(tables.detections)
        all_searched = searched_area(searches) or searched_area(found.searches)
        _note_missing(tables, missing, all_searched if len(searches) > 1 else None, ground)
        remarks = [share_in_words(missing.area, area.area), *remarks_on_heights(ground)]
        if (are_few := found.column(FEW_POINTS_FIELD)) is not None and are_few.any():
            text = tr("Some detections ({:,}) have few ground points, so their shape is uncertain.")
            remarks.append(text.format(are_few.sum()))
        counts = tables.compare(sites, all_searched, distance) if sites is not None and all_searched else None
        if counts:
            remarks.append(counts_in_words(*counts))
        elif tables.read(NOT_SEEN_TABLE) is not None:
            log.warning(
                tr(
                    "The survey was compared with a register before. To compare the new detections too, choose the "
                    "register again."
                )
            )
        if report_draft:
            _write_report(report_draft, found, search, searched, missing, remarks, show_coordinates=show_coordinates)
    km2 = found.searches[0].record.km2
    log.info(
        tr("Detections: {:,} in {:.4g} km², with a minimum score of {:.3g}.").format(
            len(found), km2, search.settings["threshold"]
        )
    )
    for remark in remarks:
        log.info(remark)
    figures: dict[str, float | None] = dict(
        zip(("known_count", "new_count", "not_seen_count"), counts or (None,) * 3, strict=True)
    )
    figures |= {"detection_count": len(found), "searched_km2": km2, "no_heights_share": missing.area / area.area}
    return Result(
        figures, path=str(tables.path), table=tables.table, mosaic=source.path if folder else None, legends=legends
    )


def _mask_of(mask: AreaInput | None, area: shapely.Geometry, dem: Dem) -> AbstractContextManager[Mask]:
    if mask is None or isinstance(area_source(mask), RasterSource):
        return open_mask(mask, dem.grid)
    return nullcontext(PolygonMask(shapely.get_parts(area), dem.grid))


def _with_weak_known(found: Detections, detector: TileDetector, sites: Register, distance: float) -> Detections:
    """The detections with their status, and weaker ones that take an entry which they leave."""
    dem, (searched,) = detector.dem, found.searches
    # The record holds a rounded threshold.
    threshold = found["score"].min(initial=searched.record.settings["threshold"])
    reach, shape = distance / metres_per_unit(dem.grid.crs), converted(searched.shape, searched.crs, dem.grid.crs)
    places = sites.entries.to_crs(dem.grid.crs).shapes
    shapely.prepare(shape)
    is_near = np.isfinite(shapely.bounds(places)).all(axis=1)
    is_near[is_near] = shapely.dwithin(shape, places[is_near], reach)
    sites = sites[is_near]
    # Only the ground beside entries is searched again. A score does not depend on the threshold.
    beside = shapely.intersection(shapely.union_all(shapely.buffer(places[is_near], 1.1 * reach)), shape)
    both = found
    if beside.area * metres_per_unit(dem.grid.crs) ** 2 > _LEAST_CELLS * dem.cell**2:
        mask = PolygonMask(shapely.get_parts(beside), dem.grid)
        again = Search(detector.at_threshold(_WEAK_SHARE * threshold), {}, mask=mask).detections()
        weak = with_record(again[again["score"] < threshold], searched)
        both = Detections.ranked(Features.joined([found, weak]), found.searches)
    is_strong = both["score"] >= threshold
    columns, is_known, _ = sites.compare(both, distance, is_strong)
    return both.with_columns(columns)[np.flatnonzero(is_strong | is_known)].renumbered()


def _note_missing(tables: SurveyTables, missing: shapely.Geometry, searched: Area | None, dem: Dem) -> None:
    """Store the ground that no search has seen. `searched` is that of all, if the survey holds earlier ones."""
    if searched and (earlier := tables.read(NO_HEIGHTS_TABLE)) is not None:
        missing = shapely.union_all([missing, *earlier.to_crs(dem.grid.crs).shapes])
        missing = without_heights(missing, converted(searched.shape, searched.crs, dem.grid.crs), dem)
    parts = shapely.get_parts(missing)
    areas = (shapely.area(parts) * metres_per_unit(dem.grid.crs) ** 2).round()
    tables.write_no_heights(Features(parts, {"area_m2": areas}, dem.grid.crs).to_crs(dem.crs))


def _write_report(
    path: Path,
    found: Detections,
    search: Search,
    searched: shapely.Geometry,
    missing: shapely.Geometry,
    remarks: list[str],
    *,
    show_coordinates: bool,
) -> None:
    # Matplotlib takes longer to load than a small search.
    from fieldwalker.core.reports.area_map import Marks, area_map
    from fieldwalker.core.reports.charts import BLUE, RED, data_uri
    from fieldwalker.core.reports.page import Figure

    dem, statuses = search.detector.dem, found.column(STATUS_FIELD)
    centres = found.to_crs(dem.grid.crs).centres
    marks = [Marks(tr("Detections"), centres, "o", RED)]
    if statuses is not None:
        marks = [
            Marks(tr("New"), centres[statuses == NEW], "o", RED),
            Marks(tr("Known"), centres[statuses == KNOWN], "s", BLUE),
        ]
    picture = data_uri(area_map(dem, searched, missing, marks if show_coordinates else None), "jpeg")
    page = search_report(found, search, remarks, show_coordinates=show_coordinates)
    coverage = Figure(tr("The searched ground"), picture, remarks[0])
    replace(page, title=tr("Survey"), figures=[coverage, *page.figures]).save(path)
