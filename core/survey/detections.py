"""The one type for what any search finds."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, overload

import numpy as np

from fieldwalker.common.staging import AnyPath
from fieldwalker.common.verdicts import SEARCH_FIELD
from fieldwalker.core.arrays import Array
from fieldwalker.core.geo.layer_target import layer_target
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import VectorInput
from fieldwalker.core.geo.vector_output import geometry_type
from fieldwalker.core.geo.vectors import Features, as_objects, read_whole_rows
from fieldwalker.core.survey.area import searched_area
from fieldwalker.core.survey.matching import best_of_overlaps
from fieldwalker.core.survey.record import Searched
from fieldwalker.core.survey.searched_table import searches_behind
from fieldwalker.core.survey.survey_file import SurveyFile, refuse_to_lose_fields, replace_layer


@dataclass(frozen=True, repr=False)
class Detections(Features):
    """Outlines with their fields, and the searches that they come from.

    A search gives the fields `rank`, `score`, `class`, `diameter`, `length`, `width`, `bearing`, `height`, `depth`,
    `volume`, `altitude`, `search`, `site_id` and `origin`.
    `len` counts the rows, a loop gives each as a dict, `found["score"]` is a field as an array, and
    `found[found["score"] > 0.8]` picks rows.
    """

    searches: Sequence[Searched] = ()

    @classmethod
    def of(cls, layer: "DetectionsInput") -> "Detections":
        """Read a layer with all its fields, whichever program made it. Detections are taken as they are."""
        if isinstance(layer, Detections):
            return layer
        rows = read_whole_rows(layer)
        return cls(rows.shapes, rows.columns, rows.crs, searches_behind(layer))

    @classmethod
    def ranked(
        cls, rows: Features, searches: Sequence[Searched], precedence: Callable[[Features], Any] = lambda _: 0
    ) -> Self:
        """Rank rows with a `score`, best first. Of those that overlap, the best by `precedence` and score stays."""
        rows = rows.in_place_order()
        rows = rows[best_of_overlaps(rows.shapes, rows.columns["score"] + 2 * precedence(rows))]
        rows = rows[np.argsort(-rows.columns["score"], kind="stable")]
        return cls(rows.shapes, rows.columns, rows.crs, searches).renumbered()

    def renumbered(self) -> Self:
        """A copy whose `rank` counts its rows from 1."""
        others = {name: values for name, values in self.columns.items() if name != "rank"}
        return replace(self, columns={"rank": np.arange(1, len(self) + 1), **others})

    @property
    def searched_km2(self) -> float | None:
        """The area that was searched, or None if it is not known."""
        area = searched_area(self.searches)
        return area.km2 if area else None

    def to_file(self, path: AnyPath) -> None:
        """Write a layer in the format that the suffix names. Earlier detections there keep their review."""
        with Outputs() as outputs:
            if survey := self.claim_file(outputs, path):
                survey.write(self, self.searches)

    def claim_file(self, outputs: Outputs, path: AnyPath | None, table: str = "detections") -> SurveyFile | None:
        """A file for detections like these, if there is a path."""
        kind, place = geometry_type(self.shapes), self[:1].centres
        return SurveyFile.claim(outputs, path, kind, place, self.crs, self.columns, table) if path else None

    @overload
    def __getitem__(self, key: str | int) -> Any: ...
    @overload
    def __getitem__(self, key: Array | slice) -> Self: ...
    def __getitem__(self, key: Any) -> Any:
        """A field by its name, one row as a dict, or the rows that a mask, indices or a slice pick."""
        if isinstance(key, str):
            return self.columns[key]
        if isinstance(key, int | np.integer):
            return next(iter(self[np.array([key])]))
        return super().__getitem__(key)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Each row as a dict of its fields and its `geometry`."""
        columns = {name: as_objects(values, len(self)) for name, values in self.columns.items()}
        for row, shape in enumerate(self.shapes):
            yield {name: values[row] for name, values in columns.items()} | {"geometry": shape}

    def __repr__(self) -> str:
        """How many there are of each class."""
        classes = Counter(map(str, self.columns.get("class", ()))).most_common()
        return f"<Detections: {', '.join(f'{count:,} {name}' for name, count in classes) or len(self)}>"


DetectionsInput = Detections | VectorInput


def claim_copy(outputs: Outputs, output: AnyPath | None, table: str = "") -> Callable[[Detections], None]:
    """A way to write detections, with their searches, in place of a layer. One that holds work is refused."""
    if not output:
        return lambda _: None
    outputs.claim(output)
    target = outputs.enter_context(layer_target(output, outputs.inputs, table))
    target.refuse_to_lose_work()

    def publish_copy(rows: Detections) -> None:
        target.refuse_to_lose_work()
        refuse_to_lose_fields(target, rows.columns)
        target.write([rows], geometry_type(rows.shapes))
        replace_layer(target, rows.searches, rows.crs)

    return lambda rows: outputs.on_success(partial(publish_copy, rows))


def with_record(rows: Features, searched: Searched) -> Features:
    """Rows with the field that says which search found them."""
    return rows.with_columns({SEARCH_FIELD: np.array([searched.record.text], dtype=object).repeat(len(rows))})
