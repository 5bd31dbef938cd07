"""Two one-stage detectors without anchors: a tiny scout that sweeps the ground, and a main network that judges.

The scout learns to foretell the main network's scores, from every second row and column of its input.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fieldwalker.core.arrays import Array
from fieldwalker.core.networks.architectures import SCOUT_STEP, Cascade
from fieldwalker.core.networks.cascade_grid import MAIN_STRIDE, SCOUT_STRIDE, USUAL_SIZE, decode
from fieldwalker.core.networks.layers import Residual, convolution
from fieldwalker.core.networks.network import Network
from fieldwalker.core.networks.outlines import Predictions, Predictors, centres_of
from fieldwalker.core.networks.yolo import slim_layers

# At the start next to nothing is an object, or the many empty cells would swamp the first steps.
_FIRST_LOGIT = -7.0
_BOX_WEIGHTS = (0.3, 0.3, 1.0, 1.0)
_NO_OBJECT = (-1e4, -1e4, 1, 1, 0)


def _block(width: int) -> nn.Module:
    return Residual(convolution(width, width), convolution(width, width))


def _head(width: int, classes: int) -> nn.Module:
    head = nn.Conv2d(width, 4 + classes, 1)
    nn.init.normal_(head.weight, std=0.01)
    head.bias = nn.Parameter(torch.tensor([0, 0, 0, 0] + [_FIRST_LOGIT] * classes))
    return head


class _Main(nn.Module):
    """The slim YOLO's layers, with one more block for context and a single head at the finest scale."""

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        slim = slim_layers(channels)
        self.stages = nn.ModuleList(slim.stages)
        self.stages[2].add_module("2", _block(96))
        self.necks = nn.ModuleList([convolution(32 + 32, 32), *slim.necks[1:]])
        self.lifts = nn.ModuleList([convolution(64, 32, 1), slim.lifts[1]])
        self.head = _head(32 + 32, classes)

    def forward(self, images: Tensor) -> Tensor:
        fine, _, lifted = self.necked(images)
        return self.head(torch.cat([fine, lifted], 1))  # type: ignore[no-any-return]

    def necked(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """What the two finer necks give, and the coarser of them lifted to the finest scale."""
        features = []
        for stage in self.stages:
            images = stage(images)
            features.append(images)
        necked = [self.necks[2](features[2])]
        for scale in (1, 0):
            lifted = functional.interpolate(self.lifts[scale](necked[0]), scale_factor=2)
            necked.insert(0, self.necks[scale](torch.cat([features[scale], lifted], 1)))
        return necked[0], necked[1], lifted


class _Scout(nn.Module):
    """A seventh of the main network's arithmetic, and one score for all classes."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        first = convolution(channels, 16, size=5, stride=2), convolution(16, 16), convolution(16, 32, stride=2)
        self.stages = nn.ModuleList(
            [nn.Sequential(*first, _block(32)), nn.Sequential(convolution(32, 48, stride=2), _block(48))]
        )
        self.lifts, self.necks = nn.ModuleList([convolution(48, 32, 1)]), nn.ModuleList([convolution(32, 32)])
        self.head = _head(32, classes=1)

    def forward(self, coarse_images: Tensor) -> Tensor:
        features = self.stages[0](coarse_images)
        context = functional.interpolate(self.lifts[0](self.stages[1](features)), scale_factor=2)
        return self.head(self.necks[0](features + context))  # type: ignore[no-any-return]


class _Targets(NamedTuple):
    """For each step of a grid, the box and the class of the nearest object.

    A step that `is_positive` must predict it. One that is not, but `is_near`, is free to.
    """

    boxes: Tensor
    classes: Tensor
    is_positive: Tensor
    is_near: Tensor

    @classmethod
    def of(cls, objects: Tensor, grid: Tensor, stride: int) -> "_Targets":
        rows, cols = ((torch.arange(side, device=grid.device) + 0.5) * stride for side in grid.shape[1:3])
        middles = torch.stack(torch.meshgrid(cols, rows, indexing="xy"), dim=-1)
        x, y = objects[:, None, None, :, 0], objects[:, None, None, :, 1]
        distance, nearest = torch.hypot(x - middles[..., :1], y - middles[..., 1:]).min(dim=-1)
        own = objects[torch.arange(len(objects), device=grid.device)[:, None, None], nearest]
        size = own[..., 2:4].mean(dim=-1)
        # Every object has a step of the grid within 0.71 strides.
        reach = (0.2 * size).clamp(0.72 * stride, 0.72 * stride + 2.5)
        boxes = torch.cat([(own[..., :2] - middles) / stride, (own[..., 2:4] / USUAL_SIZE).log()], dim=-1)
        return cls(boxes, own[..., 4].long(), distance <= reach, distance <= reach + 1 + 0.1 * size)

    def box_loss(self, grid: Tensor, is_counted: Tensor) -> Tensor:
        errors = (grid[..., :4] - self.boxes).abs()
        return (sum(weight * errors[..., index] for index, weight in enumerate(_BOX_WEIGHTS)) * is_counted).sum()


def object_table(outlines: Array, classes: Array, length: int) -> Array:
    """The x, y, width, height and class of each object. Rows that lie far from any image fill it up to a `length`."""
    table = np.tile(np.array(_NO_OBJECT, dtype=np.float32), (length, 1))
    rows = np.column_stack([centres_of(outlines), np.ptp(outlines, axis=1).clip(1), classes])
    table[: len(rows)] = rows[:length]
    return table


class CascadeNetwork(Network):
    """`offsets` are added to each class's logit after training, so that one threshold suits all classes."""

    offsets: Tensor

    def __init__(self, architecture: Cascade) -> None:
        super().__init__(architecture)
        self.main = _Main(architecture.channels, architecture.classes)
        self.scout = _Scout(architecture.channels)
        self.register_buffer("offsets", torch.zeros(4 + architecture.classes))

    def forward(self, images: Tensor, coarse_images: Tensor) -> tuple[Tensor, Tensor]:
        """The main network's grid for some images, and the scout's for others."""
        return self._main_grid(images), self.scout(coarse_images)

    def _main_grid(self, images: Tensor) -> Tensor:
        return self.main(images).float() + self.offsets[:, None, None]  # type: ignore[no-any-return]

    def loss(self, images: Tensor, outlines: Sequence[Array], classes: Sequence[Array]) -> Tensor:
        """Cross-entropy of the scores and the boxes' absolute error, of both networks, per object."""
        length = max(1, *map(len, classes))
        tables = np.stack([object_table(*each, length) for each in zip(outlines, classes, strict=True)])
        total = self.total_loss(images, torch.as_tensor(tables, device=self.device), self.architecture.classes)
        return total / (4 * (sum(map(len, outlines)) + len(images)))

    def total_loss(self, images: Tensor, objects: Tensor, reported: int) -> Tensor:
        """The loss for an `object_table` of each image.

        Classes after the first `reported` are only told apart where they have a label, since the ground holds more.
        """
        images = self.on_device(images)
        with self.mixed_precision():
            grids = self.main(images), self.scout(images[..., ::SCOUT_STEP, ::SCOUT_STEP])
        grid, scout_grid = (each.permute(0, 2, 3, 1).float() for each in grids)

        targets = _Targets.of(objects, grid, MAIN_STRIDE)
        logits, is_reported = grid[..., 4 : 4 + reported], targets.classes < reported
        is_own = targets.classes[..., None] == torch.arange(reported, device=grid.device)
        truth = is_own & targets.is_positive[..., None]
        is_counted = truth | ~(is_own & targets.is_near[..., None])
        errors = functional.binary_cross_entropy_with_logits(logits, truth.float(), reduction="none")
        total = (errors * is_counted).sum() + targets.box_loss(grid, targets.is_near & is_reported) / 2
        if reported < self.architecture.classes:
            errors = functional.cross_entropy(grid[..., 4:].movedim(-1, 1), targets.classes, reduction="none")
            total = total + 0.15 * (errors * (targets.is_positive & ~is_reported)).sum()

        scores = torch.maximum(logits.detach().sigmoid(), 0.7 * truth).amax(dim=-1)
        scores = functional.max_pool2d(scores, SCOUT_STRIDE // MAIN_STRIDE)
        targets = _Targets.of(objects, scout_grid, SCOUT_STRIDE)
        total = total + functional.binary_cross_entropy_with_logits(scout_grid[..., 4], scores, reduction="sum")
        return total + targets.box_loss(scout_grid, targets.is_near & (targets.classes < reported)) / 2

    def predict(self, images: Array, min_score: float) -> list[Predictions]:
        """The objects that score `min_score` or more in each image, by the main network alone."""
        with torch.no_grad(), self.mixed_precision():
            grid = self._main_grid(self.on_device(images))
        return decode(grid.cpu().numpy(), MAIN_STRIDE, min_score)

    def predictors(self) -> Predictors:
        """The main network's and the scout's."""
        return Predictors(self.predict, self._scout_predict)

    def _scout_predict(self, coarse_images: Array, min_score: float) -> list[Predictions]:
        with torch.no_grad(), self.mixed_precision():
            grid = self.scout(self.on_device(coarse_images))
        return decode(grid.float().cpu().numpy(), SCOUT_STRIDE, min_score)

    def class_rows(self) -> dict[str, Array]:
        """The main head's rows, and the offsets."""
        rows = np.arange(-4, self.architecture.classes).clip(-1)
        return dict.fromkeys(("main.head.weight", "main.head.bias", "offsets"), rows)
