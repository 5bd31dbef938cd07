"""A site's stored values in words, as the panel, the gazetteer and the field package all give them."""

from __future__ import annotations

import re
from collections.abc import Mapping

from .language import tr
from .verdicts import (
    ACCEPTED,
    CONFIDENCE_FIELD,
    ENTRY_FIELD,
    FEW_POINTS_FIELD,
    NOTE_FIELD,
    POINTS_FIELD,
    REJECTED,
    TYPE_FIELD,
    UNSURE,
    VERDICT_FIELD,
)

# Such an outline is called round, and its bearing is left out.
_ROUND = 0.9


def verdict_words() -> dict[str, str]:
    """By stored verdict."""
    return {ACCEPTED: tr("accepted"), REJECTED: tr("rejected"), UNSURE: tr("unsure"), "": tr("not reviewed")}


def kind_words() -> dict[str, str]:
    """By usual type of site."""
    return {"mound": tr("mound"), "pit": tr("pit"), "ring": tr("ring"), "hearth": tr("hearth"), "kiln": tr("kiln")}


def kind_in_words(kind: str) -> str:
    """A usual type in the user's language, and any other as it is."""
    return kind_words().get(kind, kind)


def confidence_words() -> dict[str, str]:
    """By stored confidence."""
    return {"low": tr("low"), "medium": tr("medium"), "high": tr("high")}


def sizes_in_words(values: Mapping[str, object], *, is_full: bool = False) -> list[str]:
    """The measured sizes, with units. The height or the depth is left out if it is under a quarter of the other.

    >>> sizes_in_words({"length": 12.0, "width": 9.5, "height": 0.8, "depth": 0.1})
    ['12.0 × 9.5 m', '0.80 m high']
    """
    known = {name: value for name, value in values.items() if isinstance(value, (int, float)) and value == value}
    length, width, height, depth = (known.get(name, 0) for name in ("length", "width", "height", "depth"))
    sizes = []
    if length and width:
        sizes.append(f"{length:.1f} × {width:.1f} m")
    elif known.get("diameter"):
        sizes.append(tr("{:.0f} m across").format(known["diameter"]))
    if height > depth / 4:
        sizes.append(tr("{:.2f} m high").format(height))
    if depth > height / 4:
        words = tr("with a hollow {:.2f} m deep") if is_full and height > depth else tr("{:.2f} m deep")
        sizes.append(words.format(depth))
    if is_full and known.get("volume"):
        sizes.append(tr("volume {:,.0f} m³").format(known["volume"]))
    if is_full and "bearing" in known and width < _ROUND * length:
        sizes.append(tr("long axis at {:.0f}°").format(known["bearing"]))
    if known.get(FEW_POINTS_FIELD):
        sizes.append(tr("only {} ground points").format(known.get(POINTS_FIELD, 0)))
    return sizes


def waypoint_description(values: Mapping[str, object]) -> str:
    """All that a GPS is to show of a row, whose fields' names are in lower case."""
    verdict, confidence = str(values.get(VERDICT_FIELD) or ""), str(values.get(CONFIDENCE_FIELD) or "")
    parts = [
        kind_in_words(str(values.get(TYPE_FIELD) or values.get("class") or "")),
        verdict and verdict_words().get(verdict, verdict),
        confidence and tr("confidence: {}").format(confidence_words().get(confidence, confidence)),
        ", ".join(sizes_in_words(values)),
        values.get(ENTRY_FIELD),
        values.get(NOTE_FIELD),
    ]
    return printable("; ".join(str(part) for part in parts if part))


def share_in_words(missing: float, whole: float) -> str:
    """A sentence on the share of an area that had no heights."""
    if not missing:
        return tr("The DEM had heights for the whole area, so all of it was searched.")
    return tr("{:.1%} of the area had no heights, and was not searched.").format(max(missing / whole, 0.001))


def printable(text: str) -> str:
    r"""The text with spaces for the characters that XML cannot hold.

    >>> printable("a\x0bb\nc")
    'a b\nc'
    """
    return re.sub(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]", " ", text)
