"""The places in the scenes that the judge learns from: all monuments, and whatever else the scout proposes."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import uniform_filter
from scipy.spatial.distance import cdist

from fieldwalker.core.arrays import Array
from fieldwalker.core.networks.cascade import CascadeNetwork
from fieldwalker.core.networks.cascade_stages import candidates_in
from fieldwalker.core.networks.cascade_targets import MIN_MINED_SCORE, NO_CLASS, is_off_centre
from fieldwalker.core.networks.outlines import Predictions, centres_of, ellipses, network_input
from fieldwalker.core.simulation.scenes import CLASSES
from fieldwalker.core.simulation.stock import OTHER_SHAPES
from fieldwalker.scripts.detector.scene_pool import CHANNELS, GROUND_STEP, HIDDEN, OBJECT, SIDE, Ground, PooledScene

# The `shape` of a place where nothing was planted, and of one off the middle of an object.
BARE, PART = -1, -2
HUMMOCK_SHAPES = [OTHER_SHAPES.index(name) for name in ("low_mound", "oval_hummock", "drifted_hummock", "knoll")]
# The scout points at `spot` with its `score`, which is 0 if it does not. `neighbours` counts mounds and hummocks
# nearby, itself included, and `busy` is the share of the surroundings that is built up or disturbed.
PLACE = np.dtype(
    [
        *OBJECT.descr,
        *[("scene", "i4"), ("spot", "f4", 2), ("score", "f4"), ("ground", "u1"), ("neighbours", "i2"), ("busy", "f4")],
    ]
)

_BORDER, _NEIGHBOURHOOD, _SURROUNDINGS = 20, 45, 120


def mined_places(network: CascadeNetwork, scenes: Sequence[PooledScene]) -> Array:
    """PLACE rows for all scenes."""
    scout, parts = network.stages().scout, []
    for number, scene in enumerate(scenes):
        (found,) = candidates_in(scout(network_input(scene.picture[None], CHANNELS.levels)), MIN_MINED_SCORE)
        places = _matched(found, scene.objects)
        places = places[((places["spot"] > _BORDER) & (places["spot"] < SIDE - _BORDER)).all(axis=1)]
        places["scene"] = number
        parts.append(_with_surroundings(places, scene))
    return np.concatenate(parts)


def _matched(found: Predictions, objects: Array) -> Array:
    """Each object with the scout's best candidate for it, and the candidates that stand for no object."""
    spots, widths = centres_of(found.outlines), objects["size"].mean(axis=1)
    distances = cdist(spots, objects["centre"])
    is_at, is_on = distances < 0.25 * widths + 2, distances < 0.6 * widths + 1

    planted = np.zeros(len(objects), PLACE)
    planted[list(OBJECT.names or ())], planted["spot"] = objects, objects["centre"]
    # The best come first, so they are written last.
    for candidate, index in np.argwhere(is_at)[::-1]:
        planted["spot"][index], planted["score"][index] = spots[candidate], found.scores[candidate]
    is_wanted = (planted["class"] >= 0) | ((planted["class"] == NO_CLASS) & (planted["score"] > 0))

    others = np.zeros(len(spots), PLACE)
    others["centre"] = others["spot"] = spots
    others["size"], others["score"] = np.ptp(found.outlines, axis=1), found.scores
    others["class"], others["shape"] = NO_CLASS, np.where(is_on.any(axis=1), PART, BARE)
    monuments = objects[objects["class"] != NO_CLASS]
    is_other = ~(is_at | is_on & (objects["class"] == HIDDEN)).any(axis=1)
    is_other &= is_off_centre(spots, ellipses(monuments["centre"], monuments["size"]))
    return np.concatenate([planted[is_wanted], others[is_other]])


def _with_surroundings(places: Array, scene: PooledScene) -> Array:
    cols, rows = places["spot"].astype(int).T // GROUND_STEP
    is_busy = (scene.ground & (Ground.BUILT_UP | Ground.DISTURBED)) > 0
    places["ground"] = scene.ground[rows, cols]
    places["busy"] = uniform_filter(is_busy.astype(np.float32), _SURROUNDINGS // GROUND_STEP)[rows, cols]
    is_bump = (scene.objects["class"] == CLASSES.index("mound")) | np.isin(scene.objects["shape"], HUMMOCK_SHAPES)
    places["neighbours"] = (cdist(places["centre"], scene.objects["centre"][is_bump]) < _NEIGHBOURHOOD).sum(axis=1)
    return places
