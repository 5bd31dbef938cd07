"""Where a layer is to be written. In a GeoPackage that exists, only its own table is touched."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyogrio
from pyogrio.errors import DataSourceError

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr
from fieldwalker.common.names import find_name
from fieldwalker.common.overwriting import file_identity, output_is_input, protect_files, split_table, table_address
from fieldwalker.common.staging import AnyPath, draft_of, is_database, publish
from fieldwalker.common.verdicts import (
    COMPANION_TABLES,
    SEARCH_FIELD,
    SEARCHED_TABLE,
    STYLES_TABLE,
    VERDICT_FIELD,
    review_fields_among,
    would_lose_work,
)
from fieldwalker.core.feedback import log
from fieldwalker.core.geo.geopackage import TableInfo, editing, list_tables
from fieldwalker.core.geo.sources import VectorSource, refuse_misread_path
from fieldwalker.core.geo.vector_output import MADE_HERE, driver_of, usual_layer_name, write_features
from fieldwalker.core.geo.vectors import Features, is_blank, read_stored_rows


@dataclass(frozen=True)
class LayerTarget:
    """The layer `table` of the file `path`. It is first written to the file `draft`. `output` is as it was given."""

    output: str
    path: Path
    table: str
    draft: Path

    def __str__(self) -> str:
        """Its name in messages."""
        return table_address(self.path.name, self.table if self.is_shared else None)

    @property
    def is_geopackage(self) -> bool:
        """Whether the file is to be a GeoPackage."""
        return _is_geopackage(self.path)

    @property
    def is_shared(self) -> bool:
        """Whether it lies in a GeoPackage that exists already."""
        return is_existing_geopackage(self.path)

    def existing(self) -> VectorSource | None:
        """The layer that is there now, if one can be read."""
        if self.is_shared:
            is_there = any(each.name == self.table for each in list_tables(self.path))
            return VectorSource(str(self.path), self.table, name=str(self)) if is_there else None
        try:
            layers = pyogrio.list_layers(self.path) if self.path.exists() else []
        except DataSourceError:
            return None
        if len(layers) > 1:
            raise FieldwalkerError(
                tr("{} contains several layers, and this output would replace them all. Choose another name.").format(
                    self
                )
            )
        return VectorSource(str(self.path), str(layers[0][0]), name=str(self)) if len(layers) else None

    def refuse_to_lose_work(self) -> None:
        """For a layer that will be replaced: it must hold no verdict, note or row that was drawn among results."""
        if (existing := self.existing()) is None:
            return
        names = list(pyogrio.read_info(existing.path, existing.layer)["fields"])
        reviewed = review_fields_among(names)
        if not reviewed and SEARCH_FIELD not in names:
            return
        rows = read_stored_rows(existing, [*reviewed, SEARCH_FIELD], has_shapes=False)[1].columns
        has_drawn = SEARCH_FIELD in rows and is_blank(rows[SEARCH_FIELD]).any()
        if has_drawn or not all(is_blank(rows[name]).all() for name in reviewed):
            raise would_lose_work(self)

    def write(self, batches: Iterable[Features], kind: str | None) -> None:
        """Write the draft."""
        write_features(self.draft, batches, kind, self.table)


@contextmanager
def layer_target(output: AnyPath, inputs: Sequence[AnyPath], usual_table: str = "") -> Iterator[LayerTarget]:
    """Settle the table that `output` stands for, and refuse one that is among the addresses `inputs`.

    Without a table in `output`, it is `usual_table` or else the file's name. Nothing is published.
    """
    file, table = split_table(output)
    path = Path(file).absolute()
    refuse_misread_path(path)
    driver_of(path)
    if table and not _is_geopackage(path):
        raise FieldwalkerError(tr("Only a GeoPackage can have named tables. End {} in .gpkg.").format(path.name))
    if is_existing_geopackage(path):
        tables = list_tables(path)
        if not table and len(_layers_among(tables)) < 2:
            protect_files(inputs, [path])
        table = _named_table(tables, table, path) if table else _usual_table(tables, path, usual_table)
        _protect_table(inputs, path, table, tables)
    else:
        protect_files(inputs, [path])
        table = table or (usual_table if _is_geopackage(path) else "") or usual_layer_name(path)
    with draft_of(path) as draft:
        yield LayerTarget(str(output), path, table, draft)


@contextmanager
def staged_layer(output: AnyPath, inputs: Sequence[AnyPath] = ()) -> Iterator[LayerTarget]:
    """Yield a target to `write`, which replaces the layer `output` if the block succeeds."""
    with layer_target(output, inputs) as target:
        target.refuse_to_lose_work()
        yield target
        # A review may have gone on meanwhile.
        target.refuse_to_lose_work()
        if target.is_shared:
            with editing(target.path, target.draft) as edit:
                edit.replace_table(target.table)
        else:
            publish(target.draft, target.path)
        announce(target)


def announce(target: LayerTarget) -> None:
    """Say which table was written, where the file's name alone does not lead to it."""
    if target.is_shared and len(layers := _layers_among(list_tables(target.path))) > 1:
        written = {"table": (target.output, target.table)}
        log.info(
            tr("The table {} of {} is written. Its other tables ({}) are unchanged.").format(
                target.table, target.path.name, len(layers) - 1
            ),
            extra=written,
        )


def own_table_name(tables: list[TableInfo], wanted: str) -> str:
    """`wanted`, with a number added if a table that Fieldwalker did not make has that name."""
    name, number, by_name = wanted, 1, {each.name.lower(): each for each in tables}
    while (there := by_name.get(name.lower())) and there.description != MADE_HERE:
        number += 1
        name = f"{wanted}_{number}"
    return there.name if there else name


def is_existing_geopackage(path: Path) -> bool:
    """Whether it is one by its name and by its content."""
    return _is_geopackage(path) and is_database(path)


def _is_geopackage(path: Path) -> bool:
    return path.suffix.lower() == ".gpkg"


def _layers_among(tables: list[TableInfo]) -> list[TableInfo]:
    """All but those that only go with a table of detections."""
    ours = [each.name for each in tables if each.description == MADE_HERE]
    has_searches = any(name.startswith(SEARCHED_TABLE) for name in ours)
    return [
        each for each in tables if not (has_searches and each.name in ours and each.name.startswith(COMPANION_TABLES))
    ]


def _named_table(tables: list[TableInfo], name: str, path: Path) -> str:
    there = next((each for each in tables if each.name.lower() == name.lower()), None)
    if name.lower().startswith(("gpkg", "sqlite_", "rtree_")) or name.lower() in (SEARCHED_TABLE, STYLES_TABLE):
        raise FieldwalkerError(tr("The name {} is reserved. Give the table another.").format(name))
    if there and not there.is_vector:
        raise FieldwalkerError(tr("{} in {} is a raster. Give the table another name.").format(name, path.name))
    return there.name if there else name


def _usual_table(tables: list[TableInfo], path: Path, usual: str) -> str:
    """An earlier result of this kind, or else a name that no table of the user's has."""
    layers, own_name = _layers_among(tables), usual_layer_name(path)
    by_name = {each.name.lower(): each for each in tables}
    only = layers[0] if len(layers) == 1 and layers[0].is_vector else None
    if usual:
        # Detections that were saved under the file's name, or whose file has been renamed.
        for each in filter(None, (by_name.get(usual), by_name.get(own_name.lower()), only)):
            if find_name("score", each.fields) and (
                SEARCH_FIELD in each.fields or find_name(VERDICT_FIELD, each.fields)
            ):
                return each.name
    elif only and only.name.lower() == own_name.lower():
        return only.name
    return own_table_name(tables, usual or own_name)


def _protect_table(inputs: Sequence[AnyPath], path: Path, table: str, tables: list[TableInfo]) -> None:
    first = next((each.name for each in _layers_among(tables) if each.is_vector), "")
    for file, read in map(split_table, inputs):
        if (read or first).lower() == table.lower() and file_identity(file) == file_identity(path):
            raise output_is_input(table_address(path, table))
