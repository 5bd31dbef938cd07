"""Declares `crim`."""

from ...common.language import tr
from ..framework.parameter import Parameter
from .base import ReliefAlgorithm, search_radius


class Crim(ReliefAlgorithm):
    """Slope in red, with openness for light."""

    visualisation = "relief.blends.crim"
    keywords = "color relief image map, red relief, RRIM, blend, rvt, lidar"

    def displayName(self) -> str:
        return tr("Colour relief image map (CRIM)")

    def shortHelpString(self) -> str:
        return tr("Steep ground is red, crests are light and hollows dark. It shows banks alike in every direction.")

    def settings(self) -> list[Parameter]:
        return [search_radius()]
