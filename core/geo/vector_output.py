"""Writing vector layers and tables."""

import codecs
import glob
import re
import warnings
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.formats import VECTOR_DRIVERS
from fieldwalker.common.language import tr
from fieldwalker.common.staging import cannot_write
from fieldwalker.common.verdicts import SEARCHED_TABLE
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.crs import wkt_of
from fieldwalker.core.geo.vectors import Features, gdal_options

# Marks a table as one that a later run may replace.
MADE_HERE = "Made with Fieldwalker"

TABLE_SUFFIXES = (".xlsx", ".ods", ".csv")

_MANY_FIELDS = 30
_PLAIN_TYPES = ("float32", "float64", "int64", "object")
# Wide rows leave much of SQLite's usual pages empty.
_WIDE_PAGE_BYTES = 16384
_GEOMETRY_FIELD = "geom"
_APPENDABLE, _SPREADSHEETS = ("GPKG", "ESRI Shapefile"), ("CSV", "XLSX", "ODS")
# FlatGeobuf's index would put the rows in another order.
_LAYER_OPTIONS = {"GPKG": {"DESCRIPTION": MADE_HERE}, "FlatGeobuf": {"SPATIAL_INDEX": "NO"}}
_LAST_BYTES = {
    **dict.fromkeys((".csv", ".geojsonl", ".geojsons"), rb"\n"),
    **dict.fromkeys((".geojson", ".json"), rb"\]\s*\}\s+"),
    ".gml": rb"FeatureCollection>\s+",
    ".xsd": rb"schema>\s+",
    ".kml": rb"</kml>\s+",
    ".prj": rb"\]\]\s*",
    ".dbf": rb"\x1a",
}


def geometry_type(shapes: Array) -> str:
    """The type of a layer that can hold the geometries."""
    kinds = {shape.geom_type for shape in shapes}
    if kinds <= {"Polygon", "MultiPolygon"}:
        return "MultiPolygon" if "MultiPolygon" in kinds else "Polygon"
    return str(kinds.pop()) if len(kinds) == 1 else "Unknown"


def driver_of(path: Path) -> str:
    """GDAL's name for the format that a file's suffix names."""
    try:
        return VECTOR_DRIVERS.get(path.suffix.lower()) or str(pyogrio.detect_write_driver(str(path)))
    except ValueError as error:
        raise FieldwalkerError(
            tr("The name {} does not end in a known vector format. End it in .gpkg.").format(path.name)
        ) from error


def write_features(path: Path, batches: Iterable[Features], kind: str | None, layer: str | None = None) -> None:
    """Write at least one batch of one `kind` of geometry, in the format that the suffix names, and verify the file.

    The layer is named after the file unless `layer` names it. A GeoPackage keeps its other layers. A batch may hold
    its geometries as WKB.
    """
    driver, layer = driver_of(path), layer or usual_layer_name(path)
    if driver not in _APPENDABLE:
        batches = [Features.joined(list(batches))]
    rows = shapes = 0
    try:
        for index, batch in enumerate(batches):
            batch = replace(batch, shapes=as_wkb(batch.shapes))
            _write_batch(path, driver, layer, batch, None if driver in _SPREADSHEETS else kind, is_first=index == 0)
            rows, shapes = rows + len(batch), shapes + int(np.count_nonzero(batch.shapes))
        is_whole = _is_whole(path, driver, layer, rows, shapes if kind else 0)
    except (DataSourceError, DataLayerError) as error:
        raise cannot_write(path.name, error) from error
    if not is_whole:
        raise cannot_write(path.name, tr("the file is incomplete"))


def write_spreadsheet(path: Path, rows: Features) -> None:
    """Write rows for Excel, which reads a CSV's accents rightly only after a byte order mark."""
    write_features(path, [rows], None, "sites")
    if driver_of(path) == "CSV":
        path.write_bytes(codecs.BOM_UTF8 + path.read_bytes())


def table_of(rows: Sequence[Mapping[str, object]]) -> Features:
    """Rows without geometry. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    columns = {
        name: np.array([row[name] for row in rows], dtype=object if isinstance(first, str) else None)
        for name, first in rows[0].items()
    }
    return Features(np.full(len(rows), None), {name: _without_formulas(values) for name, values in columns.items()})


def usual_layer_name(path: Path) -> str:
    """The file's name, as far as a layer may have it."""
    # GeoPackage reserves these prefixes, and takes few special characters at the start of a name.
    is_allowed = path.stem[0].isalnum() and not path.stem.lower().startswith(("gpkg", "sqlite_", SEARCHED_TABLE))
    return path.stem if is_allowed else f"layer {path.stem}"


def as_wkb(shapes: Array) -> Array:
    """Geometries as WKB, unless they are that already."""
    return shapes if len(shapes) and isinstance(shapes[0], bytes) else np.asarray(shapely.to_wkb(shapes))


def _write_batch(path: Path, driver: str, layer: str, batch: Features, kind: str | None, is_first: bool) -> None:
    settings = {
        "layer": layer,
        "driver": driver,
        "geometry_type": kind,
        "crs": wkt_of(batch.crs) if kind else None,
        "append": not is_first,
        "layer_options": _LAYER_OPTIONS.get(driver),
    }
    is_multi = bool(kind and kind.startswith("Multi"))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        if driver == "GPKG" and kind and not is_multi and _is_wide_and_plain(batch):
            with gdal_options(OGR_SQLITE_PRAGMA=f"page_size={_WIDE_PAGE_BYTES}"):
                pyogrio.raw.write_arrow(_arrow_stream(batch), str(path), geometry_name=_GEOMETRY_FIELD, **settings)
            return
        columns = [_without_formulas(each) if driver == "CSV" else each for each in batch.columns.values()]
        pyogrio.raw.write(
            str(path),
            batch.shapes if kind else None,
            [np.ma.getdata(values) for values in columns],
            list(batch.columns),
            [np.ma.getmaskarray(values) if np.ma.is_masked(values) else None for values in columns],
            promote_to_multi=is_multi,
            encoding="UTF-8" if driver in ("CSV", "ESRI Shapefile") else None,
            **settings,
        )


def _is_wide_and_plain(batch: Features) -> bool:
    """Whether GDAL had better take it as Arrow's columns, which is several times as fast for numbers and text."""

    def is_plain(name: str, values: Array) -> bool:
        return (
            values.dtype.name in _PLAIN_TYPES
            and not np.ma.isMaskedArray(values)
            and name.lower() not in ("fid", _GEOMETRY_FIELD)
            and (values.dtype != object or set(map(type, values)) <= {str})
        )

    is_wide = len(batch) > 0 and len(batch.columns) >= _MANY_FIELDS
    return is_wide and all(starmap(is_plain, batch.columns.items()))


def _arrow_stream(batch: Features) -> object:
    import nanoarrow

    def column_of(values: Array) -> Any:
        if values.dtype == object:
            return nanoarrow.c_array(values.tolist(), nanoarrow.string())
        return nanoarrow.c_array(np.ascontiguousarray(values))

    columns = {name: column_of(values) for name, values in batch.columns.items()}
    columns[_GEOMETRY_FIELD] = nanoarrow.c_array(batch.shapes.tolist(), nanoarrow.binary())
    schema = nanoarrow.struct({name: column.schema for name, column in columns.items()})
    return nanoarrow.ArrayStream(nanoarrow.c_array_from_buffers(schema, len(batch), [None], children=columns.values()))


def _without_formulas(values: Array) -> Array:
    if values.dtype.kind != "O":
        return values
    texts = [re.sub(r"^(?=\s*[=+\-@])", "'", each) if isinstance(each, str) else each for each in values]
    return np.array(texts, dtype=object)


def _is_whole(path: Path, driver: str, layer: str, rows: int, shapes: int) -> bool:
    """Most of GDAL's drivers only log a failed write, as when the disk fills up. So the file is read back."""
    if driver == "GPKG":
        return bool(pyogrio.read_info(str(path), layer, force_feature_count=True)["features"] == rows)
    if not all(map(_ends_well, path.parent.glob(f"{glob.escape(path.stem)}.*"))):
        return False
    if not rows:
        return True
    with warnings.catch_warnings(action="ignore"):
        _, keys, wkb, _ = pyogrio.raw.read(str(path), 0, return_fids=True)
    return len(keys) == rows and (wkb is None or sum(each is not None for each in wkb) == shapes)


def _ends_well(path: Path) -> bool:
    """A file that is cut in its last row, or after it, may still give all its rows."""
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".ods"):
        return zipfile.is_zipfile(path)
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 40, 0))
        return suffix not in _LAST_BYTES or bool(re.search(_LAST_BYTES[suffix] + rb"\Z", file.read()))
