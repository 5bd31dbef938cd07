"""Simulated scenes on disk, as the networks see them. Making one costs more than learning from it, so they are kept."""

import multiprocessing
from enum import IntFlag, auto
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fieldwalker.core.arrays import Array
from fieldwalker.core.detection.channels import BULGES, Channels
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.networks.cascade_targets import NO_CLASS
from fieldwalker.core.parallel import thread_count
from fieldwalker.core.simulation.builder import Planted, SceneBuilder
from fieldwalker.core.simulation.scene_objects import is_labelled
from fieldwalker.core.simulation.scenes import CLASSES, built_scene
from fieldwalker.core.simulation.stock import OTHER_SHAPES
from fieldwalker.scripts.open_terrain import training_terrains

CHANNELS, SIDE = Channels(BULGES, 1.0), 384
SCENES_PER_PART, GROUND_STEP = 500, 8
# The class of a monument that lies mostly on nodata. It is neither to be found nor to be refused.
HIDDEN = -2
OBJECT = np.dtype(
    [("centre", "f4", 2), ("size", "f4", 2), ("class", "i1"), ("shape", "i1"), ("radius", "f4"), ("height", "f4")]
)

# With more objects, hardly any would stand alone, as most real ones do.
_CROWDING = 0.5


class Ground(IntFlag):
    """What a `SceneBuilder` knows of a place."""

    DUNE = auto()
    BUILT_UP = auto()
    DISTURBED = auto()
    WOODED = auto()
    REAL = auto()
    SETTLED = auto()


class PooledScene(NamedTuple):
    """Its bytes by channel, row and column; its OBJECT rows; and the Ground of one cell in GROUND_STEP each way."""

    picture: Array
    objects: Array
    ground: Array


def scene_pool(folder: Path, parts: int, seed: int) -> list[PooledScene]:
    """So many parts of a pool. Those that the folder lacks are made first, by processes that fork."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = {number: folder / f"{seed}-{number}.npz" for number in range(parts)}
    if missing := [each for each in paths.items() if not each[1].exists()]:
        # The processes then share one copy.
        training_terrains()
        with multiprocessing.get_context("fork").Pool(thread_count()) as processes:
            processes.starmap(partial(_write_part, seed), missing, chunksize=1)
    return [scene for path in paths.values() for scene in _read_part(path)]


def _write_part(seed: int, number: int, path: Path) -> None:
    pictures, objects, grounds = [], [], []
    for index in range(SCENES_PER_PART):
        builder = built_scene((seed, number, index), training_terrains(), SIDE, _CROWDING)
        pictures.append(CHANNELS.to_bytes(CHANNELS.draw(Patch.of(builder.heights, 1.0))).transpose(1, 2, 0))
        objects.append(np.array([_row_of(each, builder) for each in builder.planted], OBJECT))
        grounds.append(_ground_of(builder))
    np.save(path.with_suffix(".npy"), pictures)
    np.savez(path, objects=np.concatenate(objects), counts=list(map(len, objects)), grounds=grounds)
    log.info(f"Made {path.stem}.")


def _read_part(path: Path) -> list[PooledScene]:
    pictures = np.asarray(np.load(path.with_suffix(".npy"), mmap_mode="r")).transpose(0, 3, 1, 2)
    with np.load(path) as part:
        return list(map(PooledScene, pictures, np.split(part["objects"], part["counts"].cumsum()), part["grounds"]))


def _row_of(planted: Planted, builder: SceneBuilder) -> tuple[object, ...]:
    kind, radius, height, _ = planted.specimen
    number = NO_CLASS
    if kind.label:
        number = CLASSES.index(kind.label) if is_labelled(planted, builder.heights) else HIDDEN
    low, high = planted.outline.min(axis=0) + 0.5, planted.outline.max(axis=0) + 0.5
    return (low + high) / 2, high - low, number, OTHER_SHAPES.index(kind.build.__name__), radius, height


def _ground_of(builder: SceneBuilder) -> Array:
    flags = sum(np.uint8(flag) * getattr(builder, f"is_{str(flag.name).lower()}") for flag in Ground)
    return np.asarray(flags, np.uint8)[GROUND_STEP // 2 :: GROUND_STEP, GROUND_STEP // 2 :: GROUND_STEP]
