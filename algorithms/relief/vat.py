"""Declares `vat`."""

from ...common.language import tr
from ...common.terrain_words import terrain_words
from ..framework.choices import Choice
from ..framework.parameter import Parameter
from ..framework.values import Metres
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
                terrain_words(),
                help=tr("Sets the sun and the contrast."),
            ),
            Metres(
                "RADIUS",
                tr("Search radius"),
                help=tr("How far to look for the horizon. For flat terrain, twice this is used."),
                advanced=True,
            ),
        ]
