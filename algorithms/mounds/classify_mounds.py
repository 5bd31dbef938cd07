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
            "Scores candidates with a trained forest and keeps the likely mounds, best first.\n"
            "The score is the share of trees that vote for a mound; it ranks the mounds but is not a probability. "
            "Sizes are in metres, and the volume in m³. Of overlapping candidates only the best is kept."
        )

    def parameters(self) -> list[Parameter]:
        return [
            VectorLayer(
                "CANDIDATES",
                tr("Mound candidates"),
                [POLYGONS],
                help=tr("Made with the same settings as those that the model learned from."),
            ),
            ModelFile("MODEL", tr("Model"), help=tr("From 'Train mound forest'.")),
            Number(
                "THRESHOLD",
                tr("Minimum score"),
                help=tr("If empty, the model's cross-validated threshold is used. 0 ranks all candidates."),
            ),
            Dem(tr("DEM, for the report"), help=tr("That of the candidates. The report draws its close-ups from it.")),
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
