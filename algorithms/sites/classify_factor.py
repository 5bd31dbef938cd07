"""Declares `classifyfactor`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.choice_words import classing_words
from ..framework.choices import Choice
from ..framework.outputs import RasterOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Raster
from ..framework.styling import Classes
from ..framework.values import Integer, Number, Text


class ClassifyFactor(Algorithm):
    """Classes from a raster."""

    call = "sites.classify.classify_factor"
    keywords = "reclassify, jenks, natural breaks, quantile, aspect"

    def displayName(self) -> str:
        return tr("Classify factor")

    def shortHelpString(self) -> str:
        return tr(
            "Puts a raster's values into named classes. 'Map archaeological potential' does this by itself. Use "
            "this tool only to choose the classes yourself, or to mark a raster as categories."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Raster("INPUT", tr("Factor"), help=tr("Any raster."), argument="raster", has_band=True),
            Choice(
                "METHOD",
                tr("Method"),
                classing_words(),
                help=tr("For compass directions, values are degrees from north, and negative on flat ground."),
            ),
            Integer("CLASS_COUNT", tr("Classes"), help=tr("For equal areas, equal intervals and natural breaks.")),
            Text("BREAKS", tr("Your own class limits"), help=tr("Upper limits of the classes, such as 2.5; 5; 10.")),
            Number(
                "LOG_SHIFT",
                tr("Shift of the logarithm"),
                help=tr("For natural breaks of the logarithm, which is ln(value - minimum + shift)."),
                decimals=6,
                advanced=True,
            ),
            RasterOutput(
                "OUTPUT",
                tr("Classified factor"),
                style=Classes("Viridis"),
                help=tr("Class numbers from 1, with their names."),
            ),
        ]
