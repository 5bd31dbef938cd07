"""Declares `skyillumination`."""

from ...common.language import tr
from ..framework.choices import Choice
from ..framework.parameter import Parameter
from ..framework.values import Integer
from .base import ReliefAlgorithm, search_radius


class SkyIllumination(ReliefAlgorithm):
    """The light of the whole sky."""

    visualisation = "relief.illumination.sky_illumination"
    keywords = "diffuse light, overcast, ambient, rvt, lidar"

    def displayName(self) -> str:
        return tr("Sky illumination")

    def shortHelpString(self) -> str:
        return tr(
            "The ground on a cloudy day, lit from the whole sky. It looks natural and hides nothing in shadow, but "
            "shows little on flat ground."
        )

    def settings(self) -> list[Parameter]:
        return [
            Choice(
                "SKY",
                tr("Sky"),
                {"overcast": tr("Overcast"), "uniform": tr("Equally bright everywhere")},
                help=tr("An overcast sky is brightest overhead."),
            ),
            search_radius(),
            Integer(
                "DIRECTIONS",
                tr("Directions"),
                help=tr("More directions give a smoother picture, but take longer."),
                advanced=True,
            ),
        ]
