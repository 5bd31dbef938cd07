"""Two networks: a tiny scout that sweeps the ground, and a judge that looks at each place that the scout points at."""

from collections.abc import Sequence
from functools import partial
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fieldwalker.core.arrays import Array
from fieldwalker.core.networks.architectures import Cascade
from fieldwalker.core.networks.cascade_stages import VIEW, Stages
from fieldwalker.core.networks.cascade_targets import JudgeTargets, judged_places, scout_targets
from fieldwalker.core.networks.layers import Residual, convolution
from fieldwalker.core.networks.network import Network
from fieldwalker.core.networks.outlines import Predictions, Predictors

# At the start next to nothing is an object, or the many empty places would swamp the first steps.
_FIRST_SCOUT_LOGIT, _FIRST_JUDGE_LOGIT = -7.0, -3.0
# Replayed tiles stand for all the ground that the user's do not show.
_REPLAY_WEIGHT = 2


def _block(width: int) -> nn.Module:
    return Residual(convolution(width, width), convolution(width, width))


def _dense(before: int, after: int) -> list[nn.Module]:
    return [nn.Linear(before, after, bias=False), nn.BatchNorm1d(after), nn.ReLU(inplace=True)]


def _as_head(layer: nn.Conv2d | nn.Linear, first_logit: float) -> nn.Module:
    nn.init.normal_(layer.weight, std=0.01)
    layer.bias = nn.Parameter(torch.tensor([0, 0, 0, 0] + [first_logit] * (len(layer.weight) - 4)))
    return layer


def _per_object(total: Tensor, outlines: Sequence[Array]) -> Tensor:
    return total / (4 * (sum(map(len, outlines)) + len(outlines)))


def _departure(rows: Tensor, first_rows: Tensor) -> Tensor:
    """The summed errors of rows of boxes and logits, if the first ones are right and no newer class is there."""
    scores = functional.pad(first_rows[..., 4:].sigmoid(), (0, rows.shape[-1] - first_rows.shape[-1]))
    wrong_score = functional.binary_cross_entropy_with_logits(rows[..., 4:], scores, reduction="sum")
    wrong_box = (rows[..., :4] - first_rows[..., :4]).abs().mean(dim=-1)
    return wrong_score + (wrong_box * scores.amax(dim=-1)).sum()


class _Scout(nn.Module):
    """A fifth of the slim YOLO's arithmetic, and one score for all classes."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        first = nn.Sequential(nn.Conv2d(channels, 16, 8, 4, 2, bias=False), nn.BatchNorm2d(16), nn.ReLU(inplace=True))
        fine = nn.Sequential(first, convolution(16, 16), convolution(16, 32, stride=2), _block(32))
        self.stages = nn.ModuleList([fine, nn.Sequential(convolution(32, 48, stride=2), _block(48))])
        self.lift, self.neck = convolution(48, 32, 1), convolution(32, 32)
        self.head = _as_head(nn.Conv2d(32, 4 + 1, 1), _FIRST_SCOUT_LOGIT)

    def forward(self, images: Tensor) -> Tensor:
        features = self.stages[0](images)
        context = functional.interpolate(self.lift(self.stages[1](features)), scale_factor=2)
        return self.head(self.neck(features + context))  # type: ignore[no-any-return]


class _Judge(nn.Module):
    """One branch reads the shape of an object, and the other what lies round it."""

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        self.close = nn.Sequential(
            convolution(channels, 16, stride=2),
            Residual(convolution(16, 16)),
            convolution(16, 32, stride=2),
            Residual(convolution(32, 32)),
            convolution(32, 64, stride=2),
            _block(64),
            convolution(64, 96, stride=2),
            nn.Flatten(),
        )
        self.wide = nn.Sequential(
            convolution(channels, 16, stride=2),
            convolution(16, 32, stride=2),
            Residual(convolution(32, 32)),
            convolution(32, 64, stride=2),
            Residual(convolution(64, 64)),
            convolution(64, 48, stride=2),
            nn.Flatten(),
        )
        features = (96 + 48) * (VIEW // 16) ** 2
        self.mix = nn.Sequential(*_dense(features, 192), Residual(*_dense(192, 192)))
        # What serves the scores leaves sizes too rough, so the box has a correction of its own.
        self.box = nn.Sequential(nn.Linear(features, 128), nn.ReLU(inplace=True), nn.Linear(128, 4))
        self.head = _as_head(nn.Linear(192, 4 + classes), _FIRST_JUDGE_LOGIT)

    def forward(self, views: Tensor) -> Tensor:
        close, wide = (each.contiguous(memory_format=torch.channels_last) for each in views.chunk(2, dim=1))
        features = torch.cat([self.close(close), self.wide(wide)], dim=1)
        rows = self.head(self.mix(features))
        return torch.cat([rows[:, :4] + self.box(features), rows[:, 4:]], dim=1)


class CascadeNetwork(Network):
    """`offsets` are added to each class's logit after training, so that one threshold suits all classes."""

    offsets: Tensor

    def __init__(self, architecture: Cascade) -> None:
        super().__init__(architecture)
        self.scout, self.judge = _Scout(architecture.channels), _Judge(architecture.channels, architecture.classes)
        self.register_buffer("offsets", torch.zeros(4 + architecture.classes))

    def forward(self, images: Tensor, views: Tensor) -> tuple[Tensor, Tensor]:
        """The scout's grid for some images, and the judge's rows for some views."""
        return self.scout(images), self.judge(views) + self.offsets

    def run(self, part: nn.Module, inputs: Array | Tensor) -> Tensor:
        """What the scout or the judge gives, without offsets."""
        with self.mixed_precision():
            return part(self.on_device(inputs)).float()  # type: ignore[no-any-return]

    def loss(self, images: Tensor, outlines: Sequence[Array], classes: Sequence[Array]) -> Tensor:
        """The errors of both networks, per object. The judge sees each object and the scout's best other places."""
        grid = self.run(self.scout, images)
        views, targets = judged_places(images.cpu().numpy(), grid.detach().cpu().numpy(), outlines, classes)
        total = self.scout_loss(grid, outlines) + 2 * self.judge_loss(self.run(self.judge, views), targets).sum()
        return _per_object(total, outlines)

    def replay_loss(self, images: Tensor, outlines: Sequence[Array], classes: Sequence[Array], start: Self) -> Tensor:
        """How far both networks depart from those of the start.

        The true classes would not do as targets: they do not say how rare monuments are on each kind of ground.
        """
        with torch.no_grad():
            first_grid = start.run(start.scout, images)
            views, _ = judged_places(images.cpu().numpy(), first_grid.cpu().numpy(), outlines, classes)
            first_rows = start.run(start.judge, views)
        total = _departure(self.run(self.scout, images).movedim(1, -1), first_grid.movedim(1, -1))
        total += 2 * _departure(self.run(self.judge, views), first_rows)
        return _REPLAY_WEIGHT * _per_object(total, outlines)

    def scout_loss(self, grid: Tensor, outlines: Sequence[Array]) -> Tensor:
        """Cross-entropy of its scores and the absolute error of its boxes."""
        boxes, is_positive, is_near = map(self._tensor, scout_targets(outlines, *grid.shape[2:]))
        wrong_score = functional.binary_cross_entropy_with_logits(grid[:, 4], is_positive, reduction="none")
        wrong_box = (grid[:, :4].movedim(1, -1) - boxes).abs() @ grid.new_tensor([0.5, 0.5, 0.25, 0.25])
        return (wrong_score * (1 - is_near + is_positive) + wrong_box * is_near).sum()

    def judge_loss(self, rows: Tensor, targets: JudgeTargets) -> Tensor:
        """The same for each of the judge's rows."""
        boxes, classes, weights = map(self._tensor, targets)
        truth = (classes[:, None] == torch.arange(rows.shape[1] - 4, device=self.device)).float()
        wrong_score = functional.binary_cross_entropy_with_logits(rows[:, 4:], truth, reduction="none")
        wrong_box = (rows[:, :4] - boxes).abs() @ rows.new_tensor([0.25, 0.25, 0.5, 0.5])
        return (wrong_score * weights).sum(dim=1) + wrong_box * (classes >= 0)

    def predict(self, images: Array, min_score: float) -> list[Predictions]:
        """The objects that score `min_score` or more in each image."""
        return self.stages().predict(images, min_score)

    def predictors(self) -> Predictors:
        """The scout and the judge apart."""
        return self.stages().predictors()

    def stages(self) -> Stages:
        """Both networks as functions of arrays."""

        @torch.no_grad()
        def on_arrays(part: nn.Module, offsets: Tensor | float, inputs: Array) -> Array:
            return (self.run(part, inputs) + offsets).cpu().numpy()

        return Stages(partial(on_arrays, self.scout, 0.0), partial(on_arrays, self.judge, self.offsets))

    def class_rows(self) -> dict[str, Array]:
        """The judge's last rows, and the offsets."""
        rows = np.arange(-4, self.architecture.classes).clip(-1)
        return dict.fromkeys(("judge.head.weight", "judge.head.bias", "offsets"), rows)

    def _tensor(self, values: Array) -> Tensor:
        return torch.as_tensor(np.asarray(values, dtype=np.float32), device=self.device)
