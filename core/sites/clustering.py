"""Sites cluster: how many more known sites lie round a place than its surveyed terrain would have."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter, map_coordinates

from fieldwalker.core.arrays import Array, Booleans

# As shares of the held-out blocks' size.
_WIDTHS, _WIDTHS_AT_ONCE = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1), 3
_WEIGHTS = (0.5, 1.0, 1.5)
# So many sites are added to those found and to those expected, so that the ratio fades to 1 away from the survey.
_SHRINKAGE = 1.0
_STEPS_PER_WIDTH, _REACH, _MOST_STEPS = 1.5, 4, 500
# In log-likelihood. A smaller gain may well be chance.
_LEAST_GAIN = 2.0


class Points(NamedTuple):
    """The x and y in metres of sites or of cells of ground, each with a weight and its fold."""

    places: Array
    weights: Array
    folds: Array

    def only(self, which: Booleans) -> "Points":
        """Some of them."""
        return Points(*(each[which] for each in self))


class _Ratio(NamedTuple):
    """Log₂ of the sites found over those expected, on a lattice with a `step` in metres, from `origin` on."""

    origin: Array
    step: float
    values: Array

    @classmethod
    def of(cls, sites: Points, ground: Points, width: float) -> Self:
        """Each counts by a Gaussian of its distance, with this standard deviation."""
        low, high = (np.array([limit(each) for each in ground.places.T]) for limit in (np.min, np.max))
        step = max(width / _STEPS_PER_WIDTH, float(np.max(high - low)) / _MOST_STEPS)
        origin, sigma = low - _REACH * width, width / step
        shape = tuple(((high + _REACH * width - origin) // step + 2).astype(int))

        def counted(points: Points) -> Array:
            nodes = np.ravel_multi_index(tuple(np.rint((points.places - origin) / step).astype(int).T), shape, "clip")
            counts = np.bincount(nodes, points.weights * sites.weights.sum() / points.weights.sum(), np.prod(shape))
            return np.asarray(
                gaussian_filter(counts.reshape(shape), sigma, mode="constant") * max(2 * np.pi * sigma**2, 1)
            )

        return cls(origin, step, np.log2((counted(sites) + _SHRINKAGE) / (counted(ground) + _SHRINKAGE)))

    def at(self, places: Array) -> Array:
        return np.asarray(map_coordinates(self.values, ((places - self.origin) / self.step).T, np.float32, order=1))


@dataclass(frozen=True)
class Clustering:
    """What the neighbours add to the ensemble's index: `weight` times the mean of some ratios.

    Their widths lie round the `bandwidth`, since sites cluster at several scales at once.
    """

    bandwidth: float
    weight: float
    ratios: list[_Ratio]

    @classmethod
    def chosen(cls, sites: Points, ground: Points, block_size: float) -> Self | None:
        """With the bandwidth and the weight that best foretell each fold from the others, if any helps.

        The ground's weights are its density of sites by terrain, in any unit.
        """
        folds, widths = np.intersect1d(sites.folds, ground.folds), np.multiply(_WIDTHS, block_size)
        if len(folds) < 2:
            return None
        gains = sum(_gains(sites, ground, fold, widths) for fold in folds)
        if np.max(gains) < _LEAST_GAIN:
            return None
        weight, first = np.unravel_index(np.argmax(gains), np.shape(gains))
        used = widths[first : first + _WIDTHS_AT_ONCE]
        return cls(float(np.median(used)), _WEIGHTS[weight], [_Ratio.of(sites, ground, each) for each in used])

    @property
    def finest_step(self) -> float:
        """In metres. Between places that are closer, it changes evenly."""
        return self.ratios[0].step

    def at(self, places: Array) -> Array:
        """What it adds at some places, which is 0 far from the survey."""
        return np.asarray(np.float32(self.weight) * np.mean([each.at(places) for each in self.ratios], axis=0))


def _gains(sites: Points, ground: Points, fold: int, widths: Array) -> Array:
    """What the other folds add to the log-likelihood of a fold's sites, by weight and by run of widths."""
    others = sites.only(sites.folds != fold), ground.only(ground.folds != fold)
    sites, ground = sites.only(sites.folds == fold), ground.only(ground.folds == fold)
    places = np.vstack([sites.places, ground.places])
    ratios = np.array([_Ratio.of(*others, width).at(places) for width in widths])
    runs = sliding_window_view(ratios, _WIDTHS_AT_ONCE, axis=0).mean(axis=2)
    of_sites, of_ground = np.split(np.multiply.outer(_WEIGHTS, runs) * np.log(2), [len(sites.places)], axis=2)
    usual = np.log(np.exp(of_ground) @ ground.weights / ground.weights.sum())
    return np.asarray(of_sites @ sites.weights - usual * sites.weights.sum())
