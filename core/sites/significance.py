"""Tests of whether sites are a random sample of the ground. Each returns its statistic and p."""

import numpy as np
from scipy import stats

from fieldwalker.core.arrays import Array

_PERMUTATIONS = 9999


def _gaps(sites: Array, ground: Array) -> tuple[float, float]:
    """How far the sites' cumulative share rises above, and falls below, the ground's."""
    sites, ground = np.sort(sites), np.sort(ground)
    above, below = (
        np.searchsorted(sites, sites, side) / len(sites) - np.searchsorted(ground, sites, side) / len(ground)
        for side in ("right", "left")
    )
    return float(max(above.max(), 0)), float(max(-below.min(), 0))


def kolmogorov_smirnov(sites: Array, ground: Array) -> tuple[float, float]:
    """The greatest gap between the cumulative shares. With tied values, p errs on the large side."""
    gap = max(_gaps(sites, ground))
    return gap, float(stats.kstwo.sf(gap, len(sites)))


def kuiper(sites: Array, ground: Array) -> tuple[float, float]:
    """The sum of both gaps, which does not depend on where a circle is cut. The p is Stephens's (1970)."""
    gaps, root = sum(_gaps(sites, ground)), len(sites) ** 0.5
    scaled = (root + 0.155 + 0.24 / root) * gaps
    terms = (np.arange(1, 101) * scaled) ** 2
    return gaps, 1.0 if scaled < 0.4 else float(np.clip(2 * np.sum((4 * terms - 1) * np.exp(-2 * terms)), 0, 1))


def permuted_chi_square(sites: Array, cells: Array, rng: np.random.Generator) -> tuple[float, float]:
    """Pearson's chi-square of site counts against cell counts, with p from random sets of as many sites."""
    sites, shares = sites[cells > 0], cells[cells > 0] / cells.sum()
    counts = np.vstack([sites, rng.multinomial(sites.sum(), shares, _PERMUTATIONS)])
    values = np.sum((counts - sites.sum() * shares) ** 2 / (sites.sum() * shares), axis=1)
    return float(values[0]), float(np.mean(values >= values[0] - 1e-9))
