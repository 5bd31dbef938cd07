from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pyproj import Transformer

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.core.detection.assessment import score_detections
from fieldwalker.core.detection.making_tiles import make_training_tiles
from fieldwalker.core.detection.prediction import detect_features
from fieldwalker.core.detection.tile_set import open_tile_sets
from fieldwalker.core.geo.grid import Grid, Window
from fieldwalker.core.geo.sources import RasterSource
from fieldwalker.core.mounds.candidates import find_candidates
from fieldwalker.core.mounds.training import train_forest
from fieldwalker.core.sites.classify import rasterize_factor
from fieldwalker.core.survey.footprint import footprint, seen_in

from helpers import (
    METRE_GRID,
    NORTH,
    UTM,
    WEST,
    box_at,
    centres,
    mound_centres,
    mound_field,
    move_user_folders,
    read_vector,
    text_of,
    write_raster,
    write_vector,
)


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
    assert "invalid ones are repaired (1)" in caplog.text


def test_finds_on_uncertain_labels_count_neither_way(layers, tmp_path):
    result = score_detections(*layers, uncertain=write_vector(tmp_path / "u.gpkg", [square(900), square(100)]))
    assert (result["hits"], result["misses"], result["false_alarms"]) == (2, 2, 1)


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857", "+proj=utm +zone=33 +datum=WGS84 +units=us-ft"])
def test_distances_are_metres_in_any_crs(crs, layers, tmp_path):
    shapes, columns = read_vector(layers[0])
    moved = shapely.transform(shapes, Transformer.from_crs(UTM, crs, always_xy=True).transform, interleaved=False)
    other = write_vector(tmp_path / "other.gpkg", moved, crs, **columns)
    expected = {name: value and pytest.approx(value, rel=1e-3) for name, value in score_detections(*layers).items()}
    assert score_detections(other, layers[1]) == expected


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


@pytest.fixture
def searched(tmp_path):
    """The mound field without heights in its south-east, and labels on all its mounds and on that void."""
    heights = mound_field()
    heights[160:, 160:] = np.nan
    labels = write_vector(tmp_path / "known.gpkg", shapely.points([*mound_centres(), (WEST + 220, NORTH - 220)]))
    return write_raster(tmp_path / "dem.tif", heights), labels


def km2_of(result):
    return result["false_alarms"] / result["false_alarms_per_km2"]


@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
@pytest.mark.parametrize("kind", ["polygons", "raster"])
def test_only_ground_that_was_seen_counts(kind, suffix, searched, tmp_path):
    dem, labels = searched
    east = write_vector(tmp_path / "east.gpkg", [box_at(100, 256)])
    cells = write_raster(tmp_path / "east.tif", np.tile(np.arange(256) >= 100, (256, 1)).astype("u1"))
    finds = tmp_path / f"finds.{suffix}"
    seen = detect_features(dem, finds, mask=east if kind == "polygons" else RasterSource(str(cells)))["searched_km2"]
    assert seen == pytest.approx((156 * 256 - 96**2) / 1e6, abs=1e-4)
    for area in (None, RasterSource(str(dem)), write_vector(tmp_path / "all.gpkg", [box_at(-500, 500, 500)])):
        assert [score_detections(finds, labels, area=area)[name] for name in ("hits", "misses")] == [2, 0]
        one = write_vector(tmp_path / "one.gpkg", shapely.points(mound_centres()[1:2]))
        assert km2_of(score_detections(finds, one, area=area)) == pytest.approx(seen, abs=1e-4)


def test_a_site_outside_the_mask_that_is_found_by_its_edge_counts_neither_way(searched, tmp_path):
    dem, labels = searched
    detect_features(dem, tmp_path / "finds.gpkg", mask=write_vector(tmp_path / "west.gpkg", [box_at(0, 122)]))
    result = score_detections(tmp_path / "finds.gpkg", labels)
    assert len(read_vector(tmp_path / "finds.gpkg")[0]) == 3
    assert (result["hits"], result["misses"], result["false_alarms"]) == (2, 0, 0)


def test_a_geopackage_takes_its_ground_to_another_computer_and_a_shapefile_asks_for_it(searched, tmp_path, monkeypatch):
    dem, labels = searched
    for suffix in ("gpkg", "shp"):
        detect_features(dem, tmp_path / f"finds.{suffix}")
    move_user_folders(monkeypatch, tmp_path / "elsewhere")
    assert score_detections(tmp_path / "finds.gpkg", labels)["misses"] == 0
    with pytest.raises(FieldwalkerError, match=r"which part of its DEM was searched.*AREA"):
        score_detections(tmp_path / "finds.shp", labels)
    assert score_detections(tmp_path / "finds.shp", labels, area=RasterSource(str(dem)))["misses"] == 0


def test_the_forest_counts_only_ground_that_was_seen_without_being_given_the_dem(survey, tmp_path):
    with rasterio.open(survey.dem) as dataset:
        heights, place = dataset.read(1), (dataset.transform, dataset.crs)
    heights[:, 400:] = np.nan
    find_candidates(write_raster(tmp_path / "dem.tif", heights, *place), tmp_path / "c.gpkg")
    result = train_forest(tmp_path / "c.gpkg", survey.labels, tmp_path / "m.fwmodel", trees=20)
    assert result["hits"] + result["misses"] == np.sum(centres(read_vector(survey.labels)[0])[:, 0] < 500_400) < 20


@pytest.mark.parametrize("second", [(0, 256), (50, 256)])
def test_merged_searches_count_their_common_ground_and_their_common_finds_once(second, tmp_path):
    dem, parts = write_raster(tmp_path / "dem.tif", mound_field()), []
    for index, (west, east) in enumerate([(0, 160), second]):
        detect_features(RasterSource(str(dem), extent=box_at(west, east).bounds), tmp_path / f"{index}.gpkg")
        parts.append(read_vector(tmp_path / f"{index}.gpkg"))
    columns = {name: np.concatenate([part[1][name] for part in parts]) for name in parts[0][1]}
    merged = write_vector(tmp_path / "merged.gpkg", np.concatenate([part[0] for part in parts]), **columns)
    result = score_detections(merged, write_vector(tmp_path / "l.gpkg", shapely.points(mound_centres()[:1])))
    assert result["false_alarms"] == 3 and km2_of(result) == pytest.approx(0.0655, rel=0.01)


@given(arrays(bool, (23, 31)), st.integers(4, 40))
def test_the_outline_of_the_seen_cells_holds_just_those_in_any_tiling(is_seen, size):
    grid = Grid(None, METRE_GRID, *is_seen.shape)
    tiles = [seen_in(is_seen[window.inside(grid.window)], window, grid) for window in grid.window.split(size)]
    outline = footprint(tiles, SimpleNamespace(grid=grid))
    assert outline.is_valid and outline.area == is_seen.sum() == sum(tile.cells for tile in tiles)
    centres = grid.cells_to_map(*np.indices(is_seen.shape).reshape(2, -1))
    assert (shapely.contains_xy(outline, *centres.T) == is_seen.ravel()).all()


def test_the_outline_of_a_ragged_region_stays_small():
    is_seen = np.random.default_rng(0).random((1024, 1024)) < np.where(np.arange(1024) < 512, 0.8, 0.1)
    outline = shapely.from_wkb(seen_in(is_seen, Window(0, 0, 1024, 1024), Grid(None, METRE_GRID, 10**5, 10**5)).outline)
    assert shapely.get_num_coordinates(outline) < 200 and outline.area == pytest.approx(512 * 1024, rel=0.01)


@pytest.mark.parametrize(
    ("known_as", "hits"), [("mound", 0), (" MOUND", 0), ("pit", 2), ("kiln", 2), ("barrow", 2), ("", 2)]
)
def test_a_site_of_a_class_that_the_detector_knows_needs_that_class(known_as, hits, tmp_path):
    shapes = [square(100), square(200)]
    finds = write_vector(tmp_path / "finds.gpkg", shapes, score=[0.9, 0.8], **{"class": ["pit"] * 2})
    result = score_detections(
        finds, write_vector(tmp_path / "l.gpkg", shapes, Class=[known_as] * 2), tmp_path / "r.html"
    )
    assert (result["hits"], result["false_alarms"]) == (hits, 2 - hits)
    page = text_of(tmp_path / "r.html")
    assert ("2 of the missed sites have a detection of another class" in page) == (not hits)
    assert not known_as or f"<td>{known_as.strip().lower()}</td><td>2</td><td>0</td>" in page


@pytest.mark.parametrize("field", ["verdict", "VERDICT", " Verdict"])
def test_the_spelling_of_fields_and_verdicts_does_not_matter(field, layers, tmp_path):
    verdicts = {field: ["Accepted ", "REJECTED", " rejected", "Unsure"]}
    labels = write_vector(tmp_path / "l.gpkg", [square(east) for east in (100, 200, 300, 400)], **verdicts)
    assert [score_detections(layers[0], labels)[name] for name in ("hits", "misses")] == [1, 0]


def test_one_class_in_two_spellings_is_one(tmp_path):
    names = ["Grabhügel", "GRABHU\u0308GEL ", "grabhügel", "Grabhu\u0308gel"]
    dem = write_raster(tmp_path / "dem.tif", mound_field())
    labels = write_vector(tmp_path / "l.gpkg", shapely.buffer(shapely.points(mound_centres()), 8), **{"CLASS ": names})
    make_training_tiles(dem, labels, output=tmp_path / "a.fwtiles")
    with open_tile_sets([tmp_path / "a.fwtiles"]) as (tiles,):
        assert tiles.classes == ["grabhügel"]
    assert rasterize_factor(labels, "class", dem, tmp_path / "a.tif").legends["output"].classes == [(1, "Grabhügel")]


@pytest.mark.parametrize(
    ("crs", "stray"),
    [
        ("EPSG:4326", (15.0, 50011234)),
        ("EPSG:4326", (150123, 50.0)),
        (UTM, (WEST * 100, NORTH)),
        (UTM, (WEST, NORTH * 10)),
    ],
)
def test_a_row_with_a_lost_decimal_point_is_left_out_and_named(crs, stray, layers, tmp_path, caplog):
    sound = Transformer.from_crs(UTM, crs, always_xy=True).transform([WEST + 100, WEST + 200], [NORTH - 50] * 2)
    labels = write_vector(
        tmp_path / "l.gpkg", shapely.points([*np.transpose(sound), stray]), crs, name=["a", "b", "Long Low"]
    )
    assert [score_detections(layers[0], labels)[name] for name in ("hits", "misses")] == [2, 0]
    assert "row 3 (Long Low) is left out" in caplog.text


def test_a_national_grid_stored_as_a_local_crs_works_and_a_site_grid_is_named(tmp_path):
    labels = write_vector(tmp_path / "l.gpkg", shapely.points(mound_centres()))
    local = 'LOCAL_CS["{}",UNIT["metre",1],AXIS["Easting",EAST],AXIS["Northing",NORTH]]'
    dem = write_raster(tmp_path / "dem.tif", mound_field(), crs=local.format("WGS 84 / UTM zone 33N"))
    detect_features(dem, tmp_path / "a.gpkg", mask=write_vector(tmp_path / "m.gpkg", [box_at(0, 256)]))
    assert score_detections(tmp_path / "a.gpkg", labels)["hits"] == 4

    dem = write_raster(tmp_path / "trench.tif", mound_field(), crs=local.format("Site grid"))
    with pytest.raises(FieldwalkerError, match=r"trench\.tif has the local CRS 'Site grid'.*in WGS 84 / UTM zone 33N"):
        detect_features(dem, tmp_path / "b.gpkg", mask=tmp_path / "m.gpkg")
    detect_features(dem, tmp_path / "b.gpkg")
    on_site = write_vector(tmp_path / "l.shp", shapely.points(mound_centres()), local.format("Site grid"))
    assert score_detections(tmp_path / "b.gpkg", on_site)["hits"] == 4
