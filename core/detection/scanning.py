"""Running a detector over one tile of a survey."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.detection.channels import Imagery
from fieldwalker.core.detection.detector import Detector
from fieldwalker.core.detection.rescoring import min_first_score, rescored
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.tiling import Tile
from fieldwalker.core.networks.outlines import Predictions, centres_of, network_input
from fieldwalker.core.survey.search import Tiling

# An object on a border may seem to lie on either side of it, so both sides report it and the better is kept.
_BORDER = 3
_USUAL_TILE_SIZE = 1024


class Batch(NamedTuple):
    """Chips of one size: the cells that each reports on, those that it shows, and its `network_input`."""

    cores: Sequence[Window]
    chips: Sequence[Window]
    images: Array


class Scanner:
    """Cuts a tile into chips, as the model needs them, and gives its predictions in pixels of the whole grid.

    Chips lie on a lattice that is fixed to the map, since a network may see past any affordable margin.
    """

    def __init__(self, model: Detector, device: str, imagery: Imagery, threshold: float) -> None:
        self.model, self.device, self.imagery, self.threshold = model, device, imagery, threshold
        self._chips, (self._predict, self._judge) = model.chips, model.predictors(device)

    def __reduce__(self) -> tuple[object, ...]:
        """A copy, as on another machine, loads the network anew."""
        return Scanner, (self.model, self.device, self.imagery, self.threshold)

    def tiling(self, wanted: int | None) -> Tiling:
        """Tiles of about the wanted size, whose predictions do not depend on that."""
        chips = self._chips
        unit = chips.step if chips.sight else chips.size
        size = math.ceil((wanted or _USUAL_TILE_SIZE) / unit) * unit
        margin = chips.sight if chips.sight and size % chips.size else chips.margin
        return Tiling(size, math.gcd(size, chips.size), margin + self.model.channels.margin)

    def batches(self, tile: Tile, searched: Booleans) -> Iterator[Batch]:
        """The chips of a tile that have a `searched` cell."""
        by_shape, channels = defaultdict(list), self.model.channels
        for core, chip in self._windows(tile.window, searched):
            by_shape[chip.rows, chip.cols].append((core, chip))
        for (rows, cols), alike in by_shape.items():
            at_once = max(1, self.model.architecture.cells_per_batch // (rows * cols))
            for start in range(0, len(alike), at_once):
                cores, chips = zip(*alike[start : start + at_once], strict=True)
                pictures = np.stack([channels.to_bytes(self.imagery.pictures(tile, chip)) for chip in chips])
                yield Batch(cores, chips, network_input(pictures, channels.levels))

    def scan(self, batches: Iterable[Batch]) -> Predictions:
        """The objects whose centres lie in the chips' cores."""
        predictions = Predictions.joined([each for batch in batches for each in self._scan_batch(batch)])
        return predictions.pick(predictions.scores >= self.threshold)

    def _windows(self, window: Window, searched: Booleans) -> Iterator[tuple[Window, Window]]:
        """For each chip, the cells that it reports on and those that it shows, cropped to what is searched."""
        size, margin, step, sight = self._chips
        first_row, first_col = self.imagery.dem.grid.anchor
        above, before = (window.top + first_row) % size, (window.left + first_col) % size
        rows, cols = (math.ceil(length / size) * size for length in (window.rows + above, window.cols + before))
        for whole in Window(window.top - above, window.left - before, rows, cols).split(size):
            part = whole.overlap(window)
            down, across = (np.flatnonzero(searched[part.inside(window)].any(axis=axis)) // step for axis in (1, 0))
            if len(down):
                in_steps = (down[0], across[0], down[-1] + 1 - down[0], across[-1] + 1 - across[0])
                core = Window(*(int(each) * step for each in in_steps)).moved(part.top, part.left)
                yield core, core.grown(sight or margin).overlap(whole.grown(margin))

    def _scan_batch(self, batch: Batch) -> Iterator[Predictions]:
        may_turn = self.model.uses_test_time_augmentation
        min_score = min_first_score(self.threshold) if may_turn else self.threshold
        by_image = self._predict(batch.images, self.model.architecture.decoding_score(min_score))
        for core, chip, image, first in zip(*batch, by_image, strict=True):
            own = first.pick(core.grown(_BORDER).holds_pixels(centres_of(first.outlines) + chip.origin))
            if self._judge:
                own = self._judge(image, own, may_turn)
            elif may_turn:
                own = rescored(self._predict, image, own, self._chips.margin, self.threshold)
            yield own._replace(outlines=own.outlines + chip.origin)
