"""Accepted finds as waypoints, for a GPS or a phone."""

from __future__ import annotations

from html import escape
from pathlib import Path

from qgis.core import QgsCoordinateReferenceSystem, QgsCoordinateTransform, QgsProject

from ..common.errors import FieldwalkerError
from ..common.language import tr
from ..common.overwriting import protect_inputs
from ..common.staging import staged
from ..common.verdicts import ACCEPTED, ID_FIELD
from .review import Review, plain

# Each format's document, and one waypoint. OGR's writers would also copy every field, the search's extent among them.
_FORMATS = {
    ".gpx": (
        '<gpx version="1.1" creator="Fieldwalker" xmlns="http://www.topografix.com/GPX/1/1">\n{}</gpx>\n',
        '<wpt lat="{y:.7f}" lon="{x:.7f}"><name>{name}</name><desc>{text}</desc></wpt>\n',
    ),
    ".kml": (
        '<kml xmlns="http://www.opengis.net/kml/2.2"><Document>\n{}</Document></kml>\n',
        "<Placemark><name>{name}</name><description>{page}</description>"
        "<Point><coordinates>{x:.7f},{y:.7f}</coordinates></Point></Placemark>\n",
    ),
}


def export_accepted(review: Review, path: Path) -> int:
    """Write the centres of all accepted finds as GPX or KML, best first, and return their number."""
    layer = review.layer
    if path.suffix.lower() not in _FORMATS:
        raise FieldwalkerError(tr("End the file's name in .gpx or .kml."))
    if not layer.crs().isValid():
        raise FieldwalkerError(tr("The layer has no CRS, so its finds cannot be placed on the globe. Assign one."))
    protect_inputs([layer.source().split("|")[0]], [path])
    document, waypoint = _FORMATS[path.suffix.lower()]
    to_degrees = QgsCoordinateTransform(layer.crs(), QgsCoordinateReferenceSystem("EPSG:4326"), QgsProject.instance())
    review.follow_file()
    accepted = [each for each in review.ranked if review.verdicts[each].verdict == ACCEPTED]
    lines = []
    for find in map(layer.getFeature, accepted):
        if not find.hasGeometry():
            continue
        place, verdict = to_degrees.transform(find.geometry().centroid().asPoint()), review.verdicts[find.id()]
        values = {name.lower(): plain(value) for name, value in find.attributeMap().items()}
        name = f"{values.get('rank') or find.id()} {verdict.site_type or values.get('class') or ''}".strip()
        facts = [
            f"{key} {values[key]:.3g}"
            for key in ("score", "diameter", "height", "depth")
            if isinstance(values.get(key), float)
        ]
        text = _xml(
            "; ".join(
                filter(None, [values.get(ID_FIELD) and str(values[ID_FIELD]), *facts, verdict.confidence, verdict.note])
            )
        )
        # Viewers read a KML description as HTML, so it is escaped twice.
        lines.append(waypoint.format(x=place.x(), y=place.y(), name=_xml(name), text=text, page=escape(text)))
    if not lines:
        raise FieldwalkerError(tr("No find has been accepted yet."))
    with staged(path) as draft:
        draft.write_text('<?xml version="1.0" encoding="UTF-8"?>\n' + document.format("".join(lines)), encoding="utf-8")
    return len(lines)


def _xml(text: str) -> str:
    return escape("".join(each if each.isprintable() else " " for each in text))
