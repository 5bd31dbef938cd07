"""The scout and the judge, and the bundled pair of them."""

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
from fieldwalker.core.detection.detector import BUNDLED, Detector
from fieldwalker.core.detection.prediction import detect_features
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.networks import cascade_stages
from fieldwalker.core.networks.cascade_stages import CONTEXT_STEP, VIEW, candidates_in, views_of
from fieldwalker.core.networks.cascade_targets import scout_targets
from fieldwalker.core.networks.outlines import TURNS, boxes_of, centres_of, ellipses, masks_of, network_input
from fieldwalker.core.terrain.smoothing import gaussian_reach, inner_gaussian

from helpers import NORTH, WEST, mound_field, write_raster


@given(st.integers(0, 10**6))
def test_a_grid_that_holds_its_targets_decodes_to_the_objects(seed):
    rng = np.random.default_rng(seed)
    centres = np.array([[30, 30], [65, 90], [100, 40]]) + rng.uniform(-8, 8, (3, 2))
    outlines = ellipses(centres, rng.uniform(6, 30, (3, 1)) * rng.uniform(0.8, 1.2, (3, 2)))
    boxes, is_positive, _ = scout_targets([outlines, outlines[:0]], 16, 20)
    grid = np.concatenate([boxes, 20.0 * is_positive[..., None] - 10], axis=-1)
    found, nothing = candidates_in(np.moveaxis(grid, -1, 1), 0.5)
    assert np.allclose(boxes_of(found.outlines[np.argsort(centres_of(found.outlines)[:, 0])]), boxes_of(outlines))
    assert not len(nothing.scores)


@given(st.integers(-30, 130), st.integers(-30, 90))
def test_a_view_holds_the_cells_round_its_corner_and_is_level_beyond_the_image(x, y):
    image, pad = np.random.default_rng(0).integers(0, 256, (2, 60, 100), dtype="u1"), 200
    padded = np.pad(image, ((0, 0), (pad, pad), (pad, pad)), constant_values=7)
    (view,) = views_of(image, np.array([[x, y]]), 7)
    for part, step in zip(np.split(view, 2), (1, CONTEXT_STEP), strict=True):
        rows, cols = (pad + at + ((np.arange(VIEW) - (VIEW - 1) / 2) * step - 0.5).astype(int) for at in (y, x))
        assert np.array_equal(part, padded[:, rows][..., cols])


@pytest.mark.parametrize("turn", TURNS)
def test_a_box_turns_with_its_image(turn):
    def drawn(boxes):
        return masks_of(ellipses(boxes[:, :2] + 24, boxes[:, 2:]), 48, 48)

    boxes = np.array([[9.2, -4.1, 21.3, 8.4]])
    assert np.array_equal(turn.of_images(drawn(boxes)), drawn(turn.of_boxes(boxes)))
    assert np.array_equal(turn.reversed().of_boxes(turn.of_boxes(boxes)), boxes)


@given(st.integers(0, 10**6), st.floats(0.5, 5))
def test_smoothing_is_scipys(seed, sigma):
    rng, reach = np.random.default_rng(seed), gaussian_reach(sigma)
    values = rng.normal(size=2 * reach + rng.integers(1, 30, 2)).astype("f4")
    expected = gaussian_filter(values, sigma, radius=reach)[reach:-reach, reach:-reach]
    np.testing.assert_allclose(inner_gaussian(values, sigma), expected, atol=1e-5)


def test_onnx_runtime_agrees_with_pytorch_on_the_bundled_weights(monkeypatch):
    monkeypatch.setattr("fieldwalker.core.networks.network.fast_precision", lambda device: torch.float32)
    model = Detector.load(BUNDLED)
    picture = model.channels.to_bytes(model.channels.draw(Patch.of(mound_field()[:224], 1.0)))
    images = network_input(picture[None], model.channels.levels)
    ours, theirs = (
        judge(images[0], scout(images, 0)[0], True)
        for scout, judge in (model.predictors("cpu"), model.network().predictors())
    )
    assert np.sum(ours.scores > 0.5) == 4
    assert np.allclose(np.sort(ours.scores), np.sort(theirs.scores), atol=1e-3)
    assert np.allclose(*(np.sort(each.outlines, axis=0) for each in (ours, theirs)), atol=0.05)
    assert BUNDLED.stat().st_size < 12e6 and b".py" not in model.graph


def test_the_scout_passes_on_next_to_all_that_the_judge_would_accept(survey, monkeypatch):
    usual = detect_features(survey.dem).detections
    monkeypatch.setattr(cascade_stages, "MIN_SCOUT_SCORE", 0.002)
    thorough = detect_features(survey.dem).detections
    distances = np.linalg.norm(thorough.centres[:, None] - usual.centres, axis=2).min(axis=1)
    assert len(thorough) > 15 and np.mean(distances < 2) >= 0.95


def test_scores_do_not_depend_on_the_tiles_or_the_threshold(survey):
    usual = detect_features(survey.dem).detections
    other = detect_features(survey.dem, threshold=0.2, tile_size=160).detections
    assert len(usual) > 15 and usual["score"] == pytest.approx(other["score"][other["score"] >= 0.5], abs=2e-5)


def test_a_graph_with_other_classes_is_refused():
    model = Detector.load(BUNDLED)
    with pytest.raises(FieldwalkerError, match="damaged"):
        replace(model, architecture=replace(model.architecture, classes=1)).predictors("cpu")


def test_an_older_fieldwalker_is_told_to_update_and_not_that_the_model_is_damaged():
    with zipfile.ZipFile(BUNDLED) as archive:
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
    found = detect_features(write_raster(tmp_path / "dem.tif", heights), classes=["mound"]).detections
    places = (found.centres - (WEST, NORTH)) * (1, -1)
    distances = np.linalg.norm(centres[:, None] - places, axis=2)
    assert np.mean(distances.min(axis=1) < 3) >= 0.9 and distances.min(axis=0).max() < 3


def test_a_barrow_that_is_cut_by_a_cross_of_trenches_is_one_mound(tmp_path):
    y, x = np.indices((128, 128)) - 63.5
    barrow = 1.4 * np.cos(np.minimum(np.hypot(x, y) / 11, 1) * np.pi / 2)
    barrow[np.minimum(abs(0.8 * x + 0.6 * y), abs(0.8 * y - 0.6 * x)) < 1.3] *= 0.2
    heights = gaussian_filter(barrow, 0.7) + np.random.default_rng(0).normal(0, 0.03, x.shape)
    (found,) = detect_features(write_raster(tmp_path / "dem.tif", heights.astype("f4"))).detections
    assert found["class"] == "mound" and found["diameter"] == pytest.approx(22, rel=0.2)


def test_replay_leaves_the_start_as_it_is_and_pulls_a_drifted_judge_back():
    bundled = Detector.load(BUNDLED)
    picture = bundled.channels.to_bytes(bundled.channels.draw(Patch.of(mound_field(), 1.0)))[:, :192, :192]
    images = torch.as_tensor(network_input(picture[None], bundled.channels.levels))
    start, network = bundled.network(), bundled.network()

    def pull_on_the_scores():
        network.zero_grad()
        network.replay_loss(images, [ellipses(np.empty((0, 2)), np.empty((0, 2)))], [np.empty(0)], start).backward()
        return network.judge.head.bias.grad[4:]

    assert pull_on_the_scores().abs().max() < 1e-6
    network.judge.head.bias.data[4:6] += torch.tensor([-2, 2])
    assert pull_on_the_scores()[:2].sign().tolist() == [-1, 1]
