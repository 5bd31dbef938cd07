"""Declares `terrainvariables`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.choice_words import variable_words
from ..framework.choices import Choices
from ..framework.outputs import RasterOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Dem, TileSize
from ..framework.styling import FirstBand


class TerrainVariables(Algorithm):
    """The geomorphometry of Niculiță."""

    call = "morphometry.terrain_variables.terrain_variables"
    keywords = "geomorphometry, curvature, convexity, TPI, TRI, VRM, wetness, openness, SAGA, factors"

    def displayName(self) -> str:
        return tr("Terrain variables")

    def shortHelpString(self) -> str:
        return tr(
            "Writes any of the 29 layers of Niculiță (2020) as named bands, as SAGA GIS defines them. They can "
            "also be factors for archaeological potential.\n"
            "Valley depth and the last ten variables in the list need the whole DEM in memory."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Dem(),
            Choices(
                "VARIABLES",
                tr("Variables"),
                variable_words(),
                help=tr("Each becomes a band with the short name in brackets."),
            ),
            TileSize(),
            RasterOutput("OUTPUT", tr("Terrain variables"), style=FirstBand(), help=tr("On the DEM's grid.")),
        ]
