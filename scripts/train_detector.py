"""Train the bundled detector on simulated scenes in open and generated terrain. No real label is used."""

import argparse
import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from fieldwalker.core.detection.detector import BUNDLED, Detector
from fieldwalker.core.feedback import log
from fieldwalker.core.networks.architectures import Cascade
from fieldwalker.core.networks.cascade import CascadeNetwork
from fieldwalker.core.networks.network import choose_device
from fieldwalker.core.parallel import thread_count
from fieldwalker.core.simulation.scenes import CLASSES
from fieldwalker.core.simulation.stock import OTHER_SHAPES
from fieldwalker.scripts.detector.descent import descend
from fieldwalker.scripts.detector.judge_training import judge_losses
from fieldwalker.scripts.detector.places import mined_places
from fieldwalker.scripts.detector.scene_pool import CHANNELS, SCENES_PER_PART, scene_pool
from fieldwalker.scripts.detector.scout_training import scout_loss

# For each class, the network's own score that becomes 0.5. Chosen on the data of the benchmarks.
RAW_THRESHOLDS = {"mound": 0.56, "pit": 0.34, "ring": 0.2, "hearth": 0.48}
TILE_SIZE, WIDEST = 256, 56.0
# After the classes, the judge names the shape of whatever was planted.
_ALL_OUTPUTS = (*CLASSES, *(f"shape {name}".replace("_", " ") for name in OTHER_SHAPES))
_SQUARES_PER_VIEW = 1 / 8


def with_classes(trained: Detector | None, classes: Sequence[str]) -> CascadeNetwork:
    """A new network, or a detector's own with these classes instead and without offsets."""
    network = CascadeNetwork(Cascade("cascade", len(CHANNELS.names), len(classes), anchors=[])).eval()
    if trained:
        known = trained.classes
        network.inherit(trained.network(), [known.index(name) if name in known else -1 for name in classes])
        network.offsets.zero_()
    return network


def as_detector(network: CascadeNetwork, classes: Sequence[str]) -> Detector:
    """A detector that PyTorch can run."""
    return Detector(
        architecture=network.architecture,
        channels=CHANNELS,
        classes=list(classes),
        threshold=0.5,
        tile_size=TILE_SIZE,
        widest=WIDEST,
        uses_test_time_augmentation=True,
        weights=network.weights(),
    )


def finished(trained: Detector) -> Detector:
    """The detector with only the classes that it reports, its graph, and its weights in half the bytes."""
    network = with_classes(trained, CLASSES)
    network.offsets[4:] = -torch.logit(torch.tensor([RAW_THRESHOLDS[name] for name in CLASSES]))
    weights = {name: each.astype(np.float16) if each.ndim > 1 else each for name, each in network.weights().items()}
    network.set_weights(weights)
    return replace(as_detector(network, CLASSES), weights=weights, graph=network.architecture.export(network))


def parsed_options() -> argparse.Namespace:
    """Those of the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the scenes and a checkpoint, which later runs can use")
    parser.add_argument("--start", type=Path, help="a checkpoint or a cascade's model, to go on from")
    parser.add_argument("--scout-minutes", type=float, default=60)
    parser.add_argument("--judge-minutes", type=float, default=90)
    parser.add_argument("--scenes", type=int, default=16_000, help="at 450 kB each, which should fit in memory")
    parser.add_argument("--batch-size", type=int, default=96, help="in views")
    parser.add_argument("--learning-rate", type=float, default=3e-3)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--output", type=Path, default=BUNDLED)
    return parser.parse_args()


def train(options: argparse.Namespace) -> None:
    """Make the scenes, train the scout, and then train the judge on what the scout proposes."""
    # This forks, so it comes before any use of a GPU.
    scenes = scene_pool(options.folder, -(-options.scenes // SCENES_PER_PART), options.seed)

    torch.set_num_threads(thread_count())
    torch.manual_seed(options.seed)
    rng, checkpoint = np.random.default_rng(options.seed), options.folder / "checkpoint.fwmodel"
    network = with_classes(options.start and Detector.load(options.start), _ALL_OUTPUTS)
    network.move_to(choose_device("auto"))
    if options.scout_minutes:
        loss = partial(scout_loss, network, scenes, round(options.batch_size * _SQUARES_PER_VIEW), rng)
        for _ in descend(network.scout, loss, 60 * options.scout_minutes, options.learning_rate):
            as_detector(network, _ALL_OUTPUTS).save(checkpoint)
    if options.judge_minutes:
        losses = judge_losses(network, scenes, mined_places(network, scenes), options.batch_size, rng)
        for _ in descend(network.judge, losses.__next__, 60 * options.judge_minutes, options.learning_rate):
            as_detector(network, _ALL_OUTPUTS).save(checkpoint)
    finished(as_detector(network, _ALL_OUTPUTS)).save(options.output)


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    train(parsed_options())
