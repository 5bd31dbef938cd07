"""From a DEM to ranked detections, in one streaming pass."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from fieldwalker.common.language import tr
from fieldwalker.common.names import plain_name
from fieldwalker.common.ranges import check_choice
from fieldwalker.common.staging import AnyPath
from fieldwalker.core.detection.channels import open_bands
from fieldwalker.core.detection.detector import BUNDLED, Detector
from fieldwalker.core.detection.network_search import NetworkDetector
from fieldwalker.core.detection.teaching.model import TaughtModel
from fieldwalker.core.detection.teaching.searching import TaughtDetector
from fieldwalker.core.feedback import log, stage
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.exclusion import Exclusion
from fieldwalker.core.geo.masks import open_mask
from fieldwalker.core.geo.outputs import Outputs
from fieldwalker.core.geo.sources import AreaInput, RasterInput, VectorInput
from fieldwalker.core.mounds.model import MoundModel
from fieldwalker.core.parameters import Clearance, Device, Share, TileSize, checked
from fieldwalker.core.reports.page import Report
from fieldwalker.core.results import Result
from fieldwalker.core.survey.detections import Detections
from fieldwalker.core.survey.search import Search, TileDetector
from fieldwalker.core.survey.survey_file import SurveyFile


@checked
def detect_features(
    dem: RasterInput,
    output: AnyPath | None = None,
    report: AnyPath | None = None,
    *,
    model: AnyPath | None = None,
    threshold: Share | None = None,
    classes: Sequence[str] | None = None,
    mask: AreaInput | None = None,
    exclude: VectorInput | None = None,
    exclude_distance: Clearance = 0.0,
    show_coordinates: bool = False,
    device: Device = "auto",
    tile_size: TileSize | None = None,
    scheduler: str | None = None,
) -> Result:
    """Search a DEM for earthworks. A search that was stopped goes on where it was.

    Args:
        dem: A terrain model; or a picture, for a model that was trained on pictures.
        output: A layer to write. If it holds earlier detections, it is updated and keeps their review.
        report: An HTML file with close-ups of the best detections.
        model: A taught or trained detector, or a mound forest. If None, the bundled detector, which finds the
            classes mound, pit, ring and hearth.
        threshold: The minimum score. If None, the model's own.
        classes: The classes to keep. If None, all.
        mask: Polygons that a detection must touch, or a raster that is neither 0 nor nodata at its centre.
        exclude, exclude_distance: Features to keep clear of, and by how many metres.
        show_coordinates: Whether the report gives coordinates and the names of files.
        device: Where a network runs.
        tile_size: In cells. Smaller tiles need less memory, and give the same result.
        scheduler: The address of a Dask cluster to search on.

    Returns:
        `Detections`, best first.

    Example:
        found = fw.detect("dem.tif", classes=["mound"])
        found[found["height"] > 0.5].to_file("found.gpkg")
    """
    with open_search(dem, model, threshold, classes, device) as whole:
        terrain = whole.detector.dem
        with (
            open_mask(mask, terrain.grid) as area,
            replace(
                whole,
                mask=area,
                exclusion=Exclusion.of_layer(exclude, terrain.grid, exclude_distance) if exclude else None,
                tile_size=tile_size,
                scheduler=scheduler,
            ) as search,
            Outputs(terrain, model or BUNDLED, mask, exclude) as outputs,
        ):
            corners = terrain.band.grid.corners
            survey = SurveyFile.claim(outputs, output, "Polygon", corners, terrain.crs) if output else None
            report_draft = outputs.file(report)
            with stage(0, 0.95):
                found = search.detections()
            if survey:
                survey.write(found, found.searches)
            if report_draft:
                search_report(found, search, search.remarks(), show_coordinates=show_coordinates).save(report_draft)
    for remark in search.remarks():
        log.info(remark)
    km2 = found.searches[0].record.km2
    text = tr("Detections: {:,} in {:.4g} km², with a minimum score of {:.3g}.")
    log.info(text.format(len(found), km2, search.settings["threshold"]))
    return Result(detection_count=len(found), searched_km2=km2, detections=found)


@contextmanager
def open_search(
    dem: RasterInput, model: AnyPath | None, threshold: float | None, classes: Sequence[str] | None, device: str
) -> Iterator[Search]:
    """A search of a whole DEM, with any kind of model. It has not begun."""
    path = model or BUNDLED
    kind: Any = next((each for each in (MoundModel, TaughtModel) if each.is_in(path)), Detector)
    trained = kind.load(path)
    threshold = trained.threshold if threshold is None else threshold
    settings = {"model": Path(model).stem[:30] if model else "bundled", "threshold": round(threshold, 4)}
    wanted = [plain_name(name) for name in classes or ()]
    if wanted:
        settings["only"] = ", ".join(wanted)[:40]
    with ExitStack() as opened:
        detector = _open_detector(trained, dem, threshold, wanted, device, opened)
        for name in wanted:
            check_choice("CLASSES", name, detector.classes)
        yield Search(detector, settings, model_digest=hashlib.sha256(Path(path).read_bytes()).digest())


def _open_detector(
    model: Detector | MoundModel | TaughtModel,
    dem: RasterInput,
    threshold: float,
    wanted: list[str],
    device: str,
    opened: ExitStack,
) -> TileDetector:
    if isinstance(model, Detector):
        bands = opened.enter_context(open_bands(dem, model.channels.is_image))
        return NetworkDetector(model, bands, threshold, wanted, device)
    if isinstance(model, TaughtModel):
        return TaughtDetector(model, opened.enter_context(open_dem(dem, for_earthworks=True)), threshold, wanted)
    # Its methods take longer to load than a small search with a network.
    from fieldwalker.core.mounds.detectors import ForestDetector

    return ForestDetector(model, opened.enter_context(open_dem(dem, for_earthworks=True)), threshold)


def search_report(found: Detections, search: Search, remarks: list[str], *, show_coordinates: bool) -> Report:
    """The report of a finished search."""
    # Matplotlib takes longer to load than a small search.
    from fieldwalker.core.reports.detections import detections_report

    detector, is_bundled = search.detector, search.model_digest == hashlib.sha256(BUNDLED.read_bytes()).digest()
    if is_bundled:
        caution = tr(
            "The bundled detector learned from simulated earthworks. It can mistake dunes, gardens and parks for sites."
        )
        remarks = [*remarks, caution]
    network = detector if isinstance(detector, NetworkDetector) else None
    own_name = search.settings["model"] if show_coordinates else tr("your own")
    settings = {
        tr("Model"): tr("the bundled detector") if is_bundled else own_name,
        tr("Channels"): network and network.model.channels,
        "THRESHOLD": search.settings["threshold"],
        "MASK": None if search.mask.is_everything else tr("yes"),
        "EXCLUDE": tr("yes") if search.exclusion else None,
    }
    picture = network.picture if network and network.model.channels.is_image else None
    return detections_report(found, detector.dem, remarks, settings, show_coordinates=show_coordinates, picture=picture)
