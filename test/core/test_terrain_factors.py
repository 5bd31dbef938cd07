from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import rasterio
import shapely
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import Transformer
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.core.geo.sources import RasterSource
from fieldwalker.core.geo.vectors import read_features
from fieldwalker.core.simulation.noise import fractal_noise
from fieldwalker.core.sites.slope_position import slope_position
from fieldwalker.core.sites.streams import extract_streams
from fieldwalker.core.sites.terrain_factors import site_factors
from fieldwalker.core.sites.walking_time import walking_time
from fieldwalker.core.terrain import circles
from fieldwalker.core.terrain.single_flow import OUTLET, accumulation, flow_directions
from fieldwalker.core.terrain.walking import walking_hours

from awkward import BAD, VARIANTS
from helpers import NORTH, UTM, WEST, mound_field, read_raster, read_vector, write_raster, write_vector

TEN_METRES = Affine(10, 0, WEST, 0, -10, NORTH)


def rimmed(heights):
    return np.pad(heights.astype("f4"), 1, constant_values=np.nan)


def hills(seed, shape=(30, 40)):
    return 20 * fractal_noise(np.random.default_rng(seed), shape, 30, 2, 0.6)


@pytest.mark.parametrize(
    ("rise", "direction", "hours"),
    [(0, "from", 0.19853), (-0.1, "from", 0.19853), (0.1, "from", 0.28173), (-0.1, "to", 0.28173)],
)
def test_toblers_hours_for_a_kilometre(rise, direction, hours, tmp_path):
    dem = write_raster(tmp_path / "dem.tif", np.tile(np.arange(101, dtype="f4") * 10 * rise, (5, 1)), TEN_METRES)
    line = write_vector(tmp_path / "t.gpkg", [shapely.LineString([(WEST + 5, NORTH), (WEST + 5, NORTH - 50)])])
    for along_surface, factor in ((False, 1), (True, np.hypot(1, rise))):
        walking_time(dem, line, tmp_path / "o.tif", direction=direction, surface_distance=along_surface)
        assert read_raster(tmp_path / "o.tif")[2, 100] == pytest.approx(hours * factor, abs=1e-5)


@settings(max_examples=12)
@given(st.integers(0, 999), st.sampled_from([0.05, 1, 4]), st.booleans())
def test_walking_time_is_scipys_shortest_path(seed, steepness, towards):
    # Large enough for the search to pass between its blocks.
    rng, shape = np.random.default_rng(seed), (270, 520)
    heights = rimmed(np.where(rng.random(shape) < 0.15, np.nan, steepness * hills(seed, shape)))
    friction, targets = rng.lognormal(0, 1, heights.shape).astype("f4"), rng.random(heights.shape) < 0.00004
    targets[9, 9], heights[9, 9] = True, 0
    z, f, here = heights.ravel().astype(float), friction.ravel(), np.flatnonzero(np.isfinite(heights))
    edges = []
    for down, across in set(np.ndindex(3, 3)) - {(1, 1)}:
        there, run = here + (down - 1) * 522 + across - 1, 10 * np.hypot(down - 1, across - 1)
        rise = z[there] - z[here]
        cost = np.hypot(run, rise) * (f[here] + f[there]) / 2 * 0.00016666 * np.exp(3.5 * np.abs(rise / run + 0.05))
        edges.append(np.stack([cost, here, there])[:, np.isfinite(cost)])
    cost, start, end = np.hstack(edges)
    graph = coo_array((cost, (start.astype("i4"), end.astype("i4"))), (z.size, z.size)).tocsr()
    expected = dijkstra(
        graph.T if towards else graph, indices=np.flatnonzero(targets & np.isfinite(heights)), min_only=True
    )
    walkable = expected < 1e30
    ours = walking_hours(heights, 10, targets, towards=towards, friction=friction).ravel()
    np.testing.assert_allclose(ours[walkable], expected[walkable], rtol=1e-4)
    assert np.isnan(ours[np.isinf(expected)]).all()


def test_friction_on_another_grid_multiplies_the_time_and_mistakes_are_named(tmp_path):
    dem = write_raster(tmp_path / "dem.tif", hills(1), TEN_METRES)
    pond = write_vector(tmp_path / "t.gpkg", [shapely.Point(WEST + 100, NORTH - 100).buffer(25)])
    coarse = Affine(100, 0, WEST - 100, 0, -100, NORTH + 100)
    walking_time(dem, pond, tmp_path / "a.tif")
    walking_time(
        dem, pond, tmp_path / "b.tif", friction=write_raster(tmp_path / "f.tif", np.full((9, 9), 2, "u1"), coarse)
    )
    np.testing.assert_allclose(read_raster(tmp_path / "b.tif"), 2 * read_raster(tmp_path / "a.tif"), rtol=1e-5)
    with pytest.raises(FieldwalkerError, match="Friction must be above 0"):
        walking_time(
            dem, pond, tmp_path / "b.tif", friction=write_raster(tmp_path / "f.tif", np.zeros((9, 9), "u1"), coarse)
        )
    with pytest.raises(FieldwalkerError, match="None of the 1 features"):
        walking_time(dem, write_vector(tmp_path / "far.gpkg", [shapely.Point(WEST, 5e6)]), tmp_path / "b.tif")


@given(st.integers(0, 999), st.sampled_from([0.01, 5, 1000]))
def test_all_water_reaches_the_edge_through_pits_and_flats(seed, step):
    directions = flow_directions(rimmed(np.round(hills(seed) / step) * step), 0)
    assert accumulation(directions)[directions == OUTLET].sum() == 30 * 40
    assert not (directions[2:-2, 2:-2] == OUTLET).any()


def test_a_stream_follows_its_valley_through_a_dam_and_a_hole(tmp_path):
    south, east = np.indices((41, 100))
    heights = (0.5 * np.abs(south - 20) + 0.02 * east).astype("f4")
    heights[:, 40] += 1
    heights[19:22, 70] = np.nan
    outputs = [tmp_path / name for name in ("s.gpkg", "s.tif", "a.tif")]
    extract_streams(write_raster(tmp_path / "dem.tif", heights, TEN_METRES), *outputs, min_area=0.05)
    lines, columns = read_vector(outputs[0])
    assert shapely.union_all(lines).within(shapely.box(WEST, NORTH - 216, WEST + 1000, NORTH - 194))
    assert shapely.get_coordinates(lines[columns["area_km2"].argmax()])[-1, 0] == WEST + 5
    assert read_raster(outputs[2])[20, 0] == pytest.approx(0.41, rel=0.01)
    cells = read_raster(outputs[1])
    assert (cells[20, :60] == 1).all() and (cells[:18] == 0).all() and cells[20, 70] == 255


def test_streams_lie_along_the_official_flowlines(real_data, tmp_path):
    folder = real_data("mississippi-drainage")
    extract_streams(folder / "dem_100m.tif", tmp_path / "s.gpkg", min_area=10)
    ours = read_features(tmp_path / "s.gpkg")
    official = read_features(folder / "nhd_flowlines.gpkg").to_crs(ours.crs).shapes
    mapped, tree = shapely.union_all(official).convex_hull, shapely.STRtree(official)

    def share_near(points):
        points = shapely.points(points[shapely.contains_xy(mapped, points)])
        return len(np.unique(tree.query(points, "dwithin", 150)[0])) / len(points)

    points = shapely.get_coordinates(ours.shapes)
    assert share_near(points) > max(0.6, 1.8 * share_near(points + 1500))


def test_slope_position_is_a_plain_circular_mean_with_weisss_limits(tmp_path, monkeypatch):
    heights = 500 + 30 * fractal_noise(np.random.default_rng(2), (200, 220), 80, 4, 0.45)
    dem = write_raster(tmp_path / "dem.tif", heights, TEN_METRES)
    slope_position(dem, tmp_path / "c.tif", tmp_path / "d.tif")
    disc, inner = np.hypot(*np.mgrid[-30:31, -30:31]) <= 30, np.s_[30:-30, 30:-30]
    expected = heights - ndimage.convolve(heights.astype(float), disc / disc.sum())
    difference, classes = read_raster(tmp_path / "d.tif"), read_raster(tmp_path / "c.tif")
    np.testing.assert_allclose(difference[inner], expected[inner], atol=1e-4)
    t, steep = difference / difference.std(), np.hypot(*np.gradient(heights, 10)) > np.tan(np.radians(5))
    assert (
        np.mean(classes == np.select([t <= -1, t <= -0.5, (t <= 0.5) & ~steep, t <= 0.5, t <= 1], [1, 2, 3, 4, 5], 6))
        > 0.9999
    )
    assert set(classes.flat) == {1, 2, 3, 4, 5, 6}

    monkeypatch.setattr(circles, "_WIDEST_EXACT", 28)
    slope_position(dem, tmp_path / "c.tif", tmp_path / "coarse.tif")
    assert np.abs(read_raster(tmp_path / "coarse.tif") - expected)[inner].max() < 0.03 * expected.std()


def test_a_hillside_has_no_slope_position_at_its_edges(tmp_path):
    plane = (0.2 * np.indices((90, 90)).sum(axis=0)).astype("f4")
    plane[40:55, 30:50] = np.nan
    slope_position(write_raster(tmp_path / "dem.tif", plane, TEN_METRES), tmp_path / "c.tif", tmp_path / "d.tif")
    assert np.nanmax(np.abs(read_raster(tmp_path / "d.tif"))) < 1e-3
    assert set(read_raster(tmp_path / "c.tif").flat) == {3, 255}


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_way_of_storing_gives_the_same_factors_on_the_inputs_grid(variant, tmp_path):
    dem = VARIANTS[variant](tmp_path)
    spring = write_vector(tmp_path / "spring.gpkg", [shapely.Point(WEST + 100.5, NORTH - 40.5)])
    site_factors(dem, tmp_path / "f.tif", streams=spring, radius=20)
    site_factors(write_raster(tmp_path / "clean.tif", mound_field()), tmp_path / "g.tif", streams=spring, radius=20)
    walking_time(dem, spring, tmp_path / "w.tif")
    slope_position(dem, tmp_path / "p.tif", radius=20)
    extract_streams(dem, tmp_path / "s.gpkg", tmp_path / "s.tif", tmp_path / "a.tif")
    places = np.array([(WEST + x, NORTH - y) for x in (30.5, 100.5, 160.5) for y in (25.5, 105.5)])

    def sampled(name):
        with rasterio.open(tmp_path / name) as dataset:
            return np.array(
                list(
                    dataset.sample(
                        zip(
                            *Transformer.from_crs(UTM, dataset.crs or UTM, always_xy=True).transform(*places.T),
                            strict=True,
                        )
                    )
                )
            )

    ours, clean = sampled("f.tif"), sampled("g.tif")
    clean[np.isnan(ours)] = np.nan
    assert np.isnan(ours[:, 4]).sum() <= (variant == "nan_holes")
    for band, tolerance in ((0, 0.0012), (1, 0.3), (3, 3), (4, 0.1), (5, 0.05)):
        np.testing.assert_allclose(ours[:, band], clean[:, band], atol=tolerance, err_msg=str(band))
    np.testing.assert_array_equal(sampled("w.tif")[:, 0], ours[:, 0])
    np.testing.assert_array_equal(sampled("p.tif")[:, 0], np.fmin(ours[:, 2], 255))
    for name in ("f.tif", "s.tif", "a.tif"):
        assert (np.isnan(read_raster(tmp_path / name, True)) == np.isnan(read_raster(tmp_path / "p.tif", True))).all()


def test_the_papers_five_factors_and_the_defaults_scales(tmp_path, caplog):
    heights = 100 + 0.1 * np.indices((80, 80))[0].astype("f4")
    heights[:20] = 0
    dem = write_raster(tmp_path / "dem.tif", heights, TEN_METRES)
    site_factors(RasterSource(str(dem), check=False), tmp_path / "f.tif", preset="paper")
    _, slope, _, aspect, elevation = read_raster(tmp_path / "f.tif")
    assert (aspect[5, 5], aspect[50, 5], slope[50, 5], elevation[50, 5]) == pytest.approx((-1, 0, 0.573, 105), abs=1e-3)
    caplog.clear()
    site_factors(
        dem,
        tmp_path / "f.tif",
        mask=write_vector(tmp_path / "m.gpkg", [shapely.box(WEST, NORTH - 800, WEST + 800, NORTH - 200)]),
    )
    with rasterio.open(tmp_path / "f.tif") as dataset:
        assert [name.split(", ")[-1] for name in dataset.descriptions[5:]] == ["20 m", "100 m"]
        assert (np.isnan(dataset.read()) == (heights == 0)).all() and not caplog.text


RUNS = {
    "streams": lambda dem, out: extract_streams(dem, out / "o.gpkg"),
    "walking": lambda dem, out: walking_time(
        dem, write_vector(out / "t.gpkg", [shapely.Point(WEST + 1, NORTH - 1)]), out / "o.tif"
    ),
    "factors": lambda dem, out: site_factors(dem, out / "o.tif", radius=20),
    "position": lambda dem, out: slope_position(dem, out / "o.tif", radius=20),
}


@pytest.mark.parametrize("run", RUNS)
def test_unusable_rasters_are_refused_and_flat_or_tiny_ones_work(run, tmp_path):
    for message, make in BAD.items():
        with pytest.raises(FieldwalkerError, match=message):
            RUNS[run](make(tmp_path), tmp_path)
    for shape in ((2, 3), (40, 40)):
        result = RUNS[run](write_raster(tmp_path / "flat.tif", np.ones(shape, "f4")), tmp_path)
        if run == "streams":
            assert result.threshold_km2 > 0
        else:
            written = read_raster(tmp_path / "o.tif")
            assert written.shape[-2:] == shape and np.isfinite(written).all()


@pytest.mark.parametrize("run", ["streams", "walking", "factors"])
def test_what_will_not_fit_in_memory_is_refused_with_advice(run, tmp_path, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=500_000))
    with pytest.raises(FieldwalkerError, match=r"at \d\d bytes each.* resample it to cells of \d"):
        RUNS[run](write_raster(tmp_path / "dem.tif", mound_field()), tmp_path)
