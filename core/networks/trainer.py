"""The one training loop: augmentation, a schedule, the best epoch kept, and a checkpoint after each."""

import math
import time
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.lr_scheduler import LambdaLR

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.feedback import log, progress
from fieldwalker.core.networks.checkpoint import Checkpoint, History
from fieldwalker.core.networks.evaluation import evaluate
from fieldwalker.core.networks.network import Network, fast_precision
from fieldwalker.core.networks.outlines import Example, centres_of, network_input
from fieldwalker.core.networks.settings import Augmentation, TrainingSettings, batches_per_epoch
from fieldwalker.core.parallel import thread_count

# A tile as augmented: its image, outlines and classes.
_Shown = tuple[Tensor, Array, Array]


def augment(
    image: Tensor, outlines: Array, augmentation: Augmentation, rng: np.random.Generator
) -> tuple[Tensor, Array, Booleans]:
    """A square image shown another way, the outlines moved with it, and which of them still have their centre in it."""
    # The like in torchvision.transforms.v2 takes twice as long, and a second to import.
    size, jitter = image.shape[-1], augmentation.jitter
    if augmentation.flips:
        across, down, is_transposed = rng.random(3) < 0.5
        if across:
            image = image.flip(2)
        if down:
            image = image.flip(1)
        outlines = np.where([across, down], size - outlines, outlines)
        if is_transposed:
            image, outlines = image.transpose(1, 2), outlines[..., ::-1]

    angle = rng.uniform(-np.pi / 2, np.pi / 2) if augmentation.rotation and rng.random() < 0.5 else 0.0
    scale = rng.choice(augmentation.sizes) * (1 + jitter) ** (rng.uniform(-1, 1) if angle else 0)
    shift = np.round(rng.uniform(-jitter, jitter, 2) * size)
    if angle or scale != 1 or shift.any():
        matrix = scale * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        inverse = np.linalg.inv(matrix) @ np.column_stack([np.eye(2), -2 * shift / size])
        grid = functional.affine_grid(image.new_tensor(inverse)[None], [1, *image.shape], align_corners=False)
        image = functional.grid_sample(image[None], grid, align_corners=False)[0]
        outlines = (outlines - size / 2) @ matrix.T + size / 2 + shift

    if augmentation.blurs and rng.random() < 0.25:
        width = int(rng.choice(augmentation.blurs))
        image = functional.avg_pool2d(image, width, stride=1, padding=width // 2)
    centres = centres_of(outlines)
    contrast = (1 + jitter) ** rng.uniform(-1, 1)
    return image * contrast, outlines, (centres.min(axis=1) >= 0) & (centres.max(axis=1) < size)


class Trainer:
    """Trains a network one batch at a time. When memory runs out, it takes each batch in smaller parts.

    Replayed tiles hold it to `start`, the network that it came from.
    """

    def __init__(
        self, network: Network, settings: TrainingSettings, levels: Array, start: Network | None = None
    ) -> None:
        self._network, self._settings, self._levels, self._start = network, settings, levels, start
        self._part_size = settings.batch_size
        weights = [weight for weight in network.parameters() if weight.requires_grad]
        self.optimiser: torch.optim.Optimizer
        if settings.schedule == "darknet":
            self.optimiser = torch.optim.SGD(weights, settings.learning_rate, momentum=0.9, weight_decay=5e-4)
        else:
            self.optimiser = torch.optim.AdamW(weights, settings.learning_rate, weight_decay=0.02, fused=True)
        self._scaler = torch.GradScaler(network.device.type, enabled=fast_precision(network.device) == torch.float16)

    def epoch(self, tiles: Sequence[Example], epoch: int) -> float:
        """Train for this epoch, counted from 0, and return its mean loss."""
        settings = self._settings
        # Each epoch has its own seed, so that a resumed run is the same as an unbroken one.
        rng = np.random.default_rng([settings.seed, epoch])
        torch.manual_seed(int(rng.integers(2**62)))
        batches = batches_per_epoch(len(tiles), settings.batch_size)
        shares_done = (epoch + np.arange(batches + 1) / batches) / settings.epochs
        schedule = LambdaLR(self.optimiser, lambda batch: settings.rate_factor(float(shares_done[batch])))
        losses = []
        for index, batch in enumerate(np.resize(rng.permutation(len(tiles)), (batches, settings.batch_size)).tolist()):
            losses.append(self.step([tiles[each] for each in batch], rng))
            schedule.step()
            progress(float(shares_done[index]))
        return float(np.mean(losses))

    def step(self, tiles: Sequence[Example], rng: np.random.Generator) -> float:
        """Learn from a batch, and return its loss."""
        network = self._network.train(True)
        for module in network.modules():
            if self._settings.keeps_statistics and isinstance(module, torch.nn.BatchNorm1d | torch.nn.BatchNorm2d):
                module.eval()
        batch = dict[bool, list[_Shown]]()
        for tile in tiles:
            image = torch.as_tensor(network_input(tile.image, self._levels), device=network.device)
            image, outlines, kept = augment(image, tile.outlines, self._settings.augmentation, rng)
            batch.setdefault(tile.is_replayed, []).append((image, outlines[kept], tile.classes[kept]))
        while (loss := self._backpropagate(batch)) is None:
            if self._part_size == 1:
                raise FieldwalkerError(
                    tr(
                        "Even one tile does not fit in memory. Choose a smaller BACKBONE, or set DEVICE to the "
                        "processor (cpu)."
                    )
                )
            self._part_size //= 2
            torch.cuda.empty_cache()
            log.warning(
                tr("Memory ran out, so each batch is now split. Tiles in each part: {}.").format(self._part_size)
            )
        if not math.isfinite(loss):
            raise FieldwalkerError(tr("The training has become unstable. Lower LEARNING_RATE."))
        self._scaler.unscale_(self.optimiser)
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5, foreach=network.device.type != "mps")
        self._scaler.step(self.optimiser)
        self._scaler.update()
        return loss

    def _backpropagate(self, batch: dict[bool, list[_Shown]]) -> float | None:
        """The loss of a batch, given by whether its tiles are replayed; or None if memory ran out."""
        self.optimiser.zero_grad()
        total, size = 0.0, sum(map(len, batch.values()))
        try:
            for is_replayed, tiles in batch.items():
                for first in range(0, len(tiles), self._part_size):
                    part = tiles[first : first + self._part_size]
                    loss = self._loss(part, is_replayed) * (len(part) / size)
                    self._scaler.scale(loss).backward()  # type: ignore[no-untyped-call]
                    total += loss.item()
        except RuntimeError as error:
            # Only CUDA has an error type for this.
            if not any(words in str(error) for words in ("out of memory", "DefaultCPUAllocator")):
                raise
            return None
        return total

    def _loss(self, tiles: list[_Shown], is_replayed: bool) -> Tensor:
        images, outlines, classes = zip(*tiles, strict=True)
        if is_replayed and self._start:
            return self._network.replay_loss(torch.stack(images), outlines, classes, self._start)
        return self._network.loss(torch.stack(images), outlines, classes)


def fit(
    network: Network,
    training: Sequence[Example],
    validation: Sequence[Example],
    levels: Array,
    settings: TrainingSettings,
    checkpoint: Checkpoint | None = None,
    start: Network | None = None,
) -> History:
    """Leave the network with the weights of its best epoch; without validation tiles, of its last."""
    torch.set_num_threads(thread_count())
    trainer = Trainer(network, settings, levels, start)
    history = checkpoint.restore(network, trainer.optimiser) if checkpoint else History()
    for epoch in range(len(history.epochs), settings.epochs):
        started = time.monotonic()
        figures = {"loss": trainer.epoch(training, epoch)}
        if len(validation):
            figures |= evaluate(network.eval().predict, validation, levels, threshold=0.5).figures()
        history.epochs.append(figures)
        if _merit(figures) >= max(map(_merit, history.epochs)):
            history.best_epoch, history.best_weights = epoch + 1, network.weights()
        if len(validation):
            text = tr(
                "Epoch {epoch} of {epochs}: loss {loss:.3f}, F1 {f1:.3f} by object and {pixel_f1:.3f} by pixel "
                "({seconds:,.0f} s)."
            )
        else:
            text = tr("Epoch {epoch} of {epochs}: loss {loss:.3f} ({seconds:,.0f} s).")
        log.info(text.format(epoch=epoch + 1, epochs=settings.epochs, seconds=time.monotonic() - started, **figures))
        if checkpoint and epoch + 1 < settings.epochs:
            checkpoint.save(network, trainer.optimiser, history)
    network.eval().set_weights(history.best_weights)
    return history


def _merit(figures: dict[str, float]) -> float:
    # AP alone reaches 1 early on easy objects, while their outlines still improve.
    return round(figures.get("ap", 0) + figures.get("pixel_f1", 0), 2)
