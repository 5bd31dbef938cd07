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

# The table of a GeoPackage that holds the ground of each search.
SEARCHED_TABLE = "searched"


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
            "{} holds verdicts, notes or rows of your own, which this run could not keep. Choose another name for "
            "the output."
        ).format(layer)
    )
