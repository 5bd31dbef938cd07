"""Declares `invertdem`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.outputs import RasterOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Dem
from ..framework.styling import StyleFile


class InvertDem(Algorithm):
    """Method 3 of Peck et al."""

    call = "simulation.inversion.invert_dem"
    keywords = "upside down, negative, training data, tar kiln"

    def displayName(self) -> str:
        return tr("Invert DEM")

    def shortHelpString(self) -> str:
        return tr(
            "Turns a DEM upside down within its own range of heights. Known mounds then become hollows, on which "
            "a detector of hollows can be trained (method 3 of Peck et al. 2026)."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Dem(),
            RasterOutput(
                "OUTPUT",
                tr("Inverted DEM"),
                style=StyleFile("terrain"),
                help=tr("On the input's grid and in its unit."),
            ),
        ]
