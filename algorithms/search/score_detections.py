"""Declares `scoredetections`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.choices import Choice
from ..framework.outputs import ReportOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Area
from ..framework.scoring import accuracy_numbers, matching_parameters
from ..framework.styling import StyleFile
from ..framework.values import Field, Number, ShowCoordinates
from ..framework.vector_outputs import VectorOutput
from ..framework.vectors import POINTS, POLYGONS, VectorLayer


class ScoreDetections(Algorithm):
    """For the detections of any detector."""

    call = "detection.assessment.score_detections"
    keywords = "accuracy, precision, recall, sensitivity, validation, confusion matrix"

    def displayName(self) -> str:
        return tr("Score detections")

    def shortHelpString(self) -> str:
        return tr(
            "Compares detections with known sites, and counts hits, misses and false alarms. Each site can be "
            "found once, and the detection with the best score is matched first.\n"
            "Average precision covers only the detections that you give. For the whole curve, search with a "
            "minimum score of 0, and set the minimum score here instead."
        )

    def parameters(self) -> list[Parameter]:
        return [
            VectorLayer(
                "DETECTIONS",
                tr("Detections"),
                [POLYGONS, POINTS],
                help=tr("The detections of Fieldwalker or of any other tool."),
            ),
            VectorLayer(
                "LABELS", tr("Known sites"), [POINTS, POLYGONS], help=tr("Sites that the detector was not trained on.")
            ),
            Area(
                "AREA",
                tr("Searched area"),
                help=tr(
                    "Polygons, or the DEM. Only the searched ground inside it counts. If empty, all the searched "
                    "ground counts."
                ),
            ),
            Choice(
                "MATCHING",
                tr("Match by"),
                {"distance": tr("Distance between centres"), "iou": tr("Outline overlap (IoU)")},
                help=tr(
                    "The overlap is the area that two outlines share, divided by the area that they cover together."
                ),
            ),
            Number(
                "THRESHOLD",
                tr("Minimum score"),
                help=tr("Detections with a lower score count only for the average precision."),
                if_empty=tr("Count all"),
                decimals=3,
            ),
            ShowCoordinates(tr("Show a map and the layers' names in the report")),
            *matching_parameters(),
            Number(
                "MIN_IOU",
                tr("Minimum outline overlap (IoU)"),
                help=tr("Used only when matching by overlap."),
                advanced=True,
            ),
            Field(
                "SCORE_FIELD",
                tr("Score field"),
                "DETECTIONS",
                help=tr("If empty, the field 'score' is used."),
                advanced=True,
            ),
            VectorOutput(
                "OUTPUT",
                tr("Hits, misses and false alarms"),
                POINTS,
                style=StyleFile("outcomes"),
                help=tr("A point for each, with its score and fit."),
            ),
            ReportOutput(
                tr("Score report"), help=tr("The figures with intervals, the classes and the precision-recall curve.")
            ),
        ]

    def numbers(self) -> dict[str, str]:
        return {**accuracy_numbers(), "MEAN_IOU": tr("Mean outline overlap of the hits")}
