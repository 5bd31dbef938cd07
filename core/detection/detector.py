"""A trained detector, with all that prediction needs."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.names import plain_name
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.arrays import Array
from fieldwalker.core.detection.channels import Channels
from fieldwalker.core.feedback import log
from fieldwalker.core.learning.model_file import arrays_under, damaged_model, read_model, write_model
from fieldwalker.core.networks.architectures import COARSEST_STRIDE, Architecture, Chips, stored_architecture
from fieldwalker.core.networks.outlines import Predictors
from fieldwalker.core.networks.requirement import require_pytorch

if TYPE_CHECKING:
    from fieldwalker.core.networks.network import Network

BUNDLED = Path(__file__).absolute().parents[2] / "resources" / "detector.fwmodel"
# Known false positives, where they are taught as a class of their own. It is never reported.
LOOK_ALIKE_CLASS = "look-alike"

_KIND = "detector"


@dataclass(frozen=True, kw_only=True)
class Detector:
    """`tile_size` is that of its training tiles and `widest` its widest label, in cells. It holds no coordinates.

    `graph` is the network as its architecture exports it.
    """

    architecture: Architecture
    channels: Channels
    classes: list[str]
    threshold: float
    tile_size: int
    widest: float
    uses_test_time_augmentation: bool
    weights: dict[str, Array]
    graph: bytes = b""
    path: AnyPath = ""

    @property
    def draws_boxes(self) -> bool:
        """Whether its outlines are only the ellipses in boxes, and not traced."""
        return self.architecture.draws_boxes

    @property
    def chips(self) -> Chips:
        """How a search must cut the ground for it."""
        if self.channels.per_tile:
            return Chips.like_training(self.tile_size)
        return self.architecture.chips(self.tile_size, self.widest)

    def save(self, path: Path) -> None:
        """Write the model file."""
        write_model(path, _KIND, *self.stored(), is_packed=False, version=self.architecture.model_format)

    def stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """The header and the arrays of its file."""
        header = {
            "design": self.architecture.header(),
            "channels": asdict(self.channels),
            "classes": self.classes,
            "threshold": self.threshold,
            "tile_size": self.tile_size,
            "widest": self.widest,
            "takes_second_look": self.uses_test_time_augmentation,
        }
        arrays = {f"weights/{name}": value for name, value in self.weights.items()}
        arrays["onnx"] = np.frombuffer(self.graph, dtype=np.uint8)
        return header, arrays

    @classmethod
    def load(cls, path: AnyPath) -> Self:
        """Read and check a model file."""
        return cls.from_stored(*read_model(path, _KIND), path)

    @classmethod
    def from_stored(cls, header: dict[str, Any], arrays: dict[str, Array], path: AnyPath) -> Self:
        """The reverse of `stored`."""
        try:
            model = cls(
                architecture=stored_architecture(header["design"]),
                channels=Channels.from_header(header["channels"]),
                classes=[plain_name(str(name)) for name in header["classes"]],
                threshold=float(header["threshold"]),
                tile_size=int(header["tile_size"]),
                widest=float(header["widest"]),
                uses_test_time_augmentation=bool(header["takes_second_look"]),
                weights=arrays_under("weights", arrays),
                graph=arrays["onnx"].tobytes(),
                path=path,
            )
        except (KeyError, IndexError, TypeError, ValueError, OverflowError, FieldwalkerError) as error:
            raise damaged_model(path) from error
        if not (
            model.architecture.channels == len(model.channels.names)
            and model.architecture.classes == len(model.classes)
            and 0 <= model.threshold <= 1
            and 0 < model.widest <= model.tile_size <= 1024
            and model.tile_size % (2 * COARSEST_STRIDE) == 0
        ):
            raise damaged_model(path)
        return model

    def network(self) -> "Network":
        """Its network in PyTorch, ready to predict."""
        require_pytorch()
        from fieldwalker.core.networks.network import new_network

        network = new_network(self.architecture).eval()
        try:
            network.set_weights(self.weights)
        except (RuntimeError, TypeError) as error:
            raise damaged_model(self.path) from error
        return network

    def predictors(self, device: str) -> Predictors:
        """Predictors for any number of threads. If the architecture has a runtime, only a GPU needs PyTorch."""
        if device in ("auto", "cpu"):
            try:
                if runtime := self.architecture.runtime(self.graph):
                    return runtime
            except ImportError:
                raise
            except Exception as error:  # ONNX Runtime's errors share no base.
                raise damaged_model(self.path) from error
        network = self.network()
        from fieldwalker.core.networks.network import choose_device

        network.move_to(choose_device(device))
        log.info(tr("Searching on the device {}.").format(network.device.type))
        return network.shared_predictors()
