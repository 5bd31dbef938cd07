"""Cross-validation and simulations. They work on a study's classes and never read a raster."""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.feedback import progress
from fieldwalker.core.learning.folds import deal_into_folds
from fieldwalker.core.parallel import in_threads
from fieldwalker.core.sites.breaks import Breaks, breaks_of
from fieldwalker.core.sites.clustering import Clustering, Points
from fieldwalker.core.sites.models import ClassedStudy, Classing, Estimator, SiteModel
from fieldwalker.core.sites.statistics import SiteRanks, gain
from fieldwalker.core.sites.study import Study

_LEVELS = (tr("Very low"), tr("Low"), tr("Moderate"), tr("High"), tr("Very high"))
_BACKGROUND_TO_RANK, _BACKGROUND_TO_EXPECT = 20_000, 10_000


@dataclass(frozen=True)
class SiteFolds:
    """Each site's fold and group, and for spatial folds the fold of each cell of the background.

    Sites that share a cell are always in one group.
    """

    of_site: Array
    groups: Array
    of_background: Array | None = None

    @classmethod
    def random(cls, study: Study, count: int, seed: int) -> Self:
        """Deal the sites at random, as Abou Diwan (2025) does."""
        groups = study.clusters
        return cls(_deal(groups, groups.max() + 1, count, seed)[groups], groups)

    @classmethod
    def by_block(cls, study: Study, block_size: float, count: int, seed: int) -> Self:
        """Deal square blocks, so that each fold has about as many sites."""
        corners = np.floor(np.vstack([study.site_places, study.background_places]) / block_size).astype(np.int64)
        blocks = np.unique((corners[:, 0] << 32) + corners[:, 1], return_inverse=True)[1]
        # A cluster goes with the block of its first site.
        _, first_sites, cluster_of = np.unique(study.clusters, return_index=True, return_inverse=True)
        groups = blocks[first_sites][cluster_of]
        fold_of = _deal(groups, blocks.max() + 1, count, seed)
        of_site, of_background = fold_of[groups], fold_of[blocks[study.site_count :]]
        if of_site.max() == 0 or not np.isin(of_site, of_background).all():
            raise FieldwalkerError(
                tr(
                    "With blocks of {:,.0f} m, the sites do not fall into at least two blocks, so the map cannot "
                    "be tested. Lower BLOCK_SIZE, or set MASK to the area that was surveyed."
                ).format(block_size)
            )
        return cls(of_site, groups, of_background)


def _deal(groups: Array, group_count: int, fold_count: int, seed: int) -> Array:
    """The fold of each group, also of those without sites."""
    order = np.random.default_rng(seed).permutation(group_count)
    sites_per_group = np.bincount(groups, minlength=group_count)
    fold_of = np.empty(group_count, dtype=np.int64)
    fold_of[order] = deal_into_folds(sites_per_group[order], min(fold_count, len(np.unique(groups))))
    return fold_of


def levels_of(index: Array, rule: str) -> Breaks:
    """Up to five classes of an index, of which the highest is 'Very high'. A constant index is 'Moderate'."""
    limits = breaks_of(index, rule, len(_LEVELS)).limits
    picks = np.linspace(0, len(_LEVELS) - 1, len(limits) + 1).round().astype(int) if len(limits) else [2]
    return Breaks(limits, [_LEVELS[pick] for pick in picks])


class Skill(NamedTuple):
    """How a map ranks the sites. With a rule for its classes: the gain of the top class, overall and by fold."""

    ranks: SiteRanks
    top_class_gain: float = math.nan
    fold_gains: tuple[float, ...] = ()


def in_sample(study: Study, estimator: Estimator, rule: str) -> Skill:
    """The skill of a model on the sites that it learned from."""
    classed, model = estimator.fit_all(study)
    background, cells = model.predict_classed(classed.background), model.predict_classed(classed.sites)
    top = _top_class_shares(levels_of(background, rule), background, cells, study.weights(by_cell=estimator.by_cell))
    return Skill(SiteRanks.of(background, cells, study.site_of, study.weights()), gain(*top))


class HeldOut(NamedTuple):
    """One fold: the model from the other folds, and its index at the fold's site cells and at some of its ground.

    `site_cells` and `ground` are their columns in the study.
    """

    model: SiteModel
    classed: ClassedStudy
    site_cells: Array
    ground: Array
    site_index: Array
    ground_index: Array

    def ranks(self, study: Study) -> SiteRanks:
        """Of its sites among its ground."""
        cells = self.site_cells
        return SiteRanks.of(self.ground_index, self.site_index, study.site_of[cells], study.weights()[cells])


class CrossValidation:
    """Refits all that is learned, class breaks included, without each fold in turn."""

    def __init__(self, study: Study, folds: SiteFolds) -> None:
        self._study, self.folds = study, folds
        self._classed = cache(self._class_without)

    def _class_without(self, fold: int | None, classing: Classing | None) -> ClassedStudy:
        is_training = None if fold is None else np.asarray(self.folds.of_background != fold)
        return ClassedStudy.of(self._study, classing, is_training)

    def each_fold(self, estimator: Estimator, without: int | None = None) -> list[HeldOut]:
        """A fold's ground is its own, or for random folds all of it. The factor `without` is left out."""
        study, folds = self._study, self.folds
        is_spatial, weights = folds.of_background is not None, study.weights(by_cell=estimator.by_cell)

        def hold_out(fold: int) -> HeldOut:
            classed = self._classed(fold if is_spatial else None, estimator.classing)
            is_tested = folds.of_site[study.site_of] == fold
            model = estimator.fit(classed, classed.sites[:, ~is_tested], weights[~is_tested], without)
            ground = np.flatnonzero(classed.is_training != is_spatial)[:_BACKGROUND_TO_RANK]
            indexes = map(model.predict_classed, (classed.sites[:, is_tested], classed.background.take(ground, axis=1)))
            return HeldOut(model, classed, np.flatnonzero(is_tested), ground, *indexes)

        return list(in_threads(hold_out, range(folds.of_site.max() + 1)))

    def with_clustering(self, parts: list[HeldOut], block_size: float) -> list[HeldOut]:
        """The ensemble's folds, each with the clustering of the other folds' sites added."""
        study = self._study

        def lifted(fold: int) -> HeldOut:
            part = parts[fold]
            clustering = self.clustering(part.model, part.classed, block_size, without=fold)
            if clustering is None:
                return part
            return part._replace(
                site_index=part.site_index + clustering.at(study.site_places[study.site_of[part.site_cells]]),
                ground_index=part.ground_index + clustering.at(study.background_places[part.ground]),
            )

        return list(in_threads(lifted, range(len(parts))))

    def clustering(
        self, model: SiteModel, classed: ClassedStudy, block_size: float, without: int = -1
    ) -> Clustering | None:
        """That of the sites beyond an ensemble's expectation, from all blocks but those of the fold `without`."""
        study, folds = self._study, self.folds
        ground = np.flatnonzero(classed.is_training)[:_BACKGROUND_TO_EXPECT]
        densities = np.exp2(model.predict_classed(classed.background.take(ground, axis=1)), dtype=float)
        sites = Points(study.site_places, np.ones(study.site_count), folds.of_site).only(folds.of_site != without)
        expected = Points(study.background_places[ground], densities, np.asarray(folds.of_background)[ground])
        return Clustering.chosen(sites, expected, block_size)

    def ranks(self, parts: list[HeldOut]) -> SiteRanks:
        """Of all folds together."""
        return SiteRanks.joined([each.ranks(self._study) for each in parts])

    def held_out(self, estimator: Estimator, rule: str) -> Skill:
        """The skill by the factors alone. `rule` cuts each fold's map into classes, for the gain of the top one."""
        parts, weights, tops = self.each_fold(estimator), self._study.weights(by_cell=estimator.by_cell), []
        for part in parts:
            levels = levels_of(_background_index(part.model, part.classed, part.classed.is_training), rule)
            tops.append(_top_class_shares(levels, part.ground_index, part.site_index, weights[part.site_cells]))
        pooled = np.average(tops, axis=0, weights=np.bincount(self.folds.of_site))
        return Skill(self.ranks(parts), gain(*pooled), tuple(gain(*top) for top in tops))


def _background_index(model: SiteModel, classed: ClassedStudy, among: Booleans) -> Array:
    return model.predict_classed(classed.background[:, np.flatnonzero(among)[:_BACKGROUND_TO_RANK]])


def _top_class_shares(levels: Breaks, background: Array, cells: Array, weights: Array) -> tuple[float, float]:
    """The shares of the area and of the sites in the highest class."""
    top = len(levels.limits)
    return float(np.mean(levels(background) == top)), float(np.average(levels(cells) == top, weights=weights))


def random_site_gains(study: Study, estimator: Estimator, runs: int, seed: int) -> tuple[Array, Array]:
    """Scatter as many sites at random, a cell each. Return their gains on the real map, and on maps fitted to them."""
    rng, count = np.random.default_rng(seed), study.site_count
    classed, real = estimator.fit_all(study)
    background = classed.background[:, :_BACKGROUND_TO_RANK]
    # The random sites weigh as much in all as the real ones.
    weights = np.full(count, study.weights(by_cell=estimator.by_cell).sum() / count)

    def gain_of(background_index: Array, site_index: Array) -> float:
        return SiteRanks.of(background_index, site_index, np.arange(count), np.ones(count)).gain

    real_index = real.predict_classed(background)

    def gains(cells: Array) -> tuple[float, float]:
        sites = classed.background[:, cells]
        refitted = estimator.fit(classed, sites, weights)
        on_refitted = gain_of(refitted.predict_classed(background), refitted.predict_classed(sites))
        return gain_of(real_index, real.predict_classed(sites)), on_refitted

    results = []
    for pair in in_threads(gains, (rng.integers(classed.background.shape[1], size=count) for _ in range(runs))):
        results.append(pair)
        progress(len(results) / runs)
    on_real, on_refitted = np.transpose(results)
    return on_real, on_refitted
