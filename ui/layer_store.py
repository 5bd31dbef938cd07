"""Writing straight into a layer's file, so that no work waits in QGIS's memory."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from qgis.core import (
    Qgis,
    QgsFeature,
    QgsFeatureRequest,
    QgsField,
    QgsFields,
    QgsGeometry,
    QgsVariantUtils,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QMetaType

from ..algorithms.framework.layers import is_temporary, place_of
from ..common.errors import FieldwalkerError
from ..common.language import tr
from ..common.names import find_name

# The values of some fields, by name, for each of some rows.
Values = Mapping[int, Mapping[str, Any]]


def attributes_of(feature: QgsFeature) -> dict[str, Any]:
    """A feature's values by the names of their fields in lower case, with None for NULL."""
    return {name.lower(): none_for_null(value) for name, value in feature.attributeMap().items()}


def none_for_null(value: Any) -> Any:
    """Qt 5 has a NULL of its own."""
    return None if QgsVariantUtils.isNull(value) else value


def index_of(name: str, fields: QgsFields) -> int:
    """The index of a field in any spelling, or -1."""
    spelling = find_name(name, fields.names())
    return -1 if spelling is None else int(fields.indexOf(spelling))


def read_values(layer: QgsVectorLayer, rows: Iterable[int], names: Iterable[str]) -> dict[int, dict[str, Any]]:
    """What the file holds. A field that it lacks is None."""
    indexes = {name: index_of(name, layer.dataProvider().fields()) for name in names}
    return {
        each.id(): {name: none_for_null(each[index]) if index >= 0 else None for name, index in indexes.items()}
        for each in layer.dataProvider().getFeatures(QgsFeatureRequest(list(rows)))
    }


def write_values(layer: QgsVectorLayer, values: Values) -> None:
    """Set fields of rows, in one transaction."""
    indexes = _prepared(layer, {name: value for row in values.values() for name, value in row.items()})
    changes = {row: {indexes[name]: value for name, value in fields.items()} for row, fields in values.items()}
    _check(layer, layer.dataProvider().changeAttributeValues(changes))


def write_shape(layer: QgsVectorLayer, row: int, shape: QgsGeometry) -> None:
    """Replace a row's geometry."""
    _prepared(layer, {})
    _check(layer, layer.dataProvider().changeGeometryValues({row: _of_its_kind(layer, shape)}))


def add_row(layer: QgsVectorLayer, shape: QgsGeometry, values: Mapping[str, Any]) -> int:
    """Add a row, and return its id."""
    indexes = _prepared(layer, values)
    feature = QgsFeature(layer.dataProvider().fields())
    feature.setGeometry(_of_its_kind(layer, shape))
    for name, value in values.items():
        feature[indexes[name]] = value
    is_added, added = layer.dataProvider().addFeatures([feature])
    _check(layer, is_added)
    layer.updateExtents()
    return int(added[0].id())


def delete_row(layer: QgsVectorLayer, row: int) -> None:
    """Remove a row."""
    _prepared(layer, {})
    _check(layer, layer.dataProvider().deleteFeatures([row]))


def refuse_to_lose_changes(layer: QgsVectorLayer) -> None:
    """Refuse a layer in which a change would not be safe at once."""
    if layer.isEditable():
        raise FieldwalkerError(
            tr("The layer is being edited. Save your edits first, so that verdicts can be saved at once.")
        )
    if is_temporary(layer):
        raise FieldwalkerError(tr("This is a temporary layer, so verdicts would be lost. Save it first."))


def cannot_save() -> FieldwalkerError:
    """The error for a layer that takes no changes."""
    return FieldwalkerError(tr("This layer cannot store the change. Save a copy as a GeoPackage, and review that."))


def _prepared(layer: QgsVectorLayer, examples: Mapping[str, Any]) -> dict[str, int]:
    """The index of each field. Those that are missing are added, in the type of their example."""
    refuse_to_lose_changes(layer)
    provider = layer.dataProvider()
    if missing := [name for name in examples if index_of(name, provider.fields()) < 0]:
        kinds = {True: QMetaType.Type.Double, False: QMetaType.Type.QString}
        provider.addAttributes([QgsField(name, kinds[isinstance(examples[name], float)]) for name in missing])
        layer.updateFields()
    indexes = {name: index_of(name, provider.fields()) for name in examples}
    if -1 in indexes.values():
        raise cannot_save()
    return indexes


def _check(layer: QgsVectorLayer, has_worked: bool) -> None:
    if not has_worked:
        raise cannot_save()
    layer.triggerRepaint()


def _of_its_kind(layer: QgsVectorLayer, shape: QgsGeometry) -> QgsGeometry:
    if layer.geometryType() == Qgis.GeometryType.Point:
        shape = shape.centroid()
    # An outline that crosses itself falls into parts, of which a layer of single polygons can hold only one.
    return max(shape.coerceToType(layer.wkbType()), key=QgsGeometry.area, default=shape)


def state_of(layer: QgsVectorLayer) -> list[object]:
    """What changes when anyone writes to the layer's file, or gives the layer another."""
    path = place_of(layer)[0]
    state: list[object] = [layer.source(), layer.subsetString()]
    if not path:
        return state
    for file in (path, f"{path}-wal", f"{os.path.splitext(path)[0]}.dbf"):
        with suppress(OSError):
            status = os.stat(file)
            if status.st_size:
                state.append((status.st_ino, status.st_size, status.st_mtime_ns))
    return state
