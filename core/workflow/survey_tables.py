"""The tables that go with a survey's detections: the register's entries, the ground without heights, and styles."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyogrio
import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.names import find_name
from fieldwalker.common.overwriting import split_table, table_address
from fieldwalker.common.staging import draft_of
from fieldwalker.common.verdicts import (
    DETECTIONS_TABLE,
    ENTRY_FIELD,
    KNOWN,
    NO_HEIGHTS_TABLE,
    NOT_SEEN,
    NOT_SEEN_TABLE,
    RECORD_FIELD,
    REGISTER_TABLE,
    REJECTED,
    STATUS_FIELD,
    STYLES_TABLE,
    VERDICT_FIELD,
    companion_of,
    users_size_fields,
)
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.geopackage import Edit, editing, list_tables
from fieldwalker.core.geo.layer_target import is_existing_geopackage, layer_target
from fieldwalker.core.geo.sources import VectorInput, VectorSource, vector_source
from fieldwalker.core.geo.stacking import stacked
from fieldwalker.core.geo.vector_output import MADE_HERE, geometry_type, write_features
from fieldwalker.core.geo.vectors import Features, as_objects, is_blank, layer_crs_of, layer_name, read_stored_rows
from fieldwalker.core.survey.area import Area
from fieldwalker.core.survey.detections import Detections
from fieldwalker.core.survey.known_sites import (
    ALL_REVIEW_FIELDS,
    COMPARED_FIELDS,
    USUAL_DISTANCE,
    Register,
    verdicts_of,
)
from fieldwalker.core.survey.searched_table import draft_searches, publish_searches
from fieldwalker.core.workflow.styles import SURVEY_STYLE, publish_styles, style_rows, style_text

_KINDS = (REGISTER_TABLE, NOT_SEEN_TABLE, NO_HEIGHTS_TABLE)


class RegisterCounts(NamedTuple):
    """Of a whole survey. Rejected detections are neither known nor new."""

    known: int
    new: int
    not_seen: int


@dataclass(frozen=True)
class SurveyTables:
    """The GeoPackage `path`, whose detections are in `table`."""

    path: Path
    table: str

    @classmethod
    def behind(cls, layer: VectorInput) -> Self:
        """Those of the file that a layer, or a selection from it, comes from."""
        source = vector_source(layer)
        if source.origin:
            path, table = split_table(source.origin)
            return cls(Path(path), table or DETECTIONS_TABLE)
        return cls(Path(source.path), layer_name(source))

    @property
    def detections(self) -> VectorSource:
        """The table of detections."""
        return VectorSource(str(self.path), self.table)

    def name_of(self, kind: str) -> str:
        """The name that one of the other tables has in the file."""
        return companion_of(self.table, kind)

    def read(self, kind: str) -> Features | None:
        """One of the other tables, if the survey has it."""
        tables = list_tables(self.path) if is_existing_geopackage(self.path) else []
        if not any(each.name == self.name_of(kind) and each.description == MADE_HERE for each in tables):
            return None
        rows = read_stored_rows(VectorSource(str(self.path), self.name_of(kind)))[1]
        return rows[np.isfinite(shapely.bounds(rows.shapes)).all(axis=1)]

    def refuse_to_lose_work(self, *, is_compared: bool) -> None:
        """Refuse a file in which the user's own tables or fields have names that a survey needs."""
        for each in list_tables(self.path) if is_existing_geopackage(self.path) else ():
            if find_name(each.name, map(self.name_of, _KINDS)) and each.description != MADE_HERE:
                text = tr("{} has a table '{}' of your own, and a survey needs that name. Choose another file.")
                raise FieldwalkerError(text.format(self.path.name, each.name))
            taken = [own for name in COMPARED_FIELDS if (own := find_name(name, each.fields))]
            if is_compared and each.name == self.table and 0 < len(taken) < len(COMPARED_FIELDS):
                text = tr("{} has a field '{}' of your own, and a search needs that name. Rename the field.")
                raise FieldwalkerError(text.format(self.path.name, taken[0]))

    def write_no_heights(self, missing: Features) -> None:
        """Replace the ground without heights."""
        with self._replacing({NO_HEIGHTS_TABLE: (missing, "MultiPolygon")}):
            pass

    def compare(self, register: Register, ground: Area, distance: float) -> RegisterCounts:
        """Compare all the survey's detections with a register anew. Work on entries that were not seen stays."""
        keys, rows = read_stored_rows(self.detections)
        has_shape = np.isfinite(shapely.bounds(rows.shapes)).all(axis=1)
        keys, rows = keys[has_shape], rows[has_shape]
        columns, is_known, is_seen = register.compare(rows, distance)
        is_searched = ground.meets(register.entries)
        if not (is_searched.any() or is_known.any()):
            register.warn_of_distance(ground)
        near, unseen = register[is_searched | is_seen], register[is_searched & ~is_seen].as_not_seen().to_crs(rows.crs)
        entries = replace(near.entries, columns={ENTRY_FIELD: near.ids, RECORD_FIELD: near.records()}).to_crs(rows.crs)
        to_review = _with_earlier_work(unseen, self.read(NOT_SEEN_TABLE))
        kind = geometry_type(np.concatenate([register.entries.shapes[:1], entries.shapes, to_review.shapes]))
        with self._replacing({REGISTER_TABLE: (entries, kind), NOT_SEEN_TABLE: (to_review, kind)}) as edit:
            edit.update(
                self.table, keys.tolist(), {name: as_objects(each, len(keys)) for name, each in columns.items()}
            )
        new = np.sum(~is_known & (verdicts_of(rows) != REJECTED))
        return RegisterCounts(int(is_known.sum()), int(new), len(unseen))

    def register_columns(self, new: Features) -> dict[str, Array]:
        """For rows to be added, if the survey has a register. They may take free entries, or join a group."""
        if (entries := self.read(REGISTER_TABLE)) is None:
            return {}
        rows = read_stored_rows(self.detections, [ENTRY_FIELD, VERDICT_FIELD], has_shapes=False)[1]
        taken = set(as_objects(rows.column(ENTRY_FIELD), len(rows))[verdicts_of(rows) != REJECTED])
        is_free = np.array([each not in taken for each in entries.columns[ENTRY_FIELD]], dtype=bool)
        entries = entries[
            is_free | shapely.intersects(entries.shapes, shapely.multipoints(new.to_crs(entries.crs).centres))
        ]
        columns = Register(entries, entries.columns[ENTRY_FIELD]).compare(new, USUAL_DISTANCE).columns
        records = dict(zip(entries.columns[ENTRY_FIELD], entries.columns[RECORD_FIELD], strict=True))
        return columns | {RECORD_FIELD: np.array([records.get(each) for each in columns[ENTRY_FIELD]], dtype=object)}

    def add(self, found: Detections) -> None:
        """Add rows with their search, and change no other detection. Entries that they take become known."""
        info = pyogrio.read_info(self.path, self.table)
        found = found.to_crs(layer_crs_of(self.detections)).without(users_size_fields(list(info["fields"])))
        found = found.with_columns(self.register_columns(found))
        has_entries = self.read(NOT_SEEN_TABLE) is not None
        with layer_target(table_address(self.path, self.table), []) as target:
            target.write([found], info["geometry_type"])
            searched_table = draft_searches(target, found.searches, found.crs, keeps_earlier=True)
            with editing(self.path, target.draft) as edit:
                edit.add_fields(self.table)
                edit.insert(self.table, [(None, key) for key in range(1, len(found) + 1)])
                publish_searches(edit, searched_table, self.table, replaces_all=False)
                if has_entries:
                    keys, entries = edit.rows(self.name_of(NOT_SEEN_TABLE))
                    taken = set(as_objects(found.column(ENTRY_FIELD), len(found)))
                    seen = [
                        int(key) for key, name in zip(keys, entries.columns[ENTRY_FIELD], strict=True) if name in taken
                    ]
                    edit.update(self.name_of(NOT_SEEN_TABLE), seen, {STATUS_FIELD: np.full(len(seen), KNOWN)})

    @contextmanager
    def _replacing(self, tables: dict[str, tuple[Features, str]]) -> Iterator[Edit]:
        """One transaction that replaces some tables, each with its kind of geometry, and styles any without a style."""
        styles = {self.table: style_text(SURVEY_STYLE)}
        with draft_of(self.path) as draft:
            for kind, (rows, geometry) in tables.items():
                write_features(draft, [rows], geometry, self.name_of(kind))
                styles[self.name_of(kind)] = style_text(kind, geometry)
            write_features(draft, [style_rows(styles)], None, STYLES_TABLE)
            with editing(self.path, draft) as edit:
                for kind in tables:
                    edit.replace_table(self.name_of(kind))
                publish_styles(edit)
                yield edit


def _with_earlier_work(unseen: Features, earlier: Features | None) -> Features:
    """Rows with work of the user's stay. One whose entry is not among the `unseen` any more loses its status."""
    if earlier is None or not earlier.has_columns([ENTRY_FIELD]):
        return unseen
    work = [each for name, each in earlier.columns.items() if name in ALL_REVIEW_FIELDS or name not in unseen.columns]
    if not work or not len(kept := earlier[~np.all([is_blank(each) for each in work], axis=0)].to_crs(unseen.crs)):
        return unseen
    # An id alone will not do: it may be the number of a row, in a register that has since been sorted.
    nearness = 1e-6 if unseen.crs and unseen.crs.is_geographic else 0.1
    olds, news = shapely.STRtree(unseen.shapes).query(kept.shapes, "dwithin", nearness)
    is_same = kept.columns[ENTRY_FIELD][olds] == unseen.columns[ENTRY_FIELD][news]
    statuses = np.full(len(kept), None)
    statuses[olds[is_same]] = NOT_SEEN
    others = np.setdiff1d(np.arange(len(unseen)), news[is_same])
    return stacked(kept.with_columns({STATUS_FIELD: statuses}), unseen[others])
