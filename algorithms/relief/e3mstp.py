"""Declares `e3mstp`."""

from ...common.language import tr
from ..framework.parameter import Parameter
from .base import ReliefAlgorithm, search_radius


class E3Mstp(ReliefAlgorithm):
    """Topographic position with fine detail."""

    visualisation = "relief.blends.e3mstp"
    keywords = "enhanced multiscale topographic position, blend, rvt, lidar"

    def displayName(self) -> str:
        return tr("Enhanced topographic position 3 (e3MSTP)")

    def shortHelpString(self) -> str:
        return tr(
            "The colours of multi-scale topographic position, sharpened with the colour relief image map and the local "
            "relief. It shows small earthworks together with their place in the landscape."
        )

    def settings(self) -> list[Parameter]:
        return [search_radius()]
