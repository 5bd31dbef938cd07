"""Teaching one class on an opened DEM: its size, its lesson, and what that gained."""

from dataclasses import replace
from functools import partial

import numpy as np
import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.detection.network_search import NetworkDetector
from fieldwalker.core.detection.teaching.learning import Marks, learn, template_at
from fieldwalker.core.detection.teaching.lesson import FIRST_FLOOR, Lesson
from fieldwalker.core.detection.teaching.model import TaughtModel
from fieldwalker.core.detection.teaching.outcome import Outcome
from fieldwalker.core.detection.teaching.searching import LEAST_CELLS_ACROSS, TaughtDetector
from fieldwalker.core.geo.crs import metres_per_unit
from fieldwalker.core.geo.dem import Dem
from fieldwalker.core.geo.masks import PolygonMask
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.parallel import in_threads
from fieldwalker.core.survey.outlining import outlined
from fieldwalker.core.survey.search import Search, TileDetector

# More of them would teach it no more.
_MOST_MARKS = 1000
# For each size of cell in metres, the largest object that is seen in it.
_LARGEST_IN_CELLS = {0.25: 3.2, 0.5: 6.0, 1.0: 26.0, 2.0: 48.0, 3.0: 120.0}
# In cells. A pattern so wide may go on beyond its template.
_FILLS_THE_TEMPLATE = 24
_MOST_FITTED, _GOOD_FIT = 12, 0.45


class Teacher:
    """It teaches a `model` on a DEM. `rejected` and `labelled` are rows on the working grid's map, as examples are."""

    def __init__(self, model: TaughtModel, dem: Dem, rejected: Features, labelled: Features, seed: int) -> None:
        self._model, self._dem, self._seed = model, dem, seed
        self._rejected, self._labelled = self._at_most(rejected).centres, labelled.centres

    def teach(self, name: str, examples: Features, diameter: float | None = None) -> tuple[Lesson, Outcome]:
        """The lesson from at least two examples, and how it compares with what the model knew of the class."""
        model, dem, examples = self._model, self._dem, self._at_most(examples)
        diameter = round(diameter or self._diameter_of(examples), 1)
        cells = [
            each for each, most in _LARGEST_IN_CELLS.items() if each >= min(0.9 * dem.cell, 1) and diameter <= most
        ]
        if not cells or diameter < max(LEAST_CELLS_ACROSS * dem.cell, 1):
            text = tr(
                "The examples are about {:.3g} m across. They must be at least 2.5 cells and at most 120 m across."
            )
            raise FieldwalkerError(text.format(diameter))
        marks = Marks(examples.centres, self._rejected, self._labelled)
        learned = learn(name, marks, diameter, cells[0], dem, model.network, self._seed)

        scores_of = partial(self._scores_at, np.concatenate(marks[:2]), diameter)
        first = before = None
        if name in model.first.classes:
            first = before = scores_of(NetworkDetector(model.first, [dem], FIRST_FLOOR, [name], "cpu"))
        if any(each.name == name for each in model.lessons):
            before = scores_of(TaughtDetector(model, dem, FIRST_FLOOR, [name]))
        outcome = Outcome.of(learned, np.arange(len(learned.held_out)) < len(examples), first, before)
        return replace(learned.lesson, first_weight=outcome.first_weight, middle=outcome.middle), outcome

    def _at_most(self, rows: Features) -> Features:
        rows = rows.in_place_order()
        return rows[np.sort(np.random.default_rng(self._seed).permutation(len(rows))[:_MOST_MARKS])]

    def _diameter_of(self, examples: Features) -> float:
        """That of outlines, or else of the template. Noise widens that of faint ovals, so their fit may lower it."""
        dem, outlines = self._dem, examples.shapes[shapely.area(examples.shapes) > 0]
        if len(outlines):
            return 2 * float(np.median(shapely.minimum_bounding_radius(outlines))) * metres_per_unit(dem.grid.crs)
        for cell in (each for each in _LARGEST_IN_CELLS if each >= 1):
            across = template_at(dem.resampled(cell), examples.centres)[0].cells_across
            if across < _FILLS_THE_TEMPLATE:
                break
        fits = list(in_threads(partial(outlined, dem=dem), examples.shapes[:_MOST_FITTED]))
        lengths = [each.sizes["length"] for each in fits if each and each.fit >= _GOOD_FIT]
        are_ovals = len(lengths) > len(fits) / 2 and np.median(lengths) > across * cell / 3
        return min(float(np.median(lengths)), across * cell) if are_ovals else across * cell

    def _scores_at(self, places: Array, diameter: float, detector: TileDetector) -> Array:
        """What a detector gives at some places, or 0."""
        points, grid = shapely.points(places), detector.dem.grid
        near = shapely.buffer(points, max(diameter / 4, 2 * detector.dem.cell) / metres_per_unit(grid.crs))
        found = Search(detector, {}, mask=PolygonMask(near, grid)).detections().to_crs(grid.crs)
        at, rows = shapely.STRtree(found.shapes).query(points, "intersects")
        scores = np.zeros(len(places))
        np.maximum.at(scores, at, found["score"][rows])
        return scores
