"""Styles for results that QGIS loads."""

from __future__ import annotations

from qgis.core import QgsMapLayer, QgsProcessingContext, QgsProcessingFeedback, QgsProcessingLayerPostProcessorInterface
from qgis.PyQt import sip

from .resources import PLUGIN_FOLDER


class _Styler(QgsProcessingLayerPostProcessorInterface):
    def __init__(self, style: str) -> None:
        super().__init__()
        self._style = style

    def postProcessLayer(
        self, layer: QgsMapLayer, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> None:
        path = str(PLUGIN_FOLDER / "resources" / "styles" / f"{self._style}.qml")
        layer.loadNamedStyle(path, categories=QgsMapLayer.StyleCategory.Symbology | QgsMapLayer.StyleCategory.Labeling)
        layer.triggerRepaint()


# QGIS owns a post-processor, but its Python half lives only while something here refers to it.
_stylers: list[_Styler] = []


def style_on_load(context: QgsProcessingContext, destination: str, style: str) -> None:
    """If QGIS will load this result, give it the style `resources/styles/<style>.qml` then, on the main thread."""
    if context.willLoadLayerOnCompletion(destination):
        styler = _Styler(style)
        _stylers[:] = [each for each in _stylers if not sip.isdeleted(each)] + [styler]
        context.layerToLoadOnCompletionDetails(destination).setPostProcessor(styler)
