"""Declares `openness`."""

from ...common.language import tr
from ..framework.choices import Choice
from ..framework.parameter import Parameter
from .base import ReliefAlgorithm, horizon_settings


class Openness(ReliefAlgorithm):
    """The mean angle to the horizon."""

    visualisation = "relief.horizon.openness"
    keywords = "positive, negative, horizon, rvt, lidar"

    def displayName(self) -> str:
        return tr("Openness")

    def shortHelpString(self) -> str:
        return tr(
            "The mean angle from the zenith to the horizon, in degrees. An even slope is 90, like level ground, so a "
            "feature looks the same on a hillside as on a plain."
        )

    def settings(self) -> list[Parameter]:
        return [
            Choice(
                "SIGN",
                tr("Kind"),
                {"positive": tr("Positive openness"), "negative": tr("Negative openness")},
                help=tr("Positive openness shows crests. Negative openness shows the bottoms of hollows."),
            ),
            *horizon_settings(),
        ]
