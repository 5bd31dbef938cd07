"""Declares `maketrainingtiles`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.files import TILES_FILTER, Folder
from ..framework.outputs import FileOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Area, Dem
from ..framework.values import Choice, Choices, Field, Integer, Metres, Number, Seed, Text
from ..framework.vectors import POINTS, POLYGONS, VectorLayer


class MakeTrainingTiles(Algorithm):
    """The first step to a detector of one's own."""

    call = "detection.making_tiles.make_training_tiles"
    keywords = "deep learning, chips, labels, YOLO, Mask R-CNN, training data"

    def displayName(self) -> str:
        return tr("Make training tiles")

    def shortHelpString(self) -> str:
        return tr(
            "Cuts a DEM around its labels into tiles for 'Train detector', and splits them by region into training, "
            "validation and test.\n"
            "Whatever has no label is taught as background, so label every example, or mask the ground you have "
            "checked. It also reads a ready-made image, or a folder of pictures with YOLO labels."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Dem(help=tr("A bare-earth terrain model or, with the channel 'image', a ready-made picture.")),
            VectorLayer("LABELS", tr("Labels"), [POINTS, POLYGONS], help=tr("Outlines, or points with a radius.")),
            Metres("RADIUS", tr("Radius of points"), help=tr("Half the width of the objects that points mark.")),
            Text(
                "CLASS_NAME",
                tr("Class of all labels"),
                help=tr("Such as mound, pit or kiln. If empty, it comes from the class field, or else is 'feature'."),
            ),
            Field("CLASS_FIELD", tr("Class field"), "LABELS", help=tr("If empty, a field called class is used.")),
            VectorLayer(
                "NEGATIVES",
                tr("Known false positives"),
                [POINTS, POLYGONS],
                help=tr("Earlier detections that proved wrong. Their tiles teach the detector to ignore them."),
            ),
            Area("MASK", tr("Ground to use"), help=tr("Polygons, or a raster that is neither 0 nor nodata there.")),
            Choices(
                "CHANNELS",
                tr("Channels"),
                help=tr(
                    "One to three. If empty, the three bulges are used, or local dominance with the paper's scaling."
                ),
            ),
            Folder(
                "YOLO_FOLDER",
                tr("Folder with YOLO labels"),
                help=tr("Pictures with their text files, instead of a DEM and labels."),
                advanced=True,
            ),
            Choice(
                "PRESET",
                tr("Scaling"),
                help=tr(
                    "By default it is fixed. Peck et al. (2026) stretch each tile on its own and use no empty tiles."
                ),
                advanced=True,
            ),
            Field(
                "RADIUS_FIELD", tr("Radius field"), "LABELS", help=tr("Each point's radius in metres."), advanced=True
            ),
            Choice(
                "NEGATIVES_AS",
                tr("Teach false positives as"),
                help=tr("As a class, they are learned under the name look-alike and never reported."),
                advanced=True,
            ),
            Metres(
                "CELL_SIZE",
                tr("Cell size"),
                help=tr("If empty, 1 m, unless the DEM is coarser than 2 m."),
                advanced=True,
            ),
            Integer(
                "TILE_SIZE", tr("Tile size (cells)"), help=tr("A multiple of 64. Tiles overlap by half."), advanced=True
            ),
            Number(
                "MIN_LABEL_AREA",
                tr("Minimum labelled area in a tile (m²)"),
                help=tr("Tiles with less are left out."),
                advanced=True,
            ),
            Number(
                "EMPTY_SHARE",
                tr("Empty tiles per labelled tile"),
                help=tr("If empty, a few are added, or none for the paper's scaling."),
                advanced=True,
            ),
            Number(
                "VALIDATION_SHARE", tr("Share for validation"), help=tr("These choose the best epoch."), advanced=True
            ),
            Number("TEST_SHARE", tr("Share for the test"), help=tr("These give the report's figures."), advanced=True),
            Number(
                "BLACK",
                tr("Image value shown as black"),
                help=tr("If empty, 0 for bytes, or else the lowest value."),
                advanced=True,
            ),
            Number(
                "WHITE",
                tr("Image value shown as white"),
                help=tr("If empty, 255 for bytes, or else the highest value."),
                advanced=True,
            ),
            Seed(),
            FileOutput("OUTPUT", tr("Training tiles"), TILES_FILTER, help=tr("One file. It holds no coordinates.")),
            FileOutput(
                "YOLO_OUTPUT",
                tr("Tiles with YOLO labels"),
                "ZIP files (*.zip)",
                by_default=False,
                help=tr("The same tiles as PNG and text files, for other programs."),
                advanced=True,
            ),
        ]

    def numbers(self) -> dict[str, str]:
        return {"TILE_COUNT": tr("Tiles")}
