from collections import Counter

import numpy as np
import pytest
import shapely
from pyproj import Transformer

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.core.detection.assessment import score_detections
from fieldwalker.core.geo.sources import RasterSource

from helpers import NORTH, UTM, WEST, read_vector, write_raster, write_vector


def square(east, half=5):
    return shapely.box(WEST + east - half, NORTH - 50 - half, WEST + east + half, NORTH - 50 + half)


@pytest.fixture
def layers(tmp_path):
    """Best first: a hit, a second find on that label, a hit 5 m off, one 11 m off, and one far from all."""
    finds = [square(east) for east in (100, 102, 205, 311, 900)]
    return (
        write_vector(tmp_path / "finds.gpkg", finds, score=[0.9, 0.8, 0.7, 0.6, 0.5]),
        write_vector(tmp_path / "labels.gpkg", [square(east) for east in (100, 200, 300, 400)]),
    )


def test_a_worked_example(layers, tmp_path):
    result = score_detections(*layers, tmp_path / "r.html", tmp_path / "o.gpkg")
    expected = {"hits": 2, "misses": 2, "false_alarms": 3, "precision": 0.4, "recall": 0.5}
    assert result == pytest.approx(expected | {"ap": (1 + 2 / 3) / 4, "mean_iou": 2 / 3, "false_alarms_per_km2": None})
    assert Counter(read_vector(tmp_path / "o.gpkg")[1]["outcome"]) == {"hit": 2, "miss": 2, "false alarm": 3}
    assert "found 2 of 4 known sites (50%), with 3 false alarms" in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("settings", "hits", "false_alarms"),
    [
        ({"distance": 12}, 3, 2),
        ({"matching": "iou"}, 1, 4),
        ({"matching": "iou", "min_iou": 0.3}, 2, 3),
        ({"threshold": 0.8}, 1, 1),
    ],
)
def test_rules(settings, hits, false_alarms, layers):
    result = score_detections(*layers, **settings)
    assert (result["hits"], result["false_alarms"]) == (hits, false_alarms)


def test_a_find_inside_a_large_outline_is_a_hit_and_a_bow_tie_is_repaired(layers, tmp_path, caplog):
    bow_tie = shapely.Polygon(shapely.get_coordinates(square(100))[[0, 2, 1, 3]])
    assert score_detections(layers[0], write_vector(tmp_path / "l.gpkg", [square(870, 40), bow_tie]))["hits"] == 2
    assert "1 invalid one(s) repaired" in caplog.text


def test_finds_on_uncertain_labels_count_neither_way(layers, tmp_path):
    result = score_detections(*layers, uncertain=write_vector(tmp_path / "u.gpkg", [square(900), square(100)]))
    assert (result["hits"], result["misses"], result["false_alarms"]) == (2, 2, 1)


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857", "+proj=utm +zone=33 +datum=WGS84 +units=us-ft"])
def test_distances_are_metres_in_any_crs(crs, layers, tmp_path):
    shapes, columns = read_vector(layers[0])
    moved = shapely.transform(shapes, Transformer.from_crs(UTM, crs, always_xy=True).transform, interleaved=False)
    other = write_vector(tmp_path / "other.gpkg", moved, crs, **columns)
    assert score_detections(other, layers[1]) == pytest.approx(score_detections(*layers), rel=1e-3)


def test_what_lies_outside_the_searched_area_is_left_out(layers, tmp_path):
    heights = np.ones((100, 1000), "f4")
    heights[:, 350:] = np.nan
    halves = [shapely.box(WEST + start, NORTH - 100, WEST + start + 250, NORTH) for start in (0, 100)]
    for area in (
        RasterSource(str(write_raster(tmp_path / "dem.tif", heights))),
        write_vector(tmp_path / "a.gpkg", halves),
    ):
        result = score_detections(*layers, area=area)
        assert (result["misses"], result["false_alarms_per_km2"]) == pytest.approx((1, 2 / 0.035))


def test_no_detections_is_a_result(layers, tmp_path):
    result = score_detections(
        write_vector(tmp_path / "none.gpkg", []), layers[1], tmp_path / "r.html", tmp_path / "o.gpkg"
    )
    assert (result["recall"], result["ap"], result["misses"]) == (0, 0, 4)


def test_iou_needs_outlines(layers, tmp_path):
    with pytest.raises(FieldwalkerError, match="match by distance"):
        score_detections(layers[0], write_vector(tmp_path / "p.gpkg", [square(100).centroid]), matching="iou")
