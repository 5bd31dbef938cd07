"""Sky illumination, shadows, blends, and pictures as files."""

import json

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import fieldwalker as fw
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.relief import horizon
from fieldwalker.core.relief.blending import MODES, Layer, blended
from fieldwalker.core.relief.catalogue import PICTURES, named_picture
from fieldwalker.core.relief.picture import Picture

import rvt_peer
from awkward import VARIANTS
from helpers import METRE_GRID, NORTH, UTM, WEST, files_in, mound_field, read_raster, rough_field, write_raster

rvt, oracles = rvt_peer.vis, rvt_peer.VISUALISATIONS
FAR_FROM_EDGES, NEAR = np.s_[..., 115:-115, 115:-115], np.s_[..., 25:-25, 25:-25]


@pytest.fixture(scope="module", params=["slovenia_farmland_1m", "japan_steep_0p5m"])
def terrain(request, real_data):
    with open_dem(real_data(f"terrain-open/{request.param}.tif")) as dem:
        return dem.read(Window(50, 50, 290, 301))


@pytest.fixture
def dem(tmp_path):
    heights = rough_field()
    heights[100:110, 40:70] = np.nan
    return write_raster(tmp_path / "Šumava 1.5m.tif", heights)


def test_sky_illumination_and_shadow_agree_with_rvt(terrain):
    uniform = fw.relief.sky_illumination(terrain, cell_size=1, sky="uniform", radius=60, directions=16)
    theirs = rvt.sky_illumination(terrain.copy(), 1, "uniform", max_fine_radius=60, num_directions=16)
    np.testing.assert_allclose(uniform[FAR_FROM_EDGES], theirs[FAR_FROM_EDGES], atol=2e-4)
    # RVT divides an overcast sky's light by that of the brightest cell.
    ratios = (fw.relief.sky_illumination(terrain, cell_size=1) / oracles["skyillumination"](terrain.copy()))[
        FAR_FROM_EDGES
    ]
    assert np.ptp(ratios) < 5e-4 and 1 <= ratios.mean() < 1.2
    lit = fw.relief.shadow(terrain, cell_size=1, azimuth=90, elevation=3)[FAR_FROM_EDGES]
    assert (
        0 <= lit.mean() < 1
        and np.mean(lit != rvt.shadow_horizon(terrain.copy(), 1, 90, 3)["shadow"][FAR_FROM_EDGES]) < 1e-3
    )


@pytest.mark.parametrize("cell", [0.5, 1, 2])
def test_a_wall_casts_a_shadow_of_the_right_length_at_any_cell_size(cell):
    heights = np.full((9, 200), -30, "f4")
    heights[:, :20] += 4
    lit = fw.relief.shadow(heights, cell_size=cell, azimuth=270, elevation=np.degrees(np.arctan(4 / 9.3)))
    assert np.sum(lit[4] == 0) == int(9.3 / cell)


def test_the_blends_agree_with_rvt(terrain, monkeypatch):
    # The two differ in MSTP near edges, and its widest radii reach them everywhere.
    position = fw.relief.mstp(terrain, cell_size=1)
    monkeypatch.setattr(rvt, "mstp", lambda *_, **__: position.copy(), raising=False)
    for name in ("prismatic_openness", "crim", "e3mstp", "e4mstp"):
        ours, theirs = getattr(fw.relief, name)(terrain, cell_size=1), oracles[name.replace("_", "")](terrain.copy())
        errors = np.abs(ours - theirs)[NEAR]
        # A colour ramp has 256 steps.
        assert errors.mean() < 1.5e-3 and errors.max() < 0.02, name


@given(
    st.sampled_from(MODES), st.sampled_from([1, 3]), st.sampled_from([1, 3]), st.integers(2, 100), st.integers(0, 99)
)
def test_each_mode_agrees_with_rvt(mode, above, below, opacity, seed):
    top, base = (
        np.random.default_rng([seed, index]).random((bands, 5, 7), "f4").squeeze()
        for index, bands in enumerate((above, below))
    )
    layers = [
        Layer(lambda _, values=values: Picture(values, 0, 1, colours=(1, 2, 3)), 0, 1, mode, opacity / 100)
        for values in (top, base)
    ]
    # Its overlay and soft light change their background, even between the bands of one picture.
    background = np.stack([base] * 3) if above > below and mode != "luminosity" else base
    mixed = np.clip(rvt_peer.blend_func.blend_images(mode, top, background.copy()), 0, 1)
    expected = rvt_peer.blend_func.render_images(mixed, base, opacity)
    np.testing.assert_allclose(blended(Patch.of(np.zeros((5, 7)), 1), layers).values, expected, atol=1e-5)


def test_one_pass_gives_what_each_picture_gives_alone_with_any_tiles(dem, tmp_path):
    files = fw.relief_pictures(dem, tmp_path / "all", pictures=PICTURES, tile_size=101, azimuth=200).files
    assert len(set(files.values())) == len(PICTURES) == len(files_in(tmp_path / "all"))
    heights = read_raster(dem)
    for name, path in files.items():
        alone = named_picture(name, {"azimuth": 200})(Patch.of(heights, 1)).values
        np.testing.assert_allclose(read_raster(path), alone, atol=2e-4, err_msg=name)
        assert np.array_equal(np.isnan(alone), np.broadcast_to(np.isnan(heights), alone.shape)), name


def test_pictures_share_one_search_for_the_horizon_and_keep_other_files(dem, tmp_path, monkeypatch):
    scans, original = [], horizon._scan
    monkeypatch.setattr(
        horizon, "_scan", lambda heights, *others: scans.append(len(heights)) or original(heights, *others)
    )
    chosen = ["sky_view_factor", "anisotropic_sky_view_factor", "openness", "vat", "slrm"]
    for _ in range(2):
        fw.relief_pictures(dem, tmp_path, pictures=chosen, radius=8, relief_radius=5, exaggeration=2, eight_bit=True)
    assert sum(rows > 100 for rows in scans) == 2
    kinds = ["asvf_low_A315_R8_D16", "openness_positive_R8_D16", "slrm_R5", "svf_R8_D16", "vat_general_R8"]
    assert files_in(tmp_path) == [dem.name, *(f"Šumava 1.5m_{kind}_VE2_8bit.tif" for kind in kinds)]


def test_pictures_of_a_dem_in_degrees_lie_on_its_grid(tmp_path):
    path = next(VARIANTS[name] for name in VARIANTS if "degree" in name)(tmp_path)
    for name, file in fw.relief_pictures(path, tmp_path / "all", pictures=["crim", "shadow"]).files.items():
        np.testing.assert_array_equal(read_raster(file), getattr(fw.relief, name)(path))


def test_the_stretch_is_chosen_or_taken_from_percentiles(dem, tmp_path):
    values = fw.relief.slrm(dem)
    chosen = fw.relief.slrm(dem, eight_bit=True, stretch_min=-0.1, stretch_max=0.4)
    assert np.nanmax(np.abs(chosen - np.clip((values + 0.1) / 0.5, 0, 1) * 254)) <= 0.501
    assert np.array_equal(chosen == 255, np.isnan(values))
    legend = fw.relief.slope(dem, tmp_path / "a.tif", stretch_cut=5, stretch_min=1).legends["output"]
    assert (legend.low, legend.high) == pytest.approx((np.nanpercentile(fw.relief.slope(dem), 95), 1))
    with pytest.raises(fw.FieldwalkerError, match="from 3 to 2"):
        fw.relief.slrm(dem, stretch_min=3)


def test_percentiles_of_a_large_dem_come_from_all_over_it():
    heights = np.random.default_rng(0).normal(0, 1, (2100, 1900)).astype("f4") * np.linspace(
        0.01, 0.1, 1900, dtype="f4"
    )
    greys = fw.relief.slope(heights + 100, cell_size=1, eight_bit=True, stretch_cut=10)
    assert [np.mean(greys == end) for end in (0, 254)] == pytest.approx([0.1, 0.1], abs=0.02)


@pytest.mark.parametrize(("suffix", "world", "error"), [("png", "pgw", 1), ("jpg", "jgw", 3)])
def test_a_figure_looks_as_on_the_map_and_has_its_place_and_caption(suffix, world, error, dem, tmp_path):
    path = tmp_path / "out" / f"figure.{suffix}"
    fw.relief.hillshade(dem, path, directions=8)
    assert Image.open(path).mode == "RGB"
    fw.relief.slope(dem, path, stretch_max=20, exaggeration=2)
    assert files_in(path.parent) == sorted([path.name, f"{path.name}.aux.xml", f"figure.{world}"])
    expected = 254 * np.clip(1 - fw.relief.slope(dem, exaggeration=2) / 20, 0, 1)
    assert np.nanmean(np.abs(np.asarray(Image.open(path)) - expected)) < error
    assert list(map(float, path.with_suffix(f".{world}").read_text().split())) == [1, 0, 0, -1, WEST + 0.5, NORTH - 0.5]
    with rasterio.open(path) as dataset:
        assert dataset.crs == UTM and dataset.transform == METRE_GRID
        assert dataset.tags()["TIFFTAG_IMAGEDESCRIPTION"] == (
            "Slope, in degrees. Made from Šumava 1.5m.tif, with cells of 1 m. Heights are exaggerated 2 times. "
            "Black is 20 and white is 0."
        )
    with pytest.raises(fw.FieldwalkerError, match="relief picture"):
        fw.relief.slope(path)


def saved_by_rvt(*layers, name="Mine"):
    combination = rvt_peer.blend.BlenderCombination()
    combination.name = name
    for layer in layers:
        combination.create_layer(*layer)
    return combination


def test_a_file_of_rvts_blender_gives_its_picture(terrain, tmp_path):
    layers = [
        ("Openness - Negative", "Value", 70, 95, "Screen", 30),
        ("Simple local relief model", "Perc", 2, 5, "Multiply", 60),
        ("Slope gradient", "Value", 0, 40, "Normal", 50, "viridis"),
        ("Multiple directions hillshade", "Value", 0, 1, "Normal", 100),
    ]
    combination = saved_by_rvt(*layers)
    combination.save_to_file(str(tmp_path / "blend.json"))
    combination.add_dem_arr(terrain.copy(), 1)
    caption = fw.blend_relief(terrain, tmp_path / "a.tif", blend_file=tmp_path / "blend.json", cell_size=1).caption
    errors = np.abs(read_raster(tmp_path / "a.tif") - combination.render_all_images())[NEAR]
    assert errors.mean() < 0.01 and "(1) Negative openness" in caption and "multiply, with an opacity of 60%" in caption


def test_vat_is_a_blend_like_any_other(dem, tmp_path):
    rows = [
        ("Sky-View Factor", 0.7, 1, "Multiply", 25),
        ("openness", 68, 93, "overlay", "50 %"),
        ("", ""),
        ("slope", "0", "50,0", "luminosity", 50),
        "hillshade",
    ]
    fw.blend_relief(dem, tmp_path / "own.tif", layers=rows)
    fw.blend_relief(dem, tmp_path / "preset.tif")
    for name in ("own", "preset"):
        np.testing.assert_array_equal(read_raster(tmp_path / f"{name}.tif"), fw.relief.vat(dem))


def test_mistakes_in_a_blend_are_named(tmp_path):
    several = [saved_by_rvt(("Hillshade", "Value", 0, 1, "Normal", 100), name=name).to_json() for name in "AB"]
    (tmp_path / "two.json").write_text(json.dumps({"combinations": several}), "utf-16")
    (tmp_path / "other.json").write_text('{"default_settings": {}}')
    for settings, message in (
        ({"layers": ["hilshade"]}, "'hilshade'. Choose one of: hillshade"),
        ({"layers": [("slope", 5, 5)]}, "from 5 to 5"),
        ({"layers": [("slope", "low")]}, "'low' where a number"),
        ({"layers": [("slope", 0, 9, "burn")]}, "blend mode is 'burn'"),
        ({"layers": [("slope", 0, 9, None, 150)]}, "opacity is 150"),
        ({"layers": [("slope", 0, 9, None, None, "Redd")]}, "no colour ramp 'Redd'"),
        ({"layers": ["slope"] * 21}, "21 layers"),
        ({"blend_file": tmp_path / "two.json"}, "Choose one of: A, B"),
        ({"blend_file": tmp_path / "other.json"}, "cannot be read as a file of RVT"),
    ):
        with pytest.raises(fw.FieldwalkerError, match=message):
            fw.blend_relief(mound_field(), tmp_path / "a.tif", cell_size=1, **settings)
    fw.blend_relief(mound_field(), tmp_path / "b.tif", cell_size=1, blend_file=tmp_path / "two.json", combination="B")
    assert files_in(tmp_path) == ["b.tif", "other.json", "two.json"]
