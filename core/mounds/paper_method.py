"""The method of Niculiță (2020): convexity segments that hold a peak, described by 72 variables."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr, trn
from fieldwalker.common.ranges import check_range
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.outlines import flood_patches, trace_outlines
from fieldwalker.core.geo.tiling import Tile
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.learning.forest import ForestRecipe
from fieldwalker.core.mounds.method import Candidates
from fieldwalker.core.mounds.profiles import RINGS, Profiles
from fieldwalker.core.mounds.shapes import SHAPE_VARIABLES, shape_indices
from fieldwalker.core.mounds.statistics import segment_statistics, statistic_names
from fieldwalker.core.survey.measurement import AT_ONCE, measure
from fieldwalker.core.terrain.convergence import CONVERGENCE_RADIUS, convergence_index
from fieldwalker.core.terrain.convexity import CONVEXITY_SCALE, convex_cells, share_by_counting, share_by_resampling
from fieldwalker.core.terrain.peaks import SEED, ascent_directions, peaks, segments

# Within this many cells of a tile's edge, convexity and convergence are not yet those of the whole raster.
_UNSETTLED = 9
_USUAL_SEGMENT_REACH = 23


class _HaloTooNarrowError(Exception):
    """One of the tile's segments depends on cells that were not read."""


@dataclass(frozen=True)
class PaperMethod:
    """The window is in cells and the areas in square metres."""

    peak_window: int
    min_area: float
    max_area: float

    preset: ClassVar[str] = "paper"
    steps: ClassVar[tuple[str, ...]] = (
        tr("peaks"),
        tr("selected peaks, beside a convexity seed"),
        tr("selected peaks in a segment clear of the edge"),
        tr("selected peaks in a segment within the size limits"),
    )
    variables: ClassVar[Mapping[str, str]] = {
        **dict.fromkeys(SHAPE_VARIABLES, tr("Shape of the segment")),
        **dict.fromkeys(statistic_names("dem"), tr("Elevation")),
        **dict.fromkeys(statistic_names("ioc"), tr("Convergence index")),
    }
    recipe: ClassVar[ForestRecipe] = ForestRecipe(
        trees=100, variables_per_split=4, bag_share=0.632, priors=(0.01, 0.9), hypercube_rows=1000
    )

    def __post_init__(self) -> None:
        """Refuse settings that make no sense."""
        if self.peak_window % 2 != 1:
            raise FieldwalkerError(
                tr("PEAK_WINDOW is {}. Give an odd number, so that it has a centre.").format(self.peak_window)
            )
        check_range("MAX_AREA", self.max_area, max(self.min_area, 1), 1e5)

    @staticmethod
    def losses(count: int) -> tuple[str, ...]:
        """For each of the `steps`, a sentence on so many known mounds that fail it."""
        return (
            trn("{} known mound has no peak in the DEM.", "{} known mounds have no peak in the DEM.", count),
            trn("{} known mound has no convex top.", "{} known mounds have no convex top.", count),
            trn(
                "{} known mound lies too near to the edge of the DEM.",
                "{} known mounds lie too near to the edge of the DEM.",
                count,
            ),
            trn("{} known mound is outside the size limits.", "{} known mounds are outside the size limits.", count),
        )

    @property
    def ideal_cell(self) -> float:
        """The cell size that Niculiță used."""
        return 5.0

    @property
    def largest_diameter(self) -> float:
        """The diameter of a circle of the largest area."""
        return 2 * math.sqrt(self.max_area / math.pi)

    def halo(self, cell: float) -> int:
        """Enough for nearly all segments; `examine` reads more where one reaches further."""
        return _UNSETTLED + _USUAL_SEGMENT_REACH + self.peak_window // 2

    def examine(self, tile: Tile) -> Candidates:
        """Find and measure the segments whose seed is in the tile."""
        try:
            return self._examine(tile)
        except _HaloTooNarrowError:
            return self.examine(Tile.read(tile.raster, tile.window, 2 * tile.halo))

    def _examine(self, tile: Tile) -> Candidates:
        flags = convex_cells(tile.values)
        smooth = share_by_resampling(flags, CONVEXITY_SCALE, tile.padded, (tile.grid.rows, tile.grid.cols))
        directions = ascent_directions(smooth)
        seed_of = segments(directions)

        def is_owned(seeds: Array) -> Array:
            return (seeds >= 0) & tile.owns(*np.divmod(seeds, seed_of.shape[1]))

        rim = _UNSETTLED + self.peak_window // 2
        if any(is_owned(side).any() for side in (seed_of[[rim, -1 - rim]], seed_of[:, [rim, -1 - rim]])):
            raise _HaloTooNarrowError

        is_seed = ascent_directions(share_by_counting(flags, CONVEXITY_SCALE)) == SEED
        rows, cols = peaks(tile.values, self.peak_window // 2)
        selected = np.any([is_seed[rows + down, cols + across] for down in (-1, 0, 1) for across in (-1, 0, 1)], axis=0)
        in_segment = selected & is_owned(seed_of[rows, cols])
        origins = np.ravel_multi_index((rows, cols), seed_of.shape)
        patch_of, cells, starts = flood_patches(seed_of, origins[in_segment])

        fits = self._fits(tile, cells, starts)
        in_candidate = in_segment & np.append(fits, False)[patch_of[rows, cols]]
        places, own = tile.cells_to_map(rows, cols), tile.owns(rows, cols)
        left = [places[own], places[own & selected], places[in_segment], places[in_candidate]]
        counts = {
            tr("seeds of the counted convexity"): int(is_seed[tile.own].sum()),
            tr("segments of the resampled convexity"): int((directions[tile.own] == SEED).sum()),
            tr("segments with a selected peak"): len(fits),
        }
        return Candidates(_describe(tile, *flood_patches(seed_of, origins[in_candidate])), left, counts)

    def _fits(self, tile: Tile, cells: Array, starts: Array) -> Array:
        areas = np.round(np.diff(starts) * tile.cell**2, 3)
        heights = tile.values.ravel()[cells]
        is_level = np.maximum.reduceat(heights, starts[:-1]) == np.minimum.reduceat(heights, starts[:-1])
        return np.asarray((areas >= self.min_area) & (areas <= self.max_area) & ~is_level)

    def pair_up(self, candidates: Features, labels: Features, distance: float) -> tuple[Array, Array]:
        """A label takes the segment that holds its centre."""
        label, segment = shapely.STRtree(candidates.shapes).query(shapely.points(labels.centres), "intersects")
        own = np.full(len(labels), -1)
        own[label] = segment
        return own, np.empty(0, dtype=np.int64)


def _describe(tile: Tile, patch_of: Array, cells: Array, starts: Array) -> Features:
    cell, counts = tile.cell, np.diff(starts)
    outlines = trace_outlines(patch_of, cells, starts)
    convergence = convergence_index(tile.values, cell, CONVERGENCE_RADIUS)
    variables = (
        shape_indices(outlines, cell)
        | segment_statistics("dem", tile.values.ravel()[cells], starts)
        | segment_statistics("ioc", convergence.ravel()[cells], starts)
    )
    rows, cols = (
        np.add.reduceat(side, starts[:-1], dtype=np.int64) / counts for side in np.divmod(cells, patch_of.shape[1])
    )
    radii = np.sqrt(counts / np.pi)
    room = np.minimum(np.minimum(rows, patch_of.shape[0] - rows), np.minimum(cols, patch_of.shape[1] - cols))
    if np.any(room < RINGS[-1] * radii + 2):
        raise _HaloTooNarrowError
    # A segment is only the convex top, so the mound is measured at its foot.
    parts = (slice(start, start + AT_ONCE) for start in range(0, max(len(rows), 1), AT_ONCE))
    feet = np.concatenate(
        [
            Profiles.sample(tile.values, cell, rows[part], cols[part], radii[part]).feet(rows[part], cols[part], cell)
            for part in parts
        ]
    )
    size = measure(feet + tile.padded.origin, tile)
    polygons = outlines.polygons(tile.grid.pixels_to_map(outlines.corners + tile.padded.origin))
    return Features(
        polygons, size | {name: column.astype(np.float32) for name, column in variables.items()}, tile.grid.crs
    )
