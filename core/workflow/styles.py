"""The styles that a survey carries inside its file, in the table where QGIS and QField look for them."""

import re
from collections.abc import Mapping

import numpy as np

from fieldwalker.common.styles import translated_style
from fieldwalker.common.verdicts import STYLES_TABLE
from fieldwalker.core.geo.geopackage import Edit
from fieldwalker.core.geo.vectors import Features

SURVEY_STYLE = "survey"

_TABLE_FIELD = "f_table_name"


def style_text(name: str, geometry: str = "Polygon") -> str:
    """A style's QML. One that was written for points also serves other kinds of `geometry`."""
    symbol = "fill" if "Polygon" in geometry else "line" if "Line" in geometry else "marker"
    return re.sub(r'(<symbol name="\d+" type=")marker', rf"\g<1>{symbol}", translated_style(name))


def style_rows(styles: Mapping[str, str]) -> Features:
    """The rows that make each QML the default of its table."""
    texts = {
        **dict.fromkeys(("f_table_catalog", "f_table_schema", "styleSLD", "description", "owner", "ui"), ""),
        "f_geometry_column": "geom",
        "styleName": "Fieldwalker",
    }
    columns = {name: np.full(len(styles), text, dtype=object) for name, text in texts.items()}
    columns[_TABLE_FIELD] = np.array(list(styles), dtype=object)
    columns["styleQML"] = np.array(list(styles.values()), dtype=object)
    columns["useAsDefault"] = np.ones(len(styles), dtype=bool)
    columns["update_time"] = np.full(len(styles), np.datetime64("now", "ms"))
    return Features(np.full(len(styles), None), columns)


def publish_styles(edit: Edit) -> None:
    """Add the drafted styles of those tables that have none, since the user may have saved their own."""
    if not edit.has_table(STYLES_TABLE):
        edit.replace_table(STYLES_TABLE)
        return
    styled = set(edit.rows(STYLES_TABLE)[1].columns[_TABLE_FIELD])
    keys, drafted = edit.rows(STYLES_TABLE, "draft")
    pairs = zip(keys.tolist(), drafted.columns[_TABLE_FIELD], strict=True)
    edit.add_fields(STYLES_TABLE)
    edit.insert(STYLES_TABLE, ((None, key) for key, table in pairs if table not in styled))
