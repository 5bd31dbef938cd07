"""Declares `localdominance`."""

from ...common.language import tr
from ..framework.parameter import Parameter
from ..framework.values import Metres
from .base import ReliefAlgorithm


class LocalDominance(ReliefAlgorithm):
    """How much an observer looks down on the ground around."""

    visualisation = "relief.dominance.local_dominance"
    keywords = "mounds, rvt, lidar"

    def displayName(self) -> str:
        return tr("Local dominance")

    def shortHelpString(self) -> str:
        return tr(
            "How steeply an observer on each cell looks down on the ground around it. It shows very low mounds "
            "and shallow hollows on gentle ground."
        )

    def settings(self) -> list[Parameter]:
        return [
            Metres("MIN_RADIUS", tr("Inner radius"), help=tr("Ground nearer than this is ignored.")),
            Metres(
                "MAX_RADIUS", tr("Outer radius"), help=tr("About the width of the features that you are looking for.")
            ),
            Metres(
                "OBSERVER_HEIGHT",
                tr("Observer's height"),
                help=tr("A lower observer gives more contrast."),
                advanced=True,
            ),
        ]
