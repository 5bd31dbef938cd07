"""Declares `mstp`."""

from ...common.language import tr
from ..framework.parameter import Parameter
from ..framework.values import Metres, Number
from .base import ReliefAlgorithm


class Mstp(ReliefAlgorithm):
    """Where the ground stands out, at three scales."""

    visualisation = "relief.position.mstp"
    keywords = "deviation from mean elevation, multiscale, rvt, lidar"

    def displayName(self) -> str:
        return tr("Multi-scale topographic position (MSTP)")

    def shortHelpString(self) -> str:
        return tr(
            "How far the ground stands out from its surroundings at broad (red), middle (green) and local (blue) "
            "scales. It shows a monument together with its place in the landscape."
        )

    def settings(self) -> list[Parameter]:
        return [
            Metres("LOCAL_MIN", tr("Local scale, minimum radius"), help=tr("For the blue band.")),
            Metres("LOCAL_MAX", tr("Local scale, maximum radius"), help=tr("For the blue band.")),
            Metres("MESO_MIN", tr("Middle scale, minimum radius"), help=tr("For the green band.")),
            Metres("MESO_MAX", tr("Middle scale, maximum radius"), help=tr("For the green band.")),
            Metres("BROAD_MIN", tr("Broad scale, minimum radius"), help=tr("For the red band.")),
            Metres("BROAD_MAX", tr("Broad scale, maximum radius"), help=tr("For the red band.")),
            Number("LIGHTNESS", tr("Lightness"), help=tr("Higher values give a lighter picture."), advanced=True),
        ]
