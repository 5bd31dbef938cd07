"""Declares `detectfeatures`."""

from ...common.language import tr
from ..framework.algorithm import Algorithm
from ..framework.choices import Device
from ..framework.exclusions import exclusion_parameters, search_mask
from ..framework.outputs import ReportOutput
from ..framework.parameter import Parameter
from ..framework.rasters import Dem, TileSize
from ..framework.searching import detector_parameters, names_of_sites, names_of_terrain
from ..framework.styling import StyleFile
from ..framework.values import Scheduler, ShowCoordinates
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
            "Searches a DEM and draws an outline round each possible site. The best come first, each with a "
            "score, a class and a size.\n"
            "Without a model it uses the bundled detector, which needs no examples and no graphics card. It finds "
            "mounds, pits, rings and charcoal hearths about 5 to 50 m across, in DEMs with cells of up to 2 m.\n"
            "If you cancel a search, run it again with the same inputs. It continues where it stopped."
        )

    def everyday_words(self) -> list[str]:
        return names_of_sites() + names_of_terrain()

    def parameters(self) -> list[Parameter]:
        return [
            Dem(help=tr("A bare-earth terrain model; or a picture, for a model that was trained on pictures.")),
            *detector_parameters(advanced=False),
            search_mask(),
            *exclusion_parameters(advanced=True),
            ShowCoordinates(tr("Give coordinates in the report")),
            Device(tr("The automatic choice is the processor for YOLO, and for Mask R-CNN a graphics card if it can.")),
            TileSize(),
            Scheduler(),
            VectorOutput(
                "OUTPUT",
                tr("Detections"),
                POLYGONS,
                style=StyleFile("detections"),
                required=True,
                help=tr("Sizes are in metres. A file with earlier detections is updated, and keeps your verdicts."),
            ),
            ReportOutput(
                tr("Report"), by_default=False, help=tr("The best detections as close-ups with their profiles.")
            ),
        ]

    def numbers(self) -> dict[str, str]:
        return {"DETECTION_COUNT": tr("Detections"), "SEARCHED_KM2": tr("Searched area (km²)")}
