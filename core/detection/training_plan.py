"""Settling what was left unset: the network to train, and how."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.ranges import check_choice
from fieldwalker.core.detection.detector import Detector
from fieldwalker.core.detection.tile_set import TileSet
from fieldwalker.core.networks.design import BACKBONES, Design, cluster_anchors
from fieldwalker.core.networks.recipe import Augmentation, Recipe, batches_per_epoch
from fieldwalker.core.simulation.scenes import CLASSES

_DARKNET_BATCHES = 20_000


def rehearses(start: Detector | None) -> bool:
    """Whether simulated scenes can be mixed in, so that the bundled detector, or its offspring, forgets nothing."""
    if start is None or start.channels.is_image or start.channels.per_tile or start.channels.cell != 1:
        return False
    return start.classes[: len(CLASSES)] == list(CLASSES)


def class_names(sets: Sequence[TileSet], start: Detector | None) -> list[str]:
    """Those of the tiles; and the starting model's too, if the tiles have none or it is rehearsed."""
    named = sorted({name for each in sets for name in each.classes})
    if start and (rehearses(start) or not named):
        return [*start.classes, *(name for name in named if name not in start.classes)]
    if not named:
        raise FieldwalkerError(tr("The tiles hold only false positives. Add a set with labels, or start from a model."))
    return named


def design_of(
    sets: Sequence[TileSet],
    classes: int,
    start: Detector | None,
    architecture: str | None,
    backbone: str | None,
    is_paper: bool,
) -> Design:
    """The starting model's network, or else a new one with anchors from the labels."""
    if architecture:
        check_choice("ARCHITECTURE", architecture, BACKBONES)
    if start:
        design = start.design
        if architecture not in (None, design.architecture) or backbone not in (None, design.backbone):
            raise FieldwalkerError(
                tr("The starting model is a {} with the backbone {}. Leave ARCHITECTURE and BACKBONE unset.").format(
                    design.architecture, design.backbone
                )
            )
        if sets[0].channels != start.channels:
            raise FieldwalkerError(
                tr(
                    "The starting model reads {}, but the tiles hold {}. Make the tiles with the model's settings."
                ).format(start.channels, sets[0].channels)
            )
        return replace(design, classes=classes)
    architecture = architecture or ("yolo" if backbone in BACKBONES["yolo"] else "maskrcnn")
    backbone = backbone or ("darknet53" if is_paper and architecture == "yolo" else BACKBONES[architecture][0])
    check_choice("BACKBONE", backbone, BACKBONES[architecture])
    anchors = cluster_anchors(np.ptp(np.concatenate([each.outlines for each in sets]), axis=1))
    return Design(
        architecture, backbone, len(sets[0].channels.names), classes, anchors, is_paper and architecture != "yolo"
    )


def usual_recipe(design: Design, is_paper: bool, goes_on: bool, tiles: int, seed: int) -> Recipe:
    """The settings that suit a network; `goes_on` if it starts from a trained model."""
    is_yolo = design.architecture == "yolo"
    if is_paper and is_yolo:
        epochs = math.ceil(_DARKNET_BATCHES / batches_per_epoch(tiles, 64))
        return Recipe(
            epochs, 64, 1e-3, "darknet", Augmentation(rotation=False, blurs=(), sizes=(1, 0.75, 0.5), jitter=0.3), seed
        )
    if is_paper:
        return Recipe(15, 8, 1e-3, "peck", Augmentation(blurs=(3, 5, 7), jitter=0), seed)
    if goes_on:
        return Recipe(8, 8, 3e-4, "cosine", Augmentation(), seed, keeps_statistics=True)
    return Recipe(30 if is_yolo else 15, 8, 3e-3 if design.backbone == "slim" else 1e-3, "cosine", Augmentation(), seed)
