"""How much each place counts in the judge's training.

The scenes hold a hundred times the real number of monuments, and hold them anywhere. Without these weights, the judge
takes a lumpy heap in a village for a barrow as readily as one on a moor. They were chosen by studying its errors on
the data of the benchmarks.
"""

import numpy as np

from fieldwalker.core.arrays import Array, Booleans
from fieldwalker.core.networks.cascade_targets import GROUND_WEIGHT, NO_CLASS
from fieldwalker.core.simulation.scenes import CLASSES
from fieldwalker.core.simulation.stock import OTHER_SHAPES
from fieldwalker.scripts.detector.places import BARE, HUMMOCK_SHAPES
from fieldwalker.scripts.detector.scene_pool import Ground

_MOUND, _PIT, _HEARTH = map(CLASSES.index, ("mound", "pit", "hearth"))
_LEAST_GROUP = 4
_NEARLY_MOUNDS = ("knoll", "oval_hummock", "spoil_heap", "hummock")


def commonness(places: Array) -> Array:
    """A weight for each place and class."""
    own = np.where(places["class"] == NO_CLASS, _of_others(places), _of_monuments(places))
    weights = np.tile(own[:, None], len(CLASSES))
    # Real ground holds real craters and hearths, but few of its small holes in villages are old pits.
    is_bare, is_small = places["shape"] == BARE, places["size"].mean(axis=1) < 8
    weights[is_bare & _is_on(places, Ground.REAL), _PIT] = 1
    weights[is_bare & _is_on(places, Ground.SETTLED) & is_small, _PIT] = 6
    weights[is_bare, _HEARTH] = GROUND_WEIGHT
    return weights


def _of_others(places: Array) -> Array:
    is_bare, is_planted = places["shape"] == BARE, places["shape"] >= 0
    is_hummock = np.isin(places["shape"], HUMMOCK_SHAPES) & (places["neighbours"] >= _LEAST_GROUP)
    is_doubtful_ground = _is_on(places, Ground.DUNE | Ground.BUILT_UP | Ground.SETTLED)
    return _first_that_fits(
        (is_bare & _is_on(places, Ground.SETTLED), 15),
        (is_bare & _is_on(places, Ground.REAL), 5),
        (is_bare & is_doubtful_ground, 8),
        (is_bare, GROUND_WEIGHT),
        # Each round hummock that is refused costs a barrow in a cemetery.
        (is_hummock & _is_shaped(places, "low_mound") & ~_is_on(places, Ground.DUNE), 0.5),
        (_is_shaped(places, "drifted_hummock") & is_doubtful_ground, 5),
        (_is_shaped(places, "drifted_hummock"), 1.5),
        (is_hummock & ~is_doubtful_ground, 1.2),
        (_is_shaped(places, "roundabout", "thicket"), 3),
        (is_planted & is_doubtful_ground, 2.5),
        (_is_shaped(places, *_NEARLY_MOUNDS), 0.4),
    )


def _of_monuments(places: Array) -> Array:
    is_mound, is_pit, is_hearth = (places["class"] == each for each in (_MOUND, _PIT, _HEARTH))
    is_in_cemetery = is_mound & (places["neighbours"] >= _LEAST_GROUP)
    is_settled, is_wooded = _is_on(places, Ground.SETTLED), _is_on(places, Ground.WOODED)
    is_among_heaps = _is_on(places, Ground.SETTLED | Ground.DUNE)
    is_ragged = is_mound & _is_shaped(places, "damaged_mound") & is_among_heaps
    is_like_a_hearth = is_mound & is_wooded & (places["radius"] < 5.5) & (places["height"] < 0.65)
    weights = _first_that_fits(
        (is_ragged & is_in_cemetery, 0.4),
        (is_in_cemetery & is_among_heaps, 1.2),
        (is_in_cemetery, 1.7),
        (is_ragged | is_like_a_hearth, 0.2),
        (is_mound & ~is_among_heaps & (places["radius"] > 5.5), 3),
        (is_mound & is_among_heaps, 0.7),
        (is_pit & is_settled & (places["radius"] < 4.5), 0.3),
        (is_pit & ~is_settled, 2.5),
        (_is_shaped(places, "raised_hearth") & ~is_wooded, 0.4),
        (_is_shaped(places, "raised_hearth"), (places["height"] / 0.25).clip(0.5, 2)),
    )
    # Cemeteries and hearths also survive between the ditches of a forest.
    doubt = np.where(is_in_cemetery | is_hearth & is_wooded, 0.4, 0.9) * np.minimum(1.5 * places["busy"], 1)
    # What the scout cannot see hardly ever reaches the judge.
    return np.asarray(weights * (1 - doubt) * np.where(places["score"] > 0, 1, 0.1))


def _first_that_fits(*rules: tuple[Booleans, float | Array]) -> Array:
    return np.select([fits for fits, _ in rules], [weight for _, weight in rules], 1.0)


def _is_on(places: Array, ground: Ground) -> Booleans:
    return np.asarray((places["ground"] & ground) > 0)


def _is_shaped(places: Array, *names: str) -> Booleans:
    return np.isin(places["shape"], [OTHER_SHAPES.index(name) for name in names])
