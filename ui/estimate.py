"""How many detections are real, by a random sample of them."""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import takewhile

from ..common.verdicts import ACCEPTED, REJECTED, UNSURE

# The normal distribution's 97.5th percentile.
_Z = 1.959964


def wilson_interval(hits: int, count: int) -> tuple[float, float]:
    """The 95% interval of a share.

    >>> [round(end, 4) for end in wilson_interval(81, 263)]
    [0.2553, 0.3662]
    """
    middle = hits + _Z**2 / 2
    spread = _Z * math.sqrt(hits * (count - hits) / count + _Z**2 / 4)
    return max(0.0, (middle - spread) / (count + _Z**2)), min(1.0, (middle + spread) / (count + _Z**2))


def estimate_real(sample: Iterable[str], population: int) -> tuple[int, int, int] | None:
    """The best estimate from a sample's verdicts, and an interval in which the unsure count both ways.

    It is None until one of them is accepted or rejected.
    """
    # Only the unbroken start of a sample is random: a reviewer who skips may skip the hard ones.
    verdicts = list(takewhile(bool, sample))
    real, wrong, unsure = (verdicts.count(each) for each in (ACCEPTED, REJECTED, UNSURE))
    if real + wrong == 0:
        return None
    seen = real + wrong + unsure
    unseen = population - seen
    low, _ = wilson_interval(real, seen)
    _, high = wilson_interval(real + unsure, seen)
    best = round(population * real / (real + wrong))
    return best, real + math.floor(low * unseen), real + unsure + math.ceil(high * unseen)
