"""The default method: bumps of the relief at several scales, described by their radial profiles."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import shapely

from fieldwalker.common.language import tr
from fieldwalker.common.ranges import check_range
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.tiling import Tile
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.learning.forest import ForestRecipe
from fieldwalker.core.mounds.likeness import LIKENESS_VARIABLES, likeness_variables
from fieldwalker.core.mounds.method import Findings
from fieldwalker.core.mounds.profiles import ANGLES, RINGS
from fieldwalker.core.mounds.round_peaks import RADIUS_PER_SIGMA, round_peaks
from fieldwalker.core.mounds.size import mound_size, outline_radii
from fieldwalker.core.mounds.variables import PROFILE_VARIABLES, profile_variables
from fieldwalker.core.survey.matching import assign, pairs_by_distance
from fieldwalker.core.terrain.bumps import Bumps, bump_reach, find_bumps

# A mound is about four times as wide as the Gaussian that finds it.
_DIAMETER_PER_SIGMA = 4
_NARROWEST_SIGMA = 0.8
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
        tr("peaks clear of nodata"),
        tr("roughly round peaks"),
    )
    variables: ClassVar[Mapping[str, str]] = LIKENESS_VARIABLES | PROFILE_VARIABLES
    recipe: ClassVar[ForestRecipe] = ForestRecipe(trees=400, variables_per_split=7, bag_share=0.8, random_cuts=True)

    def __post_init__(self) -> None:
        """Refuse sizes that make no sense."""
        check_range("MIN_DIAMETER", self.min_diameter, 1, 500)
        check_range("MAX_DIAMETER", self.max_diameter, self.min_diameter, 12 * self.min_diameter)
        check_range("MIN_HEIGHT", self.min_height, 0.02, 50)

    @property
    def ideal_cell(self) -> float:
        """Fine enough to show a robbers' pit in the smallest mound."""
        return max(cell for cell in _ROUND_CELLS if cell <= self.min_diameter / _CELLS_ACROSS_SMALLEST)

    @property
    def largest_diameter(self) -> float:
        """As the user gave it."""
        return self.max_diameter

    def sigmas(self, cell: float) -> tuple[float, float]:
        """The narrowest and widest Gaussians, in cells."""
        per_metre = 1 / (_DIAMETER_PER_SIGMA * cell)
        return max(self.min_diameter * per_metre, _NARROWEST_SIGMA), self.max_diameter * per_metre

    def halo(self, cell: float) -> int:
        """Room for the widest filter, and for the outer ring of the widest bump once it is recentred."""
        narrowest, widest = self.sigmas(cell)
        largest_radius = RADIUS_PER_SIGMA * widest * math.sqrt(2)
        return max(bump_reach(narrowest, widest), math.ceil((float(RINGS[-1]) + 0.25) * largest_radius) + 2)

    def examine(self, tile: Tile) -> Findings:
        """Find and measure the tile's candidates."""
        bumps = find_bumps(tile.values, *self.sigmas(tile.cell), self.min_height)
        own = np.flatnonzero(tile.owns(np.floor(bumps.rows + 0.5), np.floor(bumps.cols + 0.5)))
        # A few at a time, since each has several kilobytes of profiles.
        chunks = np.array_split(own, len(own) // _BUMPS_AT_ONCE + 1)
        parts = [_describe(tile, Bumps(*(column[chunk] for column in bumps))) for chunk in chunks]
        left = [np.concatenate(step) for step in zip(*(part.left for part in parts), strict=True)]
        return Findings(Features.joined([part.candidates for part in parts]), left, {})

    def pair_up(self, candidates: Features, labels: Features, distance: float) -> tuple[Array, Array]:
        """A label takes the most mound-like candidate near it. The others there may be the same mound."""
        pairs = pairs_by_distance(candidates, labels, distance)
        label_of = assign(pairs, candidates.columns["likeness"])
        own = np.full(len(labels), -1)
        own[label_of[label_of >= 0]] = np.flatnonzero(label_of >= 0)
        return own, np.setdiff1d(pairs.finds, own)


def _describe(tile: Tile, bumps: Bumps) -> Findings:
    cell = tile.cell
    rows, cols, profiles, kept, is_seen = round_peaks(tile.values, cell, bumps)
    variables = profile_variables(profiles, bumps.strengths[kept])
    columns = mound_size(profiles) | likeness_variables(profiles, variables, cell) | variables
    reach = outline_radii(profiles) / cell
    outlines = tile.cells_to_map(rows[:, None] - reach * np.sin(ANGLES), cols[:, None] + reach * np.cos(ANGLES))
    candidates = Features(_polygons(outlines), columns, tile.grid.crs)
    places = tile.cells_to_map(bumps.rows, bumps.cols)
    return Findings(candidates, [places, places[is_seen], places[kept]], {})


def _polygons(rings: Array) -> Array:
    # Several times faster than shapely.polygons, which builds every ring twice.
    closed = np.concatenate([rings, rings[:, :1]], axis=1)
    each = np.arange(len(rings) + 1)
    offsets = (each * closed.shape[1], each)
    return np.asarray(shapely.from_ragged_array(shapely.GeometryType.POLYGON, closed.reshape(-1, 2), offsets))
