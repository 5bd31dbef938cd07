"""Cutting labelled ground into tiles, so that no ground is on two sides of the split."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import shapely
from scipy.spatial import KDTree

from fieldwalker.core.arrays import Array
from fieldwalker.core.detection.channels import Imagery
from fieldwalker.core.feedback import progress
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.tiling import Tile
from fieldwalker.core.networks.outlines import Example, boxes_of, centres_of, polygons_of
from fieldwalker.core.parallel import in_threads

# The class of a known false positive: its tiles are kept, and it is not labelled.
BACKGROUND = -1
_BORDER_STEP = 4
_FEWEST_EMPTY = 4


def deal_sides(objects_per_group: Array, shares: tuple[float, float], rng: np.random.Generator) -> Array:
    """Each group's side: 0 for training, 1 for validation and 2 for the test. Training is served first.

    >>> np.bincount(deal_sides(np.ones(20), (0.1, 0.1), np.random.default_rng(0))).tolist()
    [16, 2, 2]
    """
    sides = np.zeros(len(objects_per_group), dtype=np.int64)
    for side, share in enumerate(shares, start=1):
        wanted, free = share * objects_per_group.sum(), np.flatnonzero((sides == 0) & (objects_per_group > 0))
        if not share or len(free) < 3:
            continue
        for group in rng.permutation(free)[1:]:
            if objects_per_group[group] < 2 * (wanted - objects_per_group[sides == side].sum()):
                sides[group] = side
        if side not in sides:
            sides[free[objects_per_group[free].argmin()]] = side
    return sides


@dataclass(frozen=True)
class Sheet:
    """Imagery with its objects as outlines in its cells. Each cell belongs to the side of the nearest object.

    A sheet without objects is all on `bare_side`.
    """

    imagery: Imagery
    outlines: Array
    classes: Array
    sides: Array
    in_mask: Callable[[Window], Array] | None = None
    bare_side: int = 0

    def tiles(
        self, size: int, least_cells: float, empty_share: float, rng: np.random.Generator
    ) -> Iterator[tuple[int, Example]]:
        """Tiles that overlap by half: those with `least_cells` labelled or with a false positive, then empty ones."""
        step, grid = size // 2, self.imagery.dem.grid
        last = np.maximum(-(-np.array([grid.cols, grid.rows]) // step) - 2, 0)
        halves = (centres_of(self.outlines) // step).astype(np.int64)
        corners = [np.column_stack([(halves - back).clip(0, last), self.sides]) for back in np.ndindex(2, 2)]
        jobs = [
            (Window(row * step, col * step, size, size), side)
            for col, row, side in np.unique(np.concatenate(corners), axis=0).tolist()
        ]
        jobs = sorted(job for job in jobs if self._is_worth_keeping(*job, least_cells))
        for done, tile in enumerate(in_threads(lambda job: self._cut(*job), jobs), start=1):
            yield from tile
            progress(0.8 * done / len(jobs))

        def empty_tile(index: int) -> list[tuple[int, Example]]:
            row, col = divmod(index, int(last[0]) + 1)
            window = Window(row * step, col * step, size, size)
            if len(self._boxes.query(_box(window))) or not self.imagery.dem.may_have_data(window):
                return []
            return self._cut(window, int(self._side_at(np.array([[col + 1, row + 1]]) * step)[0]), least_valid=0.25)

        empties = (
            tile for tiles in in_threads(empty_tile, map(int, rng.permutation(np.prod(last + 1)))) for tile in tiles
        )
        yield from islice(empties, round(empty_share * max(len(jobs), _FEWEST_EMPTY)))

    @cached_property
    def _boxes(self) -> shapely.STRtree:
        return shapely.STRtree(shapely.box(*boxes_of(self.outlines).T))

    @cached_property
    def _vertices(self) -> KDTree:
        return KDTree(self.outlines.reshape(-1, 2))

    def _side_at(self, points: Array) -> Array:
        if len(np.unique(self.sides)) < 2:
            return np.full(points.shape[:-1], self.sides[0] if len(self.sides) else self.bare_side)
        return np.asarray(self.sides[self._vertices.query(points)[1] // self.outlines.shape[1]])

    def _held(self, window: Window, side: int) -> Array:
        near = np.sort(self._boxes.query(_box(window)))
        return np.asarray(near[window.holds(*centres_of(self.outlines[near]).T[::-1]) & (self.sides[near] == side)])

    def _is_worth_keeping(self, window: Window, side: int, least_cells: float) -> bool:
        held = self._held(window, side)
        area = shapely.area(shapely.intersection(polygons_of(self.outlines[held]), _box(window))).sum()
        return bool(BACKGROUND in self.classes[held] or area >= least_cells)

    def _cut(self, window: Window, side: int, least_valid: float = 0) -> list[tuple[int, Example]]:
        coarse = np.mgrid[window.top : window.bottom : _BORDER_STEP, window.left : window.right : _BORDER_STEP]
        is_own = self._side_at(np.moveaxis(coarse[::-1], 0, -1) + _BORDER_STEP / 2) == side
        shown = is_own.repeat(_BORDER_STEP, 0).repeat(_BORDER_STEP, 1) & (
            self.in_mask(window) if self.in_mask else True
        )
        if shown.mean() <= least_valid:
            return []
        channels = self.imagery.channels
        pictures = self.imagery.pictures(Tile.read(self.imagery.dem, window, channels.margin), window)
        pictures = [np.where(shown, picture, np.nan) for picture in pictures]
        if np.isfinite(pictures[0]).mean() <= least_valid:
            return []
        held = self._held(window, side)
        held = held[self.classes[held] != BACKGROUND]
        return [
            (
                side,
                Example(
                    channels.to_bytes(pictures), self.outlines[held] - (window.left, window.top), self.classes[held]
                ),
            )
        ]


def _box(window: Window) -> shapely.Polygon:
    return shapely.box(window.left, window.top, window.right, window.bottom)
