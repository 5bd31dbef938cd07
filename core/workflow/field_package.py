"""A survey's sites as a folder for QField, and as waypoints for a GPS."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import shapely
from pyproj import CRS

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.site_words import waypoint_description
from fieldwalker.common.staging import AnyPath, draft_of, publish
from fieldwalker.common.verdicts import (
    ACCEPTED,
    ENTRY_FIELD,
    ID_FIELD,
    NOTE_FIELD,
    TYPE_FIELD,
    UNSURE,
    VERDICT_FIELD,
)
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.crs import is_on_earth, metres_per_unit
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.grid_reference import grid_code
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import RasterInput
from fieldwalker.core.geo.vector_output import geometry_type, write_features
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.parameters import checked
from fieldwalker.core.relief.backdrop import write_backdrop
from fieldwalker.core.reports.page import filled
from fieldwalker.core.results import Result
from fieldwalker.core.survey.detections import Detections, DetectionsInput
from fieldwalker.core.workflow import visits
from fieldwalker.core.workflow.catalogue import Site, sites_of, with_settled_fields

_TEMPLATES = Path(__file__).parent
# In metres. Finer cells would fill a phone.
_FINEST_RELIEF = 0.5
_SIZES_FIELD = "sizes"


@checked
def field_package(dem: RasterInput, detections: DetectionsInput, output: AnyPath) -> Result:
    """Write a folder for QField with the accepted and unsure sites, their relief and a form for the visit.

    Args:
        dem: The terrain model to draw the relief from.
        detections: A reviewed survey.
        output: The folder. It gets a QGIS project, its layers, and waypoints as GPX. One with visits is refused.

    Returns:
        The figure `site_count`.

    Example:
        import numpy as np

        found = fw.detect("dem.tif")
        found.with_columns({"verdict": np.full(len(found), "unsure")}).to_file("reviewed.gpkg")
        fw.field_package("dem.tif", "reviewed.gpkg", "field")
    """
    package = Path(output, visits.PACKAGE_FILE)
    with open_dem(dem, for_earthworks=True) as terrain, Outputs(terrain, detections) as outputs:
        project, waypoints, relief = (outputs.file(package.with_suffix(each)) for each in (".qgs", ".gpx", ".tif"))
        outputs.claim(package)
        _refuse_to_lose_visits(package)
        layers = outputs.enter_context(draft_of(package))
        crs, rows = terrain.grid.crs, with_settled_fields(Detections.of(detections))
        if not (crs and is_on_earth(crs)):
            raise FieldwalkerError(
                tr("{} has no CRS, so a GPS could not find its sites. Assign one.").format(terrain.name)
            )
        with stage(0, 0.2):
            sites = sites_of(rows[np.isin(rows[VERDICT_FIELD], [ACCEPTED, UNSURE])], terrain)
        if not sites:
            raise FieldwalkerError(tr("No detection is accepted or unsure yet. Review them first."))
        outlines = _rows_of(sites, crs)
        _write_layers(layers, outlines)
        with stage(0.2, 0.95):
            write_backdrop(relief, terrain.coarsened(_FINEST_RELIEF), outlines.shapes)
        project.write_text(_project_text(outlines, crs), encoding="utf-8")
        described = [(site, waypoint_description(site.fields)) for site in sites]
        waypoints.write_text(filled(_TEMPLATES / "waypoints.xml", sites=described), encoding="utf-8")
        outputs.on_success(partial(_publish, layers, package))
    text = tr("Sites to visit: {:,}. Copy the whole folder to the phone, and open {} in QField.")
    log.info(text.format(len(sites), project.name))
    return Result(site_count=len(sites))


def _refuse_to_lose_visits(package: Path) -> None:
    if package.exists() and len(visits.recorded_in(package)):
        raise FieldwalkerError(tr("{} contains records of visits. Choose another folder.").format(package.parent))


def _publish(draft: Path, package: Path) -> None:
    _refuse_to_lose_visits(package)
    publish(draft, package)


def _rows_of(sites: Sequence[Site], crs: CRS) -> Features:
    texts = {name: [site.text(name) for site in sites] for name in (ID_FIELD, VERDICT_FIELD, ENTRY_FIELD, NOTE_FIELD)}
    texts |= {TYPE_FIELD: [site.kind for site in sites], _SIZES_FIELD: [site.sizes for site in sites]}
    columns = {name: np.array([each or None for each in values], dtype=object) for name, values in texts.items()}
    return Features(np.array([site.shape for site in sites], dtype=object), columns, crs)


def _write_layers(path: Path, outlines: Features) -> None:
    points = Features(np.asarray(shapely.centroid(outlines.shapes)), outlines.columns, outlines.crs)
    empty_form = dict.fromkeys(visits.VISIT_FIELDS, np.full(len(points), None))
    write_features(path, [points.with_columns(empty_form)], "Point", visits.SITES_TABLE)
    write_features(path, [outlines], geometry_type(outlines.shapes), "outlines")


def _project_text(outlines: Features, crs: CRS) -> str:
    margin = 100 / metres_per_unit(crs)
    form = {
        visits.OUTCOME: tr("What is there?"),
        visits.TYPE: tr("Type, if it differs"),
        visits.NOTE: tr("Note"),
        visits.PHOTO: tr("Photo"),
        visits.VISITOR: tr("Visited by"),
        visits.DATE: tr("Date"),
    }
    known = {
        ID_FIELD: tr("Id"),
        TYPE_FIELD: tr("Type"),
        VERDICT_FIELD: tr("Verdict"),
        _SIZES_FIELD: tr("Measurements"),
        ENTRY_FIELD: tr("Register"),
        NOTE_FIELD: tr("Reviewer's note"),
    }
    words = {"sites": tr("Sites"), "outlines": tr("Outlines"), "relief": tr("Relief"), "visited": tr("Visited")}
    words |= {
        "accepted": tr("Accepted"),
        "unsure": tr("Unsure"),
        "visit": tr("Field visit"),
        "desk": tr("From the survey"),
    }
    return filled(
        _TEMPLATES / "field_project.xml",
        stem=Path(visits.PACKAGE_FILE).stem,
        wkt=crs.to_wkt(),
        code=grid_code(crs),
        extent=(shapely.total_bounds(outlines.shapes) + margin * np.array([-1, -1, 1, 1])).tolist(),
        form=form,
        known=known,
        outcomes=visits.outcome_words(),
        words=words,
    )
