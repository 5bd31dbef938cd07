"""The table of a GeoPackage that holds the ground of each search, so that it travels with the file."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from pyproj import CRS

from fieldwalker.common.overwriting import split_table
from fieldwalker.common.verdicts import SEARCH_FIELD, SEARCHED_TABLE
from fieldwalker.core.geo.geopackage import Edit, list_tables
from fieldwalker.core.geo.layer_target import LayerTarget, is_existing_geopackage, own_table_name
from fieldwalker.core.geo.sources import VectorInput, VectorSource, vector_source
from fieldwalker.core.geo.vector_output import write_features
from fieldwalker.core.geo.vectors import (
    Features,
    column_names,
    distinct_values,
    layer_crs_of,
    layer_name,
    read_stored_rows,
)
from fieldwalker.core.survey.footprint import converted
from fieldwalker.core.survey.record import Searched, parse_searches

_LAYER_FIELD = "layer"


def searches_behind(layer: VectorInput) -> list[Searched]:
    """The searches that a layer's rows come from, and those that its file records although they found nothing."""
    source = vector_source(layer)
    texts = distinct_values(source, SEARCH_FIELD) if SEARCH_FIELD in column_names(source) else ()
    stored = _stored_searches(Path(split_table(source.origin)[0] if source.origin else source.path))
    by_text, crs = {each.record.text: each for _, each in stored}, layer_crs_of(source)
    found = {each.text: by_text.get(each.text) or Searched.recalled(each, crs) for each in parse_searches(texts)}
    # A copy may be a selection, which stands only for the searches of its own rows.
    if not source.origin and stored:
        table = layer_name(source).lower()
        found |= {each.record.text: each for owner, each in stored if owner.lower() == table}
    if source.crs and crs != layer_crs_of(replace(source, crs=None)):
        # The CRS that the user has assigned to the layer holds for its ground too.
        return [replace(each, crs=crs) for each in found.values()]
    return list(found.values())


def draft_searches(target: LayerTarget, searches: Sequence[Searched], crs: CRS | None, keeps_earlier: bool) -> str:
    """Add the searches whose ground is known to the draft of a GeoPackage, and return the name of their table."""
    known = [each for each in searches if each.shape is not None and each.is_exact]
    table, is_there = _table_in(target.path)
    if not (known and target.is_geopackage):
        return table
    # The table keeps its CRS for as long as it has rows that this layer's will not replace.
    if is_there and (keeps_earlier or any(owner != target.table for owner, _ in _stored_searches(target.path))):
        crs = layer_crs_of(VectorSource(str(target.path), table))
    texts = {
        _LAYER_FIELD: [target.table] * len(known),
        "date": [each.date for each in known],
        "dem": [each.dem for each in known],
        "model": [each.record.settings.get("model") for each in known],
        "settings": [json.dumps(each.record.settings, ensure_ascii=False) for each in known],
        "version": [each.version for each in known],
        SEARCH_FIELD: [each.record.text for each in known],
    }
    columns = {"km2": np.array([each.record.km2 for each in known], dtype=float)}
    columns |= {name: np.array(values, dtype=object) for name, values in texts.items()}
    shapes = np.array([converted(each.shape, each.crs, crs) for each in known], dtype=object)
    write_features(target.draft, [Features(shapes, columns, crs)], "MultiPolygon", table)
    return table


def publish_searches(edit: Edit, table: str, layer: str, replaces_all: bool) -> None:
    """Add the drafted searches of a layer, in place of equal ones or of all its earlier ones."""
    is_drafted = edit.has_table(table, "draft")
    if not edit.has_table(table):
        if is_drafted:
            edit.replace_table(table)
        return
    keys, rows = edit.rows(table)
    new_keys, new_rows = edit.rows(table, "draft") if is_drafted else (keys[:0], rows[:0])
    repeated = set(new_rows.columns[SEARCH_FIELD])
    is_outdated = [
        owner == layer and (replaces_all or text in repeated)
        for owner, text in zip(rows.columns[_LAYER_FIELD], rows.columns[SEARCH_FIELD], strict=True)
    ]
    if is_drafted and all(is_outdated):
        edit.replace_table(table)
        return
    edit.delete(table, keys[np.array(is_outdated, dtype=bool)].tolist())
    if is_drafted:
        edit.insert(table, ((None, key) for key in new_keys.tolist()))


def _table_in(path: Path) -> tuple[str, bool]:
    """The name of the table of searches, and whether the file has it."""
    tables = list_tables(path) if is_existing_geopackage(path) else []
    name = own_table_name(tables, SEARCHED_TABLE)
    return name, any(each.name == name for each in tables)


def _stored_searches(path: Path) -> list[tuple[str, Searched]]:
    """The searches that a file records, each with the name of its layer."""
    table, is_there = _table_in(path)
    if not is_there:
        return []
    rows = read_stored_rows(VectorSource(str(path), table))[1]
    columns = (rows.columns[name] for name in (_LAYER_FIELD, SEARCH_FIELD, "dem", "date", "version"))
    return [
        (str(owner), Searched(search, shape, rows.crs, True, *details))
        for shape, owner, text, *details in zip(rows.shapes, *columns, strict=True)
        for search in parse_searches([text])
    ]
