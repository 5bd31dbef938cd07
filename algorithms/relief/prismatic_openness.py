"""Declares `prismaticopenness`."""

from ...common.language import tr
from ..framework.parameter import Parameter
from .base import ReliefAlgorithm, search_radius


class PrismaticOpenness(ReliefAlgorithm):
    """Both kinds of openness over slope."""

    visualisation = "relief.blends.prismatic_openness"
    keywords = "blend, rvt, lidar"

    def displayName(self) -> str:
        return tr("Prismatic openness")

    def shortHelpString(self) -> str:
        return tr(
            "Positive and negative openness over slope, in grey. Crests are light and hollows dark, on any slope."
        )

    def settings(self) -> list[Parameter]:
        return [search_radius()]
