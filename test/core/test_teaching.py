"""Teaching: shapes that no training scene holds, and what must stay as it was."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import fieldwalker as fw
from fieldwalker.core.detection.detector import Detector
from fieldwalker.core.detection.teaching.learning import Learned
from fieldwalker.core.detection.teaching.linear import Spread
from fieldwalker.core.detection.teaching.model import TaughtModel
from fieldwalker.core.detection.teaching.outcome import Outcome
from fieldwalker.core.detection.teaching.shape_network import ShapeNetwork

from data_folder import FIRST_DETECTOR
from helpers import planted, text_of, write_vector


def ap_of(found, places, folder):
    return fw.score(found, write_vector(folder / "truth.gpkg", places)).ap


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    """Six of twelve crosses are marked, by points that are a little off."""
    folder = tmp_path_factory.mktemp("taught")
    dem, places = planted(folder / "a.tif", "raised cross", 12, seed=1)
    clicks = shapely.points(shapely.get_coordinates(places[:6]) + np.random.default_rng(0).normal(0, 1, (6, 2)))
    labels = write_vector(folder / "labels.gpkg", clicks, Class=["Cross <i>"] * 6)
    script = (
        "import sys, fieldwalker as fw; fw.teach_detector(*sys.argv[1:]); fw.detect(sys.argv[1], model=sys.argv[3])"
    )
    script += "; assert not {'torch', 'onnx'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script, dem, labels, folder / "m.fwmodel", folder / "r.html"], check=True)
    return folder / "m.fwmodel", *planted(folder / "b.tif", "raised cross", 10, seed=2)


def test_a_new_shape_is_learned_from_six_points_without_pytorch(taught, tmp_path):
    model, dem, places = taught
    assert ap_of(fw.detect(dem, model=model, classes="cross <i>", threshold=0.01), places, tmp_path) > 0.9
    assert 8 <= len(fw.detect(dem, model=model, classes="cross <i>")) <= 11
    page = text_of(model.with_name("r.html"))
    assert "To tell how often it is wrong" in page and "<i>" not in model.with_name("r.html").read_text("utf-8")


def test_other_classes_give_what_they_gave_and_tiles_do_not_matter(taught):
    model, dem, _ = taught
    before, after = fw.detect(dem), fw.detect(dem, model=model)
    is_taught = after["class"] == "cross <i>"
    unclaimed = before[~shapely.intersects(shapely.centroid(before.shapes), shapely.union_all(after.shapes[is_taught]))]
    assert len(unclaimed) >= 3 and unclaimed["site_id"].tolist() == after["site_id"][~is_taught].tolist()
    np.testing.assert_array_equal(unclaimed["score"], after["score"][~is_taught])
    tiled = fw.detect(dem, model=model, tile_size=96)
    np.testing.assert_allclose(tiled["score"], after["score"], atol=1e-4)


def test_a_taught_class_keeps_an_object_that_a_bundled_one_claims(survey, tmp_path):
    mounds = fw.Detections.of(survey.labels)
    fw.teach_detector(survey.dem, mounds[:6], tmp_path / "m.fwmodel", class_name="Barrow")
    alone, both = (fw.detect(survey.dem, model=tmp_path / "m.fwmodel", classes=each) for each in ("barrow", None))
    assert len(alone) > 10 and both["site_id"][both["class"] == "barrow"].tolist() == alone["site_id"].tolist()
    assert not shapely.intersects(
        shapely.centroid(both.shapes[both["class"] == "mound"]), shapely.union_all(alone.shapes)
    ).any()


@pytest.mark.training
@pytest.mark.parametrize(
    ("name", "cell", "length", "seen_in"), [("twin pits", 0.25, 4, 0.5), ("great keyhole", 2, 55, 3)]
)
def test_small_and_large_shapes_are_seen_in_other_cells(name, cell, length, seen_in, tmp_path):
    dem, places = planted(tmp_path / "a.tif", name, 6, 1, cell, length, side=512)
    labels = write_vector(tmp_path / "labels.gpkg", shapely.buffer(places, length / 2))
    fw.teach_detector(dem, labels, tmp_path / "m.fwmodel")
    dem, places = planted(tmp_path / "b.tif", name, 10, 2, cell, length, side=512)
    assert TaughtModel.load(tmp_path / "m.fwmodel").lessons[0].cell == seen_in
    assert (
        ap_of(fw.detect(dem, model=tmp_path / "m.fwmodel", classes="feature", threshold=0.01), places, tmp_path) > 0.9
    )


@given(st.integers(0, 1000))
def test_without_shrinkage_the_discriminant_is_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    ground = rng.normal(size=(400, 5)) @ (np.eye(5) + 0.3 * rng.normal(size=(5, 5)))
    examples = ground + rng.normal(size=5)
    theirs = LinearDiscriminantAnalysis().fit(np.vstack([ground, examples]), np.arange(800) >= 400).coef_[0]
    ours = Spread.of(ground, shrinkage=0).towards(examples)
    np.testing.assert_allclose(ours.weights / np.linalg.norm(ours.weights), theirs / np.linalg.norm(theirs), atol=1e-4)
    assert (ours(ground).mean(), ours(examples).mean()) == pytest.approx((0, 1), abs=1e-5)


@pytest.mark.parametrize("is_better", [True, False])
def test_a_lesson_that_is_no_better_is_not_used(is_better):
    is_real, rng = np.arange(60) < 30, np.random.default_rng(0)
    right, chance = np.where(is_real, 0.9, 0.2), rng.uniform(0.5, 1, 60)
    first, own = (chance, right) if is_better else (right, chance)
    outcome = Outcome.of(Learned(SimpleNamespace(name="mound"), 10 * own, np.zeros(5)), is_real, first, first)
    assert outcome.is_used == is_better and ("did not help" in str(outcome)) != is_better
    assert not is_better or (outcome.before, outcome.after) == ((30, 30), (30, 0))


def test_too_few_examples_and_a_damaged_model(taught, tmp_path):
    model, dem, places = taught
    with pytest.raises(fw.FieldwalkerError, match="No class has 2 examples"):
        fw.teach_detector(dem, write_vector(tmp_path / "one.gpkg", places[:1]), tmp_path / "m.fwmodel")
    whole = TaughtModel.load(model)
    whole.lessons[0].sweep.weights[0] = np.nan
    whole.save(tmp_path / "m.fwmodel")
    with pytest.raises(fw.FieldwalkerError, match="is damaged"):
        fw.detect(dem, model=tmp_path / "m.fwmodel")


def test_teaching_sweeps_with_the_weights_of_the_first_detector():
    sweeping, first = ShapeNetwork.bundled().sweeping, Detector.load(FIRST_DETECTOR).graph
    assert list(onnx.load_from_string(sweeping).graph.initializer) == list(
        onnx.load_from_string(first).graph.initializer
    )
