import time
from itertools import pairwise

import numpy as np
import processing
import pytest
from affine import Affine
from qgis.core import QgsProcessingException, QgsProject, QgsRasterLayer
from qgis.PyQt.QtCore import QTimer

from fieldwalker.core.detection.detector import Detector
from fieldwalker.engine import pool

from awkward import mosaic
from harness import engine_processes, run
from helpers import NORTH, WEST, files_in, mound_field, read_raster, write_raster
from tasks import Task, chain, wait_until

pytestmark = pytest.mark.usefixtures("project")
TEMPORARY = "TEMPORARY_OUTPUT"


def cancelled(job, is_under_way):
    """Cancel a task in mid-work, and check that the event loop was never held up and that it stops at once."""
    ticks, timer = [time.monotonic()], QTimer()
    timer.timeout.connect(lambda: ticks.append(time.monotonic()))
    timer.start(10)
    wait_until(is_under_way)
    assert job.outcome is None
    job.task.cancel()
    assert wait_until(lambda: job.outcome) < 2
    assert max(after - before for before, after in pairwise(ticks)) < 1 and len(ticks) > 10
    assert not job.outcome[0] and engine_processes() == []


def test_a_search_runs_in_the_background_and_cancels_mid_tile(tmp_path):
    pool.stop_engines()
    write_raster(tmp_path / "tile.tif", np.tile(mound_field(), (8, 8)))
    steps = range(0, 16_000, 2048)
    dem = mosaic(tmp_path, [("tile.tif", top, left, 2048, 2048) for top in steps for left in steps], side=16_384)
    job = Task("detectfeatures", INPUT=dem, OUTPUT=tmp_path / "found.gpkg")
    cancelled(job, lambda: job.feedback.progress() >= 1)
    assert files_in(tmp_path) == ["dem.vrt", "tile.tif"]


@pytest.mark.training
def test_training_cancels_mid_epoch_and_goes_on_from_its_checkpoint(kilns, tmp_path):
    pool.stop_engines()
    values = {
        "TILES": kilns.tiles,
        "BACKBONE": "resnet18",
        "PRETRAINED": False,
        "EPOCHS": 3,
        "OUTPUT": tmp_path / "a.fwmodel",
    }
    job = Task("traindetector", **values)
    cancelled(job, lambda: job.feedback.progress() > 40)
    assert files_in(tmp_path) == ["a.fwmodel.checkpoint"]
    job = Task("traindetector", **values)
    wait_until(lambda: job.outcome)
    assert job.outcome[1]["RECALL"] > 0.7 and "Continuing after epoch 1" in job.feedback.textLog()
    assert files_in(tmp_path) == ["a.fwmodel"]


@pytest.mark.training
def test_method_3_as_a_modeler_chain(kilns, tmp_path):
    steps = {
        "land": ("samplelandscape", {"SIZE": 800, "COUNT": 0}),
        "plant": ("simulatefeatures", {"INPUT": ("land", "OUTPUT"), "KIND": "tar_kiln", "COUNT": 70}),
        "invert": ("invertdem", {"INPUT": ("plant", "OUTPUT")}),
        "cut": (
            "maketrainingtiles",
            {
                "INPUT": ("invert", "OUTPUT"),
                "LABELS": ("plant", "LABELS"),
                "TILE_SIZE": 64,
                "CHANNELS": ["msrm", "slope"],
            },
        ),
        "train": ("traindetector", {"TILES": ("cut", "OUTPUT"), "ARCHITECTURE": "yolo", "EPOCHS": 8}),
        "find": ("detectfeatures", {"INPUT": str(kilns.other_dem), "MODEL": ("train", "OUTPUT")}),
        "sift": (
            "filterdetections",
            {"INPUT": str(kilns.other_dem), "DETECTIONS": ("find", "OUTPUT"), "DRAINAGE_DISTANCE": 0},
        ),
        "score": ("scoredetections", {"DETECTIONS": ("sift", "OUTPUT"), "LABELS": str(kilns.other_labels)}),
    }
    results = chain(tmp_path, steps, "sift")
    assert results["score"]["RECALL"] > 0.8 and results["score"]["PRECISION"] > 0.8
    assert Detector.load(results["train"]["OUTPUT"]).channels.names == ("msrm", "slope")
    (layer,) = QgsProject.instance().mapLayers().values()
    assert {(each["class"], each["profile"]) for each in layer.getFeatures()} == {("inverted tar kiln", "pit")}


def test_a_land_mask_from_loaded_scenes_steers_a_search(real_data, tmp_path):
    folder = real_data("sentinel2-slovenia")
    scenes = QgsProject.instance().addMapLayers(
        [QgsRasterLayer(str(path), path.stem) for path in sorted(folder.glob("S2*.tif"))]
    )
    values = {"SCENES": [scenes[0], *(each.id() for each in scenes[1:])], "OUTPUT": TEMPORARY, "CLEAR_DATES": TEMPORARY}
    composite = processing.runAndLoadResults("fieldwalker:sentinelcomposite", values)["OUTPUT"]
    assert QgsProject.instance().mapLayersByName("Composite")[0].renderer().usesBands() == [3, 2, 1]
    training = {"TRAINING": folder / "lulc.gpkg", "FIELD": "LULC_ID", "SUITABLE": [1, 2, 3, 4]}
    mask = run("landmask", INPUT=composite, OUTPUT=TEMPORARY, **training)
    assert mask["ACCURACY"] > 0.9 and 0.8 < mask["SUITABLE_SHARE"] < 1

    dem = write_raster(tmp_path / "dem.tif", np.tile(mound_field(), (3, 3)), Affine(1, 0, 465_200, 0, -1, 5_080_250))
    everywhere = run("detectfeatures", INPUT=dem, OUTPUT=TEMPORARY)
    before = run("detectfeatures", INPUT=dem, MASK=mask["OUTPUT"], OUTPUT=TEMPORARY)
    after = run(
        "filterdetections",
        INPUT=dem,
        DETECTIONS=everywhere["OUTPUT"],
        MASK=mask["OUTPUT"],
        OUTPUT=TEMPORARY,
        REJECTED=TEMPORARY,
    )
    assert before["DETECTION_COUNT"] == after["KEPT_COUNT"] and before["SEARCHED_KM2"] < everywhere["SEARCHED_KM2"]
    assert {each["reason"] for each in after["REJECTED"].getFeatures()} == {"outside the mask"}
    masked = read_raster(run("applymask", INPUT=dem, MASK=mask["OUTPUT"], OUTPUT=TEMPORARY)["OUTPUT"])
    assert np.count_nonzero(masked) / 1e6 == pytest.approx(before["SEARCHED_KM2"], abs=1e-4)


def test_a_wrong_channel_is_refused_not_replaced(kilns):
    with pytest.raises(QgsProcessingException, match="CHANNELS"):
        run("maketrainingtiles", INPUT=kilns.dem, LABELS=kilns.labels, CHANNELS=["aspect"], OUTPUT=TEMPORARY)


def test_an_empty_choice_of_channels_is_the_default_as_the_dialog_sends_it(kilns):
    assert (
        run("maketrainingtiles", INPUT=kilns.dem, LABELS=kilns.labels, CHANNELS=[], OUTPUT=TEMPORARY)["TILE_COUNT"] > 20
    )


def test_detections_without_a_score_are_still_drawn(kilns):
    values = {"INPUT": str(kilns.dem), "DETECTIONS": str(kilns.labels), "OUTPUT": TEMPORARY}
    processing.runAndLoadResults("fieldwalker:filterdetections", values)
    (layer,) = QgsProject.instance().mapLayers().values()
    assert layer.renderer().type() == "singleSymbol"


def test_a_mosaic_feeds_a_search_in_the_modeler_and_loads_without_a_look_at_its_tiles(tmp_path):
    (tiles := tmp_path / "tiles").mkdir()
    for top in (0, 128):
        write_raster(tiles / f"{top}.tif", mound_field()[top : top + 128], Affine(1, 0, WEST, 0, -1, NORTH - top))
    # QGIS takes exact statistics of a small raster, whatever it states.
    write_raster(tiles / "far.tif", mound_field()[:9, :9], Affine(1, 0, WEST + 3000, 0, -1, NORTH - 3000))
    steps = {
        "mosaic": ("mosaictiles", {"FOLDER": str(tiles)}),
        "search": ("detectfeatures", {"INPUT": ("mosaic", "OUTPUT")}),
    }
    assert chain(tmp_path, steps, "mosaic")["search"]["DETECTION_COUNT"] == 4
    (layer,) = QgsProject.instance().mapLayers().values()
    assert layer.source().endswith(".vrt") and layer.width() == 3009
    QgsProject.instance().clear()
    assert files_in(tiles) == ["0.tif", "128.tif", "far.tif"]
