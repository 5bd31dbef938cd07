"""How well a map ranks sites above the ground around them."""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from fieldwalker.core.arrays import Array
from fieldwalker.core.learning.metrics import Estimate

TOP_SHARE = 0.1


def gain(area_share: float, site_share: float) -> float:
    """Kvamme's gain; NaN if the zone holds no site.

    >>> round(gain(0.0898, 255 / 1032), 4)
    0.6366
    """
    return 1 - area_share / site_share if site_share > 0 else float("nan")


class Standing(NamedTuple):
    """For each site cell: the shares of the ground that score higher and that tie, and its site and share of it."""

    above: Array
    tied: Array
    site_of: Array
    shares: Array

    @classmethod
    def of(cls, ground: Array, cells: Array, site_of: Array, shares: Array) -> Self:
        """From the scores of the ground and of the site cells."""
        ordered = np.sort(ground)
        below, up_to = (np.searchsorted(ordered, cells, side) / len(ordered) for side in ("left", "right"))
        return cls(1 - up_to, up_to - below, site_of, shares)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """The cells of all folds."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def _mean(self, values: Array) -> float:
        return float(np.average(values, weights=self.shares))

    def _in_top(self, area_share: float) -> Array:
        # Where the zone's edge runs through tied ground, a cell is inside in proportion.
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
        top = self._interval(self._in_top(TOP_SHARE), groups)
        return self._interval(1 - self.above - self.tied / 2, groups), Estimate(
            *(gain(TOP_SHARE, each) for each in top)
        )

    def _interval(self, values: Array, groups: Array) -> Estimate:
        mean = self._mean(values)
        residuals = self.shares * (values - mean) / self.shares.sum()
        widths = []
        # The wider of the cluster-robust interval and the one by site, since few clusters can agree by luck.
        for units in (groups[self.site_of], self.site_of):
            count = len(np.unique(units))
            spread = np.sqrt(np.sum(np.bincount(units, residuals) ** 2) * count / max(count - 1, 1))
            widths.append(float(special.stdtrit(max(count - 1, 1), 0.975) * spread))
        return Estimate(mean, max(mean - max(widths), 0), min(mean + max(widths), 1))
