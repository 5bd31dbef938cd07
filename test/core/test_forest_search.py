"""What the mound forest has from the one search driver: masks, resuming and close-ups."""

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine

import fieldwalker as fw
from fieldwalker.core.mounds.relief_method import ReliefMethod

from helpers import (
    files_in,
    in_order,
    mound_field,
    move_user_folders,
    read_vector,
    same_layers,
    text_of,
    write_raster,
    write_vector,
)


@pytest.fixture(scope="module")
def west(survey, tmp_path_factory):
    """The western 300 m of the landscape, as polygons and as a raster of 10 m."""
    folder = tmp_path_factory.mktemp("west")
    with rasterio.open(survey.dem) as dataset:
        left, bottom, _, top = dataset.bounds
        box, crs = shapely.box(left, bottom, left + 300, top), dataset.crs.to_wkt()
    cells = np.tile(np.arange(70) < 30, (70, 1)).astype("u1")
    raster = write_raster(folder / "west.tif", cells, Affine(10, 0, left, 0, -10, top), crs)
    return box, write_vector(folder / "west.gpkg", [box], crs), raster


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_masked_candidates_are_those_of_the_whole_search(preset, survey, west, tmp_path):
    box, polygons, raster = west
    fw.find_candidates(survey.dem, tmp_path / "all.gpkg", preset=preset)
    every = in_order(tmp_path / "all.gpkg")[0]
    for mask, tested in ((polygons, every), (raster, shapely.centroid(every))):
        result = fw.find_candidates(survey.dem, tmp_path / "some.gpkg", preset=preset, mask=mask, tile_size=64)
        some, expected = in_order(tmp_path / "some.gpkg")[0], every[shapely.intersects(tested, box)]
        assert 5 < len(some) == len(expected) < len(every) and shapely.equals_exact(some, expected, 1e-4).all()
        assert result.searched_km2 == pytest.approx(0.21, abs=0.002)


@pytest.mark.parametrize("settings", [{}, {"preset": "paper"}, {"variables": ["slop"], "extra_shapes": True}])
def test_one_pass_with_a_forest_gives_what_the_two_steps_give(settings, survey, tmp_path):
    fw.find_candidates(survey.dem, tmp_path / "c.gpkg", **settings)
    fw.train_forest(tmp_path / "c.gpkg", survey.labels, model := tmp_path / "m.fwmodel", trees=20, folds=2)
    two_steps, one_pass = fw.classify_mounds(tmp_path / "c.gpkg", model), fw.detect(survey.dem, model=model)
    assert len(one_pass) > 5 and (one_pass.shapes == two_steps.shapes).all()
    assert list(one_pass.columns) == list(two_steps.columns) == list(fw.detect(survey.dem).columns)
    for name in one_pass.columns.keys() - {"search"}:
        np.testing.assert_equal(one_pass[name], two_steps[name], name)


def test_a_forest_that_cannot_search_this_way_says_why(survey, tmp_path):
    fw.find_candidates(survey.dem, tmp_path / "c.gpkg", rasters=survey.dem)
    fw.train_forest(tmp_path / "c.gpkg", survey.labels, tmp_path / "m.fwmodel", trees=10, folds=2)
    with pytest.raises(fw.FieldwalkerError, match="rasters of your own"):
        fw.detect(survey.dem, model=tmp_path / "m.fwmodel")
    with (
        rasterio.open(survey.dem) as dataset,
        pytest.raises(fw.FieldwalkerError, match="too coarse for a random forest"),
    ):
        fw.detect(dataset.read(1)[::2, ::2], cell_size=2, model=survey.model)


@pytest.mark.parametrize("search", ["candidates", "forest"])
def test_a_cancelled_search_goes_on(search, survey, tmp_path, monkeypatch):
    journals = move_user_folders(monkeypatch, tmp_path / "cache")
    tiles, examine = [], ReliefMethod.examine
    monkeypatch.setattr(ReliefMethod, "examine", lambda *given: tiles.append(1) or examine(*given))

    def tiles_for(name, **settings):
        tiles.clear()
        if search == "forest":
            fw.detect(survey.dem, tmp_path / f"{name}.gpkg", model=survey.model, tile_size=128, **settings)
        else:
            peaks = tmp_path / f"{name}_peaks.gpkg"
            fw.find_candidates(survey.dem, tmp_path / f"{name}.gpkg", peaks=peaks, tile_size=128, **settings)
        return len(tiles)

    def cancel(fraction):
        if fraction > 0.6:
            raise KeyboardInterrupt

    assert tiles_for("whole") == 36
    with pytest.raises(KeyboardInterrupt), fw.listening(cancel):
        tiles_for("resumed")
    assert tiles_for("other", **({"threshold": 0.9} if search == "forest" else {"min_height": 0.3})) == 36
    assert tiles_for("resumed") < 18 and same_layers(tmp_path / "resumed.gpkg", tmp_path / "whole.gpkg")
    assert search == "forest" or same_layers(tmp_path / "resumed_peaks.gpkg", tmp_path / "whole_peaks.gpkg")
    assert files_in(journals) == []


def test_both_ways_report_close_ups_and_no_place(survey, tmp_path):
    found = fw.detect(survey.dem, report=tmp_path / "one.html", model=survey.model)
    fw.classify_mounds(survey.candidates, survey.model, report=tmp_path / "two.html", dem=survey.dem)
    for name in ("one.html", "two.html"):
        assert "data:image/jpeg" in (tmp_path / name).read_text("utf-8")
        page = text_of(tmp_path / name)
        assert f"found {len(found)} possible sites" in page and f"<td>{found[0]['height']:.2f}<" in page
        assert f"{found.centres[0, 0]:.0f}" not in page and survey.dem.name not in page
    with pytest.raises(fw.FieldwalkerError, match=r"`report` shows close-ups.* Set `dem`"):
        fw.classify_mounds(survey.candidates, survey.model, report=tmp_path / "two.html")


def test_a_report_is_refused_with_the_dem_of_other_ground(survey, tmp_path):
    elsewhere = write_raster(tmp_path / "elsewhere.tif", mound_field())
    with pytest.raises(fw.FieldwalkerError, match=r"None of the mounds lies on elsewhere\.tif"):
        fw.classify_mounds(
            survey.candidates, survey.model, tmp_path / "a.gpkg", report=tmp_path / "a.html", dem=elsewhere
        )
    assert files_in(tmp_path) == ["elsewhere.tif"]


def test_a_report_says_whether_the_search_had_a_mask(survey, west, tmp_path):
    for mask in (None, west[1]):
        fw.detect(survey.dem, report=tmp_path / "a.html", model=survey.model, mask=mask)
        assert ("<td>mask</td>" in text_of(tmp_path / "a.html")) == bool(mask)


def test_candidates_of_the_release_have_no_depth_and_keep_their_sizes(survey, tmp_path):
    shapes, columns = read_vector(survey.candidates)
    del columns["depth"]
    with rasterio.open(survey.dem) as dataset:
        released = write_vector(tmp_path / "old.gpkg", shapes, dataset.crs.to_wkt(), **columns)
    old, new = (fw.classify_mounds(layer, survey.model) for layer in (released, survey.candidates))
    assert np.isnan(old["depth"]).all() and (old["height"] == new["height"]).all() and len(old) > 10


def test_the_network_keeps_clear_of_excluded_ground_too(survey, west):
    box, polygons, _ = west
    every, rest = fw.detect(survey.dem), fw.detect(survey.dem, exclude=polygons, exclude_distance=50)
    assert 0 < len(rest) == np.sum(shapely.distance(every.shapes, box) > 50) < len(every)
    assert rest.searched_km2 == pytest.approx(0.7 * 0.35, abs=0.002) and list(rest["rank"]) == [
        *range(1, len(rest) + 1)
    ]
