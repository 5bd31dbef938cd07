"""Declares `survey`."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any, Callable, NamedTuple

from qgis.core import QgsProcessingContext, QgsProcessingFeedback, QgsProviderRegistry

from ...common.language import tr
from ...common.overwriting import table_address
from ...common.terrain_words import terrain_words
from ...common.verdicts import NO_HEIGHTS_TABLE, NOT_SEEN_TABLE, REGISTER_TABLE, companion_of
from ...engine.process import WARNED
from ..framework.algorithm import Algorithm
from ..framework.choices import Choice
from ..framework.outputs import RasterOutput, ReportOutput
from ..framework.parameter import Parameter, Run
from ..framework.rasters import Area, Dem, TileFolder
from ..framework.searching import detector_parameters, names_of_sites, names_of_terrain, register_parameters
from ..framework.styling import Stretch, load_style, when_loaded
from ..framework.suggestions import new_survey_file
from ..framework.survey_files import SurveyOutput
from ..framework.values import Metres, ShowCoordinates, Text
from ..framework.vector_outputs import forget_load
from ..framework.vectors import LINES, POINTS, POLYGONS


class Loaded(NamedTuple):
    """A survey that QGIS is about to load."""

    path: str
    table: str
    no_heights_share: float
    has_warned: bool


# They are called on the main thread.
LISTENERS: list[Callable[[Loaded], None]] = []


class Survey(Algorithm):
    """The whole search in one dialog."""

    call = "workflow.surveying.survey"
    keywords = "start, desk-based assessment, LiDAR, tiles, register, corridor, barrow, mound, pit, hearth"
    _shown: Loaded | None = None

    def displayName(self) -> str:
        return tr("Survey an area")

    def shortHelpString(self) -> str:
        return tr(
            "Start here. It searches a DEM or a folder of tiles for mounds, pits, rings and charcoal hearths. It "
            "compares them with your register, draws the relief, and opens the review panel.\n"
            "The survey is one GeoPackage. If you choose one that exists, it is updated and keeps your review."
        )

    def everyday_words(self) -> list[str]:
        return names_of_sites() + names_of_terrain()

    def parameters(self) -> list[Parameter]:
        return [
            Dem(),
            TileFolder(
                "FOLDER",
                tr("Folder of tiles"),
                help=tr(
                    "DEM tiles or classified point clouds, as you downloaded them. If you choose a folder, it is "
                    "used instead of the DEM."
                ),
            ),
            Area(
                "MASK",
                tr("Area"),
                [POLYGONS, LINES, POINTS],
                help=tr(
                    "Polygons, a land mask, or lines or points with a buffer. If empty, the whole DEM is searched."
                ),
            ),
            Metres(
                "BUFFER",
                tr("Buffer round the area"),
                decimals=0,
                help=tr("For a line, this is the distance to each side."),
            ),
            *register_parameters(advanced=True),
            Text(
                "PATTERN",
                tr("File names"),
                help=tr("Such as *dtm*, if the folder also contains surface models or pictures."),
                advanced=True,
            ),
            *detector_parameters(advanced=True),
            Choice(
                "TERRAIN",
                tr("Terrain"),
                terrain_words(),
                help=tr(
                    "Sets the contrast of the relief picture. The automatic choice follows the usual slope of the "
                    "ground."
                ),
                advanced=True,
            ),
            ShowCoordinates(tr("Give coordinates in the report"), advanced=True),
            SurveyOutput(
                "OUTPUT",
                tr("Survey"),
                required=True,
                suggest=partial(new_survey_file, ".gpkg"),
                help=tr("The detections, the searched ground, and the register's entries that were not seen."),
            ),
            RasterOutput(
                "RELIEF",
                tr("Relief"),
                style=Stretch(),
                suggest=partial(new_survey_file, "_relief.tif"),
                help=tr("A picture of the searched ground that shows small earthworks (VAT)."),
            ),
            ReportOutput(
                tr("Report"),
                suggest=partial(new_survey_file, "_report.html"),
                help=tr("A map of the searched ground, and the best detections as close-ups."),
            ),
        ]

    def numbers(self) -> dict[str, str]:
        return {
            "DETECTION_COUNT": tr("Detections"),
            "KNOWN_COUNT": tr("Known detections"),
            "NEW_COUNT": tr("New detections"),
            "NOT_SEEN_COUNT": tr("Entries not seen"),
            "SEARCHED_KM2": tr("Searched area (km²)"),
            "NO_HEIGHTS_SHARE": tr("Share of the area without heights"),
        }

    def results(self, run: Run, usual: dict[str, Any]) -> dict[str, Any]:
        path, table = run.result["path"], run.result["table"]
        if details := forget_load(run.context, usual["OUTPUT"]):
            self._shown = Loaded(path, table, usual["NO_HEIGHTS_SHARE"], WARNED in run.result)
            _load_layers(run, details.project, usual.get("RELIEF"))
        is_first = QgsProviderRegistry.instance().querySublayers(path)[0].name() == table
        return usual | {"OUTPUT": path if is_first else table_address(path, table)}

    def postProcessAlgorithm(
        self, context: QgsProcessingContext, feedback: QgsProcessingFeedback | None
    ) -> dict[str, Any]:
        results = super().postProcessAlgorithm(context, feedback)
        if self._shown:
            for listener in LISTENERS:
                listener(self._shown)
        return results


def _load_layers(run: Run, project: Any, relief: str | None) -> None:
    """Have QGIS load the survey's layers as one group. Its tables bring their own styles."""
    path, table, chosen = run.result["path"], run.result["table"], run.values.get("INPUT")
    # The review panel draws its close-ups from a DEM of the project, so one that is only a file is loaded too.
    dem = run.result["mosaic"] or (chosen if isinstance(chosen, str) and chosen in run.unopened else None)
    from_below = {}
    if dem:
        from_below[dem] = tr("DEM")
    if relief and run.context.willLoadLayerOnCompletion(relief):
        from_below[relief] = tr("Relief")
    unseen, known = run.result["not_seen_count"], run.result["known_count"]
    tables = (
        (companion_of(table, NO_HEIGHTS_TABLE), tr("No heights"), run.result["no_heights_share"]),
        (companion_of(table, REGISTER_TABLE), tr("In the register"), unseen or known),
        (companion_of(table, NOT_SEEN_TABLE), tr("In the register, not seen"), unseen),
        (table, tr("Detections"), True),
    )
    from_below |= {table_address(path, each): name for each, name, is_wanted in tables if is_wanted}
    for level, (address, name) in enumerate(from_below.items()):
        if not run.context.willLoadLayerOnCompletion(address):
            run.context.addLayerToLoadOnCompletion(address, QgsProcessingContext.LayerDetails(name, project))
        details = run.context.layerToLoadOnCompletionDetails(address)
        details.name, details.forceName, details.groupName, details.layerSortKey = name, True, Path(path).stem, level
        if address == dem:
            when_loaded(run.context, address, partial(load_style, name="terrain"))
        elif address != relief:
            when_loaded(run.context, address, lambda layer: layer.loadDefaultStyle())
