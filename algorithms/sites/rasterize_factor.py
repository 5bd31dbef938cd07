"""Declares `rasterizefactor`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.outputs import RasterOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Raster
from ..framework.styling import Classes
from ..framework.values import Field
from ..framework.vectors import POLYGONS, VectorLayer


class RasterizeFactor(Algorithm):
    """Classes from polygons."""

    call = "sites.classify.rasterize_factor"
    keywords = "soil, geology, polygons to raster, categories"

    def displayName(self) -> str:
        return tr("Rasterize factor")

    def shortHelpString(self) -> str:
        return tr(
            "Turns a map of soils or rocks into a factor, with a named class for each value of a field. Ground "
            "that no polygon covers is nodata, and is left out of the model."
        )

    def parameters(self) -> list[Parameter]:
        return [
            VectorLayer(
                "INPUT",
                tr("Polygons"),
                [POLYGONS],
                help=tr("Where they overlap, the later one counts."),
                argument="polygons",
            ),
            Field("FIELD", tr("Class field"), "INPUT", help=tr("It may have up to 254 different values.")),
            Raster("GRID", tr("Grid"), help=tr("The result has the cells of this raster.")),
            RasterOutput(
                "OUTPUT", tr("Classified factor"), style=Classes(), help=tr("Class numbers from 1, with their names.")
            ),
        ]
