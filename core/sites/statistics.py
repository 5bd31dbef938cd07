"""Comparing sites with the background: how well a map ranks them, and tests of whether they differ."""

import math
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy import stats

from fieldwalker.common.language import tr
from fieldwalker.core.arrays import Array
from fieldwalker.core.learning.metrics import Estimate

TOP_SHARE = 0.1
_PERMUTATIONS = 9999


def gain(area_share: float, site_share: float) -> float:
    """Kvamme's gain; NaN if the zone holds no site.

    >>> round(gain(0.0898, 255 / 1032), 4)
    0.6366
    """
    return 1 - area_share / site_share if site_share > 0 else math.nan


def gain_text(gain: float) -> str:
    """A gain to two places. A zone without sites has none."""
    return tr("undefined") if math.isnan(gain) else f"{gain:.2f}"


class SiteRanks(NamedTuple):
    """For each site cell: the shares of the background that score higher and that tie, its site, and its weight."""

    above: Array
    tied: Array
    site_of: Array
    weights: Array

    @classmethod
    def of(cls, background: Array, cells: Array, site_of: Array, weights: Array) -> Self:
        """Rank the scores of the site cells among those of the background."""
        ordered = np.sort(background)
        below, up_to = (np.searchsorted(ordered, cells, side) / len(ordered) for side in ("left", "right"))
        return cls(1 - up_to, up_to - below, site_of, weights)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """Join the ranks of several folds."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def _mean(self, values: Array) -> float:
        return float(np.average(values, weights=self.weights))

    def _in_top(self, area_share: float) -> Array:
        # Where the zone's edge runs through tied cells, a cell is inside in proportion.
        return np.asarray(np.clip((area_share - self.above) / np.maximum(self.tied, 1e-12), 0, 1))

    @property
    def auc(self) -> float:
        """The chance that a site outranks a random place."""
        return self._mean(1 - self.above - self.tied / 2)

    def captured(self, area_share: float) -> float:
        """The share of the sites in that share of the area which scores highest."""
        return self._mean(self._in_top(area_share))

    @property
    def gain(self) -> float:
        """Kvamme's gain for the top tenth of the area."""
        return gain(TOP_SHARE, self.captured(TOP_SHARE))

    def intervals(self, groups: Array) -> tuple[Estimate, Estimate]:
        """AUC and gain with 95% intervals, given that sites of one group may be alike."""
        auc = self._interval(1 - self.above - self.tied / 2, groups)
        captured = self._interval(self._in_top(TOP_SHARE), groups)
        return auc, Estimate(*(gain(TOP_SHARE, share) for share in captured))

    def _interval(self, values: Array, groups: Array) -> Estimate:
        mean = self._mean(values)
        residuals = self.weights * (values - mean) / self.weights.sum()
        widths = []
        # The wider of the cluster-robust interval and the one by site, since few clusters can agree by luck.
        for units in (groups[self.site_of], self.site_of):
            count = len(np.unique(units))
            spread = np.sqrt(np.sum(np.bincount(units, residuals) ** 2) * count / max(count - 1, 1))
            widths.append(float(stats.t.ppf(0.975, max(count - 1, 1)) * spread))
        return Estimate(mean, max(mean - max(widths), 0), min(mean + max(widths), 1))


def kolmogorov_smirnov(sites: Array, background: Array) -> tuple[float, float]:
    """The greatest gap between the cumulative shares, and its p. With tied values, p errs on the large side."""
    gap = max(_gaps(sites, background))
    # The background stands for the whole area, so p is that of one sample.
    return gap, float(stats.kstwo.sf(gap, len(sites)))


def kuiper(sites: Array, background: Array) -> tuple[float, float]:
    """The sum of the gaps above and below, which does not depend on where a circle is cut, and p (Stephens 1970)."""
    gaps = sum(_gaps(sites, background))
    root = len(sites) ** 0.5
    scaled = (root + 0.155 + 0.24 / root) * gaps
    if scaled < 0.4:
        return gaps, 1.0
    terms = (np.arange(1, 101) * scaled) ** 2
    return gaps, float(np.clip(2 * np.sum((4 * terms - 1) * np.exp(-2 * terms)), 0, 1))


def _gaps(sites: Array, background: Array) -> tuple[float, float]:
    """How far the sites' cumulative share rises above, and falls below, the background's."""
    # Looking only at the sites' values is about 18 times as fast as scipy.stats.ks_2samp.
    sites, background = np.sort(sites), np.sort(background)

    def differences(side: Literal["left", "right"]) -> Array:
        of_sites = np.searchsorted(sites, sites, side) / len(sites)
        return of_sites - np.searchsorted(background, sites, side) / len(background)

    return float(max(differences("right").max(), 0)), float(max(-differences("left").min(), 0))


def permuted_chi_square(sites: Array, cells: Array, rng: np.random.Generator) -> tuple[float, float]:
    """Pearson's chi-square of site counts against cell counts, with p from random sets of as many sites."""
    sites, shares = sites[cells > 0], cells[cells > 0] / cells.sum()
    counts = np.vstack([sites, rng.multinomial(sites.sum(), shares, _PERMUTATIONS)])
    values = np.sum((counts - sites.sum() * shares) ** 2 / (sites.sum() * shares), axis=1)
    return float(values[0]), float(np.mean(values >= values[0] - 1e-9))


def holm(p: Array) -> Array:
    """Holm's correction of p values for making several tests.

    >>> holm(np.array([0.04, 0.01, 0.03])).round(2).tolist()
    [0.06, 0.03, 0.06]
    """
    order = np.argsort(p, kind="stable")
    corrected = np.empty(len(p))
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return corrected.clip(max=1)
