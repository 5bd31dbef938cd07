"""Declares `traindetector`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.choice_words import preset_words
from ..framework.choices import Choice, Device
from ..framework.files import File, Files, ModelFile
from ..framework.outputs import ModelOutput, ReportOutput
from ..framework.parameter import Parameter
from ..framework.values import Flag, Integer, Number, Seed, ShowCoordinates


class TrainDetector(Algorithm):
    """The second step to a detector of one's own."""

    call = "detection.training.train_detector"
    keywords = "deep learning, neural network, Mask R-CNN, YOLO, fine-tune, PyTorch"

    def displayName(self) -> str:
        return tr("Train detector")

    def shortHelpString(self) -> str:
        return tr(
            "Trains Mask R-CNN (Peck et al. 2026) or YOLOv3 (Berganzo-Besga et al. 2021) for 'Detect features', "
            "and keeps the best epoch. It needs PyTorch. With few examples, try 'Teach detector' first.\n"
            "If you cancel, run it again with the same output file. It continues where it stopped."
        )

    def parameters(self) -> list[Parameter]:
        usual = tr("If empty, a value is chosen for the network.")
        return [
            Files("TILES", tr("Training tiles"), help=tr("One set or several, from 'Make training tiles'.")),
            Flag(
                "FINE_TUNE",
                tr("Fine-tune the bundled detector"),
                help=tr("For tiles with the default channels. It keeps its four classes, and adds any other."),
            ),
            Choice(
                "ARCHITECTURE",
                tr("Architecture"),
                {"maskrcnn": "Mask R-CNN", "yolo": "YOLO"},
                help=tr("Mask R-CNN draws outlines. YOLO is faster, and can search without PyTorch."),
                if_empty=tr("Mask R-CNN, or that of the starting model"),
            ),
            Choice(
                "BACKBONE",
                tr("Backbone"),
                {
                    "resnet50": "ResNet-50 (Mask R-CNN)",
                    "resnet18": "ResNet-18 (Mask R-CNN)",
                    "slim": tr("Slim (YOLO)"),
                    "darknet53": "Darknet-53 (YOLO)",
                    "cascade": tr("Cascade (YOLO)"),
                },
                help=tr(
                    "ResNet-18 is faster than ResNet-50. Berganzo-Besga et al. (2021) used Darknet-53. The "
                    "cascade is fast where objects are few."
                ),
                if_empty=tr("Chosen for the network"),
            ),
            Integer("EPOCHS", tr("Epochs"), help=usual, if_empty=tr("Chosen for the network")),
            ModelFile("MODEL", tr("Model to start from"), help=tr("Such as one trained on simulated objects.")),
            Choice(
                "PRESET",
                tr("Way of training"),
                preset_words("Peck et al. (2026) / Berganzo-Besga et al. (2021)"),
                help=tr("The published networks and schedules are slow without a graphics card."),
                advanced=True,
            ),
            Integer("BATCH_SIZE", tr("Batch size"), help=usual, advanced=True, if_empty=tr("Chosen for the network")),
            Number(
                "LEARNING_RATE",
                tr("Learning rate"),
                decimals=7,
                help=usual,
                advanced=True,
                if_empty=tr("Chosen for the network"),
            ),
            Flag("FLIPS", tr("Flip tiles"), help=tr("Turn it off if direction matters."), advanced=True),
            Choice(
                "ROTATION",
                tr("Rotate tiles"),
                {"yes": tr("Yes"), "no": tr("No")},
                help=tr("The automatic choice is yes, except for the YOLO of Berganzo-Besga et al. (2021)."),
                advanced=True,
            ),
            Flag("BLUR", tr("Blur some tiles"), help=tr("It prepares the detector for coarser DEMs."), advanced=True),
            Flag(
                "SMALL_COPIES",
                tr("Also show tiles at 75% and 50% size"),
                help=tr(
                    "For objects that are smaller than the examples. The YOLO of Berganzo-Besga et al. (2021) "
                    "always does this."
                ),
                advanced=True,
            ),
            Flag(
                "PRETRAINED",
                tr("Start a ResNet from ImageNet"),
                help=tr("Its weights are downloaded once, from huggingface.co."),
                advanced=True,
            ),
            File(
                "BACKBONE_FILE",
                tr("ImageNet weights"),
                "Safetensors files (*.safetensors)",
                help=tr("For offline use: model.safetensors of timm/resnet50.tv_in1k or timm/resnet18.a1_in1k."),
                advanced=True,
            ),
            Device(tr("The automatic choice is a graphics card if there is one, and otherwise the processor.")),
            ShowCoordinates(tr("Show whole tiles and the files' names in the report"), advanced=True),
            Seed(),
            ModelOutput("OUTPUT", tr("Detector"), help=tr("The network with its channels, classes and minimum score.")),
            ReportOutput(tr("Training report"), help=tr("Figures by epoch and on the test tiles, with examples.")),
        ]

    def numbers(self) -> dict[str, str]:
        return {
            "PRECISION": tr("Precision on the test tiles"),
            "RECALL": tr("Recall on the test tiles"),
            "F1": tr("F1 by object"),
            "PIXEL_F1": tr("F1 by pixel"),
            "AP": tr("Average precision"),
            "BEST_EPOCH": tr("Epoch kept"),
            "BEST_THRESHOLD": tr("Minimum score stored in the model"),
        }
