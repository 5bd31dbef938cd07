"""Styles for results that QGIS loads."""

from __future__ import annotations

from typing import Any, Callable

from qgis.core import (
    QgsColorRampShader,
    QgsContrastEnhancement,
    QgsFeatureRenderer,
    QgsMapLayer,
    QgsMultiBandColorRenderer,
    QgsPalettedRasterRenderer,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsRasterDataProvider,
    QgsRasterLayer,
    QgsRasterRenderer,
    QgsRasterShader,
    QgsRenderContext,
    QgsSingleBandGrayRenderer,
    QgsSingleBandPseudoColorRenderer,
    QgsStyle,
    QgsSymbol,
    QgsVectorLayer,
)
from qgis.PyQt import sip
from qgis.PyQt.QtGui import QColor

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
    if isinstance(layer, QgsVectorLayer):
        # Another program's finds may be points or lack a score, and this style would then draw nothing.
        renderer, context = layer.renderer(), QgsRenderContext()
        kinds = {symbol.type() for symbol in renderer.symbols(context)}
        # An expression is listed beside the fields that it uses.
        used = filter(str.isidentifier, renderer.usedAttributes(context))
        has_fields = all(layer.fields().lookupField(field) >= 0 for field in used)
        if not has_fields or kinds != {QgsSymbol.symbolTypeForGeometryType(layer.geometryType())}:
            layer.setRenderer(QgsFeatureRenderer.defaultRenderer(layer.geometryType()))


def style_raster(layer: QgsRasterLayer, look: dict[str, Any]) -> None:
    """Show `classes` or a `range` in a `ramp`, a stretch from `black` to `white`, or a `grey_band`."""
    if "grey_band" in look:
        # Left to itself, QGIS would show three unrelated bands as red, green and blue.
        layer.setRenderer(QgsSingleBandGrayRenderer(layer.dataProvider(), look["grey_band"]))
        layer.setDefaultContrastEnhancement()
        return
    render = _classes if "classes" in look else _colours if "range" in look else _stretch
    layer.setRenderer(render(layer.dataProvider(), look))


def _ramp(name: str, count: int) -> list[QColor]:
    """Colours from one of QGIS's ramps, reversed by a leading minus; without one, hues that lie far apart."""
    ramp = QgsStyle.defaultStyle().colorRamp(name.lstrip("-")) if name else None
    if ramp is None:
        return [QColor.fromHsv(index * 137 % 360, 150, 230 - 40 * (index % 2)) for index in range(count)]
    colours = [ramp.color(index / max(count - 1, 1)) for index in range(count)]
    return colours[::-1] if name.startswith("-") else colours


def _classes(provider: QgsRasterDataProvider, look: dict[str, Any]) -> QgsRasterRenderer:
    pairs = zip(look["classes"], _ramp(look["ramp"], len(look["classes"])))
    classes = [QgsPalettedRasterRenderer.Class(value, colour, label) for (value, label), colour in pairs]
    return QgsPalettedRasterRenderer(provider, 1, classes)


def _colours(provider: QgsRasterDataProvider, look: dict[str, Any]) -> QgsRasterRenderer:
    low, high = look["range"]
    items = [
        QgsColorRampShader.ColorRampItem(low + (high - low) * step / 8, colour)
        for step, colour in enumerate(_ramp(look["ramp"], 9))
    ]
    function = QgsColorRampShader(low, high)
    function.setColorRampItemList(items)
    shader = QgsRasterShader(low, high)
    shader.setRasterShaderFunction(function)
    renderer = QgsSingleBandPseudoColorRenderer(provider, look.get("band", 1), shader)
    renderer.setClassificationMin(low)
    renderer.setClassificationMax(high)
    return renderer


def _stretch(provider: QgsRasterDataProvider, look: dict[str, Any]) -> QgsRasterRenderer:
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
    return renderer
