"""Declares `trainmoundforest`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.choice_words import preset_words
from ..framework.choices import Choice, Choices
from ..framework.outputs import ModelOutput, ReportOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Dem
from ..framework.scoring import accuracy_numbers, matching_parameters
from ..framework.values import Field, Flag, Integer, Seed, ShowCoordinates
from ..framework.vectors import POINTS, POLYGONS, VectorLayer


class TrainMoundForest(Algorithm):
    """The second of three steps."""

    call = "mounds.training.train_forest"
    keywords = "burial mound, barrow, tumulus, random forest, machine learning, cross-validation"

    def displayName(self) -> str:
        return tr("Train random forest for mounds")

    def shortHelpString(self) -> str:
        return tr(
            "Learns from known mounds which candidates are real, and saves a model for 'Classify mounds'.\n"
            "Every candidate that is not a known mound counts as a false one. So train on an area whose mounds "
            "are well known.\n"
            "The report tests the model on each region after training on the others. It also says how many known "
            "mounds have no candidate."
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
                help=tr("With it, the report says why a known mound has no candidate."),
            ),
            Field(
                "GROUP_FIELD",
                tr("Field that names each mound's region"),
                "LABELS",
                help=tr(
                    "Each region, such as a map sheet, is tested as a whole. If empty, mounds are grouped by "
                    "their position."
                ),
                advanced=True,
            ),
            ShowCoordinates(tr("Show a map and the layers' names in the report")),
            *matching_parameters(),
            Integer(
                "FOLDS",
                tr("Number of test rounds (folds)"),
                help=tr("In each round, the model is tested on other regions."),
                advanced=True,
            ),
            Choice(
                "PRESET",
                tr("Kind of forest"),
                preset_words("Niculiță (2020)"),
                help=tr(
                    "Niculiță (2020) uses class priors and a Latin hypercube. If empty, it is the same as for the "
                    "candidates."
                ),
                advanced=True,
                if_empty=tr("The same as for the candidates"),
            ),
            Integer(
                "TREES",
                tr("Trees"),
                help=tr("If empty, a value is chosen for the kind of forest."),
                advanced=True,
                if_empty=tr("Usual for the kind of forest"),
            ),
            Integer(
                "SAMPLE_SIZE",
                tr("Rows of the Latin hypercube"),
                help=tr("How many candidates to learn from. If empty, a value is chosen for the kind of forest."),
                advanced=True,
                if_empty=tr("Usual for the kind of forest"),
            ),
            Integer(
                "MTRY",
                tr("Variables tried at each split"),
                help=tr("If empty, a value is chosen for the kind of forest."),
                advanced=True,
                if_empty=tr("Usual for the kind of forest"),
            ),
            Integer(
                "NODE_SIZE",
                tr("Minimum rows in a leaf"),
                help=tr("A larger number gives smoother trees."),
                advanced=True,
            ),
            Choice(
                "SELECTION",
                tr("Select variables"),
                {
                    "none": tr("Use all"),
                    "boruta": tr("All that help (Boruta)"),
                    "elimination": tr("As few as possible (elimination)"),
                },
                help=tr(
                    "Boruta keeps all variables that are better than chance. Elimination keeps the smallest set "
                    "that does as well as all. Both are slow."
                ),
                advanced=True,
            ),
            Flag(
                "TUNE",
                tr("Tune the forest"),
                help=tr(
                    "Chooses the number of trees, the variables at each split and the size of the leaves. This is "
                    "repeated in each test round."
                ),
                advanced=True,
            ),
            Choices(
                "SWEEPS",
                tr("Experiments of Niculiță (2020) to repeat"),
                {"training_size": tr("Size of the training sample"), "peak_window": tr("Peak windows")},
                help=tr("Each adds a table to the report. The peak windows need the DEM."),
                advanced=True,
            ),
            Seed(),
            ModelOutput(
                "OUTPUT",
                tr("Model"),
                help=tr(
                    "The random forest, its minimum score and the candidates' settings. The file contains no "
                    "coordinates."
                ),
            ),
            ReportOutput(
                tr("Training report"),
                help=tr(
                    "The accuracy in the test, the most important variables, and the known mounds without a candidate."
                ),
            ),
        ]

    def numbers(self) -> dict[str, str]:
        return {
            **accuracy_numbers(),
            "LABELS_WITH_CANDIDATE": tr("Known mounds with a candidate"),
            "BEST_THRESHOLD": tr("Minimum score stored in the model"),
            "OOB_ERROR": tr("Out-of-bag error"),
        }
