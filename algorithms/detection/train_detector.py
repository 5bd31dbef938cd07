"""Declares `traindetector`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.files import File, Files, ModelFile
from ..framework.outputs import ModelOutput, ReportOutput
from ..framework.parameter import Parameter
from ..framework.values import Choice, Device, Flag, Integer, Number, Seed, ShowCoordinates


class TrainDetector(Algorithm):
    """The second step to a detector of one's own."""

    call = "detection.training.train_detector"
    keywords = "deep learning, neural network, Mask R-CNN, YOLO, fine-tune, PyTorch"

    def displayName(self) -> str:
        return tr("Train detector")

    def shortHelpString(self) -> str:
        return tr(
            "Trains Mask R-CNN (Peck et al. 2026) or YOLOv3 (Berganzo-Besga et al. 2021) for 'Detect features', and "
            "keeps the best epoch. With few labels, fine-tune the bundled detector.\n"
            "If you cancel, run it again with the same output file and it goes on where it stopped. It needs PyTorch."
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
                help=tr(
                    "If empty, maskrcnn is used, which draws outlines. yolo is faster, and predicts without PyTorch."
                ),
            ),
            Choice(
                "BACKBONE",
                tr("Backbone"),
                help=tr(
                    "For maskrcnn, resnet50 or the quicker resnet18. For yolo, slim, the paper's darknet53, or "
                    "cascade, which is quick where objects are few."
                ),
            ),
            Integer("EPOCHS", tr("Epochs"), help=usual),
            ModelFile("MODEL", tr("Model to start from"), help=tr("Such as one trained on simulated objects.")),
            Choice(
                "PRESET",
                tr("Recipe"),
                help=tr("The papers' networks and schedules are slow without a GPU."),
                advanced=True,
            ),
            Integer("BATCH_SIZE", tr("Batch size"), help=usual, advanced=True),
            Number("LEARNING_RATE", tr("Learning rate"), decimals=7, help=usual, advanced=True),
            Flag("FLIPS", tr("Flip tiles"), help=tr("Turn it off if direction matters."), advanced=True),
            Choice(
                "ROTATION",
                tr("Rotate tiles"),
                help=tr("auto: yes, except for the paper's YOLO."),
                advanced=True,
            ),
            Flag(
                "BLUR", tr("Blur some tiles"), help=tr("It prepares the detector for coarser surveys."), advanced=True
            ),
            Flag(
                "SMALL_COPIES",
                tr("Also show tiles at 75% and 50% size"),
                help=tr("For objects smaller than the labels. The paper's YOLO always does."),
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
            Device(tr("auto takes CUDA, Apple's MPS or the CPU, in that order.")),
            ShowCoordinates(tr("Show whole tiles and the files' names in the report"), advanced=True),
            Seed(),
            ModelOutput("OUTPUT", tr("Detector"), help=tr("The network with its channels, classes and threshold.")),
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
            "BEST_THRESHOLD": tr("Threshold stored in the model"),
        }
