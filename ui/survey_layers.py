"""The layers that belong to a survey in a project: its DEM, its other tables, its style and its file."""

from __future__ import annotations

import json
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsCoordinateTransform,
    QgsCsException,
    QgsFeatureRequest,
    QgsGeometry,
    QgsProject,
    QgsProviderRegistry,
    QgsRasterLayer,
    QgsUnitTypes,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

from ..algorithms.framework.layers import is_dem, place_of
from ..algorithms.framework.styling import load_style
from ..algorithms.framework.transformations import restored
from ..common.overwriting import file_identity, table_address
from ..common.staging import cannot_write, is_database, staged
from ..common.units import HEIGHT_UNITS
from ..common.verdicts import DETECTIONS_TABLE, SEARCH_FIELD, companion_of

# What Fieldwalker's styles for detections without verdicts are classed by.
_PLAIN_STYLES = ("score", 'coalesce("score", -1)', "status")


def covers(dem: QgsRasterLayer | None, layer: QgsVectorLayer, shape: QgsGeometry) -> bool:
    """Whether a DEM has a height in the middle of a layer's shape."""
    if dem is None or not dem.isValid() or dem.providerType() != "gdal":
        return False
    with suppress(QgsCsException):
        to_dem = QgsCoordinateTransform(restored(layer.crs()), dem.crs(), QgsProject.instance())
        return bool(dem.dataProvider().sample(to_dem.transform(shape.centroid().asPoint()), 1)[1])
    return False


def dem_under(layer: QgsVectorLayer, shape: QgsGeometry) -> QgsRasterLayer | None:
    """The project's finest DEM that `covers` a shape."""
    rasters = (each for each in QgsProject.instance().mapLayers().values() if isinstance(each, QgsRasterLayer))
    dems = [each for each in rasters if covers(each, layer, shape) and is_dem(each)]
    return min(dems, key=_cell_in_metres, default=None)


def _cell_in_metres(dem: QgsRasterLayer) -> float:
    unit = QgsUnitTypes.fromUnitToUnitFactor(dem.crs().mapUnits(), Qgis.DistanceUnit.Meters)
    return float(dem.rasterUnitsPerPixelY() * unit)


def height_unit_of(layer: QgsVectorLayer) -> float | None:
    """The metres of one unit of height, if the layer's search did not read its DEM in metres."""
    request = QgsFeatureRequest().setFilterExpression(f'"{SEARCH_FIELD}" IS NOT NULL').setLimit(1)
    for row in layer.getFeatures(request) if SEARCH_FIELD in layer.fields().names() else ():
        with suppress(KeyError, TypeError, ValueError):
            return float(json.loads(row[SEARCH_FIELD])["unit"])
    return None


def height_unit_name(layer: QgsVectorLayer) -> str:
    """`height_unit_of` as the engine takes it."""
    metres = height_unit_of(layer) or 0
    return next((name for name, each in HEIGHT_UNITS.items() if abs(each - metres) < each / 1000), "auto")


def layers_of_file(path: str) -> dict[str, QgsVectorLayer]:
    """The project's layers from a file, by table. One that names no table shows the first."""
    layers = (each for each in QgsProject.instance().mapLayers().values() if isinstance(each, QgsVectorLayer))
    own = [each for each in layers if file_identity(path) and file_identity(place_of(each)[0]) == file_identity(path)]
    return {_table_of(each): each for each in own}


def _table_of(layer: QgsVectorLayer) -> str:
    path, table = place_of(layer)
    tables = [] if table else QgsProviderRegistry.instance().querySublayers(path)
    return table or (str(tables[0].name()) if tables else "")


def companion(layer: QgsVectorLayer, kind: str) -> QgsVectorLayer | None:
    """One of the tables that go with a survey's detections: the project's layer of it, or else one of its own."""
    path = place_of(layer)[0]
    if not is_database(path):
        return None
    table = companion_of(_table_of(layer), kind)
    found = layers_of_file(path).get(table)
    found = QgsVectorLayer(table_address(path, table), table) if found is None else found
    return found if found.isValid() else None


def show_verdicts(layer: QgsVectorLayer) -> None:
    """Give a layer the survey's style, unless the user has classed it in a way of their own."""
    renderer: Any = layer.renderer()
    is_classed = renderer.type() in ("graduatedSymbol", "categorizedSymbol")
    is_plain = renderer.classAttribute() in _PLAIN_STYLES if is_classed else renderer.type() == "singleSymbol"
    if is_plain and layer.geometryType() == Qgis.GeometryType.Polygon:
        load_style(layer, "survey")


def save_temporary(layer: QgsVectorLayer, path: Path) -> None:
    """Write a temporary layer, or all of its GeoPackage, to a new file, and have the project show that."""
    source = place_of(layer)[0]
    with staged(path) as draft:
        if is_database(source):
            moved = layers_of_file(source)
            # Its newest pages may still be in its log.
            for ending in filter(lambda each: Path(source + each).exists(), ("", "-wal")):
                shutil.copyfile(source + ending, f"{draft}{ending}")
        else:
            moved, options = {DETECTIONS_TABLE: layer}, QgsVectorFileWriter.SaveVectorOptions()
            options.layerName = DETECTIONS_TABLE
            context = QgsProject.instance().transformContext()
            error, message, *_ = QgsVectorFileWriter.writeAsVectorFormatV3(layer, str(draft), context, options)
            if error != QgsVectorFileWriter.WriterError.NoError:
                raise cannot_write(path, message)
    for table, each in moved.items():
        each.setDataSource(table_address(path, table), each.name(), "ogr")
