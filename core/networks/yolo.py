"""YOLOv3 (Redmon and Farhadi 2018): three scales, three anchors each, and logistic outputs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fieldwalker.core.arrays import Array
from fieldwalker.core.networks.architectures import Yolo
from fieldwalker.core.networks.layers import Residual, convolution
from fieldwalker.core.networks.network import Network
from fieldwalker.core.networks.outlines import Predictions
from fieldwalker.core.networks.yolo_grid import anchor_targets, decode

# At the start next to nothing is an object, or the many empty cells would swamp the first steps.
_FIRST_OBJECTNESS = -7.0


class Layers(NamedTuple):
    """Stages go down in scale, and necks come back up, each joined by the coarser one through a lift.

    Tops lie between the necks and the heads, and end in `widths` channels. Each list starts at the finest scale.
    """

    stages: list[nn.Module]
    necks: list[nn.Module]
    lifts: list[nn.Module]
    tops: list[nn.Module]
    widths: tuple[int, int, int]


def slim_layers(channels: int) -> Layers:
    """The layers of the slim YOLO."""
    stages: list[nn.Module] = [
        nn.Sequential(
            convolution(channels, 16, stride=2), convolution(16, 32, stride=2), Residual(convolution(32, 32))
        ),
        nn.Sequential(convolution(32, 64, stride=2), Residual(convolution(64, 64), convolution(64, 64))),
        nn.Sequential(convolution(64, 96, stride=2), Residual(convolution(96, 96), convolution(96, 96, dilation=2))),
    ]
    necks = [
        convolution(32 + 16, 32),
        nn.Sequential(convolution(64 + 32, 64, 1), convolution(64, 64)),
        convolution(96, 96, 1),
    ]
    lifts = [convolution(64, 16, 1), convolution(96, 32, 1)]
    return Layers(stages, necks, lifts, tops=[nn.Identity() for _ in range(3)], widths=(32, 64, 96))


def darknet_layers(channels: int) -> Layers:
    """The layers of the published YOLOv3."""

    def conv(before: int, after: int, size: int = 3, stride: int = 1) -> nn.Module:
        return convolution(before, after, size, stride, leak=0.1)

    def stage(width: int, blocks: int) -> nn.Module:
        pairs = (Residual(conv(width, width // 2, 1), conv(width // 2, width)) for _ in range(blocks))
        return nn.Sequential(conv(width // 2, width, stride=2), *pairs)

    def neck(before: int, width: int) -> nn.Module:
        pairs = (layer for _ in range(2) for layer in (conv(width, 2 * width), conv(2 * width, width, 1)))
        return nn.Sequential(conv(before, width, 1), *pairs)

    stages = [
        nn.Sequential(conv(channels, 32), stage(64, 1), stage(128, 2), stage(256, 8)),
        stage(512, 8),
        stage(1024, 4),
    ]
    necks = [neck(256 + 128, 128), neck(512 + 256, 256), neck(1024, 512)]
    lifts = [conv(256, 128, 1), conv(512, 256, 1)]
    tops = [conv(width, 2 * width) for width in (128, 256, 512)]
    return Layers(stages, necks, lifts, tops, widths=(256, 512, 1024))


class YoloNetwork(Network):
    """Some layers with a head for each of their three scales."""

    architecture: Yolo

    def __init__(self, architecture: Yolo, layers: Layers) -> None:
        super().__init__(architecture)
        self.stages, self.necks = nn.ModuleList(layers.stages), nn.ModuleList(layers.necks)
        self.lifts, self.tops = nn.ModuleList(layers.lifts), nn.ModuleList(layers.tops)
        per_anchor = 5 + architecture.classes
        heads: list[Any] = [nn.Conv2d(width, 3 * per_anchor, 1) for width in layers.widths]
        for head in heads:
            nn.init.normal_(head.weight, std=0.01)
            nn.init.zeros_(head.bias)
            head.bias.data[4::per_anchor] = _FIRST_OBJECTNESS
        self.heads = nn.ModuleList(heads)

    def forward(self, images: Tensor) -> list[Tensor]:
        """The three grids, finest first."""
        features, grids = [], list[Tensor]()
        for stage in self.stages:
            images = stage(images)
            features.append(images)
        joined = features[2]
        for scale in (2, 1, 0):
            if scale < 2:
                lifted = functional.interpolate(self.lifts[scale](joined), scale_factor=2)
                joined = torch.cat([features[scale], lifted], 1)
            joined = self.necks[scale](joined)
            grids.insert(0, self.heads[scale](self.tops[scale](joined)))
        return grids

    def loss(self, images: Tensor, outlines: Sequence[Array], classes: Sequence[Array]) -> Tensor:
        """Cross-entropy of objectness and of the classes, and the boxes' absolute error, per object."""
        with self.mixed_precision():
            grids = self(self.on_device(images))
        total = images.new_zeros(())
        by_scale = anchor_targets(self.architecture, outlines, classes, *images.shape[2:])
        for grid, targets in zip(grids, by_scale, strict=True):
            places, is_positive, boxes, kinds = (torch.as_tensor(each, device=self.device) for each in targets)
            grid = grid.permute(0, 2, 3, 1).unflatten(3, (3, -1))
            image, anchor, row, col = places.T
            values = grid[image, row, col, anchor].float()
            # All places count as empty, and then those that may predict an object are taken back.
            total = total + functional.softplus(grid[..., 4].float()).sum() - functional.softplus(values[:, 4]).sum()
            truth = functional.one_hot(kinds, self.architecture.classes).float()
            wrong_class = functional.binary_cross_entropy_with_logits(values[:, 5:], truth, reduction="none").sum(1)
            wrong_box = ((values[:, :4] - boxes).abs() * values.new_tensor([0.4, 0.4, 1.5, 1.5])).sum(1)
            total = total + (is_positive * functional.softplus(-values[:, 4])).sum()
            total = total + ((wrong_class + wrong_box) * torch.where(is_positive, 0.6, 0.03)).sum()
        return total / (4 * (sum(map(len, outlines)) + len(images)))

    def predict(self, images: Array, min_score: float) -> list[Predictions]:
        """The objects that score `min_score` or more in each image."""
        with torch.no_grad(), self.mixed_precision():
            grids = self(self.on_device(images))
        return decode(self.architecture, [grid.float().cpu().numpy() for grid in grids], min_score)

    def class_rows(self) -> dict[str, Array]:
        """The heads' rows."""
        rows = np.tile(np.arange(-5, self.architecture.classes).clip(-1), 3)
        return {f"heads.{scale}.{part}": rows for scale in range(3) for part in ("weight", "bias")}
