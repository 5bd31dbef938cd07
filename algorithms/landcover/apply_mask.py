"""Declares `applymask`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.choices import Choice
from ..framework.outputs import RasterOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Area, Raster


class ApplyMask(Algorithm):
    """The paper's way to use a land mask."""

    call = "landcover.masking.apply_mask"
    keywords = "multiply, land mask, MSRM, clip"

    def displayName(self) -> str:
        return tr("Apply mask")

    def shortHelpString(self) -> str:
        return tr(
            "Multiplies a raster, such as an MSRM, by a mask of 0 and 1 on any grid (Berganzo-Besga et al. 2021).\n"
            "Do not mask a DEM with zeros: give the mask to 'Detect features' instead."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Raster("INPUT", tr("Raster"), argument="raster", help=tr("All its bands are masked.")),
            Area(
                "MASK", tr("Mask"), help=tr("Polygons, or a raster that is neither 0 nor nodata where values are kept.")
            ),
            Choice(
                "MASKED_AS",
                tr("Masked cells become"),
                {"zero": "0", "nodata": tr("Nodata")},
                help=tr("Berganzo-Besga et al. (2021) use 0."),
            ),
            RasterOutput("OUTPUT", tr("Masked raster"), help=tr("On the input's grid.")),
        ]
