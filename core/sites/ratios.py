"""Frequency ratios and their entropy weights, from class counts alone."""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from fieldwalker.core.arrays import Array


class FactorRatios(NamedTuple):
    """Each class's ratio, and the factor's entropy in bits, information from 0 to 1, and weight."""

    ratios: Array
    entropy: float
    information: float
    weight: float


def factor_ratios(cells: Array, sites: Array, shrinkage: float = 0) -> FactorRatios:
    """The ratio of observed to expected sites, with `shrinkage` sites added to both. The weight is I × mean ratio.

    A class without cells has the ratio 1, which says nothing, and no part in the entropy.

    >>> np.round(factor_ratios(np.array([4000, 4000, 2000]), np.array([0, 20, 30]))[1:], 6).tolist()
    [0.811278, 0.48814, 0.650854]
    """
    present = cells > 0
    expected = sites[present].sum() * cells[present] / cells.sum()
    ratios = np.ones(len(cells))
    if expected.sum() > 0:
        ratios[present] = (sites[present] + shrinkage) / (expected + shrinkage)
    shares = ratios[present] / ratios[present].sum()
    entropy, most = float(-xlogy(shares, shares).sum() / np.log(2)), float(np.log2(present.sum()))
    information = max(1 - entropy / most, 0.0) if most else 0.0
    return FactorRatios(ratios, entropy, information, information * float(ratios[present].mean()))
