"""Declares `trainmoundforest`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.outputs import ModelOutput, ReportOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Dem
from ..framework.scoring import accuracy_numbers, matching_parameters
from ..framework.values import Choice, Choices, Field, Flag, Integer, Seed, ShowCoordinates
from ..framework.vectors import POINTS, POLYGONS, VectorLayer


class TrainMoundForest(Algorithm):
    """The second of three steps."""

    call = "mounds.training.train_forest"
    keywords = "burial mound, barrow, tumulus, random forest, machine learning, cross-validation"

    def displayName(self) -> str:
        return tr("Train mound forest")

    def shortHelpString(self) -> str:
        return tr(
            "Learns from known mounds which candidates are real, and saves a model for 'Classify mounds'.\n"
            "Every candidate without a label counts as no mound, so train on ground whose mounds are well known.\n"
            "The report's figures come from regions that were held out in turn. It also says how many known mounds "
            "never became a candidate."
        )

    def parameters(self) -> list[Parameter]:
        return [
            VectorLayer(
                "CANDIDATES",
                tr("Mound candidates"),
                [POLYGONS],
                help=tr("From 'Find mound candidates'. Layers with the same settings may be merged."),
            ),
            VectorLayer(
                "LABELS", tr("Known mounds"), [POINTS, POLYGONS], help=tr("Points near their centres, or outlines.")
            ),
            Dem(
                tr("DEM of the candidates"),
                help=tr("Lets the report say at which step each label was lost."),
            ),
            Field(
                "GROUP_FIELD",
                tr("Field that names each mound's region"),
                "LABELS",
                help=tr("A region, such as a map sheet, is held out whole. Without it, mounds are clustered by place."),
            ),
            ShowCoordinates(tr("Show a map and the layers' names in the report")),
            *matching_parameters(),
            Integer("FOLDS", tr("Folds"), help=tr("How many times a share of the regions is held out."), advanced=True),
            Choice(
                "PRESET",
                tr("Kind of forest"),
                help=tr("The paper's has class priors and a Latin hypercube. If empty, it follows the candidates."),
                advanced=True,
            ),
            Integer("TREES", tr("Trees"), help=tr("If empty, the kind of forest decides."), advanced=True),
            Integer(
                "SAMPLE_SIZE",
                tr("Rows of the Latin hypercube"),
                help=tr("How many candidates to learn from. If empty, the kind of forest decides."),
                advanced=True,
            ),
            Integer(
                "MTRY",
                tr("Variables tried at each split"),
                help=tr("If empty, the kind of forest decides."),
                advanced=True,
            ),
            Integer("NODE_SIZE", tr("Fewest rows in a leaf"), help=tr("Larger gives smoother trees."), advanced=True),
            Choice(
                "SELECTION",
                tr("Select variables"),
                help=tr("Boruta keeps all that beat chance, elimination the fewest that do as well. Both are slow."),
                advanced=True,
            ),
            Flag(
                "TUNE",
                tr("Tune the forest"),
                help=tr(
                    "Chooses variables per split, leaf size and trees. Like selection, it is done anew in each fold."
                ),
                advanced=True,
            ),
            Choices(
                "SWEEPS",
                tr("Experiments of the paper to repeat"),
                help=tr("Each adds a table to the report. The peak windows need the DEM."),
                advanced=True,
            ),
            Seed(),
            ModelOutput(
                "OUTPUT",
                tr("Model"),
                help=tr("The forest, its threshold and the candidates' settings. It holds no coordinates."),
            ),
            ReportOutput(
                tr("Training report"), help=tr("Cross-validated accuracy, variable importance and lost labels.")
            ),
        ]

    def numbers(self) -> dict[str, str]:
        return {
            **accuracy_numbers(),
            "LABELS_WITH_CANDIDATE": tr("Labels with a candidate"),
            "BEST_THRESHOLD": tr("Threshold stored in the model"),
            "OOB_ERROR": tr("Out-of-bag error"),
        }
