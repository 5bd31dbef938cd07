"""Declares `slope`."""

from ...common.language import tr
from ..framework.choices import Choice
from ..framework.parameter import Parameter
from .base import ReliefAlgorithm


class Slope(ReliefAlgorithm):
    """The steepness of the ground."""

    visualisation = "relief.shading.slope"
    keywords = "gradient, steepness, rvt, lidar"

    def displayName(self) -> str:
        return tr("Slope")

    def shortHelpString(self) -> str:
        return tr(
            "The steepness of the ground, shown dark where steep. It outlines banks and terraces in every direction, "
            "but does not tell a bank from a ditch."
        )

    def settings(self) -> list[Parameter]:
        return [
            Choice(
                "UNIT",
                tr("Unit"),
                {"degrees": tr("Degrees"), "percent": tr("Percent")},
                help=tr("45 degrees is 100 percent."),
            )
        ]
