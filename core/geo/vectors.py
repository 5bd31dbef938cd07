"""Features, and reading them from vector layers."""

import threading
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import CRS

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.names import find_name, plain_name
from fieldwalker.common.verdicts import COMPANION_TABLES, ID_FIELD, SEARCHED_TABLE
from fieldwalker.core.arrays import Array, Geometries
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.crs import convert_shapes, impossible_points, layer_crs, metric_crs
from fieldwalker.core.geo.sources import VectorInput, VectorSource, refuse_misread_path, vector_source

BATCH_ROWS = 50_000
# Among the names of columns, the key of each row.
KEY = "$id"
_MOST_NAMED = 20
# GDAL's options hold for the whole process, and two threads would restore them in the wrong order.
_ONE_AT_A_TIME = threading.RLock()


@dataclass(frozen=True)
class Features:
    """Geometries with columns of attributes."""

    shapes: Array
    columns: dict[str, Array] = field(default_factory=dict)
    crs: CRS | None = None

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The rows of all parts, which must have the same columns and CRS."""
        columns = {}
        for name in parts[0].columns:
            values = [part.columns[name] for part in parts]
            library: Any = np.ma if any(map(np.ma.is_masked, values)) else np
            columns[name] = library.concatenate(values)
        return cls(np.concatenate([part.shapes for part in parts]), columns, parts[0].crs)

    @classmethod
    def of_points(cls, points: Array, crs: CRS | None) -> Self:
        """Points without attributes, from their x and y."""
        return cls(np.asarray(shapely.points(points)), {}, crs)

    @classmethod
    def of_geodataframe(cls, frame: Any) -> Self:
        """The rows of a GeoDataFrame or a GeoSeries. Columns that are not numbers become text."""
        columns = {}
        for name in getattr(frame, "columns", ()):
            if name == frame.geometry.name:
                continue
            column = frame[name]
            if column.dtype.kind not in "biuf":
                column = column.astype(str).astype(object).where(column.notna(), None)
            elif column.hasnans:
                column = column.astype(float)
            columns[_free_name(str(name))] = np.asarray(column)
        return cls(np.asarray(frame.geometry), columns, frame.crs)

    def __len__(self) -> int:
        """The number of rows."""
        return len(self.shapes)

    def __getitem__(self, rows: Array | slice) -> Self:
        """The rows that a mask, indices or a slice pick."""
        return replace(self, shapes=self.shapes[rows], columns={k: v[rows] for k, v in self.columns.items()})

    @property
    def centres(self) -> Array:
        """The x and y of each centroid."""
        return np.asarray(shapely.get_coordinates(shapely.centroid(self.shapes)))

    def column(self, name: str) -> Array | None:
        """The values of a column, however its name is spelled. None if there is no such column."""
        own = find_name(name, self.columns)
        return None if own is None else self.columns[own]

    def with_columns(self, columns: dict[str, Array]) -> Self:
        """A copy with these columns added, in place of any of the same name in whatever case."""
        kept = {name: each for name, each in self.columns.items() if name in columns or plain_name(name) not in columns}
        return replace(self, columns=kept | columns)

    def without(self, names: Collection[str]) -> Self:
        """A copy that lacks these columns."""
        return replace(self, columns={name: each for name, each in self.columns.items() if name not in names})

    def beside_own(self, columns: dict[str, Array], ours: Collection[str] = ()) -> Self:
        """`with_columns`, but a field that has one of the names and is not `ours` is kept, with `old_` before it."""
        renamed = {}
        for name, values in self.columns.items():
            is_in_the_way = plain_name(name) in columns and plain_name(name) not in ours
            free_name = name
            while is_in_the_way and find_name(free_name, self.columns):
                free_name = f"old_{free_name}"
            renamed[free_name] = values
        return replace(self, columns=renamed).with_columns(columns)

    def has_columns(self, names: Iterable[str]) -> bool:
        """Whether it has all of them, however they are spelled."""
        return all(find_name(name, self.columns) for name in names)

    def to_crs(self, crs: CRS | None) -> Self:
        """A copy in another CRS. Where either side has none, coordinates stay as they are."""
        return replace(self, shapes=convert_shapes(self.shapes, self.crs, crs), crs=crs)

    def in_place_order(self) -> Self:
        """A copy sorted from south to north, so that what follows does not depend on the order of rows."""
        return self[np.lexsort(self.centres.round(3).T)]

    def in_metres(self) -> Self:
        """A copy in a CRS whose distances are true metres."""
        return self.to_crs(metric_crs(self.crs, self.shapes))

    def to_geodataframe(self) -> Any:
        """The rows as a GeoDataFrame, with missing values for gaps. It needs GeoPandas."""
        import geopandas  # type: ignore[import-untyped, import-not-found, unused-ignore]

        columns = {
            name: as_objects(each, len(self)) if np.ma.is_masked(each) else each for name, each in self.columns.items()
        }
        return geopandas.GeoDataFrame(columns, geometry=self.shapes, crs=self.crs)


@contextmanager
def gdal_options(**options: Any) -> Iterator[None]:
    """Set options of pyogrio's GDAL for a while."""
    with _ONE_AT_A_TIME:
        before = {name: pyogrio.get_gdal_config_option(name) for name in options}
        pyogrio.set_gdal_config_options(options)
        try:
            yield
        finally:
            pyogrio.set_gdal_config_options(before)


@contextmanager
def _reading(source: VectorSource) -> Iterator[None]:
    refuse_misread_path(source.path)
    # QGIS sets this to "" for its whole process, and a script there would then misread a shapefile's accents.
    encoding = pyogrio.get_gdal_config_option("SHAPE_ENCODING") or None
    with gdal_options(SHAPE_ENCODING=encoding), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Measured .M. geometry|Non closed ring")
        try:
            yield
        except (DataSourceError, DataLayerError) as error:
            raise FieldwalkerError(
                tr("Cannot read {}: {}. Check the file.").format(source, str(error).rstrip("."))
            ) from error


def _no_geometry(source: VectorSource) -> FieldwalkerError:
    return FieldwalkerError(tr("{} has no geometry. Load it in QGIS as points or polygons first.").format(source))


def layer_name(source: VectorSource) -> str:
    """The table that a source stands for."""
    if source.layer is not None:
        return source.layer
    names = [name for name, kind in pyogrio.list_layers(source.path) if kind is not None]
    if any(name.startswith(SEARCHED_TABLE) for name in names):
        names = [name for name in names if not name.startswith(COMPANION_TABLES)] or names
    if not names:
        raise _no_geometry(source)
    if len(names) > 1:
        raise FieldwalkerError(
            tr("{} contains several layers ({}). Name the one to use.").format(source, ", ".join(names))
        )
    return str(names[0])


def column_names(vector: VectorInput) -> list[str]:
    """The names of a layer's attributes."""
    source = vector_source(vector)
    with _reading(source):
        return list(pyogrio.read_info(source.path, layer_name(source))["fields"])


def layer_crs_of(vector: VectorInput) -> CRS | None:
    """A layer's CRS."""
    source = vector_source(vector)
    with _reading(source):
        return layer_crs(source.crs or pyogrio.read_info(source.path, layer_name(source))["crs"], str(source))


def find_column(vector: VectorInput, name: str) -> str | None:
    """The layer's own spelling of a field's name, if it has that field."""
    return find_name(name, column_names(vector))


def count_features(vector: VectorInput) -> int:
    """The number of rows in a layer."""
    source = vector_source(vector)
    with _reading(source):
        return int(pyogrio.read_info(source.path, layer_name(source), force_feature_count=True)["features"])


def distinct_values(vector: VectorInput, column: str) -> set[object]:
    """The values that occur in a column."""
    source = vector_source(vector)
    found: set[object] = set()
    with _reading(source):
        layer, column = layer_name(source), find_column(source, column) or column
        for start in range(0, count_features(source), BATCH_ROWS):
            rows = {"skip_features": start, "max_features": BATCH_ROWS}
            found.update(pyogrio.raw.read(source.path, layer, columns=[column], read_geometry=False, **rows)[3][0])
    return found


def read_batches(vector: VectorInput, columns: Collection[str] = ()) -> Iterator[Features]:
    """Yield a layer in at least one batch, as valid flat geometries, and log what was repaired or skipped.

    Fields are found however they are spelled, and come under the names in `columns`. Those may name the rows' key.
    """
    source = vector_source(vector)
    with _reading(source):
        layer = layer_name(source)
        info = pyogrio.read_info(source.path, layer, force_feature_count=True)
    if info["geometry_type"] is None:
        raise _no_geometry(source)
    stored = {name: name if name in info["fields"] else find_name(name, info["fields"]) for name in columns}
    stored |= {name: KEY for name, own in stored.items() if not own and find_name(name, [KEY, info["fid_column"]])}
    if absent := [name for name, own in stored.items() if own is None]:
        raise FieldwalkerError(tr("{} has no field '{}'. Choose another layer or field.").format(source, absent[0]))
    crs = layer_crs(source.crs or info["crs"], str(source))
    skipped = repaired = 0
    for start in range(0, max(info["features"], 1), BATCH_ROWS):
        with _reading(source):
            meta, keys, wkb, values = pyogrio.raw.read(
                source.path,
                layer,
                columns=list(set(stored.values()) - {KEY}),
                return_fids=True,
                force_2d=True,
                skip_features=start,
                max_features=BATCH_ROWS,
            )
        shapes = shapely.from_wkb(wkb, on_invalid="fix")
        invalid = ~shapely.is_valid(shapes) & ~shapely.is_missing(shapes)
        shapes[invalid] = shapely.make_valid(shapes[invalid], method="structure", keep_collapsed=False)
        usable = np.isfinite(shapely.bounds(shapes)).all(axis=1)
        skipped += int(np.sum(~usable))
        repaired += int(np.sum(invalid & usable))
        usable[usable] = ~_strays(source, shapes[usable], start + np.flatnonzero(usable), crs)
        read = dict(zip(meta["fields"], values, strict=True)) | {KEY: keys}
        yield Features(shapes, {name: read[own] for name, own in stored.items()}, crs)[usable]
    if skipped or repaired:
        log.warning(
            tr("{}: features without geometry are skipped ({}), and invalid ones are repaired ({}).").format(
                source, skipped, repaired
            )
        )


def _strays(source: VectorSource, shapes: Array, rows: Array, crs: CRS | None) -> Array:
    """Which geometries have impossible coordinates; the log names them. If most have, the CRS is to blame instead."""
    corners = shapely.bounds(shapes).reshape(-1, 2)
    is_impossible = impossible_points(corners, crs).reshape(-1, 2)
    strays = is_impossible.any(axis=1)
    if strays.sum() > len(shapes) / 2:
        return np.zeros(len(shapes), dtype=bool)
    for index in np.flatnonzero(strays)[:_MOST_NAMED]:
        x, y = corners[2 * index + is_impossible[index].argmax()]
        log.warning(
            tr("{}: row {} is left out, because its coordinates {:.10g}, {:.10g} are impossible.").format(
                source, _row_name(source, int(rows[index])), x, y
            )
        )
    if strays.sum() > _MOST_NAMED:
        log.warning(tr("{}: more such rows are left out ({:,}).").format(source, strays.sum() - _MOST_NAMED))
    return np.asarray(strays)


def _row_name(source: VectorSource, row: int) -> str:
    """Its number from 1, with its name or id if it has one."""
    fields = [own for name in ("id", ID_FIELD, "name") if (own := find_column(source, name))]
    with _reading(source):
        values = pyogrio.raw.read(
            source.path, layer_name(source), columns=fields, read_geometry=False, skip_features=row, max_features=1
        )[3]
    return f"{row + 1} ({', '.join(str(each[0]) for each in values)})" if fields else str(row + 1)


def read_features(vector: VectorInput, columns: Collection[str] = ()) -> Features:
    """A whole layer, with the named columns."""
    return Features.joined(list(read_batches(vector, columns)))


def read_whole_rows(vector: VectorInput) -> Features:
    """A whole layer with all its columns, to be written again. Whole numbers keep their type and gaps."""
    return read_whole_rows_and(vector, ())[0]


def read_whole_rows_and(vector: VectorInput, names: Collection[str]) -> tuple[Features, dict[str, Array]]:
    """`read_whole_rows`, and from the same reading some columns by the names that `read_batches` takes."""
    source = vector_source(vector)
    with _reading(source):
        info = pyogrio.read_info(source.path, layer_name(source))
    features, columns = read_features(source, [*info["fields"], *names]), {}
    for name, dtype in zip(info["fields"], info["dtypes"], strict=True):
        columns[_free_name(name)] = _as_stored(features.columns[name], dtype)
    return replace(features, columns=columns), {name: features.columns[name] for name in names}


def _free_name(name: str) -> str:
    """A GeoPackage keeps two names for its key and its geometry."""
    return f"old_{name}" if name.lower() in ("fid", "geom") else name


def read_stored_rows(
    vector: VectorInput, columns: Collection[str] | None = None, has_shapes: bool = True
) -> tuple[Array, Features]:
    """The keys of all rows and the rows themselves, with nothing repaired or skipped. Geometries may be None."""
    source = vector_source(vector)
    with _reading(source):
        meta, keys, wkb, values = pyogrio.raw.read(
            source.path, source.layer, columns=columns, read_geometry=has_shapes, return_fids=True
        )
    shapes = np.full(len(keys), None) if wkb is None else shapely.from_wkb(wkb, on_invalid="fix")
    stored = {name: _as_stored(*pair) for name, *pair in zip(meta["fields"], values, meta["dtypes"], strict=True)}
    return keys, Features(shapes, stored, layer_crs(meta["crs"], str(source)))


def _as_stored(values: Array, dtype: str) -> Array:
    """Whole numbers with gaps are read as floats."""
    if values.dtype.kind == "f" and dtype.startswith(("int", "bool")):
        return np.ma.masked_array(np.nan_to_num(values).astype(dtype), np.isnan(values))
    return values


def polygons_of_rings(rings: Array) -> Geometries:
    """A polygon for each ring, from x and y by ring and vertex. It is three times as fast as `shapely.polygons`."""
    closed = np.concatenate([rings, rings[:, :1]], axis=1)
    each = np.arange(len(rings) + 1)
    offsets = (each * closed.shape[1], each)
    return np.asarray(shapely.from_ragged_array(shapely.GeometryType.POLYGON, closed.reshape(-1, 2), offsets))


def is_blank(column: Array) -> Array:
    """Which rows have no value, or only spaces.

    >>> is_blank(np.array(["a", " ", None, 0], dtype=object)).tolist(), is_blank(np.array([np.nan, 0])).tolist()
    ([False, True, True, False], [True, False])
    """
    if column.dtype.kind == "O":
        return np.array([each is None or (isinstance(each, str) and not each.strip()) for each in column], dtype=bool)
    return np.asarray(np.ma.getmaskarray(column) | (np.ma.getdata(column) != np.ma.getdata(column)))


def as_objects(column: Array | None, length: int) -> Array:
    """A copy of a column as Python's values, with None for blanks. A column that is not there is all blank."""
    if column is None:
        return np.full(length, None)
    return np.where(is_blank(column), np.array(None), np.ma.getdata(column).astype(object))


def value_names(column: Array) -> list[str]:
    """A column as the names of classes, in their plain spelling. A missing value has the empty name.

    >>> value_names(np.array([" Mound", 2.0, None, np.nan], dtype=object))
    ['mound', '2', '', '']
    """
    known = (value if value is not None and value == value else "" for value in column.tolist())
    return [f"{value:.15g}" if isinstance(value, float) else plain_name(str(value)) for value in known]
