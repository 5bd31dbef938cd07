"""Declares `hillshade`."""

from ...common.language import tr
from ..framework.parameter import Parameter
from ..framework.values import Integer, Number
from .base import ReliefAlgorithm


class Hillshade(ReliefAlgorithm):
    """The ground lit by a low sun."""

    visualisation = "relief.shading.hillshade"
    keywords = "shaded relief, multidirectional, rvt, lidar"

    def displayName(self) -> str:
        return tr("Hillshade")

    def shortHelpString(self) -> str:
        return tr(
            "The ground lit by a low sun. It is the easiest picture to read, but hides banks that run towards the "
            "sun: several directions, shown in colour, correct that."
        )

    def settings(self) -> list[Parameter]:
        return [
            Number("AZIMUTH", tr("Sun's azimuth (°)"), help=tr("Clockwise from north. Used with one direction.")),
            Number(
                "ELEVATION", tr("Sun's elevation (°)"), help=tr("A lower sun shows fainter features on flat ground.")
            ),
            Integer(
                "DIRECTIONS",
                tr("Directions"),
                help=tr("With more than 1, each direction gets a band, clockwise from north. 16 is usual."),
            ),
        ]
