"""An endless supply of training scenes: all the CPU's cores make them, and the newest wait on the training device."""

import multiprocessing
import os
import threading
from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fieldwalker.core.arrays import Array
from fieldwalker.core.detection.channels import BULGES, Channels
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.networks.cascade import object_table
from fieldwalker.core.simulation.ground import Place, Terrain
from fieldwalker.core.simulation.scenes import CLASSES, scene
from fieldwalker.core.simulation.stock import OTHER_SHAPES

CHANNELS, SIDE = Channels(BULGES, 1.0), 192
SHAPES = (*CLASSES, *OTHER_SHAPES)
MOST_HARD_PLACES = 4000

_MOST_OBJECTS, _SCENES_PER_PARCEL = 40, 32
_SHARE_AT_HARD_PLACES = 0.22


def picture_of(heights: Array) -> Array:
    """The bytes that the network sees."""
    return CHANNELS.to_bytes(CHANNELS.draw(Patch.of(heights, 1.0)))


def example(seed: Sequence[int], terrains: Sequence[Terrain], place: Place | None) -> tuple[Array, Array]:
    """A scene's picture and its `object_table`, whose classes number the SHAPES."""
    made = scene(seed, terrains, SIDE, place)
    rings = [*made.outlines, *(each.outline for each in made.others)]
    corners = np.reshape([(ring.min(axis=0), ring.max(axis=0)) for ring in rings], (-1, 2, 2)) + 0.5
    others = [SHAPES.index(each.specimen.kind.build.__name__) for each in made.others]
    return picture_of(made.heights), object_table(corners, np.append(made.classes, others), _MOST_OBJECTS)


class SceneStream:
    """Start it before anything uses a GPU, since it forks. `made` counts the scenes so far."""

    def __init__(self, terrains: Sequence[Terrain], seed: Sequence[int]) -> None:
        # Numba compiles once, before the fork.
        for index in range(60):
            example((0, index), terrains, None)
        context = multiprocessing.get_context("fork")
        self._queue = context.Queue(64)
        self._hard_places = np.frombuffer(context.RawArray("i", 3 * MOST_HARD_PLACES), np.int32).reshape(-1, 3)
        self._hard_places[:] = -1
        for worker in range(max(len(os.sched_getaffinity(0)) - 1, 1)):
            context.Process(target=self._make, args=(terrains, (*seed, worker)), daemon=True).start()
        self.made = 0

    def _make(self, terrains: Sequence[Terrain], seed: Sequence[int]) -> None:
        os.nice(10)
        rng = np.random.default_rng(seed)
        for parcel in count():
            examples = []
            for index in range(_SCENES_PER_PARCEL):
                place = Place(*rng.choice(self._hard_places).tolist())
                is_hard = place.terrain >= 0 and rng.random() < _SHARE_AT_HARD_PLACES
                examples.append(example((*seed, parcel, index), terrains, place if is_hard else None))
            self._queue.put([np.stack(column) for column in zip(*examples, strict=True)])

    def keep_on(self, device: torch.device, capacity: int) -> None:
        """Gather up to so many scenes on a device, each new one in place of the oldest. Returns once it has some."""
        self._pictures = torch.empty((capacity, SIDE, SIDE, len(BULGES)), dtype=torch.uint8, device=device)
        self._tables = torch.empty((capacity, _MOST_OBJECTS, 5), device=device)
        self._levels = torch.as_tensor(CHANNELS.levels, device=device)
        self._receive(range(8))
        threading.Thread(target=self._receive, args=(count(),), daemon=True).start()

    def _receive(self, parcels: Any) -> None:
        for _ in parcels:
            pictures, tables = (torch.as_tensor(each).to(self._tables.device) for each in self._queue.get())
            rows = (self.made + torch.arange(len(tables), device=tables.device)) % len(self._tables)
            self._pictures[rows], self._tables[rows] = pictures.permute(0, 2, 3, 1), tables
            self.made += len(tables)

    def dwell_on(self, places: Array) -> None:
        """From now on, lay a share of the scenes round these places."""
        self._hard_places[:] = np.resize(places, self._hard_places.shape)

    def batch(self, size: int, side: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Network inputs of `side` cells and their tables. All are cropped, turned and mirrored in the same way."""
        rows = torch.randint(min(self.made, len(self._tables)), (size,), device=self._tables.device)
        left, top = rng.integers(SIDE - side + 1, size=2).tolist()
        pictures, tables = self._pictures[:, top : top + side, left : left + side][rows], self._tables[rows]
        for column, start in enumerate((left, top)):
            tables[..., column] -= start
            if rng.random() < 0.5:
                pictures = pictures.flip(2 - column)
                tables[..., column] = side - tables[..., column]
        if rng.random() < 0.5:
            pictures = pictures.transpose(1, 2)
            tables = torch.cat([tables[..., :2].flip(-1), tables[..., 2:4].flip(-1), tables[..., 4:]], dim=-1)
        return ((pictures - self._levels) / 64).permute(0, 3, 1, 2), tables
