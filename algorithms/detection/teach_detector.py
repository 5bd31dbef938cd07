"""Declares `teachdetector`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.files import ModelFile
from ..framework.outputs import ModelOutput, ReportOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Dem
from ..framework.values import Metres, Seed, Text
from ..framework.vectors import POINTS, POLYGONS, VectorLayer


class TeachDetector(Algorithm):
    """Learning in seconds."""

    call = "detection.teaching.teach.teach_detector"
    keywords = "learn, examples, few-shot, verdicts, new class, own model, more like this"

    def displayName(self) -> str:
        return tr("Teach detector")

    def shortHelpString(self) -> str:
        return tr(
            "Learns a kind of site from five or more examples, or from a reviewed layer, in seconds and without "
            "PyTorch. You need not mark every site.\n"
            "Give the model to 'Survey an area' or 'Detect features'. It keeps the bundled detector's classes."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Dem(),
            VectorLayer(
                "LABELS",
                tr("Examples or reviewed detections"),
                [POINTS, POLYGONS],
                help=tr("Points on the middle of the sites, or their outlines. The field class names their kinds."),
            ),
            Text("CLASS_NAME", tr("One name for all examples"), help=tr("If empty, each has its own type or class.")),
            Metres(
                "DIAMETER",
                tr("Usual size of the examples"),
                decimals=1,
                help=tr("From end to end. If empty, it is that of their outlines, or is estimated."),
                advanced=True,
            ),
            ModelFile(
                "MODEL",
                tr("Taught detector to go on from"),
                help=tr("It keeps its other classes. If empty, teaching begins from the bundled detector."),
                advanced=True,
            ),
            Seed(),
            ModelOutput("OUTPUT", tr("Taught detector"), help=tr("It holds no coordinates.")),
            ReportOutput(tr("Report"), help=tr("What teaching gained and lost.")),
        ]

    def numbers(self) -> dict[str, str]:
        return {"CLASS_COUNT": tr("Classes taught"), "EXAMPLE_COUNT": tr("Examples")}
