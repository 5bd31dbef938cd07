"""Declares `classifymounds`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.files import ModelFile
from ..framework.outputs import ReportOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Dem
from ..framework.styling import StyleFile
from ..framework.values import Number, ShowCoordinates
from ..framework.vector_outputs import VectorOutput
from ..framework.vectors import POLYGONS, VectorLayer


class ClassifyMounds(Algorithm):
    """The last of three steps."""

    call = "mounds.classification.classify_mounds"
    keywords = "burial mound, barrow, tumulus, random forest, predict, rank"

    def displayName(self) -> str:
        return tr("Classify mounds")

    def shortHelpString(self) -> str:
        return tr(
            "Gives each candidate a score from a trained random forest, and keeps the likely mounds, best first.\n"
            "The score is the share of trees that vote for a mound. It ranks the mounds but is not a probability. "
            "Sizes are in metres, and the volume in m³. Where candidates overlap, only the best is kept."
        )

    def parameters(self) -> list[Parameter]:
        return [
            VectorLayer(
                "CANDIDATES",
                tr("Mound candidates"),
                [POLYGONS],
                help=tr("Made with the same settings as those that the model learned from."),
            ),
            ModelFile("MODEL", tr("Model"), help=tr("From 'Train random forest for mounds'.")),
            Number(
                "THRESHOLD",
                tr("Minimum score"),
                help=tr("If empty, the model's own minimum is used. With 0, all candidates are ranked."),
                if_empty=tr("The model's own"),
                decimals=3,
            ),
            Dem(
                tr("DEM, for the report"),
                help=tr("The DEM in which the candidates were found. The report draws its close-ups from it."),
            ),
            ShowCoordinates(tr("Give coordinates in the report")),
            VectorOutput(
                "OUTPUT",
                tr("Likely mounds"),
                POLYGONS,
                style=StyleFile("detections"),
                required=True,
                help=tr("Outlines with rank, score, class, diameter, height, depth and volume."),
            ),
            ReportOutput(
                tr("Report"), by_default=False, help=tr("The best detections as close-ups with their profiles.")
            ),
        ]

    def numbers(self) -> dict[str, str]:
        return {"MOUND_COUNT": tr("Likely mounds")}
