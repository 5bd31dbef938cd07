"""From bumps of the relief to the centred, roughly round ones that become candidates."""

from typing import NamedTuple

import numpy as np

from fieldwalker.core.arrays import Array
from fieldwalker.core.mounds.profiles import Profiles, rings
from fieldwalker.core.mounds.variables import roundness
from fieldwalker.core.terrain.bumps import Bumps

RADIUS_PER_SIGMA = 1.7
_LEAST_ROUNDNESS = 0.45


class RoundPeaks(NamedTuple):
    """Centres and profiles of the bumps with the indices `kept`. `is_seen` marks all bumps clear of nodata."""

    rows: Array
    cols: Array
    profiles: Profiles
    kept: Array
    is_seen: Array


def round_peaks(heights: Array, cell: float, bumps: Bumps) -> RoundPeaks:
    """Drop the bumps that are much hidden or far from round, and centre the rest."""
    radii = RADIUS_PER_SIGMA * bumps.sigmas
    first = Profiles.sample(heights, cell, bumps.rows, bumps.cols, radii)
    is_seen = (first.seen[:, rings(0.5, 1)].mean(axis=1) > 0.7) & (first.seen[:, rings(1, 2)].mean(axis=1) > 0.5)
    kept = np.flatnonzero(is_seen & (roundness(first) >= _LEAST_ROUNDNESS))
    shift = first.offset_of_centre()[kept] * radii[kept]
    rows, cols = bumps.rows[kept] - shift.imag, bumps.cols[kept] + shift.real
    return RoundPeaks(rows, cols, Profiles.sample(heights, cell, rows, cols, radii[kept]), kept, is_seen)
