"""The default method: bumps of the relief at several scales, described by their radial profiles."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fieldwalker.common.language import tr, trn
from fieldwalker.common.ranges import check_range
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.tiling import Tile
from fieldwalker.core.geo.vectors import Features, polygons_of_rings
from fieldwalker.core.learning.forest import ForestRecipe
from fieldwalker.core.mounds.likeness import LIKENESS_VARIABLES, likeness_variables
from fieldwalker.core.mounds.method import Candidates
from fieldwalker.core.mounds.profiles import RINGS, Profiles, rings
from fieldwalker.core.mounds.variables import PROFILE_VARIABLES, profile_variables, roundness
from fieldwalker.core.survey.matching import assign, pairs_by_distance
from fieldwalker.core.survey.measurement import measure
from fieldwalker.core.terrain.bumps import Bumps, bump_reach, find_bumps

# A mound is about four times as wide as the Gaussian that finds it.
_DIAMETER_PER_SIGMA = 4
_RADIUS_PER_SIGMA = 1.7
_NARROWEST_SIGMA = 0.8
_LEAST_ROUNDNESS = 0.45
_CELLS_ACROSS_SMALLEST = 10
# Usual LiDAR grids divide these evenly, so that averaging leaves no moiré.
_ROUND_CELLS = (0.1, 0.2, 0.3, 0.5, 1.0, 2.0, 3.0, 4.0, 5.0, 10.0, 20.0, 30.0)
_BUMPS_AT_ONCE = 2000


@dataclass(frozen=True)
class ReliefMethod:
    """Sizes are in metres."""

    min_diameter: float
    max_diameter: float
    min_height: float

    preset: ClassVar[str] = "default"
    steps: ClassVar[tuple[str, ...]] = (
        tr("peaks of the local relief"),
        tr("peaks away from nodata"),
        tr("roughly round peaks"),
    )
    variables: ClassVar[Mapping[str, str]] = LIKENESS_VARIABLES | PROFILE_VARIABLES
    recipe: ClassVar[ForestRecipe] = ForestRecipe(trees=400, variables_per_split=7, bag_share=0.8, random_cuts=True)

    def __post_init__(self) -> None:
        """Refuse sizes that make no sense."""
        check_range("MAX_DIAMETER", self.max_diameter, self.min_diameter, 12 * self.min_diameter)

    @staticmethod
    def losses(count: int) -> tuple[str, ...]:
        """For each of the `steps`, a sentence on so many known mounds that fail it."""
        return (
            trn("{} known mound shows no rise in the DEM.", "{} known mounds show no rise in the DEM.", count),
            trn("{} known mound lies too near to nodata.", "{} known mounds lie too near to nodata.", count),
            trn("{} known mound is not round enough.", "{} known mounds are not round enough.", count),
        )

    @property
    def ideal_cell(self) -> float:
        """Fine enough to show a robbers' pit in the smallest mound."""
        return max(cell for cell in _ROUND_CELLS if cell <= self.min_diameter / _CELLS_ACROSS_SMALLEST)

    @property
    def largest_diameter(self) -> float:
        """The greatest diameter that the user gave."""
        return self.max_diameter

    def sigmas(self, cell: float) -> tuple[float, float]:
        """The narrowest and widest Gaussians, in cells."""
        per_metre = 1 / (_DIAMETER_PER_SIGMA * cell)
        return max(self.min_diameter * per_metre, _NARROWEST_SIGMA), self.max_diameter * per_metre

    def halo(self, cell: float) -> int:
        """Room for the widest filter, and for the outer ring of the widest bump once it is recentred."""
        narrowest, widest = self.sigmas(cell)
        largest_radius = _RADIUS_PER_SIGMA * widest * math.sqrt(2)
        return max(bump_reach(narrowest, widest), math.ceil((float(RINGS[-1]) + 0.25) * largest_radius) + 2)

    def examine(self, tile: Tile) -> Candidates:
        """Find and measure the tile's candidates."""
        bumps = find_bumps(tile.values, *self.sigmas(tile.cell), self.min_height)
        own = np.flatnonzero(tile.owns(np.floor(bumps.rows + 0.5), np.floor(bumps.cols + 0.5)))
        # A few at a time, since each has several kilobytes of profiles.
        chunks = np.array_split(own, len(own) // _BUMPS_AT_ONCE + 1)
        parts = [_describe(tile, Bumps(*(column[chunk] for column in bumps))) for chunk in chunks]
        peaks = [np.concatenate(step) for step in zip(*(part.peaks_by_step for part in parts), strict=True)]
        return Candidates(Features.joined([part.features for part in parts]), peaks, {})

    def pair_up(self, candidates: Features, labels: Features, distance: float) -> tuple[Array, Array]:
        """A label takes the most mound-like candidate near it. The others there may be the same mound."""
        pairs = pairs_by_distance(candidates, labels, distance)
        label_of = assign(pairs, candidates.columns["likeness"])
        own = np.full(len(labels), -1)
        own[label_of[label_of >= 0]] = np.flatnonzero(label_of >= 0)
        return own, np.setdiff1d(pairs.detections, own)


def _describe(tile: Tile, bumps: Bumps) -> Candidates:
    """Drop the bumps that are much hidden or far from round, centre the rest, and give them their variables."""
    radii, cell = _RADIUS_PER_SIGMA * bumps.sigmas, tile.cell
    first = Profiles.sample(tile.values, cell, bumps.rows, bumps.cols, radii)
    is_seen = (first.seen[:, rings(0.5, 1)].mean(axis=1) > 0.7) & (first.seen[:, rings(1, 2)].mean(axis=1) > 0.5)
    kept = is_seen & (roundness(first) >= _LEAST_ROUNDNESS)
    shift = first.offset_of_centre()[kept] * radii[kept]
    rows, cols = bumps.rows[kept] - shift.imag, bumps.cols[kept] + shift.real

    profiles = Profiles.sample(tile.values, cell, rows, cols, radii[kept])
    variables = profile_variables(profiles, bumps.strengths[kept])
    outlines = profiles.feet(rows, cols, cell) + tile.padded.origin
    columns = measure(outlines, tile) | likeness_variables(profiles, variables, cell) | variables
    features = Features(polygons_of_rings(tile.grid.pixels_to_map(outlines)), columns, tile.grid.crs)
    places = tile.cells_to_map(bumps.rows, bumps.cols)
    return Candidates(features, [places, places[is_seen], places[kept]], {})
