"""Styles for results that QGIS loads."""

from __future__ import annotations

from typing import Callable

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
from qgis.PyQt.QtXml import QDomDocument

from ...common.legend import Legend
from ...common.styles import translated_style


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
    style = QDomDocument()
    style.setContent(translated_style(name))
    layer.importNamedStyle(style, categories)
    if isinstance(layer, QgsVectorLayer):
        # Another program's detections may be points or lack a score, and this style would then draw nothing.
        renderer, context = layer.renderer(), QgsRenderContext()
        kinds = {symbol.type() for symbol in renderer.symbols(context)}
        # An expression is listed beside the fields that it uses.
        used = filter(str.isidentifier, renderer.usedAttributes(context))
        has_fields = all(layer.fields().lookupField(field) >= 0 for field in used)
        if not has_fields or kinds != {QgsSymbol.symbolTypeForGeometryType(layer.geometryType())}:
            layer.setRenderer(QgsFeatureRenderer.defaultRenderer(layer.geometryType()))


def _ramp(name: str, count: int) -> list[QColor]:
    """Colours from one of QGIS's ramps, reversed by a leading minus; without one, hues that lie far apart."""
    ramp = QgsStyle.defaultStyle().colorRamp(name.lstrip("-")) if name else None
    if ramp is None:
        return [QColor.fromHsv(index * 137 % 360, 150, 230 - 40 * (index % 2)) for index in range(count)]
    colours = [ramp.color(index / max(count - 1, 1)) for index in range(count)]
    return colours[::-1] if name.startswith("-") else colours


class Style:
    """How a result is shown when QGIS loads it. This one leaves that to QGIS."""

    def apply(self, layer: QgsMapLayer, legend: Legend) -> None:
        """Style the layer. `legend` is what the engine said of a raster's values."""


class StyleFile(Style):
    """A file of resources/styles."""

    def __init__(self, name: str) -> None:
        self.name = name

    def apply(self, layer: QgsMapLayer, legend: Legend) -> None:
        load_style(layer, self.name)


class FirstBand(Style):
    """Left to itself, QGIS would show three unrelated bands as red, green and blue."""

    def apply(self, layer: QgsMapLayer, legend: Legend) -> None:
        layer.setRenderer(QgsSingleBandGrayRenderer(layer.dataProvider(), 1))
        layer.setDefaultContrastEnhancement()


class Classes(Style):
    """Named classes, along one of QGIS's ramps if they rank."""

    def __init__(self, ramp: str = "") -> None:
        self.ramp = ramp

    def apply(self, layer: QgsMapLayer, legend: Legend) -> None:
        pairs = zip(legend.classes, _ramp(self.ramp if legend.is_ordered else "", len(legend.classes)))
        classes = [QgsPalettedRasterRenderer.Class(value, colour, label) for (value, label), colour in pairs]
        layer.setRenderer(QgsPalettedRasterRenderer(layer.dataProvider(), 1, classes))


class Ramp(Style):
    """The usual values along one of QGIS's ramps."""

    def __init__(self, ramp: str) -> None:
        self.ramp = ramp

    def apply(self, layer: QgsMapLayer, legend: Legend) -> None:
        low, high = legend.low, legend.high
        items = [
            QgsColorRampShader.ColorRampItem(low + (high - low) * step / 8, colour)
            for step, colour in enumerate(_ramp(self.ramp, 9))
        ]
        function = QgsColorRampShader(low, high)
        function.setColorRampItemList(items)
        shader = QgsRasterShader(low, high)
        shader.setRasterShaderFunction(function)
        renderer = QgsSingleBandPseudoColorRenderer(layer.dataProvider(), legend.bands[0], shader)
        renderer.setClassificationMin(low)
        renderer.setClassificationMax(high)
        layer.setRenderer(renderer)


class Stretch(Style):
    """A grey or a colour picture, from black to white."""

    def apply(self, layer: QgsMapLayer, legend: Legend) -> None:
        provider = layer.dataProvider()

        def contrast() -> QgsContrastEnhancement:
            enhancement = QgsContrastEnhancement(provider.dataType(1))
            enhancement.setContrastEnhancementAlgorithm(
                QgsContrastEnhancement.ContrastEnhancementAlgorithm.StretchToMinimumMaximum
            )
            enhancement.setMinimumValue(min(legend.low, legend.high))
            enhancement.setMaximumValue(max(legend.low, legend.high))
            return enhancement

        if len(legend.bands) == 3:
            renderer = QgsMultiBandColorRenderer(provider, *legend.bands)
            renderer.setRedContrastEnhancement(contrast())
            renderer.setGreenContrastEnhancement(contrast())
            renderer.setBlueContrastEnhancement(contrast())
        else:
            renderer = QgsSingleBandGrayRenderer(provider, 1)
            renderer.setContrastEnhancement(contrast())
            if legend.low > legend.high:
                renderer.setGradient(QgsSingleBandGrayRenderer.Gradient.WhiteToBlack)
        layer.setRenderer(renderer)
