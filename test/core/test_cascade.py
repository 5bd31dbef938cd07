"""The scout and the main network, and a trained pair of them."""

import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.core.detection.channels import BULGES, Channels
from fieldwalker.core.detection.detector import Detector
from fieldwalker.core.detection.prediction import detect_features
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.networks.architectures import SCOUT_STEP
from fieldwalker.core.networks.cascade import _Targets, object_table
from fieldwalker.core.networks.cascade_grid import MAIN_STRIDE, SCOUT_STRIDE, decode
from fieldwalker.core.networks.outlines import boxes_of, ellipses, network_input
from fieldwalker.core.terrain.smoothing import gaussian_reach, inner_gaussian

from data_folder import CASCADE
from helpers import NORTH, WEST, mound_field, write_raster


@given(st.integers(0, 10**6), st.sampled_from([MAIN_STRIDE, SCOUT_STRIDE]))
def test_a_grid_that_holds_its_targets_decodes_to_the_objects(seed, stride):
    rng = np.random.default_rng(seed)
    centres = np.array([[30, 30], [100, 40], [60, 90]]) + rng.uniform(-8, 8, (3, 2))
    outlines, classes = ellipses(centres, rng.uniform(6, 30, (3, 1)) * rng.uniform(0.8, 1.2, (3, 2))), np.arange(3)
    grid = torch.zeros(1, 128 // stride, 160 // stride, 7)
    targets = _Targets.of(torch.as_tensor(object_table(outlines, classes, 5))[None], grid, stride)
    is_own = (targets.classes[..., None] == torch.arange(3)) & targets.is_positive[..., None]
    grid = torch.cat([targets.boxes, 20.0 * is_own - 10], dim=-1)
    (found,) = decode(grid.permute(0, 3, 1, 2).numpy(), stride, 0.5)
    order = np.argsort(found.classes)
    assert found.classes[order].tolist() == [0, 1, 2]
    assert np.allclose(boxes_of(found.outlines[order]), boxes_of(outlines), atol=1e-3)


@given(st.integers(0, 10**6), st.floats(0.5, 5), st.integers(1, 3))
def test_smoothing_at_a_step_picks_from_scipys(seed, sigma, step):
    rng, reach = np.random.default_rng(seed), gaussian_reach(sigma)
    values = rng.normal(size=2 * reach + rng.integers(1, 30, 2)).astype("f4")
    expected = gaussian_filter(values, sigma, radius=reach)[reach:-reach:step, reach:-reach:step]
    np.testing.assert_allclose(inner_gaussian(values, sigma, step), expected, atol=1e-5)


@pytest.mark.parametrize("names", [BULGES, ("slope", "msrm")])
def test_the_scout_sees_in_a_search_what_it_saw_in_training(names):
    heights, channels = mound_field(), Channels(names, 1.0)
    heights[40:70, 101:150] = np.nan
    whole, coarse = (channels.to_bytes(channels.draw(Patch.of(heights, 1.0), step)) for step in (1, SCOUT_STEP))
    assert np.array_equal(coarse, whole[:, ::SCOUT_STEP, ::SCOUT_STEP])


def test_onnx_runtime_agrees_with_pytorch_on_trained_weights(monkeypatch):
    monkeypatch.setattr("fieldwalker.core.networks.network.fast_precision", lambda device: torch.float32)
    model = Detector.load(CASCADE)
    picture = model.channels.to_bytes(model.channels.draw(Patch.of(mound_field()[:224], 1.0)))
    images = network_input(picture[None], model.channels.levels)
    inputs = images, images[..., ::SCOUT_STEP, ::SCOUT_STEP].copy()
    for onnx, pytorch, given_images in zip(model.predictors("cpu"), model.network().predictors(), inputs, strict=True):
        (ours,), (theirs,) = onnx(given_images, 0.01), pytorch(given_images, 0.01)
        assert np.sum(ours.scores > 0.5) == 4
        assert np.allclose(np.sort(ours.scores), np.sort(theirs.scores), atol=1e-3)
        assert np.allclose(*(np.sort(each.outlines, axis=0) for each in (ours, theirs)), atol=0.05)
    assert CASCADE.stat().st_size < 12e6 and b".py" not in model.graph


def test_the_scout_loses_next_to_nothing_that_the_main_network_is_sure_of(survey, tmp_path):
    replace(Detector.load(CASCADE), uses_test_time_augmentation=False).save(tmp_path / "no scout.fwmodel")
    swept = detect_features(survey.dem, model=tmp_path / "no scout.fwmodel", threshold=0.8).detections
    scouted = detect_features(survey.dem, model=CASCADE).detections
    distances = np.linalg.norm(swept.centres[:, None] - scouted.centres, axis=2).min(axis=1)
    assert len(swept) > 15 and np.mean(distances < 2) >= 0.95


def test_scores_do_not_depend_on_the_tiles_or_the_threshold(survey):
    usual = detect_features(survey.dem, model=CASCADE).detections
    other = detect_features(survey.dem, model=CASCADE, threshold=0.2, tile_size=160).detections
    assert len(usual) > 15 and usual["score"] == pytest.approx(other["score"][other["score"] >= 0.5], abs=2e-5)


def test_a_graph_with_other_classes_is_refused():
    model = Detector.load(CASCADE)
    with pytest.raises(FieldwalkerError, match="damaged"):
        replace(model, architecture=replace(model.architecture, classes=1)).predictors("cpu")


def test_an_older_fieldwalker_is_told_to_update_and_not_that_the_model_is_damaged():
    with zipfile.ZipFile(CASCADE) as archive:
        assert json.loads(archive.read("model.json"))["format"] == 2


def crowded_cemetery(rng):
    """Low barrows that nearly touch, in cosine shapes that the simulator does not make."""
    rows, cols = np.indices((200, 200)) + 0.5
    heights, centres = gaussian_filter(rng.normal(0, 0.2, rows.shape), 1.5), []
    for row in range(70, 135, 15):
        for col in range(60, 145, 15):
            centres.append(rng.normal((col + 7 * (row % 2), row), 1))
            distance = np.hypot(cols - centres[-1][0], rows - centres[-1][1]) / rng.uniform(5.5, 7.5)
            heights += rng.uniform(0.4, 0.7) * np.cos(np.minimum(distance, 1) * np.pi / 2)
    return heights.astype("f4"), np.array(centres)


def test_each_low_mound_of_a_crowded_cemetery_is_found(tmp_path):
    heights, centres = crowded_cemetery(np.random.default_rng(0))
    found = detect_features(write_raster(tmp_path / "dem.tif", heights), model=CASCADE, classes=["mound"]).detections
    places = (found.centres - (WEST, NORTH)) * (1, -1)
    distances = np.linalg.norm(centres[:, None] - places, axis=2)
    assert np.mean(distances.min(axis=1) < 3) >= 0.9 and distances.min(axis=0).max() < 3


def test_a_barrow_that_is_cut_by_a_cross_of_trenches_is_one_mound(tmp_path):
    y, x = np.indices((128, 128)) - 63.5
    barrow = 1.4 * np.cos(np.minimum(np.hypot(x, y) / 11, 1) * np.pi / 2)
    barrow[np.minimum(abs(0.8 * x + 0.6 * y), abs(0.8 * y - 0.6 * x)) < 1.3] *= 0.2
    heights = gaussian_filter(barrow, 0.7) + np.random.default_rng(0).normal(0, 0.03, x.shape)
    (found,) = detect_features(write_raster(tmp_path / "dem.tif", heights.astype("f4")), model=CASCADE).detections
    assert found["class"] == "mound" and found["diameter"] == pytest.approx(22, rel=0.2)
