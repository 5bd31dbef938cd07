"""`survey`: the area, the register and the file that it leaves."""

import numpy as np
import pytest
import shapely
from affine import Affine

import fieldwalker as fw

from helpers import (
    NORTH,
    WEST,
    box_at,
    execute,
    files_in,
    mound_centres,
    mound_field,
    read_raster,
    read_vector,
    text_of,
    write_raster,
    write_vector,
)

NOTHING = (WEST + 235, NORTH - 235)


@pytest.fixture(scope="module")
def dem(tmp_path_factory):
    return write_raster(tmp_path_factory.mktemp("surveying") / "dem.tif", mound_field())


@pytest.fixture
def register(tmp_path):
    points = shapely.points([mound_centres()[0] + 9, NOTHING, (WEST - 900, NORTH)])
    return write_vector(tmp_path / "register.gpkg", points, id=["a", "b", "c"], confidence=["own"] * 3)


def test_a_folder_with_a_missing_tile_and_a_buffered_line(register, tmp_path):
    (tiles := tmp_path / "tiles").mkdir()
    for top, left in ((0, 0), (0, 128), (128, 128)):
        part = mound_field()[top : top + 128, left : left + 128]
        write_raster(tiles / f"{top}_{left}.tif", part, Affine(1, 0, WEST + left, 0, -1, NORTH - top))
    line = shapely.LineString([(WEST + 100, NORTH - 128), (WEST + 156, NORTH - 128)])
    values = {"folder": tiles, "mask": write_vector(tmp_path / "road.gpkg", [line]), "buffer": 90, "register": register}
    for _ in range(2):
        figures = fw.survey(None, tmp_path / "s.gpkg", tmp_path / "s.tif", tmp_path / "s.html", **values)
    area = line.buffer(90)
    assert figures.no_heights_share == pytest.approx(0.25, abs=1e-3)
    assert figures.searched_km2 == pytest.approx(0.75 * area.area / 1e6, rel=0.01)
    (gap,) = read_vector(tmp_path / "s.gpkg", "no_heights")[0]
    assert gap.symmetric_difference(area.intersection(box_at(0, 128, north=128))).area < 50
    page = text_of(tmp_path / "s.html")
    assert "25.0% of the area had no heights" in page and "s_dem" not in page
    assert [name for name in files_in(tmp_path) if name.endswith(".vrt")] == ["s_dem.vrt"]
    assert np.ptp(read_raster(tmp_path / "s.tif")[:128]) > 100


def test_a_new_search_keeps_the_review_and_compares_anew(dem, register, tmp_path):
    path = tmp_path / "s.gpkg"
    figures = fw.survey(dem, path, register=register)
    assert (figures.known_count, figures.new_count, figures.not_seen_count, figures.no_heights_share) == (1, 3, 1, 0)
    execute(
        path,
        "ALTER TABLE detections ADD COLUMN verdict TEXT",
        "UPDATE detections SET verdict = 'rejected' WHERE reg_id = 'a'",
        "UPDATE not_seen SET verdict = 'rejected', site_note = 'ploughed'",
        "UPDATE layer_styles SET styleQML = 'mine' WHERE f_table_name = 'detections'",
    )
    ids = set(fw.Detections.of(path)["site_id"])
    figures = fw.survey(dem, path, register=register)
    rows, unseen = fw.Detections.of(path), read_vector(path, "not_seen")[1]
    assert (
        set(rows["site_id"]) == ids and set(rows["status"]) == {"new"} and list(rows["verdict"]).count("rejected") == 1
    )
    assert dict(zip(unseen["reg_id"], unseen["site_note"], strict=True)) == {"b": "ploughed", "a": None}
    assert set(unseen["old_confidence"]) == {"own"} and figures.not_seen_count == 2
    assert read_vector(path, "layer_styles")[1]["styleQML"].tolist().count("mine") == 1

    fw.survey(
        dem,
        path,
        register=write_vector(
            tmp_path / "other.gpkg", shapely.points(mound_centres()), id=[1, 2, 3, 4], confidence=[1] * 4
        ),
    )
    unseen = read_vector(path, "not_seen")[1]
    assert list(zip(unseen["site_note"], unseen["status"], strict=True)) == [("ploughed", None), (None, "not_seen")]


def test_a_weak_detection_is_kept_only_beside_an_entry(dem, tmp_path):
    found = fw.detect(dem)
    threshold, points = found["score"][1:3].mean(), shapely.points(found.centres[3:] + 12)
    fw.survey(dem, tmp_path / "s.gpkg", register=write_vector(tmp_path / "r.gpkg", points), threshold=threshold)
    rows = fw.Detections.of(tmp_path / "s.gpkg")
    assert rows["site_id"].tolist() == found["site_id"][[0, 1, 3]].tolist() and len(rows.searches) == 1
    assert rows["status"].tolist() == ["new", "new", "known"] and rows["rank"].tolist() == [1, 2, 3]


def test_a_land_mask_and_a_forest(survey, tmp_path):
    fw.apply_mask(survey.dem, survey.labels, tmp_path / "mask.tif", masked_as="nodata")
    values = {"mask": tmp_path / "mask.tif", "model": survey.model}
    figures = fw.survey(survey.dem, tmp_path / "s.gpkg", register=survey.labels, **values)
    assert figures.known_count >= len(fw.detect(survey.dem, **values)) > 15 and figures.no_heights_share == 0


@pytest.mark.parametrize(("slope", "terrain"), [(0.01, "flat"), (0.1, "combined"), (0.35, "general"), (0.7, "steep")])
def test_the_relief_suits_the_ground(slope, terrain, tmp_path):
    heights = 100 + slope * np.indices((150, 150))[0] + np.random.default_rng(0).normal(0, 0.05, (150, 150))
    dem = write_raster(tmp_path / "dem.tif", heights.astype("f4"))
    assert fw.survey(dem, tmp_path / "s.gpkg", tmp_path / "s.tif", tmp_path / "s.html").detection_count == 0
    np.testing.assert_array_equal(read_raster(tmp_path / "s.tif"), fw.relief.vat(dem, terrain=terrain, eight_bit=True))


def test_the_users_tables_and_fields_are_safe(dem, register, tmp_path):
    path = write_vector(tmp_path / "project.gpkg", [box_at(0, 9)], layer="trenches")
    assert fw.survey(dem, path, register=register).known_count == 1 and len(read_vector(path, "trenches")[0]) == 1
    own = write_vector(tmp_path / "own.gpkg", [box_at(0, 9)], layer="not_seen")
    fw.detect(dem).with_columns({"Status": np.array(["scheduled"] * 4, dtype=object)}).to_file(tmp_path / "old.gpkg")
    for taken, name in ((own, "not_seen"), (tmp_path / "old.gpkg", "Status")):
        before = taken.read_bytes()
        with pytest.raises(fw.FieldwalkerError, match=f"'{name}' of your own"):
            fw.survey(dem, taken, register=register)
        assert taken.read_bytes() == before


def test_what_is_missing_is_named(dem, tmp_path):
    line = write_vector(tmp_path / "line.gpkg", [box_at(0, 100).exterior])
    far = write_vector(tmp_path / "far.gpkg", [box_at(9000, 9100)])
    for values, message in (
        ({"output": tmp_path / "s.shp"}, "ends in .gpkg"),
        ({"dem": None}, "Set either `dem` or `folder`"),
        ({"mask": line}, "contains lines or points"),
        ({"buffer": 5}, "needs polygons, lines or points"),
        ({"mask": far}, "do not meet"),
    ):
        with pytest.raises(fw.FieldwalkerError, match=message):
            fw.survey(**{"dem": dem, "output": tmp_path / "s.gpkg"} | values)
    assert files_in(tmp_path) == ["far.gpkg", "line.gpkg"]
