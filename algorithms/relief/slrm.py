"""Declares `slrm`."""

from ...common.language import tr
from ..framework.parameter import Parameter
from ..framework.values import Metres
from .base import ReliefAlgorithm


class Slrm(ReliefAlgorithm):
    """Height above the local mean."""

    visualisation = "relief.local_relief.slrm"
    keywords = "local relief, trend removal, lrm, rvt, lidar"

    def displayName(self) -> str:
        return tr("Simple local relief model (SLRM)")

    def shortHelpString(self) -> str:
        return tr(
            "Height above the mean of the surrounding ground, in metres. It takes the hills away and leaves low "
            "mounds, ditches and field systems."
        )

    def settings(self) -> list[Parameter]:
        return [
            Metres(
                "RADIUS",
                tr("Radius"),
                help=tr("Half the side of the square that is averaged. It should be wider than the features."),
            )
        ]
