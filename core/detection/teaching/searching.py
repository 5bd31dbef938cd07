"""A taught model as a detector that a search can drive."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.detection.network_search import LEAST_SHARE_SEEN, NetworkDetector, as_detections
from fieldwalker.core.detection.teaching.lesson import BLOCK, FIRST_FLOOR, Lesson, in_blocks, swept
from fieldwalker.core.detection.teaching.model import TaughtModel
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.tiling import Tile
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.networks.outlines import ellipses
from fieldwalker.core.survey.measurement import fitted_to_flanks, measure, share_seen
from fieldwalker.core.survey.search import Examined, TileDetector, Tiling

# In a lesson's cells, so that fine ones need no more memory.
_SWEPT_AT_ONCE = 1024
_LEAST_CELLS_ACROSS = 2.5


class TaughtDetector(TileDetector):
    """The first detector with the lessons. Only the `wanted` classes are reported; without any, all are."""

    def __init__(self, model: TaughtModel, dem: Dem, threshold: float, wanted: Sequence[str], device: str) -> None:
        self._model, self._threshold, self._wanted = model, threshold, list(wanted)
        self._lessons = [each for each in model.lessons if not wanted or each.name in wanted]
        self._first = NetworkDetector(model.first, [dem], self._first_threshold(), wanted, device)
        self._dems = {each.cell: dem.resampled(each.cell) for each in self._lessons}
        self.dem, self.classes = (
            self._first.dem,
            list(dict.fromkeys([*self._first.classes, *(each.name for each in model.lessons)])),
        )
        self.widest = max([self._first.widest, *(each.diameter / self.dem.cell for each in self._lessons)])
        for each in (each for each in self._lessons if each.diameter < _LEAST_CELLS_ACROSS * dem.cell):
            text = tr("The cells of {} are {:.3g} m wide, too coarse to show the class '{}', which is {:.3g} m across.")
            raise FieldwalkerError(text.format(dem.name, dem.cell, each.name, each.diameter))

    def _first_threshold(self) -> float:
        is_blended = any(each.name in self._model.first.classes for each in self._lessons)
        return min(self._threshold, FIRST_FLOOR) if is_blended else self._threshold

    def tiling(self, size: int | None) -> Tiling:
        """Those of the first detector. The lessons read their own cells."""
        return self._first.tiling(size)

    def fingerprint(self) -> object:
        """The settings. The search adds the model's file."""
        return self._first.fingerprint(), float(self._threshold), self._wanted

    def other_inputs(self, tile: Tile) -> list[Array]:
        """Large classes see farther than a tile's margin."""
        return [
            dem.read(self._window_in(dem, tile.window).grown(BLOCK)) for cell, dem in self._dems.items() if cell > 1
        ]

    def at_threshold(self, threshold: float) -> "TaughtDetector":
        """The same detector with another minimum score."""
        other = copy(self)
        other._threshold = threshold
        other._first = self._first.at_threshold(other._first_threshold())
        return other

    def precedence(self, rows: Features) -> Array:
        """A taught class goes before the first detector's."""
        return np.isin(rows.columns["class"], [each.name for each in self._lessons])

    def examine(self, tile: Tile, wanted: Booleans) -> Examined:
        """Run the first detector, and then each lesson."""
        first = self._first.examine(tile, wanted).features
        is_taught = self.precedence(first)
        parts = [
            first[~is_taught],
            *(self._find(each, tile, wanted, first[first.columns["class"] == each.name]) for each in self._lessons),
        ]
        found = Features.joined(parts)
        return Examined(found[found.columns["score"] >= self._threshold])

    def _find(self, lesson: Lesson, tile: Tile, wanted: Booleans, first: Features) -> Features:
        """The first detector's rows of the class with new scores, and the places that only the sweep finds."""
        dem, network = self._dems[lesson.cell], self._model.network
        first = first[first.columns["score"] >= FIRST_FLOOR]
        scores, _ = lesson.judged(network, dem, dem.grid.map_to_pixels(first.centres), first.columns["score"])
        first = first.with_columns({"score": scores})

        pixels = self._places(lesson, tile, wanted)
        scores, pixels = lesson.judged(network, dem, pixels, np.zeros(len(pixels)))
        rows = [first]
        for pixel, score in zip(pixels[scores >= self._threshold], scores[scores >= self._threshold], strict=True):
            circle = ellipses(pixel[None], np.full((1, 2), lesson.diameter / dem.cell))
            own = Tile.read(dem, Window.around(circle[..., 1], circle[..., 0]), round(lesson.diameter / dem.cell))
            if share_seen(circle, own)[0] > LEAST_SHARE_SEEN:
                outline = fitted_to_flanks(circle, own)
                rows.append(as_detections(outline, np.array([score]), [lesson.name], measure(outline, own), own))
        return Features.joined(rows)

    def _window_in(self, dem: Dem, window: Window) -> Window:
        """The cells of another grid that cover a window of the search's."""
        corners = dem.grid.map_to_pixels(self.dem.grid.clipped(window).corners).round(6)
        (left, top), (right, bottom) = np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0))
        return Window(int(top), int(left), int(bottom - top), int(right - left))

    def _places(self, lesson: Lesson, tile: Tile, wanted: Booleans) -> Array:
        """The pixels on the lesson's grid that pass its gate, and lie on wanted cells of the tile."""
        dem, found = self._dems[lesson.cell], [np.empty((0, 2))]
        if not wanted.any():
            return found[0]
        box = Window.around(np.flatnonzero(wanted.any(axis=1)), np.flatnonzero(wanted.any(axis=0)))
        window = self._window_in(dem, box.moved(tile.window.top, tile.window.left))
        for blocks in in_blocks(window, dem).split(_SWEPT_AT_ONCE):
            pixels, values = swept(self._model.network, lesson.sweep, dem, blocks)
            rows, cols = self.dem.grid.cells_under(dem.grid.pixels_to_map(pixels))
            is_kept = tile.window.holds(rows, cols) & (values >= lesson.gate)
            is_kept[is_kept] = wanted[rows[is_kept] - tile.window.top, cols[is_kept] - tile.window.left]
            found.append(pixels[is_kept])
        return np.concatenate(found)
