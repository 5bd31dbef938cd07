"""Changing some tables of an existing GeoPackage in one transaction, which a cancel or a full disk undoes whole.

The file stays the same file, so programs that have it open go on writing to it. New rows come from a draft that GDAL
wrote. Nothing else may open the file meanwhile: GDAL may bring its own SQLite, whose closing would drop our locks.
"""

import sqlite3
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from fieldwalker.common.staging import cannot_write
from fieldwalker.common.verdicts import STYLES_TABLE
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.vectors import Features

_WAIT_SECONDS = 60
# Tables with rows about other tables. A replaced table keeps its row in the first two, and so its place in the file.
_REGISTERS = ("gpkg_contents", "gpkg_geometry_columns")
_NOTES = ("gpkg_extensions", "gpkg_ogr_contents", "gpkg_data_columns", "gpkg_metadata_reference")
_SRS = "gpkg_spatial_ref_sys"
_ENVELOPE_BYTES = (0, 32, 48, 48, 64)


class TableInfo(NamedTuple):
    """A layer of a GeoPackage. A raster's table is no vector's, whatever its `fields`."""

    name: str
    description: str
    fields: list[str]
    is_vector: bool


def list_tables(path: Path) -> list[TableInfo]:
    """Its layers, in the order in which they were added, less QGIS's table of styles."""
    with _connected(path) as connection:
        rows = connection.execute("SELECT table_name, description, data_type FROM gpkg_contents ORDER BY rowid")
        return [
            TableInfo(name, text or "", list(_columns(connection, "main", name)), kind in ("features", "attributes"))
            for name, text, kind in rows.fetchall()
            if name != STYLES_TABLE
        ]


@contextmanager
def editing(path: Path, draft: Path) -> Iterator["Edit"]:
    """All changes are committed if the block succeeds. Other programs' changes wait until then."""
    with _connected(path) as connection:
        connection.execute("ATTACH ? AS draft", [str(draft)])
        connection.execute("BEGIN IMMEDIATE")
        yield Edit(connection)
        connection.execute("COMMIT")


@contextmanager
def _connected(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)) as connection:
            for index, name in enumerate(("ST_MinX", "ST_MinY", "ST_MaxX", "ST_MaxY")):
                connection.create_function(name, 1, partial(_bound, index))
            connection.create_function("ST_IsEmpty", 1, lambda blob: blob and blob[3] >> 4 & 1)
            connection.create_function("with_srs", 2, _with_srs)
            yield connection
    except sqlite3.Error as error:
        raise cannot_write(path, error) from error


class Edit:
    """An open transaction. Rows are named by their keys, which in the draft count from 1."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def has_table(self, table: str, schema: str = "main") -> bool:
        """Whether the file has a table of this name."""
        return bool(_columns(self._connection, schema, table))

    def rows(self, table: str, schema: str = "main") -> tuple[Array, Features]:
        """The keys of all rows, and the rows with their values as SQLite holds them. They have no CRS."""
        cursor = self._run("SELECT * FROM {}.{}", schema, table)
        names, rows = [each[0] for each in cursor.description], cursor.fetchall()
        columns = dict(zip(names, np.array(rows, dtype=object).reshape(-1, len(names)).T, strict=True))
        keys = columns.pop(self._key(table, schema))
        blobs = columns.pop(self._geometry(table, schema)[0], [None] * len(rows))
        wkb = np.array([blob and _wkb_of(blob) for blob in blobs], dtype=object)
        return keys.astype(np.int64), Features(shapely.from_wkb(wkb, on_invalid="fix"), columns)

    def replace_table(self, table: str) -> None:
        """Put the draft's table in place of the one of that name, or add it."""
        if old_column := self._geometry(table)[0]:
            self._run("DROP TABLE IF EXISTS main.{}", f"rtree_{table}_{old_column}")
        self._run("DROP TABLE IF EXISTS main.{}", table)
        for name in filter(self.has_table, _NOTES):
            self._run("DELETE FROM main.{} WHERE table_name = ? COLLATE NOCASE", name, values=[table])
        column, srs = self._geometry(table, "draft")[0], self._srs_for(table)
        self._create("table", table)
        fields = [name for name in _columns(self._connection, "draft", table) if name != column]
        self._connection.execute(self._insertion(table, fields, column, srs))
        if column and self.has_table(index := f"rtree_{table}_{column}", "draft"):
            self._create("table", index)
            self._run("INSERT INTO main.{0} SELECT * FROM draft.{0}", index)
        for name in (*_REGISTERS, *_NOTES[:2]):
            self._copy_entries(name, table, srs)
        self._create("trigger", table)

    def add_fields(self, table: str) -> None:
        """Give a table the fields of the draft's that it lacks."""
        own = {name.lower() for name in _columns(self._connection, "main", table)}
        for name, kind in self._draft_fields(table).items():
            if name.lower() not in own:
                self._run("ALTER TABLE main.{} ADD COLUMN {} {}", table, name, kind)

    def delete(self, table: str, keys: Iterable[int]) -> None:
        """Remove rows."""
        self._connection.executemany(_sql("DELETE FROM main.{} WHERE rowid = ?", table), ([key] for key in keys))

    def insert(self, table: str, keys: Iterable[tuple[int | None, int]]) -> list[int]:
        """Add rows of the draft, each as its key here (None for a new one) and there. Returns the keys here."""
        column, srs = self._geometry(table)
        text = self._insertion(table, list(self._draft_fields(table)), column, srs, self._key(table))
        added = [int(self._connection.execute(text, pair).lastrowid or 0) for pair in keys]
        if column and self.has_table(index := f"rtree_{table}_{column}"):
            box = self._run("SELECT min(minx), min(miny), max(maxx), max(maxy) FROM main.{}", index).fetchone()
        else:
            box = (None,) * 4
        self._connection.execute(
            "UPDATE main.gpkg_contents SET min_x = ?, min_y = ?, max_x = ?, max_y = ?, "
            "last_change = strftime('%Y-%m-%dT%H:%M:%fZ') WHERE table_name = ?",
            [*box, table],
        )
        return added

    def update(self, table: str, keys: Sequence[int], columns: Mapping[str, Array]) -> None:
        """Set some fields of rows."""
        for name, values in columns.items():
            text = _sql("UPDATE main.{0} SET {1} = ?1 WHERE rowid = ?2 AND {1} IS NOT ?1", table, name)
            self._connection.executemany(text, zip(values.tolist(), keys, strict=True))

    def _run(self, template: str, *names: str, values: Sequence[object] = ()) -> sqlite3.Cursor:
        return self._connection.execute(_sql(template, *names), values)

    def _key(self, table: str, schema: str = "main") -> str:
        return str(next(row[1] for row in self._run("PRAGMA {}.table_info({})", schema, table) if row[5]))

    def _geometry(self, table: str, schema: str = "main") -> tuple[str, int]:
        """The column and the id of its CRS. The column is empty for a table without geometry."""
        if not self.has_table("gpkg_geometry_columns", schema):
            return "", 0
        text = "SELECT column_name, srs_id FROM {}.gpkg_geometry_columns WHERE table_name = ? COLLATE NOCASE"
        return self._run(text, schema, values=[table]).fetchone() or ("", 0)

    def _draft_fields(self, table: str) -> dict[str, str]:
        others = (self._key(table, "draft"), self._geometry(table, "draft")[0])
        return {name: kind for name, kind in _columns(self._connection, "draft", table).items() if name not in others}

    def _insertion(self, table: str, fields: list[str], column: str, srs: int, key: str = "") -> str:
        """SQL that copies the draft's rows; with `key`, one row, from the keys that it is given."""
        pairs = [(_sql("{}", name),) * 2 for name in fields]
        if column:
            pairs.append((_sql("{}", column), _sql(f"with_srs({{}}, {srs:d})", self._geometry(table, "draft")[0])))
        if key:
            pairs.append((_sql("{}", key), "?"))
        names, values = (", ".join(side) for side in zip(*pairs, strict=True))
        parts = (_sql("INSERT INTO main.{}", table), f"({names}) SELECT", values, _sql("FROM draft.{}", table))
        return " ".join(parts) + (" WHERE rowid = ?" if key else "")

    def _create(self, kind: str, table: str) -> None:
        """Make a table, or its triggers, as the draft has them."""
        found = self._run("SELECT sql FROM draft.sqlite_master WHERE type = ? AND tbl_name = ?", values=[kind, table])
        for (text,) in found.fetchall():
            self._connection.execute(text)

    def _srs_for(self, table: str) -> int:
        """The file's id for the CRS of the draft's table. It is added if the file lacks it."""
        wanted = self._geometry(table, "draft")[1]
        entry = self._entries(_SRS, "srs_id", wanted)[0]
        known = self._run("SELECT srs_id, organization, organization_coordsys_id, definition FROM main.{}", _SRS)
        taken = set()
        for srs, authority, code, definition in known.fetchall():
            taken.add(srs)
            is_coded = (authority.upper(), code) == ("EPSG", wanted) and entry["organization"].upper() == "EPSG"
            if is_coded or (definition == entry["definition"] and (definition != "undefined" or srs == wanted)):
                return int(srs)
        srs = max(*taken, 100_000) + 1 if wanted in taken else wanted
        self._put(_SRS, {"definition_12_063": "undefined"} | entry | {"srs_id": srs})
        return int(srs)

    def _entries(self, register: str, key: str, value: object) -> list[dict[str, Any]]:
        cursor = self._run("SELECT * FROM draft.{} WHERE {} = ?", register, key, values=[value])
        return [dict(zip((each[0] for each in cursor.description), row, strict=True)) for row in cursor.fetchall()]

    def _copy_entries(self, register: str, table: str, srs: int) -> None:
        """Say of a table what the draft says of it."""
        entries = self._entries(register, "table_name", table) if self.has_table(register, "draft") else []
        place = None
        if self.has_table(register):
            text = "FROM main.{} WHERE table_name = ? COLLATE NOCASE"
            place = (self._run(f"SELECT rowid {text}", register, values=[table]).fetchone() or [None])[0]
            self._run(f"DELETE {text}", register, values=[table])
        elif entries:
            self._create("table", register)
        for entry in entries:
            self._put(register, entry | {"srs_id": srs}, place)

    def _put(self, register: str, entry: Mapping[str, object], place: int | None = None) -> None:
        names = [name for name in _columns(self._connection, "main", register) if name in entry]
        row = {name: entry[name] for name in names} | ({} if place is None else {"rowid": place})
        text = " ".join(
            ["INSERT INTO main.{} (", ", ".join(["{}"] * len(row)), ") VALUES (", ", ".join("?" * len(row)), ")"]
        )
        self._run(text, register, *row, values=list(row.values()))


def _sql(template: str, *names: str) -> str:
    """SQL with quoted names in its braces, so that users' names stay names."""
    return template.format(*('"' + name.replace('"', '""') + '"' for name in names))


def _columns(connection: sqlite3.Connection, schema: str, table: str) -> dict[str, str]:
    """The type of each column. Empty if there is no such table."""
    try:
        return {row[1]: row[2] for row in connection.execute(_sql("PRAGMA {}.table_info({})", schema, table))}
    except sqlite3.OperationalError:
        # A user's view may need functions that only GDAL has.
        return {}


def _wkb_of(blob: bytes) -> bytes:
    """A geometry is stored as a header, an optional envelope, and then WKB."""
    return blob[8 + _ENVELOPE_BYTES[blob[3] >> 1 & 7] :]


def _bound(index: int, blob: bytes | None) -> float | None:
    """West, south, east or north, which the triggers of a spatial index ask for."""
    if blob is None:
        return None
    if blob[3] >> 1 & 7:
        west, east, south, north = struct.unpack_from("<4d" if blob[3] & 1 else ">4d", blob, 8)
        return float((west, south, east, north)[index])
    return float(shapely.from_wkb(_wkb_of(blob)).bounds[index])


def _with_srs(blob: bytes | None, srs: int) -> bytes | None:
    return blob and blob[:4] + struct.pack("<i" if blob[3] & 1 else ">i", srs) + blob[8:]
