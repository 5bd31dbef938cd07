"""From a survey to the catalogue of its sites."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.language import tr, trn
from fieldwalker.common.staging import AnyPath
from fieldwalker.common.verdicts import (
    ACCEPTED,
    ENTRY_FIELD,
    KNOWN,
    NEW,
    NO_HEIGHTS_TABLE,
    NOT_SEEN,
    NOT_SEEN_TABLE,
    NOTE_FIELD,
    REGISTER_TABLE,
    REJECTED,
    STATUS_FIELD,
    UNSURE,
    VERDICT_FIELD,
)
from fieldwalker.core.feedback import log, progress, stage
from fieldwalker.core.geo.crs import metres_per_unit
from fieldwalker.core.geo.dem import Dem, open_dem
from fieldwalker.core.geo.grid_reference import grid_code, grid_reference
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import RasterInput
from fieldwalker.core.geo.stacking import stacked
from fieldwalker.core.geo.vector_output import TABLE_SUFFIXES, write_spreadsheet
from fieldwalker.core.geo.vectors import Features, as_objects
from fieldwalker.core.parameters import checked
from fieldwalker.core.reports.area_map import Marks, area_map
from fieldwalker.core.reports.charts import BLUE, ORANGE, RED, picture_bytes
from fieldwalker.core.reports.document import SUFFIXES, Block, Document, Grid, Heading, Paragraph, Picture
from fieldwalker.core.reports.site_plate import site_plate
from fieldwalker.core.results import Result
from fieldwalker.core.survey.area import searched_area
from fieldwalker.core.survey.detections import Detections, DetectionsInput
from fieldwalker.core.survey.footprint import converted
from fieldwalker.core.survey.known_sites import verdicts_of
from fieldwalker.core.workflow.catalogue import Site, projected_crs, sites_of, with_settled_fields
from fieldwalker.core.workflow.gazetteer_entries import entry, kind_in_words, site_table
from fieldwalker.core.workflow.method_statement import method_statement
from fieldwalker.core.workflow.survey_tables import SurveyTables


@checked
def gazetteer(
    dem: RasterInput,
    detections: DetectionsInput,
    output: AnyPath,
    table: AnyPath | None = None,
    *,
    title: str | None = None,
    public: bool = False,
) -> Result:
    """Write a catalogue of all detections that are not rejected, with a summary, a map and a statement of method.

    Args:
        dem: The terrain model to draw the sites from.
        detections: A survey, or any layer of outlines or points.
        output: The document, whose name ends in .docx or .html. It gives coordinates.
        table: A row for each entry, in a file whose name ends in .xlsx, .ods or .csv.
        title: The document's title. If None, it is called a gazetteer.
        public: Whether to leave out the map, coordinates, altitudes, the register's ids, notes and names.

    Returns:
        The figure `entry_count`.

    Example:
        fw.gazetteer("dem.tif", fw.detect("dem.tif"), "gazetteer.docx", table="gazetteer.xlsx")
    """
    with open_dem(dem, for_earthworks=True) as terrain, Outputs(terrain, detections) as outputs:
        draft, table_draft = outputs.file(output), outputs.file(table)
        if draft.suffix.lower() not in SUFFIXES:
            raise FieldwalkerError(tr("End the name of {} in .docx or .html.").format(draft.name))
        if table_draft and table_draft.suffix.lower() not in TABLE_SUFFIXES:
            raise FieldwalkerError(tr("End the name of {} in .xlsx, .ods or .csv.").format(table_draft.name))
        rows = with_settled_fields(Detections.of(detections))
        with stage(0, 0.1):
            sites = sites_of(rows[rows[VERDICT_FIELD] != REJECTED], terrain)
        tables = None if isinstance(detections, Detections) else SurveyTables.behind(detections)
        contents = _Contents(terrain, rows, sites, tables, is_public=public)
        with stage(0.1, 0.7):
            document = contents.document(title or tr("Gazetteer"))
        with stage(0.7, 0.98):
            document.save(draft)
        if table_draft:
            write_spreadsheet(table_draft, site_table(sites, contents.grid_code, is_public=public))
    log.info(tr("Entries in the gazetteer: {:,}.").format(len(sites)))
    log.info(document.notice)
    return Result(entry_count=len(sites))


class _Contents:
    """`rows` are all of the layer's, and `sites` those that are listed."""

    def __init__(
        self, dem: Dem, rows: Detections, sites: Sequence[Site], tables: SurveyTables | None, *, is_public: bool
    ) -> None:
        self._dem, self._rows, self._sites, self._is_public = dem, rows, sites, is_public
        self._crs = projected_crs(rows, dem)
        self.grid_code = grid_code(self._crs)
        gaps = tables.read(NO_HEIGHTS_TABLE) if tables else None
        self._no_heights = None if gaps is None else shapely.union_all(gaps.to_crs(dem.grid.crs).shapes)
        self._not_seen = _entries_not_seen(tables, rows)

    def document(self, title: str) -> Document:
        notice = tr("This document gives the coordinates of archaeological sites. It is not for publication.")
        if self._is_public:
            notice = tr("Public edition: all locations are left out.")
        missing = self._no_heights
        missing_km2 = None if missing is None else missing.area * metres_per_unit(self._dem.grid.crs) ** 2 / 1e6
        statement = method_statement(self._rows, self._dem, missing_km2, is_public=self._is_public)
        blocks = [*self._summary(), *self._map(), Heading(tr("Method and coverage")), *map(Paragraph, statement)]
        return Document(title, notice, [*blocks, *self._entries(), *self._not_seen_list()])

    def _summary(self) -> list[Block]:
        count, statuses = len(self._sites), Counter(site.text(STATUS_FIELD) for site in self._sites)
        text = trn("This gazetteer lists {:,} possible site.", "This gazetteer lists {:,} possible sites.", count)
        sentences = [text.format(count)]
        if self._rows.has_columns([STATUS_FIELD, ENTRY_FIELD]):
            sentences.append(tr("New: {:,}. Already in the register: {:,}.").format(statuses[NEW], statuses[KNOWN]))
        if self._not_seen:
            sentences.append(tr("Entries of the register without a detection: {:,}.").format(len(self._not_seen)))
        tally = Counter((kind_in_words(site), site.text(VERDICT_FIELD)) for site in self._sites)
        rows = []
        for kind, total in Counter(map(kind_in_words, self._sites)).most_common():
            accepted, unsure = tally[kind, ACCEPTED], tally[kind, UNSURE]
            rows.append([kind, *(f"{each}" for each in (accepted, unsure, total - accepted - unsure, total))])
        header = (tr("Type"), tr("Accepted"), tr("Unsure"), tr("Not reviewed"), tr("All"))
        tables = [Grid(rows, (2, 1, 1, 1, 1), header)] if rows else []
        return [Heading(tr("Summary")), Paragraph(" ".join(sentences)), *tables]

    def _map(self) -> list[Block]:
        dem, area = self._dem, searched_area(self._rows.searches)
        if self._is_public or not (area or self._sites):
            return []
        centres = Features(np.array([site.shape for site in self._sites], dtype=object)).centres
        statuses = np.array([site.text(STATUS_FIELD) for site in self._sites], dtype=object)
        kinds = (
            (tr("New"), statuses == NEW, "o", RED),
            (tr("Known"), statuses == KNOWN, "s", BLUE),
            (tr("Sites"), ~np.isin(statuses, [NEW, KNOWN]), "o", ORANGE),
        )
        marks = [
            Marks(name, centres[own], marker, colour, (np.flatnonzero(own) + 1).tolist())
            for name, own, marker, colour in kinds
        ]
        if self._not_seen:
            marks.append(
                Marks(tr("In the register, not seen"), self._not_seen.to_crs(dem.grid.crs).centres, "X", "white")
            )
        searched = converted(area.shape, area.crs, dem.grid.crs) if area else shapely.MultiPolygon()
        figure = area_map(dem, searched, self._no_heights or shapely.MultiPolygon(), marks)
        caption = tr("The numbers are those of the entries, which run from north to south. North is grid north.")
        if dem.grid.crs:
            caption += " " + tr("Coordinates are in {}.").format(dem.grid.crs.name)
        return [Heading(tr("Map")), Picture(picture_bytes(figure, "jpeg", dpi=170), tr("Map")), Paragraph(caption)]

    def _entries(self) -> list[Block]:
        if not self._sites:
            return []
        key = tr("Each picture shows the ground lit from the north-west, darker where it is steep, with its outline.")
        if self._crs and not self._is_public:
            key += " " + tr("Grid references are in {}, and degrees in WGS 84.").format(self._crs.name)
        blocks: list[Block] = [Heading(tr("Entries"), starts_page=True), Paragraph(key)]
        for number, site in enumerate(self._sites, start=1):
            blocks += entry(number, site, site_plate(self._dem, site.shape), self.grid_code, is_public=self._is_public)
            progress(number / len(self._sites))
        return blocks

    def _not_seen_list(self) -> list[Block]:
        if self._is_public or not self._not_seen:
            return []
        entries = self._not_seen.to_crs(self._crs)
        words = {ACCEPTED: tr("visible"), REJECTED: tr("not visible"), UNSURE: tr("unsure")}
        columns = (
            entries.columns[ENTRY_FIELD],
            [grid_reference(x, y, self.grid_code) for x, y in entries.centres],
            [words.get(each, tr("not reviewed")) for each in verdicts_of(entries)],
            [str(each or "") for each in as_objects(entries.column(NOTE_FIELD), len(entries))],
        )
        header = (tr("Register"), tr("Grid reference"), tr("In the terrain model"), tr("Note"))
        text = tr("These entries lie on searched ground. A site that was not detected may still exist.")
        grid = Grid(list(zip(*columns, strict=True)), (2, 3, 3, 5), header)
        return [Heading(tr("Entries of the register without a detection")), Paragraph(text), grid]


def _entries_not_seen(tables: SurveyTables | None, rows: Detections) -> Features | None:
    """As things stand after the review, which may have added a site at an entry, or rejected its detection."""
    if tables is None or (listed := tables.read(NOT_SEEN_TABLE)) is None:
        return None
    ids, is_rejected = as_objects(rows.column(ENTRY_FIELD), len(rows)), rows[VERDICT_FIELD] == REJECTED
    seen = set(ids[~is_rejected])
    listed = listed[listed.columns[STATUS_FIELD] == NOT_SEEN]
    if (entries := tables.read(REGISTER_TABLE)) is not None:
        given_up = set(ids[is_rejected]) - seen - set(listed.columns[ENTRY_FIELD])
        listed = stacked(
            listed, entries[np.array([each in given_up for each in entries.columns[ENTRY_FIELD]], dtype=bool)]
        )
    return listed
