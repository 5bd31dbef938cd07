import logging

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import Transformer

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.verdicts import SIZE_FIELDS
from fieldwalker.core.geo import spool
from fieldwalker.core.mounds import paper_method
from fieldwalker.core.mounds.candidates import find_candidates
from fieldwalker.core.simulation.noise import fractal_noise

from awkward import VARIANTS
from helpers import (
    MOUNDS,
    NORTH,
    UTM,
    WEST,
    centres,
    in_order,
    mound_centres,
    mound_field,
    read_vector,
    write_raster,
    write_vector,
)

PRESETS = ["default", "paper"]


def assert_same_layers(first, second, tolerance=1e-5, lift=0):
    (shapes, columns), (other_shapes, other_columns) = in_order(first), in_order(second)
    assert len(shapes) == len(other_shapes) > 20
    assert shapely.equals_exact(shapes, other_shapes, max(tolerance, 1e-4)).all()
    if lift:
        np.testing.assert_allclose(columns.pop("altitude") + lift, other_columns["altitude"], rtol=0, atol=0.011)
    for name in columns.keys() - {"search"}:
        np.testing.assert_allclose(columns[name], other_columns[name], rtol=tolerance, atol=tolerance, err_msg=name)


@pytest.fixture(scope="module")
def rough(tmp_path_factory):
    """Hummocky ground with a void, in cells of 2 m. Heights are multiples of 1/1024, so that adding is exact."""
    heights = np.round(1024 * fractal_noise(np.random.default_rng(5), (301, 330), 60, 3, 0.6)) / 1024
    heights[100:140, 90:170] = np.nan
    return write_raster(tmp_path_factory.mktemp("rough") / "dem.tif", heights, Affine(2, 0, WEST, 0, -2, NORTH))


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_same_mounds_with_true_sizes_however_the_dem_is_stored(variant, tmp_path):
    dem = VARIANTS[variant](tmp_path)
    find_candidates(dem, tmp_path / "out.gpkg")
    shapes, columns = read_vector(tmp_path / "out.gpkg")
    crs = pyogrio.read_info(tmp_path / "out.gpkg")["crs"] or UTM
    found = np.transpose(Transformer.from_crs(crs, UTM, always_xy=True).transform(*centres(shapes).T))
    apart = np.linalg.norm(found - mound_centres()[:, None], axis=2)
    nearest, (_, _, radius, height) = apart.argmin(axis=1), np.transpose(MOUNDS)
    assert len(shapes) == len(MOUNDS), "an edge or a void caused a find"
    assert apart.min(axis=1).max() < 0.5
    np.testing.assert_allclose(columns["diameter"][nearest], 2 * radius, rtol=0.1)
    np.testing.assert_allclose(columns["height"][nearest], height, rtol=0.1)
    np.testing.assert_allclose(columns["volume"][nearest], np.pi * radius**2 * height / 3, rtol=0.2)


@pytest.mark.parametrize("preset", PRESETS)
def test_tile_size_and_threads_do_not_matter(preset, rough, tmp_path, monkeypatch):
    find_candidates(
        rough, tmp_path / "whole.gpkg", preset=preset, cell_size=2, tile_size=4096, peaks=tmp_path / "all.gpkg"
    )
    monkeypatch.setattr(spool, "_BATCH_BYTES", 4000)

    @settings(max_examples=5)
    @given(st.integers(45, 200), st.sampled_from(["1", "3"]))
    def check(size, threads):
        monkeypatch.setenv("FIELDWALKER_THREADS", threads)
        find_candidates(
            rough, tmp_path / "tiled.gpkg", preset=preset, cell_size=2, tile_size=size, peaks=tmp_path / "peaks.gpkg"
        )
        assert_same_layers(tmp_path / "whole.gpkg", tmp_path / "tiled.gpkg")
        assert_same_layers(tmp_path / "all.gpkg", tmp_path / "peaks.gpkg")

    check()


def test_a_segment_that_outreaches_the_halo_is_still_whole(rough, tmp_path, monkeypatch):
    find_candidates(rough, tmp_path / "whole.gpkg", preset="paper", cell_size=2)
    monkeypatch.setattr(paper_method, "_USUAL_SEGMENT_REACH", 1)
    find_candidates(rough, tmp_path / "tiled.gpkg", preset="paper", cell_size=2, tile_size=50)
    assert_same_layers(tmp_path / "whole.gpkg", tmp_path / "tiled.gpkg")


@pytest.mark.parametrize(("lift", "margin"), [(2000, 0), (0, 37)])
def test_the_default_sees_neither_altitude_nor_a_nodata_margin(lift, margin, rough, tmp_path):
    with rasterio.open(rough) as dataset:
        heights = np.pad(dataset.read(1) + lift, margin, constant_values=np.nan)
    changed = write_raster(
        tmp_path / "changed.tif", heights, Affine(2, 0, WEST - 2 * margin, 0, -2, NORTH + 2 * margin)
    )
    assert find_candidates(rough, tmp_path / "a.gpkg") == find_candidates(changed, tmp_path / "b.gpkg")
    assert_same_layers(tmp_path / "a.gpkg", tmp_path / "b.gpkg", 1e-3, lift)


def test_a_low_mound_is_found_on_a_steep_slope_and_on_a_sharp_summit(tmp_path):
    south, east = np.indices((201, 201)) - 100
    mound = 0.4 * np.clip(1 - (east**2 + south**2) / 7**2, 0, None) ** 2
    for base in (0.4 * east, -0.003 * (east**2 + south**2)):
        find_candidates(write_raster(tmp_path / "dem.tif", (base + mound).astype("f4")), tmp_path / "out.gpkg")
        shapes, columns = read_vector(tmp_path / "out.gpkg")
        (index,) = np.flatnonzero(shapely.contains_xy(shapes, WEST + 100.5, NORTH - 100.5))
        assert (columns["diameter"][index], columns["height"][index]) == pytest.approx((14, 0.4), rel=0.1)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize(("shape", "cell"), [((90, 90), 1), ((2, 3), 5), ((1, 1), 5), ((40, 40), 6.5)])
def test_a_flat_lake_or_a_scrap_gives_an_empty_layer(preset, shape, cell, tmp_path):
    lake = write_raster(tmp_path / "lake.tif", np.full(shape, 71.3, "f4"), Affine(cell, 0, WEST, 0, -cell, NORTH))
    assert find_candidates(lake, tmp_path / "out.gpkg", preset=preset, min_area=0)["candidate_count"] == 0
    assert "search" in read_vector(tmp_path / "out.gpkg")[1]


@pytest.mark.parametrize("radius", [8, 15, 25, 60])
def test_a_pond_in_a_hollow_is_no_mound(radius, tmp_path):
    basin = 0.3 * np.clip(np.hypot(*(np.indices((201, 201)) - 100)) - radius, 0, None)
    assert (
        find_candidates(write_raster(tmp_path / "dem.tif", basin.astype("f4")), tmp_path / "o.gpkg")["candidate_count"]
        == 0
    )


def test_exclusion_takes_any_geometry_in_any_crs_with_a_margin_in_metres(tmp_path, caplog):
    first, second = mound_centres()[:2]
    lake, road = (
        shapely.Point(first).buffer(3),
        shapely.LineString([second + np.array([-5, 20]), second + np.array([5, 20])]),
    )
    to_degrees = Transformer.from_crs(UTM, 4326, always_xy=True).transform
    layer = write_vector(
        tmp_path / "no.gpkg", shapely.transform([lake, road], to_degrees, interleaved=False), "EPSG:4326"
    )
    for variant in ("feet", "degrees"):
        dem = VARIANTS[variant](tmp_path)
        with caplog.at_level(logging.INFO):
            counts = [
                find_candidates(dem, tmp_path / "o.gpkg", exclude=layer, exclude_distance=margin)["candidate_count"]
                for margin in (0, 6, 10)
            ]
        assert counts == [3, 3, 2]
    assert "away from the features to avoid: 2." in caplog.text


@pytest.mark.parametrize("preset", PRESETS)
def test_the_longest_search_record_fits_a_shapefile(preset, tmp_path):
    dem = write_raster(
        tmp_path / "dem.tif", mound_field(), Affine(1.2345e-5, 0, -172.123456, 0, -1.2345e-5, -13.65432), "EPSG:4326"
    )
    find_candidates(
        dem,
        tmp_path / "o.gpkg",
        preset=preset,
        min_diameter=31 / 3,
        max_diameter=100 / 3,
        min_height=1 / 7,
        min_area=100 / 3,
    )
    assert len(read_vector(tmp_path / "o.gpkg")[1]["search"][0]) + len("99999") <= 254


def test_the_paper_has_72_variables_and_logs_each_step(rough, tmp_path, caplog):
    with caplog.at_level(logging.INFO):
        find_candidates(
            rough, tmp_path / "o.gpkg", preset="paper", min_area=500, max_area=1000, peaks=tmp_path / "p.gpkg"
        )
    shapes, columns = read_vector(tmp_path / "o.gpkg")
    assert len(columns.keys() - {*SIZE_FIELDS, "search"}) == 72
    assert (shapely.area(shapes).min(), shapely.area(shapes).max()) == (500, 1000)
    assert f"Peaks: {len(read_vector(tmp_path / 'p.gpkg')[0])}" in caplog.messages
    assert f"Candidates: {len(shapes)}" in caplog.messages


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"min_diameter": 50}, "MAX_DIAMETER is 40. Give a value from 50"),
        ({"preset": "best"}, "Choose one of: default, paper"),
        ({"preset": "paper", "peak_window": 4}, "odd number"),
        ({"cell_size": 30}, "30 m are too coarse for mounds up to 40 m"),
        ({"min_diameter": 400, "max_diameter": 900, "cell_size": 1}, "finer than needed"),
    ],
)
def test_senseless_settings_are_refused(settings, message, tmp_path):
    with pytest.raises(FieldwalkerError, match=message):
        find_candidates(write_raster(tmp_path / "dem.tif", mound_field()), tmp_path / "o.gpkg", **settings)


@pytest.mark.parametrize("preset", PRESETS)
def test_real_awkward_files_work_or_are_refused_as_too_coarse_or_as_trees(preset, real_data, tmp_path):
    for dem in real_data("awkward-dems").glob("*.[ta][is][fc]"):
        if cause := {"texas": "too coarse", "canopy": "surface model"}.get(dem.name.split("_")[0]):
            with pytest.raises(FieldwalkerError, match=cause):
                find_candidates(dem, tmp_path / "o.gpkg", preset=preset)
            continue
        find_candidates(dem, tmp_path / "o.gpkg", preset=preset)
        shapes, columns = read_vector(tmp_path / "o.gpkg")
        assert len(shapes) and shapely.is_valid(shapes).all(), dem.name
        assert all(np.isfinite(column).all() for name, column in columns.items() if name != "search"), dem.name
