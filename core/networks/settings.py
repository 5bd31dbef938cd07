"""How a network is to be trained."""

import math
from dataclasses import dataclass
from typing import Literal

# Few tiles are shown several times an epoch, or the default number of epochs would teach nothing.
_MIN_BATCHES = 32


@dataclass(frozen=True)
class Augmentation:
    """`rotation` is by any angle up to 90°, for half the tiles; a quarter get a box blur of one of the `blurs`.

    Each tile is shown at one of the `sizes`. `jitter` varies size, place and contrast by up to that share.
    """

    flips: bool = True
    rotation: bool = True
    blurs: tuple[int, ...] = (3,)
    sizes: tuple[float, ...] = (1.0,)
    jitter: float = 0.15


SMALL_COPIES = (1, 0.75, 0.5)


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    """`schedule` is `cosine`, `peck` (a tenth every three epochs) or `darknet` (SGD; a tenth at 80% and at 90%).

    With `keeps_statistics`, batch normalisation is frozen, since a few tiles could only spoil it.
    """

    epochs: int
    batch_size: int = 8
    learning_rate: float = 1e-3
    schedule: Literal["cosine", "peck", "darknet"] = "cosine"
    augmentation: Augmentation = Augmentation()
    seed: int = 1
    keeps_statistics: bool = False

    def rate_factor(self, share: float) -> float:
        """What the learning rate is multiplied by when this share of the training is done."""
        if self.schedule == "peck":
            return 0.1 ** (int(share * self.epochs) // 3)
        warm_up = min(1.0, 0.02 + share / 0.05)
        if self.schedule == "darknet":
            return warm_up * (1 if share < 0.8 else 0.1 if share < 0.9 else 0.01)
        return warm_up * (0.505 + 0.495 * math.cos(math.pi * share))


FINE_TUNING = TrainingSettings(epochs=8, learning_rate=3e-4, keeps_statistics=True)


def batches_per_epoch(tiles: int, batch_size: int) -> int:
    """How many batches make an epoch: enough to show each tile once."""
    return max(math.ceil(tiles / batch_size), _MIN_BATCHES)
