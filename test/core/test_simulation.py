import re

import numpy as np
import pytest
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.sources import RasterSource
from fieldwalker.core.geo.vectors import read_features
from fieldwalker.core.simulation import scene_objects
from fieldwalker.core.simulation.builder import SceneBuilder
from fieldwalker.core.simulation.inversion import invert_dem
from fieldwalker.core.simulation.kinds import KINDS, Specimen
from fieldwalker.core.simulation.land_use import add_fields, add_track, irregular_parcels, rectangular_parcels
from fieldwalker.core.simulation.placement import keep_apart
from fieldwalker.core.simulation.scenes import CLASSES, SIDE, scene
from fieldwalker.core.simulation.simulate import simulate_features
from fieldwalker.core.simulation.stock import MONUMENTS, OTHERS, Group, Stock

from awkward import BAD, US_FOOT, VARIANTS
from helpers import NORTH, WEST, centres, files_in, read_raster, read_vector, write_raster, write_vector


def planted(folder, heights, cell=1.0, **settings):
    """The change in height, the labels' outlines and columns, and the ids."""
    dem = write_raster(folder / "dem.tif", heights.astype("f4"), Affine(cell, 0, WEST, 0, -cell, NORTH))
    outputs = [folder / name for name in ("out.tif", "labels.gpkg", "ids.tif")]
    simulate_features(dem, *outputs, **{"count": 8, "drainage_distance": 0} | settings)
    return read_raster(outputs[0]) - heights.astype("f4"), *read_vector(outputs[1]), read_raster(outputs[2])


def at(values, points, cell=1.0):
    return values[((NORTH - points[:, 1]) / cell).astype(int), ((points[:, 0] - WEST) / cell).astype(int)]


FLAT = np.full((400, 400), 50.0)


@pytest.mark.parametrize(
    ("kind", "middle", "rim"),
    [
        ("method1", -1, 1),
        ("method2", -1, 1),
        ("tar_kiln", 1, -1),
        ("pit", -1, 1),
        ("hearth", 1, 0),
        ("ring_bank", 0, 1),
    ],
)
def test_each_kind_has_its_shape_where_its_label_says(kind, middle, rim, tmp_path):
    change, shapes, columns, ids = planted(tmp_path, FLAT, kind=kind)
    assert at(ids, centres(shapes)).tolist() == columns["id"].tolist() == list(range(1, 9))
    assert np.allclose(np.bincount(ids.ravel())[1:], shapely.area(shapes), rtol=0.15)
    assert (np.sign(at(change, centres(shapes)).round(2)) == middle).all()
    for number in columns["id"] if rim else ():
        assert (rim * change[ids == number]).max() > 0.02
    low, high = KINDS[kind].diameters
    assert low <= columns["diameter"].min() < columns["diameter"].max() <= high


@pytest.mark.parametrize("cell", [0.25, 1, 2.5])
def test_sizes_are_metres_at_any_cell_size(cell, tmp_path):
    sizes = {"min_diameter": 20, "max_diameter": 20, "min_height": 1.5, "max_height": 1.5}
    change, shapes, _, _ = planted(tmp_path, np.zeros((int(250 / cell),) * 2), cell, kind="mound", **sizes)
    assert np.allclose(shapely.area(shapes), np.pi * 100, rtol=0.05)
    assert 1.35 < change.max() < 1.8


@pytest.mark.parametrize(("kind", "floor"), [("method1", (-0.75, -0.75)), ("method2", (-1.7, -0.5))])
def test_the_papers_kilns_have_hard_steps_and_a_sunken_floor(kind, floor, tmp_path):
    change, shapes, _, ids = planted(tmp_path, FLAT, kind=kind, preset="paper")
    assert not change[ids == 0].any()
    for number, shape in enumerate(shapes, start=1):
        steps = np.unique(change[ids == number].round(3))
        assert len(steps) <= 4 and 0.2 <= steps[-1] <= 1
        assert any(floor[0] <= step <= floor[1] for step in steps)
        if kind == "method1":
            _, cols = np.nonzero((ids == number) & (change == 1))
            assert cols.mean() + WEST > shape.centroid.x, "the pit draws the label to the west"


def test_a_hearth_is_level_on_a_slope(tmp_path):
    slope = np.tile(0.08 * np.arange(400), (400, 1))
    change, shapes, _, _ = planted(tmp_path, slope, kind="hearth", min_diameter=14)
    east, west = (at(slope + change, centres(shapes) + np.array([offset, 0])) for offset in (2, -2))
    assert np.abs(east - west).max() < 0.25 * 0.08 * 4


def test_objects_keep_off_slopes_nodata_streams_masks_and_each_other(tmp_path):
    """Unlike in the authors' code, north and south are not swapped, and cells of 2 m are not taken for 1 m."""
    heights = np.tile(np.maximum(150 - np.arange(400), 0)[:, None] * 0.24, (1, 400)) + np.arange(400) * 0.16
    heights[300:, :100] = np.nan
    stream, road = (shapely.LineString([(WEST + x, NORTH), (WEST + x, NORTH - 800)]) for x in (400, 600))
    allowed = shapely.box(WEST, NORTH - 800, WEST + 700, NORTH)
    layers = {
        name: write_vector(tmp_path / f"{name}.gpkg", [shape])
        for name, shape in (("drainage", stream), ("exclude", road), ("mask", allowed))
    }
    settings = {"count": 100, "drainage_distance": 20, "exclude_distance": 5}
    change, shapes, _, _ = planted(tmp_path, heights, 2, **settings, **layers)
    assert centres(shapes)[:, 1].max() < NORTH - 295
    assert shapely.distance(shapes, stream).min() > 20 and shapely.distance(shapes, road).min() > 5
    assert shapely.within(shapes, allowed).all()
    assert not shapely.intersects(shapes, shapely.box(WEST, NORTH - 800, WEST + 200, NORTH - 600)).any()
    assert shapely.union_all(shapes).area == pytest.approx(shapely.area(shapes).sum())
    assert np.array_equal(np.isnan(change), np.isnan(heights))


def test_derived_drainage_keeps_objects_out_of_a_valley(tmp_path):
    rows, cols = np.indices((500, 200)) * 2.0
    _, shapes, _, _ = planted(tmp_path, 0.05 * abs(cols - 205) - 0.01 * rows, 2, count=150, drainage_distance=15)
    lower_valley = shapely.LineString([(WEST + 205, NORTH - 400), (WEST + 205, NORTH - 990)])
    assert 15 < shapely.distance(shapes, lower_valley).min() < 45


def test_the_error_says_how_many_fit_and_that_is_true(tmp_path):
    with pytest.raises(FieldwalkerError, match=r"Only \d+ of 5000 objects fit") as error:
        planted(tmp_path, FLAT, count=5000)
    assert files_in(tmp_path) == ["dem.tif"]
    fitting = int(re.findall(r"\d+", str(error.value))[0])
    assert len(planted(tmp_path, FLAT, count=fitting)[1]) == fitting > 60
    with pytest.raises(FieldwalkerError, match=f"Only {fitting} of"):
        planted(tmp_path, FLAT, count=fitting + 1)


def test_the_seed_decides_all_and_the_tiling_nothing(tmp_path):
    heights = FLAT + np.random.default_rng(0).normal(0, 0.02, FLAT.shape)
    settings = {"kind": "hearth", "count": 20, "look_alikes": 28, "look_alike_kind": "mixed"}
    usual, tiled, other = (
        planted(tmp_path, heights, **settings, **more) for more in ({}, {"tile_size": 50}, {"seed": 2})
    )
    assert np.array_equal(usual[0], tiled[0]) and shapely.equals(usual[1], tiled[1]).all()
    assert len(usual[1]) == 20 and not np.array_equal(usual[0], other[0])
    assert np.abs(usual[0][usual[3] == 0]).max() > 1, "look-alikes are there, without labels"


@pytest.mark.parametrize("variant", [name for name in VARIANTS if name != "nan_holes"])
def test_any_dem_gets_the_same_size_of_object_on_its_own_grid(variant, tmp_path):
    dem, output = VARIANTS[variant](tmp_path), tmp_path / "out.tif"
    sizes = {"min_diameter": 20, "max_diameter": 20, "min_height": 2, "max_height": 2}
    simulate_features(dem, output, tmp_path / "labels.gpkg", kind="mound", count=4, max_slope=30, **sizes)
    with open_dem(dem) as before, open_dem(output) as after:
        assert before.band.grid.transform == after.band.grid.transform and before.crs == after.crs
        change = after.read(after.grid.window) - before.read(before.grid.window)
        assert np.array_equal(np.isnan(change), np.isnan(before.read(before.grid.window)))
        assert 1.8 < np.nanmax(change) < 2.4
    assert np.allclose(shapely.area(read_features(tmp_path / "labels.gpkg").in_metres().shapes), np.pi * 100, rtol=0.06)


@pytest.mark.parametrize("message", BAD)
@pytest.mark.parametrize("function", [simulate_features, invert_dem])
def test_bad_dems_are_refused(function, message, tmp_path):
    with pytest.raises(FieldwalkerError, match=message):
        function(BAD[message](tmp_path), tmp_path / "out.tif")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kind": "mound", "preset": "paper"}, "do not simulate"),
        ({"min_diameter": 30, "max_diameter": 20}, "MAX_DIAMETER is 20"),
        ({"min_height": 0}, "MIN_HEIGHT is 0"),
        ({"cell": 30}, "too coarse"),
        ({"look_alikes": 5000}, "look-alikes fit"),
    ],
)
def test_bad_settings_are_refused(settings, message, tmp_path):
    with pytest.raises(FieldwalkerError, match=message):
        planted(tmp_path, FLAT, **settings)


def test_inversion_keeps_range_nodata_and_unit(tmp_path):
    heights = np.array([[10, 12, -9999], [30, 15, 11]], dtype="f4")
    invert_dem(RasterSource(str(write_raster(tmp_path / "a.tif", heights)), height_unit="us-feet"), tmp_path / "b.tif")
    assert np.array_equal(read_raster(tmp_path / "b.tif"), [[30, 28, np.nan], [10, 25, 29]], equal_nan=True)
    with open_dem(tmp_path / "b.tif") as dem:
        assert dem.metres_per_height_unit == pytest.approx(US_FOOT)


@given(st.integers(0, 10**6))
def test_discs_never_touch(seed):
    rng = np.random.default_rng(seed)
    spots, radii = rng.uniform(-100, 100, (500, 2)), rng.uniform(1, 12, 150)
    chosen = keep_apart(spots, radii)
    assert len(chosen) > 20
    assert (pdist(spots[chosen]) > pdist(radii[: len(chosen), None], lambda a, b: (a + b)[0])).all()


def test_scenes_repeat_and_their_labels_stand_out():
    scenes = [scene((5, index)) for index in range(12)]
    assert np.array_equal(scenes[0].heights, scene((5, 0)).heights, equal_nan=True)
    rises = {name: [] for name in CLASSES}
    for made in scenes:
        for ring, kind in zip(made.outlines, made.classes, strict=True):
            inner, outer = (
                (ring.mean(0) + share * (ring - ring.mean(0))).round().astype(int).clip(0, SIDE - 1)
                for share in (0.3, 1)
            )
            rises[CLASSES[kind]].append(
                made.heights[inner[:, 1], inner[:, 0]].mean() - made.heights[outer[:, 1], outer[:, 0]].mean()
            )
    assert all(rises.values())
    assert np.nanquantile(rises["mound"], 0.1) > 0.1 and np.nanquantile(rises["pit"], 0.9) < -0.03


@pytest.mark.parametrize("cell", [0.5, 2])
def test_a_track_has_its_profile_in_metres_and_keeps_objects_away(cell):
    builder = SceneBuilder(int(100 / cell), cell, np.random.default_rng(0))
    rows = np.indices(builder.shape)[0]
    profile = {"half_width": 4, "verge": 1, "ditch_distance": 10, "ditch_width": 1, "clearance": 15}
    add_track(builder, 7.0 * (rows - 50 / cell), rise=0.5, ditch_depth=0.3, **profile)
    places = [int((50 + metres) / cell) for metres in (0, -4, 10, -10, 20)]
    assert builder.heights[places, 0] == pytest.approx([0.5, 0.5, -0.3, -0.3, 0], abs=1e-3)
    assert builder.is_clear[places, 0].tolist() == [False, False, False, False, True]


@pytest.mark.parametrize("layout", [lambda b: irregular_parcels(b, 80), lambda b: rectangular_parcels(b, 90, 60, 5)])
def test_banks_stand_where_parcels_meet_and_only_under_the_cover(layout):
    builder = SceneBuilder(300, 1.0, np.random.default_rng(0))
    parcels, cover = layout(builder), np.indices(builder.shape)[0] < 200
    ridges = {"ridge_heights": (0, 0), "ridge_spacings": (5, 5), "headland": 5}
    add_fields(builder, parcels, cover, bank_heights=(0.2, 0.2), bank_width=3, **ridges)
    is_boundary = cover & (np.diff(parcels.number, append=parcels.number[:, -1:]) != 0)
    assert is_boundary.sum() > 200 and np.quantile(builder.heights[is_boundary], 0.1) > 0.3
    assert np.median(builder.heights[cover]) < 0.01 and not builder.heights[~cover].any()


def test_the_monuments_of_a_group_lie_together_but_not_on_each_other(monkeypatch):
    pits = Stock(KINDS["pit"])
    monkeypatch.setattr(scene_objects, "GROUPS", [Group((pits,), per_km2=100, counts=(12, 12))])
    monkeypatch.setattr(scene_objects, "MONUMENTS", [])
    nearest = []
    for seed in range(5):
        builder = SceneBuilder(SIDE, 1.0, np.random.default_rng(seed))
        scene_objects.add_objects(builder, crowding=1)
        centres = [each.outline.mean(axis=0) for each in builder.planted if each.specimen.kind.label]
        nearest += list(np.sort(squareform(pdist(centres)))[:, 1])
    # Twelve at random would have their nearest neighbours 74 m away.
    assert len(nearest) > 50 and np.median(nearest) < 25 and min(nearest) > 4


@pytest.mark.parametrize("stock", [*MONUMENTS, *OTHERS], ids=lambda stock: stock.kind.build.__name__)
def test_each_shape_of_the_training_scenes_changes_the_ground_within_its_reach_alone(stock):
    builder = SceneBuilder(256, 1.0, np.random.default_rng(0))
    slope = 0.2 * np.indices(builder.shape, dtype="f4")[0]
    builder.heights += slope
    specimen = Specimen.draw(stock.kind, builder.rng)
    builder.plant(specimen, 128, 128)
    change, distance = abs(builder.heights - slope), np.hypot(*(np.indices(builder.shape) - 128))
    assert 0.03 < change.max() < 4 * specimen.height + 0.4 * specimen.radius
    assert not change[distance > specimen.reach].any()
