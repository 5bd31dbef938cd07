"""Vector destinations. The engine writes the usual files itself, since only it can update a survey."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from qgis.core import (
    Qgis,
    QgsFeature,
    QgsFeatureRequest,
    QgsFields,
    QgsProcessing,
    QgsProcessingContext,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterFeatureSink,
    QgsProperty,
    QgsProviderRegistry,
    QgsVariantUtils,
    QgsVectorLayer,
)

from ...common.formats import VECTOR_DRIVERS
from ...common.language import tr
from ...common.overwriting import output_is_input, split_table, table_address
from ...common.staging import cannot_write, staged
from ...common.verdicts import review_fields_among, would_lose_work
from ...engine.commands import stop_if_cancelled
from ...engine.process import TABLES
from .features import copy_features
from .outputs import LayerOutput
from .parameter import Run
from .signatures import Argument
from .transformations import wkt


class Destination(NamedTuple):
    """As the user gave it. `path` is set if it is a file, and `table` if it names one in that."""

    text: str
    path: str | None
    table: str | None
    is_appended: bool

    @classmethod
    def of(cls, value: Any, context: QgsProcessingContext) -> Destination:
        """From the value of a parameter."""
        is_appended, table = False, None
        if isinstance(value, QgsProcessingOutputLayerDefinition):
            value, is_appended, table = value.sink, value.useRemapping(), value.createOptions.get("layerName")
        if isinstance(value, QgsProperty):
            value = value.valueAsString(context.expressionContext())[0]
        text = "" if value is None or QgsVariantUtils.isNull(value) else str(value)
        if named := re.match(r"ogr:dbname='(.+?)' table=\"(.+?)\"", text):
            return cls(text, named[1].replace("\\'", "'"), named[2], is_appended)
        path, named_table = split_table(text.removeprefix("ogr:"))
        if not path or path == QgsProcessing.TEMPORARY_OUTPUT or re.match(r"\w{2,}:", path):
            return cls(text, None, None, is_appended)
        return cls(text, path, named_table or table, is_appended)

    @property
    def is_temporary(self) -> bool:
        """Whether QGIS holds it in memory."""
        return self.text == QgsProcessing.TEMPORARY_OUTPUT or self.text.startswith("memory:")


class VectorOutput(LayerOutput):
    """Any destination that QGIS can write features to."""

    def __init__(self, name: str, label: str, kind: Qgis.ProcessingSourceType, **details: Any) -> None:
        super().__init__(name, label, **details)
        self.kind = kind

    def definition(self, argument: Argument) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterFeatureSink(self.name, self.label, self.kind, createByDefault=self.by_default)

    def written(self, value: Any, context: QgsProcessingContext) -> Destination:
        return Destination.of(value, context)

    def value(self, run: Run) -> Any:
        destination = Destination.of(run.values[self.name], run.context)
        if not destination.text:
            return None
        path, result = destination.path, str(run.scratch / f"{self.name}_result.gpkg")
        if path and not destination.is_appended:
            # This also notes that QGIS is to load it.
            to_load: str = run.get("OutputLayer", self.name)
            path = os.path.abspath(path if os.path.splitext(path)[1] else f"{path}.gpkg")
            suffix = os.path.splitext(path)[1].lower()
            if suffix in VECTOR_DRIVERS:
                address = table_address(path, destination.table if suffix == ".gpkg" else None)
                run.outputs.append(address)
                run.deliveries[self.name] = lambda: self._written(run, address, to_load)
                return address
            if not destination.table:
                _refuse_to_lose_work(path, "ogr")
                run.outputs.append(path)
                run.deliveries[self.name] = lambda: self._convert(run, result, str(path), to_load)
                return result
            forget_load(run.context, to_load)
        if not (destination.is_temporary or destination.is_appended):
            _protect_table(run, destination)
        run.deliveries[self.name] = lambda: self._fill_sink(
            run, result, run.values[self.name], destination.is_temporary
        )
        return result

    def _written(self, run: Run, address: str, to_load: str) -> str:
        """The address of what the engine has written, under which QGIS is to load it."""
        if table := run.result.get(TABLES, {}).get(address):
            address = table_address(split_table(address)[0], table)
        if details := forget_load(run.context, to_load):
            run.context.addLayerToLoadOnCompletion(address, details)
        self._style_on_load(run, address)
        return address

    def _convert(self, run: Run, result: str, path: str, to_load: str) -> str:
        with staged(path) as draft:
            destination = QgsProcessingOutputLayerDefinition(str(draft))
            destination.createOptions = {"fileEncoding": "UTF-8", **getattr(run.values[self.name], "createOptions", {})}
            self._fill_sink(run, result, destination, can_stop=True)
            # GDAL only logs most failed writes, as when the disk fills up.
            if _count_rows(str(draft)) < _count_rows(result):
                raise cannot_write(path, tr("it cannot be read back completely"))
        return self._written(run, path, to_load)

    def _fill_sink(self, run: Run, result: str, destination: Any, can_stop: bool) -> str:
        """Opening a sink empties a table that exists, so from then on a cancel must wait for the last row."""
        layer = _opened(result, "ogr")
        fields = QgsFields(layer.fields())
        fields.remove(0)

        def without_fid() -> Iterator[QgsFeature]:
            for feature in layer.getFeatures():
                feature.deleteAttribute(0)
                yield feature

        stop_if_cancelled(run.feedback)
        values = {self.name: destination}
        sink, identifier = run.algorithm.parameterAsSink(
            values, self.name, run.context, fields, layer.wkbType(), layer.crs()
        )
        if sink is None:
            raise cannot_write(self.name, run.algorithm.invalidSinkError(values, self.name))
        try:
            copy_features(without_fid(), sink, identifier, run.feedback if can_stop else None)
        finally:
            del sink  # The only way to close its file.
        if identifier in run.context.temporaryLayerStore().mapLayers() and layer.crs().isValid():
            run.temporary_systems[identifier] = f"WKT:{wkt(layer.crs())}"
        self._style_on_load(run, identifier)
        return str(identifier)


class TableOutput(VectorOutput):
    """Rows without geometry."""

    def __init__(self, name: str, label: str, **details: Any) -> None:
        super().__init__(name, label, Qgis.ProcessingSourceType.Vector, **details)


def _protect_table(run: Run, destination: Destination) -> None:
    """For a table of another database than a GeoPackage."""
    if destination.path:
        provider, address = "ogr", table_address(destination.path, destination.table)
    else:
        provider, _, address = destination.text.partition(":")
        provider, address = "postgres" if provider == "postgis" else provider, address.removeprefix("//")
    if address in run.sources:
        raise output_is_input(destination.table or destination.text)
    _refuse_to_lose_work(address, provider)


def forget_load(context: QgsProcessingContext, address: str) -> Any:
    """Take a layer off the list of those to load, and return how it was to be loaded."""
    layers = context.layersToLoadOnCompletion()
    details = layers.pop(address, None)
    if details is not None:
        context.setLayersToLoadOnCompletion(layers)
    return details


def _opened(address: str, provider: str) -> QgsVectorLayer:
    options = QgsVectorLayer.LayerOptions(loadDefaultStyle=False)
    options.skipCrsValidation = True
    return QgsVectorLayer(address, "", provider, options)


def _count_rows(path: str) -> int:
    """Those that can really be read, in the fullest of the file's layers."""
    layers = QgsProviderRegistry.instance().querySublayers(path)
    return max((sum(1 for _ in _opened(each.uri(), each.providerKey()).getFeatures()) for each in layers), default=0)


def _refuse_to_lose_work(address: str, provider: str) -> None:
    """For a destination that QGIS would replace."""
    layer = _opened(address, provider)
    names = review_fields_among(layer.fields().names()) if layer.isValid() else []
    request = QgsFeatureRequest().setFlags(Qgis.FeatureRequestFlag.NoGeometry)
    for row in layer.getFeatures(request) if names else ():
        if any(not QgsVariantUtils.isNull(row[name]) and row[name] != "" for name in names):
            raise would_lose_work(layer.publicSource())
