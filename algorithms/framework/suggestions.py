"""What dialogs start with, so that the usual job needs few clicks."""

from __future__ import annotations

from itertools import count
from pathlib import Path

from qgis import utils
from qgis.core import Qgis, QgsMapLayer, QgsProject, QgsRasterLayer, QgsVectorLayer
from qgis.PyQt.QtCore import QStandardPaths

from ...common.verdicts import RECORD_FIELD, SEARCH_FIELD
from .layers import is_dem, is_temporary, place_of


def _active_first() -> list[QgsMapLayer]:
    return [utils.iface.activeLayer(), *QgsProject.instance().layerTreeRoot().layerOrder()]


def likely_dem() -> str | None:
    """The id of a DEM. QGIS would take the active raster, which may be a picture."""
    return next((each.id() for each in _active_first() if isinstance(each, QgsRasterLayer) and is_dem(each)), None)


def _survey_layer() -> QgsVectorLayer | None:
    layers = (each for each in _active_first() if isinstance(each, QgsVectorLayer))
    return next((each for each in layers if {SEARCH_FIELD, "score"} <= set(each.fields().names())), None)


def likely_survey() -> str | None:
    """The id of a layer of detections."""
    layer = _survey_layer()
    return layer.id() if layer else None


def likely_sites() -> str | None:
    """The id of a layer of points. A survey's own extracts of a register would give only some of the sites."""
    layers = (each for each in _active_first() if isinstance(each, QgsVectorLayer))
    points = (each for each in layers if each.geometryType() == Qgis.GeometryType.Point)
    return next((each.id() for each in points if RECORD_FIELD not in each.fields().names()), None)


def _home() -> Path:
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    return Path(QgsProject.instance().homePath() or Path(documents, "Fieldwalker"))


def _unused(folder: Path, stem: str, endings: tuple[str, ...]) -> Path:
    stems = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
    return folder / next(each for each in stems if not any((folder / f"{each}{end}").exists() for end in endings))


def new_survey_file(ending: str) -> str:
    """One of the files of a survey that does not exist yet, in the project's folder or among the documents."""
    return f"{_unused(_home(), 'survey', ('.gpkg', '_relief.tif', '_report.html'))}{ending}"


def beside_survey(name: str, ending: str = "") -> str:
    """An unused name in the folder of the survey that is open."""
    layer = _survey_layer()
    file = Path(place_of(layer)[0]) if layer and not is_temporary(layer) else None
    folder, stem = (file.parent, f"{file.stem}_{name}") if file and file.is_file() else (_home(), name)
    return f"{_unused(folder, stem, (ending, '.docx', '.xlsx'))}{ending}"


def new_sample_folder() -> Path:
    """An unused name among the documents."""
    return _unused(_home(), "sample", ("",))
