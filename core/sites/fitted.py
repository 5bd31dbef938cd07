"""The final model, from all sites, with its held-out skill."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.learning.metrics import Estimate
from fieldwalker.core.sites.classing import Classing
from fieldwalker.core.sites.models import Classed, Recipe, index_of
from fieldwalker.core.sites.ratios import FactorRatios, factor_ratios
from fieldwalker.core.sites.skill import TOP_SHARE
from fieldwalker.core.sites.stack import Stack
from fieldwalker.core.sites.study import Study, class_counts
from fieldwalker.core.sites.validation import Validator, levels_of


@dataclass(frozen=True)
class Fitted:
    """`tables` give each class of `classings` its part of the index, and `index` is that of the ground sample.

    `classed` and `ratios` are those of the frequency ratio, whatever the method.
    """

    study: Study
    recipe: Recipe
    spatial: Validator
    classed: Classed
    ratios: list[FactorRatios]
    classings: list[Classing]
    tables: list[Array]
    index: Array
    levels: Classing
    auc: Estimate
    gain: Estimate

    @classmethod
    def of(cls, stack: Stack, study: Study, recipe: Recipe, spatial: Validator) -> Self:
        """Fit with the exact number of cells in each class."""
        classed, weights = Classed.of(study, "ratio"), study.shares(recipe.by_cell)
        classed = replace(classed, counts=class_counts(stack, study, classed.classings))
        own = Classed.of(study, "logistic") if recipe.method == "logistic" else classed
        tables = own.fit(recipe, own.sites, weights)
        index, ratios = index_of(tables, own.ground), classed.ratios(classed.sites, weights, recipe.shrinkage)
        skill = spatial.held_out(recipe).standing.intervals(spatial.folds.groups)
        levels = levels_of(index, spatial.rule)
        return cls(study, recipe, spatial, classed, ratios, own.classings, tables, index, levels, *skill)

    @property
    def finding(self) -> str:
        """The held-out result in one plain sentence."""
        auc = tr("AUC {:.2f}, 95% interval {:.2f} to {:.2f}").format(*self.auc)
        if self.auc.low <= 0.5:
            return tr(
                "On blocks that it was not fitted to, the map shows no skill: it cannot be told from chance ({})."
            ).format(auc)
        gain = tr("gain {}, {} to {}").format(*map(gain_text, self.gain))
        share = 0 if math.isnan(self.gain.value) else TOP_SHARE / (1 - self.gain.value)
        return tr(
            "On blocks that it was not fitted to, the map puts {:.0%} of the sites in its best {:.0%} of "
            "the area ({}; {})."
        ).format(share, TOP_SHARE, gain, auc)

    def class_rows(self) -> list[dict[str, object]]:
        """A row for each class of each factor. `ratio` is the one that the map uses, and `raw_ratio` is unsmoothed."""
        weights, rows = self.study.shares(self.recipe.by_cell), []
        for index, factor in enumerate(self.study.factors):
            cells = self.classed.counts[index]
            sites = np.bincount(self.classed.sites[index], weights, len(cells))
            plain = factor_ratios(cells, sites).ratios
            for number, label in enumerate(self.classed.classings[index].labels):
                rows.append(
                    {
                        "factor": factor.name,
                        "class": label,
                        "cells": int(cells[number]),
                        "area_share": cells[number] / cells.sum(),
                        "sites": sites[number],
                        "site_share": sites[number] / sites.sum(),
                        "ratio": self.ratios[index].ratios[number],
                        "raw_ratio": plain[number],
                    }
                )
        return rows

    def factor_rows(self) -> list[dict[str, object]]:
        """A row for each factor."""
        return [
            {
                "factor": factor.name,
                "classes": int(np.count_nonzero(cells)),
                "entropy": each.entropy,
                "info": each.information,
                "weight": each.weight,
            }
            for factor, cells, each in zip(self.study.factors, self.classed.counts, self.ratios, strict=True)
        ]


def gain_text(gain: float) -> str:
    """A gain to two places. A zone without sites has none."""
    return "undefined" if math.isnan(gain) else f"{gain:.2f}"
