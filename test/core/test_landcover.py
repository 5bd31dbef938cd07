import shutil
from pathlib import Path

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from pyproj import Transformer

from fieldwalker.common.errors import FieldwalkerError
from fieldwalker.core.geo.band import Band
from fieldwalker.core.geo.sources import RasterSource
from fieldwalker.core.landcover.composite import sentinel_composite
from fieldwalker.core.landcover.land_mask import land_mask
from fieldwalker.core.landcover.masking import apply_mask
from fieldwalker.core.landcover.scene import ALL_BANDS, BANDS

from helpers import NORTH, UTM, WEST, files_in, read_raster, write_raster, write_vector
from safe_products import BAND_STEPS, safe_product

TEN_METRES = Affine(10, 0, WEST, 0, -10, NORTH)
STORED = Path(__file__).parents[1] / "stored"


def composite(folder, scenes, **settings):
    sentinel_composite(scenes, folder / "composite.tif", folder / "count.tif", **settings)
    return read_raster(folder / "composite.tif"), read_raster(folder / "count.tif")


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("baseline", ["02.08", "05.00"])
@pytest.mark.parametrize("level", ["1C", "2A"])
def test_every_product_gives_the_same_reflectance_without_its_clouds(level, baseline, zipped, tmp_path):
    """The date is before 2022 either way: reprocessed scenes carry the offset too."""
    (tmp_path / "Snímky č. 1").mkdir()
    product = safe_product(tmp_path / "Snímky č. 1", "20180501", 0.2, level, baseline, cloudy=120, zipped=zipped)
    values, count = composite(tmp_path, [product])
    assert values.shape == (10, 72, 72) and np.isnan(values[..., :12]).all()
    assert np.allclose(values[..., 12:], 0.2 + BAND_STEPS[:, None, None])
    assert not count[:, :12].any() and (count[:, 12:] == 1).all()


@pytest.fixture(scope="module")
def dates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dates")
    for day, value, cloudy in ((1, 0.1, 0), (2, 0.2, 0), (3, 0.6, 240)):
        safe_product(folder, f"2023060{day}", value, cloudy=cloudy, zipped=day == 2)
    return folder


@pytest.mark.parametrize(
    ("settings", "clouded", "clear"),
    [({}, 0.15, 0.3), ({"statistic": "median"}, 0.15, 0.2), ({"max_cloud": 20}, 0.15, 0.15)],
)
def test_mean_and_median_of_a_folder_of_products(dates, settings, clouded, clear, tmp_path):
    values, count = composite(tmp_path, dates, **settings)
    assert np.allclose(values[:, 0, [0, -1]], BAND_STEPS[:, None] + [clouded, clear])
    assert count[0, [0, -1]].tolist() == [2, 2 if "max_cloud" in settings else 3]


def test_an_extent_in_degrees(dates, tmp_path):
    to_degrees = Transformer.from_crs(UTM, 4326, always_xy=True).transform
    extent = [*to_degrees(WEST + 300, NORTH - 500), *to_degrees(WEST + 500, NORTH - 200), "EPSG:4326"]
    assert composite(tmp_path, dates, extent=extent)[1].shape == (30, 20)


def test_the_gap_between_two_scenes_is_nodata_and_no_extent_on_its_own(tmp_path):
    scenes = [
        safe_product(tmp_path, f"2023060{day}", 0.1, corner=(WEST + x, NORTH)) for day, x in ((1, 0), (2, 24_000))
    ]
    _, count = composite(tmp_path, scenes)
    assert (count[:, [0, -1]] == 1).all() and np.isnan(count[:, 1024:2048]).all()
    with pytest.raises(FieldwalkerError, match="No cell is clear"):
        composite(tmp_path, scenes, extent=[WEST + 5000, NORTH - 500, WEST + 6000, NORTH])


def test_neighbours_in_another_zone_are_placed_and_one_date_counts_once(tmp_path):
    corner = np.round(Transformer.from_crs(UTM, 32634, always_xy=True).transform(WEST + 360, NORTH), -1).tolist()
    scenes = [safe_product(tmp_path, date, 0.1) for date in ("20230601", "20230602")]
    scenes.append(safe_product(tmp_path, "20230602", 0.3, crs="EPSG:32634", corner=corner))
    composite(tmp_path, scenes)
    places = [(WEST + x, NORTH - 360) for x in (100, 560, 950)]
    with rasterio.open(tmp_path / "composite.tif") as values, rasterio.open(tmp_path / "count.tif") as count:
        assert values.crs == UTM and values.res == (10, 10) and values.descriptions[7] == "B8A"
        assert np.allclose([each[0] for each in values.sample(places)], [0.101, 0.151, 0.301])
        assert [each[0] for each in count.sample(places)] == [2, 2, 1]


def plain(path, stored=2000, count=10, dtype="u2", tags=None, **details):
    write_raster(path, np.full((count, 8, 8), stored, dtype), TEN_METRES, **details)
    with rasterio.open(path, "r+") as dataset:
        dataset.update_tags(**tags or {})
    return path


@pytest.mark.parametrize(
    ("details", "settings"),
    [
        *(({"count": count}, {}) for count in (10, 11, 12)),
        ({"count": 13}, {"offset": 0}),
        ({"stored": 0.2, "dtype": "f4"}, {}),
        ({"dtype": "f4"}, {}),
        ({"stored": 3000, "tags": {"BOA_ADD_OFFSET": -1000}}, {}),
        ({"stored": 3000, "tags": {"RADIO_ADD_OFFSET": -1000}}, {"offset": -500}),
        ({"stored": 3000, "bands": {"scales": [1e-4] * 10, "offsets": [-0.1] * 10}}, {"offset": -1000}),
        ({"stored": 3000}, {"offset": -1000}),
    ],
)
def test_geotiffs_give_the_same_reflectance_however_it_is_stored(details, settings, tmp_path):
    assert np.allclose(composite(tmp_path, plain(tmp_path / "a_20190601.tif", **details), **settings)[0], 0.2)


def test_named_bands_in_any_order_with_qa60_among_them(tmp_path):
    names = ["QA60", "B12", "B11", "B8A", "B8", "B7", "B6", "B5", "B4", "B3", "B2"]
    stored = np.tile(np.arange(11, dtype="u2")[:, None, None] * 100, (1, 1, 4))
    stored[0] = [0, 1 << 10, 1 << 11, 1]
    values, count = composite(
        tmp_path, write_raster(tmp_path / "a.tif", stored, TEN_METRES, bands={"descriptions": names})
    )
    assert count.tolist() == [[1, 0, 0, 1]] and np.allclose(values[:, 0, 0], np.arange(10, 0, -1) / 100)


@pytest.mark.parametrize("masks", ["given", "shuffled", "beside", "folder"])
def test_five_slovenian_dates_equal_the_three_clear_ones(masks, real_data, tmp_path):
    folder = real_data("sentinel2-slovenia")
    scenes, clouds = sorted(folder.glob("S2_*.tif")), sorted(folder.glob("cloudmask_*.tif"))
    given = {"given": clouds, "shuffled": clouds[::-1]}.get(masks)
    values, count = composite(tmp_path, folder if masks == "folder" else scenes, cloud_masks=given)
    clear = np.mean([read_raster(scenes[index]) for index in (0, 3, 4)], axis=0)[[1, 2, 3, 4, 5, 6, 7, 8, 11, 12]]
    assert np.allclose(values, clear / 10_000, atol=1e-6) and (count == 3).all()


def test_real_scl_files_beside_their_scenes(real_data, tmp_path):
    folder = real_data("sentinel2-scl-tiny")
    values, count = composite(tmp_path, sorted(folder.glob("*BOA*.tif")))
    classes = [read_raster(path).repeat(2, 0).repeat(2, 1) for path in sorted(folder.glob("*SCL*.tif"))]
    assert np.array_equal(count, sum(~np.isin(each, (1, 3, 8, 9, 10)) for each in classes))
    assert np.array_equal(values[6], values[7], equal_nan=True)


def test_levels_are_never_mixed_and_a_misdated_cloud_mask_is_not_passed_over(tmp_path):
    raw, corrected = (safe_product(tmp_path, "20230601", value, level) for value, level in ((0.3, "1C"), (0.2, "2A")))
    sentinel_composite([raw, corrected], tmp_path / "both.tif")
    with rasterio.open(tmp_path / "both.tif") as dataset:
        assert np.nanmean(dataset.read(1)) == pytest.approx(0.2, abs=0.02)
    with pytest.raises(FieldwalkerError, match="Give scenes of one level"):
        composite(tmp_path, [corrected, safe_product(tmp_path, "20230611", 0.3)])
    scene, mask = plain(tmp_path / "s_20200102.tif", 500), plain(tmp_path / "cloud_20200201.tif", 0, 1)
    with pytest.raises(FieldwalkerError, match="Correct the dates"):
        composite(tmp_path, [scene], cloud_masks=[mask])


def test_bad_scenes_are_refused_by_name(tmp_path):
    cut = Path(safe_product(tmp_path, "20230601", 0.1, zipped=True))
    cut.write_bytes(cut.read_bytes()[:5000])
    incomplete = safe_product(tmp_path, "20230602", 0.1)
    next(incomplete.rglob("*_B11.jp2")).unlink()
    scene, scl = plain(tmp_path / "a.tif", 500), plain(tmp_path / "sky.tif", 4, 1)
    for message, scenes, masks in (
        ("20230601.* is damaged", [cut], None),
        ("lacks the band B11", [incomplete], None),
        ("bands in rgb.tif is 3", [plain(tmp_path / "rgb.tif", count=3)], None),
        ("has no CRS", [plain(tmp_path / "lost.tif", crs=None)], None),
        ("does not exist", [tmp_path / "absent.zip"], None),
        ("No cell is clear", [scene], [plain(tmp_path / "all.tif", 1, 1)]),
        ("sky.tif has other values", [scene], [scl]),
        ("1 scenes and 2 cloud masks", [scene], [scl, scl]),
    ):
        with pytest.raises(FieldwalkerError, match=message):
            composite(tmp_path, scenes, cloud_masks=masks)
    assert "composite.tif" not in files_in(tmp_path)


def covered(folder, is_informative=True):
    """Forty squares in a row, each of one colour. Every other one is a roof, and brighter if colour is informative."""
    rng = np.random.default_rng(0)
    colours = rng.uniform(0, 0.1, (4, 1, 40)) + is_informative * 0.2 * (np.arange(40) % 2)
    values = (colours.repeat(6, 1).repeat(6, 2) + rng.normal(0, 0.001, (4, 6, 240))).astype("f4")
    values[2, 0, 0] = np.nan
    squares = [shapely.box(WEST + 60 * n, NORTH - 60, WEST + 60 * n + 60, NORTH) for n in range(40)]
    cover = ["Forest, mixed", "<script>", "grass ", "<script>"] * 10
    polygons = write_vector(folder / "cover.gpkg", squares, cover=cover, code=[1.0, 8.0, 2.0, 8.0] * 10)
    return write_raster(folder / "image.tif", values, TEN_METRES), polygons


@pytest.mark.parametrize(
    ("field", "suitable"),
    [
        ("cover", "forest, mixed; Grass"),
        ("cover", ["forest, mixed", "Grass"]),
        ("code", "1,2"),
        ("code", "1.0; 2"),
        ("code", [1, 2.0]),
    ],
)
def test_a_mask_its_probability_and_its_model(field, suitable, tmp_path):
    image, polygons = covered(tmp_path)
    outputs = {
        name: tmp_path / file
        for name, file in (
            ("output", "mask.tif"),
            ("probability", "p.tif"),
            ("model_output", "f.fwmodel"),
            ("report", "r.html"),
        )
    }
    assert land_mask(image, polygons, field, suitable, **outputs)["accuracy"] == 1
    expected = np.tile(1 - np.arange(240) // 6 % 2, (6, 1)).astype("f4")
    expected[0, 0] = np.nan
    assert np.array_equal(read_raster(tmp_path / "mask.tif", nan_for_nodata=True), expected, equal_nan=True)
    assert np.array_equal(read_raster(tmp_path / "p.tif").round(), expected, equal_nan=True)
    assert "<script>" not in (tmp_path / "r.html").read_text()
    for model in (tmp_path / "f.fwmodel", STORED / "land_forest_format_1.fwmodel"):
        land_mask(image, model=model, output=tmp_path / "again.tif")
        assert np.array_equal(read_raster(tmp_path / "again.tif"), read_raster(tmp_path / "mask.tif"))


def test_accuracy_is_held_out_by_polygon(tmp_path):
    """Each polygon has its own colour, so a split by cell would score 1."""
    image, polygons = covered(tmp_path, is_informative=False)
    assert land_mask(image, polygons, "code", "1; 2", output=tmp_path / "mask.tif")["accuracy"] < 0.7


def test_bad_training_is_refused(tmp_path):
    image, polygons = covered(tmp_path)
    for message, suitable in (
        ("values of 'code' are: 1; 2; 8", "3"),
        ("No unsuitable polygon", "1,2,8"),
        ("with FIELD and SUITABLE", None),
    ):
        with pytest.raises(FieldwalkerError, match=message):
            land_mask(image, polygons, "code", suitable, output=tmp_path / "mask.tif")
    with pytest.raises(FieldwalkerError, match="The model learned from"):
        land_mask(
            plain(tmp_path / "a.tif"), model=STORED / "land_forest_format_1.fwmodel", output=tmp_path / "mask.tif"
        )


@pytest.mark.parametrize(("masked_as", "value"), [("zero", 0), ("nodata", np.nan)])
def test_a_mask_on_another_grid_multiplies_all_bands(masked_as, value, tmp_path):
    values = np.random.default_rng(0).normal(size=(2, 30, 40)).astype("f4")
    values[:, 0, 15] = np.nan
    mask = np.array([[1, 0, 1], [0, 255, 1], [1, 1, 0]], dtype="u1")
    source = RasterSource(str(write_raster(tmp_path / "mask.tif", mask, TEN_METRES, nodata=255)))
    apply_mask(write_raster(tmp_path / "a.tif", values), source, tmp_path / "out.tif", masked_as=masked_as)
    kept = np.pad(mask == 1, ((0, 0), (0, 1))).repeat(10, 0).repeat(10, 1)
    assert np.array_equal(read_raster(tmp_path / "out.tif"), values * np.where(kept, 1, value), equal_nan=True)
    elsewhere = write_vector(tmp_path / "far.gpkg", [shapely.box(0, 0, 9, 9)])
    with pytest.raises(FieldwalkerError, match="MASK covers no cell"):
        apply_mask(tmp_path / "a.tif", elsewhere, tmp_path / "out.tif")


def test_masking_reads_each_band_once_and_keeps_large_numbers_exact(tmp_path, monkeypatch):
    values, reads, read = 2**24 + np.arange(2 * 8 * 8, dtype="i4").reshape(2, 8, 8), [], Band.read

    def counted(band, *arguments, **details):
        reads.append(band.index)
        return read(band, *arguments, **details)

    monkeypatch.setattr(Band, "read", counted)
    everywhere = write_vector(tmp_path / "all.gpkg", [shapely.box(WEST, NORTH - 8, WEST + 8, NORTH)])
    apply_mask(write_raster(tmp_path / "a.tif", values), everywhere, tmp_path / "out.tif")
    assert reads == [1, 2] and np.array_equal(read_raster(tmp_path / "out.tif"), values)


def countryside(path, offset, bands=BANDS):
    """Fields and a town, whose mean reflectance in the red is 0.07."""
    leaf = {"B2": 350, "B3": 600, "B4": 400, "B8": 3500, "B8A": 3600, "B10": 12}
    stored = np.tile(np.array([leaf.get(name, 1800) for name in bands], "u2")[:, None, None], (1, 8, 8))
    stored[[name != "B10" for name in bands], :2] = 1600
    return write_raster(path, stored + offset, TEN_METRES, bands={"descriptions": list(bands)})


@pytest.mark.parametrize("settings", [{}, {"offset": -1000}])
def test_each_untagged_scene_gets_its_own_offset(settings, tmp_path):
    scenes = [
        countryside(tmp_path / "before_20210601.tif", 0),
        countryside(tmp_path / "as_delivered_20230601.tif", 1000),
        countryside(tmp_path / "harmonised_20230701.tif", 0),
        countryside(tmp_path / "S2A_20190601_N0500.tif", 1000),
        countryside(tmp_path / "reprocessed_20180601.tif", 1000, ALL_BANDS),
        countryside(tmp_path / "undated.tif", 1000),
    ]
    values, count = composite(tmp_path, scenes, **settings)
    assert (count == 6).all() and values[2].mean() == pytest.approx(0.07)


@pytest.mark.parametrize("name", ["desert_20230601.tif", "desert.tif"])
def test_a_scene_that_does_not_show_its_offset_is_refused_until_one_is_given(name, tmp_path):
    with pytest.raises(FieldwalkerError, match=f"{name} does not state.*OFFSET"):
        composite(tmp_path, plain(tmp_path / name, 3000))
    assert [composite(tmp_path, tmp_path / name, offset=each)[0].mean() for each in (0, -1000)] == pytest.approx(
        [0.3, 0.2]
    )


def test_real_scenes_give_the_same_with_the_offset_added(real_data, tmp_path):
    for scene in (
        real_data("sentinel2-slovenia/S2_L1C_20150711.tif"),
        real_data("sentinel2-scl-tiny/S2A2A_20190723_022_Barbellino_BOA_10.tif"),
    ):
        with rasterio.open(shutil.copy(scene, tmp_path / "old_20190601.tif")) as dataset:
            stored = dataset.read(masked=True)
            write_raster(tmp_path / "new_20230601.tif", (stored + 1000).filled(0), dataset.transform, dataset.crs)
        old, new = (composite(tmp_path, tmp_path / name)[0] for name in ("old_20190601.tif", "new_20230601.tif"))
        assert np.nanmax(np.abs(old - new)) < 1e-6
