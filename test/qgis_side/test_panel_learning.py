"""The panel learns from verdicts, and finds more like a site."""

import numpy as np
import pytest
import shapely
from qgis.core import QgsGeometry
from qgis.PyQt.QtTest import QTest

import fieldwalker as fw

from helpers import NORTH, WEST, planted, rough_field, write_raster, write_vector
from new_shapes import plant
from tasks import wait_until


@pytest.fixture
def mixed(tmp_path):
    """Eight crosses among forty other shapes, scored at random."""
    heights, rng = rough_field(512, 0), np.random.default_rng(1)
    pixels = np.vstack(
        [plant(heights[:170], "raised cross", 8, 0), plant(heights[170:], "twin pits", 40, 0) + np.array([0, 170])]
    )
    shapes = shapely.buffer(shapely.points((WEST, NORTH) + pixels * (1, -1)), 8)
    layer = write_vector(tmp_path / "a.gpkg", shapes, score=rng.uniform(0.5, 0.9, 48), is_real=np.arange(48) < 8)
    return layer, write_raster(tmp_path / "dem.tif", heights)


def verdicts_to_find_all(panel):
    review = panel.review
    for count in range(1, 49):
        QTest.keyClicks(panel.close_up, "a" if review.current["is_real"] else "r")
        shown = review.queue[: review.position + 1]
        wait_until(lambda: not panel.reordering.is_busy)
        assert review.queue[: review.position + 1] == shown and sorted(review.queue) == list(range(1, 49))
        if all(review.verdicts[row].verdict for row in range(1, 9)):
            return count
    return None


def test_verdicts_halve_the_work_and_what_is_on_screen_stays(panel_on, mixed):
    panel, _ = panel_on(*mixed, learns=True)
    by_score = max(map(panel.review.ranked.index, range(1, 9))) + 1
    assert verdicts_to_find_all(panel) <= by_score / 2
    assert "is ordered by your verdicts" in panel.counts.text()


def test_a_sample_stays_random(panel_on, mixed):
    panel, _ = panel_on(*mixed, learns=True)
    panel.settings.sample.setValue(30)
    sample = list(panel.review.queue)
    QTest.keyClicks(panel.close_up, "arrarrrr")
    wait_until(lambda: not panel.reordering.is_busy)
    assert panel.review.queue == sample and "follows" not in panel.counts.text()


def test_one_site_leads_to_more_like_it_and_no_row_changes(panel_on, tmp_path):
    dem, places = planted(tmp_path / "dem.tif", "raised cross", 8, seed=1)
    fw.detect(dem).to_file(path := tmp_path / "survey.gpkg")
    panel, _ = panel_on(path, dem)
    panel.outlines.add.click()
    panel.map.marking.marked.emit(QgsGeometry.fromWkt(places[0].buffer(10).wkt))
    wait_until(lambda: panel.outlines.task is None)
    panel.form.site_type.setEditText("cross")
    panel.form.edited.emit()
    before = fw.Detections.of(path)
    QTest.keyClicks(panel.close_up, "f")
    wait_until(lambda: panel.more.task is None)
    after = fw.Detections.of(path)
    kept, new = after[: len(before)], after[len(before) :]
    assert f"added to the survey: {len(new)}." in panel.message.text() and len(panel.review.queue) == len(new) < 12
    assert all(kept[name].tolist() == before[name].tolist() for name in ("site_id", "verdict", "site_type"))
    assert set(new["class"]) == {"cross"} and len(set(after["site_id"])) == len(after)
    assert shapely.intersects(places, shapely.union_all(after.shapes)).all()
