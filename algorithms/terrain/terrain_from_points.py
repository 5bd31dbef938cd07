"""Declares `terrainfrompoints`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.files import Files, Folder
from ..framework.outputs import RasterOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Extent
from ..framework.styling import Ramp, StyleFile
from ..framework.values import Choice, Crs, Metres, Text


class TerrainFromPoints(Algorithm):
    """From classified LiDAR to a DEM."""

    call = "pointclouds.terrain.terrain_from_points"
    keywords = "LAS, LAZ, COPC, XYZ, point cloud, LiDAR, DTM, TIN, triangulate, ground, grid"

    def displayName(self) -> str:
        return tr("DEM from point clouds")

    def shortHelpString(self) -> str:
        return tr(
            "Makes one seamless DEM from the ground points of LAS, LAZ, COPC or XYZ files. It is often finer than the "
            "published one. The points must be classified.\n"
            "If a run is stopped, run it again, and it goes on where it was."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Folder("FOLDER", tr("Folder of point clouds"), help=tr("Its subfolders and ZIP files are searched too.")),
            Files("POINTS", tr("Or point cloud files"), help=tr("LAS, LAZ, COPC or XYZ.")),
            Metres(
                "CELL_SIZE",
                tr("Cell size"),
                decimals=2,
                help=tr("If empty, it is about the distance between the ground points."),
            ),
            Text(
                "CLASSES",
                tr("Classes of the ground points"),
                help=tr("Such as 2, 8. Withheld points and noise are always left out."),
                advanced=True,
            ),
            Metres(
                "MAX_GAP",
                tr("Widest gap to fill"),
                decimals=1,
                help=tr("Wider gaps, such as water, stay nodata. If empty, it is 20 m, or more for sparse points."),
                advanced=True,
            ),
            Text("PATTERN", tr("File names"), help=tr("Such as *2021*, to take only some files."), advanced=True),
            Crs("CRS", tr("CRS of files that state none"), help=tr("XYZ files seldom state one."), advanced=True),
            Choice(
                "HEIGHT_UNIT",
                tr("Unit of heights"),
                help=tr("With auto it comes from each file's header, or else is the horizontal unit."),
                advanced=True,
            ),
            Extent(tr("Use only this part of the point clouds."), advanced=True),
            RasterOutput("OUTPUT", tr("DEM"), style=StyleFile("terrain"), required=True, help=tr("Heights in metres.")),
            RasterOutput(
                "DENSITY",
                tr("Ground points per m²"),
                style=Ramp("Viridis"),
                help=tr("Where the laser really reached the ground. With it, a survey marks detections on few points."),
            ),
        ]

    def numbers(self) -> dict[str, str]:
        return {
            "FILE_COUNT": tr("Files"),
            "POINT_COUNT": tr("Ground points"),
            "POINTS_PER_M2": tr("Ground points per m²"),
            "CELL_SIZE_USED": tr("Cell size (m)"),
        }
