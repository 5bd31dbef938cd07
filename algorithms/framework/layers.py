"""What raster and vector inputs share."""

from __future__ import annotations

import re
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsMapLayer,
    QgsProcessingUtils,
    QgsProviderRegistry,
    QgsRasterLayer,
)

from ...common.contents import CONTENT_TAG, NOT_HEIGHTS
from ...common.errors import FieldwalkerError
from ...common.language import label_of, tr
from .parameter import Run


def place_of(layer: QgsMapLayer) -> tuple[str, str | None]:
    """The layer's file, which is empty if it has none, and the table that it names."""
    parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
    return parts.get("path") or "", parts.get("layerName") or None


def is_temporary(layer: QgsMapLayer) -> bool:
    """Whether it is lost when QGIS ends: in memory, or in Processing's own folder."""
    path = place_of(layer)[0]
    in_scratch = bool(path) and Path(QgsProcessingUtils.tempFolder()).resolve() in Path(path).resolve().parents
    return layer.providerType() == "memory" or in_scratch


def note_file(run: Run, layer: QgsMapLayer) -> tuple[str, str | None]:
    """Record the layer's files, so that no output replaces them, and return its file and table."""
    place = place_of(layer)
    run.inputs.append(place[0])
    run.sources.append(layer.source())
    if layer.providerType() == "virtualraster":
        run.inputs += [
            each.uri for each in layer.dataProvider().decodeVirtualRasterProviderUri(layer.source())[0].rInputLayers
        ]
    return place


def cannot_load(run: Run, name: str) -> FieldwalkerError:
    """The error for a layer parameter that QGIS cannot resolve."""
    return FieldwalkerError(
        tr("QGIS cannot open {} for {}. Check that it exists and is not damaged.").format(
            run.values[name], label_of(name)
        )
    )


def is_dem(layer: QgsRasterLayer) -> bool:
    """False for Fieldwalker's own pictures and measures, for colour pictures and for web maps."""
    if layer.providerType() not in ("gdal", "wcs", "virtualraster") or not layer.isValid():
        return False
    provider = layer.dataProvider()
    if provider.dataType(1) == Qgis.DataType.Byte:
        return False
    return not re.search(f"{CONTENT_TAG}=({'|'.join(NOT_HEIGHTS)})", provider.htmlMetadata())
