"""Bringing the detections of a new search together with those of a survey, so that no work is lost."""

import hashlib
import re
from collections.abc import Collection
from typing import NamedTuple, TypeVar

import numpy as np
import shapely

from fieldwalker.common.names import plain_name
from fieldwalker.common.verdicts import (
    DETECTED,
    DRAWN,
    FEW_POINTS_FIELD,
    ID_FIELD,
    ORIGIN_FIELD,
    POINTS_FIELD,
    SEARCH_FIELD,
    SIZE_FIELDS,
    review_fields_among,
    users_size_fields,
)
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.vectors import Features, as_objects, is_blank, value_names
from fieldwalker.core.survey.area import Area

# The fields that searches and filters write. Any other is the user's.
_OWN_FIELDS = {ID_FIELD, ORIGIN_FIELD, SEARCH_FIELD, "rank", "score", "class", *SIZE_FIELDS}
_OWN_FIELDS |= {"profile", "bulge_maj", "bulge_min", "reason", POINTS_FIELD, FEW_POINTS_FIELD}
# Two outlines are of one object if they share this much of the smaller, and neither is many times the other.
_LEAST_SHARED, _MOST_GROWTH = 0.5, 9
# Without vowels, an id spells no word, and no spreadsheet takes it for a date.
_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"

_Rows = TypeVar("_Rows", bound=Features)


class Merger(NamedTuple):
    """The old rows that stay, and the new rows to add, each with the old one whose place it takes or else -1.

    `values` are the fields to set, for the rows that stay and then for those that are added.
    """

    kept: Array
    added: Array
    replaced: Array
    values: dict[str, Array]
    with_work: int
    found_again: int


def with_ids(detections: _Rows) -> _Rows:
    """Fieldwalker's detections with an id made from their place, so that the ids of separate surveys differ too."""
    if SEARCH_FIELD not in detections.columns:
        return detections
    ids, origins = (as_objects(detections.column(name), len(detections)) for name in (ID_FIELD, ORIGIN_FIELD))
    return detections.with_columns(
        {ID_FIELD: _unique_ids(ids, detections), ORIGIN_FIELD: _origins(origins, is_drawn(detections))}
    )


def lasting_ids(rows: Features) -> Array:
    """Each row's id. One without any gets the id that a new search into its layer would give it."""
    return _unique_ids(as_objects(rows.column(ID_FIELD), len(rows)), rows)


def is_drawn(rows: Features) -> Array:
    """Which rows a person added, in a layer of Fieldwalker's detections."""
    search, origin = rows.column(SEARCH_FIELD), rows.column(ORIGIN_FIELD)
    if search is None:
        return np.zeros(len(rows), dtype=bool)
    return is_blank(search) if origin is None else is_blank(search) | (np.array(value_names(origin), object) == DRAWN)


def holds_work(rows: Features, new_fields: Collection[str] = ()) -> Array:
    """Which rows were drawn, or have a value in a field of the review or in one that the user added."""
    written = (_OWN_FIELDS | set(map(plain_name, new_fields))) - set(users_size_fields(rows.columns))
    review = review_fields_among(rows.columns)
    users = [values for name, values in rows.columns.items() if name in review or plain_name(name) not in written]
    ids, origins = (as_objects(rows.column(name), len(rows)) for name in (ID_FIELD, ORIGIN_FIELD))
    # A layer that was reviewed before these two fields came may have the user's own under their names.
    is_renamed = [
        not (name is None or _is_ours(name)) or origin not in (None, DETECTED, DRAWN)
        for name, origin in zip(ids, origins, strict=True)
    ]
    has_own_names = np.array(is_renamed, dtype=bool) & (SEARCH_FIELD in rows.columns)
    return np.asarray(np.any([is_drawn(rows), has_own_names, *(~is_blank(values) for values in users)], axis=0))


def merge(old: Features, new: Features, searched: Area | None) -> Merger:
    """Both are in one CRS, and `new` has ids. Without `searched`, the new search is taken to cover all the old ones.

    A row with work stays as it is, but for its score. Any other gives way to the detection that finds it again, goes
    if it lies on the searched ground, and else stays. Until some row holds work, `old` is no survey but only an
    earlier result, and none of it stays.
    """
    old_ids, is_copy = _ids_of(old)
    drawn, has_work = is_drawn(old) | is_copy, holds_work(old, new.columns) | is_copy
    has_shape = ~(shapely.is_missing(old.shapes) | shapely.is_empty(old.shapes))
    old_of = _match(old.shapes, new.shapes, has_work)
    new_of = np.full(len(old), -1)
    new_of[old_of[old_of >= 0]] = np.flatnonzero(old_of >= 0)
    is_outdated = np.ones(len(old), dtype=bool)
    if searched is not None and has_work.any():
        is_outdated[has_shape] = searched.holds(old[has_shape])
    kept = np.flatnonzero(has_work | ~(is_outdated | (new_of >= 0)))
    added = np.flatnonzero(~np.isin(old_of, kept))

    def refreshed(name: str) -> Array:
        before, after = (as_objects(rows.column(name), len(rows)) for rows in (old, new))
        before[is_copy] = None
        before[new_of >= 0] = after[new_of[new_of >= 0]]
        return np.concatenate([before[kept], after[added]])

    values = {}
    if SEARCH_FIELD in new.columns:
        values = {name: refreshed(name) for name in ("score", SEARCH_FIELD, "rank") if name in new.columns}
        inherited = np.array([*old_ids, None], dtype=object)[old_of[added]]
        ids = np.concatenate([old_ids[kept], np.where(is_blank(inherited), new.columns[ID_FIELD][added], inherited)])
        values[ID_FIELD] = _unique_ids(
            ids, Features(np.concatenate([old.shapes[kept], new.shapes[added]]), {}, new.crs)
        )
        origins = _origins(as_objects(old.column(ORIGIN_FIELD), len(old)), drawn)
        values[ORIGIN_FIELD] = np.concatenate([origins[kept], new.columns[ORIGIN_FIELD][added]])
    if "rank" in values and "score" in values and (new_of[kept] < 0).any():
        values["rank"] = _ranks(values["score"])
    return Merger(kept, added, old_of[added], values, int(has_work.sum()), int(np.sum(old_of >= 0)))


def _is_ours(name: object) -> bool:
    return bool(re.fullmatch(rf"[{_LETTERS}]{{4}}-\d{{4}}", str(name)))


def _origins(given: Array, drawn: Array) -> Array:
    """Other words than ours are the user's, and stay."""
    is_free = np.array([each in (None, DETECTED, DRAWN) for each in given], dtype=bool)
    return np.where(is_free, np.where(drawn, DRAWN, DETECTED).astype(object), given)


def _ids_of(old: Features) -> tuple[Array, Array]:
    """The ids, and which rows were copied from an earlier one and moved, as a way to draw. Those lose its id."""
    ids = as_objects(old.column(ID_FIELD), len(old))
    is_copy = np.zeros(len(old), dtype=bool)
    first_with: dict[str, int] = {}
    if old.column(SEARCH_FIELD) is not None:
        for row, name in enumerate(ids.tolist()):
            if _is_ours(name) and (first := first_with.setdefault(name, row)) != row:
                is_copy[row], ids[row] = old.shapes[row] != old.shapes[first], None
    return ids, is_copy


def _match(old: Array, new: Array, has_work: Array) -> Array:
    """For each new outline, the old one of the same object, or -1. Rows with work choose first, then the best fits."""
    old = old.copy()
    is_invalid = ~shapely.is_valid(old) & shapely.is_geometry(old)
    old[is_invalid] = shapely.make_valid(old[is_invalid])
    news, olds = shapely.STRtree(old).query(new, "intersects")
    areas = np.sort([shapely.area(old[olds]), shapely.area(new[news])], axis=0)
    shared = shapely.area(shapely.intersection(old[olds], new[news]))
    fits = (shared >= _LEAST_SHARED * areas[0]) & ((areas[1] <= _MOST_GROWTH * areas[0]) | (areas[0] == 0))
    order = np.lexsort((-shared / np.maximum(areas.sum(axis=0) - shared, 1e-30), ~has_work[olds]))
    old_of, taken = np.full(len(new), -1), set()
    for one, other in zip(news[order[fits[order]]].tolist(), olds[order[fits[order]]].tolist(), strict=True):
        if old_of[one] < 0 and other not in taken:
            old_of[one] = other
            taken.add(other)
    return old_of


def _ranks(scores: Array) -> Array:
    """The rank of each score, from 1. A row without a score has none."""
    scored = np.flatnonzero([isinstance(each, int | float) for each in scores])
    ranks = np.full(len(scores), None)
    ranks[scored[np.argsort(-scores[scored].astype(float), kind="stable")]] = range(1, len(scored) + 1)
    return ranks


def _unique_ids(given: Array, rows: Features) -> Array:
    """The given ids, with a new one for each that is missing or repeated."""
    ids, taken = given.copy(), set()
    for row, name in enumerate(ids.tolist()):
        ids[row] = None if name is None or (name in taken and _is_ours(name)) else str(name)
        taken.add(ids[row])
    boxes = shapely.bounds(rows.shapes).round(6 if rows.crs and rows.crs.is_geographic else 1)
    # A row goes on from the last one in the same place, or thousands there would take minutes.
    last_digests: dict[bytes, bytes] = {}
    for row in np.flatnonzero(is_blank(ids)).tolist():
        place = boxes[row].tobytes()
        digest = last_digests.get(place, place)
        while ids[row] is None or ids[row] in taken:
            digest = hashlib.blake2b(digest, digest_size=8).digest()
            letters, number = divmod(int.from_bytes(digest), 10_000)
            ids[row] = "".join(_LETTERS[letters // 20**power % 20] for power in range(4)) + f"-{number:04}"
        last_digests[place] = digest
        taken.add(ids[row])
    return ids
