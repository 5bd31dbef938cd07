"""The Processing provider."""

from __future__ import annotations

from processing.core.ProcessingConfig import ProcessingConfig, Setting
from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from ..engine.interpreter import SETTING
from .detection.score_detections import ScoreDetections
from .framework.resources import plugin_icon, tr
from .mounds.classify_mounds import ClassifyMounds
from .mounds.mound_candidates import MoundCandidates
from .mounds.train_mound_forest import TrainMoundForest
from .relief.hillshade import Hillshade
from .relief.local_dominance import LocalDominance
from .relief.msrm import Msrm
from .relief.mstp import Mstp
from .relief.openness import Openness
from .relief.sky_view_factor import SkyViewFactor
from .relief.slope import Slope
from .relief.slrm import Slrm
from .relief.vat import Vat
from .simulation.sample_landscape import SampleLandscape
from .sites.association import TestAssociation
from .sites.classify_factor import ClassifyFactor
from .sites.rasterize_factor import RasterizeFactor
from .sites.site_factors import SiteFactors
from .sites.susceptibility import Susceptibility
from .terrain.extract_streams import ExtractStreams
from .terrain.slope_position import SlopePosition
from .terrain.walking_time import WalkingTime

ALGORITHMS = (
    *(Hillshade, Slope, Slrm, Msrm, SkyViewFactor, Openness, LocalDominance, Mstp, Vat),
    *(ExtractStreams, WalkingTime, SlopePosition),
    *(SiteFactors, ClassifyFactor, RasterizeFactor, TestAssociation, Susceptibility),
    *(MoundCandidates, TrainMoundForest, ClassifyMounds),
    *(SampleLandscape, ScoreDetections),
)


class FieldwalkerProvider(QgsProcessingProvider):
    """Lists the algorithms, whether or not the engine is set up."""

    def id(self) -> str:
        return "fieldwalker"

    def name(self) -> str:
        return "Fieldwalker"

    def icon(self) -> QIcon:
        return plugin_icon()

    def load(self) -> bool:
        ProcessingConfig.settingIcons[self.name()] = self.icon()
        label = tr("Python of the engine (empty: choose automatically)")
        ProcessingConfig.addSetting(Setting(self.name(), SETTING, label, "", valuetype=Setting.FILE))
        ProcessingConfig.readSettings()
        self.refreshAlgorithms()
        return True

    def unload(self) -> None:
        ProcessingConfig.removeSetting(SETTING)

    def loadAlgorithms(self) -> None:
        for algorithm in ALGORITHMS:
            self.addAlgorithm(algorithm())

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif", "tiff"]
