"""Comparing detections with a register."""

import logging
from itertools import permutations

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import Transformer

import fieldwalker as fw
from fieldwalker.core.survey.register import match_with_register

from helpers import NORTH, UTM, WEST, mound_centres, mound_field, read_vector, write_raster, write_vector


def at(east, south=0):
    return shapely.Point(WEST + east, NORTH - south)


def mound(east, south=0):
    return at(east, south).buffer(5)


def compared(folder, detections, entries, fields=None, **settings):
    """The ids of each detection's entry and of the entries not seen. Entries are called a, b, c."""
    register = write_vector(folder / "register.gpkg", entries, id=list("abcdefg"[: len(entries)]))
    layer = write_vector(folder / "detections.gpkg", detections, **fields or {})
    area = write_vector(folder / "area.gpkg", [at(0).buffer(1000)])
    found = fw.compare_with_register(layer, register, not_seen=folder / "unseen.gpkg", area=area, **settings)
    assert found["status"].tolist() == ["known" if each else "new" for each in found["reg_id"]]
    return found["reg_id"].tolist(), read_vector(folder / "unseen.gpkg")[1]["reg_id"].tolist()


@settings(max_examples=60)
@given(seed=st.integers(0, 10**6), detections=st.integers(0, 5), entries=st.integers(0, 5))
def test_the_match_is_the_best_of_all_that_are_possible(seed, detections, entries):
    rng = np.random.default_rng(seed)
    first, second = (shapely.points(rng.uniform(0, 60, (count, 2))) for count in (detections, entries))
    gaps = np.full((5, 5), np.inf)
    gaps[:detections, :entries] = shapely.distance(first[:, None], second)
    choices = (gaps[range(5), each] for each in permutations(range(5)))
    count, total = max((np.sum(each <= 20), -each[each <= 20].sum()) for each in choices)
    match = match_with_register(first, second, 20, [np.ones(detections, dtype=bool)])
    assert match.is_seen.sum() == np.sum(match.entry_of >= 0) == count
    assert np.nansum(match.distances) == pytest.approx(-total)


def test_a_shifted_row_of_entries_keeps_its_order_where_the_nearest_would_not(tmp_path):
    mounds = [mound(east) for east in (0, 24, 48)]
    assert compared(tmp_path, mounds, [at(15), at(39), at(63)]) == (["a", "b", "c"], [])


def test_the_distance_counts_from_the_outline_and_only_searched_entries_are_not_seen(tmp_path):
    entries = [at(24), at(126), at(500), at(5000)]
    assert compared(tmp_path, [mound(0), mound(100)], entries) == (["a", None], ["b", "c"])
    assert compared(tmp_path, [mound(0), mound(100)], entries, distance=22) == (["a", "b"], ["c"])


def test_a_cemetery_holds_many_but_a_mounds_own_entry_goes_first(tmp_path):
    mounds = [mound(0), mound(40), mound(80), mound(300)]
    assert compared(tmp_path, mounds, [at(40).buffer(70), at(44)]) == (["a", "b", "a", None], [])
    assert compared(tmp_path, mounds[:1], [at(40).buffer(70), at(4)]) == (["b"], [])


def test_one_mounds_polygon_and_a_line_take_one_and_each_part_of_an_entry_takes_its_own(tmp_path):
    line, pair = shapely.linestrings([[WEST + 200, NORTH], [WEST + 300, NORTH]]), at(500).union(at(600))
    mounds = [mound(0), mound(22), mound(220, 8), mound(280, 15), mound(500), mound(600)]
    assert compared(tmp_path, mounds, [at(2).buffer(8), line, pair]) == (["a", None, "b", None, "c", "c"], [])


def test_a_weak_detection_stays_beside_an_entry_that_no_strong_one_takes(tmp_path):
    mounds, entries = [mound(0), mound(100), mound(200), mound(215), mound(400)], [at(10), at(201)]
    fields = {"score": [0.2, 0.2, 0.2, 0.9, 0.2], "verdict": [None, None, None, None, "unsure"]}
    assert compared(tmp_path, mounds, entries, fields, threshold=0.5) == (["a", "b", None], [])
    with pytest.raises(fw.FieldwalkerError, match="no numbers in a field 'score'"):
        compared(tmp_path, mounds, entries, threshold=0.5)


def test_a_rejected_detection_is_kept_and_leaves_its_entry_not_seen(tmp_path):
    assert compared(tmp_path, [mound(0)], [at(3)], {"VERDICT": ["Rejected"]}) == ([None], ["a"])


def test_a_search_against_a_register_in_degrees_with_fields_of_the_same_names(tmp_path):
    heights = mound_field()
    heights[220:, :40] = np.nan
    fw.detect(write_raster(tmp_path / "dem.tif", heights), tmp_path / "found.gpkg")
    places = [*(mound_centres()[:2] + 12), (WEST + 230, NORTH - 230), (WEST + 10, NORTH - 245), (WEST - 900, NORTH)]
    degrees = shapely.points(*Transformer.from_crs(UTM, 4326, always_xy=True).transform(*np.transpose(places)))
    fields = {"Ref": [101.0, 102.0, np.nan, 104.0, 105.0], "Status": ["Scheduled"] * 5}
    register = write_vector(tmp_path / "register.gpkg", degrees, "EPSG:4326", **fields)
    first, second, unseen = (tmp_path / f"{name}.gpkg" for name in ("first", "second", "unseen"))
    fw.compare_with_register(tmp_path / "found.gpkg", register, first, unseen, id_field="ref")

    _, rows = read_vector(first, "detections")
    assert sorted(map(str, rows["reg_id"])) == ["101", "102", "None", "None"] and np.nanmax(rows["reg_dist"]) < 12
    assert rows["site_id"].tolist() == read_vector(tmp_path / "found.gpkg", "detections")[1]["site_id"].tolist()
    _, missed = read_vector(unseen)
    assert [missed[name].tolist() for name in ("reg_id", "status", "old_Status")] == [
        ["#3"],
        ["not_seen"],
        ["Scheduled"],
    ]

    again = fw.compare_with_register(first, register, second, id_field="fid")
    assert list(again.columns) == list(rows) and sorted(filter(None, again["reg_id"])) == ["1", "2"]
    assert fw.Detections.of(second).searched_km2 == fw.Detections.of(tmp_path / "found.gpkg").searched_km2 < 0.065
    with pytest.raises(fw.FieldwalkerError, match="has no field 'number'"):
        fw.compare_with_register(first, register, id_field="number")


def test_an_output_with_verdicts_is_refused_and_a_register_of_elsewhere_is_remarked_on(tmp_path, caplog):
    caplog.set_level(logging.WARNING, "fieldwalker")
    layer = write_vector(tmp_path / "detections.gpkg", [mound(0)])
    register = write_vector(tmp_path / "register.gpkg", [at(90_000)])
    assert fw.compare_with_register(layer, register)["status"].tolist() == ["new"]
    assert "check the register's CRS" in caplog.text and "rectangle round the detections" in caplog.text
    with pytest.raises(fw.FieldwalkerError, match="both the detections and the register"):
        fw.compare_with_register(register, register)
    reviewed = write_vector(tmp_path / "reviewed.gpkg", [mound(0)], score=[1.0], verdict=["accepted"])
    before = reviewed.read_bytes()
    with pytest.raises(fw.FieldwalkerError, match="contains verdicts"):
        fw.compare_with_register(layer, register, reviewed)
    assert reviewed.read_bytes() == before


def test_an_entry_across_the_globe_is_passed_over(tmp_path):
    here = shapely.Point(Transformer.from_crs(UTM, 4326, always_xy=True).transform(WEST, NORTH))
    register = write_vector(tmp_path / "register.gpkg", [shapely.box(105, 0, 106, 1), here], "EPSG:4326", id=["a", "b"])
    found = fw.compare_with_register(write_vector(tmp_path / "detections.gpkg", [mound(0)]), register)
    assert found["reg_id"].tolist() == ["b"]


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "kml"])
def test_a_second_run_replaces_its_result_but_not_a_field_that_the_user_added(suffix, tmp_path):
    found, output = fw.detect(write_raster(tmp_path / "dem.tif", mound_field())), tmp_path / f"compared.{suffix}"
    register = write_vector(tmp_path / "register.gpkg", [at(60, 70)])
    fw.compare_with_register(found, register, output)
    fw.compare_with_register(found, register, output)
    fw.compare_with_register(found.with_columns({"visited": np.full(len(found), "yes", object)}), register, output)
    before = output.read_bytes()
    with pytest.raises(fw.FieldwalkerError, match="rows of your own"):
        fw.compare_with_register(found, register, output)
    assert output.read_bytes() == before
