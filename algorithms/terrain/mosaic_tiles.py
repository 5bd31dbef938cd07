"""Declares `mosaictiles`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.files import Folder
from ..framework.outputs import MosaicOutput
from ..framework.parameter import Parameter
from ..framework.rasters import CheckDem
from ..framework.searching import names_of_terrain
from ..framework.styling import StyleFile
from ..framework.values import Text


class MosaicTiles(Algorithm):
    """From a delivery of tiles to one input."""

    call = "mosaic.mosaic.mosaic_tiles"
    keywords = "merge, virtual raster, VRT, folder, region, LiDAR"

    def displayName(self) -> str:
        return tr("Mosaic DEM tiles")

    def shortHelpString(self) -> str:
        return tr(
            "Joins a folder of DEM tiles into one DEM for the other tools. It takes GeoTIFF, ASC, XYZ and other "
            "formats as you downloaded them. The log names each tile that cannot be used, and says why."
        )

    def everyday_words(self) -> list[str]:
        return names_of_terrain()

    def parameters(self) -> list[Parameter]:
        return [
            Folder("FOLDER", tr("Folder of tiles"), help=tr("Its subfolders and ZIP files are searched too.")),
            Text(
                "PATTERN",
                tr("File names"),
                help=tr("Such as *dtm*, if the folder also contains surface models or pictures."),
            ),
            CheckDem(),
            MosaicOutput(
                "OUTPUT",
                tr("Mosaic"),
                style=StyleFile("terrain"),
                help=tr("It only refers to the tiles, so do not delete them."),
            ),
        ]

    def numbers(self) -> dict[str, str]:
        return {"TILE_COUNT": tr("Tiles used"), "SKIPPED_COUNT": tr("Files left out")}
