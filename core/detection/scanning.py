"""Running a detector over one tile of a survey."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fieldwalker.core.arrays import Array
from fieldwalker.core.detection.channels import Imagery
from fieldwalker.core.detection.detector import Detector, Finder
from fieldwalker.core.detection.second_look import WEAKEST_CLAIM, least_first_score, second_look
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.tiling import Tile
from fieldwalker.core.networks.design import COARSEST_STRIDE
from fieldwalker.core.networks.outlines import Found, centres_of, network_input

# An object on a border may seem to lie on either side of it, so both sides report it and the better is kept.
_BORDER = 3
_CELLS_AT_ONCE = 2**20
# Chips lie on a lattice of this size that is fixed to the map, since a network sees past any affordable margin.
_CHIP = {"resnet50": 512, "resnet18": 512, "darknet53": 1024, "slim": 1024}
# With this much more than the margin around it, the slim network says of a part of a chip what it says in the whole.
_SLIM_SIGHT = 96


class Tiling(NamedTuple):
    """The side of the tiles, the lattice that they start on, and the heights that they need around them, in cells."""

    size: int
    lattice: int
    halo: int


@dataclass
class Scanner:
    """Cuts a tile into chips with a margin, as the model needs them, and gives its finds in cells of the grid."""

    model: Detector
    device: str
    imagery: Imagery
    threshold: float
    find: Finder = field(init=False)

    def __post_init__(self) -> None:
        self.find = self.model.finder(self.device)

    def __reduce__(self) -> tuple[object, ...]:
        """A copy, as on another machine, loads the network anew."""
        return Scanner, (self.model, self.device, self.imagery, self.threshold)

    @property
    def _is_like_training(self) -> bool:
        """Whether chips must be the very size of the training tiles, on the paper's two offset grids."""
        return self.model.channels.per_tile or self.model.design.is_stock

    @property
    def margin(self) -> int:
        """The cells that a chip shows beyond those that it answers for."""
        return self.model.tile_size // 4 if self._is_like_training else 16 * (int(self.model.widest / 32) + 2)

    @property
    def _chip(self) -> int:
        """The side of the cells that a whole chip answers for."""
        return self.model.tile_size // 2 if self._is_like_training else _CHIP[self.model.design.backbone]

    @property
    def _step(self) -> int:
        """A chip may be cropped by multiples of this, and objects still meet the network's grids alike."""
        return self._chip if self._is_like_training else COARSEST_STRIDE

    @property
    def _sight(self) -> int | None:
        """The margin that a part of a chip needs to give the same scores as the whole. None if there is no such."""
        is_local = self.model.design.backbone == "slim" and not self._is_like_training
        return self.margin + _SLIM_SIGHT if is_local else None

    def tiling(self, wanted: int | None) -> Tiling:
        """Tiles of about the wanted size, whose finds do not depend on that."""
        unit = self._step if self._sight else self._chip
        size = math.ceil((wanted or _CHIP["slim"]) / unit) * unit
        margin = self._sight if self._sight and size % self._chip else self.margin
        return Tiling(size, math.gcd(size, self._chip), margin + self.model.channels.margin)

    def scan(self, tile: Tile, searched: Array) -> Found:
        """The finds whose centres lie in the tile. Only chips with a `searched` cell are looked at."""
        by_shape = defaultdict(list)
        for core, chip in self._chips(tile.window, searched):
            by_shape[chip.rows, chip.cols].append((core, chip))
        parts: list[Found] = []
        for (rows, cols), alike in by_shape.items():
            at_once = max(1, _CELLS_AT_ONCE // (rows * cols * (10 if self.model.design.is_stock else 2)))
            for start in range(0, len(alike), at_once):
                parts += self._scan_chips(tile, *zip(*alike[start : start + at_once], strict=True))
        found = Found.joined(parts)
        return found.pick(found.scores >= self.threshold)

    def _chips(self, window: Window, searched: Array) -> Iterator[tuple[Window, Window]]:
        """The cells that each chip answers for, and those that it shows."""
        side, step = self._chip, self._step
        above, before = (int(each) % side for each in np.add(window[:2], self.imagery.dem.grid.anchor))
        rows, cols = (math.ceil(length / side) * side for length in (window.rows + above, window.cols + before))
        for whole in Window(window.top - above, window.left - before, rows, cols).split(side):
            part = whole.overlap(window)
            down, across = (np.flatnonzero(searched[part.inside(window)].any(axis=axis)) // step for axis in (1, 0))
            if len(down):
                cropped = (down[0], across[0], down[-1] + 1 - down[0], across[-1] + 1 - across[0])
                core = Window(*(int(each) * step for each in cropped)).moved(part.top, part.left)
                yield core, core.grown(self._sight or self.margin).overlap(whole.grown(self.margin))

    def _scan_chips(self, tile: Tile, cores: Sequence[Window], chips: Sequence[Window]) -> Iterator[Found]:
        channels = self.model.channels
        images = np.stack([channels.to_bytes(self.imagery.pictures(tile, chip)) for chip in chips])
        images = network_input(images, channels.levels)
        least = least_first_score(self.threshold) if self.model.takes_second_look else self.threshold
        # YOLO's weak claims help to place its strong ones, and a place must not depend on the threshold.
        seen = self.find(images, WEAKEST_CLAIM if self.model.design.architecture == "yolo" else least)
        for core, chip, image, found in zip(cores, chips, images, seen, strict=True):
            found = found.pick(found.scores >= least)
            corner = np.array([chip.left, chip.top])
            found = found.pick(core.grown(_BORDER).holds(*(centres_of(found.outlines) + corner).T[::-1]))
            if self.model.takes_second_look:
                found = second_look(self.find, image, found, self.margin, self.threshold)
            yield found._replace(outlines=found.outlines + corner)
