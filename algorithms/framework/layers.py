"""Input layers, handed to the engine as QGIS shows them."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsFeatureRequest,
    QgsMapLayer,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingParameterBand,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterMapLayer,
    QgsProcessingParameterRasterLayer,
    QgsProcessingUtils,
    QgsProviderRegistry,
    QgsRasterFileWriter,
    QgsRasterLayer,
    QgsRasterPipe,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

from ...common.errors import FieldwalkerError
from ...common.staging import cannot_write
from ...common.units import HEIGHT_UNITS
from .features import copy_features
from .parameter import Parameter, Run
from .resources import tr
from .values import Choice

POINTS, LINES, POLYGONS = (getattr(Qgis.ProcessingSourceType, f"Vector{kind}") for kind in ("Point", "Line", "Polygon"))


class _Band(Parameter):
    def __init__(self, layer: str) -> None:
        super().__init__("BAND", tr("Band of the DEM"), help=tr("The band that holds the heights."), advanced=True)
        self.layer = layer

    def definition(self, default: Any) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterBand(self.name, self.label, 1, self.layer)


class _RasterOrFile(QgsProcessingParameterRasterLayer):
    # To open a raster QGIS takes statistics of it, which for a mosaic means reading every tile and writing beside each.
    def checkValueIsAcceptable(self, value: Any, context: Any = None) -> bool:
        return _is_file(value) or bool(super().checkValueIsAcceptable(value, context))


def _is_file(value: Any) -> bool:
    return isinstance(value, str) and os.path.isfile(value)


class Dem(Parameter):
    """A terrain model, with the advanced parameters BAND and HEIGHT_UNIT."""

    def __init__(self, label: str = "", *, help: str = "") -> None:
        usual_help = tr("A bare-earth terrain model, in any CRS and units.")
        super().__init__("INPUT", label or tr("DEM"), help=help or usual_help, argument="dem")

    def definition(self, default: Any) -> QgsProcessingParameterDefinition:
        return _RasterOrFile(self.name, self.label)

    def definitions(self, defaults: dict[str, Any]) -> list[QgsProcessingParameterDefinition]:
        unit_help = tr(
            "With auto it comes from the band or the CRS, or else is the horizontal unit. The log says which."
        )
        unit = Choice("HEIGHT_UNIT", tr("Unit of heights"), ["auto", *HEIGHT_UNITS], help=unit_help, advanced=True)
        # Where the DEM is optional, so is its band.
        band = _Band(self.name).definitions({"band": defaults.get(self.argument, 1)})
        return [*super().definitions(defaults), *band, *unit.definitions({unit.argument: "auto"})]

    def value(self, run: Run) -> Any:
        band = run.get("Int", "BAND") if run.is_set("BAND") else 1
        path = run.values[self.name]
        if _is_file(path) and QgsProcessingUtils.mapLayerFromString(path, run.context, False) is None:
            run.inputs.append((path, None))
            source = {"$source": "raster", "path": os.path.abspath(path), "band": band}
        else:
            source = _raster_source(run, self.name, run.get("RasterLayer", self.name), band)
        return {**source, "height_unit": run.get("String", "HEIGHT_UNIT") or "auto"}


class Features(Parameter):
    """A vector layer with one of these kinds of geometry."""

    def __init__(self, name: str, label: str, kinds: Sequence[Any], **details: Any) -> None:
        super().__init__(name, label, **details)
        self.kinds = list(kinds)

    def definition(self, default: Any) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterFeatureSource(self.name, self.label, self.kinds)

    def value(self, run: Run) -> Any:
        return _vector_source(run, self.name)


class Ground(Parameter):
    """Polygons, or the cells of a raster that have values."""

    def definition(self, default: Any) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterMapLayer(self.name, self.label, types=[POLYGONS, Qgis.ProcessingSourceType.Raster])

    def value(self, run: Run) -> Any:
        layer = run.get("Layer", self.name)
        return (
            _raster_source(run, self.name, layer, 1)
            if isinstance(layer, QgsRasterLayer)
            else _vector_source(run, self.name)
        )


def _wkt(crs: QgsCoordinateReferenceSystem) -> str | None:
    return crs.toWkt(Qgis.CrsWktVariant.Preferred) if crs.isValid() else None


def _note_file(run: Run, layer: QgsMapLayer) -> tuple[str, str | None]:
    parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
    place = (parts.get("path") or "", parts.get("layerName") or None)
    run.inputs.append(place)
    return place


def _cannot_load(run: Run, name: str) -> FieldwalkerError:
    return FieldwalkerError(
        tr("QGIS cannot open {} for {}. Check that it exists and is not damaged.").format(run.values[name], name)
    )


def _raster_source(run: Run, name: str, layer: QgsRasterLayer | None, band: int) -> dict[str, Any]:
    if layer is None or not layer.isValid():
        raise _cannot_load(run, name)
    _note_file(run, layer)
    provider, path = layer.dataProvider(), layer.source().split("|")[0]
    if layer.providerType() != "gdal" or path.startswith("/vsimem/"):
        path = _export_raster(run, name, layer)
    return {
        "$source": "raster",
        "path": os.path.abspath(path) if os.path.exists(path) else path,
        "band": band,
        "crs": _wkt(layer.crs()),
        "nodata": [(each.min(), each.max()) for each in provider.userNoDataValues(band)],
        "use_declared_nodata": provider.useSourceNoDataValue(band) or not provider.sourceHasNoDataValue(band),
    }


def _export_raster(run: Run, name: str, layer: QgsRasterLayer) -> str:
    if not layer.dataProvider().capabilities() & Qgis.RasterInterfaceCapability.Size:
        raise FieldwalkerError(
            tr("{} is a web map, not a grid of heights. Download the DEM as a file.").format(layer.name())
        )
    path = str(run.scratch / f"{name}.tif")
    pipe = QgsRasterPipe()
    pipe.set(layer.dataProvider().clone())
    writer = QgsRasterFileWriter(path)
    outcome = writer.writeRaster(
        pipe, layer.width(), layer.height(), layer.extent(), layer.crs(), run.context.transformContext()
    )
    if outcome != Qgis.RasterFileWriterResult.Success:
        raise cannot_write(path, outcome)
    return path


def _vector_source(run: Run, name: str) -> dict[str, Any]:
    source = run.get("Source", name)
    if source is None:
        raise _cannot_load(run, name)
    described = {"$source": "vector", "crs": _wkt(source.sourceCrs()), "name": source.sourceName()}
    value = run.values[name]
    is_subset = isinstance(value, QgsProcessingFeatureSourceDefinition)
    layer = run.algorithm.parameterAsVectorLayer({name: value.source if is_subset else value}, name, run.context)
    if layer is not None:
        path, table = _note_file(run, layer)
        if not is_subset and os.path.isfile(path) and _is_as_stored(layer):
            return {**described, "path": os.path.abspath(path), "layer": table}

    path = str(run.scratch / f"{name}.gpkg")
    options = QgsVectorFileWriter.SaveVectorOptions()
    # A key of our own, since a merged layer may repeat its `fid`.
    options.layerOptions = ["FID=fieldwalker_row", "GEOMETRY_NAME=fieldwalker_shape", "SPATIAL_INDEX=NO"]
    kind = Qgis.WkbType.Unknown if source.wkbType() != Qgis.WkbType.NoGeometry else source.wkbType()
    writer = QgsVectorFileWriter.create(
        path, source.fields(), kind, source.sourceCrs(), run.context.transformContext(), options
    )
    if writer.hasError() != QgsVectorFileWriter.WriterError.NoError:
        raise cannot_write(path, writer.errorMessage())
    unchecked = Qgis.ProcessingFeatureSourceFlag.SkipGeometryValidityChecks
    copy_features(source.getFeatures(QgsFeatureRequest(), unchecked), writer, path, run.feedback)
    return {**described, "path": path}


def _is_as_stored(layer: QgsVectorLayer) -> bool:
    """Whether the engine would see in the file just what QGIS shows."""
    provider = layer.dataProvider()
    is_one_table = "|" not in layer.source() and len(provider.subLayers()) == 1
    is_named_table = layer.source().count("|") == 1 and "|layername=" in layer.source()
    return bool(
        layer.providerType() == "ogr"
        and provider.storageType() == "GPKG"
        and (is_named_table or is_one_table)
        and not layer.isModified()
        and not layer.subsetString()
        and layer.fields().count() == provider.fields().count()
    )
