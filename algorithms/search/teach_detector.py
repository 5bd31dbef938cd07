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
            "Learns a kind of site from five or more examples, or from your verdicts in a reviewed layer. It "
            "takes seconds and needs no PyTorch. You do not have to mark every site.\n"
            "Use the result in 'Survey an area' or 'Detect features'. It also finds the classes of the bundled "
            "detector."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Dem(),
            VectorLayer(
                "LABELS",
                tr("Examples or reviewed detections"),
                [POINTS, POLYGONS],
                help=tr(
                    "Points in the middle of the sites, or their outlines. The field 'class' says which kind each is."
                ),
            ),
            Text(
                "CLASS_NAME",
                tr("One class for all examples"),
                help=tr("If empty, each example has its own type or class."),
            ),
            Metres(
                "DIAMETER",
                tr("Usual size of the examples"),
                decimals=1,
                help=tr("From end to end. If empty, it is measured on the examples."),
                advanced=True,
                if_empty=tr("Measured on the examples"),
            ),
            ModelFile(
                "MODEL",
                tr("Taught detector to start from"),
                help=tr("It keeps its other classes. If empty, teaching starts from the bundled detector."),
                advanced=True,
            ),
            Seed(),
            ModelOutput("OUTPUT", tr("Taught detector"), help=tr("The file contains no coordinates.")),
            ReportOutput(tr("Report"), help=tr("How well the detector does after teaching.")),
        ]

    def numbers(self) -> dict[str, str]:
        return {"CLASS_COUNT": tr("Classes taught"), "EXAMPLE_COUNT": tr("Examples")}
