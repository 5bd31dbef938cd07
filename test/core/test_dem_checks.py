"""Rasters that would give a plausible wrong answer are refused or read rightly, and real DTMs are not refused."""

import logging

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import LightSource
from scipy import ndimage

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.core.detection.assessment import score_detections
from fieldwalker.core.detection.making_tiles import make_training_tiles
from fieldwalker.core.detection.prediction import detect_features
from fieldwalker.core.geo.band import Band
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.geo.sources import RasterSource
from fieldwalker.core.landcover.masking import apply_mask
from fieldwalker.core.mosaic.mosaic import mosaic_tiles
from fieldwalker.core.mounds.candidates import find_candidates
from fieldwalker.core.relief.render import render
from fieldwalker.core.relief.shading import slope
from fieldwalker.core.simulation.inversion import invert_dem
from fieldwalker.core.simulation.simulate import simulate_features
from fieldwalker.core.sites.classify import classify_factor
from fieldwalker.core.sites.terrain_factors import site_factors

from awkward import mosaic
from helpers import (
    NORTH,
    WEST,
    box_at,
    in_order,
    mound_centres,
    read_raster,
    rough_field,
    text_of,
    write_raster,
    write_vector,
)

SEARCHES = pytest.mark.parametrize("search", [detect_features, find_candidates])


def at(left, top=0, cell=1):
    return Affine(cell, 0, WEST + left, 0, -cell, NORTH - top)


def whole(path, **settings):
    with open_dem(path, **settings) as dem:
        return dem.read(dem.grid.window)


def with_trees(heights, count, seed=0):
    rng, (rows, cols), canopy = np.random.default_rng(seed), np.indices(heights.shape), np.zeros_like(heights)
    for row, col, radius, height in rng.uniform((0, 0, 2.5, 8), (*heights.shape, 6, 22), (count, 4)):
        canopy = np.maximum(
            canopy, height * np.sqrt(np.clip(1 - ((rows - row) ** 2 + (cols - col) ** 2) / radius**2, 0, 1))
        )
    return (heights + canopy).astype("f4")


def shaded(heights):
    return LightSource(315, 45).hillshade(heights).astype("f4")


@pytest.mark.parametrize("eight_bit", [False, True])
@pytest.mark.parametrize("visualisation", ["vat.vat", "local_relief.slrm", "shading.slope"])
def test_our_own_picture_is_no_dem_even_when_copied_masked_or_in_a_mosaic(visualisation, eight_bit, tmp_path):
    picture = tmp_path / "picture.tif"
    render(f"relief.{visualisation}", write_raster(tmp_path / "dem.tif", rough_field()), picture, eight_bit=eight_bit)
    rasterio.shutil.copy(picture, tmp_path / "copy.tif")
    apply_mask(picture, write_vector(tmp_path / "half.gpkg", [box_at(0, 128)]), tmp_path / "masked.tif")
    for path in (
        picture,
        tmp_path / "copy.tif",
        tmp_path / "masked.tif",
        mosaic(tmp_path, [("picture.tif", 0, 0, 256, 256)]),
    ):
        with pytest.raises(FieldwalkerError, match=r"(is a relief|another) picture"):
            detect_features(path, tmp_path / "found.gpkg")
    labels = write_vector(tmp_path / "labels.gpkg", [box_at(118, 138, 138, 118)])
    assert make_training_tiles(picture, labels, output=tmp_path / "a.fwtiles", channels=["image"])["tile_count"]


UNSUITABLE = {
    "hillshade in bytes": (lambda: (1 + 254 * shaded(rough_field())).astype("u1"), "hillshade"),
    "hillshade in floats": (lambda: 0.4 + 0.5 * shaded(rough_field()), "hillshade"),
    "hillshade of 16 bits": (lambda: (32767 * shaded(rough_field())).astype("i2"), "probably in"),
    "whole metres": (lambda: rough_field().round().astype("i2"), "steps of 1 m"),
    "half metres": (lambda: (rough_field() * 2).round() / 2, "steps of 0.5 m"),
    "whole metres on a plain": (lambda: (rough_field() / 10).round(), "steps of 1 m"),
    "a park": (lambda: with_trees(rough_field(), 60), "surface model"),
    "a forest": (lambda: with_trees(rough_field(), 1500), "surface model"),
    "centimetres": (lambda: (rough_field() * 100).round().astype("i4"), "probably in centimetres"),
    "low centimetres": (lambda: (rough_field() - 180) * 100, "probably in centimetres"),
    "millimetres": (lambda: rough_field() * 1000, "probably in millimetres"),
}


@SEARCHES
@pytest.mark.parametrize("name", UNSUITABLE)
def test_what_would_hide_earthworks_is_refused_unless_the_user_insists(name, search, tmp_path):
    make, cause = UNSUITABLE[name]
    dem = write_raster(tmp_path / "dem.tif", make())
    with pytest.raises(FieldwalkerError, match=f"{cause}.*CHECK_DEM"):
        search(dem, tmp_path / "found.gpkg")
    assert search(RasterSource(str(dem), check=False), tmp_path / "found.gpkg")["searched_km2"] > 0.06


def test_a_narrow_corridor_in_a_wide_file_is_checked_too(tmp_path):
    heights = np.full((3000, 3000), np.nan, "f4")
    heights[:, 2000:2030] = np.tile(rough_field().round(), (12, 1))[:3000, :30]
    with pytest.raises(FieldwalkerError, match="steps of 1 m"):
        detect_features(write_raster(tmp_path / "dem.tif", heights), tmp_path / "found.gpkg")


def test_whole_metres_and_trees_are_fine_for_pictures_and_factors_but_a_wrong_unit_is_not(tmp_path):
    for name in ("whole metres", "a forest"):
        dem = write_raster(tmp_path / "dem.tif", UNSUITABLE[name][0]())
        render("relief.shading.hillshade", dem, tmp_path / "a.tif")
        site_factors(dem, tmp_path / "b.tif")
        assert np.isfinite(read_raster(tmp_path / "a.tif")).all() and np.isfinite(read_raster(tmp_path / "b.tif")).all()
    dem = write_raster(tmp_path / "dem.tif", rough_field() * 1000)
    with pytest.raises(FieldwalkerError, match=r"millimetres.*HEIGHT_UNIT"):
        render("relief.shading.slope", dem, tmp_path / "a.tif")
    assert (
        detect_features(RasterSource(str(dem), height_unit="millimetres"), tmp_path / "f.gpkg")["detection_count"] == 4
    )


def test_steps_of_a_quarter_metre_are_searched_and_the_report_says_what_they_cost(tmp_path):
    for step in (0.01, 0.25):
        dem = write_raster(tmp_path / "dem.tif", (rough_field() / step).round() * np.float32(step))
        assert detect_features(dem, tmp_path / "found.gpkg", tmp_path / "r.html")["detection_count"] >= 3
        assert ("steps of 0.25 m, so low earthworks" in text_of(tmp_path / "r.html")) == (step == 0.25)


@pytest.mark.parametrize(
    "folder", ["terrain-open", "terrain-test", "terrain-lowland", "awkward-dems", "sologne-hearths"]
)
def test_no_real_dtm_is_refused_and_none_loses_a_cell(folder, real_data):
    for path in (each for each in real_data(folder).glob("*.[ta][is][fc]") if "canopy" not in each.name):
        with open_dem(path, for_earthworks=True) as dem:
            window = dem.band.grid.window.overlap(Window(0, 0, 2000, 2000))
            np.testing.assert_array_equal(dem.stored.read(window), dem.band.read(window), path.name)


@pytest.mark.parametrize(("odd", "tile_size"), [(0, 32), (1, None), (39, 100)])
@pytest.mark.parametrize(("factor", "unit"), [(100, "centimetres"), (1000, "millimetres")])
def test_one_tile_in_another_unit_is_named(odd, tile_size, factor, unit, tmp_path):
    (tiles := tmp_path / "tiles").mkdir()
    for index in range(40):
        write_raster(tiles / f"{index}.tif", (rough_field(64) - 150) * (factor if index == odd else 1), at(64 * index))
    with pytest.raises(FieldwalkerError, match=f"tile {odd}.tif are probably in {unit}"):
        mosaic_tiles(tiles, tmp_path / "ours.vrt")
    theirs = mosaic(tiles, [(f"{index}.tif", 0, 64 * index, 64, 64) for index in range(40)], side=2560)
    with pytest.raises(FieldwalkerError, match=f"tile {odd}.tif are probably in {unit}"):
        render("relief.shading.slope", theirs, tmp_path / "slope.tif", tile_size=tile_size)
    assert mosaic_tiles(tiles, tmp_path / "ours.vrt", check_dem=False)["tile_count"] == 40


def test_a_gorge_among_plains_is_no_other_unit(tmp_path):
    (tiles := tmp_path / "tiles").mkdir()
    for index in range(9):
        cliff = 2.5 * np.abs(np.arange(64, dtype="f4") - 10) * (index == 4)
        write_raster(tiles / f"{index}.tif", rough_field(64) + cliff, at(64 * index))
    assert (
        mosaic_tiles(tiles, tmp_path / "all.vrt")["tile_count"] == 9 and np.isfinite(whole(tmp_path / "all.vrt")).all()
    )


def test_a_part_of_one_file_in_millimetres_is_refused_with_its_place(tmp_path):
    heights = np.tile(rough_field(), (4, 4))
    heights[1000:, 1000:] *= 1000
    with pytest.raises(FieldwalkerError, match=r"at x 5010.*cannot be a height"):
        detect_features(write_raster(tmp_path / "dem.tif", heights), tmp_path / "found.gpkg")


def test_opening_a_mosaic_reads_as_little_of_many_files_as_of_few(tmp_path, monkeypatch):
    write_raster(tmp_path / "tile.tif", rough_field())
    cells, read = [], Band.read
    monkeypatch.setattr(
        Band, "read", lambda self, window, *more: cells.append(window.rows * window.cols) or read(self, window, *more)
    )
    sources = [("tile.tif", 256 * row, 256 * col, 256, 256) for row, col in np.ndindex(100, 100)]
    with open_dem(mosaic(tmp_path, sources, side=25_600), for_earthworks=True):
        assert 0 < sum(cells) <= 32 * 64**2


def with_voids(heights, share, seed=0):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal(heights.shape), 0.8)
    return np.where(field < np.quantile(field, share), np.float32(np.nan), heights)


@pytest.mark.parametrize("share", [0.05, 0.2, 0.4])
def test_small_voids_are_bridged_for_every_detector(share, tmp_path):
    dem = write_raster(tmp_path / "dem.tif", with_voids(rough_field(), share))
    labels = write_vector(
        tmp_path / "labels.gpkg",
        [box_at(x - WEST - 1, x - WEST + 1, NORTH - y + 1, NORTH - y - 1) for x, y in mound_centres()],
    )
    for search in (detect_features, find_candidates):
        assert search(dem, found := tmp_path / f"{search.__name__}.gpkg")["searched_km2"] > 0.063
        assert score_detections(found, labels)["hits"] == 4
        assert np.sort(in_order(found)[1]["height"])[-4:] == pytest.approx([0.8, 1, 1.2, 1.5], abs=0.2)


@pytest.fixture(scope="module")
def holed(tmp_path_factory):
    plane = (50 + 0.25 * np.arange(200) - 0.125 * np.arange(200)[:, None]).astype("f4")
    heights = with_voids(plane, 0.3)
    heights[80:110, 80:110] = np.nan
    folder = tmp_path_factory.mktemp("holed")
    return (
        plane,
        write_raster(folder / "plane.tif", heights),
        write_raster(folder / "rough.tif", heights + rough_field(200)),
    )


def test_bridging_is_exact_on_a_plane_and_leaves_a_wide_void(holed):
    bridged = whole(holed[1], for_earthworks=True)
    assert np.isnan(bridged[86:104, 86:104]).all() and np.isfinite(bridged[5:75, 5:-5]).mean() > 0.999
    assert np.nanmax(np.abs(bridged - holed[0])) < 1e-4


@given(st.integers(-20, 190), st.integers(-20, 190), st.integers(1, 90), st.integers(1, 90))
def test_bridged_heights_are_the_same_in_any_window(holed, top, left, rows, cols):
    window = Window(top, left, rows, cols)
    with open_dem(holed[2], for_earthworks=True) as dem:
        np.testing.assert_array_equal(dem.read(window), window.cut_from(dem.read(dem.grid.window)))


def zero_fills():
    rows, cols = np.indices((900, 900))
    return {"collar": np.abs(rows - 620) + np.abs(cols - 620) > 280, "stripes": (rows % 97 == 0) | (cols % 301 < 2)}


@pytest.mark.parametrize("fill", zero_fills())
@pytest.mark.parametrize("altitude", [6, 900])
def test_zeros_amid_high_ground_are_nodata_in_any_window(fill, altitude, tmp_path):
    is_fill = zero_fills()[fill]
    heights = altitude + np.random.default_rng(0).normal(0, 0.02, is_fill.shape).astype("f4")
    path = write_raster(tmp_path / "dem.tif", np.where(is_fill, 0, heights))
    for window in (Window(0, 0, 900, 900), Window(10, 10, 30, 30), Window(250, 500, 300, 20)):
        with open_dem(path) as dem:
            np.testing.assert_array_equal(np.isnan(dem.read(window)), window.cut_from(is_fill) > 0)
    assert np.isfinite(whole(RasterSource(str(path), check=False))).all()


def test_a_collar_of_zeros_gives_what_nodata_gives(tmp_path):
    results = []
    for fill in (0, np.nan):
        heights = np.pad(rough_field()[45:, 42:], ((45, 0), (42, 0)), constant_values=fill)
        dem, found = write_raster(tmp_path / "dem.tif", heights), tmp_path / f"{fill}.gpkg"
        render("relief.local_relief.slrm", dem, tmp_path / "slrm.tif")
        results.append((detect_features(dem, found), in_order(found)[1]["score"], read_raster(tmp_path / "slrm.tif")))
    np.testing.assert_equal(*results)
    assert results[0][0]["detection_count"] == 4


def test_ground_that_runs_down_to_zero_stays_ground_beside_a_collar(tmp_path):
    heights = np.tile(np.clip(0.05 * (500 - np.arange(900, dtype="f4")), 0, None), (300, 1))
    heights[:, :40] = 0
    assert (np.isnan(whole(write_raster(tmp_path / "coast.tif", heights))) == (np.arange(900) < 40)).all()
    polder = np.random.default_rng(0).normal(0, 0.05, (300, 300)).round(2).astype("f4")
    assert np.isfinite(whole(write_raster(tmp_path / "polder.tif", polder))).all()


@pytest.mark.parametrize("nodata", [None, -9999])
def test_collars_hide_no_neighbour_in_a_mosaic(nodata, tmp_path):
    (tiles := tmp_path / "tiles").mkdir()
    heights = rough_field()
    write_raster(tiles / "a.tif", np.pad(heights[:, :128], ((0, 0), (0, 30))), nodata=nodata)
    write_raster(tiles / "b.tif", np.pad(heights[:, 128:], ((0, 0), (30, 0))), at(98), nodata=nodata)
    mosaic_tiles(tiles, tmp_path / "all.vrt")
    np.testing.assert_array_equal(whole(tmp_path / "all.vrt"), heights)


def test_our_own_results_in_the_folder_stay_out_of_its_mosaic(tmp_path, caplog):
    caplog.set_level(logging.INFO, "fieldwalker")
    (tiles := tmp_path / "tiles").mkdir()
    dem = write_raster(tiles / "a.tif", rough_field())
    simulate_features(
        dem, tiles / "planted.tif", label_raster=tiles / "ids.tif", count=3, drainage_distance=0, max_slope=30
    )
    invert_dem(dem, tiles / "inverted.tif")
    render("relief.local_relief.slrm", dem, tiles / "slrm.tif")
    site_factors(dem, tiles / "factors.tif")
    assert mosaic_tiles(tiles, tmp_path / "all.vrt") == {"tile_count": 1, "skipped_count": 5}
    np.testing.assert_array_equal(whole(tmp_path / "all.vrt"), rough_field())
    assert "planted.tif is left out. It is a result of Fieldwalker" in caplog.text
    mosaic_tiles(tiles, tmp_path / "planted.vrt", pattern="planted*")
    np.testing.assert_array_equal(whole(tmp_path / "planted.vrt"), whole(tiles / "planted.tif"))


def test_one_surface_model_among_many_overlaps_is_noticed(tmp_path):
    (tiles := tmp_path / "tiles").mkdir()
    for index in range(40):
        write_raster(tiles / f"{index:02}a.tif", rough_field(32), at(32 * index))
        write_raster(tiles / f"{index:02}b.tif", rough_field(32) + 9 * (index == 17), at(32 * index))
    with pytest.raises(FieldwalkerError, match=r"17a\.tif and 17b\.tif give different heights"):
        mosaic_tiles(tiles, tmp_path / "all.vrt")


@pytest.mark.parametrize("dtype", ["f4", "i2"])
def test_the_masked_cells_of_an_array_are_nodata(dtype):
    heights = np.ma.masked_equal(np.pad(np.tile(np.arange(9), (9, 1)), 2, constant_values=-99).astype(dtype), -99)
    degrees = slope(Patch.of(heights, 1.0)).values
    assert (np.isnan(degrees) == heights.mask).all() and np.allclose(degrees[2:-2, 2:-2], 45)


@pytest.mark.parametrize(("dtype", "value"), [("i4", 20240131), ("u4", 4_000_000_001), ("f8", 0.1 + 1e-12)])
def test_a_mask_leaves_values_exact(dtype, value, tmp_path):
    raster = write_raster(tmp_path / "dates.tif", np.full((256, 256), value, dtype))
    apply_mask(raster, write_vector(tmp_path / "half.gpkg", [box_at(0, 128)]), tmp_path / "masked.tif")
    assert np.unique(read_raster(tmp_path / "masked.tif")).tolist() == [0, value]


def test_class_numbers_that_floats_cannot_tell_apart_are_refused(tmp_path):
    raster = write_raster(tmp_path / "dates.tif", np.tile([20240131, 20240132], (9, 4)).astype("i4"))
    with pytest.raises(FieldwalkerError, match="cannot be told apart"):
        classify_factor(raster, tmp_path / "classes.tif")
