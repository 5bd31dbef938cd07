"""Cutting labelled ground into tiles, so that no ground is in two of the splits."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import shapely
from scipy.spatial import KDTree

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.detection.channels import Imagery
from fieldwalker.core.detection.marked_objects import MarkedObjects
from fieldwalker.core.detection.tile_set import MAX_CLASSES, TEST, TRAINING, VALIDATION, NewTiles
from fieldwalker.core.feedback import progress
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.tiling import Tile
from fieldwalker.core.learning.folds import spatial_groups
from fieldwalker.core.networks.outlines import Example, boxes_of, centres_of, polygons_of
from fieldwalker.core.parallel import in_threads

# The class of a known false positive: its tiles are kept, and it is not labelled.
_BACKGROUND = -1
_REGIONS = 30
# The border between two splits runs along squares of this many cells.
_BORDER_STEP = 4
# The share of empty tiles is taken of at least this many.
_MIN_BASE_FOR_EMPTY = 4


@dataclass(frozen=True, kw_only=True)
class TileSettings:
    """`size` is in cells and `min_label_area` in m². `shares` of the labels go to validation and to the test."""

    size: int
    min_label_area: float
    empty_share: float
    shares: tuple[float, float]
    seed: int


def tiles_of_raster(imagery: Imagery, objects: MarkedObjects, settings: TileSettings) -> NewTiles:
    """The tiles of a DEM or an image, split by regions of its objects."""
    if not objects.names:
        raise FieldwalkerError(tr("No detection has been accepted or rejected yet. Review some first."))
    classes, numbers = numbered_classes(objects.names)
    regions = np.zeros(len(numbers), int)
    if len(numbers) > 3:
        regions = spatial_groups(centres_of(objects.outlines), _REGIONS, settings.seed)
    rng = np.random.default_rng(settings.seed)
    splits = assign_splits(np.bincount(regions, numbers != _BACKGROUND), settings.shares, rng)[regions]
    raster = LabelledRaster(imagery, objects.outlines, numbers, splits, objects.is_checked)
    return NewTiles(imagery.channels, classes, settings.size, raster.tiles(settings, rng))


def numbered_classes(names: list[str]) -> tuple[list[str], Array]:
    """The classes in order, and the number of each name among them. The empty name is background."""
    classes = sorted(set(names) - {""})
    if len(classes) > MAX_CLASSES:
        raise FieldwalkerError(
            tr(
                "The examples have {:,} classes, and the limit is {}. Choose another CLASS_FIELD, or set CLASS_NAME."
            ).format(len(classes), MAX_CLASSES)
        )
    return classes, np.array([classes.index(name) if name else _BACKGROUND for name in names])


def assign_splits(objects_per_group: Array, shares: tuple[float, float], rng: np.random.Generator) -> Array:
    """The split of each group. Where there are too few groups for all three, training gets them.

    >>> np.bincount(assign_splits(np.ones(20), (0.1, 0.1), np.random.default_rng(0))).tolist()
    [16, 2, 2]
    """
    splits = np.full(len(objects_per_group), TRAINING)
    for split, share in zip((VALIDATION, TEST), shares, strict=True):
        wanted = share * objects_per_group.sum()
        free = np.flatnonzero((splits == TRAINING) & (objects_per_group > 0))
        if not share or len(free) < 3:
            continue
        for group in rng.permutation(free)[1:]:
            if objects_per_group[group] < 2 * (wanted - objects_per_group[splits == split].sum()):
                splits[group] = split
        if split not in splits:
            splits[free[objects_per_group[free].argmin()]] = split
    return splits


@dataclass(frozen=True)
class LabelledRaster:
    """Imagery with its objects as outlines in pixels. Each cell belongs to the split of the nearest object.

    Without objects, all of it belongs to `split_if_empty`.
    """

    imagery: Imagery
    outlines: Array
    classes: Array
    splits: Array
    in_mask: Callable[[Window], Booleans] | None = None
    split_if_empty: int = TRAINING

    def tiles(self, settings: TileSettings, rng: np.random.Generator) -> Iterator[tuple[int, Example]]:
        """Tiles that overlap by half, each with its split: those around objects, and then some empty ones."""
        self._check_sizes(settings.size)
        size, step, dem = settings.size, settings.size // 2, self.imagery.dem
        cols, rows = (max(-(-length // step) - 1, 1) for length in (dem.grid.cols, dem.grid.rows))

        # An object lies in the tile that starts in its step, and in those that start one step earlier.
        steps = (centres_of(self.outlines) // step).astype(np.int64)
        starts = [
            np.column_stack([(steps - back).clip(0, (cols - 1, rows - 1)), self.splits]) for back in np.ndindex(2, 2)
        ]
        jobs = [
            (Window(row * step, col * step, size, size), split)
            for col, row, split in np.unique(np.concatenate(starts), axis=0).tolist()
        ]
        jobs = sorted(job for job in jobs if self._is_worth_keeping(*job, settings.min_label_area))
        for done, tile in enumerate(filter(None, in_threads(lambda job: self._cut(*job), jobs)), start=1):
            yield tile
            progress(0.8 * done / len(jobs))

        def empty_tile(index: int) -> tuple[int, Example] | None:
            row, col = divmod(index, cols)
            window = Window(row * step, col * step, size, size)
            if len(self._boxes.query(_box(window))) or not dem.may_have_data(window):
                return None
            return self._cut(window, int(self._split_at(np.array([window.origin]) + step)[0]), min_valid_share=0.25)

        empty_tiles = filter(None, in_threads(empty_tile, map(int, rng.permutation(rows * cols))))
        yield from islice(empty_tiles, round(settings.empty_share * max(len(jobs), _MIN_BASE_FOR_EMPTY)))

    def _check_sizes(self, tile_size: int) -> None:
        dem = self.imagery.dem
        widths = np.ptp(self.outlines[self.classes != _BACKGROUND], axis=1).max(axis=1)
        if len(widths) and widths.max() > 0.75 * tile_size:
            raise FieldwalkerError(
                tr(
                    "An example on {} is {:,.0f} cells wide, which is too much for tiles of {}. Raise CELL_SIZE "
                    "or TILE_SIZE, or leave that example out."
                ).format(dem.name, widths.max(), tile_size)
            )
        if len(widths) and np.median(widths) < 2.5:
            raise FieldwalkerError(
                tr(
                    "Cells of {:.3g} m are too coarse for examples {:.2g} m wide. Lower CELL_SIZE, or use a finer DEM."
                ).format(dem.cell, np.median(widths) * dem.cell)
            )

    @cached_property
    def _boxes(self) -> shapely.STRtree:
        return shapely.STRtree(shapely.box(*boxes_of(self.outlines).T))

    @cached_property
    def _vertices(self) -> KDTree:
        return KDTree(self.outlines.reshape(-1, 2))

    def _split_at(self, pixels: Array) -> Array:
        if len(np.unique(self.splits)) < 2:
            return np.full(pixels.shape[:-1], self.splits[0] if len(self.splits) else self.split_if_empty)
        return np.asarray(self.splits[self._vertices.query(pixels)[1] // self.outlines.shape[1]])

    def _objects_in(self, window: Window, split: int) -> Array:
        near = np.sort(self._boxes.query(_box(window)))
        return np.asarray(near[window.holds_pixels(centres_of(self.outlines[near])) & (self.splits[near] == split)])

    def _is_worth_keeping(self, window: Window, split: int, min_label_area: float) -> bool:
        own = self._objects_in(window, split)
        cells = shapely.area(shapely.intersection(polygons_of(self.outlines[own]), _box(window))).sum()
        return bool(_BACKGROUND in self.classes[own] or cells >= min_label_area / self.imagery.dem.cell**2)

    def _cut(self, window: Window, split: int, min_valid_share: float = 0) -> tuple[int, Example] | None:
        """The tile, blank where its ground is of another split or outside the mask. None if too little is left."""
        middles = np.arange(_BORDER_STEP / 2, window.rows, _BORDER_STEP)
        is_own = self._split_at(np.stack(np.meshgrid(middles, middles), axis=-1) + window.origin) == split
        shown = is_own.repeat(_BORDER_STEP, 0).repeat(_BORDER_STEP, 1)
        if self.in_mask:
            shown &= self.in_mask(window)
        if shown.mean() <= min_valid_share:
            return None
        channels = self.imagery.channels
        pictures = self.imagery.pictures(Tile.read(self.imagery.dem, window, channels.margin), window)
        pictures = [np.where(shown, picture, np.nan) for picture in pictures]
        if np.isfinite(pictures[0]).mean() <= min_valid_share:
            return None
        own = self._objects_in(window, split)
        own = own[self.classes[own] != _BACKGROUND]
        return split, Example(channels.to_bytes(pictures), self.outlines[own] - window.origin, self.classes[own])


def _box(window: Window) -> shapely.Polygon:
    return shapely.box(window.left, window.top, window.right, window.bottom)
