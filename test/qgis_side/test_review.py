import re
import subprocess
import sys

import numpy as np
import processing
import pytest
import shapely
from pyproj import Transformer
from qgis.core import (
    QgsFeature,
    QgsFeatureRequest,
    QgsGeometry,
    QgsRasterLayer,
    QgsRenderContext,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtTest import QTest

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.core.detection.prediction import detect_features
from fieldwalker.core.detection.tile_set import open_tile_sets
from fieldwalker.core.geo.sources import RasterSource
from fieldwalker.ui.field_list import export_accepted
from fieldwalker.ui.review import Review, Verdict
from fieldwalker.ui.terrain_view import view_around

from awkward import VARIANTS
from harness import run
from helpers import (
    MOUNDS,
    UTM,
    centres,
    files_in,
    mound_centres,
    mound_field,
    read_vector,
    write_raster,
    write_vector,
)

pytestmark = pytest.mark.usefixtures("project")


@pytest.fixture
def detections(tmp_path):
    discs = shapely.buffer(shapely.points(mound_centres()), [each[2] for each in MOUNDS])
    return write_vector(tmp_path / "detections.gpkg", discs, score=[0.6, 0.9, 0.3, 0.8], **{"class": ["mound"] * 4})


def test_keys_judge_best_first_and_verdicts_are_in_the_file_at_once(project, panel_on, detections, tmp_path):
    dem = write_raster(tmp_path / "dem.tif", mound_field())
    panel, canvas = panel_on(detections, dem)
    assert np.allclose([canvas.center().x(), canvas.center().y()], mound_centres()[1], rtol=0, atol=0.01)
    QTest.keyClicks(panel.form.note, "a rural <b>one</b>")
    panel.form.site_type.setCurrentText("cairn")
    panel.form.confidence.setCurrentIndex(3)
    QTest.keyClicks(panel.close_up, "aru")
    _, stored = read_vector(detections)
    assert stored["verdict"].tolist() == ["unsure", "accepted", None, "rejected"]
    assert [stored[name][1] for name in ("site_type", "confidence", "site_note")] == [
        "cairn",
        "high",
        "a rural <b>one</b>",
    ]
    assert stored["site_note"][3] is None and "Left to review: 1." in panel.counts.text()

    QTest.keyClick(panel.settings.threshold, Qt.Key.Key_Z)
    assert read_vector(detections)[1]["verdict"][0] is None and panel.title.text().startswith("3 / 4")
    panel.settings.threshold.setValue(70)
    assert panel.counts.text() == "In the list: 2. Left to review: 0. Minimum score: 0.70."
    assert not panel.grab().isNull()

    project.clear()
    assert panel.title.text() == "Nothing to review."
    panel, _ = panel_on(detections, dem)
    assert panel.title.text().startswith("3 / 4")


def test_a_verdict_that_would_be_lost_is_refused(detections):
    layer = QgsVectorLayer(str(detections))
    with pytest.raises(FieldwalkerError, match="temporary layer"):
        Review(layer.materialize(QgsFeatureRequest())).judge(Verdict("accepted"))
    layer.startEditing()
    with pytest.raises(FieldwalkerError, match="being edited"):
        Review(layer).judge(Verdict("accepted"))


@pytest.mark.parametrize(
    "variant", ["degrees", "web mercator", "feet", "fine cells", "fill -9999", "feet by vertical CRS"]
)
def test_a_profile_has_the_mounds_height_in_metres(variant, detections, tmp_path):
    layer = QgsVectorLayer(str(detections))
    view = view_around(QgsRasterLayer(str(VARIANTS[variant](tmp_path))), layer.getFeature(2).geometry(), layer.crs())
    for profile in view.profiles():
        along, heights = np.transpose(profile)
        assert np.interp(0, along, heights) - np.interp([-12, 12], along, heights).mean() == pytest.approx(
            1.5, abs=0.05
        )


def test_a_sample_estimates_how_many_are_real(tmp_path):
    """The best 300 of 1,000 are real, so going best first would say that all are."""
    path = write_vector(tmp_path / "many.gpkg", shapely.points(np.arange(1000), 0), score=np.linspace(1, 0, 1000))
    review = Review(QgsVectorLayer(str(path)))
    review.choose(0, 60)
    assert review.estimate() is None
    for row in review.queue:
        review.judge(Verdict("accepted" if row <= 300 else "rejected"))
        review.step(1)
    best, low, high = review.estimate()
    assert low < 300 < high and low < best < high and high - low < 260
    again = Review(QgsVectorLayer(str(path)))
    again.choose(0, 60)
    assert again.estimate() == (best, low, high)


def reviewed(path, verdicts):
    review = Review(QgsVectorLayer(str(path)))
    for verdict in verdicts:
        review.judge(verdict)
        review.step(1)
    return review


@pytest.mark.parametrize(
    ("suffix", "layer", "description"),
    [("gpx", "waypoints", "desc"), ("kml", None, "description"), ("KML", None, "description")],
)
def test_accepted_detections_become_waypoints(suffix, layer, description, detections, tmp_path):
    note = "<b>two</b> &amp; " + "more " * 80
    first = Verdict("accepted", "<cairn> & č", "high", f"{note}\x0b.")
    review = reviewed(detections, [first, Verdict("rejected"), Verdict("accepted")])
    (folder := tmp_path / "Mohyly č. 1").mkdir()
    path = folder / f"field.{suffix}"
    path.write_text("an earlier export")
    assert export_accepted(review, path) == 2 and files_in(folder) == [path.name]
    points, columns = read_vector(path, layer)
    columns = {key.lower(): column.tolist() for key, column in columns.items()}
    assert columns["name"] == ["2 <cairn> & č", "1 mound"]
    text = f"<cairn> & č; accepted; confidence: high; {note} ."
    assert columns[description] == [text, "mound; accepted"]
    assert not {"score", "class", "verdict"} & set(columns)
    placed = Transformer.from_crs(4326, UTM, always_xy=True).transform(*centres(points).T)
    assert np.allclose(np.transpose(placed), mound_centres()[[1, 0]], rtol=0, atol=0.02)


def test_tiles_take_the_accepted_as_labels_the_rejected_as_background_and_hide_the_rest(detections, tmp_path):
    reviewed(detections, [Verdict("accepted", "Cairn"), Verdict("rejected"), Verdict("unsure")])
    dem = write_raster(tmp_path / "dem.tif", mound_field())
    with open_tile_sets(
        [run("maketrainingtiles", INPUT=dem, LABELS=detections, OUTPUT="TEMPORARY_OUTPUT")["OUTPUT"]]
    ) as (tiles,):
        image, outlines, *_ = tiles.tile(0)
    assert tiles.classes == ["cairn"] and np.allclose(outlines.mean(axis=1), [[128, 128]], atol=0.1)
    assert [image[1, int(y), int(x)] > 180 for x, y, _, _ in MOUNDS] == [False, True, False, True]


def test_the_forest_learns_from_verdicts(survey, tmp_path):
    detections = run(
        "classifymounds", CANDIDATES=survey.candidates, MODEL=survey.model, OUTPUT=tmp_path / "detections.gpkg"
    )
    reviewed(detections["OUTPUT"], [Verdict("accepted")] * 12 + [Verdict("rejected")] * 3)
    result = run(
        "trainmoundforest",
        CANDIDATES=survey.candidates,
        LABELS=detections["OUTPUT"],
        TREES=50,
        OUTPUT="TEMPORARY_OUTPUT",
    )
    assert result["HITS"] + result["MISSES"] == 12 and detections["MOUND_COUNT"] > 20
    assert 1 <= result["FALSE_ALARMS"] <= 5, "the rejected count as false, and the unreviewed neither way"


@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
def test_a_review_follows_a_search_that_another_process_ran(suffix, project, panel_on, tmp_path):
    dem, survey = write_raster(tmp_path / "dem.tif", mound_field()), tmp_path / f"survey.{suffix}"
    detect_features(dem, survey)
    panel, _ = panel_on(survey, dem)
    QTest.keyClicks(panel.close_up, "an")
    current = panel.review.current["site_id"]
    search = (
        "import sys; from fieldwalker.core.detection.prediction import detect_features; "
        "detect_features(*sys.argv[1:3], threshold=float(sys.argv[3]))"
    )
    subprocess.run([sys.executable, "-c", search, dem, survey, "0.2"], check=True)
    QTest.keyClicks(panel.close_up, "r")
    stored = read_vector(survey)[1]
    assert stored["verdict"][stored["site_id"] == current].tolist() == ["rejected"]

    subprocess.run([sys.executable, "-c", search, dem, survey, "1"], check=True)
    QTest.keyClicks(panel.close_up, "u")
    assert "no longer in it" in panel.message.text()
    assert sorted(read_vector(survey)[1]["verdict"]) == ["accepted", "rejected"]


def test_a_drawn_row_is_shown_on_the_map_and_in_the_panel_without_a_score(project, tmp_path):
    dem = write_raster(tmp_path / "dem.tif", mound_field())
    processing.runAndLoadResults("fieldwalker:detectfeatures", {"INPUT": str(dem), "OUTPUT": str(tmp_path / "a.gpkg")})
    (layer,) = project.mapLayers().values()
    drawn = QgsFeature(layer.fields())
    drawn.setGeometry(QgsGeometry.fromWkt(shapely.Point(mound_centres()[0] + 30).buffer(5).wkt))
    layer.dataProvider().addFeature(drawn)
    renderer, context = layer.renderer().clone(), QgsRenderContext()
    renderer.startRender(context, layer.fields())
    context.expressionContext().setFeature(drawn := layer.getFeature(5))
    assert renderer.willRenderFeature(drawn, context)
    renderer.stopRender(context)
    review = Review(layer)
    review.choose(0.999, 0)
    assert review.queue == [5] and review.scores[5] is None


def test_verdicts_in_another_spelling_are_read_and_written_in_their_field(tmp_path):
    path = write_vector(tmp_path / "a.gpkg", shapely.points(mound_centres()), **{"VERDICT ": ["Accepted ", "", "", ""]})
    review = reviewed(path, [Verdict("rejected")])
    assert review.remaining == 2 and export_accepted(review, tmp_path / "a.gpx") == 1
    assert read_vector(path)[1]["VERDICT "][1] == "rejected"


def test_profiles_take_the_unit_that_the_search_took(panel_on, tmp_path):
    dem = write_raster(tmp_path / "dem.tif", mound_field() * 1000)
    detect_features(RasterSource(str(dem), height_unit="millimetres"), tmp_path / "a.gpkg")
    panel, _ = panel_on(tmp_path / "a.gpkg", dem)
    assert 180 < np.median(panel.close_up.view.heights) < 220
    height = float(re.search(r"([\d.]+) m high", panel.title.text())[1])
    assert any(height == pytest.approx(planted, abs=0.05) for *_, planted in MOUNDS)
