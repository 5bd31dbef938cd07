"""Declares `e4mstp`."""

from ...common.language import tr
from ..framework.parameter import Parameter
from .base import ReliefAlgorithm, search_radius


class E4Mstp(ReliefAlgorithm):
    """Topographic position over four other pictures."""

    visualisation = "relief.blends.e4mstp"
    keywords = "enhanced multiscale topographic position, blend, rvt, lidar"

    def displayName(self) -> str:
        return tr("Enhanced topographic position 4 (e4MSTP)")

    def shortHelpString(self) -> str:
        return tr(
            "The colours of multi-scale topographic position over slope, openness, local dominance and sky-view "
            "factor. It suits flat and steep ground in one picture."
        )

    def settings(self) -> list[Parameter]:
        return [search_radius()]
