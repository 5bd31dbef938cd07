"""The panel's list, grid and tools. test_whole_job.py goes through them in the desktop application."""

import shutil
from datetime import date
from pathlib import Path

import numpy as np
import pytest
import shapely
from affine import Affine
from qgis.core import QgsFeatureRequest, QgsGeometry, QgsPointXY, QgsRasterLayer, QgsRenderContext, QgsVectorLayer
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QFileDialog, QToolButton

import fieldwalker as fw
from fieldwalker.ui.review import Review, Verdict

from harness import run
from helpers import MOUNDS, NORTH, WEST, mound_centres, mound_field, read_vector, write_raster, write_vector
from tasks import wait_until

pytestmark = pytest.mark.usefixtures("project")


@pytest.fixture(scope="module")
def dem(tmp_path_factory):
    return write_raster(tmp_path_factory.mktemp("panel") / "dem.tif", mound_field())


@pytest.fixture(scope="module")
def found(dem):
    return fw.detect(dem)


@pytest.fixture
def path(found, tmp_path):
    found.to_file(tmp_path / "survey.gpkg")
    return tmp_path / "survey.gpkg"


def choose(box, stored):
    box.setCurrentIndex(box.findData(stored))
    box.activated.emit(box.currentIndex())


def mark(panel, button, shape):
    button.click()
    panel.map.marking.marked.emit(QgsGeometry.fromWkt(shape.wkt))
    wait_until(lambda: panel.outlines.task is None)


def test_the_list_sorts_and_filters_and_stays_on_its_row(panel_on, path, dem, found):
    panel, _ = panel_on(path, dem)
    QTest.keyClicks(panel.list, "au")
    current, model = panel.review.current["site_id"], panel.list.model()
    panel.list.horizontalHeader().setSortIndicator(3, Qt.SortOrder.DescendingOrder)
    assert [model.index(row, 0).data() for row in range(4)] == list(found["site_id"][np.argsort(-found["diameter"])])
    assert panel.list.currentIndex().data() == current == panel.review.current["site_id"]
    choose(panel.filters.only, "unsure")
    assert [model.index(row, 0).data() for row in range(model.rowCount())] == [found["site_id"][1]]
    panel.map.picking.clicked.emit(QgsPointXY(*found.centres[3]))
    assert panel.review.current["site_id"] == found["site_id"][3] and model.rowCount() == 4


def test_a_filter_by_verdict_leaves_a_sample_random(tmp_path):
    layer = write_vector(tmp_path / "a.gpkg", shapely.points(np.arange(50), 0), score=np.linspace(1, 0, 50))
    review = Review(QgsVectorLayer(str(layer)))
    review.choose(0, 10)
    sample = list(review.queue)
    review.judge_many(sample[:4], "accepted")
    estimate = review.estimate()
    review.choose(0, 10, "unreviewed")
    assert review.queue == sample[4:] and review.estimate() == estimate


def test_the_grid_judges_what_is_marked_and_one_undo_takes_it_back(panel_on, path, dem):
    panel, _ = panel_on(path, dem)
    panel.settings.reviewer.setText("Ana")
    panel.form.note.setText("kept")
    panel.form.note.editingFinished.emit()
    panel.tabs.setCurrentIndex(1)
    wait_until(lambda: not panel.grid.item(3).icon().isNull())
    QTest.keyClicks(panel.grid, "r")
    assert panel.review.remaining == 4
    for index in (0, 2):
        panel.grid.item(index).setSelected(True)
    QTest.keyClicks(panel.grid, "r")
    rows = read_vector(path, "detections")[1]
    assert rows["verdict"].tolist() == ["rejected", None, "rejected", None] and rows["site_note"][0] == "kept"
    assert (rows["verdict_by"][2], rows["verdict_on"][2]) == ("Ana", date.today().isoformat())
    QTest.keyClicks(panel.grid, "z")
    rows = read_vector(path, "detections")[1]
    assert not any([*rows["verdict"], *rows["verdict_by"]]) and panel.review.remaining == 4


@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
def test_an_added_site_and_a_redrawn_outline_outlive_a_search_and_can_be_undone(suffix, panel_on, found, dem, tmp_path):
    path = tmp_path / f"survey.{suffix}"
    missed = np.hypot(*(found.centres - mound_centres()[1]).T) < 3
    found[~missed].to_file(path)
    panel, _ = panel_on(path, dem)
    first, square = (
        panel.review.current["site_id"],
        shapely.box(*panel.review.current.geometry().boundingBox().toRectF().getCoords()),
    )
    mark(panel, panel.outlines.redraw, square)
    mark(panel, panel.outlines.add, shapely.Point(mound_centres()[1] + 2))
    added, (_, _, radius, height) = panel.review.current, MOUNDS[1]
    assert (added["length"], added["height"]) == pytest.approx((2 * radius, height), rel=0.1)
    assert (added["verdict"], added["class"], added["origin"]) == ("accepted", "mound", "drawn")

    (copy := tmp_path / "copy").mkdir()
    for each in tmp_path.glob("survey.*"):
        shutil.copy(each, copy)
    fw.detect(dem, copy / path.name)
    rows = {row["site_id"]: row for row in fw.Detections.of(copy / path.name)}
    assert len(rows) == 4 and rows[first]["geometry"].equals(square) and rows[added["site_id"]]["verdict"]
    assert rows[first]["diameter"] == pytest.approx(2 * np.sqrt(square.area / np.pi), abs=0.15)

    QTest.keyClicks(panel.close_up, "zz")
    undone = fw.Detections.of(path)
    assert shapely.equals(undone.shapes, found[~missed].shapes).all() and set(undone["origin"]) == {"detected"}


def test_a_click_on_even_ground_asks_for_an_outline(panel_on, path, dem):
    panel, canvas = panel_on(path, dem)
    mark(panel, panel.outlines.add, shapely.Point(WEST + 235, NORTH - 235))
    assert "No mound or pit" in panel.message.text() and canvas.mapTool() is panel.map.marking
    bow_tie = shapely.Polygon(np.array([(0, 0), (20, 9), (20, 0), (0, 14)]) + np.array([WEST + 210, NORTH - 240]))
    panel.map.marking.marked.emit(QgsGeometry.fromWkt(bow_tie.wkt))
    wait_until(lambda: panel.outlines.task is None)
    assert shapely.is_valid(read_vector(path, "detections")[0]).tolist() == [True] * 5
    mark(panel, panel.outlines.add, shapely.Point(WEST - 500, NORTH))
    assert "No DEM" in panel.message.text()


def test_the_finest_dem_under_the_detections_is_picked(project, panel_on, path, dem, tmp_path):
    coarse = write_raster(tmp_path / "a.tif", mound_field()[::4, ::4], Affine(4, 0, WEST, 0, -4, NORTH))
    elsewhere = write_raster(tmp_path / "b.tif", mound_field(), Affine(0.5, 0, WEST + 9000, 0, -0.5, NORTH))
    project.addMapLayers([QgsRasterLayer(str(each), each.stem) for each in (coarse, elsewhere)])
    assert panel_on(path, dem)[0].settings.dem.currentLayer().name() == "dem"


@pytest.mark.parametrize("is_in_memory", [True, False])
def test_a_temporary_layer_is_saved_before_any_verdict(is_in_memory, project, panel_on, path, dem, monkeypatch):
    panel, _ = panel_on(path, dem)
    layer = panel.layer.materialize(QgsFeatureRequest())
    if not is_in_memory:
        layer = QgsVectorLayer(run("survey", INPUT=dem, OUTPUT="TEMPORARY_OUTPUT")["OUTPUT"], "survey")
    panel.settings.detections.setLayer(project.addMapLayer(layer))
    QTest.keyClicks(panel.close_up, "a")
    assert "temporary layer" in panel.message.text() and panel.save.isVisible()
    for name, fault in ((path, "would replace all its tables"), (path.with_name("saved"), "")):
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_, name=name: (str(name), ""))
        panel.save.click()
        assert fault in panel.message.text()
    QTest.keyClicks(panel.close_up, "a")
    saved = fw.Detections.of(path.with_name("saved.gpkg"))
    assert (
        saved["verdict"].tolist() == ["accepted", None, None, None]
        and saved.searched_km2
        and not panel.save.isVisible()
    )


def test_a_typed_type_is_offered_again_and_verdicts_are_drawn(panel_on, path, dem, found, project):
    panel, _ = panel_on(path, dem)
    panel.form.site_type.setEditText("ring cairn")
    QTest.keyClicks(panel.close_up, "aru")
    renderer, context, looks = panel.layer.renderer().clone(), QgsRenderContext(), set()
    renderer.startRender(context, panel.layer.fields())
    for row in panel.layer.getFeatures():
        context.expressionContext().setFeature(row)
        looks.add(frozenset(renderer.legendKeysForFeature(row, context)))
    renderer.stopRender(context)
    assert len(looks) == 4
    project.clear()
    found.to_file(path.with_name("other.gpkg"))
    assert panel_on(path.with_name("other.gpkg"), dem)[0].form.site_type.findText("ring cairn") > 0


def test_another_programs_confidence_stays(panel_on, dem, found, tmp_path):
    path = write_vector(tmp_path / "yolo.gpkg", found.shapes, confidence=[0.9, 0.8, 0.7, 0.6])
    QTest.keyClicks(panel_on(path, dem)[0].close_up, "arz")
    rows = read_vector(path)[1]
    assert rows["confidence"].tolist() == [0.9, 0.8, 0.7, 0.6] and rows["verdict"].tolist()[:2] == ["accepted", None]


def test_a_released_review_opens_whole(tmp_path):
    stored = shutil.copy(Path(__file__).parents[1] / "stored" / "reviewed_detections_0.1.gpkg", tmp_path)
    rows, review = read_vector(stored)[1], Review(QgsVectorLayer(stored))
    expected = zip(*(rows[name] for name in ("verdict", "site_type", "confidence", "site_note")), strict=True)
    assert list(review.verdicts.values()) == [Verdict(*(each or "" for each in row)) for row in expected]
    assert 0 < review.remaining < len(review.queue)


def test_a_note_is_kept_when_a_button_moves_on(panel_on, path, dem):
    panel, _ = panel_on(path, dem)
    panel.activateWindow()
    panel.form.note.setFocus()
    wait_until(panel.form.note.hasFocus)
    QTest.keyClicks(panel.form.note, "a barrow")
    (forward,) = (each for each in panel.findChildren(QToolButton) if each.toolTip() == "Next (N)")
    QTest.mouseClick(forward, Qt.MouseButton.LeftButton)
    assert read_vector(path, "detections")[1]["site_note"].tolist() == ["a barrow", None, None, None]
    assert panel.review.position == 1
