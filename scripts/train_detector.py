"""Train the bundled detector on simulated scenes in open and generated terrain. No real label is used."""

import argparse
import logging
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from fieldwalker.core.detection.channels import BULGES, Channels
from fieldwalker.core.detection.detector import BUNDLED, Detector
from fieldwalker.core.detection.fine_tuning import relief_tiles
from fieldwalker.core.feedback import log
from fieldwalker.core.networks.architectures import SlimYolo, cluster_anchors
from fieldwalker.core.networks.checkpoint import Checkpoint
from fieldwalker.core.networks.network import choose_device, new_network
from fieldwalker.core.networks.outlines import Example
from fieldwalker.core.networks.settings import Augmentation, TrainingSettings
from fieldwalker.core.networks.trainer import fit
from fieldwalker.core.simulation.scenes import CLASSES
from fieldwalker.scripts.open_terrain import TERRAINS, open_terrain

CHANNELS, TILE_SIZE = Channels(BULGES, 1.0), 256
# Chosen on the development sets, as docs/detector.md says.
THRESHOLD = 0.5
VALIDATION_SCENES = 40


def tiles_of(seed: tuple[int, int]) -> list[Example]:
    """The tiles of one scene."""
    return relief_tiles(seed, CHANNELS, TILE_SIZE, [open_terrain(index, 1.0) for index in range(len(TERRAINS))])


def main() -> None:
    """Write the model. A run that is stopped goes on from its checkpoint."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scenes", type=int, default=4500)
    parser.add_argument("--epochs", type=int, default=14)
    parser.add_argument("--output", type=Path, default=BUNDLED)
    options = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.ERROR)

    with ProcessPoolExecutor() as pool:
        seeds = [(options.seed, index) for index in range(VALIDATION_SCENES + options.scenes)]
        scenes = list(pool.map(tiles_of, seeds, chunksize=20))
    validation, tiles = (
        [tile for each in part for tile in each] for part in (scenes[:VALIDATION_SCENES], scenes[VALIDATION_SCENES:])
    )
    sizes = np.ptp(np.concatenate([tile.outlines for tile in tiles]), axis=1)
    log.setLevel(logging.INFO)
    log.info(f"{len(sizes):,} objects in {len(tiles):,} tiles.")

    architecture = SlimYolo("slim", channels=len(BULGES), classes=len(CLASSES), anchors=cluster_anchors(sizes))
    network = new_network(architecture, options.seed)
    network.move_to(choose_device("auto"))
    # The scenes are turned and blurred already, and resampling their tiles would only smear the finest relief.
    augmentation = Augmentation(rotation=False, blurs=(), jitter=0)
    settings = TrainingSettings(
        epochs=options.epochs, batch_size=16, learning_rate=4e-3, augmentation=augmentation, seed=options.seed
    )
    checkpoint = Checkpoint(options.output.with_suffix(".checkpoint"), f"{options.seed} {options.epochs} {sizes.sum()}")
    fit(network, tiles, validation, CHANNELS.levels, settings, checkpoint)
    Detector(
        architecture=architecture,
        channels=CHANNELS,
        classes=list(CLASSES),
        threshold=THRESHOLD,
        tile_size=TILE_SIZE,
        widest=float(np.quantile(sizes, 0.999).round()),
        uses_test_time_augmentation=True,
        weights=network.weights(),
        graph=architecture.export(network),
    ).save(options.output)
    checkpoint.path.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
