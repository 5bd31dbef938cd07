import logging
import re
import zipfile

import numpy as np
import pytest
import shapely

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.core.detection.assessment import score_detections
from fieldwalker.core.detection.detector import BUNDLED, Detector
from fieldwalker.core.detection.making_tiles import make_training_tiles
from fieldwalker.core.detection.prediction import detect_features
from fieldwalker.core.detection.training import train_detector
from fieldwalker.core.feedback import listening
from fieldwalker.core.relief.render import render
from fieldwalker.core.simulation.landscape import sample_landscape
from fieldwalker.core.simulation.simulate import simulate_features

from helpers import files_in, mound_centres, mound_field, read_vector, text_of, write_raster, write_vector

QUICK = {"backbone": "resnet18", "pretrained": False}


def searched(folder, dem, labels, model, **settings):
    detect_features(dem, folder / "found.gpkg", model=model, **settings)
    return score_detections(folder / "found.gpkg", labels)


@pytest.mark.training
@pytest.mark.parametrize(
    "network",
    [pytest.param(QUICK | {"epochs": 10}, marks=pytest.mark.slow), {"architecture": "yolo", "epochs": 8}],
    ids=["maskrcnn", "yolo"],
)
def test_a_very_small_model_finds_objects_planted_elsewhere(network, kilns, tmp_path):
    tiles, model, report = tmp_path / "kilns.fwtiles", tmp_path / "kilns.fwmodel", tmp_path / "report.html"
    # Tiles this small seldom hold a look-alike beside a ring, so it takes empty ones to teach those.
    make_training_tiles(kilns.dem, kilns.labels, output=tiles, tile_size=64, empty_share=1)
    # The test tiles hold only seven objects, so the other landscape below is the real check.
    assert train_detector(tiles, model, report, **network)["recall"] > 0.6
    assert files_in(tmp_path) == ["kilns.fwmodel", "kilns.fwtiles", "report.html"]
    page = report.read_text("utf-8")
    assert page.count("<img") == 2 and "(kept)" in page and "By pixel" in page and str(tmp_path) not in page
    for tile_size in (None, 96):
        figures = searched(tmp_path, kilns.other_dem, kilns.other_labels, model, tile_size=tile_size)
        assert figures["recall"] > 0.9 and figures["ap"] > 0.9 and figures["precision"] > 0.8
        assert figures["mean_iou"] > 0.7
    assert set(read_vector(tmp_path / "found.gpkg")[1]["class"]) == {"kiln"}

    again = train_detector([kilns.tiles, kilns.tiles], tmp_path / "again.fwmodel", model=model, epochs=1)
    assert again["recall"] > 0.6


@pytest.mark.training
def test_the_papers_tiles_and_an_image_raster_work_end_to_end(kilns, tmp_path):
    for name in ("dem", "other_dem"):
        render("relief.dominance.local_dominance", getattr(kilns, name), tmp_path / f"{name}.tif", eight_bit=True)
    tiles, model = tmp_path / "tiles.fwtiles", tmp_path / "kilns.fwmodel"
    make_training_tiles(
        tmp_path / "dem.tif", kilns.labels, output=tiles, channels=["image"], preset="paper", tile_size=64
    )
    train_detector(tiles, model, architecture="yolo", epochs=8)
    assert searched(tmp_path, tmp_path / "other_dem.tif", kilns.other_labels, model)["recall"] > 0.8
    shapes, columns = read_vector(tmp_path / "found.gpkg")
    assert shapely.equals(shapes, shapely.envelope(shapes)).all() and np.isnan(columns["height"]).all()


class StopError(Exception):
    pass


def stopped(share, *paths, **settings):
    def listener(fraction):
        if fraction > share:
            raise StopError

    with pytest.raises(StopError), listening(listener):
        train_detector(*paths, **settings)


@pytest.mark.training
def test_a_stopped_run_goes_on_to_the_very_same_model(kilns, tmp_path, caplog):
    caplog.set_level(logging.INFO, "fieldwalker")
    settings = QUICK | {"epochs": 2}
    train_detector(kilns.tiles, tmp_path / "whole.fwmodel", **settings)
    stopped(0.6, kilns.tiles, tmp_path / "broken.fwmodel", **settings)
    assert files_in(tmp_path) == ["broken.fwmodel.checkpoint", "whole.fwmodel"]
    assert all(
        name.endswith((".npy", ".json")) for name in zipfile.ZipFile(tmp_path / "broken.fwmodel.checkpoint").namelist()
    )

    caplog.clear()
    stopped(0.03, kilns.tiles, tmp_path / "broken.fwmodel", **settings, seed=2)
    assert "starts from the beginning" in caplog.text
    caplog.clear()
    train_detector(kilns.tiles, tmp_path / "broken.fwmodel", **settings)
    assert re.findall(r"Epoch (\d)", caplog.text) == ["2"]
    assert (tmp_path / "broken.fwmodel").read_bytes() == (tmp_path / "whole.fwmodel").read_bytes()


@pytest.mark.training
@pytest.mark.slow
def test_rejections_alone_fine_tune_the_bundled_detector_which_keeps_its_classes(tmp_path, survey):
    dem = write_raster(tmp_path / "dem.tif", mound_field())
    wrong = write_vector(tmp_path / "wrong.gpkg", shapely.points(mound_centres()))
    make_training_tiles(dem, negatives=wrong, output=tmp_path / "wrong.fwtiles", tile_size=128)
    train_detector(tmp_path / "wrong.fwtiles", tmp_path / "tuned.fwmodel", fine_tune=True)
    assert Detector.load(tmp_path / "tuned.fwmodel").classes == Detector.load(BUNDLED).classes
    assert searched(tmp_path, dem, wrong, None)["hits"] == 4
    assert searched(tmp_path, dem, wrong, tmp_path / "tuned.fwmodel")["hits"] <= 1
    assert searched(tmp_path, survey.dem, survey.labels, tmp_path / "tuned.fwmodel")["recall"] > 0.6
    with pytest.raises(FieldwalkerError, match="only false alarms"):
        train_detector(tmp_path / "wrong.fwtiles", tmp_path / "new.fwmodel")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"architecture": "yolo", "backbone": "resnet18"}, "BACKBONE is 'resnet18'"),
        ({"architecture": "maskrcnn", "fine_tune": True}, "starting model is a yolo"),
        ({"fine_tune": True, "model": BUNDLED}, "Choose only one"),
        ({"epochs": 0}, "EPOCHS is 0"),
    ],
)
def test_bad_settings_are_refused(settings, message, kilns, tmp_path):
    with pytest.raises(FieldwalkerError, match=message):
        train_detector(kilns.tiles, tmp_path / "a.fwmodel", **settings)
    assert files_in(tmp_path) == []


def test_tiles_of_other_channels_cannot_fine_tune(kilns, tmp_path):
    make_training_tiles(kilns.dem, kilns.labels, output=tmp_path / "a.fwtiles", channels=["slope"])
    with pytest.raises(FieldwalkerError, match=r"reads fine_bulge.* but the tiles contain slope"):
        train_detector(tmp_path / "a.fwtiles", tmp_path / "a.fwmodel", fine_tune=True)


@pytest.mark.training
@pytest.mark.slow
def test_a_class_of_ones_own_is_a_fifth_and_the_report_says_what_changed(survey, tmp_path):
    sample_landscape(tmp_path / "bare.tif", size=600, count=0, seed=5)
    simulate_features(tmp_path / "bare.tif", tmp_path / "dem.tif", tmp_path / "own.gpkg", kind="tar_kiln", count=40)
    tiles, model = tmp_path / "own.fwtiles", tmp_path / "tuned.fwmodel"
    make_training_tiles(tmp_path / "dem.tif", tmp_path / "own.gpkg", output=tiles, tile_size=128)
    train_detector(tiles, model, tmp_path / "report.html", fine_tune=True)
    assert Detector.load(model).classes == [*Detector.load(BUNDLED).classes, "tar kiln"]
    assert searched(tmp_path, tmp_path / "dem.tif", tmp_path / "own.gpkg", model)["recall"] > 0.8
    before, after = (searched(tmp_path, survey.dem, survey.labels, each)["hits"] for each in (None, model))
    assert after >= before - 3
    page = text_of(tmp_path / "report.html")
    assert "New classes: tar kiln." in page and "Gained: of" in page and "<td>pit (simulated scenes)</td>" in page
