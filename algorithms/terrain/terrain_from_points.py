"""Declares `terrainfrompoints`."""

from ...common.language import tr
from ...common.units import unit_words
from ..framework.algorithm import Algorithm
from ..framework.choices import Choice, Ticked
from ..framework.files import Files, Folder
from ..framework.outputs import RasterOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Extent
from ..framework.searching import names_of_terrain
from ..framework.styling import Ramp, StyleFile
from ..framework.values import Crs, Metres, Text


class TerrainFromPoints(Algorithm):
    """From classified LiDAR to a DEM."""

    call = "pointclouds.terrain.terrain_from_points"
    keywords = "LAS, LAZ, COPC, XYZ, point cloud, LiDAR, DTM, TIN, triangulate, ground, grid"

    def displayName(self) -> str:
        return tr("DEM from point clouds")

    def shortHelpString(self) -> str:
        return tr(
            "Makes one DEM without seams from the ground points of LAS, LAZ, COPC or XYZ files. It is often finer "
            "than the published one. The points must be classified.\n"
            "If you cancel, run it again. It continues where it stopped."
        )

    def everyday_words(self) -> list[str]:
        return names_of_terrain()

    def parameters(self) -> list[Parameter]:
        return [
            Folder("FOLDER", tr("Folder of point clouds"), help=tr("Its subfolders and ZIP files are searched too.")),
            Files("POINTS", tr("Point cloud files"), help=tr("LAS, LAZ, COPC or XYZ files, instead of a folder.")),
            Metres(
                "CELL_SIZE",
                tr("Cell size"),
                decimals=2,
                help=tr("If empty, it is about the distance between the ground points."),
                if_empty=tr("The distance between ground points"),
            ),
            Ticked(
                "CLASSES",
                tr("Classes of the ground points"),
                "point_classes",
                help=tr("Withheld points and noise are always left out."),
                advanced=True,
                if_empty=tr("None"),
            ),
            Metres(
                "MAX_GAP",
                tr("Widest gap to fill"),
                decimals=1,
                help=tr("Wider gaps, such as water, stay nodata. If empty, it is 20 m, or more for sparse points."),
                advanced=True,
                if_empty=tr("20, or more for sparse points"),
            ),
            Text("PATTERN", tr("File names"), help=tr("Such as *2021*, to take only some files."), advanced=True),
            Crs("CRS", tr("CRS of files that have none"), help=tr("XYZ files seldom have one."), advanced=True),
            Choice(
                "HEIGHT_UNIT",
                tr("Unit of heights"),
                unit_words(),
                help=tr("The automatic choice is the unit that each file states, or else that of its coordinates."),
                advanced=True,
            ),
            Extent(tr("Use only this part of the point clouds."), advanced=True),
            RasterOutput("OUTPUT", tr("DEM"), style=StyleFile("terrain"), required=True, help=tr("Heights in metres.")),
            RasterOutput(
                "DENSITY",
                tr("Ground points per m²"),
                style=Ramp("Viridis"),
                help=tr(
                    "Where the laser really reached the ground. A survey uses it to mark detections that have few "
                    "points."
                ),
            ),
        ]

    def numbers(self) -> dict[str, str]:
        return {
            "FILE_COUNT": tr("Files"),
            "POINT_COUNT": tr("Ground points"),
            "POINTS_PER_M2": tr("Ground points per m²"),
            "CELL_SIZE_USED": tr("Cell size (m)"),
        }
