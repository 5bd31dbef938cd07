"""Vector inputs, handed to the engine as QGIS shows them."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from qgis.core import (
    Qgis,
    QgsFeatureRequest,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterFeatureSource,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

from ...common.overwriting import table_address
from ...common.staging import cannot_write
from ...common.verdicts import COMPANION_TABLES, SEARCHED_TABLE, STYLES_TABLE
from .features import copy_features
from .layers import cannot_load, note_file
from .parameter import Parameter, Run
from .signatures import Argument
from .transformations import input_crs, restored

POINTS, LINES, POLYGONS = (getattr(Qgis.ProcessingSourceType, f"Vector{kind}") for kind in ("Point", "Line", "Polygon"))
ANY_GEOMETRY = Qgis.ProcessingSourceType.VectorAnyGeometry


class VectorLayer(Parameter):
    """A vector layer with one of these kinds of geometry."""

    def __init__(self, name: str, label: str, kinds: Sequence[Any], **details: Any) -> None:
        super().__init__(name, label, **details)
        self.kinds = list(kinds)

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterFeatureSource(self.name, self.label, self.kinds)

    def value(self, run: Run) -> Any:
        return vector_source(run, self.name)


def vector_source(run: Run, name: str) -> dict[str, Any]:
    """Describe the layer's own file if that will do, or else a copy made for the job."""
    source = run.get("Source", name)
    if source is None:
        raise cannot_load(run, name)
    described = {"$source": "vector", "crs": input_crs(run, source.sourceCrs()), "name": source.sourceName()}
    value = run.values[name]
    is_subset = isinstance(value, QgsProcessingFeatureSourceDefinition)
    layer = run.algorithm.parameterAsVectorLayer({name: value.source if is_subset else value}, name, run.context)
    if layer is not None:
        path, table = note_file(run, layer)
        if not is_subset and os.path.isfile(path) and _is_as_stored(layer):
            return {**described, "path": os.path.abspath(path), "layer": table}
        described["origin"] = table_address(os.path.abspath(path), table) if os.path.isfile(path) else None

    path = str(run.scratch / f"{name}.gpkg")
    options = QgsVectorFileWriter.SaveVectorOptions()
    # A key of our own, since a merged layer may repeat its `fid`.
    options.layerOptions = ["FID=fieldwalker_row", "GEOMETRY_NAME=fieldwalker_shape", "SPATIAL_INDEX=NO"]
    kind = Qgis.WkbType.Unknown if source.wkbType() != Qgis.WkbType.NoGeometry else source.wkbType()
    writer = QgsVectorFileWriter.create(
        path, source.fields(), kind, restored(source.sourceCrs()), run.context.transformContext(), options
    )
    if writer.hasError() != QgsVectorFileWriter.WriterError.NoError:
        raise cannot_write(path, writer.errorMessage())
    unchecked = Qgis.ProcessingFeatureSourceFlag.SkipGeometryValidityChecks
    copy_features(source.getFeatures(QgsFeatureRequest(), unchecked), writer, path, run.feedback)
    return {**described, "path": path}


def _is_as_stored(layer: QgsVectorLayer) -> bool:
    """Whether the engine would see in the file just what QGIS shows."""
    provider = layer.dataProvider()
    tables = [each.split(provider.sublayerSeparator())[1] for each in provider.subLayers()]
    is_one_table = "|" not in layer.source() and (
        len(tables) < 2 or (SEARCHED_TABLE in tables and set(tables[1:]) <= {*COMPANION_TABLES, STYLES_TABLE})
    )
    is_named_table = layer.source().count("|") == 1 and "|layername=" in layer.source()
    return bool(
        layer.providerType() == "ogr"
        and provider.storageType() == "GPKG"
        and (is_named_table or is_one_table)
        and not layer.isModified()
        and not layer.subsetString()
        and layer.fields().count() == provider.fields().count()
    )
