"""`import fieldwalker`, as a user would try it."""

import inspect
import pickle
import subprocess
import sys

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from pyproj import CRS

import fieldwalker as fw
from fieldwalker.core.relief.catalogue import VISUALISATIONS
from fieldwalker.core.relief.dominance import local_dominance
from fieldwalker.core.relief.patch import Patch
from fieldwalker.core.relief.render import render

from helpers import (
    METRE_GRID,
    MOUNDS,
    NORTH,
    UTM,
    WEST,
    box_at,
    files_in,
    mound_centres,
    read_raster,
    read_vector,
    rough_field,
    write_raster,
    write_vector,
)


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    """Heights with a void, as an array and as a file."""
    heights = rough_field()[:, :230]
    heights[20:50, 150:170] = np.nan
    return heights, write_raster(tmp_path_factory.mktemp("field") / "dem.tif", heights)


def data_array(values, transform=METRE_GRID, crs=UTM, **attrs):
    xarray = pytest.importorskip("xarray")
    rows, cols = values.shape
    coords = {
        "y": transform.f + transform.e * (np.arange(rows) + 0.5),
        "x": transform.c + transform.a * (np.arange(cols) + 0.5),
        "spatial_ref": ((), 0, {"crs_wkt": CRS(crs).to_wkt()}),
    }
    return xarray.DataArray(values, coords, ("y", "x"), attrs=attrs)


def test_importing_loads_no_numpy_and_a_wrong_name_is_an_attribute_error():
    code = "import sys, fieldwalker; assert 'detect' in dir(fieldwalker) and 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert not hasattr(fw, "detect_features") and all(getattr(fw, name) for name in fw.__all__)
    assert pickle.loads(pickle.dumps(fw.relief.slope)) is fw.relief.slope
    assert "radius=10.0" in str(inspect.signature(fw.relief.sky_view_factor))


@pytest.mark.parametrize("name", VISUALISATIONS)
def test_every_kind_of_input_gives_the_same_picture_as_its_own_kind(name, field, tmp_path):
    (heights, path), draw = field, getattr(fw.relief, name)
    draw(path, output=tmp_path / "picture.tif")
    expected, before = read_raster(tmp_path / "picture.tif"), heights.copy()
    masked = np.ma.masked_equal(np.nan_to_num(heights, nan=7), 7)
    results = draw(heights, cell_size=1), draw(masked, cell_size=1), draw(path)
    assert [type(each) for each in results] == [np.ndarray, np.ma.MaskedArray, np.ndarray]
    for each in results:
        np.testing.assert_array_equal(np.ma.filled(each, np.nan), expected)
    assert (results[1].mask == masked.mask).all() and np.array_equal(heights, before, equal_nan=True)

    given = data_array(np.nan_to_num(heights, nan=7), _FillValue=7)
    result = draw(given)
    np.testing.assert_array_equal(result, expected)
    assert result.x.equals(given.x) and result.spatial_ref.attrs == given.spatial_ref.attrs
    assert "_FillValue" not in result.attrs and result.dims[-2:] == ("y", "x")


@given(st.floats(0.1, 30), st.floats(-1, 1), st.sampled_from(["i4", "f4", "f8"]))
def test_the_slope_of_a_plane_follows_the_cell_size(cell, rise, dtype):
    heights = (np.indices((9, 12))[1] * round(8 * rise)).astype(dtype)[None]
    slopes = fw.relief.slope(heights, cell_size=cell, unit="percent")
    assert slopes.shape == heights.shape
    np.testing.assert_allclose(slopes, 100 * abs(round(8 * rise)) / cell, rtol=1e-5)


def test_a_data_array_is_lit_from_the_north_west_however_its_axes_run(field):
    usual = data_array(field[0])
    expected = fw.relief.hillshade(usual)
    for turned in (usual.T, usual.sortby("y"), usual.expand_dims(band=[1]), usual.rename(x="easting", y="northing")):
        result = fw.relief.hillshade(turned)
        assert result.dims == turned.dims and all(result[axis].equals(turned[axis]) for axis in turned.dims)
        result = result.squeeze().rename({"easting": "x", "northing": "y"} if "easting" in result.dims else {})
        np.testing.assert_allclose(result.transpose("y", "x").reindex_like(expected), expected, atol=1e-3)


def test_a_data_array_in_degrees_or_feet_has_true_slopes():
    north = -np.indices((40, 40))[0].astype("f4")
    degrees = data_array(500 + 0.1 * 11.12 * north, Affine(1e-4, 0, 15, 0, -1e-4, 50), "EPSG:4326")
    feet = data_array(500 + 0.1 * north / 0.3048, units="ft")
    for each in (degrees, feet):
        assert float(fw.relief.slope(each, unit="percent").median()) == pytest.approx(10, abs=0.05)


def test_a_toy_array_is_taken_as_it_is():
    heights = np.pad([[5.0]], 30)
    expected = local_dominance(Patch.of(heights[None], cell=0.5), max_radius=12).values
    np.testing.assert_array_equal(fw.relief.local_dominance(heights, cell_size=0.5, max_radius=12), expected)


def test_other_rasters_come_back_as_arrays_with_their_bands_named(field, tmp_path):
    heights, path = field
    fw.terrain_variables(path, tmp_path / "layers.tif", variables="slop, dem")
    result = fw.terrain_variables(data_array(heights), variables=["slop", "dem"])
    np.testing.assert_array_equal(result, read_raster(tmp_path / "layers.tif"))
    np.testing.assert_array_equal(result.sel(band="dem"), heights)
    masked = fw.apply_mask(heights, heights > 200, cell_size=1, masked_as="nodata")
    np.testing.assert_array_equal(masked, np.where(heights > 200, heights, np.nan))


def test_a_search_gives_detections_to_write_pick_and_score(field, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = fw.detect(field[1], classes=["Mound"])
    assert len(found) == len(MOUNDS) and files_in(tmp_path) == [] and repr(found) == "<Detections: 4 mound>"
    assert [row["rank"] for row in found] == [1, 2, 3, 4] and found[-1]["score"] == found["score"].min()
    fw.detect(field[1], "direct.gpkg", classes="mound")
    found.to_file("found.gpkg")
    np.testing.assert_equal(read_vector("found.gpkg", "detections"), read_vector("direct.gpkg", "detections"))

    known = write_vector("known.gpkg", shapely.points([*mound_centres(), (WEST + 200, NORTH - 200)]))
    score = fw.score(found, known)
    assert (score.recall, score["precision"], score.false_alarms_per_km2) == (0.8, 1, 0)
    assert score == fw.score("found.gpkg", known) == fw.score(fw.Detections.of("found.gpkg"), known)
    assert fw.score(found[found["height"] > 1.1], known).hits == sum(height > 1.1 for *_, height in MOUNDS)
    assert len(fw.filter_detections(field[1], found, reject="domes")) == 0
    assert fw.score(found, found).recall == 1


def test_writing_detections_keeps_a_review(field, tmp_path):
    found = fw.detect(field[1])
    found.with_columns({"verdict": np.array(["accepted", None, None, None])}).to_file(tmp_path / "found.gpkg")
    found[1:].to_file(tmp_path / "found.gpkg")
    assert [row["verdict"] for row in fw.Detections.of(tmp_path / "found.gpkg")] == ["accepted", None, None, None]


def test_data_arrays_and_geodataframes_go_in_and_come_out(field):
    geopandas = pytest.importorskip("geopandas")
    frame = fw.detect(data_array(field[0])).to_geodataframe()
    assert frame.crs == UTM and frame.geometry.geom_equals(fw.detect(field[1]).to_geodataframe().geometry).all()
    known = geopandas.GeoDataFrame({"class": ["mound", None, "pit", "mound"], "fid": 1}, geometry=frame.centroid)
    assert fw.score(frame, known.to_crs(4326)).hits == 3
    assert len(fw.detect(field[1], mask=geopandas.GeoSeries([box_at(0, 100)], crs=UTM))) == 2


def test_a_path_to_a_mask_stands_for_what_its_file_holds(field, tmp_path):
    cells = np.tile(np.arange(230) < 100, (256, 1))
    raster, package = (
        write_raster(tmp_path / f"m.{kind}", cells.astype("f4"), driver=driver)
        for kind, driver in (("tif", "GTiff"), ("gpkg", "GPKG"))
    )
    for mask in (raster, str(package), write_vector(tmp_path / "a.shp", [box_at(0, 100)]), data_array(cells)):
        assert len(fw.detect(field[1], mask=mask)) == 2
    with pytest.raises(fw.FieldwalkerError, match=r"Cannot read .*gone\.tif"):
        fw.detect(field[1], mask=tmp_path / "gone.tif")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda heights, _: fw.relief.slope(heights), "Give `cell_size`"),
        (lambda heights, _: fw.relief.slope(heights, cell_size=-1), "`cell_size` is -1"),
        (lambda heights, _: fw.relief.slope(heights, cell_size=1, exaggeration=0), "`exaggeration` is 0"),
        (lambda heights, _: fw.relief.slope(heights[:0], cell_size=1), "is not a raster"),
        (lambda heights, _: fw.relief.slope(data_array(heights).isel(x=[0, 1, 9])), "not evenly spaced"),
        (lambda _, path: fw.relief.local_dominance(path, min_radius=30), "`min_radius` is 30"),
        (lambda _, path: fw.detect(path, classes="mound, barrow"), "`classes` is 'barrow'. Choose one of: mound"),
        (lambda _, path: fw.detect(path, model="MODEL.fwmodel"), "The model MODEL.fwmodel does not"),
        (lambda _, path: render("shade", path, "a.tif"), "Choose one of: hillshade"),
    ],
)
def test_errors_name_arguments_as_python_spells_them(call, message, field):
    with pytest.raises(fw.FieldwalkerError, match=message):
        call(*field)


def test_render_takes_a_plain_name(field, tmp_path):
    render("slope", field[1], tmp_path / "a.tif")
    with rasterio.open(tmp_path / "a.tif") as dataset:
        np.testing.assert_array_equal(dataset.read(1), fw.relief.slope(field[0], cell_size=1))
