"""Train the bundled detector on simulated scenes in open and generated terrain. No real label is used."""

import argparse
import logging
from pathlib import Path

import numpy as np
import torch

from fieldwalker.core.detection.detector import BUNDLED, Detector
from fieldwalker.core.feedback import log
from fieldwalker.core.learning.model_file import read_model, write_model
from fieldwalker.core.networks.architectures import Cascade
from fieldwalker.core.networks.cascade import CascadeNetwork
from fieldwalker.core.networks.network import choose_device
from fieldwalker.core.networks.settings import TrainingSettings
from fieldwalker.core.simulation.scenes import CLASSES
from fieldwalker.scripts.open_terrain import training_terrains
from fieldwalker.scripts.pretraining import pretrain
from fieldwalker.scripts.scene_stream import CHANNELS, SHAPES, SceneStream
from fieldwalker.test.data_folder import FIRST_DETECTOR

# For each class, the network's own score that becomes 0.5. Chosen on the development data, as docs/detector.md says.
RAW_THRESHOLDS = {"mound": 0.5, "pit": 0.5, "ring": 0.5, "hearth": 0.5}
TILE_SIZE, WIDEST = 256, 56.0
_CHECKPOINT = "pretraining"


def start_from_first_detector(network: CascadeNetwork) -> None:
    """Give the main network the layers that it shares with the first detector. Where it is wider, they fill a part."""
    weights = network.weights()
    weights["main.necks.0.0.weight"] *= 0.1
    # The added block starts by changing little.
    weights["main.stages.2.2.1.1.weight"][:] = 0.05
    for name, learned in Detector.load(FIRST_DETECTOR).weights.items():
        if f"main.{name}" in weights:
            weights[f"main.{name}"][tuple(map(slice, learned.shape))] = learned
    network.set_weights(weights)


def shipped(trained: CascadeNetwork) -> Detector:
    """The detector with only the classes that it reports, and with its convolutions' weights in half the bytes."""
    network = CascadeNetwork(Cascade("cascade", len(CHANNELS.names), len(CLASSES), anchors=[])).eval()
    network.inherit(trained, range(len(CLASSES)))
    network.offsets[4:] = -torch.logit(torch.tensor([RAW_THRESHOLDS[name] for name in CLASSES]))
    weights = {name: each.astype(np.float16) if each.ndim == 4 else each for name, each in network.weights().items()}
    network.set_weights(weights)
    return Detector(
        architecture=network.architecture,
        channels=CHANNELS,
        classes=list(CLASSES),
        threshold=0.5,
        tile_size=TILE_SIZE,
        widest=WIDEST,
        uses_test_time_augmentation=True,
        weights=weights,
        graph=network.architecture.export(network),
    )


def main() -> None:
    """Write the model, and beside it a checkpoint after every round."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=15, help="0 only turns the checkpoint into a model")
    parser.add_argument("--start", type=Path, help="a checkpoint to go on from")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--batch-size", type=int, default=256, help="about 24 suits a CPU")
    parser.add_argument("--learning-rate", type=float, default=3e-3)
    parser.add_argument("--scenes", type=int, default=300_000, help="how many to keep at hand, at 110 kB each")
    parser.add_argument("--output", type=Path, default=BUNDLED)
    options = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)

    torch.set_num_threads(1)
    torch.manual_seed(options.seed)
    network = CascadeNetwork(Cascade("cascade", len(CHANNELS.names), len(SHAPES), anchors=[]))
    if options.start:
        network.set_weights(read_model(options.start, _CHECKPOINT)[1])
    else:
        start_from_first_detector(network)
    if options.minutes:
        terrains = training_terrains()
        stream = SceneStream(terrains, [options.seed])
        network.move_to(choose_device("auto"))
        stream.keep_on(network.device, options.scenes)
        settings = TrainingSettings(
            epochs=1, batch_size=options.batch_size, learning_rate=options.learning_rate, seed=options.seed
        )
        for mean in pretrain(network, stream, terrains, settings, 60 * options.minutes):
            write_model(options.output.with_suffix(".checkpoint"), _CHECKPOINT, {}, mean.weights(), is_packed=False)
        network = mean
    shipped(network).save(options.output)


if __name__ == "__main__":
    main()
