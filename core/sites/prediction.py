"""The whole method: a model from all the sites of a study, with its skill on held-out blocks."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.learning.metrics import Estimate
from fieldwalker.core.sites.breaks import Breaks
from fieldwalker.core.sites.models import Estimator, SiteModel, factor_ratios
from fieldwalker.core.sites.statistics import TOP_SHARE, gain_text
from fieldwalker.core.sites.study import Study
from fieldwalker.core.sites.validation import CrossValidation, SiteFolds, levels_of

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


@dataclass(frozen=True)
class SitePrediction:
    """`model` and `levels`, the five classes of its index, make the map. `auc` and `gain` are from held-out blocks."""

    study: Study
    settings: PredictionSettings
    model: SiteModel
    background_index: Array
    levels: Breaks
    block_size: float
    by_block: CrossValidation
    auc: Estimate
    gain: Estimate

    @classmethod
    def of(cls, study: Study, settings: PredictionSettings) -> Self:
        """Fit a model to all sites, and cross-validate its method."""
        if study.site_count < _FEWEST_SITES:
            raise FieldwalkerError(
                tr("Only {} site(s) lie on the factors, and at least {} are needed. Add sites.").format(
                    study.site_count, _FEWEST_SITES
                )
            )
        block_size = settings.block_size or float(f"{1000 * math.sqrt(study.km2 / _USUAL_BLOCKS):.2g}")
        by_block = CrossValidation(study, SiteFolds.by_block(study, block_size, settings.folds, settings.seed))
        auc, gain = by_block.held_out(settings.estimator).ranks.intervals(by_block.folds.groups)
        classed, model = settings.estimator.fit_all(study)
        index = model.predict_classed(classed.background)
        return cls(
            study, settings, model, index, levels_of(index, settings.class_rule), block_size, by_block, auc, gain
        )

    @property
    def summary(self) -> str:
        """The held-out result in one plain sentence."""
        if self.auc.low <= 0.5:
            return tr(
                "On blocks that it was not fitted to, the map shows no skill: it cannot be told from chance "
                "(AUC {:.2f}, 95% interval {:.2f} to {:.2f})."
            ).format(*self.auc)
        share = 0 if math.isnan(self.gain.value) else TOP_SHARE / (1 - self.gain.value)
        return tr(
            "On blocks that it was not fitted to, the map puts {:.0%} of the sites in its best {:.0%} of "
            "the area (gain {}, {} to {}; AUC {:.2f}, 95% interval {:.2f} to {:.2f})."
        ).format(share, TOP_SHARE, *map(gain_text, self.gain), *self.auc)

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
