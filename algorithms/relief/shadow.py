"""Declares `shadow`."""

from ...common.language import tr
from ..framework.parameter import Parameter
from ..framework.values import Number
from .base import ReliefAlgorithm, search_radius


class Shadow(ReliefAlgorithm):
    """Where the sun reaches."""

    visualisation = "relief.illumination.shadow"
    keywords = "cast shadow, sun, rvt, lidar"

    def displayName(self) -> str:
        return tr("Cast shadows")

    def shortHelpString(self) -> str:
        return tr("The shadows that the ground casts: 1 in the sun and 0 in shadow. Blend it over another picture.")

    def settings(self) -> list[Parameter]:
        return [
            Number("AZIMUTH", tr("Sun's azimuth (°)"), help=tr("Clockwise from north.")),
            Number("ELEVATION", tr("Sun's elevation (°)"), help=tr("A lower sun casts longer shadows.")),
            search_radius(),
        ]
