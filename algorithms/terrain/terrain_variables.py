"""Declares `terrainvariables`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.outputs import RasterOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Dem, TileSize
from ..framework.styling import FirstBand
from ..framework.values import Choices


class TerrainVariables(Algorithm):
    """The geomorphometry of Niculiță."""

    call = "morphometry.terrain_variables.terrain_variables"
    keywords = "geomorphometry, curvature, convexity, TPI, TRI, VRM, wetness, openness, SAGA, factors"

    def displayName(self) -> str:
        return tr("Terrain variables")

    def shortHelpString(self) -> str:
        return tr(
            "Writes any of the 29 layers of Niculiță (2020) as named bands, as SAGA GIS defines them. They also serve "
            "as factors for site prediction.\n"
            "dem: elevation. ioc: convergence. conv_r: convexity. nego: negative openness. slop: slope. "
            "proc, plac, logc, croc, minc, maxc: profile, plan, longitudinal, cross-sectional, minimum and maximum "
            "curvature. rare: real area. wind: wind exposition. tpi: multi-scale position. mpi: protection. "
            "tri, vrm: ruggedness. txt: texture.\n"
            "These need the whole DEM in memory. vld: valley depth. clo, cup, clu, cdo, cdl: local, upslope, local "
            "upslope, downslope and local downslope curvature. flo: flow accumulation. fpl: flow path length. "
            "spl: slope length. cbl: cell balance. twi: wetness."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Dem(),
            Choices("VARIABLES", tr("Variables"), help=tr("Each becomes a band of that name.")),
            TileSize(),
            RasterOutput("OUTPUT", tr("Terrain variables"), style=FirstBand(), help=tr("On the DEM's grid.")),
        ]
