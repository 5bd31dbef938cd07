"""A taught model as a detector that a search can drive."""

from collections.abc import Iterator, Sequence
from copy import copy
from itertools import product

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.detection.network_search import LEAST_SHARE_SEEN, NetworkDetector, as_detections
from fieldwalker.core.detection.teaching.chips import MARGIN, cores_over, swept_round
from fieldwalker.core.detection.teaching.lesson import FIRST_FLOOR, Lesson, Swept
from fieldwalker.core.detection.teaching.model import TaughtModel
from fieldwalker.core.detection.teaching.shape_network import VIEW, view_at
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.tiling import Tile
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.networks.outlines import ellipses
from fieldwalker.core.survey.measurement import fitted_to_flanks, measure, share_seen
from fieldwalker.core.survey.search import Examined, TileDetector, Tiling

# A peak on the edge of a chip may fall to either side, so both report it.
_BORDER = 4
LEAST_CELLS_ACROSS = 2.5


class TaughtDetector(TileDetector):
    """The first detector with the lessons. Only the `wanted` classes are reported; without any, all are."""

    def __init__(self, model: TaughtModel, dem: Dem, threshold: float, wanted: Sequence[str]) -> None:
        self._model, self._threshold, self._wanted = model, threshold, list(wanted)
        self._lessons = [each for each in model.lessons if not wanted or each.name in wanted]
        self._first = NetworkDetector(model.first, [dem], self._first_threshold(), wanted, "cpu")
        self._dems = {each.cell: dem.resampled(each.cell) for each in self._lessons}
        self.dem, self.classes = (
            self._first.dem,
            list(dict.fromkeys([*self._first.classes, *(each.name for each in model.lessons)])),
        )
        self.widest = max([self._first.widest, *(each.diameter / self.dem.cell for each in self._lessons)])
        for each in (each for each in self._lessons if each.diameter < LEAST_CELLS_ACROSS * dem.cell):
            text = tr("The cells of {} are {:.3g} m wide, too coarse to show the class '{}', which is {:.3g} m across.")
            raise FieldwalkerError(text.format(dem.name, dem.cell, each.name, each.diameter))

    def _first_threshold(self) -> float:
        is_blended = any(each.name in self._model.first.classes for each in self._lessons)
        return min(self._threshold, FIRST_FLOOR) if is_blended else self._threshold

    def tiling(self, size: int | None) -> Tiling:
        """Those of the first detector."""
        return self._first.tiling(size)

    def fingerprint(self) -> object:
        """The settings. The search adds the model's file."""
        return self._first.fingerprint(), float(self._threshold), self._wanted

    def other_inputs(self, tile: Tile) -> list[Array]:
        """The other cells that lessons read."""
        return [
            dem.read(self._window_in(dem, tile.window).grown(MARGIN))
            for cell, dem in self._dems.items()
            if cell != self._model.first.channels.cell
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
        """Run the first detector. Lessons in its cells read the same images, and the others draw their own."""
        model, found = self._model, {each.name: list[tuple[Array, Array]]() for each in self._lessons}
        sharing = [each for each in self._lessons if each.cell == model.first.channels.cell]
        batches = list(self._first.scanner.batches(tile, wanted))
        for cores, chips, images in batches if sharing else []:
            features = model.network.sweep(images)
            for (index, core), lesson in product(enumerate(cores), sharing):
                swept = Swept.of(chips[index], images[index], features, index, lesson.sweep)
                found[lesson.name].append(lesson.find(model.network, swept, core.grown(_BORDER), self._threshold))

        first = self._first.detections_in(tile, batches)
        parts = [first[~self.precedence(first)]]
        for lesson in self._lessons:
            places = found[lesson.name] if lesson in sharing else self._in_own_cells(lesson, tile, wanted)
            parts += [
                self._judged_anew(lesson, first),
                *(self._outlined(lesson, *each) for pair in places for each in zip(*pair, strict=True)),
            ]
        rows = Features.joined(parts)
        return Examined(rows[rows.columns["score"] >= self._threshold])

    def _judged_anew(self, lesson: Lesson, first: Features) -> Features:
        """The first detector's rows of a taught class, with blended scores."""
        dem, rows = (
            self._dems[lesson.cell],
            first[(first.columns["class"] == lesson.name) & (first.columns["score"] >= FIRST_FLOOR)],
        )
        views = np.reshape([view_at(dem, each) for each in dem.grid.map_to_pixels(rows.centres)], (-1, 3, VIEW, VIEW))
        return rows.with_columns(
            {"score": lesson.scores(lesson.logits(self._model.network, views), rows.columns["score"])}
        )

    def _outlined(self, lesson: Lesson, pixel: Array, score: float) -> Features:
        """A detection at a place, or none if most of it has no heights."""
        dem = self._dems[lesson.cell]
        circle = ellipses(pixel[None], np.full((1, 2), lesson.diameter / dem.cell))
        tile = Tile.read(dem, Window.around(circle[..., 1], circle[..., 0]), round(lesson.diameter / dem.cell))
        outline = fitted_to_flanks(circle, tile)
        rows = as_detections(outline, np.array([score]), [lesson.name], measure(outline, tile), tile)
        return rows if share_seen(circle, tile)[0] > LEAST_SHARE_SEEN else rows[:0]

    def _window_in(self, dem: Dem, window: Window) -> Window:
        """The cells of another grid that cover a window of the search's."""
        corners = dem.grid.map_to_pixels(self.dem.grid.clipped(window).corners).round(6)
        (left, top), (right, bottom) = np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0))
        return Window(int(top), int(left), int(bottom - top), int(right - left))

    def _in_own_cells(self, lesson: Lesson, tile: Tile, wanted: Booleans) -> Iterator[tuple[Array, Array]]:
        """What a lesson finds on a tile's wanted ground, as pixels of its own grid and scores."""
        dem, network = self._dems[lesson.cell], self._model.network
        if not wanted.any():
            return
        box = Window.around(np.flatnonzero(wanted.any(axis=1)), np.flatnonzero(wanted.any(axis=0)))
        window = self._window_in(dem, box.moved(tile.window.top, tile.window.left))
        for core in filter(dem.may_have_data, cores_over(window, dem)):
            swept = swept_round(core, network, lesson.sweep, dem)
            yield lesson.find(network, swept, core.overlap(window).grown(_BORDER), self._threshold)
