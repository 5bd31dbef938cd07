"""Declares `sentinelcomposite`."""

from ...common.catalogues import CATALOGUES
from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.choices import Choice, Offered
from ..framework.files import Files
from ..framework.outputs import RasterOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Cover, Extent
from ..framework.styling import Ramp, Stretch
from ..framework.values import Date, Integer, Number, Text


class SentinelComposite(Algorithm):
    """The image that a land mask is made from."""

    call = "landcover.composite.sentinel_composite"
    keywords = "Sentinel-2, satellite, cloud-free, mosaic, SAFE, multitemporal, STAC, download"

    def displayName(self) -> str:
        return tr("Sentinel-2 composite")

    def shortHelpString(self) -> str:
        return tr(
            "Combines many dates of Sentinel-2 into one cloud-free image of ten bands at 10 m, for 'Land mask' "
            "(Berganzo-Besga et al. 2021).\n"
            "Choose a catalogue, two dates and an extent, and only that part of the clearest scenes is downloaded. "
            "The extent is then sent to the catalogue. Or give scenes that you have, and nothing is sent."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Offered(
                "CATALOGUE",
                tr("Catalogue"),
                CATALOGUES,
                help=tr(
                    "The extent and the dates are sent to it. It needs no account. A script may give the address of "
                    "another STAC catalogue."
                ),
            ),
            Date("FROM", tr("From"), argument="date_from", help=tr("The first day to take from the catalogue.")),
            Date("TO", tr("To"), argument="date_to", help=tr("The last day. A whole year shows land cover best.")),
            Extent(tr("Such as that of your DEM. If empty, all that your scenes cover is used.")),
            Files(
                "SCENES",
                tr("Or scenes that you have"),
                help=tr(
                    "ZIP files, SAFE folders, GeoTIFFs with all bands or with one each, or folders that contain "
                    "such scenes."
                ),
            ),
            Cover(
                "COVER",
                tr("Layers to cover"),
                help=tr("If the extent is empty, the extent of these layers is sent to the catalogue."),
                advanced=True,
            ),
            Integer(
                "MAX_DATES",
                tr("Dates to download"),
                help=tr("The dates with the least cloud over the extent are chosen."),
                advanced=True,
            ),
            Text("COLLECTION", tr("Collection"), help=tr("The catalogue's name for Level 2A."), advanced=True),
            Files(
                "CLOUD_MASKS",
                tr("Cloud masks"),
                help=tr(
                    "Rasters of 0 and 1, or rasters with SCL or QA60 in their names. They are matched to scenes "
                    "by date. If empty, such files beside the scenes are used. SAFE products contain their own."
                ),
                advanced=True,
            ),
            Choice(
                "STATISTIC",
                tr("Statistic"),
                {"mean": tr("Mean"), "median": tr("Median")},
                help=tr("The median is less affected by clouds that a mask missed."),
                advanced=True,
            ),
            Number(
                "MAX_CLOUD",
                tr("Maximum cloud in a product (%)"),
                help=tr("Cloudier products are skipped. Berganzo-Besga et al. (2021) used 20."),
                advanced=True,
            ),
            Number(
                "OFFSET",
                tr("Offset of GeoTIFFs that do not state it"),
                help=tr(
                    "-1000 for values as ESA has delivered them since January 2022, or else 0. It is used only "
                    "for scenes whose values allow it. If empty, each scene's values and date decide."
                ),
                advanced=True,
                if_empty=tr("From each scene's values and date"),
            ),
            RasterOutput(
                "OUTPUT",
                tr("Composite"),
                style=Stretch(),
                required=True,
                help=tr("Reflectance in B2 to B8, B8A, B11 and B12."),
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
