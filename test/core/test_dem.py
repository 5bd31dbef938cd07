import logging

import numpy as np
import pytest
import rasterio
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from pyproj import CRS

from fieldwalker.common.contents import HEIGHTS
from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.core.geo.crs import convert_points
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.geotiff import write_geotiff
from fieldwalker.core.geo.grid import Grid, Window
from fieldwalker.core.geo.sources import RasterSource
from fieldwalker.core.geo.tiling import map_tiles

from awkward import BAD, VARIANTS, mosaic
from helpers import NORTH, UTM, WEST, ground, mound_field, write_raster


def heights_of(source):
    with open_dem(source) as dem:
        return np.concatenate(list(map_tiles(dem, lambda tile: tile.values.ravel(), halo=0)))


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_way_of_storing_gives_the_same_ground_in_metres(variant, tmp_path):
    with open_dem(VARIANTS[variant](tmp_path)) as dem:
        heights = dem.read(dem.grid.window)
        points = convert_points(dem.grid.cells_to_map(*np.indices(heights.shape)), dem.grid.crs, CRS(UTM))
        cell = dem.cell
    errors = np.abs(heights - ground(points[..., 0] - WEST, NORTH - points[..., 1]))
    assert np.isfinite(heights).mean() > 0.7
    assert np.nanquantile(errors, 0.98) < 0.006
    assert np.nanmax(errors) < 0.1
    for step in (points[1, 0] - points[0, 0], points[0, 1] - points[0, 0]):
        assert np.hypot(*step) == pytest.approx(cell, rel=0.002)


@pytest.mark.parametrize("variant", ["degrees", "fine cells", "nan_holes"])
def test_a_window_holds_the_same_values_as_the_whole(variant, tmp_path):
    with open_dem(VARIANTS[variant](tmp_path)) as fine:
        dem = fine.coarsened(1.7)
        around = dem.grid.window.grown(120)
        whole = dem.read(around)

        @given(st.builds(Window, *[st.integers(-30, 140)] * 2, *[st.integers(1, 90)] * 2))
        def check(window):
            np.testing.assert_array_equal(dem.read(window), whole[window.inside(around)])

        check()


def test_coarsening_takes_block_means_on_a_grid_that_a_margin_does_not_move(tmp_path):
    heights = mound_field(250)
    padded = np.pad(heights, ((3, 0), (7, 1)), constant_values=np.nan)
    write_raster(tmp_path / "dem.tif", padded, Affine(1, 0, WEST - 7, 0, -1, NORTH + 3))
    with open_dem(tmp_path / "dem.tif") as fine:
        coarse = fine.coarsened(5)
        values = coarse.read(coarse.grid.window)
    np.testing.assert_allclose(
        values[np.isfinite(values)], heights.reshape(50, 5, 50, 5).mean(axis=(1, 3)).ravel(), atol=1e-4
    )


def test_zero_is_ground(tmp_path):
    assert (heights_of(write_raster(tmp_path / "sea.tif", np.zeros((9, 9), "i2"))) == 0).all()


def test_settings_override_the_file(tmp_path, caplog):
    path = write_raster(tmp_path / "dem.tif", np.float32([[[0, 0, 0, 0]], [[100, 7, 8, 5]]]), crs=None, nodata=5)
    source = RasterSource(str(path), 2, UTM, [(7, 8)], use_declared_nodata=False, height_unit="feet")
    with caplog.at_level(logging.INFO):
        np.testing.assert_allclose(heights_of(source), [30.48, np.nan, np.nan, 1.524])
    assert "read as feet, as you chose" in caplog.text
    assert "no CRS" not in caplog.text


def test_a_missing_crs_is_logged(tmp_path, caplog):
    heights_of(VARIANTS["no CRS"](tmp_path))
    assert "no CRS, so its coordinates are taken as metres" in caplog.text


@pytest.mark.parametrize("message", BAD)
def test_unusable_rasters_are_refused_with_their_cause(message, tmp_path):
    with pytest.raises(FieldwalkerError, match=message):
        heights_of(BAD[message](tmp_path))


@pytest.mark.parametrize("kind", ["vrt", "tif"])
def test_the_empty_tiles_of_a_sparse_mosaic_are_never_read(kind, tmp_path, monkeypatch):
    write_raster(tmp_path / "tile.tif", mound_field())
    path = mosaic(tmp_path, [("tile.tif", 0, 0, 256, 256), ("tile.tif", 49_152, 49_152, 256, 256)], side=50_000)
    if kind == "tif":
        blocks = [(Window(corner, corner, 256, 256), mound_field()) for corner in (0, 49_152)]
        path = tmp_path / "sparse.tif"
        write_geotiff(path, Grid(CRS(UTM), Affine(1, 0, WEST, 0, -1, NORTH), 50_000, 50_000), blocks, content=HEIGHTS)
    with open_dem(path) as dem:
        reads, read = [], dem.band.read
        monkeypatch.setattr(dem.band, "read", lambda *window: reads.append(window) or read(*window))
        assert sum(map_tiles(dem, lambda tile: tile.valid_cells, halo=8)) == 2 * 256**2
    # Beside the two tiles, a mosaic's files have a small patch read to check them.
    assert len([window for window, *_ in reads if window.rows > 64]) == 2 and len(reads) <= 4


@pytest.mark.parametrize(("side", "magic"), [(300, b"II*"), (50_000, b"II+")])
def test_geotiffs_are_tiled_compressed_and_big_when_needed(side, magic, tmp_path):
    path = tmp_path / "out.tif"
    write_geotiff(
        path, Grid(CRS(UTM), Affine(1, 0, WEST, 0, -1, NORTH), side, side), [(Window(0, 0, 256, 256), mound_field())]
    )
    with rasterio.open(path) as dataset:
        assert dataset.profile["tiled"] and dataset.compression and dataset.crs == UTM
        np.testing.assert_array_equal(dataset.read(1, window=((0, 256), (0, 256))), mound_field())
    assert path.read_bytes()[:3] == magic


@pytest.mark.parametrize(
    ("name", "cell", "lowest", "highest"),
    [
        ("carrizo_no_crs_south_up.tif", 2, 628.9, 702.7),
        ("merewether_no_crs.asc", 1, 16.5, 52),
        ("muncie_us_survey_feet.tif", 1.524, 278.5, 289.2),
        ("slovenia_nan_holes.tif", 1, 255, 325),
        ("texas_geographic_int16.tif", 78.1, 147, 298),
    ],
)
def test_real_awkward_files(name, cell, lowest, highest, real_data):
    source = real_data(f"awkward-dems/{name}")
    with open_dem(source) as dem:
        assert dem.cell == pytest.approx(cell, rel=0.002)
    heights = heights_of(source)
    assert (np.nanmin(heights), np.nanmax(heights)) == pytest.approx((lowest, highest), abs=1.5)


def test_real_file_in_feet_with_undeclared_fill(real_data):
    heights = heights_of(
        RasterSource(str(real_data("awkward-dems/z_feet_xy_metres_wrong_nodata.tif")), height_unit="feet")
    )
    assert 309 < np.nanmin(heights) < np.nanmax(heights) < 400
