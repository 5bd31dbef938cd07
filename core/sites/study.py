"""All that models and tests need, gathered in one pass over the rasters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fieldwalker.common.language import tr
from fieldwalker.common.ranges import check_choice, check_range
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.crs import convert_points
from fieldwalker.core.geo.sources import VectorInput
from fieldwalker.core.sites.census import Census, take_census
from fieldwalker.core.sites.classing import Classing
from fieldwalker.core.sites.factor import Factor, factors_of
from fieldwalker.core.sites.footprints import site_cells
from fieldwalker.core.sites.stack import Stack, valid_values
from fieldwalker.core.sites.water import water_levels
from fieldwalker.core.survey.labels import keep_searched, read_labels

_FOOTPRINTS = {"default": 1, "paper": 4}
_STRONG_CORRELATION = 0.8
# Water covers at least this share of the area, and has at most this share of the sites that its size would give it.
_LEAST_WATER, _SITES_ON_WATER = 0.02, 0.15


@dataclass(frozen=True)
class Study:
    """Values have a row per factor. `ground` is a sample of the area, in random order; places are x and y in metres.

    Each column of `site_values` is a cell of the site `site_of`; `cell_of` is the same for cells that sites share.
    A site's first cell is the one nearest its centre.
    """

    factors: list[Factor]
    cells: int
    ground: Array
    ground_places: Array
    site_values: Array
    site_of: Array
    cell_of: Array
    site_places: Array
    km2: float
    remarks: list[str]
    left_out: Sequence[tuple[int, float]] = ()

    @property
    def sites(self) -> int:
        """How many there are."""
        return len(self.site_places)

    @property
    def centre_values(self) -> Array:
        """The values at each site's first cell."""
        return self.site_values[:, np.diff(self.site_of, prepend=-1) > 0]

    def shares(self, by_cell: bool) -> Array:
        """Weights of the site cells that count each site once; or each cell once, as the paper does."""
        units = self.cell_of if by_cell else self.site_of
        return np.asarray(1 / np.bincount(units)[units])

    @property
    def clusters(self) -> Array:
        """A number for each site, the same for sites that share a cell."""
        size = self.sites + self.cell_of.max() + 1
        links = coo_array((np.ones(len(self.site_of)), (self.site_of, self.sites + self.cell_of)), (size, size))
        return np.asarray(connected_components(links, directed=False)[1][: self.sites])

    def without_file_names(self, names_are_files: Sequence[bool]) -> "Study":
        """For a report that may travel: a factor that is named after its layer goes by its number."""
        factors = [
            replace(factor, name=tr("Factor {}").format(number)) if is_file else factor
            for number, (factor, is_file) in enumerate(zip(self.factors, names_are_files, strict=True), start=1)
        ]
        return replace(self, factors=factors)

    def classings(self) -> list[Classing]:
        """Each factor's classes over the whole area."""
        return [factor.classing(values, whole=True) for factor, values in zip(self.factors, self.ground, strict=True)]


def gather(stack: Stack, sites: VectorInput, footprint: int | None, preset: str, class_count: int, seed: int) -> Study:
    """Sample the area and read the cells of the sites. A point covers `footprint` cells each way."""
    check_choice("PRESET", preset, _FOOTPRINTS)
    footprint = _FOOTPRINTS[preset] if footprint is None else footprint
    check_range("FOOTPRINT", footprint, 1, 50)
    check_range("CLASS_COUNT", class_count, 2, 100)
    grid, labels = stack.grid, read_labels(sites)
    site_of, rows, cols = site_cells(labels.to_crs(grid.crs).shapes, grid, footprint)
    census = take_census(stack, seed, rows, cols)
    is_first, remarks = np.diff(site_of, prepend=-1) > 0, []
    if left_out := _water_in(stack, census, is_first):
        cells, census = census.cells, take_census(replace(stack, left_out=left_out), seed, rows, cols)
        remarks.append(
            tr(
                "{:.0%} of the area has one exact value and next to no sites, as open water has. It is left out."
            ).format(1 - census.cells / cells)
        )
    valid = np.isfinite(census.asked[0])
    # A point counts if its own cell does; an outline, if any of its cells does.
    is_point = shapely.get_dimensions(labels.shapes) == 0
    counted = np.isin(np.arange(len(labels)), site_of[valid & (is_first | ~is_point[site_of])])
    # By way of the factors' CRS, or the blocks of the folds would depend on that of the sites.
    labels = keep_searched(labels, counted, grid.corners, grid.crs).to_crs(grid.crs or labels.crs).in_metres()
    used = valid & counted[site_of]

    def in_metres(at_rows: Array, at_cols: Array) -> Array:
        return convert_points(grid.cells_to_map(at_rows, at_cols), grid.crs, labels.crs)

    corner = in_metres(*(np.median(census.places, axis=1)[:, None] + [[0, 1, 0], [0, 0, 1]]))
    (a, b), (c, d) = corner[1:] - corner[0]
    factors = factors_of(stack, census, class_count)
    return Study(
        factors=factors,
        cells=census.cells,
        ground=census.sample,
        ground_places=in_metres(*census.places),
        site_values=np.ascontiguousarray(census.asked[:, used]),
        site_of=np.unique(site_of[used], return_inverse=True)[1],
        cell_of=np.unique(rows[used] * grid.cols + cols[used], return_inverse=True)[1],
        site_places=labels.centres,
        km2=census.cells * abs(a * d - b * c) / 1e6,
        remarks=remarks,
        left_out=left_out,
    )


def _water_in(stack: Stack, census: Census, is_first: Array) -> list[tuple[int, float]]:
    """Each factor that may be heights, with each level that sites shun. A highest value is a limit, not a lake."""
    sites, found = census.asked[:, is_first & np.isfinite(census.asked[0])], []
    for index, (label, values) in enumerate(zip(stack.labels, census.sample, strict=True)):
        if label.classes or label.classing in ("categorical", "compass") or label.unit in ("h", "degrees", "km2"):
            continue
        for level in water_levels(values).tolist():
            share = np.mean(values == level)
            is_shunned = np.sum(sites[index] == level) <= _SITES_ON_WATER * share * sites.shape[1]
            if share >= _LEAST_WATER and is_shunned and level < census.spans[index][1]:
                found.append((index, level))
    return found


def correlation_warnings(study: Study) -> list[str]:
    """A warning for each pair of ordered factors whose ranks are strongly correlated."""
    ordered = [
        i
        for i, each in enumerate(study.factors)
        if (not each.fixed or each.fixed.is_ordered) and np.ptp(study.ground[i, :5000])
    ]
    if len(ordered) < 2:
        return []
    ranks = [
        np.add(*(np.searchsorted(np.sort(row), row, side) for side in ("left", "right")))
        for row in study.ground[ordered, :5000]
    ]
    rho = np.corrcoef(ranks)
    return [
        tr(
            "{} and {} are strongly correlated (Spearman's rho {:.2f}). Ratio and entropy count what "
            "they share twice; consider leaving one out."
        ).format(study.factors[ordered[i]].name, study.factors[ordered[j]].name, rho[i, j])
        for i, j in np.argwhere(np.triu(np.abs(rho) > _STRONG_CORRELATION, 1))
    ]


def class_counts(stack: Stack, study: Study, classings: list[Classing]) -> list[Array]:
    """The exact number of cells in each class. The rasters are read again only if the sample is not all of them."""

    def count(values: Array) -> list[Array]:
        return [
            np.bincount(classing(row), minlength=len(classing.labels))
            for classing, row in zip(classings, values, strict=True)
        ]

    if study.cells == study.ground.shape[1]:
        return count(study.ground)
    tiles = stack.map(lambda window, values, valid: count(valid_values(values, valid)))
    return [np.sum(each, axis=0) for each in zip(*tiles, strict=True)]
