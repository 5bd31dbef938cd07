"""Joining rows whose columns differ."""

import numpy as np

from fieldwalker.common.names import find_name
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.vectors import Features, as_objects, is_blank


def stacked(kept: Features, added: Features) -> Features:
    """The rows of both, which are in one CRS, with the columns of both."""
    names = [*kept.columns, *(name for name in added.columns if not find_name(name, kept.columns))]
    columns = {name: _stacked(kept, added, name) for name in names}
    return Features(np.concatenate([kept.shapes, added.shapes]), columns, added.crs)


def _stacked(kept: Features, added: Features, name: str) -> Array:
    """One column of both, in the type that the file has, and empty where one of them lacks it."""
    parts = [rows.column(name) for rows in (kept, added)]
    model = next(part for part in parts if part is not None)
    values = [as_objects(part, len(rows)) for rows, part in zip((kept, added), parts, strict=True)]
    # A file without rows, or with only whole numbers so far, may not tell that a field holds fractions.
    is_widened = parts[1] is not None and (not len(kept) or parts[1].dtype.kind in "fO")
    return column_like(np.concatenate(values), parts[1] if is_widened and parts[1] is not None else model)


def column_like(values: Array, model: Array) -> Array:
    """Python's values, with None for missing ones, as a column of another's type."""
    if model.dtype.kind == "O":
        return values.astype(object)
    is_missing = is_blank(values.astype(object))
    column = np.zeros(len(values), dtype=model.dtype)
    column[~is_missing] = values[~is_missing]
    return np.ma.masked_array(column, is_missing)
