"""torchvision's Mask R-CNN (He et al. 2017), on cells of their true size and with heads to suit small objects."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import contourpy
import numpy as np
import torch
import torchvision
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models._utils import IntermediateLayerGetter
from torchvision.models.detection import MaskRCNN, faster_rcnn, mask_rcnn
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.image_list import ImageList
from torchvision.ops import FeaturePyramidNetwork, FrozenBatchNorm2d, MultiScaleRoIAlign
from torchvision.ops.feature_pyramid_network import LastLevelMaxPool

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.grid import cells_to_pixels
from fieldwalker.core.networks.architectures import Architecture
from fieldwalker.core.networks.network import Network
from fieldwalker.core.networks.outlines import CIRCLE, MIN_SCORE, Predictions, boxes_of, masks_of, respaced

_IMAGENET_REPOSITORIES = {"resnet50": "timm/resnet50.tv_in1k", "resnet18": "timm/resnet18.a1_in1k"}
_IMAGENET_FILE = "model.safetensors"
# A deeper ResNet has all the weights of a shallower one, so they are told apart by their stem and blocks.
_BLOCKS = {"resnet50": 17, "resnet18": 9}


class _Pyramid(nn.Module):
    """The first stages of a ResNet, under a feature pyramid that is `width` channels wide."""

    def __init__(self, backbone: str, norm: type[nn.Module], stages: int, width: int, top: Any = None) -> None:
        super().__init__()
        resnet = torchvision.models.get_model(backbone, norm_layer=norm)
        self.body = IntermediateLayerGetter(resnet, {f"layer{stage + 1}": str(stage) for stage in range(stages)})
        self.out_channels = width
        self.fpn = FeaturePyramidNetwork([resnet.inplanes // 8 * 2**stage for stage in range(stages)], width, top)

    def forward(self, images: Tensor) -> Any:
        return self.fpn(self.body(images))


def small_mask_rcnn(architecture: Architecture) -> "MaskRcnnNetwork":
    """It lacks the ResNet's last stage, which sees hundreds of cells at once and holds two thirds of the weights."""
    width, classes = 64, architecture.classes + 1
    sizes = np.sqrt(np.prod(architecture.anchors, axis=1)).reshape(3, 3)
    heads = {
        "rpn_anchor_generator": AnchorGenerator(tuple(map(tuple, sizes.tolist())), ((1.0,),) * 3),
        "rpn_pre_nms_top_n_train": 100,
        "rpn_post_nms_top_n_train": 48,
        "rpn_pre_nms_top_n_test": 600,
        "rpn_post_nms_top_n_test": 400,
        "rpn_nms_thresh": 0.5,
        "rpn_batch_size_per_image": 512,
        "box_roi_pool": MultiScaleRoIAlign(["0", "1", "2"], 7, 1, canonical_scale=128),
        "box_head": faster_rcnn.TwoMLPHead(width * 7**2, 256),
        "box_predictor": faster_rcnn.FastRCNNPredictor(256, classes),
        "box_batch_size_per_image": 48,
        "box_detections_per_img": 400,
        "box_nms_thresh": 0.3,
        "mask_roi_pool": MultiScaleRoIAlign(["0", "1", "2"], 14, 1, canonical_scale=128),
        "mask_head": mask_rcnn.MaskRCNNHeads(width, (32, 32), 1),
        "mask_predictor": mask_rcnn.MaskRCNNPredictor(32, 32, classes),
    }
    pyramid = _Pyramid(architecture.backbone, nn.BatchNorm2d, stages=3, width=width)
    return MaskRcnnNetwork(architecture, MaskRCNN(pyramid, box_score_thresh=MIN_SCORE, **heads))


def stock_mask_rcnn(architecture: Architecture) -> "MaskRcnnNetwork":
    """It enlarges a tile of 256 cells to 800, as torchvision does. Of the ResNet, only the last stage learns."""
    pyramid = _Pyramid(architecture.backbone, FrozenBatchNorm2d, stages=4, width=256, top=LastLevelMaxPool())
    pyramid.body.requires_grad_(False).layer4.requires_grad_(True)
    parts = MaskRCNN(pyramid, num_classes=architecture.classes + 1, box_score_thresh=MIN_SCORE)
    return MaskRcnnNetwork(architecture, parts, zoom=800 / 256)


class MaskRcnnNetwork(Network):
    """Its parts are called one by one, which leaves out torchvision's own resizing and scaling."""

    def __init__(self, architecture: Architecture, parts: MaskRCNN, zoom: float = 1) -> None:
        super().__init__(architecture)
        self.parts, self._zoom = parts, zoom

    def start_from_imagenet(self, file: AnyPath | None) -> None:
        """Take the ResNet's weights from `file`, or else from huggingface.co, which is asked once."""
        backbone, body = self.architecture.backbone, self.parts.backbone.body
        counters = {name: value for name, value in body.state_dict().items() if name.endswith("num_batches_tracked")}
        try:
            weights = counters | load_file(file or _downloaded(backbone))
            if sum(name.endswith("conv1.weight") for name in weights) != _BLOCKS[backbone]:
                raise KeyError(backbone)
            body.load_state_dict({name: weights[name] for name in body.state_dict()})
        except (SafetensorError, OSError, KeyError, RuntimeError) as error:
            problem = tr("{} does not contain the weights of a {}.").format(Path(file or _IMAGENET_FILE).name, backbone)
            raise FieldwalkerError(f"{problem} {_how_to_fetch(backbone)}") from error

    def _run(self, images: Array | Tensor, targets: list[dict[str, Tensor]] | None) -> tuple[Any, dict[str, Tensor]]:
        batch = torch.as_tensor(images)[:, np.arange(3) % self.architecture.channels]
        if self._zoom != 1:
            batch = functional.interpolate(batch, scale_factor=self._zoom, mode="bilinear")
        batch = self.on_device(batch)
        with self.mixed_precision():
            features = self.parts.backbone(batch)
        features = {name: level.float().contiguous() for name, level in features.items()}
        sizes = [tuple(batch.shape[2:])] * len(batch)
        proposals, proposal_losses = self.parts.rpn(ImageList(batch, sizes), features, targets)
        predictions, losses = self.parts.roi_heads(features, proposals, sizes, targets)
        return predictions, proposal_losses | losses

    def loss(self, images: Tensor, outlines: Sequence[Array], classes: Sequence[Array]) -> Tensor:
        """The sum of torchvision's five losses."""
        rows, cols = (int(side * self._zoom) for side in images.shape[2:])
        targets = []
        for shapes, kinds in zip(outlines, classes, strict=True):
            masks = masks_of(shapes * self._zoom, rows, cols)
            boxes = boxes_of(shapes * self._zoom).clip(0, [cols, rows, cols, rows]).astype(np.float32)
            shown = masks.any(axis=(1, 2))
            target = {"boxes": boxes[shown], "labels": kinds[shown] + 1, "masks": masks[shown].view(np.uint8)}
            targets.append({name: torch.as_tensor(value, device=self.device) for name, value in target.items()})
        return torch.stack(list(self._run(images, targets)[1].values())).sum()

    def predict(self, images: Array, min_score: float) -> list[Predictions]:
        """The objects that score `min_score` or more in each image, outlined where their masks pass one half."""
        with torch.no_grad():
            results = self._run(images, None)[0]
        predictions = []
        for result in results:
            likely = result["scores"] >= min_score
            boxes, masks, scores, labels = (
                result[key][likely].cpu().numpy() for key in ("boxes", "masks", "scores", "labels")
            )
            shares = np.reshape([_contour(mask[0]) for mask in masks], (-1, *CIRCLE.shape))
            outlines = (boxes[:, None, :2] + shares * (boxes[:, None, 2:] - boxes[:, None, :2])) / self._zoom
            predictions.append(Predictions(outlines, scores.astype(np.float64), labels - 1))
        return predictions

    def class_rows(self) -> dict[str, Array]:
        """The last layers' rows. Their first class is the background."""
        each = np.arange(-1, self.architecture.classes)
        layers = {
            "box_predictor.cls_score": each,
            "box_predictor.bbox_pred": each.repeat(4),
            "mask_predictor.mask_fcn_logits": each,
        }
        return {f"parts.roi_heads.{name}.{part}": rows for name, rows in layers.items() for part in ("weight", "bias")}


def _contour(mask: Array) -> Array:
    """The longest line where a mask is one half, in shares of its box; without one, the ellipse in that box."""
    rings: Any = contourpy.contour_generator(z=np.pad(mask, 1)).lines(0.5)
    if not rings:
        return (CIRCLE + 1) / 2
    cols, rows = respaced(max(rings, key=len)).T
    return cells_to_pixels(rows - 1, cols - 1) / len(mask)


def _downloaded(backbone: str) -> str:
    repository = _IMAGENET_REPOSITORIES[backbone]
    if isinstance(cached := try_to_load_from_cache(repository, _IMAGENET_FILE), str):
        return cached
    log.info(tr("Downloading {} from huggingface.co. It is kept for later runs.").format(repository))
    try:
        return hf_hub_download(repository, _IMAGENET_FILE, token=False)  # nosec B615 # Tensors alone, no code
    except Exception as error:  # Each layer of the network stack has its own errors.
        problem = tr("The {} backbone cannot be downloaded.").format(backbone)
        raise FieldwalkerError(f"{problem} {_how_to_fetch(backbone)}") from error


def _how_to_fetch(backbone: str) -> str:
    remedy = tr("Download {} from huggingface.co/{} and give it as BACKBONE_FILE.")
    return remedy.format(_IMAGENET_FILE, _IMAGENET_REPOSITORIES[backbone])
