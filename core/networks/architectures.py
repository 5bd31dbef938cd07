"""One class for each kind of network, with all that training and the search need to know of it.

None of them needs PyTorch until it builds its network. Stored models name them, so their layers must not change.
"""

import math
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from fieldwalker.common.language import tr
from fieldwalker.common.ranges import check_choice
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.arrays import Array
from fieldwalker.core.networks.onnx_graph import GraphInput, to_onnx
from fieldwalker.core.networks.outlines import Predictors
from fieldwalker.core.networks.settings import SMALL_COPIES, Augmentation, TrainingSettings, batches_per_epoch

if TYPE_CHECKING:
    from fieldwalker.core.networks.network import Network

# The sides of a network's input are multiples of this.
COARSEST_STRIDE = 32


class Chips(NamedTuple):
    """How a search cuts the ground for a network, in cells.

    A chip reports on a square of `size` and shows `margin` more around it. It may be cropped by multiples of `step`.
    With `sight` around it, a cropped chip gives the same scores as a whole one; None if no such margin is affordable.
    """

    size: int
    margin: int
    step: int = COARSEST_STRIDE
    sight: int | None = None

    @classmethod
    def like_training(cls, tile_size: int) -> Self:
        """Chips of the training tiles' size that overlap by half, as in Peck et al. (2026)."""
        return cls(size=tile_size // 2, margin=tile_size // 4, step=tile_size // 2)


@dataclass(frozen=True)
class Architecture:
    """A network's shape. `anchors` are nine widths and heights in cells, smallest first, if it `needs_anchors`."""

    backbone: str
    channels: int
    classes: int
    anchors: list[list[float]]

    # A model file names its class by these three. The first backbone is the default.
    name: ClassVar[str]
    backbones: ClassVar[tuple[str, ...]]
    is_stock: ClassVar[bool] = False

    needs_anchors: ClassVar[bool] = True
    citation: ClassVar[str]
    usual_settings: ClassVar[TrainingSettings]
    # Whether the preset `paper` chooses it, and the threshold under that preset.
    follows_paper: ClassVar[bool] = False
    paper_threshold: ClassVar[float] = 0.5

    chip_size: ClassVar[int]
    cells_per_batch: ClassVar[int] = 2**19
    # Whether its outlines are only the ellipses in boxes, and not traced.
    draws_boxes: ClassVar[bool] = False
    suits_test_time_augmentation: ClassVar[bool] = False
    # The first model format that knows it.
    model_format: ClassVar[int] = 1

    def build(self) -> "Network":
        """The network in PyTorch, with random weights."""
        raise NotImplementedError

    def pretrain(self, network: Any, file: AnyPath | None) -> None:
        """Give a new network the published weights of its backbone, if there are any, from `file` or by download."""

    def paper_settings(self, tiles: int) -> TrainingSettings:
        """How its paper would train it on so many tiles."""
        return self.usual_settings

    def export(self, network: Any) -> bytes:
        """A trained network in the form that `runtime` takes, if it has one."""
        return b""

    def runtime(self, exported: bytes) -> Predictors | None:
        """Predictors for the CPU that need no PyTorch, if it has any."""
        return None

    def chips(self, tile_size: int, widest: float) -> Chips:
        """How to search with it, given the size of its training tiles and of its widest label."""
        return Chips(self.chip_size, margin=16 * (int(widest / 32) + 2))

    def decoding_score(self, min_score: float) -> float:
        """The score down to which it must predict, so that outlines above `min_score` do not depend on that."""
        return min_score

    def header(self) -> dict[str, Any]:
        """Its fields as a model file stores them."""
        return {"architecture": self.name, **asdict(self), "is_stock": self.is_stock}


class MaskRcnn(Architecture):
    """Mask R-CNN on cells of their true size, with heads to suit small objects."""

    name = "maskrcnn"
    backbones = ("resnet50", "resnet18")
    citation = tr("Method: Peck et al. (2026), Advances in Archaeological Practice 14(2), with Mask R-CNN.")
    usual_settings = TrainingSettings(epochs=15)
    chip_size = 512

    def build(self) -> "Network":
        """Three ResNet stages under a narrow pyramid."""
        from fieldwalker.core.networks.mask_rcnn import small_mask_rcnn

        return small_mask_rcnn(self)

    def pretrain(self, network: Any, file: AnyPath | None) -> None:
        """Start the ResNet from ImageNet."""
        network.start_from_imagenet(file)

    def paper_settings(self, tiles: int) -> TrainingSettings:
        """The settings of Peck et al. (2026)."""
        return TrainingSettings(epochs=15, schedule="peck", augmentation=Augmentation(blurs=(3, 5, 7), jitter=0))


class StockMaskRcnn(MaskRcnn):
    """Mask R-CNN with torchvision's geometry, as Peck et al. (2026) ran it."""

    is_stock = True
    follows_paper = True
    # It enlarges its input about three times each way.
    cells_per_batch = 2**20 // 10

    def build(self) -> "Network":
        """All four ResNet stages under torchvision's own heads."""
        from fieldwalker.core.networks.mask_rcnn import stock_mask_rcnn

        return stock_mask_rcnn(self)

    def chips(self, tile_size: int, widest: float) -> Chips:
        """It searches tiles like those that it learned from."""
        return Chips.like_training(tile_size)


class Yolo(Architecture):
    """What the kinds of YOLO share. `strides` are the cells per step at each of YOLOv3's three scales."""

    name = "yolo"
    citation = tr("Method: Berganzo-Besga et al. (2021), Remote Sensing 13(20), with YOLOv3.")
    paper_threshold = 0.25
    chip_size = 1024
    draws_boxes = True
    strides: ClassVar[tuple[int, int, int]]

    def paper_settings(self, tiles: int) -> TrainingSettings:
        """Darknet's 20,000 batches of 64, as in Berganzo-Besga et al. (2021)."""
        epochs = math.ceil(20_000 / batches_per_epoch(tiles, 64))
        augmentation = Augmentation(rotation=False, blurs=(), sizes=SMALL_COPIES, jitter=0.3)
        return TrainingSettings(epochs=epochs, batch_size=64, schedule="darknet", augmentation=augmentation)

    def export(self, network: Any) -> bytes:
        """Its graph in ONNX."""
        return to_onnx(network, [self._any_images()])

    def runtime(self, exported: bytes) -> Predictors:
        """Its graph in ONNX Runtime."""
        from fieldwalker.core.networks.yolo_grid import YoloRuntime

        return Predictors(YoloRuntime(self, exported).predict)

    def decoding_score(self, min_score: float) -> float:
        """A box is averaged with its weak neighbours, so those are always decoded."""
        return 0.01

    def _any_images(self) -> GraphInput:
        return GraphInput(self.channels, COARSEST_STRIDE, is_fixed=False)


class SlimYolo(Yolo):
    """YOLOv3 for earthworks, which are small and plain: a finer grid than Darknet's, and a hundredth of its weights."""

    backbones = ("slim",)
    strides = (4, 8, 16)
    usual_settings = TrainingSettings(epochs=30, learning_rate=3e-3)
    suits_test_time_augmentation = True

    def build(self) -> "Network":
        """Three small stages."""
        from fieldwalker.core.networks.yolo import YoloNetwork, slim_layers

        return YoloNetwork(self, slim_layers(self.channels))

    def chips(self, tile_size: int, widest: float) -> Chips:
        """Nothing farther than 96 cells beyond the margin changes its scores."""
        chips = super().chips(tile_size, widest)
        return chips._replace(sight=chips.margin + 96)


class DarknetYolo(Yolo):
    """YOLOv3 as Redmon and Farhadi (2018) published it."""

    backbones = ("darknet53",)
    strides = (8, 16, 32)
    usual_settings = TrainingSettings(epochs=30)
    follows_paper = True

    def build(self) -> "Network":
        """Darknet-53 under its three necks."""
        from fieldwalker.core.networks.yolo import YoloNetwork, darknet_layers

        return YoloNetwork(self, darknet_layers(self.channels))


class Cascade(SlimYolo):
    """A tiny scout sweeps the ground, and a judge scores only the places that it points at."""

    backbones = ("cascade",)
    needs_anchors = False
    usual_settings = TrainingSettings(epochs=30, learning_rate=2e-3)
    model_format = 2

    def build(self) -> "Network":
        """The scout and the judge."""
        from fieldwalker.core.networks.cascade import CascadeNetwork

        return CascadeNetwork(self)

    def export(self, network: Any) -> bytes:
        """Both networks in one ONNX graph."""
        from fieldwalker.core.networks.cascade_stages import VIEW

        return to_onnx(network, [self._any_images(), GraphInput(2 * self.channels, VIEW, is_fixed=True)])

    def runtime(self, exported: bytes) -> Predictors:
        """Its graph in ONNX Runtime."""
        from fieldwalker.core.networks.cascade_stages import exported_stages

        return exported_stages(self, exported).predictors()


# Of those that fit what the user asks for, the first is chosen.
ARCHITECTURES: list[type[Architecture]] = [MaskRcnn, StockMaskRcnn, SlimYolo, DarknetYolo, Cascade]
NAMES = dict.fromkeys(each.name for each in ARCHITECTURES)
BACKBONES = dict.fromkeys(backbone for each in ARCHITECTURES for backbone in each.backbones)


def choose_architecture(name: str | None, backbone: str | None, is_paper: bool) -> type[Architecture]:
    """The class for a name, a backbone, both or neither.

    >>> choose_architecture("yolo", None, is_paper=True).__name__
    'DarknetYolo'
    """
    fitting = [each for each in ARCHITECTURES if name in (None, each.name)]
    if backbone:
        check_choice("BACKBONE", backbone, dict.fromkeys(word for each in fitting for word in each.backbones))
        fitting = [each for each in fitting if backbone in each.backbones]
    return next((each for each in fitting if each.follows_paper == is_paper), fitting[0])


def stored_architecture(header: dict[str, Any]) -> Architecture:
    """The architecture that a model file describes. A ValueError or TypeError means that it describes none."""
    fields = dict(header)
    identity = fields.pop("architecture"), fields.pop("is_stock", False)
    (kind,) = (
        each
        for each in ARCHITECTURES
        if (each.name, each.is_stock) == identity and fields["backbone"] in each.backbones
    )
    if kind.needs_anchors and (np.shape(fields["anchors"]) != (9, 2) or not np.min(fields["anchors"]) > 0):
        raise ValueError(fields)
    return kind(**fields)


def cluster_anchors(sizes: Array) -> list[list[float]]:
    """Nine typical widths and heights, by k-means with 1 - IoU as the distance (Redmon and Farhadi 2017).

    >>> anchors = cluster_anchors(np.repeat([[10, 10], [40, 40]], 20, axis=0))
    >>> anchors[0] < [10, 10] < [40, 40] < anchors[-1]
    True
    """
    # Jittered copies keep the anchors apart where all labels are of one size.
    sizes = np.concatenate([sizes * factor for factor in (0.8, 0.9, 1, 1.1, 1.25)]).clip(2)
    sizes = sizes[np.argsort(sizes.prod(axis=1), kind="stable")]
    sizes = sizes[np.linspace(0, len(sizes) - 1, 2000).astype(int)]
    anchors = sizes[np.linspace(40, 1960, 9).astype(int)]
    for _ in range(30):
        shared = np.minimum(sizes[:, None], anchors).prod(axis=2)
        nearest = (shared / (sizes.prod(axis=1)[:, None] + anchors.prod(axis=1) - shared)).argmax(axis=1)
        for index in np.unique(nearest):
            anchors[index] = sizes[nearest == index].mean(axis=0)
    return list(anchors[np.argsort(anchors.prod(axis=1))].astype(float).round(1).tolist())
