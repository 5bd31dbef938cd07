"""Declares `slopeposition`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.outputs import RasterOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Dem
from ..framework.styling import Classes, Ramp
from ..framework.values import Metres


class SlopePosition(Algorithm):
    """Weiss's six classes."""

    call = "sites.slope_position.slope_position"
    keywords = "tpi, landform, ridge, valley, difference from mean elevation"

    def displayName(self) -> str:
        return tr("Slope position")

    def shortHelpString(self) -> str:
        return tr(
            "Classifies the ground as valley, lower slope, flat, middle slope, upper slope or ridge, by its "
            "height above the mean of its surroundings. The class limits depend on how much that height varies in "
            "the whole DEM."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Dem(),
            Metres(
                "RADIUS",
                tr("Radius of slope position"),
                help=tr("The mean elevation is taken in a circle of this radius."),
            ),
            RasterOutput("OUTPUT", tr("Slope position"), style=Classes("-BrBG"), help=tr("Six named classes.")),
            RasterOutput(
                "DIFFERENCE",
                tr("Difference from mean elevation"),
                style=Ramp("-BrBG"),
                help=tr("In metres."),
                by_default=False,
            ),
        ]
