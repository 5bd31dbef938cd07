"""Parameters for a survey's own GeoPackage, which is always a file and is changed in place."""

from __future__ import annotations

import os
from typing import Any

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterVectorDestination,
    QgsProcessingParameterVectorLayer,
    QgsProcessingUtils,
    QgsVectorLayer,
)

from ...common.errors import FieldwalkerError
from ...common.language import tr
from ...common.overwriting import split_table, table_address
from .layers import cannot_load, place_of
from .parameter import Parameter, Run
from .signatures import Argument
from .vector_outputs import Destination
from .vectors import POINTS, POLYGONS


class _GeoPackageDestination(QgsProcessingParameterVectorDestination):
    def clone(self) -> _GeoPackageDestination:
        copy = _GeoPackageDestination(self.name(), self.description(), POLYGONS)
        copy.fromVariantMap(self.toVariantMap())
        return copy

    def defaultFileExtension(self) -> str:
        return "gpkg"

    def supportedOutputVectorLayerExtensions(self) -> list[str]:
        return ["gpkg"]


class SurveyOutput(Parameter):
    """A survey to write or to update. The algorithm says which of its tables are loaded."""

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        return _GeoPackageDestination(self.name, self.label, POLYGONS)

    def written(self, value: Any, context: QgsProcessingContext) -> Destination:
        return Destination.of(value, context)

    def value(self, run: Run) -> Any:
        to_load = run.get("OutputLayer", self.name)
        given = self.written(run.values[self.name], run.context)
        address = table_address(os.path.abspath(given.path or split_table(to_load)[0]), given.table)
        run.outputs.append(address)
        run.deliveries[self.name] = lambda: to_load
        return address


class UpdatedSurvey(Parameter):
    """A layer whose file the run changes."""

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterVectorLayer(self.name, self.label, [POLYGONS, POINTS])

    def written(self, value: Any, context: QgsProcessingContext) -> Destination | None:
        layer = (
            value if isinstance(value, QgsVectorLayer) else QgsProcessingUtils.mapLayerFromString(str(value), context)
        )
        return Destination(layer.source(), *place_of(layer), is_appended=False) if layer else None

    def value(self, run: Run) -> Any:
        if (layer := run.get("VectorLayer", self.name)) is None:
            raise cannot_load(run, self.name)
        path, table = place_of(layer)
        if not os.path.isfile(path):
            raise FieldwalkerError(tr("{} is not a file. Save it as a GeoPackage first.").format(layer.name()))
        return {"$source": "vector", "path": os.path.abspath(path), "layer": table, "name": layer.name()}
