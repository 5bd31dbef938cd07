"""Fitted outlines and their sizes, against closed forms and real mounds."""

import numpy as np
import pytest
import shapely
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad

import fieldwalker as fw

from awkward import VARIANTS
from helpers import MOUNDS, NORTH, WEST, mound_centres, mound_field, read_vector, write_raster, write_vector

PROFILES = {
    "bell": lambda r: (1 - r**2) ** 2,
    "cosine": lambda r: np.cos(np.pi * r / 2) ** 2,
    "dome": lambda r: 1 - r**2,
    "platform": lambda r: np.minimum(1, 2.5 * (1 - r)),
}
MIDDLE = shapely.Point(WEST + 100, NORTH - 100)


def oval_on_a_slope(folder, profile, length, width, bearing, rise, slope=0.15, cell=1.0, noise=0.01):
    south, east = (np.indices((int(200 / cell),) * 2) + 0.5) * cell - 100
    turn = np.radians(bearing)
    along, across = east * np.sin(turn) - south * np.cos(turn), east * np.cos(turn) + south * np.sin(turn)
    radii = np.minimum(np.hypot(2 * along / length, 2 * across / width), 1)
    heights = 300 + slope * (0.8 * east + 0.6 * south) + rise * profile(radii)
    heights += np.random.default_rng(0).normal(0, noise, heights.shape)
    return write_raster(folder / "dem.tif", heights.astype("f4"), Affine(cell, 0, WEST, 0, -cell, NORTH))


def measured(folder, dem, shapes, **fields):
    return fw.measure_features(dem, write_vector(folder / "marks.gpkg", shapes, **fields))


@pytest.mark.parametrize("profile", PROFILES)
@settings(max_examples=15)
@given(
    length=st.floats(16, 50),
    squash=st.floats(0.45, 1),
    bearing=st.floats(0, 180),
    rise=st.floats(0.4, 3) | st.floats(-3, -0.4),
    slope=st.floats(0, 0.3),
    cell=st.sampled_from([0.5, 1]),
    off=st.floats(-0.2, 0.2),
    is_point=st.booleans(),
)
def test_ovals_on_a_slope_within_a_tenth(
    profile, tmp_path_factory, length, squash, bearing, rise, slope, cell, off, is_point
):
    folder, width = tmp_path_factory.mktemp("oval"), length * squash
    dem = oval_on_a_slope(folder, PROFILES[profile], length, width, bearing, rise, slope, cell)
    mark = shapely.Point(MIDDLE.x + off * width, MIDDLE.y - off * width / 2)
    (row,) = measured(folder, dem, [mark if is_point else mark.buffer(0.4 * length)])
    volume = abs(rise) * np.pi * length * width / 2 * quad(lambda r: r * PROFILES[profile](r), 0, 1)[0]
    sizes = row["length"], row["width"], row["height" if rise > 0 else "depth"], row["volume"]
    assert sizes == pytest.approx((length, width, abs(rise), volume), rel=0.1)
    assert row["depth" if rise > 0 else "height"] < 0.1 * abs(rise) and row["altitude"] == pytest.approx(300, abs=0.1)
    assert squash > 0.85 or abs((row["bearing"] - bearing + 90) % 180 - 90) < 4
    assert row["geometry"].centroid.distance(MIDDLE) < 0.3 and row["fit"] > 0.9


@pytest.mark.parametrize("mark", [MIDDLE, MIDDLE.buffer(9)], ids=["point", "outline"])
def test_a_robbers_pit_is_the_depth_of_its_mound(mark, tmp_path):
    def robbed(r):
        return 1 - r**2 - 0.6 * np.clip(1 - (r / 0.3) ** 2, 0, None) ** 2

    profile = 2 * robbed(np.linspace(0, 1, 1000))
    (row,) = measured(tmp_path, oval_on_a_slope(tmp_path, robbed, 24, 20, 30, 2, cell=0.5), [mark])
    sizes = row["length"], row["width"], row["height"], row["depth"]
    assert sizes == pytest.approx((24, 20, profile.max(), profile.max() - profile[0]), rel=0.1)


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_same_sizes_however_the_dem_is_stored(variant, tmp_path):
    found = measured(tmp_path, VARIANTS[variant](tmp_path), shapely.points(mound_centres() + 2))
    _, _, radii, heights = np.transpose(MOUNDS)
    np.testing.assert_allclose([found["length"], found["height"]], [2 * radii, heights], rtol=0.1)
    np.testing.assert_allclose(found.centres, mound_centres(), atol=0.5)


def test_no_row_or_field_is_lost_and_even_ground_gets_no_size(tmp_path):
    dem = write_raster(tmp_path / "dem.tif", mound_field())
    marks = shapely.points([mound_centres()[0], (WEST + 235, NORTH - 235), (WEST - 500, NORTH)])
    layer = write_vector(tmp_path / "marks.gpkg", marks, name=["a", "b", "c"], Height=[9.0, 8.0, 7.0])
    fw.measure_features(dem, layer, tmp_path / "measured.gpkg")
    shapes, rows = read_vector(tmp_path / "measured.gpkg")
    assert rows["name"].tolist() == ["a", "b", "c"] and rows["old_Height"].tolist() == [9, 8, 7]
    assert np.isnan(rows["height"]).tolist() == [False, True, True] and shapely.contains(shapes, marks).all()
    again = fw.measure_features(dem, tmp_path / "measured.gpkg")
    assert list(again.columns) == list(rows) and again["length"][0] == pytest.approx(rows["length"][0], rel=0.02)
    with pytest.raises(fw.FieldwalkerError, match="None of the 1 features lies on the DEM"):
        measured(tmp_path, dem, marks[2:])


def test_points_on_real_mounds_get_outlines_like_the_detectors(real_data):
    dem = real_data("laboreiro-mounds") / "dtm.vrt"
    found = fw.detect(dem, classes=["mound"])
    points = fw.Detections(shapely.points(found.centres + 2), {}, found.crs)
    fitted = fw.measure_features(dem, points)
    # The fit follows a mound's soft skirt farther out than the detector does.
    ratios = fitted["diameter"] / found["diameter"]
    is_alike = (ratios > 0.85) & (ratios < 1.3) & (np.hypot(*(fitted.centres - found.centres).T) < 3)
    assert len(found) > 25 and is_alike.mean() > 0.85 and np.nanmedian(ratios) < 1.2


def test_each_point_of_a_dissolved_layer_is_a_feature(tmp_path):
    dem = write_raster(tmp_path / "dem.tif", mound_field())
    found = measured(tmp_path, dem, [shapely.multipoints(mound_centres())], name=["group"])
    assert found["name"].tolist() == ["group"] * 4
    np.testing.assert_allclose(found.centres, mound_centres(), atol=0.5)


@pytest.mark.parametrize("profile", PROFILES)
def test_the_detector_measures_an_oval_within_a_tenth(profile, tmp_path):
    (row,) = fw.detect(oval_on_a_slope(tmp_path, PROFILES[profile], 22, 17, 60, 1.2, slope=0.08))
    assert (row["length"], row["width"], row["height"]) == pytest.approx((22, 17, 1.2), rel=0.1)
    assert row["bearing"] == pytest.approx(60, abs=10) and row["altitude"] == pytest.approx(300, abs=0.1)


def test_a_search_leaves_a_users_own_length_alone(tmp_path):
    dem = write_raster(tmp_path / "dem.tif", mound_field())
    released = fw.detect(dem).without(["length", "width", "bearing", "altitude"])
    released.with_columns({"Length": np.array([7, np.nan, np.nan, np.nan])}).to_file(tmp_path / "a.gpkg")
    for _ in range(2):
        fw.detect(dem, tmp_path / "a.gpkg")
    rows = read_vector(tmp_path / "a.gpkg", "detections")[1]
    assert "width" not in rows and np.nan_to_num(rows["Length"]).tolist() == [7, 0, 0, 0]
