"""Declares `sentinelcomposite`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.files import Files
from ..framework.outputs import RasterOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Extent
from ..framework.styling import Ramp, Stretch
from ..framework.values import Choice, Number


class SentinelComposite(Algorithm):
    """The image that a land mask is made from."""

    call = "landcover.composite.sentinel_composite"
    keywords = "Sentinel-2, satellite, cloud-free, mosaic, SAFE, multitemporal"

    def displayName(self) -> str:
        return tr("Sentinel-2 composite")

    def shortHelpString(self) -> str:
        return tr(
            "Combines many dates of Sentinel-2 into one cloud-free image of ten bands at 10 m, for 'Land mask' "
            "(Berganzo-Besga et al. 2021).\n"
            "It reads products of Level 1C and 2A as they are downloaded, and multi-band GeoTIFFs."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Files(
                "SCENES",
                tr("Scenes"),
                help=tr("Zips, GeoTIFFs, SAFE folders or their MTD_MSIL files, or folders that hold such scenes."),
            ),
            Files(
                "CLOUD_MASKS",
                tr("Cloud masks"),
                help=tr(
                    "Rasters of 0 and 1, or with SCL or QA60 in their names, matched to scenes by date. "
                    "If empty, such files beside the scenes are used. SAFE products bring their own."
                ),
            ),
            Choice(
                "STATISTIC",
                tr("Statistic"),
                help=tr("The median resists clouds that a mask missed."),
            ),
            Extent(tr("Such as that of your DEM. If empty, all that the scenes cover is used.")),
            Number(
                "MAX_CLOUD",
                tr("Maximum cloud in a product (%)"),
                help=tr("Cloudier SAFE products are skipped. Berganzo-Besga et al. used 20."),
                advanced=True,
            ),
            Number(
                "OFFSET",
                tr("Offset of GeoTIFFs that state none"),
                help=tr(
                    "-1000 for values as ESA has delivered them since January 2022, or else 0. It is used only "
                    "for scenes whose values allow it. If empty, each scene's values and date decide."
                ),
                advanced=True,
            ),
            RasterOutput(
                "OUTPUT", tr("Composite"), style=Stretch(), help=tr("Reflectance in B2 to B8, B8A, B11 and B12.")
            ),
            RasterOutput(
                "CLEAR_DATES",
                tr("Clear dates"),
                style=Ramp("Viridis"),
                help=tr("How many dates each cell is made from."),
            ),
        ]

    def numbers(self) -> dict[str, str]:
        return {"SCENE_COUNT": tr("Scenes used")}
