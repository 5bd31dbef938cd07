"""Declares `reliefpictures`."""

from __future__ import annotations

from functools import partial
from typing import Any

from qgis.core import QgsProcessingContext, QgsProcessingOutputMultipleLayers, QgsProcessingUtils

from ...common.language import tr
from ...common.legend import Legend
from ..framework.algorithm import Algorithm
from ..framework.choice_words import picture_words
from ..framework.choices import Choice, Choices
from ..framework.outputs import FolderOutput
from ..framework.parameter import Parameter, Run
from ..framework.pictures import ReliefPicture
from ..framework.rasters import Dem, TileSize
from ..framework.signatures import with_default
from ..framework.styling import when_loaded
from ..framework.values import Flag
from .base import eight_bit, exaggeration, shared_settings, stretch_cut


class ReliefPictures(Algorithm):
    """Many visualisations at once."""

    call = "relief.several.relief_pictures"
    keywords = "batch, all, visualisations, hillshade, sky-view factor, rvt, lidar"

    def displayName(self) -> str:
        return tr("Several relief pictures")

    def shortHelpString(self) -> str:
        return tr(
            "Draws all the pictures that you tick in one run, which is faster than one by one. Each file is named "
            "after the DEM and its settings."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Dem(),
            Choices("PICTURES", tr("Pictures"), picture_words(), help=tr("Tick the pictures to draw.")),
            Choice(
                "FILE_FORMAT",
                tr("Format"),
                {"tif": "GeoTIFF", "png": "PNG", "jpg": "JPEG"},
                help=tr("PNG and JPEG are for figures, and get a world file."),
            ),
            exaggeration(),
            eight_bit(),
            stretch_cut(),
            *shared_settings(),
            TileSize(),
            FolderOutput(
                "OUTPUT", tr("Folder for the pictures"), "picture", help=tr("Its other files stay as they are.")
            ),
        ]

    def initAlgorithm(self, configuration: Any = None) -> None:
        super().initAlgorithm(configuration)
        load = Flag(
            "LOAD",
            tr("Add the pictures to the map"),
            help=tr("They are placed below the vector layers."),
            suggest=lambda: True,
        )
        for definition in load.definitions(with_default(False)):
            self.addParameter(definition)
        self.addOutput(QgsProcessingOutputMultipleLayers("FILES", tr("Pictures")))

    def numbers(self) -> dict[str, str]:
        return {"PICTURE_COUNT": tr("Pictures")}

    def results(self, run: Run, usual: dict[str, Any]) -> dict[str, Any]:
        files = run.result["files"]
        for name, path in files.items() if run.get("Boolean", "LOAD") else ():
            legend = Legend(*run.result["legends"][name])
            hint = QgsProcessingUtils.LayerHint.Raster
            details = QgsProcessingContext.LayerDetails(legend.name, run.context.project(), name, hint)
            run.context.addLayerToLoadOnCompletion(path, details)
            when_loaded(run.context, path, partial(ReliefPicture(files.values()).apply, legend=legend))
        return usual | {"FILES": list(files.values())}
