"""What the algorithms that compare detections with labels declare alike."""

from ...common.language import tr
from .parameter import Parameter
from .values import Metres
from .vectors import POINTS, POLYGONS, VectorLayer


def matching_parameters() -> list[Parameter]:
    """UNCERTAIN and DISTANCE."""
    return [
        VectorLayer(
            "UNCERTAIN",
            tr("Uncertain sites"),
            [POINTS, POLYGONS],
            help=tr("Detections on these count as neither right nor wrong."),
            advanced=True,
        ),
        Metres(
            "DISTANCE",
            tr("Matching distance"),
            help=tr(
                "A detection is a hit if its centre is within this distance of a known site, or inside its outline."
            ),
            advanced=True,
        ),
    ]


def accuracy_numbers() -> dict[str, str]:
    """The figures of any evaluation."""
    return {
        "PRECISION": tr("Precision"),
        "RECALL": tr("Recall"),
        "AP": tr("Average precision"),
        "HITS": tr("Hits"),
        "MISSES": tr("Misses"),
        "FALSE_ALARMS": tr("False alarms"),
        "FALSE_ALARMS_PER_KM2": tr("False alarms per km²"),
    }
