"""A trained detector, with all that prediction needs."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.names import plain_name
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.arrays import Array
from fieldwalker.core.detection.channels import Channels
from fieldwalker.core.feedback import log
from fieldwalker.core.learning.model_file import arrays_under, damaged_model, read_model, write_model
from fieldwalker.core.networks.design import BACKBONES, COARSEST_STRIDE, Design
from fieldwalker.core.networks.outlines import Found
from fieldwalker.core.networks.requirement import require_pytorch

if TYPE_CHECKING:
    from fieldwalker.core.networks.network import Network

BUNDLED = Path(__file__).absolute().parents[2] / "resources" / "detector.fwmodel"
# Known false positives, where they are taught as a class of their own. It is never reported.
LOOK_ALIKE_CLASS = "look-alike"

_KIND = "detector"

Finder = Callable[[Array, float], list[Found]]


@dataclass(frozen=True)
class Detector:
    """`tile_size` is that of its training tiles and `widest` its widest label, in cells. It holds no coordinates.

    With `takes_second_look`, each find's score is the mean over turned and mirrored views. `graph` is ONNX.
    """

    design: Design
    channels: Channels
    classes: list[str]
    threshold: float
    tile_size: int
    widest: float
    takes_second_look: bool
    weights: dict[str, Array]
    graph: bytes = b""
    path: AnyPath = ""

    @property
    def draws_boxes(self) -> bool:
        """Whether its outlines are only the ellipses in boxes, and not traced."""
        return self.design.architecture == "yolo"

    def save(self, path: Path) -> None:
        """Write the model file."""
        header = {"design": asdict(self.design), "channels": asdict(self.channels)}
        plain = ("classes", "threshold", "tile_size", "widest", "takes_second_look")
        arrays = {f"weights/{name}": value for name, value in self.weights.items()}
        arrays["onnx"] = np.frombuffer(self.graph, dtype=np.uint8)
        write_model(path, _KIND, header | {name: getattr(self, name) for name in plain}, arrays, is_packed=False)

    @classmethod
    def load(cls, path: AnyPath) -> Self:
        """Read and check a model file."""
        header, arrays = read_model(path, _KIND)
        try:
            design, channels = Design(**header["design"]), Channels.from_header(header["channels"])
            classes = [plain_name(str(name)) for name in header["classes"]]
            numbers = float(header["threshold"]), int(header["tile_size"]), float(header["widest"])
            weights, graph = arrays_under("weights", arrays), arrays["onnx"].tobytes()
            model = cls(design, channels, classes, *numbers, bool(header["takes_second_look"]), weights, graph, path)
            is_sound = (
                design.backbone in BACKBONES[design.architecture]
                and (design.channels, design.classes) == (len(channels.names), len(classes))
                and np.shape(design.anchors) == (9, 2)
                and np.min(design.anchors) > 0
                and 0 <= model.threshold <= 1
                and 0 < model.widest <= model.tile_size <= 1024
                and model.tile_size % (2 * COARSEST_STRIDE) == 0
            )
        except (KeyError, IndexError, TypeError, ValueError, OverflowError, FieldwalkerError) as error:
            raise damaged_model(path) from error
        if not is_sound:
            raise damaged_model(path)
        return model

    def network(self) -> "Network":
        """It in PyTorch."""
        require_pytorch("Mask R-CNN")
        from fieldwalker.core.networks.building import build

        network = build(self.design).eval()
        try:
            network.set_weights(self.weights)
        except (RuntimeError, TypeError) as error:
            raise damaged_model(self.path) from error
        return network

    def finder(self, device: str) -> Finder:
        """A function from images and a least score to what they show. YOLO needs PyTorch only to use a GPU."""
        if self.design.architecture == "yolo" and device in ("auto", "cpu"):
            from fieldwalker.core.networks.yolo_runtime import YoloRuntime

            try:
                runtime = YoloRuntime(self.design, self.graph)
                # A trial run shows whether the graph is of this design.
                runtime.find(np.zeros((1, self.design.channels, COARSEST_STRIDE, COARSEST_STRIDE), np.float32), 1)
            except Exception as error:  # ONNX Runtime's errors share no base.
                raise damaged_model(self.path) from error
            return runtime.find
        network = self.network()
        from fieldwalker.core.networks.network import choose_device

        network.move_to(choose_device(device))
        log.info(tr("Predicting on the device {}.").format(network.device.type))
        return network.shared_finder()
