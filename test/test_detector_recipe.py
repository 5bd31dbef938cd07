"""`make detector`, on a few generated scenes."""

import sys

import numpy as np
import pytest

from fieldwalker.core.detection.detector import BUNDLED, Detector
from fieldwalker.core.detection.prediction import detect_features
from fieldwalker.core.networks.cascade_targets import NO_CLASS
from fieldwalker.core.simulation.scenes import CLASSES
from fieldwalker.scripts import train_detector
from fieldwalker.scripts.detector import scene_pool
from fieldwalker.scripts.detector.commonness import commonness
from fieldwalker.scripts.detector.places import BARE, mined_places

from helpers import mound_field, write_raster

pytestmark = pytest.mark.training


@pytest.fixture
def scenes(tmp_path, monkeypatch):
    monkeypatch.setattr(scene_pool, "SCENES_PER_PART", 12)
    monkeypatch.setattr(scene_pool, "training_terrains", list)
    scene_pool._write_part(1, 0, tmp_path / "1-0.npz")
    return scene_pool.scene_pool(tmp_path, parts=1, seed=1)


def test_the_judge_is_shown_each_monument_once_and_never_as_bare_ground(scenes):
    places = mined_places(Detector.load(BUNDLED).network(), scenes)
    for number, scene in enumerate(scenes):
        own, monuments = places[places["scene"] == number], scene.objects[scene.objects["class"] >= 0]
        inner = monuments["centre"][np.abs(monuments["centre"] - scene_pool.SIDE / 2).max(axis=1) < 150]
        shown, refused = own[own["class"] >= 0]["centre"], own[own["shape"] == BARE]["spot"]
        assert all((shown == centre).all(axis=1).sum() == 1 for centre in inner)
        assert np.linalg.norm(refused[:, None] - monuments["centre"], axis=2).min(initial=99) > 4
    assert np.sum(places["class"] == NO_CLASS) > 50 and np.mean(places[places["class"] >= 0]["score"] > 0) > 0.8
    assert commonness(places).shape == (len(places), len(CLASSES)) and commonness(places).min() > 0


def test_a_short_run_changes_both_networks_and_writes_a_model_that_searches(scenes, tmp_path, monkeypatch):
    options = ["--scenes", "12", "--scout-minutes", "0.02", "--judge-minutes", "0.02", "--learning-rate", "1e-4"]
    paths = [tmp_path, "--start", BUNDLED, "--output", tmp_path / "new.fwmodel"]
    monkeypatch.setattr(sys, "argv", ["train_detector", *map(str, paths), *options])
    train_detector.train(train_detector.parsed_options())
    before, after = (Detector.load(each).weights for each in (BUNDLED, tmp_path / "new.fwmodel"))
    assert not any(np.array_equal(before[name], after[name]) for name in ("scout.head.bias", "judge.head.bias"))
    found = detect_features(write_raster(tmp_path / "dem.tif", mound_field()), model=tmp_path / "new.fwmodel")
    assert found["detection_count"] == 4
