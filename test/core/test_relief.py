import numpy as np
import pytest
import rasterio
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import Transformer
from scipy import ndimage

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.core.geo.dem import open_dem
from fieldwalker.core.geo.grid import Window
from fieldwalker.core.geo.patch import Patch
from fieldwalker.core.geo.sources import RasterSource
from fieldwalker.core.relief.dominance import local_dominance
from fieldwalker.core.relief.horizon import openness, sky_view_factor
from fieldwalker.core.relief.local_relief import msrm, slrm
from fieldwalker.core.relief.position import mstp
from fieldwalker.core.relief.render import render
from fieldwalker.core.relief.shading import hillshade, slope
from fieldwalker.core.relief.vat import vat

import rvt_peer
from awkward import BAD, VARIANTS, mosaic
from helpers import NORTH, UTM, WEST, files_in, mound_field, read_raster, write_raster

ALL = (hillshade, slope, slrm, msrm, sky_view_factor, openness, local_dominance, mstp, vat)
every_visualisation = pytest.mark.parametrize("draw", ALL)
rvt = rvt_peer.vis
SOUTH, EAST = np.indices((121, 121)) - 60.0


def of(draw, heights, cell=1.0, **details):
    return draw(Patch.of(heights, cell), **details).values


@pytest.fixture(scope="module", params=["sample", "slovenia_farmland_1m", "japan_steep_0p5m"])
def terrain(request, real_data, survey):
    with open_dem(survey.dem if request.param == "sample" else real_data(f"terrain-open/{request.param}.tif")) as dem:
        return dem.read(Window(100, 100, 260, 300))


AS_IN_RVT = {
    **{
        name: (draw, {}, rvt_peer.VISUALISATIONS[name])
        for name, draw in zip(rvt_peer.VISUALISATIONS, ALL, strict=False)
        if draw is not mstp
    },
    "other sun": (hillshade, {"azimuth": 70, "elevation": 12}, lambda z: rvt.hillshade(z, 1, 1, 70, 12)),
    "16 suns": (
        hillshade,
        {"directions": 16},
        lambda z: np.pad(rvt.multi_hillshade(z, 1, 1), ((0, 0), (1, 1), (1, 1))),
    ),
    "percent": (slope, {"unit": "percent"}, lambda z: rvt.slope_aspect(z, 1, 1, "percent")["slope"]),
    "wide msrm": (msrm, {"min_size": 10, "max_size": 45}, lambda z: rvt.msrm(z, 1, 10, 45, 2)),
    "noise removal": (
        sky_view_factor,
        {"radius": 15, "directions": 32, "noise_removal": "medium"},
        lambda z: rvt.sky_view_factor(z, 1, svf_n_dir=32, svf_r_max=15, svf_noise=2)["svf"],
    ),
    # RVT counts this azimuth anticlockwise.
    **{
        f"anisotropy {level}": (
            sky_view_factor,
            {"anisotropy": level, "azimuth": 300},
            lambda z, number=number: rvt.sky_view_factor(z, 1, compute_asvf=True, asvf_dir=60, asvf_level=number)[
                "asvf"
            ],
        )
        for number, level in ((1, "low"), (2, "high"))
    },
    "negative openness": (openness, {"sign": "negative"}, lambda z: rvt_peer.VISUALISATIONS["openness"](-z)),
    "near dominance": (
        local_dominance,
        {"min_radius": 4, "max_radius": 12, "observer_height": 1},
        lambda z: rvt.local_dominance(z, 4, 12, observer_height=1),
    ),
    "flat vat": (vat, {"terrain": "flat"}, lambda z: rvt_peer.vat(z, 15, 15, (85, 93), 0.9, svf_r_max=20, svf_noise=3)),
    "steep vat": (vat, {"terrain": "steep"}, lambda z: rvt_peer.vat(z, 55, 60, (55, 95), 0.55)),
}


@pytest.mark.parametrize("case", AS_IN_RVT)
def test_rvt_agrees_away_from_the_edges(case, terrain):
    draw, details, oracle = AS_IN_RVT[case]
    picture, inner = draw(Patch.of(terrain, 1), **details), np.s_[..., 30:-30, 30:-30]
    np.testing.assert_allclose(
        picture.values[inner], oracle(terrain.copy())[inner], atol=2e-4 * abs(picture.white - picture.black)
    )


@pytest.mark.parametrize("cell", [0.5, 2, 5])
def test_msrm_agrees_with_rvt_at_other_resolutions(cell, terrain):
    errors = of(msrm, terrain, cell) - rvt.msrm(terrain.copy(), cell, 1, 19, 2)
    assert np.abs(errors[30:-30, 30:-30]).max() < 1e-3


def test_mstp_agrees_with_rvt(terrain):
    # RVT squares heights in float32, so it is given small ones.
    heights = terrain - terrain.mean()
    ours = of(mstp, heights, meso_max=43, broad_min=50, broad_max=100)
    errors = np.abs(ours - rvt.mstp(heights, (3, 21, 2), (23, 43, 2), (50, 100, 5)))[:, 101:-101, 101:-101]
    assert errors.mean() < 5e-4 and errors.max() < 0.02


def test_mstp_from_blocks_is_close_to_exact_windows(survey):
    heights = np.pad(read_raster(survey.dem), 400, mode="reflect").astype(float)
    deviations = []
    for radius in range(220, 521, 30):
        mean, squares = (ndimage.uniform_filter(heights**power, 2 * radius + 1) for power in (1, 2))
        deviations.append(np.abs(heights - mean) / np.sqrt(squares - mean**2))
    errors = np.abs(
        of(mstp, heights, broad_min=220, broad_max=520)[0] - (1 - np.exp(-1.2 * np.max(deviations, axis=0)))
    )
    assert errors[540:-540, 540:-540].max() < 1 / 255


def test_combined_vat_is_the_mean_of_general_and_flat(terrain):
    general, flat, combined = (of(vat, terrain, terrain=name) for name in ("general", "flat", "combined"))
    np.testing.assert_allclose(combined, (general + flat) / 2, atol=1e-6)


@pytest.mark.parametrize("cell", [0.5, 2])
def test_closed_forms_on_a_plane(cell):
    plane, rise = 1500 + 0.05 * EAST * cell, 0.05
    tilt, sun = np.arctan(rise), np.radians(35)
    horizon = np.arctan(rise * np.sin(np.arange(16) * np.pi / 8))
    for values, expected, tolerance in (
        (of(slope, plane, cell), np.degrees(tilt), 0.01),
        (of(hillshade, plane, cell, azimuth=270), np.sin(sun + tilt), 2e-4),
        (of(slrm, plane, cell), 0, 1e-3),
        (of(msrm, plane, cell), 0, 1e-3),
        (of(mstp, plane, cell), 0, 0.01),
        (of(local_dominance, plane, cell), 1, 2e-3),
        # A ray's cells stray from its line, and the highest of them counts.
        (of(openness, plane, cell), 90, 0.8),
        (of(sky_view_factor, plane, cell), 1 - np.sin(horizon.clip(0)).mean(), 0.008),
    ):
        np.testing.assert_allclose(values, expected, atol=tolerance)


def test_closed_forms_at_the_tip_of_a_cone():
    cone, angle = -0.2 * np.hypot(EAST, SOUTH), np.arctan(0.2)
    distances = np.arange(10, 21)
    mean_drop = 0.2 * np.average(distances, weights=2 + 1 / distances)
    assert of(openness, cone)[60, 60] == pytest.approx(90 + np.degrees(angle), abs=0.01)
    assert of(openness, cone, sign="negative")[60, 60] == pytest.approx(90 - np.degrees(angle), abs=0.01)
    assert of(sky_view_factor, cone)[60, 60] == 1
    assert of(sky_view_factor, -cone)[60, 60] == pytest.approx(1 - np.sin(angle), abs=1e-5)
    assert of(local_dominance, cone)[60, 60] == pytest.approx(1 + mean_drop / 1.7, rel=0.005)
    assert of(slope, cone)[30, 90] == pytest.approx(np.degrees(angle), abs=0.01)
    # The mean distance from the centre of a square of half-side a is a(√2 + asinh 1)/3.
    assert of(slrm, cone)[60, 60] == pytest.approx(0.2 * 20.5 * (2**0.5 + np.arcsinh(1)) / 3, rel=0.002)


def test_the_anisotropic_sky_is_brightest_towards_its_azimuth():
    def sky(wall):
        return of(sky_view_factor, 5.0 * wall, anisotropy="high", azimuth=315)[60, 60]

    assert sky(EAST + SOUTH < -4) < sky(EAST - SOUTH > 4) < sky(EAST + SOUTH > 4)


@every_visualisation
@pytest.mark.parametrize("tilt", [0, 0.3])
def test_voids_and_edges_cast_no_halo_and_every_valid_cell_has_a_value(draw, tilt):
    plane = 900 + tilt * (EAST + 0.5 * SOUTH)
    whole = draw(Patch.of(plane, 1))
    plane[45:70, 50:80] = plane[:, :4] = plane[100, 90] = np.nan
    holed = draw(Patch.of(plane, 1))
    assert (np.isnan(holed.values) == np.isnan(plane)).all()
    # Not in the corners, where a direction and its opposite may both be missing.
    change = np.abs(holed.values - whole.values[..., 60:61, 60:61])[..., 20:-20, :] / abs(whole.white - whole.black)
    assert np.nanmax(change) < (1e-4 if tilt == 0 else 0.1 if draw in (sky_view_factor, openness, vat) else 0.01)


@every_visualisation
@pytest.mark.parametrize("shape", [(1, 1), (2, 7)])
def test_a_raster_smaller_than_the_window(draw, shape, tmp_path):
    render(draw, write_raster(tmp_path / "dem.tif", np.full(shape, 40, "i2")), tmp_path / "out.tif")
    level = of(draw, np.zeros((60, 60)))[..., 30:31, 30:31]
    np.testing.assert_allclose(
        read_raster(tmp_path / "out.tif"), np.broadcast_to(level, (*level.shape[:-2], *shape)), atol=1e-5
    )


@every_visualisation
def test_tiles_threads_altitude_and_a_margin_do_not_matter(draw, survey, tmp_path, monkeypatch):
    heights = np.round(read_raster(survey.dem)[:300, :333] * 256) / 256
    heights[90:130, 100:190] = np.nan
    whole = draw(Patch.of(heights, 1))

    @settings(max_examples=4)
    @given(st.integers(60, 200), st.sampled_from(["1", "3"]), st.sampled_from([0, 3000]), st.sampled_from([0, 48]))
    def check(size, threads, lift, margin):
        monkeypatch.setenv("FIELDWALKER_THREADS", threads)
        dem = write_raster(
            tmp_path / "dem.tif", np.pad(heights + lift, ((margin, 0), (margin, 0)), constant_values=np.nan)
        )
        render(draw, dem, tmp_path / "out.tif", tile_size=size)
        np.testing.assert_allclose(read_raster(tmp_path / "out.tif")[..., margin:, margin:], whole.values, atol=2e-5)

    check()


@every_visualisation
@pytest.mark.parametrize("variant", VARIANTS)
def test_every_way_of_storing_gives_the_same_picture_on_the_inputs_grid(draw, variant, tmp_path):
    if draw is msrm and variant == "fine cells":
        pytest.skip("MSRM's radii follow the resolution, by definition")
    dem = VARIANTS[variant](tmp_path)
    # The made-up hill is so smooth that at the widest radii only its extent would be compared.
    details = {"meso_max": 25, "broad_min": 25, "broad_max": 27, "local_min": 10} if draw is mstp else {}
    render(draw, dem, tmp_path / "out.tif", **details)
    with open_dem(dem) as source, rasterio.open(tmp_path / "out.tif") as result:
        assert (result.transform, result.crs) == (source.band.dataset.transform, source.band.dataset.crs)
        values, grid = result.read(), source.band.grid
        assert (np.isnan(values) == np.isnan(source.band.read(grid.window))).all()
    x, y = Transformer.from_crs(grid.crs or UTM, UTM, always_xy=True).transform(
        *grid.cells_to_map(*np.indices(values.shape[1:])).T
    )
    rows, cols = NORTH - y.T - 0.5, x.T - WEST - 0.5
    inside = (rows > 40) & (rows < 120) & (cols > 40) & (cols < 215)
    clean = draw(Patch.of(mound_field(), 1), **details)
    expected = [
        ndimage.map_coordinates(band, [rows[inside], cols[inside]], order=1)
        for band in clean.values.reshape(-1, 256, 256)
    ]
    errors = np.abs(values[:, inside] - expected) / abs(clean.white - clean.black)
    assert np.nanmean(errors) < 0.015 and np.nanquantile(errors, 0.99) < 0.06


@every_visualisation
def test_unusable_rasters_are_refused(draw, tmp_path):
    coarse = write_raster(tmp_path / "coarse.tif", mound_field(), Affine(90, 0, WEST, 0, -90, NORTH))
    cases = {
        message: make(tmp_path)
        for message, make in BAD.items()
        if message in ("cut.tif", "colour picture") or "nodata" in message or "missing" in message
    }
    cases["extent contains no cell"] = RasterSource(str(coarse), extent=(0, 0, 9, 9))
    if draw not in (hillshade, slope):
        cases["90 m are too coarse"] = coarse
    for message, dem in cases.items():
        with pytest.raises(FieldwalkerError, match=message):
            render(draw, dem, tmp_path / "out" / "out.tif")
    assert files_in(tmp_path / "out") == []


@every_visualisation
def test_a_sparse_mosaic_costs_only_its_data(draw, tmp_path):
    write_raster(tmp_path / "tile.tif", mound_field())
    dem = mosaic(tmp_path, [("tile.tif", corner, corner, 256, 256) for corner in (0, 49_152)], side=50_000)
    render(draw, dem, tmp_path / "out.tif")
    assert (tmp_path / "out.tif").stat().st_size < 5e6
    with rasterio.open(tmp_path / "out.tif") as result:
        corner = result.read(window=((49_152, 49_408), (49_152, 49_408)))
        np.testing.assert_allclose(corner.squeeze(), of(draw, mound_field()), atol=2e-4)
        assert np.isfinite(result.read(1, out_shape=(800, 800))[1, 1]) and result.overviews(1)[-1] >= 32


@pytest.mark.parametrize("eight_bit", [False, True])
def test_overviews_are_the_means_of_the_cells(eight_bit, tmp_path):
    dem = write_raster(tmp_path / "dem.tif", np.pad(mound_field(), ((0, 0), (0, 2304)), mode="reflect"))
    render(hillshade, dem, tmp_path / "out.tif", directions=2, eight_bit=eight_bit)
    with rasterio.open(tmp_path / "out.tif", overview_level=0) as overview:
        means = read_raster(tmp_path / "out.tif").reshape(2, 64, 4, 640, 4).mean(axis=(2, 4))
        np.testing.assert_allclose(overview.read(), means, atol=1 if eight_bit else 1e-5)


def test_exaggeration_and_bytes(tmp_path):
    heights = mound_field()
    heights[:5] = np.nan
    dem = write_raster(tmp_path / "dem.tif", heights)
    look = render(slope, dem, tmp_path / "out.tif", exaggeration=3, eight_bit=True).legends["output"]
    with rasterio.open(tmp_path / "out.tif") as result:
        levels = result.read(1, masked=True)
    assert levels.dtype == np.uint8 and (levels.mask == np.isnan(heights)).all() and look.low > look.high
    np.testing.assert_allclose(levels[5:], np.clip(of(slope, 3 * heights)[5:] / 51, 0, 1) * 254, atol=0.51)


@pytest.mark.parametrize(
    ("draw", "details", "message"),
    [
        (slrm, {"radius": 5000}, "the limit is 500 cells"),
        (openness, {"directions": 9}, "even number"),
        (local_dominance, {"min_radius": 30}, "MIN_RADIUS is 30"),
        (msrm, {"min_size": 19}, "too coarse to tell"),
        (hillshade, {"exaggeration": 0}, "EXAGGERATION is 0"),
    ],
)
def test_senseless_settings_are_refused(draw, details, message, survey, tmp_path):
    with pytest.raises(FieldwalkerError, match=message):
        render(draw, survey.dem, tmp_path / "out.tif", **details)
