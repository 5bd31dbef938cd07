"""Declares `classifyfactor`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.outputs import RasterOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Raster
from ..framework.styling import Classes
from ..framework.values import Choice, Integer, Number, Text


class ClassifyFactor(Algorithm):
    """Classes from a raster."""

    call = "sites.classify.classify_factor"
    keywords = "reclassify, jenks, natural breaks, quantile, aspect"

    def displayName(self) -> str:
        return tr("Classify factor")

    def shortHelpString(self) -> str:
        return tr(
            "Puts a raster's values into named classes. 'Map site susceptibility' classes factors by itself, so use"
            " this only to choose the classes, or to mark a raster as categories."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Raster("INPUT", tr("Factor"), help=tr("Any raster."), argument="raster", has_band=True),
            Choice(
                "METHOD",
                tr("Method"),
                help=tr("For compass, values are degrees from north, and negative on flats."),
            ),
            Integer("CLASS_COUNT", tr("Classes"), help=tr("For quantile, equal and the two Jenks methods.")),
            Text("BREAKS", tr("Breaks"), help=tr("Upper limits of the classes, such as 2.5; 5; 10.")),
            Number(
                "LOG_SHIFT",
                tr("Shift of the logarithm"),
                help=tr("For log-jenks: ln(value - least value + shift)."),
                decimals=6,
                advanced=True,
            ),
            RasterOutput(
                "OUTPUT",
                tr("Classed factor"),
                style=Classes("Viridis"),
                help=tr("Class numbers from 1, with their names."),
            ),
        ]
