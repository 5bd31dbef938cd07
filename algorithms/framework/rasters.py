"""Raster inputs, handed to the engine as QGIS shows them."""

from __future__ import annotations

import os
import uuid
from collections.abc import Sequence
from typing import Any

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsGeometry,
    QgsProcessingParameterBand,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterExtent,
    QgsProcessingParameterMapLayer,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterRasterLayer,
    QgsProcessingUtils,
    QgsRasterLayer,
)

from ...common.formats import CLOUD_SUFFIXES, point_cloud_as_dem
from ...common.language import tr
from ...common.units import HEIGHT_UNITS, unit_words
from .choices import Choice
from .coverages import saved_as_file
from .files import Folder
from .layers import cannot_load, note_file
from .parameter import Parameter, Run
from .signatures import Argument, with_default
from .suggestions import likely_dem
from .transformations import input_crs
from .values import Flag, Integer
from .vectors import POLYGONS, vector_source


class _Band(Parameter):
    def __init__(self, layer: str) -> None:
        super().__init__("BAND", tr("Band"), help=tr("The band to read."), advanced=True)
        self.layer = layer

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterBand(self.name, self.label, 1, self.layer)


class Extent(Parameter):
    """West, south, east, north and their CRS."""

    def __init__(self, help: str, *, advanced: bool = False) -> None:
        super().__init__("EXTENT", tr("Extent"), help=help, advanced=advanced)

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterExtent(self.name, self.label)

    def value(self, run: Run) -> Any:
        box = run.get("Extent", self.name)
        crs = input_crs(run, run.get("ExtentCrs", self.name))
        return [box.xMinimum(), box.yMinimum(), box.xMaximum(), box.yMaximum(), crs]


class Cover(Parameter):
    """Layers of which only the extents matter."""

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterMultipleLayers(self.name, self.label, Qgis.ProcessingSourceType.MapLayer)

    def value(self, run: Run) -> Any:
        # As rectangles in a file, a web coverage or a layer in memory need not be copied.
        degrees, paths = QgsCoordinateReferenceSystem("EPSG:4326"), []
        for layer in filter(lambda layer: layer.crs().isValid(), run.get("LayerList", self.name)):
            outline = QgsGeometry.fromRect(layer.extent()).densifyByCount(8)
            outline.transform(QgsCoordinateTransform(layer.crs(), degrees, run.context.transformContext()))
            paths.append(run.scratch / f"{uuid.uuid4().hex}.geojson")
            paths[-1].write_text(outline.asJson(), encoding="utf-8")
        return list(map(str, paths))


class _RasterOrFile(QgsProcessingParameterRasterLayer):
    # To open a raster QGIS takes statistics of it, which for a mosaic means reading every tile and writing beside each.
    def checkValueIsAcceptable(self, value: Any, context: Any = None) -> bool:
        return _is_file(value) or bool(super().checkValueIsAcceptable(value, context))


def _is_file(value: Any) -> bool:
    return isinstance(value, str) and os.path.isfile(value)


class CheckDem(Flag):
    """The one switch for all that is told from a DEM's values."""

    def __init__(self) -> None:
        help = tr(
            "Refuses pictures and heights in a wrong unit, and treats a border of zeros as nodata. Switch it off "
            "only if a correct DEM is refused."
        )
        super().__init__("CHECK_DEM", tr("Check the DEM"), help=help, advanced=True)


class Dem(Parameter):
    """A terrain model, with the advanced parameters BAND, HEIGHT_UNIT, CHECK_DEM and EXTENT."""

    def __init__(self, label: str = "", *, help: str = "") -> None:
        usual_help = tr("A bare-earth terrain model, in any CRS and units.")
        super().__init__("INPUT", label or tr("DEM"), help=help or usual_help, argument="dem", suggest=likely_dem)
        self._extent = Extent(tr("Use only this part of the DEM."), advanced=True)

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        return _RasterOrFile(self.name, self.label)

    def definitions(self, argument: Argument) -> list[QgsProcessingParameterDefinition]:
        unit_help = tr(
            "The automatic choice is the unit that the file states, or else that of its coordinates. The log says "
            "which."
        )
        unit = Choice("HEIGHT_UNIT", tr("Unit of heights"), unit_words(), help=unit_help, advanced=True)
        # Where the DEM is optional, so is its band.
        band = _Band(self.name).definitions(with_default(None if argument.is_optional else 1))
        return [
            *super().definitions(argument),
            *band,
            *unit.definitions(with_default("auto", ["auto", *HEIGHT_UNITS])),
            *CheckDem().definitions(with_default(True)),
            *self._extent.definitions(with_default(None)),
        ]

    def value(self, run: Run) -> Any:
        band = run.get("Int", "BAND") if run.is_set("BAND") else 1
        path = run.values[self.name]
        if _is_file(path) and QgsProcessingUtils.mapLayerFromString(path, run.context, False) is None:
            run.inputs.append(path)
            run.unopened.append(path)
            source = {"$source": "raster", "path": os.path.abspath(path), "band": band}
        else:
            source = _raster_source(run, self.name, run.get("RasterLayer", self.name), band)
        return self.with_settings(run, source)

    def with_settings(self, run: Run, source: dict[str, Any]) -> dict[str, Any]:
        """A source with the extent, the unit and the check that the user chose."""
        if run.is_set("EXTENT"):
            *source["extent"], source["extent_crs"] = self._extent.value(run)
        check = run.get("Boolean", "CHECK_DEM") if run.is_set("CHECK_DEM") else True
        return {**source, "height_unit": run.get("String", "HEIGHT_UNIT") or "auto", "check": check}


class TileFolder(Folder):
    """A folder that stands in for a `Dem`, and takes its advanced parameters."""

    def value(self, run: Run) -> Any:
        return Dem().with_settings(run, {"$source": "raster", "path": super().value(run)})


class Raster(Parameter):
    """The first band of any raster, or with `has_band` the one that the advanced parameter BAND names."""

    def __init__(self, name: str, label: str, *, has_band: bool = False, **details: Any) -> None:
        super().__init__(name, label, **details)
        self.has_band = has_band

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterRasterLayer(self.name, self.label)

    def definitions(self, argument: Argument) -> list[QgsProcessingParameterDefinition]:
        return [*super().definitions(argument), *(_Band(self.name).definitions(Argument()) if self.has_band else ())]

    def value(self, run: Run) -> Any:
        band = run.get("Int", "BAND") if self.has_band and run.is_set("BAND") else 1
        return _raster_source(run, self.name, run.get("RasterLayer", self.name), band)


class Rasters(Parameter):
    """Every band of some rasters."""

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterMultipleLayers(self.name, self.label, Qgis.ProcessingSourceType.Raster)

    def value(self, run: Run) -> Any:
        return [
            {**_raster_source(run, self.name, layer, band), "name": layer.name()}
            for layer in run.get("LayerList", self.name)
            for band in range(1, layer.bandCount() + 1)
        ]


class TileSize(Integer):
    """The side of the tiles in which a raster is worked through."""

    def __init__(self) -> None:
        help = tr("Smaller tiles need less memory. The result is the same.")
        super().__init__("TILE_SIZE", tr("Tile size (cells)"), help=help, advanced=True)


class Area(Parameter):
    """Polygons or other `kinds` of geometry, or the cells of a raster that have values."""

    def __init__(self, name: str, label: str, kinds: Sequence[Any] = (POLYGONS,), **details: Any) -> None:
        super().__init__(name, label, **details)
        self.kinds = kinds

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterMapLayer(
            self.name, self.label, types=[*self.kinds, Qgis.ProcessingSourceType.Raster]
        )

    def value(self, run: Run) -> Any:
        layer = run.get("Layer", self.name)
        return (
            _raster_source(run, self.name, layer, 1)
            if isinstance(layer, QgsRasterLayer)
            else vector_source(run, self.name)
        )


def _raster_source(run: Run, name: str, layer: QgsRasterLayer | None, band: int) -> dict[str, Any]:
    if layer is None or not layer.isValid():
        given = run.values[name]
        if isinstance(given, str) and os.path.splitext(given)[1].lower() in CLOUD_SUFFIXES:
            raise point_cloud_as_dem(os.path.basename(given))
        raise cannot_load(run, name)
    note_file(run, layer)
    path = layer.source().split("|")[0]
    if layer.providerType() != "gdal" or path.startswith("/vsimem/"):
        path = saved_as_file(run, layer)
    source = described_raster(layer, path, band, input_crs(run, layer.crs()))
    # Users know a layer of the project by its name, and any other by its file.
    project = run.context.project()
    return {**source, "name": layer.name()} if project and project.mapLayer(layer.id()) else source


def described_raster(layer: QgsRasterLayer, path: str, band: int, crs: str | None) -> dict[str, Any]:
    """A file as the engine is to read it, with the layer's settings for nodata."""
    provider = layer.dataProvider()
    return {
        "$source": "raster",
        "path": os.path.abspath(path) if os.path.exists(path) else path,
        "band": band,
        "crs": crs,
        "nodata": [(each.min(), each.max()) for each in provider.userNoDataValues(band)],
        "use_declared_nodata": provider.useSourceNoDataValue(band) or not provider.sourceHasNoDataValue(band),
    }
