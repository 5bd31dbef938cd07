"""What a dialog offers for ticking, as labels by word. Each function can ask for the values of the other inputs."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, Callable

from qgis.core import QgsProcessingContext, QgsProcessingUtils, QgsProject, QgsRasterLayer, QgsVectorLayer

from ..algorithms.framework.resources import PLUGIN_FOLDER
from ..common.language import tr
from ..common.model_header import header_of
from ..common.site_words import kind_in_words
from ..common.terrain_words import factor_words, unnamed_factor

ValueOf = Callable[[str], Any]

_MOST_VALUES, _POINT_CLASSES = 200, 32


def classes_of_model(value_of: ValueOf) -> dict[str, str]:
    """The classes that MODEL knows, or else the bundled detector."""
    path = value_of("MODEL") or PLUGIN_FOLDER / "resources" / "detector.fwmodel"
    # A file that is no model is refused when the search runs.
    with suppress(Exception):
        header = header_of(path)
        names = [*header.get("first", header)["classes"], *(each["name"] for each in header.get("lessons", ()))]
        return {name: kind_in_words(name) for name in map(str, names)}
    return {}


def factors(value_of: ValueOf) -> dict[str, str]:
    """Those of the DEM, and the bands of FACTORS."""
    offered, context = factor_words() if value_of("INPUT") else {}, _context()
    for layer in (_layer(each, context) for each in value_of("FACTORS") or ()):
        for band in range(1, layer.bandCount() + 1) if isinstance(layer, QgsRasterLayer) else ():
            name = layer.dataProvider().bandDescription(band)
            name = name or unnamed_factor(layer.name(), layer.source(), band, layer.bandCount())
            offered.setdefault(name, name)
    return offered


def values_of_field(value_of: ValueOf) -> dict[str, str]:
    """The values that FIELD has in TRAINING."""
    context = _context()
    layer = _layer(value_of("TRAINING"), context)
    if not isinstance(layer, QgsVectorLayer):
        return {}
    values = layer.uniqueValues(layer.fields().lookupField(value_of("FIELD") or ""), _MOST_VALUES)
    listed = sorted(each for each in values if isinstance(each, (str, int, float)) and str(each).strip())
    return {str(each): str(each) for each in listed}


def point_classes(value_of: ValueOf) -> dict[str, str]:
    """The classes of a LAS file."""
    names = {1: tr("Unclassified"), 2: tr("Ground"), 8: tr("Key points"), 9: tr("Water"), 11: tr("Road surface")}
    return {str(each): f"{each} {names.get(each, '')}".strip() for each in range(_POINT_CLASSES)}


def _context() -> QgsProcessingContext:
    context = QgsProcessingContext()
    context.setProject(QgsProject.instance())
    return context


def _layer(value: Any, context: QgsProcessingContext) -> Any:
    """The layer that a widget's value stands for. One that is not in the project lives as long as the context."""
    text = value.source.staticValue() if hasattr(value, "selectedFeaturesOnly") else value
    return QgsProcessingUtils.mapLayerFromString(text, context) if isinstance(text, str) else text
