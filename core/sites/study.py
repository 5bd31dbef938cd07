"""The factors' values at the known sites and in the background, which is all that models and tests need."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
import shapely
from pyproj import CRS
from scipy import stats
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fieldwalker.common.language import tr
from fieldwalker.common.terrain_words import factor_title
from fieldwalker.core.arrays import Array
from fieldwalker.core.feedback import stage
from fieldwalker.core.geo.crs import convert_points, metric_crs
from fieldwalker.core.geo.grid import Grid
from fieldwalker.core.geo.sources import AreaInput
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.parameters import Range
from fieldwalker.core.sites.breaks import Breaks
from fieldwalker.core.sites.effort import drawn_by_effort
from fieldwalker.core.sites.footprints import site_cells
from fieldwalker.core.sites.own_mounds import cells_round, peak_shares
from fieldwalker.core.sites.sampling import AreaSample, Factor, factors_of, possible_water, sample_area
from fieldwalker.core.sites.stack import FactorStack, valid_values
from fieldwalker.core.survey.labels import keep_searched

ClassCount = Annotated[int, Range(2, 100)]
# The width in cells of a site that is a point.
Footprint = Annotated[int, Range(1, 50)]
USUAL_FOOTPRINTS = {"default": 1, "paper": 4}

_STRONG_CORRELATION = 0.8
_CELLS_TO_CORRELATE = 5000
# Water has at most this share of the sites that its size would give it.
_MAX_SITES_ON_WATER = 0.15


@dataclass(frozen=True)
class Study:
    """Known sites in an area. It holds no open file. Values have a row per factor, and places are x and y in metres."""

    factors: list[Factor]
    # Each factor's breaks over the whole area, and the exact number of cells in each class.
    breaks: list[Breaks]
    cell_counts: list[Array]
    km2: float
    # A sample of the area's cells, in random order.
    background: Array
    background_places: Array
    # A column for each cell of each site. A site's first cell is the one nearest its centre.
    site_values: Array
    # For each of those columns, the number of its site, and a number that is the same for a cell that sites share.
    site_of: Array
    cell_of: Array
    site_places: Array
    # That of the places, and the side of a cell in metres.
    crs: CRS | None
    cell: float
    # By factor, the share of the sites on which it peaks, if that is suspect.
    peaks: Mapping[int, float]
    # The open water that is left out, as for `FactorStack.left_out`, and the share of the area that it was.
    water: Sequence[tuple[int, float]] = ()
    water_share: float = 0.0

    @classmethod
    def of(
        cls,
        stack: FactorStack,
        sites: Features,
        *,
        footprint: int,
        class_count: int,
        seed: int,
        effort: AreaInput | None = None,
    ) -> Self:
        """Sample the area, evenly or by `effort`, and read the sites' cells. A point is `footprint` cells wide."""
        grid = stack.grid
        covered = site_cells(sites.to_crs(grid.crs).shapes, grid, footprint)
        site_of, cells = covered[0], covered[1:]
        is_first = np.diff(site_of, prepend=-1) > 0
        rough_area = _cell_area(
            grid, np.array([grid.rows, grid.cols]) / 2, metric_crs(grid.crs, shapely.points(grid.corners))
        )
        wanted = np.hstack([cells, cells_round(cells[:, is_first], math.sqrt(rough_area))])
        with stage(0, 0.5):
            sample = with_water = sample_area(stack, seed, wanted)
        if water := _water_in(stack, sample, sample.site_values[:, np.flatnonzero(is_first)]):
            stack = replace(stack, left_out=water)
            with stage(0.5, 0.6):
                sample = sample_area(stack, seed, wanted)
        site_values, values_round = np.hsplit(sample.site_values, [len(site_of)])

        # A point counts if its own cell does; an outline, if any of its cells does.
        is_valid = np.isfinite(site_values[0])
        is_outline = shapely.get_dimensions(sites.shapes) > 0
        is_counted = np.isin(np.arange(len(sites)), site_of[is_valid & (is_first | is_outline[site_of])])
        is_used = is_valid & is_counted[site_of]
        # By way of the factors' CRS, or the blocks of the folds would depend on that of the sites.
        sites = keep_searched(sites, is_counted, grid.corners, grid.crs).to_crs(grid.crs or sites.crs).in_metres()
        places = convert_points(grid.cells_to_map(*sample.cells), grid.crs, sites.crs)
        cell_m2 = _cell_area(grid, np.median(sample.cells, axis=1), sites.crs)
        if effort is not None:
            drawn = drawn_by_effort(effort, places, sites.crs, seed)
            sample, places = sample._replace(values=sample.values[:, drawn]), places[drawn]
        factors = factors_of(stack, sample, class_count)
        breaks = [factor.breaks(row, is_whole_area=True) for factor, row in zip(factors, sample.values, strict=True)]
        with stage(0.6, 1):
            cell_counts = _count_cells(stack, sample, breaks, is_even=effort is None)
        return cls(
            factors=factors,
            breaks=breaks,
            cell_counts=cell_counts,
            km2=sample.cell_count * cell_m2 / 1e6,
            background=sample.values,
            background_places=places,
            site_values=np.ascontiguousarray(site_values[:, is_used]),
            site_of=np.unique(site_of[is_used], return_inverse=True)[1],
            cell_of=np.unique(cells[0, is_used] * grid.cols + cells[1, is_used], return_inverse=True)[1],
            site_places=sites.centres,
            crs=sites.crs,
            cell=math.sqrt(cell_m2),
            peaks={factor: share for factor, share in peak_shares(values_round).items() if not factors[factor].fixed},
            water=water,
            water_share=1 - sample.cell_count / with_water.cell_count,
        )

    @property
    def site_count(self) -> int:
        """How many sites lie in the area."""
        return len(self.site_places)

    @property
    def centre_values(self) -> Array:
        """The values at each site's first cell."""
        return self.site_values[:, np.diff(self.site_of, prepend=-1) > 0]

    def weights(self, *, by_cell: bool = False) -> Array:
        """Weights of the site cells with which each site counts once, or else each cell."""
        units = self.cell_of if by_cell else self.site_of
        return np.asarray(1 / np.bincount(units)[units])

    @property
    def clusters(self) -> Array:
        """A number from 0 for each site, the same for sites that share a cell."""
        size = self.site_count + self.cell_of.max() + 1
        links = coo_array((np.ones(len(self.site_of)), (self.site_of, self.site_count + self.cell_of)), (size, size))
        return np.asarray(connected_components(links, directed=False)[1][: self.site_count])

    def without_file_names(self) -> Self:
        """The study for a report that may travel."""
        return replace(self, factors=without_file_names(self.factors))

    def water_warnings(self) -> list[str]:
        """A warning if water is left out."""
        text = tr("{:.0%} of the area has one exact value and almost no sites, like open water. It is left out.")
        return [text.format(self.water_share)] if self.water else []

    def mound_warnings(self) -> list[str]:
        """A warning if factors peak on the sites themselves."""
        text = tr(
            "{}: up to {:.0%} of the sites lie on a small peak of this factor, which is rare on the ground beside "
            "them. The peak may be the site's own mound. The map then finds mounds rather than their setting, and "
            "its figures are optimistic. Use a coarser DEM, or compare with a map that leaves this factor out."
        )
        names = "; ".join(factor_title(self.factors[factor].name) for factor in self.peaks)
        return [text.format(names, max(self.peaks.values()))] if self.peaks else []

    def correlation_warnings(self, but_among: Collection[int] = ()) -> list[str]:
        """A warning for each pair of ordered factors whose ranks are strongly correlated, unless both are listed."""
        values = self.background[:, :_CELLS_TO_CORRELATE]
        ordered = [index for index, breaks in enumerate(self.breaks) if breaks.is_ordered and np.ptp(values[index])]
        if len(ordered) < 2:
            return []
        titles = [factor_title(self.factors[index].name) for index in ordered]
        # For two factors SciPy gives one number, not a matrix.
        rho = np.broadcast_to(stats.spearmanr(values[ordered], axis=1).statistic, (len(ordered), len(ordered)))
        return [
            tr(
                "{} and {} are strongly correlated (Spearman's rho {:.2f}). The frequency ratio and the entropy "
                "count their effect twice. Consider leaving one out."
            ).format(titles[i], titles[j], rho[i, j])
            for i, j in np.argwhere(np.triu(np.abs(rho) > _STRONG_CORRELATION, 1))
            if not (ordered[i] in but_among and ordered[j] in but_among)
        ]


def without_file_names(factors: Sequence[Any]) -> list[Any]:
    """A factor that is named after its layer, which can give a place away, goes by its number."""
    return [
        replace(factor, name=tr("Factor {}").format(number)) if factor.is_named_after_file else factor
        for number, factor in enumerate(factors, start=1)
    ]


def _water_in(stack: FactorStack, sample: AreaSample, centres: Array) -> list[tuple[int, float]]:
    """The levels that may be water, and that the sites with these values shun."""
    sites = centres[:, np.isfinite(centres[0])]
    return [
        (factor, level)
        for factor, level, share in possible_water(stack, sample)
        if np.sum(sites[factor] == level) <= _MAX_SITES_ON_WATER * share * sites.shape[1]
    ]


def cell_steps(grid: Grid, cell: Array, crs: CRS | None) -> Array:
    """From a cell to the one below and to the one beside it, as x and y in a CRS."""
    points = grid.cells_to_map(*np.add(cell[:, None], [[0, 1, 0], [0, 0, 1]]))
    middle, *neighbours = convert_points(points, grid.crs, crs)
    return np.asarray(np.array(neighbours) - middle)


def _cell_area(grid: Grid, cell: Array, crs: CRS | None) -> float:
    return float(abs(np.linalg.det(cell_steps(grid, cell, crs))))


def _count_cells(stack: FactorStack, sample: AreaSample, breaks: list[Breaks], *, is_even: bool) -> list[Array]:
    """The cells in each class: of the area if the sample is even, and else of the sample. Rasters may be read again."""

    def count(values: Array) -> list[Array]:
        return [each.counts(row) for each, row in zip(breaks, values, strict=True)]

    if not is_even or sample.cell_count == sample.values.shape[1]:
        return count(sample.values)
    tiles = stack.map(lambda window, values, valid: count(valid_values(values, valid)))
    return [np.sum(each, axis=0) for each in zip(*tiles, strict=True)]
