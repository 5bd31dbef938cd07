"""The fields of a layer of detections that both processes know. Stored values are never translated."""

from __future__ import annotations

from collections.abc import Collection

from .errors import FieldwalkerError
from .language import tr
from .names import find_name

VERDICT_FIELD, TYPE_FIELD = "verdict", "site_type"
CONFIDENCE_FIELD, NOTE_FIELD, REVIEWER_FIELD, DATE_FIELD = "confidence", "site_note", "verdict_by", "verdict_on"
REVIEW_FIELDS = (VERDICT_FIELD, TYPE_FIELD, CONFIDENCE_FIELD, NOTE_FIELD)
ACCEPTED, REJECTED, UNSURE = "accepted", "rejected", "unsure"

ID_FIELD, ORIGIN_FIELD, SEARCH_FIELD = "site_id", "origin", "search"
DETECTED, DRAWN = "detected", "drawn"

SIZE_FIELDS = ("diameter", "length", "width", "bearing", "height", "depth", "volume", "altitude")
# Released layers lack these, so their users may have added fields of the same names.
_LATER_SIZES = ("length", "width", "bearing", "altitude")

# In a survey of point clouds: the ground points in the outline, and 1 if they are few.
POINTS_FIELD, FEW_POINTS_FIELD = "ground_pts", "few_points"

STATUS_FIELD, ENTRY_FIELD, DISTANCE_FIELD, RECORD_FIELD = "status", "reg_id", "reg_dist", "reg_info"
KNOWN, NEW, NOT_SEEN = "known", "new", "not_seen"

# The tables that go with a GeoPackage's detections: the ground of each search, the register's entries on it, those of
# them without a detection, and the part of the area that had no heights.
SEARCHED_TABLE, REGISTER_TABLE, NOT_SEEN_TABLE, NO_HEIGHTS_TABLE = "searched", "compared_with", "not_seen", "no_heights"
COMPANION_TABLES = (SEARCHED_TABLE, REGISTER_TABLE, NOT_SEEN_TABLE, NO_HEIGHTS_TABLE)
DETECTIONS_TABLE, STYLES_TABLE = "detections", "layer_styles"


def companion_of(table: str, kind: str) -> str:
    """The name of one of the tables that go with a table of detections.

    >>> companion_of("detections", NOT_SEEN_TABLE), companion_of("road", NOT_SEEN_TABLE)
    ('not_seen', 'not_seen_road')
    """
    return kind if table.lower() == DETECTIONS_TABLE else f"{kind}_{table}"


def review_fields_among(names: Collection[str]) -> list[str]:
    """A layer's fields of a review, in its own spelling. Without a verdict, `confidence` is another program's."""
    if find_name(VERDICT_FIELD, names) is None:
        return []
    return [own for name in REVIEW_FIELDS if (own := find_name(name, names))]


def users_size_fields(names: Collection[str]) -> list[str]:
    """Those SIZE_FIELDS that are not Fieldwalker's to write in a layer with these fields.

    >>> users_size_fields(["height"]), users_size_fields(SIZE_FIELDS), users_size_fields(["height", "Width"])
    ([], [], ['length', 'width', 'bearing', 'altitude'])
    """
    present = [name for name in _LATER_SIZES if find_name(name, names)]
    return list(_LATER_SIZES) if 0 < len(present) < len(_LATER_SIZES) else []


def would_lose_work(layer: object) -> FieldwalkerError:
    """The error for an output that holds the user's work and cannot be updated."""
    return FieldwalkerError(
        tr(
            "{} contains verdicts, notes or rows of your own, which would be lost. Choose another name for the output."
        ).format(layer)
    )
