"""Declares `skyviewfactor`."""

from ...common.language import tr
from ..framework.choice_words import strength_words
from ..framework.choices import Choice
from ..framework.parameter import Parameter
from ..framework.values import Number
from .base import ReliefAlgorithm, horizon_settings


class SkyViewFactor(ReliefAlgorithm):
    """The share of the sky that is visible."""

    visualisation = "relief.horizon.sky_view_factor"
    keywords = "svf, anisotropic, diffuse light, rvt, lidar"

    def displayName(self) -> str:
        return tr("Sky-view factor")

    def shortHelpString(self) -> str:
        return tr(
            "The share of the sky that each cell sees, as under an overcast sky. Pits, ditches and hollow ways are "
            "dark whichever way they run."
        )

    def settings(self) -> list[Parameter]:
        return [
            *horizon_settings(),
            Choice(
                "ANISOTROPY",
                tr("Anisotropy"),
                strength_words(),
                help=tr("Makes one side of the sky brighter, so that shapes are easier to see."),
            ),
            Number(
                "AZIMUTH",
                tr("Brightest azimuth (°)"),
                help=tr("Clockwise from north. Used with anisotropy."),
                advanced=True,
            ),
        ]
