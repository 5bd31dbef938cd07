"""Declares `classifymounds`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.files import ModelFile
from ..framework.parameter import Parameter
from ..framework.styling import StyleFile
from ..framework.values import Number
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
            "The score is the share of trees that vote for a mound; it ranks the finds but is not a probability. "
            "Diameter, height and volume are in metres. Of overlapping candidates only the best is kept."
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
                tr("Lowest score, 0 to 1"),
                help=tr("Unset, the model's cross-validated threshold is used. 0 ranks all candidates."),
            ),
            VectorOutput(
                "OUTPUT",
                tr("Likely mounds"),
                POLYGONS,
                style=StyleFile("detections"),
                help=tr("Outlines with rank, score, class, diameter, height and volume."),
            ),
        ]

    def numbers(self) -> dict[str, str]:
        return {"MOUND_COUNT": tr("Likely mounds")}
