"""The judge learns from views of places, most often from those that it still gets wrong."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fieldwalker.core.arrays import Array
from fieldwalker.core.networks.cascade import CascadeNetwork
from fieldwalker.core.networks.cascade_stages import JUDGE_UNIT, encoded, views_of
from fieldwalker.core.networks.cascade_targets import JudgeTargets
from fieldwalker.core.networks.outlines import TURNS, network_input
from fieldwalker.core.simulation.scenes import CLASSES
from fieldwalker.scripts.detector.commonness import commonness
from fieldwalker.scripts.detector.scene_pool import CHANNELS, PooledScene

_BATCHES_PER_DRAW = 50
_JITTER, _SHAPE_WEIGHT = 0.8, 0.15


def judge_losses(
    network: CascadeNetwork, scenes: Sequence[PooledScene], places: Array, size: int, rng: np.random.Generator
) -> Iterator[Tensor]:
    """The losses of ever new batches of so many views.

    A place comes up by its commonness and its last error. Its weight undoes the latter, so that the scores still
    say how common monuments are among things that look so.
    """
    by_class = commonness(places)
    common = by_class.max(axis=1)
    errors = np.where(places["class"] >= 0, 1 - 0.8 * places["score"], places["score"])
    while True:
        urgency = (errors + 0.04) ** 0.75
        chances = common * urgency / (common @ urgency)
        for rows in rng.choice(len(places), (_BATCHES_PER_DRAW, size), p=chances):
            batch, shares = places[rows], by_class[rows] / common[rows, None]
            views, boxes = _views(scenes, batch, rng)
            reported, shapes = network.run(network.judge, views).tensor_split([4 + len(CLASSES)], dim=1)
            scores = reported[:, 4:].detach().sigmoid().cpu().numpy()
            wrong = np.abs(scores - (batch["class"][:, None] == np.arange(len(CLASSES)))) * shares
            errors[rows] = 0.3 * errors[rows] + 0.7 * wrong.max(axis=1)

            loss = network.judge_loss(reported, JudgeTargets(boxes, batch["class"], shares / urgency[rows, None]))
            # Telling all shapes apart keeps its features rich. Bare ground has no shape to learn.
            truth = torch.as_tensor(batch["shape"].clip(-1), dtype=torch.long, device=network.device)
            yield (
                loss + _SHAPE_WEIGHT * functional.cross_entropy(shapes, truth, ignore_index=-1, reduction="none")
            ).mean()


def _views(scenes: Sequence[PooledScene], places: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Each from a little aside and from one of the eight sides, with its object's box."""
    corners = rng.normal(places["spot"], _JITTER).round()
    levels = np.tile(CHANNELS.levels, 2)
    pictures = (scenes[number].picture for number in places["scene"])
    views = np.concatenate([views_of(each, at[None], levels[0]) for each, at in zip(pictures, corners, strict=True)])
    boxes = encoded(places["centre"], places["size"], corners, JUDGE_UNIT)
    for first, turn in enumerate(TURNS):
        own = slice(first, None, len(TURNS))
        views[own], boxes[own] = turn.of_images(views[own]), turn.of_boxes(boxes[own])
    return network_input(views, levels), boxes
