"""Styles for results that QGIS loads."""

from __future__ import annotations

from typing import Any, Callable

from qgis.core import (
    QgsContrastEnhancement,
    QgsMapLayer,
    QgsMultiBandColorRenderer,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsRasterLayer,
    QgsSingleBandGrayRenderer,
)
from qgis.PyQt import sip

from .resources import PLUGIN_FOLDER


class _Styler(QgsProcessingLayerPostProcessorInterface):
    def __init__(self, apply: Callable[[QgsMapLayer], None]) -> None:
        super().__init__()
        self._apply = apply

    def postProcessLayer(
        self, layer: QgsMapLayer, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> None:
        self._apply(layer)
        layer.triggerRepaint()


# QGIS owns a post-processor, but its Python half lives only while something here refers to it.
_stylers: list[_Styler] = []


def when_loaded(context: QgsProcessingContext, destination: str, apply: Callable[[QgsMapLayer], None]) -> None:
    """If QGIS will load this result, call `apply` with the layer then, on the main thread."""
    if context.willLoadLayerOnCompletion(destination):
        styler = _Styler(apply)
        _stylers[:] = [each for each in _stylers if not sip.isdeleted(each)] + [styler]
        context.layerToLoadOnCompletionDetails(destination).setPostProcessor(styler)


def load_style(layer: QgsMapLayer, name: str) -> None:
    """Apply `resources/styles/<name>.qml`."""
    categories = QgsMapLayer.StyleCategory.Symbology | QgsMapLayer.StyleCategory.Labeling
    layer.loadNamedStyle(str(PLUGIN_FOLDER / "resources" / "styles" / f"{name}.qml"), categories=categories)


def style_raster(layer: QgsRasterLayer, look: dict[str, Any]) -> None:
    """Stretch from the look's `black` to its `white`, in grey or with its three bands `colours`."""
    provider = layer.dataProvider()

    def contrast() -> QgsContrastEnhancement:
        enhancement = QgsContrastEnhancement(provider.dataType(1))
        enhancement.setContrastEnhancementAlgorithm(
            QgsContrastEnhancement.ContrastEnhancementAlgorithm.StretchToMinimumMaximum
        )
        enhancement.setMinimumValue(min(look["black"], look["white"]))
        enhancement.setMaximumValue(max(look["black"], look["white"]))
        return enhancement

    if look["colours"]:
        renderer = QgsMultiBandColorRenderer(provider, *look["colours"])
        renderer.setRedContrastEnhancement(contrast())
        renderer.setGreenContrastEnhancement(contrast())
        renderer.setBlueContrastEnhancement(contrast())
    else:
        renderer = QgsSingleBandGrayRenderer(provider, 1)
        renderer.setContrastEnhancement(contrast())
        if look["black"] > look["white"]:
            renderer.setGradient(QgsSingleBandGrayRenderer.Gradient.WhiteToBlack)
    layer.setRenderer(renderer)
