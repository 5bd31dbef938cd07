"""The Processing provider."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsApplication, QgsProcessingOutputLayerDefinition, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from .chains import CHAINS, ToolboxChain
from .framework.resources import plugin_icon
from .landcover.apply_mask import ApplyMask
from .landcover.land_mask import LandMask
from .landcover.sentinel_composite import SentinelComposite
from .mounds.classify_mounds import ClassifyMounds
from .mounds.mound_candidates import MoundCandidates
from .mounds.train_mound_forest import TrainMoundForest
from .relief.blend_relief import BlendRelief
from .relief.crim import Crim
from .relief.e3mstp import E3Mstp
from .relief.e4mstp import E4Mstp
from .relief.hillshade import Hillshade
from .relief.local_dominance import LocalDominance
from .relief.msrm import Msrm
from .relief.mstp import Mstp
from .relief.openness import Openness
from .relief.prismatic_openness import PrismaticOpenness
from .relief.relief_pictures import ReliefPictures
from .relief.shadow import Shadow
from .relief.sky_illumination import SkyIllumination
from .relief.sky_view_factor import SkyViewFactor
from .relief.slope import Slope
from .relief.slrm import Slrm
from .relief.vat import Vat
from .results.field_package import FieldPackage
from .results.gazetteer import Gazetteer
from .results.import_visits import ImportVisits
from .search.compare_with_register import CompareWithRegister
from .search.detect_features import DetectFeatures
from .search.filter_detections import FilterDetections
from .search.find_similar import FindSimilar
from .search.measure_features import MeasureFeatures
from .search.score_detections import ScoreDetections
from .search.teach_detector import TeachDetector
from .setup.sample_landscape import SampleLandscape
from .setup.setup import Setup
from .sites.association import TestAssociation
from .sites.classify_factor import ClassifyFactor
from .sites.rasterize_factor import RasterizeFactor
from .sites.site_factors import SiteFactors
from .sites.susceptibility import Susceptibility
from .survey.survey import Survey
from .terrain.extract_streams import ExtractStreams
from .terrain.mosaic_tiles import MosaicTiles
from .terrain.slope_position import SlopePosition
from .terrain.terrain_from_points import TerrainFromPoints
from .terrain.terrain_variables import TerrainVariables
from .terrain.walking_time import WalkingTime
from .training.invert_dem import InvertDem
from .training.make_training_tiles import MakeTrainingTiles
from .training.simulate_features import SimulateFeatures
from .training.train_detector import TrainDetector

ALGORITHMS = (
    Survey,
    *(DetectFeatures, CompareWithRegister, MeasureFeatures, FindSimilar, TeachDetector),
    *(FilterDetections, ScoreDetections),
    *(Gazetteer, FieldPackage, ImportVisits),
    *(Hillshade, Slope, Slrm, Msrm, SkyViewFactor, Openness, LocalDominance, Mstp, Vat),
    *(SkyIllumination, Shadow, PrismaticOpenness, Crim, E3Mstp, E4Mstp, ReliefPictures, BlendRelief),
    *(MosaicTiles, TerrainFromPoints, ExtractStreams, WalkingTime, SlopePosition, TerrainVariables),
    *(SiteFactors, ClassifyFactor, RasterizeFactor, TestAssociation, Susceptibility),
    *(MoundCandidates, TrainMoundForest, ClassifyMounds),
    *(SimulateFeatures, InvertDem, MakeTrainingTiles, TrainDetector),
    *(SentinelComposite, LandMask, ApplyMask),
    *(Setup, SampleLandscape),
)


class FieldwalkerProvider(QgsProcessingProvider):
    """Lists the algorithms, whether or not the engine is set up."""

    def id(self) -> str:
        return "fieldwalker"

    def name(self) -> str:
        return "Fieldwalker"

    def icon(self) -> QIcon:
        return plugin_icon()

    def loadAlgorithms(self) -> None:
        for algorithm in ALGORITHMS:
            self.addAlgorithm(algorithm())
        if QgsApplication.processingRegistry().providerById(self.id()):
            self.add_chains()

    def add_chains(self) -> None:
        """A chain looks its steps up in the registry, so it can be loaded only once this provider is there."""
        for path in CHAINS:
            self.addAlgorithm(ToolboxChain(path))

    def isSupportedOutputValue(self, value: Any, parameter: Any, context: Any) -> tuple[bool, str]:
        # QGIS would take the name of a table for a part of the suffix.
        sink = value.sink.staticValue() if isinstance(value, QgsProcessingOutputLayerDefinition) else value
        if parameter.type() in ("sink", "vectorDestination") and ".gpkg|layername=" in str(sink).lower():
            return True, ""
        is_supported, error = super().isSupportedOutputValue(value, parameter, context)
        return is_supported, error

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif", "tiff"]

    def supportedOutputRasterLayerFormatAndExtensions(self) -> list[tuple[str, str]]:
        # QGIS 4 asks this instead.
        return [("GTiff", extension) for extension in self.supportedOutputRasterLayerExtensions()]
