"""Which detections a register of known sites already holds. All geometries are in one CRS, in metres."""

from typing import NamedTuple

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from fieldwalker.core.arrays import Array, Booleans, Geometries
from fieldwalker.core.survey.matching import Pairs

NO_ENTRY = -1

# A polygon stands for a group if it holds several detections, or is so many times as large as the one in it.
_ROOM_FOR_A_GROUP = 4
# In m². A detection that is a point or smaller counts as a mound of 20 m.
_LEAST_AREA = 300
# Among entries that lie equally near a detection's outline, as all do inside it, the one nearest its centre wins.
_WEIGHT_OF_CENTRES = 1e-3


class RegisterMatch(NamedTuple):
    """For each detection, its entry or NO_ENTRY, and the metres to that. For each entry, whether it was seen."""

    entry_of: Array
    distances: Array
    is_seen: Booleans


def match_with_register(
    detections: Geometries, entries: Geometries, distance: float, turns: list[Booleans]
) -> RegisterMatch:
    """Match detections with entries within `distance` of their outline: one to one, but a group may hold many.

    The detections of each of the `turns` choose among the entries that earlier turns have left. Others get none.
    Each part of an entry counts by itself.
    """
    parts, owners = shapely.get_parts(entries, return_index=True)
    centres, takes_part = shapely.centroid(detections), np.any(turns, axis=0)
    near_parts, near = shapely.STRtree(detections).query(parts, "dwithin", distance)
    gaps = shapely.distance(detections[near], parts[near_parts])
    between_centres = shapely.distance(centres[near], shapely.centroid(parts[near_parts]))
    pairs = Pairs(near, near_parts, gaps + _WEIGHT_OF_CENTRES * between_centres).where(takes_part[near])

    holds = shapely.contains(parts[pairs.labels], centres[pairs.detections]) & (shapely.area(parts) > 0)[pairs.labels]
    is_group = _groups(pairs.where(holds), detections, parts)
    part_of = np.full(len(detections), NO_ENTRY)
    for is_turn in turns:
        is_free = is_turn[pairs.detections] & ~is_group[pairs.labels] & ~np.isin(pairs.labels, part_of)
        matched = _least_total(pairs.where(is_free))
        part_of[matched.detections] = matched.labels

    # A group that holds a detection goes before one beside it, and then the smaller before the larger.
    order = np.lexsort((shapely.area(parts)[pairs.labels], np.where(holds, -1, pairs.misfits)))
    for pair in order[is_group[pairs.labels[order]]].tolist():
        if part_of[pairs.detections[pair]] == NO_ENTRY:
            part_of[pairs.detections[pair]] = pairs.labels[pair]

    is_known = part_of != NO_ENTRY
    entry_of, distances = np.full(len(detections), NO_ENTRY), np.full(len(detections), np.nan)
    entry_of[is_known] = owners[part_of[is_known]]
    distances[is_known] = shapely.distance(detections[is_known], parts[part_of[is_known]])
    return RegisterMatch(entry_of, distances, np.isin(np.arange(len(entries)), [*entry_of, *owners[is_group]]))


def _groups(held: Pairs, detections: Geometries, parts: Geometries) -> Booleans:
    is_group = np.bincount(held.labels, minlength=len(parts)) > 1
    own_areas = np.maximum(shapely.area(detections[held.detections]), _LEAST_AREA)
    is_group[held.labels[shapely.area(parts[held.labels]) > _ROOM_FOR_A_GROUP * own_areas]] = True
    return is_group


def _least_total(pairs: Pairs) -> Pairs:
    """As many pairs as can be had one to one, and of all such choices the one with the least total misfit."""
    if not len(pairs.misfits):
        return pairs
    detections, rows = np.unique(pairs.detections, return_inverse=True)
    labels, cols = np.unique(pairs.labels, return_inverse=True)
    # The solver takes a cost of 0 for no pair, and must place every row. So each has a very dear column of its own.
    costs, own = pairs.misfits + 1, np.arange(len(detections))
    costs = np.concatenate([costs, np.full(len(own), costs.max() * (len(own) + 1))])
    places = np.concatenate([rows, own]).astype(np.int32), np.concatenate([cols, len(labels) + own]).astype(np.int32)
    _, chosen = min_weight_full_bipartite_matching(coo_array((costs, places)).tocsr())
    return pairs.where(chosen[rows] == cols)
