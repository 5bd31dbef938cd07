"""Running a detector over one tile of a survey."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.detection.channels import Imagery
from fieldwalker.core.detection.detector import Detector
from fieldwalker.core.detection.rescoring import EIGHT_VIEWS, GLANCE, TWO_VIEWS, Rescoring
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.tiling import Tile
from fieldwalker.core.networks.architectures import SCOUT_STEP
from fieldwalker.core.networks.outlines import Predictions, centres_of, network_input
from fieldwalker.core.survey.search import Tiling

# An object on a border may seem to lie on either side of it, so both sides report it and the better is kept.
_BORDER = 3
_USUAL_TILE_SIZE = 1024
# How far beyond its tile the middle of a candidate's view may lie.
_MAX_DRIFT = 24

# A predictor for whole chips in place of the model's own. It also gets each one's core and window.
FirstLook = Callable[[Sequence[tuple[Window, Window]], Array, float], list[Predictions]]


class Scanner:
    """Cuts a tile into chips, as the model needs them, and gives its predictions in pixels of the whole grid.

    Chips lie on a lattice that is fixed to the map, since a network may see past any affordable margin.
    """

    def __init__(self, model: Detector, device: str, imagery: Imagery, threshold: float) -> None:
        self.model, self.device, self.imagery, self.threshold = model, device, imagery, threshold
        self._chips, (self._predict, scout) = model.chips, model.predictors(device)
        # A scout's candidates are judged in mirrored views, so a model that knows directions does without it.
        self._scout = scout if model.uses_test_time_augmentation else None
        # Each with the margin of its views.
        self._rescorings: list[tuple[Rescoring, int]] = []
        margin = self._chips.margin
        if self._scout:
            self._rescorings = [(GLANCE, max(margin - 16, 32)), (TWO_VIEWS, margin + 16)]
        elif model.uses_test_time_augmentation:
            self._rescorings = [(EIGHT_VIEWS, margin)]

    def __reduce__(self) -> tuple[object, ...]:
        """A copy, as on another machine, loads the network anew."""
        return Scanner, (self.model, self.device, self.imagery, self.threshold)

    def tiling(self, wanted: int | None) -> Tiling:
        """Tiles of about the wanted size, whose predictions do not depend on that."""
        chips = self._chips
        unit = chips.step if chips.sight else chips.size
        size = math.ceil((wanted or _USUAL_TILE_SIZE) / unit) * unit
        margin = chips.sight if chips.sight and size % chips.size else chips.margin
        if self._scout:
            margin = max(margin, self._rescorings[-1][1] + _MAX_DRIFT)
        return Tiling(size, math.gcd(size, chips.size), margin + self.model.channels.margin)

    def scan(self, tile: Tile, searched: Booleans, first_look: FirstLook | None = None) -> Predictions:
        """The objects whose centres lie in the tile. Only chips with a `searched` cell are looked at."""
        by_shape = defaultdict(list)
        for core, chip in self._windows(tile.window, searched):
            by_shape[chip.rows, chip.cols].append((core, chip))
        parts: list[Predictions] = []
        for (rows, cols), alike in by_shape.items():
            at_once = max(1, self.model.architecture.cells_per_batch // (rows * cols))
            for start in range(0, len(alike), at_once):
                parts += self._scan_batch(tile, alike[start : start + at_once], first_look)
        predictions = Predictions.joined(parts)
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

    def _scan_batch(
        self, tile: Tile, windows: Sequence[tuple[Window, Window]], first_look: FirstLook | None
    ) -> Iterator[Predictions]:
        # The score that an object needs before each rescoring, and at the end.
        min_scores = [self.threshold]
        for rescoring, _ in reversed(self._rescorings):
            min_scores.insert(0, rescoring.min_first_score(min_scores[0]))
        images = np.stack([self._image(tile, chip, SCOUT_STEP if self._scout else 1) for _, chip in windows])
        predict = partial(first_look, windows) if first_look else self._scout or self._predict
        by_image = predict(images, self.model.architecture.decoding_score(min_scores[0]))
        for (core, chip), image, predicted in zip(windows, images, by_image, strict=True):
            own = predicted._replace(outlines=predicted.outlines + chip.origin)
            own = own.pick(core.grown(_BORDER).holds_pixels(centres_of(own.outlines)))
            image_of = partial(self._image, tile) if self._scout else partial(_cut, image, chip)
            for (rescoring, margin), (before, after) in zip(self._rescorings, pairwise(min_scores), strict=True):
                own = rescoring.rescore(self._predict, image_of, own.pick(own.scores >= before), margin, after)
            yield own

    def _image(self, tile: Tile, window: Window, step: int = 1) -> Array:
        channels = self.model.channels
        return network_input(channels.to_bytes(self.imagery.pictures(tile, window, step)), channels.levels)


def _cut(image: Array, chip: Window, window: Window) -> Array:
    """A window of a chip's image, which is level beyond the chip."""
    return np.nan_to_num([window.moved(-chip.top, -chip.left).cut_from(band) for band in image])
