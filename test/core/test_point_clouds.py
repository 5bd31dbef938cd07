import shutil
import struct
import zipfile

import laspy
import numpy as np
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Transformer
from scipy.interpolate import LinearNDInterpolator

import fieldwalker as fw
from fieldwalker.core.geo.grid import Grid, Window
from fieldwalker.core.geo.points import cloud, gridding
from fieldwalker.core.geo.points.las import read_las_header
from fieldwalker.core.geo.points.triangulation import triangulated

from clouds import scattered, write_cloud, write_tiles
from helpers import (
    METRE_GRID,
    NORTH,
    UTM,
    WEST,
    box_at,
    files_in,
    mound_centres,
    mound_field,
    move_user_folders,
    read_raster,
    write_vector,
)
from pdal_peer import pdal_terrain


@pytest.fixture(autouse=True)
def unfinished(tmp_path_factory, monkeypatch):
    return move_user_folders(monkeypatch, tmp_path_factory.mktemp("user"))


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(gridding, "_POINTS_IN_A_BLOCK", 1000)


def dem_of(points, folder, **settings):
    fw.terrain_from_points(points, folder / "dem.tif", **{"cell_size": 1} | settings)
    return read_raster(folder / "dem.tif")


@pytest.mark.skipif(not shutil.which("pdal"), reason="needs pdal")
@pytest.mark.parametrize(("names", "cell"), [("bcts_*", None), ("bcts_*", 0.5), ("ign_thinned*", 2)])
def test_it_agrees_with_pdal_across_files_and_blocks(names, cell, real_data, tmp_path, small_blocks):
    files = sorted(real_data("point-clouds").glob(names))
    ours = dem_of(files, tmp_path, cell_size=cell)
    pdal_terrain(files, tmp_path / "dem.tif", tmp_path / "pdal.tif")
    theirs = read_raster(tmp_path / "pdal.tif", nan_for_nodata=True)
    assert not np.any(np.isfinite(ours) & np.isnan(theirs))
    assert np.isfinite(ours).sum() > 0.95 * np.isfinite(theirs).sum()
    # Two points in one place, or four on one circle, leave a choice.
    assert np.mean(np.abs(ours - theirs)[np.isfinite(ours)] > 0.01) < 1e-4


@given(st.integers(0, 999), st.sampled_from([0.01, 1.0]), st.floats(4, 30))
def test_blocks_agree_with_the_whole_and_a_plane_stays_a_plane(seed, precision, gap):
    random = np.random.default_rng(seed)
    places = (random.uniform(0, 40, (500, 2)) / precision).round() * precision
    points = np.column_stack([(WEST, NORTH) + places * (1, -1), random.normal(size=500)])
    grid = Grid(None, METRE_GRID, 40, 40)
    whole, counts = triangulated(points, grid, gap)
    for window in grid.window.split(17):
        part, own_counts = triangulated(random.permutation(points), grid.clipped(window), gap)
        np.testing.assert_allclose(part, whole[window.inside(grid.window)], atol=1e-5)
        assert np.array_equal(own_counts, counts[window.inside(grid.window)])
    points[:, 2] = places @ (0.3, -0.1)
    south, east = np.indices((40, 40)) + 0.5
    plane = np.where(np.isfinite(whole), 0.3 * east - 0.1 * south, np.nan)
    np.testing.assert_allclose(triangulated(points, grid, gap)[0], plane, atol=1e-5)


@given(st.integers(0, 999))
def test_the_margin_keeps_the_shores_of_its_gaps(seed):
    random = np.random.default_rng(seed)
    places, ponds = random.uniform(0, 70, (15_000, 2)), random.uniform(15, 55, (3, 2))
    places = places[(np.linalg.norm(places[:, None] - ponds, axis=2) > random.uniform(3, 11, 3)).all(axis=1)]
    points = np.column_stack([(WEST, NORTH) + places * (1, -1), random.normal(size=len(places))])
    grid, window = Grid(None, METRE_GRID, 70, 70), Window(25, 25, 20, 20)
    part, whole = (triangulated(points, each, 20)[0] for each in (grid.clipped(window), grid))
    np.testing.assert_allclose(part, whole[window.inside(grid.window)], atol=1e-5)


def test_many_files_give_what_one_gives_and_what_qhull_gives(tmp_path, small_blocks):
    points = scattered()
    write_tiles(tmp_path / "tiles", points)
    one = dem_of(write_cloud(tmp_path / "one.las", points, point_format=1), tmp_path)
    figures = fw.terrain_from_points(folder=tmp_path / "tiles", output=tmp_path / "dem.tif", cell_size=1)
    np.testing.assert_allclose(read_raster(tmp_path / "dem.tif"), one, atol=1e-4)
    assert figures.file_count >= 16 and figures.points_per_m2 == pytest.approx(2, rel=0.02)
    with rasterio.open(tmp_path / "dem.tif") as dataset:
        rows, cols = np.indices(dataset.shape) + 0.5
        exact = LinearNDInterpolator(points[:, :2] - (dataset.bounds.left, dataset.bounds.top), points[:, 2])(
            cols, -rows
        )
        assert dataset.crs == UTM and dataset.units == ("metres",)
    assert np.isfinite(one).mean() > 0.98 and np.nanmax(np.abs(one - exact)) < 0.002


@pytest.mark.parametrize(("density", "cell"), [(0.04, 5), (0.3, 2), (1, 1), (4, 0.5), (12, 0.25)])
def test_the_cell_follows_the_ground_points_and_lies_on_its_multiples(density, cell, tmp_path):
    points = scattered(density, side=150) + np.array([0.3, 0.3, 0])
    both = np.concatenate([points, points + np.array([0.1, 0.1, 20])])
    path = write_cloud(tmp_path / "a.laz", both, np.repeat([2, 5], len(points)))
    assert fw.terrain_from_points(path, tmp_path / "dem.tif").cell_size_used == cell
    with rasterio.open(tmp_path / "dem.tif") as dataset:
        assert dataset.res == (cell, cell) and not np.any(np.array(dataset.bounds) % cell)


@pytest.mark.parametrize("point_format", [0, 3, 6, 8])
def test_only_chosen_points_count(point_format, tmp_path):
    points = scattered(side=40)
    kinds = np.arange(len(points)) % 6
    points[:, 2] = np.array([100, 100, 130, 60, 900, 150])[kinds]
    path = write_cloud(
        tmp_path / "a.laz", points, np.array([2, 8, 5, 7, 18, 2])[kinds], point_format=point_format, withheld=kinds == 5
    )
    counts = [fw.terrain_from_points(path, tmp_path / "dem.tif", classes=each).point_count for each in (2, "2, 8;7 18")]
    assert counts == pytest.approx([len(points) / 6, len(points) / 3], abs=3)
    assert np.nanmin(heights := read_raster(tmp_path / "dem.tif")) == np.nanmax(heights) == 100


def test_water_stays_nodata_and_the_density_counts_each_point_once(tmp_path):
    points = scattered()
    lake, thicket = (np.hypot(*(points[:, :2] - (WEST + east, NORTH - 100)).T) for east in (60, 180))
    points = points[(lake > 30) & (thicket > 6)]
    files = [write_cloud(tmp_path / f"{name}.laz", points) for name in ("a", "copy")]
    heights = dem_of(files, tmp_path, density=tmp_path / "density.tif")
    density = read_raster(tmp_path / "density.tif")
    assert np.isnan(heights[82:120, 41:79]).all() and np.isfinite(heights[90:110, 170:190]).all()
    assert (density[98:103, 178:183] == 0).all() and np.nansum(density) == len(np.unique(points[:, :2], axis=0))
    assert np.isfinite(dem_of(files, tmp_path, max_gap=70)[82:120, 41:79]).all()


def geo_keys(*keys):
    return laspy.VLR("LASF_Projection", 34735, record_data=np.array([(1, 1, 0, len(keys)), *keys], "<u2").tobytes())


@pytest.mark.parametrize(
    ("crs", "keys", "across", "up"),
    [
        ("EPSG:2263", (), 1200 / 3937, 1200 / 3937),
        ("EPSG:26918+6360", (), 1, 1200 / 3937),
        (None, [(1024, 0, 1, 1), (3072, 0, 1, 2263), (4099, 0, 1, 9001)], 1200 / 3937, 1),
        (None, [(1024, 0, 1, 1), (3072, 0, 1, 26918), (3076, 0, 1, 9002), (4096, 0, 1, 5703)], 0.3048, 1),
    ],
)
def test_units_come_from_the_header(crs, keys, across, up, tmp_path):
    points = (scattered(side=60) - (0, NORTH - 60_000, 0)) / (across, across, up)
    path = write_cloud(
        tmp_path / "a.laz", points, crs=crs, point_format=6 if crs else 1, records=[geo_keys(*keys)] if keys else []
    )
    heights = dem_of(path, tmp_path)
    assert np.nanmean(heights) == pytest.approx(mound_field(60).mean(), abs=0.05) and 60 <= len(heights) <= 62


def test_two_zones_degrees_text_and_zips_are_one_terrain(tmp_path):
    points = scattered(side=100)
    extent = (WEST, NORTH - 100, WEST + 100, NORTH)
    whole = dem_of(write_cloud(tmp_path / "one.laz", points), tmp_path, extent=extent)
    parts = [points[(points[:, 0] - WEST) // 25.01 == index] for index in range(4)]
    parts[1][:, :2] = np.transpose(Transformer.from_crs(UTM, 32634).transform(*parts[1][:, :2].T))
    files = [
        write_cloud(tmp_path / f"{index}.laz", parts[index], crs=32634 if index == 1 else UTM) for index in range(3)
    ]
    with zipfile.ZipFile(tmp_path / "2.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(files.pop(), "inner/2.laz")
    np.savetxt(tmp_path / "3.xyz", parts[3], "%.3f", ",", header="E,N,H", comments="")
    mixed = dem_of([*files, tmp_path / "2.zip", tmp_path / "3.xyz"], tmp_path, extent=extent)
    assert mixed.shape == whole.shape and np.nanmax(np.abs(mixed - whole)) < 0.03
    points[:, :2] = np.transpose(Transformer.from_crs(UTM, 4326, always_xy=True).transform(*points[:, :2].T))
    np.savetxt(tmp_path / "degrees.xyz", points, "%.9f")
    assert np.isfinite(dem_of(tmp_path / "degrees.xyz", tmp_path, crs="EPSG:4326")).sum() == pytest.approx(
        1e4, rel=0.02
    )


@pytest.mark.parametrize("box", [(0, 0, 0, 0), (WEST + 70, WEST + 65, NORTH - 60, NORTH - 65), (WEST, 0, NORTH, 0)])
def test_a_wrong_extent_in_a_header_changes_nothing(box, tmp_path, monkeypatch):
    monkeypatch.setattr(cloud, "_SAMPLED_FILES", 2)
    files = write_tiles(tmp_path / "tiles", scattered(0.5), side=100)
    right = dem_of(files, tmp_path)
    content = bytearray(files[4].read_bytes())
    struct.pack_into("<4d", content, 179, *box)
    files[4].write_bytes(content)
    np.testing.assert_allclose(dem_of(files, tmp_path)[-250:, :250], right[-250:, :250], atol=1e-4)


def test_it_goes_on_after_a_stop_and_keeps_few_files_at_once(tmp_path, monkeypatch, small_blocks, unfinished):
    monkeypatch.setattr(cloud, "_SAMPLED_FILES", 2)
    files = write_tiles(tmp_path / "tiles", scattered(0.3, side=640), side=64)
    read, kept, original = [], [], cloud.las_points

    def noting(path, classes):
        read.append(path)
        kept.append(len(list(tmp_path.rglob("*.points"))))
        return original(path, classes)

    def stop_late(fraction):
        if fraction > 0.8:
            raise KeyboardInterrupt

    monkeypatch.setattr(cloud, "las_points", noting)
    whole = dem_of(files, tmp_path)
    assert sorted(read) == sorted(map(str, files)) and max(kept) < len(files) / 3
    (tmp_path / "dem.tif").unlink()
    with pytest.raises(KeyboardInterrupt), fw.listening(stop_late):
        dem_of(files, tmp_path)
    assert files_in(tmp_path) == ["tiles"]
    read.clear()
    assert np.array_equal(dem_of(files, tmp_path), whole, equal_nan=True)
    assert len(read) < len(files) / 2 and not files_in(unfinished)


def test_real_headers(real_data, tmp_path):
    folder = real_data("point-clouds")
    crs, unit, _ = read_las_header(str(folder / "las14_pdrf6.laz"))
    assert crs.source_crs.coordinate_operation.params[1].value == -123 and unit == 1
    figures = fw.terrain_from_points(folder / "example.copc.laz", tmp_path / "a.tif", classes=[1, 2], cell_size=0.25)
    assert figures.point_count == 30
    with pytest.raises(fw.FieldwalkerError, match=r"Cannot read .*ign_unreadable"):
        fw.terrain_from_points(folder / "ign_unreadable.laz", tmp_path / "b.tif")


def test_mistakes_are_named_and_leave_nothing(tmp_path):
    points, folder = scattered(side=50), tmp_path / "in"
    good = write_cloud(folder / "good.laz", points)
    for name in ("cut.las", "cut.laz"):
        write_cloud(folder / name, points).write_bytes((folder / name).read_bytes()[:-9000])
    (folder / "page.laz").write_text("<html>Not found</html>")
    for given_points, settings, message in (
        (write_cloud(folder / "raw.laz", points, 1), {}, r"No point has the class 2.*filters\.smrf"),
        *((folder / name, {}, f"Cannot read .*{name}") for name in ("cut.las", "cut.laz", "page.laz")),
        ([good, write_cloud(folder / "far.laz", points - (0, 3e6, 0))], {}, "lies far from"),
        (good, {"classes": "ground"}, "numbers of the classes"),
        (good, {"extent": (0, 0, 9, 9)}, "contains no cell"),
        (folder / "none.laz", {}, "does not exist"),
        (None, {}, "Set `folder` or `points`"),
    ):
        with pytest.raises(fw.FieldwalkerError, match=message):
            fw.terrain_from_points(given_points, tmp_path / "dem.tif", **settings)
    for wrong_use in (lambda: fw.relief.slope(good), lambda: fw.mosaic_tiles(folder, tmp_path / "a.vrt")):
        with pytest.raises(fw.FieldwalkerError, match=r"point cloud.*terrainfrompoints"):
            wrong_use()
    assert files_in(tmp_path) == ["in"]


def test_a_survey_takes_a_folder_of_clouds_and_marks_the_mound_under_a_thicket(tmp_path):
    points = scattered()
    is_hidden = (np.hypot(*(points[:, :2] - mound_centres()[1]).T) < 16) & (np.arange(len(points)) % 14 > 0)
    write_tiles(tmp_path, points[~is_hidden], side=100)
    (tmp_path / "readme.txt").write_text("Flown in 2021 by 2 planes at 900 m")
    for _ in range(2):
        figures = fw.survey(folder=tmp_path, output=tmp_path / "s.gpkg", classes=["mound"])
    assert [name for name in files_in(tmp_path) if name[0] == "s"] == ["s.gpkg", "s_dem.tif", "s_dem_density.tif"]
    found = fw.Detections.of(figures.path)
    nearest = np.linalg.norm(found.centres - mound_centres()[:, None], axis=2).argmin(axis=1)
    assert len(found) == 4 and found["few_points"][nearest].tolist() == [0, 1, 0, 0]
    inside = [shapely.contains_xy(shape, *points[~is_hidden, :2].T).sum() for shape in found.shapes]
    assert found["ground_pts"] == pytest.approx(inside, rel=0.1)

    area = write_vector(tmp_path / "area.gpkg", [box_at(-200, 20, south=20)])
    part = fw.survey(folder=tmp_path, output=tmp_path / "part.gpkg", mask=area).mosaic
    assert Window(0, 0, 445, 445).contains(Window(0, 0, *read_raster(part).shape))
