"""Accepted detections as waypoints, for a GPS or a phone."""

from __future__ import annotations

from pathlib import Path

from qgis.core import (
    QgsCoordinateTransform,
    QgsFeature,
    QgsGeometry,
    QgsPointXY,
    QgsProject,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

from ..common.errors import FieldwalkerError
from ..common.language import tr
from ..common.overwriting import protect_inputs
from ..common.site_words import printable, waypoint_description
from ..common.staging import cannot_write, staged
from ..common.verdicts import ACCEPTED, ID_FIELD
from .layer_store import attributes_of
from .review import Review, Verdict

# For each suffix: OGR's driver, and the field that it takes a description from.
_FORMATS = {".gpx": ("GPX", "desc"), ".kml": ("KML", "description")}
# Of a degree. That is about a centimetre.
_DECIMALS = 7


def export_accepted(review: Review, path: Path) -> int:
    """Write the centres of all accepted detections as GPX or KML, best first, and return their number."""
    if path.suffix.lower() not in _FORMATS:
        raise FieldwalkerError(tr("End the file's name in .gpx or .kml."))
    if not review.layer.crs().isValid():
        raise FieldwalkerError(tr("The layer has no CRS, so its detections cannot be placed on the globe. Assign one."))
    protect_inputs([review.layer.source().split("|")[0]], [path])
    driver, description_field = _FORMATS[path.suffix.lower()]
    waypoints = _waypoints(review, description_field)
    if not waypoints.featureCount():
        raise FieldwalkerError(tr("No detection has been accepted yet."))

    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName = driver
    options.fileEncoding = "UTF-8"
    with staged(path) as draft:
        error, message, *_ = QgsVectorFileWriter.writeAsVectorFormatV3(
            waypoints, str(draft), QgsProject.instance().transformContext(), options
        )
        if error != QgsVectorFileWriter.WriterError.NoError:
            raise cannot_write(path, message)
    return int(waypoints.featureCount())


def _waypoints(review: Review, description_field: str) -> QgsVectorLayer:
    """Points with only a name and a description, since other fields would give away the extent of the search."""
    definition = f"Point?crs=EPSG:4326&field=name:string(0)&field={description_field}:string(0)"
    waypoints = QgsVectorLayer(definition, "waypoints", "memory")
    to_degrees = QgsCoordinateTransform(review.layer.crs(), waypoints.crs(), QgsProject.instance())
    review.follow_file()
    accepted = [each for each in review.ranked if review.verdicts[each].verdict == ACCEPTED]
    for detection in map(review.layer.getFeature, accepted):
        if not detection.hasGeometry():
            continue
        centre = to_degrees.transform(detection.geometry().centroid().asPoint())
        verdict = review.verdicts[detection.id()]
        values = attributes_of(detection)
        description = printable(
            "; ".join(filter(None, (values.get(ID_FIELD) and str(values[ID_FIELD]), waypoint_description(values))))
        )
        waypoint = QgsFeature(waypoints.fields())
        waypoint.setGeometry(
            QgsGeometry.fromPointXY(QgsPointXY(round(centre.x(), _DECIMALS), round(centre.y(), _DECIMALS)))
        )
        waypoint.setAttributes([_name_of(detection, verdict), description])
        waypoints.dataProvider().addFeature(waypoint)
    return waypoints


def _name_of(detection: QgsFeature, verdict: Verdict) -> str:
    values = attributes_of(detection)
    number = values.get("rank") or detection.id()
    kind = verdict.site_type or values.get("class") or ""
    return printable(f"{number} {kind}".strip())
