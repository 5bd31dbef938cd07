"""Declares `detectfeatures`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.files import ModelFile
from ..framework.outputs import ReportOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Area, Dem, TileSize
from ..framework.styling import StyleFile
from ..framework.values import Device, Number, Scheduler, ShowCoordinates, Text
from ..framework.vector_outputs import VectorOutput
from ..framework.vectors import POLYGONS


class DetectFeatures(Algorithm):
    """From a DEM to a short list."""

    call = "detection.prediction.detect_features"
    keywords = "burial mound, barrow, tumulus, pit, ring ditch, charcoal hearth, tar kiln, deep learning, predict"

    def displayName(self) -> str:
        return tr("Detect features")

    def shortHelpString(self) -> str:
        return tr(
            "Searches a DEM and returns outlines with a score, a class and a size, best first.\n"
            "Without a model it uses the bundled detector, which needs no labels and no GPU. That finds mounds, pits, "
            "rings and charcoal hearths about 5 to 50 m across, in DEMs with cells of up to 2 m.\n"
            "A search that was cancelled goes on where it stopped, if you run it again with the same inputs."
        )

    def parameters(self) -> list[Parameter]:
        return [
            Dem(help=tr("A bare-earth terrain model; or a picture, for a model that was trained on pictures.")),
            ModelFile("MODEL", tr("Detector"), help=tr("From 'Train detector'. Unset, the bundled one.")),
            Number(
                "THRESHOLD",
                tr("Least score"),
                help=tr("From 0 to 1. Lower finds more, with more false alarms. Unset, the model's own."),
            ),
            Text("CLASSES", tr("Classes to keep"), help=tr("With commas, such as: mound, ring. Unset, all.")),
            Area(
                "MASK",
                tr("Ground to search"),
                help=tr("Polygons, which a find must touch. Or a raster that is neither 0 nor nodata at its centre."),
            ),
            ShowCoordinates(tr("Give coordinates in the report")),
            Device(tr("auto takes a GPU for Mask R-CNN if there is one, and the CPU for YOLO.")),
            TileSize(),
            Scheduler(),
            VectorOutput(
                "OUTPUT",
                tr("Detections"),
                POLYGONS,
                style=StyleFile("detections"),
                help=tr("Sizes are in metres. A file with earlier detections is updated, and keeps your verdicts."),
            ),
            ReportOutput(tr("Report"), by_default=False, help=tr("The best finds as close-ups with their profiles.")),
        ]

    def numbers(self) -> dict[str, str]:
        return {"DETECTION_COUNT": tr("Finds"), "SEARCHED_KM2": tr("Searched area (km²)")}
