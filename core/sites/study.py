"""The factors' values at the known sites and in the background, which is all that models and tests need."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
import shapely
from scipy import stats
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.feedback import stage
from fieldwalker.core.geo.crs import convert_points
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.parameters import Range
from fieldwalker.core.sites.breaks import Breaks
from fieldwalker.core.sites.footprints import site_cells
from fieldwalker.core.sites.sampling import AreaSample, Factor, factors_of, sample_area
from fieldwalker.core.sites.stack import FactorStack, valid_values
from fieldwalker.core.survey.labels import keep_searched
from fieldwalker.core.terrain.water import water_levels

ClassCount = Annotated[int, Range(2, 100)]
# The width in cells of a site that is a point.
Footprint = Annotated[int, Range(1, 50)]
USUAL_FOOTPRINTS = {"default": 1, "paper": 4}

_STRONG_CORRELATION = 0.8
_CELLS_TO_CORRELATE = 5000
# Water covers at least this share of the area.
_MIN_WATER = 0.02
# It has at most this share of the sites that its size would give it.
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
    # The open water that is left out, as for `FactorStack.left_out`, and the share of the area that it was.
    water: Sequence[tuple[int, float]] = ()
    water_share: float = 0.0

    @classmethod
    def of(cls, stack: FactorStack, sites: Features, *, footprint: int, class_count: int, seed: int) -> Self:
        """Sample the area and read the cells of the sites. A point covers `footprint` cells each way."""
        grid = stack.grid
        covered = site_cells(sites.to_crs(grid.crs).shapes, grid, footprint)
        site_of, cells = covered[0], covered[1:]
        is_first = np.diff(site_of, prepend=-1) > 0
        with stage(0, 0.5):
            sample = with_water = sample_area(stack, seed, cells)
        if water := _water_in(stack, sample, is_first):
            stack = replace(stack, left_out=water)
            with stage(0.5, 0.6):
                sample = sample_area(stack, seed, cells)

        # A point counts if its own cell does; an outline, if any of its cells does.
        is_valid = np.isfinite(sample.site_values[0])
        is_outline = shapely.get_dimensions(sites.shapes) > 0
        is_counted = np.isin(np.arange(len(sites)), site_of[is_valid & (is_first | is_outline[site_of])])
        is_used = is_valid & is_counted[site_of]
        # By way of the factors' CRS, or the blocks of the folds would depend on that of the sites.
        sites = keep_searched(sites, is_counted, grid.corners, grid.crs).to_crs(grid.crs or sites.crs).in_metres()

        def in_metres(cells: Array) -> Array:
            return convert_points(grid.cells_to_map(*cells), grid.crs, sites.crs)

        middle, below, beside = in_metres(np.median(sample.cells, axis=1)[:, None] + [[0, 1, 0], [0, 0, 1]])
        cell_m2 = abs(np.linalg.det([below - middle, beside - middle]))
        factors = factors_of(stack, sample, class_count)
        breaks = [factor.breaks(row, is_whole_area=True) for factor, row in zip(factors, sample.values, strict=True)]
        with stage(0.6, 1):
            cell_counts = _count_cells(stack, sample, breaks)
        return cls(
            factors=factors,
            breaks=breaks,
            cell_counts=cell_counts,
            km2=sample.cell_count * cell_m2 / 1e6,
            background=sample.values,
            background_places=in_metres(sample.cells),
            site_values=np.ascontiguousarray(sample.site_values[:, is_used]),
            site_of=np.unique(site_of[is_used], return_inverse=True)[1],
            cell_of=np.unique(cells[0, is_used] * grid.cols + cells[1, is_used], return_inverse=True)[1],
            site_places=sites.centres,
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
        """The study for a report that may travel: a factor that is named after its layer goes by its number."""
        factors = [
            replace(factor, name=tr("Factor {}").format(number)) if factor.is_named_after_file else factor
            for number, factor in enumerate(self.factors, start=1)
        ]
        return replace(self, factors=factors)

    def water_warnings(self) -> list[str]:
        """A warning if water is left out."""
        text = tr("{:.0%} of the area has one exact value and next to no sites, as open water has. It is left out.")
        return [text.format(self.water_share)] if self.water else []

    def correlation_warnings(self) -> list[str]:
        """A warning for each pair of ordered factors whose ranks are strongly correlated."""
        values = self.background[:, :_CELLS_TO_CORRELATE]
        ordered = [index for index, breaks in enumerate(self.breaks) if breaks.is_ordered and np.ptp(values[index])]
        if len(ordered) < 2:
            return []
        # For two factors SciPy gives one number, not a matrix.
        rho = np.broadcast_to(stats.spearmanr(values[ordered], axis=1).statistic, (len(ordered), len(ordered)))
        return [
            tr(
                "{} and {} are strongly correlated (Spearman's rho {:.2f}). Ratio and entropy count what "
                "they share twice; consider leaving one out."
            ).format(self.factors[ordered[i]].name, self.factors[ordered[j]].name, rho[i, j])
            for i, j in np.argwhere(np.triu(np.abs(rho) > _STRONG_CORRELATION, 1))
        ]


def _water_in(stack: FactorStack, sample: AreaSample, is_first: Booleans) -> list[tuple[int, float]]:
    """Each factor that may be heights, with each level that sites shun. A highest value is a limit, not a lake."""
    sites = sample.site_values[:, is_first & np.isfinite(sample.site_values[0])]
    water = []
    for index, (label, values) in enumerate(zip(stack.labels, sample.values, strict=True)):
        if label.classes or label.classing in ("categorical", "compass") or label.unit in ("h", "degrees", "km2"):
            continue
        for level in water_levels(values).tolist():
            share = np.mean(values == level)
            is_shunned = np.sum(sites[index] == level) <= _MAX_SITES_ON_WATER * share * sites.shape[1]
            if share >= _MIN_WATER and is_shunned and level < sample.spans[index][1]:
                water.append((index, level))
    return water


def _count_cells(stack: FactorStack, sample: AreaSample, breaks: list[Breaks]) -> list[Array]:
    """The exact number of cells in each class. The rasters are read again only if the sample is not all of them."""

    def count(values: Array) -> list[Array]:
        return [each.counts(row) for each, row in zip(breaks, values, strict=True)]

    if sample.cell_count == sample.values.shape[1]:
        return count(sample.values)
    tiles = stack.map(lambda window, values, valid: count(valid_values(values, valid)))
    return [np.sum(each, axis=0) for each in zip(*tiles, strict=True)]
