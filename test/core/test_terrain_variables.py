import numpy as np
import pytest
import rasterio
from affine import Affine

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.common.terrain_words import MEANINGS
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.morphometry.terrain_variables import terrain_variables
from fieldwalker.core.parameters import rules_of
from fieldwalker.core.terrain import wetness
from fieldwalker.core.terrain.exposure import pyramid_gradients

from awkward import BAD, VARIANTS, mosaic
from helpers import NORTH, WEST, mound_field, read_raster, write_raster
from saga import HAS_SAGA, LAYER_COMMANDS, convert_for_saga, run_saga

GRID = Affine(5, 0, WEST, 0, -5, NORTH)
# Nearer the border than this, in cells, ours continue the slope where SAGA's stop.
BORDERS = {"conv_r": 4, "txt": 5, "wind": 17, "tpi": 8, "mpi": 20, "tri": 2} | dict.fromkeys(list(MEANINGS)[4:11], 2)


def layers(folder, heights, **settings):
    terrain_variables(write_raster(folder / "dem.tif", heights.astype("f4"), GRID), folder / "layers.tif", **settings)
    with rasterio.open(folder / "layers.tif") as dataset:
        return dict(zip(dataset.descriptions, dataset.read(), strict=True))


@pytest.fixture(
    scope="module",
    params=[("slovenia_farmland_1m", 101, 90), ("quebec_forest_1m", 90, 95)],
    ids=lambda case: case[0],
)
def both(request, real_data, tmp_path_factory):
    """Our layers and SAGA's, of real terrain."""
    if not HAS_SAGA:
        pytest.skip("needs saga_cmd")
    name, rows, cols = request.param
    folder = tmp_path_factory.mktemp("layers")
    with open_dem(real_data(f"terrain-open/{name}.tif")) as dem:
        ours = layers(folder, dem.coarsened(5).read(Window(2, 2, rows, cols)), tile_size=50)
    convert_for_saga(folder / "dem.tif", folder)
    run_saga(tuple(LAYER_COMMANDS.values()), folder, cores=1)
    return ours, {name: read_raster(folder / f"{name}.sdat") for name in MEANINGS}


@pytest.mark.parametrize("name", [name for name in MEANINGS if name not in ("nego", "vld")])
def test_each_layer_agrees_with_saga(name, both):
    border = BORDERS.get(name, 0)
    ours, theirs = (side[name][border : -border or None, border : -border or None] for side in both)
    close = np.isclose(ours, theirs, rtol=1e-3, atol=2e-4 * theirs.std() + 3e-7)
    # Where the boldest ridge and hollow tie, rounding picks the index's sign.
    assert close.mean() > 0.9995 if name == "tpi" else close.all(), (close.mean(), np.abs(ours - theirs).max())


def test_openness_agrees_with_saga_once_its_bug_is_imitated(both):
    """North keeps only the coarsest level, and the other directions start from 0."""
    rises = np.array(pyramid_gradients(Patch.of(both[0]["dem"], 5.0)))
    least = np.concatenate([rises[-1, :1], np.minimum(rises[:, 1:].min(axis=0), 0)])
    inner = np.s_[40:-40, 40:-40]
    assert np.allclose((np.pi / 2 + np.arctan(least).mean(axis=0))[inner], both[1]["nego"][inner], atol=1e-5)


def test_valley_depth_agrees_with_saga_but_for_which_cells_it_smooths(both, tmp_path, monkeypatch):
    """Each of SAGA's cells is one of ours before smoothing, or the mean of its nine."""
    seen, smoothed = [], wetness._smoothed
    monkeypatch.setattr(wetness, "_smoothed", lambda *arrays: seen.extend(arrays) or smoothed(*arrays))
    layers(tmp_path, both[0]["dem"], variables="vld")
    raised = seen[0].reshape(np.add(both[0]["dem"].shape, 2))
    means = np.nanmean(np.lib.stride_tricks.sliding_window_view(raised, (3, 3)), axis=(2, 3))
    for side in both:
        assert np.isclose(np.sqrt([raised[1:-1, 1:-1], means]), side["vld"], rtol=1e-3, atol=1e-3).any(axis=0).all()


def test_a_plane_has_its_closed_form_up_to_its_border_and_its_holes(tmp_path):
    rows, cols = np.indices((70, 90))
    heights = 100 + 1.5 * cols - 2.0 * rows
    heights[30:34, 40:47] = np.nan
    found = layers(tmp_path, heights)
    assert all(np.array_equal(np.isnan(band), np.isnan(heights)) for band in found.values())
    inner = np.isfinite(heights)
    # In a corner, some lines have no ground either way.
    inner[:10, :10] = inner[:10, -10:] = inner[-10:, :10] = inner[-10:, -10:] = False
    rises = 0.3 * np.sin(np.arange(8) * np.pi / 4) + 0.4 * np.cos(np.arange(8) * np.pi / 4)
    expected = {"slop": np.degrees(np.arctan(0.5)), "rare": 25 * 1.25**0.5, "mpi": np.arctan(rises.clip(0)).mean()}
    for name, value in (expected | dict.fromkeys(("proc", "plac", "minc", "maxc", "vrm"), 0)).items():
        assert np.allclose(found[name][inner], value, atol=1e-4), name
    assert np.allclose(found["nego"][inner], np.pi / 2, atol=0.02)


def test_openness_in_a_bowl_and_on_a_dome(tmp_path):
    """A B-spline lifts a paraboloid by two thirds of a cell squared, and a mean of k cells by (k² - 1) / 6."""
    squares = (np.mgrid[-45:46, -45:46] ** 2).sum(axis=0) * 25.0
    in_bowl, on_dome = (layers(tmp_path, sign * 0.002 * squares, variables="nego")["nego"][45, 45] for sign in (1, -1))
    assert in_bowl == pytest.approx(np.pi / 2 + np.arctan(0.002 * 5 * (1 + 2 / 3)), abs=1e-4)
    assert on_dome == pytest.approx(np.pi / 2 - np.arctan(0.002 * (45 * (1 + 2 / 3) + 25 * 80 / 6 / 45)), abs=1e-4)


def test_valley_depth_on_a_steep_ramp(tmp_path):
    heights = 500 - 5.0 * np.arange(40)
    weights = np.arange(1, 41) ** -0.5
    found = layers(tmp_path, heights[None], variables=["vld", "flo", "fpl"])
    assert np.allclose(
        found["vld"][0, 2:], (np.cumsum(weights * heights) / np.cumsum(weights) - heights)[2:], rtol=1e-5
    )
    assert np.allclose([found["flo"][0] - 1, found["fpl"][0] / 5], np.arange(40))


@pytest.mark.parametrize("seed", [1, 2])
def test_layers_do_not_depend_on_tiles_or_on_each_other(seed, tmp_path):
    rng = np.random.default_rng(seed)
    heights = mound_field()[:150, :130] + rng.normal(0, 0.1, (150, 130))
    heights[rng.random(heights.shape) < 0.01] = np.nan
    whole, chosen = layers(tmp_path, heights), list(rng.permutation(list(MEANINGS))[:20])
    part = layers(tmp_path, heights, variables=chosen, tile_size=int(rng.integers(16, 90)))
    offered = rules_of(terrain_variables)["variables"].choices
    assert list(whole) == list(offered[1:]) == list(MEANINGS) and list(part) == chosen
    for name in chosen:
        assert np.allclose(part[name], whole[name], rtol=1e-5, atol=1e-6, equal_nan=True), name


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (40, 40)])
def test_tiny_and_level_rasters_get_finite_values(shape, tmp_path):
    assert np.isfinite(list(layers(tmp_path, np.zeros(shape)).values())).all()


@pytest.mark.parametrize("variant", VARIANTS)
def test_any_dem_gives_the_same_slope_on_its_own_grid(variant, tmp_path):
    dem = VARIANTS[variant](tmp_path)
    terrain_variables(dem, tmp_path / "layers.tif", variables=["slop", "twi", "tpi"])
    with open_dem(dem) as ground:
        valid = np.isfinite(ground.band.read(ground.band.grid.window))
    bands = read_raster(tmp_path / "layers.tif")
    assert (np.isfinite(bands) == valid).all() and np.nanmedian(bands[0]) == pytest.approx(5.5, abs=0.15)


@pytest.mark.parametrize("message", BAD)
def test_bad_dems_are_refused(message, tmp_path):
    with pytest.raises(FieldwalkerError, match=message):
        terrain_variables(BAD[message](tmp_path), tmp_path / "layers.tif")


def test_a_vast_mosaic_is_streamed_or_refused_at_once(tmp_path):
    write_raster(tmp_path / "tile.tif", mound_field())
    dem = mosaic(tmp_path, [("tile.tif", 0, 0, 256, 256)], side=50_000)
    with pytest.raises(FieldwalkerError, match="million cells at 52 bytes each"):
        terrain_variables(dem, tmp_path / "layers.tif", variables=["twi", "tri"])
    terrain_variables(dem, tmp_path / "layers.tif", variables=["tpi", "tri"])
    with rasterio.open(tmp_path / "layers.tif") as dataset:
        assert np.isfinite(dataset.read(window=((0, 300), (0, 300)))).sum() == 2 * 256**2
