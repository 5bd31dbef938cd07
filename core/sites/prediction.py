"""The whole method: a model from all the sites of a study, with its skill on held-out blocks."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from operator import call
from typing import Any, Self

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.terrain_words import DEVIATION, ELEVATION
from fieldwalker.core.arrays import Array
from fieldwalker.core.learning.metrics import Estimate
from fieldwalker.core.parallel import in_threads
from fieldwalker.core.sites.clustering import Clustering
from fieldwalker.core.sites.models import Estimator, FrequencyRatio, SiteModel, factor_ratios
from fieldwalker.core.sites.statistics import TOP_SHARE, SiteRanks, gain_text
from fieldwalker.core.sites.study import Study
from fieldwalker.core.sites.validation import CrossValidation, HeldOut, SiteFolds

_FEWEST_SITES = 5
_USUAL_BLOCKS = 25


@dataclass(frozen=True)
class PredictionSettings:
    """As for `map_susceptibility`."""

    estimator: Estimator
    class_rule: str
    folds: int
    block_size: float | None
    seed: int
    uses_clustering: bool = False


@dataclass(frozen=True)
class SitePrediction:
    """`model` and any `clustering` make the map.

    `held_out` are the folds of that map, which give `auc` and `gain`. `by_terrain` are those without clustering.
    """

    study: Study
    settings: PredictionSettings
    model: SiteModel
    clustering: Clustering | None
    block_size: float
    by_block: CrossValidation
    held_out: list[HeldOut]
    by_terrain: list[HeldOut]

    @classmethod
    def of(cls, study: Study, settings: PredictionSettings) -> Self:
        """Fit a model to all sites, and cross-validate its method."""
        if study.site_count < _FEWEST_SITES:
            raise FieldwalkerError(
                tr("Too few sites lie on the factors ({}). At least {} are needed. Add sites.").format(
                    study.site_count, _FEWEST_SITES
                )
            )
        block_size = settings.block_size or usual_block_size(study)
        by_block = CrossValidation(study, SiteFolds.by_block(study, block_size, settings.folds, settings.seed))

        def validate() -> tuple[list[HeldOut], list[HeldOut]]:
            parts = by_block.each_fold(settings.estimator)
            return by_block.with_clustering(parts, block_size) if settings.uses_clustering else parts, parts

        def fit() -> tuple[SiteModel, Clustering | None]:
            classed, model = settings.estimator.fit_all(study)
            return model, by_block.clustering(model, classed, block_size) if settings.uses_clustering else None

        jobs: list[Callable[[], Any]] = [validate, fit]
        (held_out, by_terrain), (model, clustering) = in_threads(call, jobs)
        return cls(study, settings, model, clustering, block_size, by_block, held_out, by_terrain)

    def figures(self, *, is_terrain_alone: bool = False) -> tuple[Estimate, Estimate]:
        """AUC and gain on held-out blocks."""
        parts = self.by_terrain if is_terrain_alone else self.held_out
        return self.by_block.ranks(parts).intervals(self.by_block.folds.groups)

    def warnings(self) -> list[str]:
        """What the map's user should know of its factors."""
        study = self.study
        # On a plain, a wide circle's deviation is much like the elevation. That harms only a sum of ratios.
        heights = [index for index, each in enumerate(study.factors) if each.name.startswith((ELEVATION, DEVIATION))]
        harmless = [] if isinstance(self.settings.estimator, FrequencyRatio) else heights
        return [*study.water_warnings(), *study.mound_warnings(), *study.correlation_warnings(harmless)]

    @property
    def summary(self) -> str:
        """The held-out result in plain sentences."""
        sentences = [skill_in_words(*self.figures()), tr("It was tested on blocks of land that it did not learn from.")]
        if self.settings.uses_clustering:
            auc = self.figures(is_terrain_alone=True)[0]
            text = tr("Without the known sites nearby, terrain alone has an AUC of {:.2f} ({:.2f} to {:.2f}).")
            if auc.low <= 0.5:
                text = tr("Terrain alone predicts no better than chance (AUC {:.2f}, {:.2f} to {:.2f}).")
            sentences.append(text.format(*auc))
        return " ".join(sentences)

    def class_rows(self) -> list[dict[str, Any]]:
        """A row for each class of each factor, whatever the method. `ratio` is smoothed, and `raw_ratio` is not."""
        rows = []
        for index, factor in enumerate(self.study.factors):
            cells, sites = self._counts(index)
            smoothed = factor_ratios(cells, sites, self.settings.estimator.shrinkage).ratios
            plain = factor_ratios(cells, sites).ratios
            rows += [
                {
                    "factor": factor.name,
                    "class": label,
                    "cells": int(cells[number]),
                    "area_share": cells[number] / cells.sum(),
                    "sites": sites[number],
                    "site_share": sites[number] / sites.sum(),
                    "ratio": smoothed[number],
                    "raw_ratio": plain[number],
                }
                for number, label in enumerate(self.study.breaks[index].labels)
            ]
        return rows

    def factor_rows(self) -> list[dict[str, Any]]:
        """A row for each factor, with its entropy weight, whatever the method."""
        rows = []
        for index, factor in enumerate(self.study.factors):
            cells, sites = self._counts(index)
            _, entropy, information, weight = factor_ratios(cells, sites, self.settings.estimator.shrinkage)
            classes = int(np.count_nonzero(cells))
            rows.append(
                {"factor": factor.name, "classes": classes, "entropy": entropy, "info": information, "weight": weight}
            )
        return rows

    def _counts(self, factor: int) -> tuple[Array, Array]:
        """The cells and the sites in each class of a factor."""
        study = self.study
        weights = study.weights(by_cell=self.settings.estimator.by_cell)
        return study.cell_counts[factor], study.breaks[factor].counts(study.site_values[factor], weights)


def usual_block_size(study: Study) -> float:
    """In metres, to two digits."""
    return float(f"{1000 * math.sqrt(study.km2 / _USUAL_BLOCKS):.2g}")


def figures_of(index_of: Callable[[Array], Array], study: Study) -> tuple[Estimate, Estimate]:
    """AUC and gain of a model that did not learn from this study."""
    ranks = SiteRanks.of(index_of(study.background), index_of(study.site_values), study.site_of, study.weights())
    blocks = np.unique(study.site_places // usual_block_size(study), axis=0, return_inverse=True)[1]
    return ranks.intervals(blocks.ravel())


def skill_in_words(auc: Estimate, gain: Estimate) -> str:
    """A sentence on how well a map did in its test."""
    if auc.low <= 0.5:
        return tr("The map predicts no better than chance (AUC {:.2f}, 95% interval {:.2f} to {:.2f}).").format(*auc)
    share = 0 if math.isnan(gain.value) else TOP_SHARE / (1 - gain.value)
    return tr(
        "The map puts {:.0%} of the sites in its best {:.0%} of the area (gain {}, {} to {}; AUC {:.2f}, 95% "
        "interval {:.2f} to {:.2f})."
    ).format(share, TOP_SHARE, *map(gain_text, gain), *auc)
