"""Declares `maketrainingtiles`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.choice_words import picture_words, preset_words
from ..framework.choices import Choice, Choices
from ..framework.files import TILES_FILTER, Folder
from ..framework.outputs import FileOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Area, Dem
from ..framework.values import Field, Integer, Metres, Number, Seed, Text
from ..framework.vectors import POINTS, POLYGONS, VectorLayer


def _channel_words() -> dict[str, str]:
    return picture_words() | {
        "fine_bulge": tr("Fine bulge"),
        "medium_bulge": tr("Medium bulge"),
        "broad_bulge": tr("Broad bulge"),
        "positive_openness": tr("Positive openness"),
        "image": tr("The input is a picture"),
    }


class MakeTrainingTiles(Algorithm):
    """The first step to a detector of one's own."""

    call = "detection.making_tiles.make_training_tiles"
    keywords = "deep learning, chips, labels, YOLO, Mask R-CNN, training data"

    def displayName(self) -> str:
        return tr("Make training tiles")

    def shortHelpString(self) -> str:
        return tr(
            "Cuts a DEM into tiles round your examples, for 'Train detector'. It divides them by region into "
            "tiles for training, validation and a test.\n"
            "The detector learns that unmarked ground has no sites. So mark every example, or give the area that "
            "you have checked. It also reads a finished picture, or a folder of pictures with YOLO labels."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Dem(help=tr("A bare-earth terrain model. Or a finished picture, if you choose that as the channel.")),
            VectorLayer("LABELS", tr("Examples"), [POINTS, POLYGONS], help=tr("Outlines, or points with a radius.")),
            Metres("RADIUS", tr("Radius of points"), help=tr("Half the width of the objects that points mark.")),
            Text(
                "CLASS_NAME",
                tr("One class for all examples"),
                help=tr("Such as mound, pit or kiln. If empty, it comes from the class field, or else is 'feature'."),
            ),
            Field("CLASS_FIELD", tr("Class field"), "LABELS", help=tr("If empty, a field called class is used.")),
            VectorLayer(
                "NEGATIVES",
                tr("Known false alarms"),
                [POINTS, POLYGONS],
                help=tr("Earlier detections that were wrong. The detector learns to ignore such places."),
            ),
            Area("MASK", tr("Area"), help=tr("Polygons, or a raster that is neither 0 nor nodata there.")),
            Choices(
                "CHANNELS",
                tr("Channels"),
                _channel_words(),
                help=tr(
                    "One to three. If empty, the three bulges are used, or local dominance as in Peck et al. (2026)."
                ),
                if_empty=tr("Automatic"),
            ),
            Folder(
                "YOLO_FOLDER",
                tr("Folder with YOLO labels"),
                help=tr("Pictures with their text files, instead of a DEM and examples."),
                advanced=True,
            ),
            Choice(
                "PRESET",
                tr("Scaling"),
                preset_words("Peck et al. (2026)"),
                help=tr(
                    "The recommended scaling is the same for all tiles. Peck et al. (2026) stretch each tile "
                    "separately and use no empty tiles."
                ),
                advanced=True,
            ),
            Field(
                "RADIUS_FIELD", tr("Radius field"), "LABELS", help=tr("Each point's radius in metres."), advanced=True
            ),
            Choice(
                "NEGATIVES_AS",
                tr("Teach false alarms as"),
                {"background": tr("Background"), "class": tr("A class of their own")},
                help=tr("As a class, they are learned under the name 'look-alike' and are never reported."),
                advanced=True,
            ),
            Metres(
                "CELL_SIZE",
                tr("Cell size"),
                help=tr("If empty, 1 m, unless the DEM is coarser than 2 m."),
                advanced=True,
                if_empty=tr("1, unless the DEM is coarser than 2"),
            ),
            Integer(
                "TILE_SIZE", tr("Tile size (cells)"), help=tr("A multiple of 64. Tiles overlap by half."), advanced=True
            ),
            Number(
                "MIN_LABEL_AREA",
                tr("Minimum area of examples in a tile (m²)"),
                help=tr("Tiles with less are left out."),
                advanced=True,
            ),
            Number(
                "EMPTY_SHARE",
                tr("Empty tiles for each tile with examples"),
                help=tr("If empty, a few are added, or none with the scaling of Peck et al. (2026)."),
                advanced=True,
                if_empty=tr("A few"),
            ),
            Number(
                "VALIDATION_SHARE",
                tr("Share for validation"),
                help=tr("These tiles are used to choose the best epoch."),
                advanced=True,
            ),
            Number(
                "TEST_SHARE",
                tr("Share for the test"),
                help=tr("The report's figures come from these tiles."),
                advanced=True,
            ),
            Number(
                "BLACK",
                tr("Image value shown as black"),
                help=tr("If empty, 0 for bytes, or else the lowest value."),
                advanced=True,
                if_empty=tr("0, or the lowest value"),
                decimals=4,
            ),
            Number(
                "WHITE",
                tr("Image value shown as white"),
                help=tr("If empty, 255 for bytes, or else the highest value."),
                advanced=True,
                if_empty=tr("255, or the highest value"),
                decimals=4,
            ),
            Seed(),
            FileOutput(
                "OUTPUT", tr("Training tiles"), TILES_FILTER, help=tr("One file, which contains no coordinates.")
            ),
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
