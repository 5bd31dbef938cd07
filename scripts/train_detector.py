"""Train the cascade on simulated scenes in open and generated terrain. No real label is used."""

import argparse
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from fieldwalker.common.names import plain_name
from fieldwalker.core.detection.detector import Detector
from fieldwalker.core.feedback import log
from fieldwalker.core.networks.architectures import Cascade
from fieldwalker.core.networks.cascade import CascadeNetwork
from fieldwalker.core.networks.network import choose_device
from fieldwalker.core.networks.settings import TrainingSettings
from fieldwalker.core.simulation.scenes import CLASSES
from fieldwalker.scripts.open_terrain import training_terrains
from fieldwalker.scripts.pretraining import pretrain
from fieldwalker.scripts.scene_stream import CHANNELS, SHAPES, SceneStream
from fieldwalker.test.data_folder import CASCADE, FIRST_DETECTOR

# For each class, the network's own score that becomes 0.5. Chosen on the development data.
RAW_THRESHOLDS = {"mound": 0.45, "pit": 0.35, "ring": 0.5, "hearth": 0.45}
TILE_SIZE, WIDEST = 256, 56.0


def blank_network(classes: Sequence[str]) -> CascadeNetwork:
    """A cascade with random weights."""
    return CascadeNetwork(Cascade("cascade", len(CHANNELS.names), len(classes), anchors=[]))


def from_first_detector() -> CascadeNetwork:
    """A network with the layers that it shares with the first detector. Where it is wider, they fill a part."""
    network = blank_network(SHAPES)
    weights = network.weights()
    weights["main.necks.0.0.weight"] *= 0.1
    # The added block starts by changing little.
    weights["main.stages.2.2.1.1.weight"][:] = 0.05
    for name, learned in Detector.load(FIRST_DETECTOR).weights.items():
        if f"main.{name}" in weights:
            weights[f"main.{name}"][tuple(map(slice, learned.shape))] = learned
    network.set_weights(weights)
    return network


def with_classes(trained: Detector, classes: Sequence[str]) -> CascadeNetwork:
    """A detector's network with these classes instead of its own, and without offsets."""
    network = blank_network(classes).eval()
    known = [plain_name(name) for name in trained.classes]
    network.inherit(
        trained.network(), [known.index(name) if name in known else -1 for name in map(plain_name, classes)]
    )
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
    """The detector with only the classes that it reports, its graph, and its convolutions in half the bytes."""
    network = with_classes(trained, CLASSES)
    network.offsets[4:] = -torch.logit(torch.tensor([RAW_THRESHOLDS[name] for name in CLASSES]))
    weights = {name: each.astype(np.float16) if each.ndim == 4 else each for name, each in network.weights().items()}
    network.set_weights(weights)
    return replace(as_detector(network, CLASSES), weights=weights, graph=network.architecture.export(network))


def main() -> None:
    """Write the model, and beside it a checkpoint after every round."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=120, help="0 only turns the checkpoint into a model")
    parser.add_argument("--start", type=Path, help="a checkpoint or a cascade's model, to go on from")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--learning-rate", type=float, default=2e-3)
    parser.add_argument("--scenes", type=int, default=50_000, help="how many to keep at hand, at 110 kB each")
    parser.add_argument("--output", type=Path, default=CASCADE)
    options = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)

    torch.set_num_threads(1)
    torch.manual_seed(options.seed)
    network = with_classes(Detector.load(options.start), SHAPES) if options.start else from_first_detector()
    trained = as_detector(network, SHAPES)
    if options.minutes:
        terrains = training_terrains()
        stream = SceneStream(terrains, [options.seed])
        network.move_to(choose_device("auto"))
        stream.keep_on(network.device, options.scenes)
        settings = TrainingSettings(
            epochs=1, batch_size=options.batch_size, learning_rate=options.learning_rate, seed=options.seed
        )
        for mean in pretrain(network, stream, terrains, settings, 60 * options.minutes):
            trained = as_detector(mean, SHAPES)
            trained.save(options.output.with_suffix(".checkpoint"))
    finished(trained).save(options.output)


if __name__ == "__main__":
    main()
