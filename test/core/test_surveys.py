"""A file that holds the user's work is updated and never replaced. GDAL, not the code under test, edits the files."""

import json
import logging
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pyogrio
import pytest
import rasterio.shutil
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.core.detection.assessment import score_detections
from fieldwalker.core.detection.filtering import filter_detections
from fieldwalker.core.detection.making_tiles import make_training_tiles
from fieldwalker.core.detection.prediction import detect_features
from fieldwalker.core.detection.scanning import Scanner
from fieldwalker.core.detection.tile_set import open_tile_sets
from fieldwalker.core.feedback import listening
from fieldwalker.core.geo.vectors import Features
from fieldwalker.core.mounds.candidates import find_candidates
from fieldwalker.core.mounds.classification import classify_mounds
from fieldwalker.core.mounds.training import train_forest
from fieldwalker.core.sites.streams import extract_streams
from fieldwalker.core.survey.merging import merge, with_ids

from gdal_peer import ogr, validate_gpkg
from helpers import (
    NORTH,
    UTM,
    WEST,
    box_at,
    files_in,
    mound_centres,
    mound_field,
    read_vector,
    write_raster,
    write_vector,
)

FORMATS = ["gpkg", "shp", "geojson", "fgb"]
DRAWN = shapely.Point(WEST + 200, NORTH - 200).buffer(6)


@pytest.fixture
def dem(tmp_path):
    return write_raster(tmp_path / "dem.tif", mound_field())


def review(path, rows, drawn=(), layer=0):
    """Set values in the rows at some positions, adding fields as needed, and draw new rows."""
    with ogr.Open(str(path), update=1) as file:
        table = file.GetLayer(layer)
        for name, value in {name: value for values in rows.values() for name, value in values.items()}.items():
            if table.FindFieldIndex(name, True) < 0:
                kind = ogr.OFTInteger if isinstance(value, int) else ogr.OFTDate if name == "visited" else ogr.OFTString
                table.CreateField(ogr.FieldDefn(name, kind))
        features = list(table)
        for position, values in rows.items():
            for name, value in values.items():
                features[position][name] = value
            table.SetFeature(features[position])
        for shape in drawn:
            feature = ogr.Feature(table.GetLayerDefn())
            feature.SetGeometry(ogr.CreateGeometryFromWkb(shape.wkb))
            table.CreateFeature(feature)


def rows_of(path, layer=0):
    """As dicts, with the outline as `shape`."""
    with ogr.Open(str(path)) as file:
        return [
            each.items() | {"shape": each.geometry() and shapely.from_wkb(bytes(each.geometry().ExportToWkb()))}
            for each in file.GetLayer(layer)
        ]


def by_id(path, layer=0):
    return {row["site_id"]: row for row in rows_of(path, layer)}


def tables_of(path):
    return pyogrio.list_layers(path)[:, 0].tolist()


def check_geopackage(path):
    """It meets the standard, and its spatial index and counts are those of its rows."""
    validate_gpkg.check(str(path), extra_checks=True)
    for name in tables_of(path):
        shapes = read_vector(path, name)[0]
        assert pyogrio.read_info(path, name)["features"] == len(shapes)
        if len(shapes):
            assert len(pyogrio.raw.read(path, name, bbox=tuple(shapely.total_bounds(shapes)))[2]) == len(shapes)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_new_search_keeps_verdicts_notes_own_fields_and_drawn_rows(suffix, dem, tmp_path):
    survey = tmp_path / f"survey.{suffix}"
    detect_features(dem, survey)
    work = {
        0: {"verdict": "accepted", "site_note": "Grabhügel; 'č'"},
        1: {"verdict": "rejected"},
        2: {"parcel": 7, "visited": "2026-05-01"},
    }
    review(survey, work, [DRAWN])
    before = rows_of(survey)

    # The ground changes: the best mound is ploughed out, and a new one appears.
    heights = mound_field()
    heights[108:148, 108:148] = np.linspace(heights[108:148, 107], heights[108:148, 148], 40).T
    heights[200:230, 130:160] += (
        mound_field()[55:85, 45:75] - np.linspace(mound_field()[55:85, 44], mound_field()[55:85, 75], 30).T
    )
    detect_features(write_raster(tmp_path / "later.tif", heights), survey, threshold=0.4)

    after = by_id(survey)
    for old in before[:4]:
        kept = after[old["site_id"]]
        own = ("verdict", "site_note", "parcel", "visited", "class")
        assert [kept[name] for name in own] == [old[name] for name in own]
        assert kept["shape"].equals_exact(old["shape"], 1e-6) or old is before[3]
    (drawn,) = (row for row in after.values() if row["origin"] == "drawn")
    assert drawn["shape"].symmetric_difference(DRAWN).area < 1e-3 and drawn["score"] is None is drawn["rank"]
    assert len(after) == 6 and sorted(row["rank"] for row in after.values() if row["rank"]) == [1, 2, 3, 4, 5]

    detect_features(dem, survey, threshold=1)
    assert set(by_id(survey)) == {*(row["site_id"] for row in before[:3]), drawn["site_id"]}
    if suffix == "gpkg":
        check_geopackage(survey)
        assert tables_of(survey) == ["detections", "searched"] and len(rows_of(survey, "searched")) == 3


@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
def test_a_file_without_work_holds_the_last_result_alone_and_one_with_work_grows(suffix, dem, tmp_path):
    survey = tmp_path / f"survey.{suffix}"
    west, east = (
        write_vector(tmp_path / f"{left}.gpkg", [box_at(left, right)]) for left, right in ((0, 100), (100, 256))
    )
    labels = write_vector(tmp_path / "labels.gpkg", shapely.points(mound_centres()))
    detect_features(dem, survey)
    ids = set(by_id(survey))
    detect_features(dem, survey, mask=west)
    assert len(by_id(survey)) == 2 and set(by_id(survey)) < ids and score_detections(survey, labels)["misses"] == 0
    review(survey, {0: {"verdict": "accepted"}})
    detect_features(dem, survey, mask=east)
    assert set(by_id(survey)) == ids and score_detections(survey, labels)["hits"] == 4


def test_a_released_layer_is_updated_in_its_own_table_with_the_users_own_ids(dem, tmp_path):
    discs = shapely.buffer(shapely.points(mound_centres()[:2]), 9)
    record = {
        "settings": {"model": "bundled"},
        "km2": 0.0655,
        "corners": [[15, 50], [15, 51], [16, 50]],
        "lonlat": True,
    }
    search = json.dumps(record)
    columns = {"rank": [1, 2], "score": [0.9, 0.8], "class": ["mound"] * 2, "search": [search] * 2}
    survey = write_vector(
        tmp_path / "finds.gpkg", discs, **columns, VERDICT=["Accepted", ""], site_id=["HER 12", "HER 12"]
    )
    detect_features(dem, shutil.move(survey, tmp_path / "renamed.gpkg"))
    rows = rows_of(tmp_path / "renamed.gpkg", "finds")
    assert [(row["VERDICT"], row["site_id"]) for row in rows[:2]] == [("Accepted", "HER 12"), ("", "HER 12")]
    assert len(rows) == 4 and tables_of(tmp_path / "renamed.gpkg") == ["finds", "searched"]


def test_a_copied_row_counts_as_drawn(dem, tmp_path):
    detect_features(dem, survey := tmp_path / "survey.gpkg")
    with ogr.Open(str(survey), update=1) as file:
        copy = file.GetLayer(0).GetFeature(1)
        copy.SetFID(-1)
        copy.SetGeometry(ogr.CreateGeometryFromWkb(DRAWN.wkb))
        file.GetLayer(0).CreateFeature(copy)
    for _ in range(2):
        detect_features(dem, survey)
    assert sorted((row["origin"], row["score"] is None) for row in by_id(survey).values())[3:] == [
        ("detected", False),
        ("drawn", True),
    ]


def test_verdicts_that_are_given_during_the_search_are_kept(dem, tmp_path):
    detect_features(dem, survey := tmp_path / "survey.gpkg")
    inode = survey.stat().st_ino
    with listening(lambda fraction: review(survey, {3: {"verdict": "unsure"}})):
        detect_features(dem, survey, threshold=1)
    assert [row["verdict"] for row in rows_of(survey)] == ["unsure"] and survey.stat().st_ino == inode


def test_a_survey_takes_a_search_in_a_neighbouring_crs_and_refuses_a_far_one_before_searching(
    dem, tmp_path, monkeypatch
):
    detect_features(dem, survey := tmp_path / "survey.gpkg")
    review(survey, {0: {"verdict": "accepted"}})
    ids = set(by_id(survey))
    shifted = "+proj=tmerc +lon_0=15 +k=0.9996 +x_0=600000 +datum=WGS84"
    detect_features(
        write_raster(tmp_path / "b.tif", mound_field(), Affine(1, 0, WEST + 100_000, 0, -1, NORTH), shifted), survey
    )
    assert set(by_id(survey)) == ids and pyogrio.read_info(survey, 0)["crs"] == UTM
    check_geopackage(survey)
    monkeypatch.setattr(Scanner, "scan", None)
    with pytest.raises(FieldwalkerError, match="contains verdicts"):
        detect_features(write_raster(tmp_path / "far.tif", mound_field(), crs="EPSG:32627"), survey)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_format_that_cannot_be_updated_is_refused_before_the_search_if_it_holds_work(
    suffix, dem, tmp_path, monkeypatch
):
    for _ in range(2):
        detect_features(dem, table := tmp_path / f"list.{suffix}")
    review(table, {1: {"remark": "seen in May"}})
    before = table.read_bytes()
    monkeypatch.setattr(Scanner, "scan", None)
    with pytest.raises(FieldwalkerError, match="contains verdicts, notes or rows of your own"):
        detect_features(dem, table)
    assert table.read_bytes() == before


@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
def test_the_forest_and_the_filter_keep_a_review_too_and_no_other_result_replaces_one(suffix, survey, tmp_path):
    mounds, kept, candidates = (tmp_path / f"{name}.{suffix}" for name in ("mounds", "kept", "candidates"))
    classify_mounds(survey.candidates, survey.model, mounds)
    filter_detections(survey.dem, mounds, kept)
    find_candidates(survey.dem, candidates)
    for path in (kept, mounds, candidates):
        review(path, {2: {"verdict": "accepted"}})
    filter_detections(survey.dem, mounds, kept, min_area=1e6)
    classify_mounds(survey.candidates, survey.model, mounds, threshold=1)
    assert [row["verdict"] for row in rows_of(kept)] == ["accepted"] and "accepted" in read_vector(mounds)[1]["verdict"]
    for replace in (find_candidates, extract_streams):
        with pytest.raises(FieldwalkerError, match="contains verdicts"):
            replace(survey.dem, candidates)


def test_only_our_table_of_a_geopackage_is_touched(dem, tmp_path):
    project = tmp_path / "project.gpkg"
    rasterio.shutil.copy(dem, project, driver="GPKG", RASTER_TABLE="dtm")
    theirs = ("area", "project", "detections", "searched")
    for name in theirs:
        write_vector(project, [box_at(0, 100)], layer=name, note=[name])
    before = [rows_of(project, name) for name in theirs]
    for _ in range(2):
        detect_features(project, project, mask=f"{project}|layername=area")
        detect_features(dem, f'{project}|layername=Mohyly "č". 1')
        extract_streams(dem, project, min_area=0.005)
    assert [rows_of(project, name) for name in theirs] == before
    assert tables_of(project) == [*theirs, "detections_2", "searched_2", 'Mohyly "č". 1', "project_2"]
    assert [len(rows_of(project, name)) for name in ("detections_2", 'Mohyly "č". 1', "searched_2")] == [2, 4, 2]
    check_geopackage(project)
    for output, cause in {"area": "also an input", "dtm": "is a raster", "gpkg_contents": "reserved"}.items():
        with pytest.raises(FieldwalkerError, match=cause):
            detect_features(dem, f"{project}|layername={output}", mask=f"{project}|layername=area")
    with pytest.raises(FieldwalkerError, match="would replace all its tables"):
        detect_features(dem, tmp_path / "a.gpkg", report=project)


def test_tables_in_different_custom_systems_keep_their_own(tmp_path):
    project, systems = (
        tmp_path / "project.gpkg",
        [f"+proj=tmerc +lon_0={each} +x_0=500000 +datum=WGS84" for each in (14, 16)],
    )
    write_vector(project, [box_at(0, 9)], systems[0], layer="theirs")
    detect_features(write_raster(tmp_path / "dem.tif", mound_field(), crs=systems[1]), project)
    assert [
        '"central_meridian",14' in pyogrio.read_info(project, name)["crs"] for name in ("theirs", "detections")
    ] == [True, False]
    check_geopackage(project)


KILLED = """
import os, sys
from fieldwalker.core.detection.prediction import detect_features
from fieldwalker.core.geo.geopackage import Edit
Edit.update = lambda *given: os.kill(os.getpid(), 9)
detect_features(*sys.argv[1:], threshold=1)
"""


def test_a_run_that_is_killed_while_it_changes_the_table_leaves_the_old_one_and_its_draft_is_swept(dem, tmp_path):
    detect_features(dem, survey := tmp_path / "survey.gpkg")
    before = rows_of(survey)
    assert subprocess.run([sys.executable, "-c", KILLED, dem, survey]).returncode == -9
    assert any(name.startswith(".fieldwalker-") for name in files_in(tmp_path))
    with closing(sqlite3.connect(survey)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert rows_of(survey) == before
    detect_features(dem, tmp_path / "other.gpkg")
    assert not any(name.startswith(".") for name in files_in(tmp_path))


def test_a_drawn_row_is_a_known_site_but_no_detection(survey, tmp_path, caplog):
    caplog.set_level(logging.INFO, "fieldwalker")
    shapes, finds, candidates = read_vector(survey.labels)[0], tmp_path / "finds.gpkg", tmp_path / "candidates.gpkg"
    detect_features(survey.dem, finds, threshold=0.9)
    usual = score_detections(finds, survey.labels)
    missed = shapes[~shapely.intersects(shapes, shapely.union_all(read_vector(finds)[0]))][0]
    review(finds, {row: {"verdict": "accepted"} for row in range(6)}, [missed])
    assert (
        score_detections(finds, survey.labels) == usual and "nor against the detector. Their number: 1." in caplog.text
    )
    assert sum(filter_detections(survey.dem, finds, tmp_path / "kept.gpkg").values()) == len(rows_of(finds))

    review(shutil.copy(survey.candidates, candidates), {}, [missed])
    trained = train_forest(candidates, finds, tmp_path / "m.fwmodel", trees=10)
    assert trained["hits"] + trained["misses"] == 7
    assert classify_mounds(candidates, survey.model, tmp_path / "a.gpkg") == classify_mounds(
        survey.candidates, survey.model, tmp_path / "b.gpkg"
    )
    make_training_tiles(survey.dem, finds, output=tmp_path / "a.fwtiles")
    with open_tile_sets([tmp_path / "a.fwtiles"]) as (tiles,):
        assert tiles.classes == ["mound"]


DISCS = st.lists(st.tuples(st.integers(0, 60), st.integers(0, 60), st.integers(2, 12)), max_size=8)


@given(DISCS, DISCS, st.sets(st.integers(0, 7)))
def test_a_merge_keeps_all_work_and_gives_each_row_its_own_id(before, now, reviewed):
    def detections(discs):
        shapes = np.array([shapely.Point(x, y).buffer(radius) for x, y, radius in discs], dtype=object)
        return with_ids(
            Features(shapes, {"score": np.linspace(1, 0, len(discs)), "search": np.full(len(discs), "s", object)})
        )

    old, new = detections(before), detections(now)
    old = old.with_columns(
        {"verdict": np.array(["accepted" if row in reviewed else None for row in range(len(old))], object)}
    )
    merger = merge(old, new, None)
    ids = merger.values["site_id"].tolist()
    assert merger.kept.tolist() == sorted(row for row in reviewed if row < len(old))
    assert len(set(ids)) == len(ids) and ids[: len(merger.kept)] == old.columns["site_id"][merger.kept].tolist()
    staying = shapely.union_all([*old.shapes[merger.kept], *new.shapes[merger.added]])
    assert all(staying.intersects(shape) for shape in new.shapes)
