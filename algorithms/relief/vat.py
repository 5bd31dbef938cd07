"""Declares `vat`."""

from ...common.language import tr
from ..framework.parameter import Parameter
from ..framework.values import Choice, Metres
from .base import ReliefAlgorithm


class Vat(ReliefAlgorithm):
    """Four visualisations blended into one."""

    visualisation = "relief.vat.vat"
    keywords = "blend, combined, rvt, lidar"

    def displayName(self) -> str:
        return tr("Visualisation for archaeological topography (VAT)")

    def shortHelpString(self) -> str:
        return tr(
            "Hillshade, slope, openness and sky-view factor blended into one grey picture. It is the best first look "
            "at unknown ground."
        )

    def settings(self) -> list[Parameter]:
        return [
            Choice(
                "TERRAIN",
                tr("Terrain"),
                help=tr("Sets the sun and the contrast. Combined is the mean of general and flat."),
            ),
            Metres(
                "RADIUS", tr("Search radius"), help=tr("For the horizon. Flat terrain uses twice this."), advanced=True
            ),
        ]
