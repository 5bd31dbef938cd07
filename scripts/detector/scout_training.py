"""The scout learns from random squares of the scenes."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from fieldwalker.core.networks.cascade import CascadeNetwork
from fieldwalker.core.networks.outlines import TURNS, ellipses, network_input
from fieldwalker.scripts.detector.scene_pool import CHANNELS, SIDE, PooledScene

_SQUARE = 192


def scout_loss(network: CascadeNetwork, scenes: Sequence[PooledScene], size: int, rng: np.random.Generator) -> Tensor:
    """The loss of a new batch of so many squares."""
    pictures, outlines = [], []
    for index in rng.integers(len(scenes), size=size):
        (picture, objects, _), turn = scenes[index], TURNS[rng.integers(len(TURNS))]
        left, top = corner = rng.integers(SIDE - _SQUARE + 1, size=2)
        pictures.append(turn.of_images(picture[:, top : top + _SQUARE, left : left + _SQUARE]))
        monuments = objects[objects["class"] >= 0]
        boxes = turn.of_boxes(np.hstack([monuments["centre"] - corner - _SQUARE / 2, monuments["size"]]))
        outlines.append(ellipses(boxes[:, :2] + _SQUARE / 2, boxes[:, 2:]))
    grid = network.run(network.scout, network_input(np.stack(pictures), CHANNELS.levels))
    return network.scout_loss(grid, outlines) / (3 * size)
