"""What shows only in the desktop application: its dialogs, its threads and its open layers, under Xvfb."""

import numpy as np
import pytest
import shapely
from affine import Affine
from pyproj import Transformer

from desktop_run import seen_by
from helpers import NORTH, WEST, mound_centres, mound_field, read_vector, write_raster, write_vector

# A CRS that QGIS has not met yet is the one that it loses.
SYSTEMS = {"coded": "EPSG:32735", "custom": "+proj=tmerc +lon_0=15.25 +k=0.9996 +x_0=500000 +datum=WGS84"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, heights = tmp_path_factory.mktemp("desktop"), mound_field()
    # GDAL repeats the cells of a mosaic only if its tiles declare a value for nodata.
    write_raster(folder / "whole.tif", heights, nodata=-9999)
    (folder / "tiles").mkdir()
    for top in (0, 128):
        for left in (0, 128):
            part, place = heights[top : top + 128, left : left + 128], Affine(1, 0, WEST + left, 0, -1, NORTH - top)
            write_raster(folder / "tiles" / f"{top}_{left}.tif", part, place, nodata=-9999)
    for name, crs in SYSTEMS.items():
        write_raster(folder / f"{name}.tif", heights, crs=crs)
        degrees = Transformer.from_crs(crs, 4326, always_xy=True).transform(*mound_centres().T)
        write_vector(folder / f"{name}_register.gpkg", shapely.points(*degrees), "EPSG:4326")
    write_vector(folder / "project.gpkg", shapely.points(mound_centres()[:2]), layer="trenches")
    return folder


@pytest.fixture(scope="module")
def seen(folder):
    """What the steps of desktop/user.py saw, by step."""
    return seen_by("user.py", folder)


def test_a_dialog_starts_with_the_dem_and_refuses_its_picture(seen):
    step = seen("a_picture_is_active")
    assert step["active"] != step["preselected"] == step["in the panel"] == "Mosaic" and step["count"] == 4
    assert "is a relief picture, not a DEM" in step["on the picture"]


def test_a_temporary_layer_keeps_its_crs(seen):
    assert seen("a_temporary_layer_outlives_its_thread") == {"coded": 4, "custom": 4, "another tool's": 4}


def test_a_close_up_on_a_mosaic_is_as_on_one_file(seen):
    step = seen("close_ups")
    assert np.allclose(step["mosaic.vrt"], step["whole.tif"], rtol=0, atol=1e-4)
    # A repeated cell would leave level steps on this tilted ground.
    assert np.mean(np.abs(np.diff(step["mosaic.vrt"])) < 1e-5) < 0.01


def test_the_panel_gives_the_measured_height(seen, folder):
    assert f"{read_vector(folder / 'close.gpkg')[1]['height'][0]:.2f} m high" in seen("close_ups")["title"]


def test_a_table_among_others_is_loaded_under_its_name(seen, folder):
    assert seen("a_table_is_named") == [["again", 4], ["detections", 4]]
    assert len(read_vector(folder / "project.gpkg", "trenches")[0]) == 2


@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
def test_a_review_goes_on_across_a_new_search(suffix, seen, folder):
    step = seen(f"searching_again_{suffix}")
    assert "My survey is being edited" in step["while editing"] and "is being edited" in step["editing begun"]
    assert step["layers"] == ["My survey"] and "In the list: 5." in step["counts"]
    _, stored = read_vector(folder / f"survey.{suffix}")
    best_first = np.argsort(-stored["score"])
    assert stored["verdict"][best_first].tolist() == ["accepted", "rejected", "unsure", "accepted", None]
    assert stored["site_note"][best_first[2]] == "after the search" and stored["origin"][best_first[4]] == "drawn"
    is_cut = len(stored["site_note"][best_first[3]]) < 300
    assert is_cut == (suffix == "shp") == ("has shortened or changed its text" in step["long note"])
